// All that differs between LLVM 19, 20, 21 and 22. No other source asks which one it has.
#pragma once

#include <string>

#include <llvm/Config/llvm-config.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/Module.h>
#include <llvm/Target/TargetOptions.h>
#include <llvm/TargetParser/Triple.h>

// The headers of ORC that later versions split off. They are slow to compile.
#ifdef WEFT_WITH_ORC
#if LLVM_VERSION_MAJOR >= 20
#include <llvm/ExecutionEngine/Orc/AbsoluteSymbols.h>
#endif
#if LLVM_VERSION_MAJOR >= 21
#include <llvm/ExecutionEngine/Orc/SelfExecutorProcessControl.h>
#endif
#endif

namespace weft::jit::llvm_version {

#if LLVM_VERSION_MAJOR >= 21

/// As modules and the registry of targets take it.
inline llvm::Triple triple(const std::string& name) { return llvm::Triple(name); }

/// The pass that answers libdevice's questions, as it stands in a module's pipeline.
inline constexpr const char* reflect_pass = "nvvm-reflect";
/// PTX's `barrier.sync`, for all of a block.
inline constexpr const char* barrier_intrinsic = "llvm.nvvm.barrier.cta.sync.all";

inline void bound_kernel(llvm::Function& kernel, int block_size, int least_resident_blocks) {
  if (block_size != 0) kernel.addFnAttr("nvvm.maxntid", std::to_string(block_size));
  if (least_resident_blocks != 0)
    kernel.addFnAttr("nvvm.minctasm", std::to_string(least_resident_blocks));
}

#else

inline std::string triple(const std::string& name) { return name; }

inline constexpr const char* reflect_pass = "function(nvvm-reflect)";
inline constexpr const char* barrier_intrinsic = "llvm.nvvm.barrier.sync";

inline void bound_kernel(llvm::Function& kernel, int block_size, int least_resident_blocks) {
  llvm::LLVMContext& context = kernel.getContext();
  for (const auto& [key, value] :
       {std::pair{"maxntidx", block_size}, std::pair{"minctasm", least_resident_blocks}}) {
    if (value == 0) continue;
    llvm::Constant* number = llvm::ConstantInt::get(llvm::Type::getInt32Ty(context), value);
    kernel.getParent()
        ->getOrInsertNamedMetadata("nvvm.annotations")
        ->addOperand(llvm::MDNode::get(context, {llvm::ValueAsMetadata::get(&kernel),
                                                 llvm::MDString::get(context, key),
                                                 llvm::ConstantAsMetadata::get(number)}));
  }
}

#endif

/// LLVM 22 goes by each instruction's flags alone.
inline void allow_unsafe_math([[maybe_unused]] llvm::TargetOptions& options) {
#if LLVM_VERSION_MAJOR < 22
  options.UnsafeFPMath = true;
#endif
}

} // namespace weft::jit::llvm_version
