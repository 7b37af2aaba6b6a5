#include "backend-ptx/nvptx.hpp"

#include <algorithm>
#include <set>

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/IR/Module.h>
#include <llvm/Linker/Linker.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>

#include <weft/error.hpp>

#include "backend-ptx/libdevice.hpp"
#include "backend-ptx/ptxas_faults.hpp"
#include "backend-ptx/receding_loops.hpp"
#include "backend-ptx/tensor_cores.hpp"
#include "dsl/src/run/fork.hpp"
#include "gpu/approximations.hpp"
#include "jit/cache/digest.hpp"
#include "jit/codegen/llvm_versions.hpp"

namespace weft::ptx {
namespace {

using namespace jit;
using Effects = Builder::Effects;

constexpr const char* triple = "nvptx64-nvidia-cuda";
constexpr const char* libdevice_comment = "\n// With libdevice ";
constexpr unsigned global_space = 1;
constexpr unsigned shared_space = 3;

/// PTX 8.1 raised the room for a kernel's parameters from 4 KiB.
constexpr std::size_t most_words = 32764 / sizeof(Bits);

class PtxIntrinsics final : public gpu::Intrinsics {
public:
  void declare_kernel(Builder& builder, gpu::LaunchBounds bounds) const override {
    llvm::Function& function = builder.function();
    if (function.arg_size() > most_words) {
      throw UnsupportedError("ptx: one operation uses " + std::to_string(function.arg_size()) +
                             " arrays, scalars and checks, and a kernel can take " +
                             std::to_string(most_words) + "; split it with compute");
    }
    function.setCallingConv(llvm::CallingConv::PTX_Kernel);
    llvm_version::bound_kernel(function, bounds.block_size, bounds.least_resident_blocks);
  }

  Reg thread(Builder& builder) const override {
    return builder.call("llvm.nvvm.read.ptx.sreg.tid.x", Type::I32, {}, Effects::None);
  }

  Reg block(Builder& builder) const override {
    return builder.call("llvm.nvvm.read.ptx.sreg.ctaid.x", Type::I32, {}, Effects::None);
  }

  void barrier(Builder& builder) const override {
    builder.call(llvm_version::barrier_intrinsic, {}, {builder.integer(Type::I32, 0)},
                 Effects::Any);
  }

  [[nodiscard]] Reg shuffle(Reg value, Reg source) const override {
    const Reg whole_warp = like(value, -1);
    return value.builder->call("llvm.nvvm.shfl.sync.idx.i32", Type::I32,
                               {whole_warp, value, source, like(value, 31)}, Effects::Any);
  }

  [[nodiscard]] Reg ballot(Reg condition) const override {
    Builder& builder = *condition.builder;
    return builder.call("llvm.nvvm.vote.ballot.sync", Type::I32,
                        {builder.integer(Type::I32, -1), condition}, Effects::Any);
  }

  void sync_warp(Builder& builder) const override {
    builder.call("llvm.nvvm.bar.warp.sync", {}, {builder.integer(Type::I32, -1)}, Effects::Any);
  }

  Pointer shared_memory(Builder& builder) const override {
    llvm::Module& module = *builder.function().getParent();
    auto* type = llvm::ArrayType::get(llvm::Type::getInt8Ty(module.getContext()), 0);
    llvm::Constant* memory = module.getOrInsertGlobal("shared", type, [&] {
      auto* global = new llvm::GlobalVariable(
          module, type, false, llvm::GlobalValue::ExternalLinkage, nullptr, "shared", nullptr,
          llvm::GlobalValue::NotThreadLocal, shared_space);
      global->setAlignment(llvm::Align(16));
      return global;
    });
    return {&builder, memory, Type::U8};
  }

  [[nodiscard]] Regs load_fragment(const gpu::Fragment& fragment) const override {
    return ptx::load_fragment(fragment);
  }

  [[nodiscard]] Regs multiply_add(const Regs& left, const Regs& right,
                                  const Regs& totals) const override {
    return ptx::multiply_add(left, right, totals);
  }
};

/// libdevice's hypot of the greatest number and a small one rounds up to infinity.
Reg without_false_overflow(Reg a, Reg b, Reg hypot) {
  Builder& builder = *a.builder;
  a = builder.apply(Op::Abs, {a});
  b = builder.apply(Op::Abs, {b});
  const Reg negligible = builder.constant(a.type, ir::float_bits(a.type, 0x1p27));
  return builder.select(min(a, b) * negligible < max(a, b), max(a, b), hypot);
}

Reg call_libdevice(Builder& builder, Op op, const Regs& operands) {
  const Reg model = operands.front();
  const bool is_single = model.type == Type::F32;
  const bool is_fast = gpu::may_approximate(builder.dialect(), op, model.type);
  const std::string name =
      (is_fast ? "__nv_fast_" : "__nv_") + std::string(ir::name_of(op)) + (is_single ? "f" : "");
  const Reg results = builder.call_for_each_lane(name, operands);
  return op == Op::Hypot ? without_false_overflow(operands[0], operands[1], results) : results;
}

/// The newest that LLVM knows and the GPU can run. The driver translates it for newer ones.
int architecture_for(int capability) {
  for (const int known : {90, 89, 86, 80, 75})
    if (capability >= known) return known;
  return 70;
}

std::string name_of_architecture(int architecture) { return "sm_" + std::to_string(architecture); }

std::unique_ptr<llvm::TargetMachine> make_machine(const std::string& architecture,
                                                  bool is_fast_math) {
  static const llvm::Target* const target = [] {
    const auto lock = lock_llvm_registry();
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
    std::string problem;
    return llvm::TargetRegistry::lookupTarget(llvm_version::triple(triple), problem);
  }();
  llvm::TargetOptions options;
  if (is_fast_math) llvm_version::allow_unsafe_math(options);
  // Standard also makes each instruction name its rounding, which stops ptxas from fusing it.
  options.AllowFPOpFusion = is_fast_math ? llvm::FPOpFusion::Fast : llvm::FPOpFusion::Standard;
  return std::unique_ptr<llvm::TargetMachine>(target->createTargetMachine(
      llvm_version::triple(triple), architecture, "+ptx81", options, std::nullopt));
}

/// The approximate instructions take several more around them unless they may flush subnormals.
/// Inlining a function that is not marked unsafe would take the mark from its caller.
void allow_approximations(llvm::Module& module) {
  module.addModuleFlag(llvm::Module::Override, "nvvm-reflect-ftz", 1);
  for (llvm::Function& function : module) {
    function.addFnAttr("denormal-fp-math-f32", "preserve-sign");
    function.addFnAttr("unsafe-fp-math", "true");
  }
}

bool calls_libdevice(const llvm::Module& module) {
  return std::ranges::any_of(
      module, [](const llvm::Function& f) { return f.getName().starts_with("__nv_"); });
}

/// libdevice asks which GPU it is on. The pass that answers its other questions would say 0.
void answer_architecture(llvm::Module& module, int architecture) {
  llvm::Function* reflect = module.getFunction("__nvvm_reflect");
  if (reflect == nullptr) return;
  for (llvm::User* user : llvm::make_early_inc_range(reflect->users())) {
    auto* call = llvm::dyn_cast<llvm::CallInst>(user);
    llvm::StringRef question;
    if (call == nullptr || !llvm::getConstantStringInfo(call->getArgOperand(0), question) ||
        question != "__CUDA_ARCH")
      continue;
    call->replaceAllUsesWith(llvm::ConstantInt::get(call->getType(), 10 * architecture));
    call->eraseFromParent();
  }
}

/// libdevice counts on what PTX gives for a shift by the width or more, as `pow` does to tell an
/// odd exponent. To LLVM that is undefined.
void define_long_shifts(llvm::Function& function) {
  for (llvm::Instruction& each : llvm::make_early_inc_range(llvm::instructions(function))) {
    if (!each.isShift() || llvm::isa<llvm::Constant>(each.getOperand(1))) continue;
    llvm::IRBuilder<> ir(&each);
    llvm::Type* type = each.getType();
    llvm::Value* last = llvm::ConstantInt::get(type, type->getScalarSizeInBits() - 1);
    llvm::Value* beyond = each.isArithmeticShift() ? ir.CreateAShr(each.getOperand(0), last)
                                                   : llvm::Constant::getNullValue(type);
    llvm::Value* fits = ir.CreateICmpULE(each.getOperand(1), last);
    each.replaceAllUsesWith(ir.CreateSelect(fits, ir.Insert(each.clone()), beyond));
    each.eraseFromParent();
  }
}

/// Links the functions that the module calls, and no others, to be inlined.
void link_libdevice(llvm::Module& module, const std::string& bitcode) {
  auto library = llvm::getLazyBitcodeModule({bitcode, "libdevice"}, module.getContext());
  if (!library)
    throw BackendError("ptx: cannot read libdevice: " + llvm::toString(library.takeError()));
  (*library)->setTargetTriple(module.getTargetTriple());
  (*library)->setDataLayout(module.getDataLayout());
  const auto make_private = [](llvm::Module& linked, const llvm::StringSet<>& names) {
    for (const auto& name : names) {
      llvm::GlobalValue* value = linked.getNamedValue(name.getKey());
      if (value == nullptr || value->isDeclaration()) continue;
      value->setLinkage(llvm::GlobalValue::InternalLinkage);
    }
  };
  std::set<const llvm::Function*> own;
  for (const llvm::Function& function : module)
    if (!function.isDeclaration()) own.insert(&function);
  if (llvm::Linker::linkModules(module, std::move(*library), llvm::Linker::LinkOnlyNeeded,
                                make_private))
    throw BackendError("ptx: cannot link libdevice");
  for (llvm::Function& function : module)
    if (!own.contains(&function)) define_long_shifts(function);
}

/// The optimiser makes such conversions of negated `bool`s, and NVPTX gives 1 for their -1.
void avoid_signed_bits(llvm::Module& module) {
  for (llvm::Function& function : module) {
    for (llvm::Instruction& each : llvm::make_early_inc_range(llvm::instructions(function))) {
      if (!llvm::isa<llvm::SIToFPInst>(each) ||
          !each.getOperand(0)->getType()->isIntOrIntVectorTy(1))
        continue;
      each.replaceAllUsesWith(llvm::SelectInst::Create(
          each.getOperand(0), llvm::ConstantFP::get(each.getType(), -1),
          llvm::ConstantFP::get(each.getType(), 0), "", each.getIterator()));
      each.eraseFromParent();
    }
  }
}

/// LLVM 22 drops a shift's test of its count, as PTX gives zero for a large one. But PTX sees only
/// the count's low 32 bits. With the count masked, the test stays.
void mask_wide_shift_counts(llvm::Module& module) {
  for (llvm::Function& function : module) {
    for (llvm::Instruction& each : llvm::instructions(function)) {
      if (each.isLogicalShift() && each.getType()->isIntOrIntVectorTy(64))
        each.setOperand(1, llvm::IRBuilder<>(&each).CreateAnd(each.getOperand(1), 63));
    }
  }
}

/// Asked for the low byte of a computed half, ptxas may convert the half's value instead. So the
/// bits are or-ed with a zero that ptxas cannot know. That is done here, as PTX does not show which
/// registers hold halves. To ptxas, a half that was only loaded is just bits.
void hide_bits_of_halves(llvm::Module& module) {
  for (llvm::Function& function : module) {
    for (llvm::Instruction& each : llvm::make_early_inc_range(llvm::instructions(function))) {
      llvm::Type* type = each.getType();
      if (!llvm::isa<llvm::BitCastInst>(each) || !type->isIntOrIntVectorTy() ||
          !each.getOperand(0)->getType()->getScalarType()->isHalfTy() ||
          llvm::isa<llvm::LoadInst>(each.getOperand(0)))
        continue;
      llvm::IRBuilder<> ir(&each);
      llvm::Value* zero = ir.CreateZExtOrTrunc(
          ir.CreateIntrinsic(ir.getInt32Ty(), llvm::Intrinsic::nvvm_read_ptx_sreg_ctaid_z, {}),
          type->getScalarType());
      if (const auto* vector = llvm::dyn_cast<llvm::VectorType>(type))
        zero = ir.CreateVectorSplat(vector->getElementCount(), zero);
      each.replaceAllUsesWith(ir.CreateOr(ir.CreateBitCast(each.getOperand(0), type), zero));
      each.eraseFromParent();
    }
  }
}

} // namespace

PtxCompiler::PtxCompiler(int capability, bool is_fast_math)
    : architecture_(architecture_for(capability)),
      dialect_{.is_simt = true,
               .spreads_words = true,
               .global_address_space = global_space,
               .is_fast_math = is_fast_math,
               .has_float_extremes = capability >= 80,
               .quirks = {.ignores_alignment = true,
                          .has_no_atomic_access = true,
                          .flushes_atomic_sums = true,
                          .approximates_only_finite_roots = true},
               .call_library = call_libdevice,
               // LLVM's own fences abort this target.
               .fence = [](Builder& builder) { builder.assembly("fence.acq_rel.gpu;"); }} {}

const gpu::Intrinsics& PtxCompiler::intrinsics() {
  static const auto* const instance = new PtxIntrinsics;
  return *instance;
}

std::string PtxCompiler::target() const {
  return "LLVM " LLVM_VERSION_STRING " " + name_of_architecture(architecture_) +
         (dialect_.is_fast_math ? " fast" : " strict");
}

Binary PtxCompiler::compile(const ModuleWriter& write) const {
  const auto machine = make_machine(name_of_architecture(architecture_), dialect_.is_fast_math);
  Binary binary;
  Module::with(*machine, [&](Module& module) {
    binary.entries = write(module);
    const Library* library = calls_libdevice(module.llvm()) ? &libdevice() : nullptr;
    if (library != nullptr) link_libdevice(module.llvm(), library->bitcode);
    answer_architecture(module.llvm(), architecture_);
    if (dialect_.is_fast_math) allow_approximations(module.llvm());
    module.optimise();
    avoid_signed_bits(module.llvm());
    mask_wide_shift_counts(module.llvm());
    hide_bits_of_halves(module.llvm());
    hide_receding_tests(module.llvm(), "llvm.nvvm.read.ptx.sreg.ctaid.z");
    binary.bytes = avoiding_ptxas_faults(module.assembly());
    if (library != nullptr) binary.bytes += library->comment;
  });
  return binary;
}

void PtxCompiler::require_same_libdevice(const std::string& ptx) const {
  if (ptx.rfind(libdevice_comment) == std::string::npos || ptx.ends_with(libdevice().comment))
    return;
  throw BackendError("ptx: a kernel was compiled with another libdevice");
}

const PtxCompiler::Library& PtxCompiler::libdevice() const {
  const ir::Lock lock(mutex_);
  if (!libdevice_) {
    const std::string bitcode = read_libdevice().bitcode;
    libdevice_ = {bitcode, libdevice_comment + digest(bitcode) + '\n'};
  }
  return *libdevice_;
}

} // namespace weft::ptx
