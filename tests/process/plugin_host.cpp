// Usage: weft-plugin-host PLUGIN [LLVM first|last]
// Loads, uses and unloads a plug-in that links Weft. In between, it compiles and runs code with
// another LLVM, whose symbols are global, and which it loads before or after Weft.
#include <iostream>
#include <stdexcept>
#include <string>
#include <thread>

#include <dlfcn.h>

namespace {

void require(bool holds, const std::string& what) {
  if (!holds) throw std::runtime_error(what);
}

void* load(const char* name, int scope) {
  void* library = dlopen(name, RTLD_NOW | scope);
  if (library == nullptr) throw std::runtime_error(dlerror());
  return library;
}

template <class Result = void*, class... Argument>
Result call(void* library, const char* name, Argument... arguments) {
  void* function = dlsym(library, name);
  require(function != nullptr, std::string("there is no ") + name);
  return reinterpret_cast<Result (*)(Argument...)>(function)(arguments...);
}

void use_plugin(const char* path, int variety) {
  void* plugin = load(path, RTLD_LOCAL);
  require(call<bool>(plugin, "plugin_works", variety), "the plug-in's results are wrong");
  dlclose(plugin);
  require(dlopen(path, RTLD_NOW | RTLD_NOLOAD) == nullptr, "the plug-in was not unloaded");
}

/// Through the C interface, which needs no headers.
void use_llvm(const char* name) {
  void* llvm = load(name, RTLD_GLOBAL);
#ifdef __x86_64__
  const std::string initialise = "LLVMInitializeX86";
#else
  const std::string initialise = "LLVMInitializeAArch64";
#endif
  for (const char* part : {"TargetInfo", "Target", "TargetMC", "AsmPrinter"})
    call<void>(llvm, (initialise + part).c_str());
  const std::string text = "define i32 @answer() { ret i32 42 }";
  void* source =
      call(llvm, "LLVMCreateMemoryBufferWithMemoryRangeCopy", text.data(), text.size(), "source");
  void* context = call(llvm, "LLVMContextCreate");
  void* module = nullptr;
  void* engine = nullptr;
  char* problem = nullptr;
  require(call<int>(llvm, "LLVMParseIRInContext", context, source, &module, &problem) == 0 &&
              call<int>(llvm, "LLVMCreateJITCompilerForModule", &engine, module, 2U, &problem) == 0,
          "the other LLVM failed");
  require(call<int (*)()>(llvm, "LLVMGetFunctionAddress", engine, "answer")() == 42,
          "the other LLVM's code is wrong");
  call<void>(llvm, "LLVMDisposeExecutionEngine", engine);
  call<void>(llvm, "LLVMContextDispose", context);
}

} // namespace

int main(int argc, char** argv) {
  require(argc == 2 || argc == 4, "usage: weft-plugin-host PLUGIN [LLVM first|last]");
  const char* llvm = argc == 4 ? argv[2] : nullptr;
  if (llvm != nullptr && std::string(argv[3]) == "first") use_llvm(llvm);
  for (int round = 0; round != 3; ++round) {
    // The thread's destructors run once the plug-in has gone.
    std::jthread(use_plugin, argv[1], round).join();
    if (llvm != nullptr) use_llvm(llvm);
  }
  std::cout << "done\n";
}
