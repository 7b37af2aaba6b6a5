#include "jit/codegen/module.hpp"

#include <tuple>

#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Target/TargetMachine.h>

#include "dsl/src/ir/failure.hpp"
#include "dsl/src/memory/host_memory.hpp"
#include "dsl/src/memory/idle_memory.hpp"
#include "jit/codegen/llvm_failure.hpp"
#include "jit/codegen/llvm_versions.hpp"
#include "jit/codegen/opaque.hpp"

namespace weft::jit {
namespace {

// LLVM's own pipelines spend most of their time looking for what a skeleton has already done.
constexpr const char* pipeline =
    "always-inline,globaldce,"
    "function(sroa,early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg,"
    "loop-mssa(loop-rotate,licm),early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg,"
    "adce)";

std::string pipeline_for(const llvm::TargetMachine* machine) {
  // The next compiler optimises source anyway. These passes make no new kinds of instruction.
  if (machine == nullptr)
    return "function(sroa,scalarizer,early-cse,instsimplify,simplifycfg,adce)";
  if (!machine->getTargetTriple().isNVPTX()) return pipeline;
  // libdevice asks how it is to round, and the answer must be in before its branches are folded.
  // Vector arithmetic is taken apart early, so that no lane is reached through the stack.
  return std::string(llvm_version::reflect_pass) + ",function(sroa,scalarizer)," + pipeline;
}

std::string generate(llvm::TargetMachine& machine, llvm::Module& module,
                     llvm::CodeGenFileType type) {
  llvm::SmallString<0> code;
  llvm::raw_svector_ostream out(code);
  const LeakedOnThrow<llvm::legacy::PassManager> passes;
  ir::ensure(!machine.addPassesToEmitFile(*passes, out, nullptr, type),
             "the target generates code");
  passes->run(module);
  return std::string(code);
}

struct Optimiser {
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager call_graphs;
  llvm::ModuleAnalysisManager modules;
  llvm::ModulePassManager passes;
};

/// By itself, LLVM prints each diagnostic, and exits after an error.
void collect_error(const llvm::DiagnosticInfo* diagnostic, void* errors) {
  if (diagnostic->getSeverity() != llvm::DS_Error) return;
  llvm::raw_string_ostream out(*static_cast<std::string*>(errors));
  llvm::DiagnosticPrinterRawOStream printer(out);
  diagnostic->print(printer);
  out << '\n';
}

/// With AVX512-FP16, LLVM 19 has no instruction for a `half` whose bits it can trace to a mask.
void hide_bits_of_halves(llvm::Module& module) {
  for (llvm::Function& function : module) {
    for (llvm::Instruction& cast : llvm::instructions(function)) {
      if (!llvm::isa<llvm::BitCastInst>(cast) || !cast.getType()->isHalfTy()) continue;
      llvm::IRBuilder<> ir(&cast);
      cast.setOperand(0, opaque(ir, ir.CreateBitCast(cast.getOperand(0), ir.getInt16Ty())));
    }
  }
}

/// For AArch64, LLVM 19 takes a vector of 64-bit integers to `float`s by way of `double`s, which
/// rounds twice.
void convert_lane_by_lane(llvm::Module& module) {
  for (llvm::Function& function : module) {
    for (llvm::Instruction& cast : llvm::make_early_inc_range(llvm::instructions(function))) {
      const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(cast.getType());
      if (!llvm::isa<llvm::SIToFPInst, llvm::UIToFPInst>(cast) || vector == nullptr ||
          !vector->getElementType()->isFloatTy() ||
          cast.getOperand(0)->getType()->getScalarSizeInBits() <= 32)
        continue;
      llvm::IRBuilder<> ir(&cast);
      llvm::Value* lanes = llvm::PoisonValue::get(cast.getType());
      for (unsigned k = 0; k != vector->getNumElements(); ++k) {
        llvm::Value* lane =
            ir.CreateCast(llvm::cast<llvm::CastInst>(cast).getOpcode(),
                          ir.CreateExtractElement(cast.getOperand(0), k), ir.getFloatTy());
        lanes = ir.CreateInsertElement(lanes, lane, k);
      }
      cast.replaceAllUsesWith(lanes);
      cast.eraseFromParent();
    }
  }
}

} // namespace

std::unique_lock<std::mutex> lock_llvm_registry() {
  require_memory_for_llvm();
  static std::mutex mutex;
  return std::unique_lock(mutex);
}

void require_memory_for_llvm() {
  make_llvm_throw();
  ir::require_working_memory(std::size_t{16} << 20, "compile a kernel");
}

void Module::with(llvm::TargetMachine* machine, const std::function<void(Module&)>& work) {
  try {
    attempt(machine, work);
  } catch (const std::bad_alloc&) {
    ir::release_idle_memory();
    attempt(machine, work);
  }
}

// What LLVM was changing when it threw cannot be destroyed safely, so it is leaked.
void Module::attempt(llvm::TargetMachine* machine, const std::function<void(Module&)>& work) {
  require_memory_for_llvm();
  std::unique_ptr<Module> module(new Module(machine));
  try {
    work(*module);
  } catch (const std::bad_alloc&) {
    std::ignore = module.release();
    throw;
  } catch (const LlvmFailure&) {
    std::ignore = module.release();
    throw;
  }
  module->throw_if_diagnosed();
}

void Module::throw_if_diagnosed() const {
  if (!errors_.empty()) ir::internal_error("LLVM reported: " + errors_);
}

Module::Module(llvm::TargetMachine* machine)
    : machine_(machine), context_(std::make_unique<llvm::LLVMContext>()),
      module_(std::make_unique<llvm::Module>("weft", *context_)) {
  context_->setDiagnosticHandlerCallBack(collect_error, &errors_);
  if (machine == nullptr) return;
  module_->setTargetTriple(llvm_version::triple(machine->getTargetTriple().str()));
  module_->setDataLayout(machine->createDataLayout());
}

Module::~Module() = default;

void Module::optimise() {
  std::string problems;
  llvm::raw_string_ostream out(problems);
  if (llvm::verifyModule(*module_, &out)) ir::internal_error("invalid LLVM IR: " + problems);

  const LeakedOnThrow<Optimiser> optimiser;
  auto& [loops, functions, call_graphs, modules, passes] = *optimiser;
  llvm::PassBuilder builder(machine_);
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(call_graphs);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, call_graphs, modules);
  if (llvm::Error error = builder.parsePassPipeline(passes, pipeline_for(machine_)))
    ir::internal_error(llvm::toString(std::move(error)));
  passes.run(*module_, modules);
  if (machine_ != nullptr && machine_->getTargetFeatureString().contains("+avx512fp16"))
    hide_bits_of_halves(*module_);
  if (machine_ != nullptr && machine_->getTargetTriple().isAArch64())
    convert_lane_by_lane(*module_);
  throw_if_diagnosed();
}

std::string Module::llvm_ir() const {
  std::string text;
  llvm::raw_string_ostream out(text);
  module_->print(out, nullptr);
  return text;
}

std::string Module::assembly() {
  return generate(*machine_, *module_, llvm::CodeGenFileType::AssemblyFile);
}

std::string Module::object_code() {
  return generate(*machine_, *module_, llvm::CodeGenFileType::ObjectFile);
}

} // namespace weft::jit
