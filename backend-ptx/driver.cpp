#include "backend-ptx/driver.hpp"

#include <string>

#include <dlfcn.h>
#include <pthread.h>

#include <weft/error.hpp>

namespace weft::ptx {
namespace {

/// CUDA 12.1, the first to read PTX 8.1.
constexpr int oldest_version = 12010;

/// The default stream waits for every blocking stream, and one of those is being captured.
constexpr int would_join_capture = 906;

constinit bool has_started = false;
[[maybe_unused]] const int registration =
    pthread_atfork(nullptr, nullptr, [] { Driver::is_inherited = has_started; });

std::string describe(const Driver& driver, int result) {
  const char* name = nullptr;
  const char* text = nullptr;
  driver.error_name.unchecked(result, &name);
  driver.error_text.unchecked(result, &text);
  if (name == nullptr || text == nullptr) return "error " + std::to_string(result);
  return std::string(name) + " (" + text + ')';
}

/// An uncorrectable error in memory, or a kernel that has crashed or been stopped.
bool is_sticky(int result) {
  return result == 214 || result == 226 || result == 700 || result == 702 || result == 710 ||
         (714 <= result && result <= 719) || result == 721 || result == 810 || result == 911;
}

void require_version(int version) {
  if (version >= oldest_version) return;
  throw BackendError("ptx: the NVIDIA driver supports CUDA " + std::to_string(version / 1000) +
                     '.' + std::to_string(version % 1000 / 10) +
                     "; install one for CUDA 12.1 or later");
}

Driver load() {
  void* library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    throw BackendError(std::string("ptx: cannot load the CUDA driver: ") + dlerror() +
                       "; it needs an NVIDIA GPU, and NVIDIA's driver installed");
  }
  const auto find = [&](auto& function) {
    function.address = reinterpret_cast<decltype(function.address)>(dlsym(library, function.name));
    return function.address != nullptr;
  };
  const auto resolve = [&](auto& function) {
    if (!find(function))
      throw BackendError(std::string("ptx: the CUDA driver lacks ") + function.name +
                         "; update it");
  };
  Driver d;
  [&](auto&... functions) {
    (resolve(functions), ...);
  }(d.init, d.version, d.error_name, d.error_text, d.device_count, d.device, d.device_name,
    d.device_attribute, d.device_memory, d.retain_context, d.push_context, d.pop_context,
    d.create_stream, d.synchronize, d.allocate, d.free, d.allocate_host, d.free_host, d.upload,
    d.download, d.set_bytes, d.load_library, d.library_module, d.unload_library, d.module_function,
    d.launch, d.synchronize_context, d.create_event, d.destroy_event, d.record_event, d.await_event,
    d.stream_await_event, d.copy, d.pointer_attributes, d.release_context, d.destroy_stream,
    d.capture_status, d.create_graph, d.destroy_graph, d.add_kernel_node, d.instantiate,
    d.destroy_instance, d.change_kernel_node, d.launch_graph);
  // Only a reset, a capture or a kernel with much shared memory needs one of these.
  find(d.set_function_attribute);
  find(d.context_id);
  find(d.exchange_capture_mode);

  if (const int result = d.init.unchecked(0); result != 0) {
    throw BackendError("ptx: the CUDA driver did not start: " + describe(d, result) +
                       "; check that nvidia-smi lists a GPU");
  }
  int version = 0;
  if (const int result = d.version.unchecked(&version); result != 0)
    throw BackendError("ptx: cuDriverGetVersion failed: " + describe(d, result));
  require_version(version);
  has_started = true;
  return d;
}

} // namespace

const Driver& Driver::instance() {
  static const Driver driver = load();
  return driver;
}

void Driver::require_own() {
  if (!is_inherited) return;
  throw BackendError(
      "ptx: CUDA was started before this process was forked, so neither the GPU nor "
      "its arrays can be used here; fork before asking for ptx, or exec in the child");
}

void Driver::throw_stream_is_captured() {
  throw UnsupportedError("ptx: a CUDA graph is capturing the stream, but a run waits for its "
                         "kernels; run it before or after the capture");
}

void Driver::check(int result, const char* name) {
  if (result == 0) return;
  require_own();
  if (result == would_join_capture) throw_stream_is_captured();
  const std::string message =
      std::string("ptx: ") + name + " failed: " + describe(instance(), result);
  if (result == out_of_memory) throw OutOfMemoryError(message);
  if (is_sticky(result)) {
    throw BackendError(message + "; a kernel, Weft's or the application's, or the GPU itself has "
                                 "failed, and CUDA cannot be used until the process is restarted");
  }
  throw BackendError(message);
}

} // namespace weft::ptx
