#include "backend-opencl/api.hpp"

#include <atomic>
#include <cstdlib>

#include <dlfcn.h>
#include <pthread.h>

#include <weft/error.hpp>

namespace weft::opencl {
namespace {

constinit std::atomic<bool> is_exiting = false;
constinit bool has_started = false;
constinit bool was_started_by_parent = false;
[[maybe_unused]] const int registration =
    pthread_atfork(nullptr, nullptr, [] { was_started_by_parent = has_started; });

/// Of those that are no fault of the caller.
std::string meaning_of(cl_int status) {
  switch (status) {
    case CL_DEVICE_NOT_AVAILABLE: return "the device is not available";
    case CL_COMPILER_NOT_AVAILABLE: return "the device has no compiler";
    case CL_MEM_OBJECT_ALLOCATION_FAILURE: return "the device is out of memory";
    case CL_OUT_OF_RESOURCES: return "the device is out of resources, or a kernel has failed";
    case CL_OUT_OF_HOST_MEMORY: return "the host is out of memory";
    case CL_INVALID_BUFFER_SIZE: return "the device has no buffers that large";
    default: return "see CL/cl.h";
  }
}

void* open_loader() {
  void* library = dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    throw BackendError(std::string("opencl: cannot load the OpenCL loader: ") + dlerror() +
                       "; install one, such as ocl-icd-libopencl1, and your device's driver");
  }
  has_started = true;
  return library;
}

} // namespace

void check(cl_int status, const char* function) {
  if (status == CL_SUCCESS) return;
  const std::string message = std::string("opencl: ") + function + " failed with error " +
                              std::to_string(status) + " (" + meaning_of(status) + ')';
  if (status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_HOST_MEMORY ||
      status == CL_INVALID_BUFFER_SIZE)
    throw OutOfMemoryError(message);
  throw BackendError(message);
}

bool is_inherited() { return was_started_by_parent; }

void require_own_opencl() {
  if (!is_inherited()) return;
  throw BackendError("opencl: OpenCL was started before this process was forked, so neither its "
                     "devices nor their arrays can be used here; fork before asking for opencl, or "
                     "exec in the child");
}

// Not `atexit`, which the library never lets run.
void watch_for_exit() {
  on_exit([](int /*status*/, void* /*argument*/) { is_exiting = true; }, nullptr);
}

void require_compiler() {
  if (!is_exiting) return;
  throw BackendError("opencl: the process is exiting, and the driver has shut down; use the cpu "
                     "back end after main has returned");
}

const Api& Api::instance() {
  static const Api api(open_loader());
  return api;
}

/// A tool such as Oclgrind stands in front of the loader.
void* Api::find(void* library, const char* name) {
  void* first = dlsym(RTLD_DEFAULT, name);
  return first != nullptr ? first : dlsym(library, name);
}

void Api::throw_missing(const char* name) {
  throw BackendError(std::string("opencl: the loader lacks ") + name + "; update it");
}

} // namespace weft::opencl
