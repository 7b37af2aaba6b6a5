// Each module is compiled to an object file on the calling thread, and linked by ORC into a
// library of its own. It sees nothing of the process but the C and maths libraries.
#include "backend-llvm-cpu/host.hpp"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <mutex>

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
#include "dsl/src/run/fork.hpp"
#define WEFT_WITH_ORC
#include "jit/codegen/llvm_versions.hpp"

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

/// The cap that the variable WEFT_VECTOR_BITS sets.
int most_vector_bits() {
  const char* variable = std::getenv("WEFT_VECTOR_BITS");
  const std::string bits = variable != nullptr && *variable != '\0' ? variable : "512";
  if (bits != "128" && bits != "256" && bits != "512")
    throw BackendError("cpu: WEFT_VECTOR_BITS is \"" + bits + "\"; give 128, 256 or 512");
  return std::stoi(bits);
}

/// The width of the extension that a feature belongs to. LLVM drops those that build on one.
int vector_bits_of(std::string_view feature) {
  if (feature.starts_with("avx512") || feature.starts_with("avx10") || feature == "evex512")
    return 512;
  return feature.starts_with("avx") ? 256 : 128;
}

/// Found once, as each question to the processor is slow in a virtual machine.
struct Processor {
  static const Processor& instance() {
    static const auto* const processor = new Processor(most_vector_bits());
    return *processor;
  }

  explicit Processor(int vector_bits) {
    for (const auto& [feature, is_present] : llvm::sys::getHostCPUFeatures()) {
      const bool is_used = is_present && vector_bits_of(feature) <= vector_bits;
      features.push_back((is_used ? "+" : "-") + feature.str());
    }
#ifdef __aarch64__
    // The skeletons are for NEON. A processor's name may imply these where the system forbids them.
    features.insert(features.end(), {"-sve", "-sme"});
#endif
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
      is_fast_math ? llvm::FPOpFusion::Fast : llvm::FPOpFusion::Standard;
  return checked(builder.createTargetMachine());
}

/// An exception that passes through ORC leaves its locks held. Linkers are therefore used under a
/// lock of their own, and one that has thrown is never called again, though its code stays.
class Linker {
public:
  static jit::Code link(const jit::Binary& object) {
    jit::require_memory_for_llvm();
    static Linker* current = nullptr; // Never freed: kernels may outlive every static object.
    const ir::Lock lock(mutex);
    if (current == nullptr || current->is_damaged_) current = new Linker;
    return current->add(object);
  }

private:
  static inline std::recursive_mutex mutex;

  jit::Code add(const jit::Binary& object) {
    is_damaged_ = true;
    orc::JITDylib& library = session_.createBareJITDylib(std::to_string(library_count_++));
    library.addToLinkOrder(system_);
    jit::Code code{{}, {&library, [this](orc::JITDylib* done) { remove(*done); }}};
    // An error that ORC returns, rather than throws, does it no harm.
    const auto check_result = [&](llvm::Error error) {
      if (error) is_damaged_ = false;
      check(std::move(error));
    };
    check_result(layer_.add(library, llvm::MemoryBuffer::getMemBufferCopy(object.bytes)));
    for (const std::string& name : object.entries) {
      auto symbol = session_.lookup({&library}, name);
      check_result(symbol.takeError());
      code.entries.push_back(symbol->getAddress().toPtr<void*>());
    }
    is_damaged_ = false;
    return code;
  }

  void remove(orc::JITDylib& library) noexcept {
    const ir::Lock lock(mutex);
    if (is_damaged_) return;
    try {
      llvm::consumeError(session_.removeJITDylib(library));
    } catch (const std::exception&) {
      is_damaged_ = true;
    }
  }

  Linker() {
    // A failed link also fails its lookup, which throws; by default it would be printed.
    session_.setErrorReporter(llvm::consumeError);
    const MathLibraries& libraries = math_libraries(vector_bytes());
    orc::SymbolMap known;
    for (const auto& [name, address] : libraries.functions)
      known[session_.intern(name)] = {orc::ExecutorAddr::fromPtr(address),
                                      llvm::JITSymbolFlags::Exported};
    check(system_.define(orc::absoluteSymbols(std::move(known))));
    for (void* handle : libraries.handles)
      system_.addGenerator(std::make_unique<orc::DynamicLibrarySearchGenerator>(
          llvm::sys::DynamicLibrary(handle), '\0'));
  }

  orc::ExecutionSession session_{checked(orc::SelfExecutorProcessControl::Create())};
  orc::ObjectLinkingLayer layer_{session_};
  orc::JITDylib& system_ = session_.createBareJITDylib("system");
  std::uint64_t library_count_ = 0;
  bool is_damaged_ = false;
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
  // AMD's gathers are microcoded, as are those of many of Intel's processors without AVX-512.
  dialect.gathers_fast = vector_bytes() == 64 && !Processor::instance().name.starts_with("znver");
#ifdef __aarch64__
  // Without the LSE extension, LLVM 19's own loop ignores a store that fails, and loses the update.
  dialect.adds_floats_atomically = false;
#endif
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
  for (const char* library : math_libraries(vector_bytes()).names)
    target += std::string(" ") + library;
  return target + (is_fast_math ? " fast" : " strict");
}

jit::Code load_on_host(const jit::Binary& object) { return Linker::link(object); }

jit::Binary compile_for_host(const jit::ModuleWriter& write, bool is_fast_math) {
  jit::Binary binary;
  jit::Module::with(*make_machine(is_fast_math), [&](jit::Module& module) {
    binary.entries = write(module);
    module.optimise();
    binary.bytes = module.object_code();
  });
  return binary;
}

std::string llvm_ir_for_host(const jit::ModuleWriter& write, bool is_fast_math) {
  std::string text;
  jit::Module::with(*make_machine(is_fast_math), [&](jit::Module& module) {
    write(module);
    module.optimise();
    text = module.llvm_ir();
  });
  return text;
}

} // namespace weft::cpu
