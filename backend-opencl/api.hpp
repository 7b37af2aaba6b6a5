// OpenCL's functions, from a loader that is opened when they are first needed. The library thus
// runs on machines that have none.
#pragma once

#include <memory>
#include <string>
#include <type_traits>

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <CL/cl_ext.h>

namespace weft::opencl {

/// `OutOfMemoryError` or `BackendError`, unless the status is that of success.
void check(cl_int status, const char* function);

/// Whether this is a child of `fork` whose parent had started OpenCL. It has none of its threads.
bool is_inherited();
/// `BackendError` if so.
void require_own_opencl();

/// A driver makes static objects as it compiles, and `exit` destroys them before the application's
/// older ones. This is called after each compilation, so that Weft hears of that first.
void watch_for_exit();
/// `BackendError` if it has.
void require_compiler();

class Api {
  void* library_; // First, as the functions are looked up in it.

public:
  /// `BackendError` if there is no loader.
  static const Api& instance();

  template <class Signature>
  class Function {
  public:
    Function(void* library, const char* name)
        : name_(name), address_(reinterpret_cast<Signature*>(find(library, name))) {}

    auto unchecked(auto... arguments) const {
      require_own_opencl();
      if (address_ == nullptr) throw_missing(name_);
      // NOLINTNEXTLINE(bugprone-multi-level-implicit-pointer-conversion): handles pass as `void*`.
      return address_(arguments...);
    }
    void operator()(auto... arguments) const { check(unchecked(arguments...), name_); }

    /// For a function that returns an object, and its status through a last argument.
    template <class Release>
    auto make(const Function<Release>& release, auto... arguments) const {
      cl_int status = CL_SUCCESS;
      const auto made = unchecked(arguments..., &status);
      check(status, name_);
      return std::shared_ptr<std::remove_pointer_t<decltype(made)>>(made, [&release](auto object) {
        if (!is_inherited()) release.unchecked(object);
      });
    }

  private:
    const char* name_;
    Signature* address_;
  };

// NOLINTNEXTLINE(bugprone-macro-parentheses): it is a declaration.
#define WEFT_FROM_LOADER(member, name) Function<decltype(name)> member = {library_, #name}
  WEFT_FROM_LOADER(platforms, clGetPlatformIDs);
  WEFT_FROM_LOADER(platform_info, clGetPlatformInfo);
  WEFT_FROM_LOADER(devices, clGetDeviceIDs);
  WEFT_FROM_LOADER(device_info, clGetDeviceInfo);
  WEFT_FROM_LOADER(create_context, clCreateContext);
  WEFT_FROM_LOADER(release_context, clReleaseContext);
  WEFT_FROM_LOADER(create_queue, clCreateCommandQueue);
  WEFT_FROM_LOADER(release_queue, clReleaseCommandQueue);
  WEFT_FROM_LOADER(finish, clFinish);
  WEFT_FROM_LOADER(create_buffer, clCreateBuffer);
  WEFT_FROM_LOADER(release_buffer, clReleaseMemObject);
  WEFT_FROM_LOADER(on_buffer_release, clSetMemObjectDestructorCallback);
  WEFT_FROM_LOADER(write, clEnqueueWriteBuffer);
  WEFT_FROM_LOADER(read, clEnqueueReadBuffer);
  WEFT_FROM_LOADER(copy, clEnqueueCopyBuffer);
  WEFT_FROM_LOADER(fill, clEnqueueFillBuffer);
  WEFT_FROM_LOADER(program_from_source, clCreateProgramWithSource);
  WEFT_FROM_LOADER(program_from_binary, clCreateProgramWithBinary);
  WEFT_FROM_LOADER(release_program, clReleaseProgram);
  WEFT_FROM_LOADER(build, clBuildProgram);
  WEFT_FROM_LOADER(build_info, clGetProgramBuildInfo);
  WEFT_FROM_LOADER(program_info, clGetProgramInfo);
  WEFT_FROM_LOADER(create_kernel, clCreateKernel);
  WEFT_FROM_LOADER(release_kernel, clReleaseKernel);
  WEFT_FROM_LOADER(kernel_info, clGetKernelWorkGroupInfo);
  WEFT_FROM_LOADER(sub_group_info, clGetKernelSubGroupInfo);
  WEFT_FROM_LOADER(set_argument, clSetKernelArg);
  WEFT_FROM_LOADER(launch, clEnqueueNDRangeKernel);
#undef WEFT_FROM_LOADER

private:
  explicit Api(void* library) : library_(library) {}
  static void* find(void* library, const char* name);
  [[noreturn]] static void throw_missing(const char* name);
};

/// An object of OpenCL's, such as a `cl_mem`, which the last owner releases.
template <class Handle>
using Owned = std::shared_ptr<std::remove_pointer_t<Handle>>;

/// The answer of one of the `clGet…Info` functions.
template <class T>
T ask(const auto& function, auto... question) {
  if constexpr (requires(T list) { list.resize(0); }) {
    std::size_t bytes = 0;
    function(question..., 0, nullptr, &bytes);
    T list(bytes / sizeof(typename T::value_type), {});
    function(question..., bytes, list.data(), nullptr);
    if constexpr (std::is_same_v<T, std::string>) list.resize(list.find_last_not_of('\0') + 1);
    return list;
  } else {
    T answer{};
    // NOLINTNEXTLINE(bugprone-sizeof-expression): an answer may be a handle.
    function(question..., sizeof answer, &answer, nullptr);
    return answer;
  }
}

} // namespace weft::opencl
