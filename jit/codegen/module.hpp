// An LLVM module, behind an interface that needs none of LLVM's headers.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

namespace llvm {
class LLVMContext;
class Module;
class TargetMachine;
} // namespace llvm

namespace weft::jit {

/// Held while a target registers itself with LLVM, which is not safe beside another doing so.
std::unique_lock<std::mutex> lock_llvm_registry();

/// Called before LLVM is given work, since it recovers badly from a failed allocation.
void require_memory_for_llvm();

class Module {
public:
  /// Calls `work` with an empty module. It is called again if memory runs out while pools hold
  /// some.
  static void with(llvm::TargetMachine& machine, const std::function<void(Module&)>& work) {
    with(&machine, work);
  }
  /// The same, for IR that is printed as source for another compiler. It has no machine code.
  static void with_no_target(const std::function<void(Module&)>& work) { with(nullptr, work); }

  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;
  ~Module();

  [[nodiscard]] llvm::Module& llvm() const { return *module_; }

  /// Verifies the module, and tidies it. The skeletons have vectorised and unrolled already.
  void optimise();
  [[nodiscard]] std::string llvm_ir() const;
  [[nodiscard]] std::string assembly();
  [[nodiscard]] std::string object_code();

private:
  explicit Module(llvm::TargetMachine* machine);

  static void with(llvm::TargetMachine* machine, const std::function<void(Module&)>& work);
  static void attempt(llvm::TargetMachine* machine, const std::function<void(Module&)>& work);
  void throw_if_diagnosed() const;

  llvm::TargetMachine* machine_;
  std::string errors_; ///< Those that LLVM has reported, and gone on from.
  std::unique_ptr<llvm::LLVMContext> context_;
  std::unique_ptr<llvm::Module> module_;
};

/// Fills a module, and returns the names of its entry points.
using ModuleWriter = std::function<std::vector<std::string>(Module&)>;

} // namespace weft::jit
