#include "jit/module.hpp"

#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Target/TargetMachine.h>

#include "dsl/src/failure.hpp"

namespace weft::jit {
namespace {

// LLVM's own pipelines spend most of their time looking for what a skeleton has already done.
constexpr const char* pipeline =
    "always-inline,globaldce,"
    "function(sroa,early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg,"
    "loop-mssa(loop-rotate,licm),early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg,"
    "adce)";

std::string generate(llvm::TargetMachine& machine, llvm::Module& module,
                     llvm::CodeGenFileType type) {
  llvm::SmallString<0> code;
  llvm::raw_svector_ostream out(code);
  llvm::legacy::PassManager passes;
  ir::ensure(!machine.addPassesToEmitFile(passes, out, nullptr, type), "the target generates code");
  passes.run(module);
  return std::string(code);
}

} // namespace

std::unique_lock<std::mutex> lock_llvm_registry() {
  static std::mutex mutex;
  return std::unique_lock(mutex);
}

Module::Module(llvm::TargetMachine& machine)
    : machine_(machine), context_(std::make_unique<llvm::LLVMContext>()),
      module_(std::make_unique<llvm::Module>("weft", *context_)) {
  module_->setTargetTriple(machine.getTargetTriple().str());
  module_->setDataLayout(machine.createDataLayout());
}

Module::~Module() = default;

void Module::optimise() {
  std::string problems;
  llvm::raw_string_ostream out(problems);
  if (llvm::verifyModule(*module_, &out)) ir::internal_error("invalid LLVM IR: " + problems);

  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager call_graphs;
  llvm::ModuleAnalysisManager modules;
  llvm::PassBuilder builder(&machine_);
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(call_graphs);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, call_graphs, modules);
  llvm::ModulePassManager passes;
  // libdevice asks which GPU it is on, and the answer must be in before its branches are folded.
  // Vector arithmetic is taken apart early, so that no lane is reached through the stack.
  const std::string prefix =
      machine_.getTargetTriple().isNVPTX() ? "function(nvvm-reflect,sroa,scalarizer)," : "";
  if (llvm::Error error = builder.parsePassPipeline(passes, prefix + pipeline))
    ir::internal_error(llvm::toString(std::move(error)));
  passes.run(*module_, modules);
}

std::string Module::llvm_ir() const {
  std::string text;
  llvm::raw_string_ostream out(text);
  module_->print(out, nullptr);
  return text;
}

std::string Module::assembly() {
  return generate(machine_, *module_, llvm::CodeGenFileType::AssemblyFile);
}

std::string Module::object_code() {
  return generate(machine_, *module_, llvm::CodeGenFileType::ObjectFile);
}

} // namespace weft::jit
