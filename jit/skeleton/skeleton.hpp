// What the skeletons of every back end have in common. Each has a half that writes the code, and
// one that launches it. A back end derives the argument of each half from a class here.
#pragma once

#include <string>
#include <vector>

#include "jit/codegen/kernel_emitter.hpp"
#include "jit/codegen/module.hpp"
#include "jit/runtime/device.hpp"
#include "jit/skeleton/scratch.hpp"

namespace weft::jit {

/// Adds a kernel's entry points to a module.
template <class Strategy>
class EntryWriterBase {
public:
  EntryWriterBase(Module& module, const compiler::Kernel& kernel, Variant variant)
      : module_(module), kernel_(kernel), variant_(variant) {}

  [[nodiscard]] const compiler::Kernel& kernel() const { return kernel_; }
  [[nodiscard]] Strategy strategy() const { return static_cast<Strategy>(variant_.strategy); }
  [[nodiscard]] int lanes() const { return variant_.vectorisation.lanes; }
  [[nodiscard]] Shape shape() const { return variant_.shape; }
  [[nodiscard]] bool needs_alignment() const { return variant_.vectorisation.needs_alignment; }
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }

protected:
  /// Records a new entry point, and returns the module that it belongs in.
  Module& module_for(const std::string& name) {
    names_.push_back(name);
    return module_;
  }

  /// Those that the variant decides.
  [[nodiscard]] KernelEmitter::Options emitter_options() const {
    return {.buffer_alignment = variant_.buffer_alignment, .aliased = variant_.aliased};
  }

private:
  Module& module_;
  const compiler::Kernel& kernel_;
  Variant variant_;
  std::vector<std::string> names_;
};

/// One launch of a kernel.
template <class Strategy>
class LauncherBase : public Scratch {
public:
  LauncherBase(const Call& launched, Pool& pool) : Scratch(pool, launched.words), call(launched) {}

  [[nodiscard]] Strategy strategy() const { return static_cast<Strategy>(call.variant.strategy); }
  [[nodiscard]] int lanes() const { return call.variant.vectorisation.lanes; }

  const Call& call;
};

template <class EntryWriter, class Launcher>
struct SkeletonHalves {
  void (*write)(EntryWriter&);
  void (*run)(Launcher&);

  /// `target` is what the back end's `EntryWriter` needs. It and `kernel` must outlive the result.
  template <class Target>
  [[nodiscard]] ModuleWriter module_writer(const Target& target, const compiler::Kernel& kernel,
                                           Variant variant) const {
    return [write = write, &target, &kernel, variant](Module& module) {
      EntryWriter writer(module, target, kernel, variant);
      write(writer);
      return writer.names();
    };
  }
};

} // namespace weft::jit
