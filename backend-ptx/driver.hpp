// The CUDA Driver API, loaded when it is first needed, so that Weft builds and runs without it.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "dsl/src/memory/idle_memory.hpp"

namespace weft::ptx {

/// Handles and device addresses are all pointer-sized, and are declared as `void*`.
struct Driver {
  /// One entry point. Calling it throws `OutOfMemoryError` or `BackendError` if it fails.
  template <class... Parameter>
  struct Function {
    const char* name;
    int (*address)(Parameter...) = nullptr;

    /// Returns the driver's result. It is all that a destructor may call.
    // NOLINTNEXTLINE(modernize-use-nodiscard): most callers could do nothing about a failure.
    int unchecked(Parameter... arguments) const {
      return is_inherited || address == nullptr ? not_initialised : address(arguments...);
    }

    /// Loading and launching code take memory too, so any call gets a second try.
    void operator()(Parameter... arguments) const {
      int result = unchecked(arguments...);
      if (result == out_of_memory) {
        ir::release_idle_memory();
        result = unchecked(arguments...);
      }
      check(result, name);
    }
  };

  enum Attribute : int { // NOLINT(performance-enum-size): the driver takes an int.
    MultiprocessorCount = 16,
    ThreadsPerMultiprocessor = 39,
    CapabilityMajor = 75,
    CapabilityMinor = 76,
    MostSharedBytes = 97,
  };
  enum JitOption : int { ErrorLog = 5, ErrorLogSize = 6 }; // NOLINT(performance-enum-size)
  // NOLINTNEXTLINE(performance-enum-size)
  enum PointerAttribute : int { MemoryType = 2, IsManaged = 8, DeviceOrdinal = 9 };
  static constexpr unsigned pinned_memory = 1;
  static constexpr unsigned memory_on_device = 2;
  static constexpr unsigned untimed_event = 2;
  static constexpr int out_of_memory = 2;
  static constexpr int not_initialised = 3;
  static constexpr int context_is_destroyed = 709;
  static constexpr int relaxed_capture = 2;
  static constexpr int dynamic_shared_limit = 8; ///< An attribute of a function.
  static constexpr unsigned non_blocking_stream = 1;
  static constexpr unsigned portable_and_mapped = 3;

  /// `BackendError` if there is no driver, or it has no GPU.
  static const Driver& instance();
  static void check(int result, const char* name);
  [[noreturn]] static void throw_stream_is_captured();
  /// `BackendError` if `is_inherited`.
  static void require_own();

  /// Whether the driver was started before a `fork` that made this process. If so, it is never
  /// called: its threads and its mappings stayed behind.
  static inline bool is_inherited = false;

  Function<unsigned> init{"cuInit"};
  Function<int*> version{"cuDriverGetVersion"};
  Function<int, const char**> error_name{"cuGetErrorName"};
  Function<int, const char**> error_text{"cuGetErrorString"};

  Function<int*> device_count{"cuDeviceGetCount"};
  Function<int*, int> device{"cuDeviceGet"};
  Function<char*, int, int> device_name{"cuDeviceGetName"};
  Function<int*, Attribute, int> device_attribute{"cuDeviceGetAttribute"};
  Function<std::size_t*, int> device_memory{"cuDeviceTotalMem_v2"};

  Function<void**, int> retain_context{"cuDevicePrimaryCtxRetain"};
  Function<int> release_context{"cuDevicePrimaryCtxRelease_v2"};
  Function<void*> push_context{"cuCtxPushCurrent_v2"};
  Function<void**> pop_context{"cuCtxPopCurrent_v2"};
  Function<void*, std::uint64_t*> context_id{"cuCtxGetId"};
  Function<void**, unsigned> create_stream{"cuStreamCreate"};
  Function<void*> destroy_stream{"cuStreamDestroy_v2"};
  Function<void*> synchronize{"cuStreamSynchronize"};
  Function<void*, int*> capture_status{"cuStreamIsCapturing"}; ///< 0 unless a graph captures it.
  Function<int*> exchange_capture_mode{"cuThreadExchangeStreamCaptureMode"};
  Function<> synchronize_context{"cuCtxSynchronize"};

  Function<void**, unsigned> create_event{"cuEventCreate"};
  Function<void*> destroy_event{"cuEventDestroy_v2"};
  Function<void*, void*> record_event{"cuEventRecord"}; ///< The event, and then the stream.
  Function<void*> await_event{"cuEventSynchronize"};
  Function<void*, void*, unsigned> stream_await_event{"cuStreamWaitEvent"};

  Function<void**, std::size_t> allocate{"cuMemAlloc_v2"};
  Function<void*> free{"cuMemFree_v2"};
  Function<void**, std::size_t, unsigned> allocate_host{"cuMemHostAlloc"};
  Function<void*> free_host{"cuMemFreeHost"};
  Function<void*, const void*, std::size_t, void*> upload{"cuMemcpyHtoDAsync_v2"};
  Function<void*, const void*, std::size_t, void*> download{"cuMemcpyDtoHAsync_v2"};
  Function<void*, const void*, std::size_t, void*> copy{"cuMemcpyDtoDAsync_v2"};
  Function<unsigned, PointerAttribute*, void**, const void*> pointer_attributes{
      "cuPointerGetAttributes"};
  Function<void*, unsigned char, std::size_t, void*> set_bytes{"cuMemsetD8Async"};

  /// The library; its code; the translation's options, their values and count; the same for
  /// loading.
  Function<void**, const void*, JitOption*, void**, unsigned, void*, void**, unsigned> load_library{
      "cuLibraryLoadData"};
  Function<void*> unload_library{"cuLibraryUnload"};
  Function<void**, void*> library_module{"cuLibraryGetModule"}; ///< In the current context.
  Function<void**, void*, const char*> module_function{"cuModuleGetFunction"};
  Function<void*, int, int> set_function_attribute{"cuFuncSetAttribute"};
  /// The function; the grid's and the block's three extents; shared bytes; the stream; parameters.
  Function<void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void*,
           void**, void**>
      launch{"cuLaunchKernel"};

  struct KernelNode {
    void* function;
    std::array<unsigned, 3> grid;
    std::array<unsigned, 3> block;
    unsigned shared_bytes;
    void** parameters;
    std::array<void*, 3> unused = {};
  };
  Function<void**, unsigned> create_graph{"cuGraphCreate"};
  Function<void*> destroy_graph{"cuGraphDestroy"};
  /// The node; its graph; the nodes that it follows, and their count.
  Function<void**, void*, void* const*, std::size_t, const KernelNode*> add_kernel_node{
      "cuGraphAddKernelNode_v2"};
  Function<void**, void*, unsigned long long> instantiate{"cuGraphInstantiateWithFlags"};
  Function<void*> destroy_instance{"cuGraphExecDestroy"};
  Function<void*, void*, const KernelNode*> change_kernel_node{"cuGraphExecKernelNodeSetParams_v2"};
  Function<void*, void*> launch_graph{"cuGraphLaunch"};
};

} // namespace weft::ptx
