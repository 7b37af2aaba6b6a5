// Each module is compiled to an object file on the calling thread, and linked by ORC into a
// library of its own. It sees nothing of the process but the C and maths libraries.
#include "backend-llvm-cpu/host.hpp"

#include <algorithm>
#include <atomic>
#include <fstream>

#include <gnu/libc-version.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/ExecutionEngine/Orc/Core.h>
#include <llvm/ExecutionEngine/Orc/ExecutionUtils.h>
#include <llvm/ExecutionEngine/Orc/JITTargetMachineBuilder.h>
#include <llvm/ExecutionEngine/Orc/ObjectLinkingLayer.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/TargetParser/Host.h>

#include <weft/error.hpp>

#include "backend-llvm-cpu/vector_math.hpp"

namespace weft::cpu {
namespace {

namespace orc = llvm::orc;

void check(llvm::Error error) {
  if (error) throw BackendError("cpu: LLVM failed: " + llvm::toString(std::move(error)));
}

template <class T>
T checked(llvm::Expected<T> result) {
  check(result.takeError());
  return std::forward<T>(*result);
}

/// Found once, as each question to the processor is slow in a virtual machine.
struct Processor {
  static const Processor& instance() {
    static const auto* const processor = new Processor;
    return *processor;
  }

  Processor() {
    for (const auto& feature : llvm::sys::getHostCPUFeatures())
      features.push_back((feature.getValue() ? "+" : "-") + feature.getKey().str());
    std::ranges::sort(features);
  }

  std::string name = llvm::sys::getHostCPUName().str();
  std::vector<std::string> features;
};

bool has_feature(const std::string& name) {
  return std::ranges::binary_search(Processor::instance().features, '+' + name);
}

/// A target machine is not safe to share between threads, so each compilation makes one.
std::unique_ptr<llvm::TargetMachine> make_machine(bool is_fast_math) {
  static const auto* const host = [] {
    const auto lock = jit::lock_llvm_registry();
    llvm::InitializeNativeTarget();
    llvm::InitializeNativeTargetAsmPrinter();
    auto* builder = new orc::JITTargetMachineBuilder(llvm::Triple(llvm::sys::getProcessTriple()));
    return &builder->setCPU(Processor::instance().name).addFeatures(Processor::instance().features);
  }();
  orc::JITTargetMachineBuilder builder = *host;
  builder.setRelocationModel(llvm::Reloc::PIC_).setCodeModel(llvm::CodeModel::Small);
  builder.getOptions().AllowFPOpFusion =
      is_fast_math ? llvm::FPOpFusion::Fast : llvm::FPOpFusion::Strict;
  return checked(builder.createTargetMachine());
}

class Linker {
public:
  static Linker& instance() {
    static auto* const linker = new Linker; // Kernels may outlive every static object.
    return *linker;
  }

  jit::Code link(const std::string& object, const std::vector<std::string>& entries) {
    orc::JITDylib& library = session_.createBareJITDylib(std::to_string(library_count_++));
    library.addToLinkOrder(system_);
    jit::Code code{{}, {&library, [this](orc::JITDylib* done) {
                          llvm::consumeError(session_.removeJITDylib(*done));
                        }}};
    check(layer_.add(library, llvm::MemoryBuffer::getMemBufferCopy(object)));
    for (const std::string& name : entries)
      code.entries.push_back(
          checked(session_.lookup({&library}, name)).getAddress().toPtr<void*>());
    return code;
  }

private:
  Linker() {
    // A failed link also fails its lookup, which throws; by default it would be printed.
    session_.setErrorReporter(llvm::consumeError);
    for (const char* name : math_libraries())
      system_.addGenerator(checked(orc::DynamicLibrarySearchGenerator::Load(name, '\0')));
  }

  orc::ExecutionSession session_{checked(orc::SelfExecutorProcessControl::Create())};
  orc::ObjectLinkingLayer layer_{session_};
  orc::JITDylib& system_ = session_.createBareJITDylib("system");
  std::atomic<std::uint64_t> library_count_ = 0;
};

} // namespace

int vector_bytes() {
  if (has_feature("avx512bw") && has_feature("avx512dq")) return 64;
  return has_feature("avx2") ? 32 : 16;
}

std::string processor_name() {
  std::ifstream info("/proc/cpuinfo");
  for (std::string line; std::getline(info, line);) {
    const std::size_t colon = line.find(": ");
    if (line.starts_with("model name") && colon != std::string::npos) return line.substr(colon + 2);
  }
  return Processor::instance().name;
}

jit::Dialect host_dialect(bool is_fast_math) {
  jit::Dialect dialect;
  if (vector_bytes() >= 32) dialect.narrowest_masked_access = vector_bytes() == 64 ? 1 : 4;
  dialect.is_fast_math = is_fast_math;
  dialect.call_library = [](jit::Builder& builder, ir::Op op, const jit::Regs& operands) {
    return call_math(builder, op, operands, vector_bytes());
  };
  return dialect;
}

std::string host_target(bool is_fast_math) {
  std::string target = "LLVM " LLVM_VERSION_STRING " " + Processor::instance().name;
  for (const std::string& feature : Processor::instance().features) target += ' ' + feature;
  // Which functions have vector forms depends on the version.
  target += std::string(" glibc ") + gnu_get_libc_version();
  for (const char* library : math_libraries()) target += std::string(" ") + library;
  return target + (is_fast_math ? " fast" : " strict");
}

jit::Code load_on_host(const jit::Binary& object) {
  return Linker::instance().link(object.bytes, object.entries);
}

jit::Binary compile_for_host(const jit::ModuleWriter& write, bool is_fast_math) {
  const auto machine = make_machine(is_fast_math);
  jit::Module module(*machine);
  std::vector<std::string> entries = write(module);
  module.optimise();
  return {module.object_code(), std::move(entries)};
}

std::string llvm_ir_for_host(const jit::ModuleWriter& write, bool is_fast_math) {
  const auto machine = make_machine(is_fast_math);
  jit::Module module(*machine);
  write(module);
  module.optimise();
  return module.llvm_ir();
}

} // namespace weft::cpu
