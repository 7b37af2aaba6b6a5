// Finds the back ends by name: the one file that knows them all.
#include <cstdlib>
#include <mutex>
#include <optional>
#include <string>

#include <weft/backend.hpp>
#include <weft/error.hpp>
#include <weft/run_options.hpp>

#include "backend-llvm-cpu/device.hpp"
#include "backend-opencl/opencl_gpu.hpp"
#include "backend-ptx/cuda_gpu.hpp"
#include "dsl/src/run/boundary.hpp"
#include "dsl/src/run/fork.hpp"
#include "gpu/device.hpp"
#include "interpreter/interpreter.hpp"
#include "jit/runtime/engine.hpp"
#include "jit/runtime/threads.hpp"
#include "ranks/world.hpp"

namespace weft {
namespace {

std::shared_ptr<ir::Engine> make_engine(std::string_view name, const BackendOptions& options) {
  if (options.threads < 0) {
    throw BackendError("backend: .threads is " + std::to_string(options.threads) +
                       "; give a positive count, or 0 for all");
  }
  if (name == "interpreter") return interpreter::make_engine();
  if (name == "cpu")
    return jit::make_engine(cpu::make_device(options), jit::user_cache_settings(), options.threads);
  if (name == "ptx" || name == "opencl") {
    const auto gpu = name == "ptx" ? ptx::open_cuda_gpu(options) : opencl::open_gpu(options);
    return jit::make_engine(gpu::make_device(gpu), jit::user_cache_settings(), options.threads);
  }
  throw BackendError("there is no back end called \"" + std::string(name) +
                     R"("; the names are "cpu", "ptx", "opencl" and "interpreter")");
}

class Registry {
public:
  Backend find(std::string_view name, const BackendOptions& options) {
    if (name == "ptx") ptx::require_own_cuda();
    if (name == "opencl") opencl::require_own_opencl();
    const ir::Lock lock(mutex_);
    for (const Entry& entry : entries_)
      if (entry.name == name && entry.options == options) return entry.backend;
    entries_.push_back({std::string(name), options, Backend(make_engine(name, options))});
    return entries_.back().backend;
  }

  /// The one that is like `model`, but with at most that many threads unless it has a limit
  /// already.
  Backend with_threads(const Backend& model, int threads) {
    std::optional<Entry> like;
    {
      const ir::Lock lock(mutex_);
      for (const Entry& entry : entries_)
        if (&entry.backend.engine() == &model.engine() && entry.options.threads == 0) like = entry;
    }
    // A GPU's threads only compile, and its memory is its back end's.
    if (!like || like->name != "cpu" || threads >= jit::Threads(0).count()) return model;
    like->options.threads = threads;
    const Backend limited = find(like->name, like->options);
    return model.run_options() != nullptr ? limited.with(*model.run_options()) : limited;
  }

private:
  struct Entry {
    std::string name;
    BackendOptions options;
    Backend backend;
  };

  std::mutex mutex_;
  std::vector<Entry> entries_;
};

Registry& registry() {
  // Never destroyed, so that programs may run from the destructors of static objects.
  static auto* const instance = new Registry;
  return *instance;
}

} // namespace

Backend backend(std::string_view name, const BackendOptions& options) {
  return ir::at_boundary([&] { return registry().find(name, options); });
}

detail::WorldPtr detail::make_world(std::unique_ptr<Transport> transport, const Backend* backend) {
  const int threads = transport->fair_threads();
  return std::make_shared<ranks::World>(std::move(transport), [&] {
    return registry().with_threads(backend != nullptr ? *backend : default_backend(), threads);
  });
}

Backend default_backend() {
  const char* name = std::getenv("WEFT_BACKEND");
  return backend(name != nullptr && *name != '\0' ? name : "cpu");
}

std::vector<Backend> available_backends() {
  std::vector<Backend> available;
  for (const std::string_view name : {"interpreter", "cpu", "ptx", "opencl"}) {
    try {
      available.push_back(backend(name));
    } catch (const BackendError&) {
      continue; // Asking for it by name tells why.
    } catch (const OutOfMemoryError&) {
      // A GPU that others have filled does not work here.
      if (name == "interpreter" || name == "cpu") throw;
    }
  }
  return available;
}

} // namespace weft
