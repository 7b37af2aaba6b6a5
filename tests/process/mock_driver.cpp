// Device 0 is a Hopper, and device 1 is too old for Weft.
#include "tests/process/mock_driver.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <mutex>
#include <string_view>
#include <utility>

namespace weft::test {

MockDriver& mock_driver() {
  static auto* const state = new MockDriver;
  return *state;
}

std::vector<void*>& mock_context_stack() {
  thread_local std::vector<void*> stack;
  return stack;
}

int& mock_capture_mode() {
  thread_local int mode = MockDriver::global_mode;
  return mode;
}

std::size_t MockDriver::count_of(const std::string& kind) const {
  return std::ranges::count(live, kind, [](const auto& entry) { return entry.second.kind; });
}

std::size_t MockDriver::device_bytes() const {
  std::size_t bytes = 0;
  for (const auto& [address, resource] : live)
    if (resource.kind == "device memory") bytes += resource.bytes;
  return bytes;
}

namespace {

using enum MockDriver::Result;
using Body = std::function<void()>;

MockDriver& state = mock_driver();
std::mutex mutex;
void* const primary_context = &state;

/// Ends a call early.
struct Refusal {
  MockDriver::Result result;
};

void require(bool holds, const char* rule) {
  if (holds) return;
  state.broken_rules.push_back(state.calls.back() + ": " + rule);
  throw Refusal{InvalidValue};
}

int call(const char* name, const Body& body) {
  const std::scoped_lock lock(mutex);
  const std::size_t number = state.calls.size();
  state.calls.emplace_back(name);
  if (state.broken_entry == name) return MockDriver::Unknown;
  if (number == state.failing_call) return state.failure;
  if (number > state.failing_call && state.calls[state.failing_call] == name && state.repeats-- > 0)
    return state.failure;
  try {
    body();
    return Success;
  } catch (const Refusal& refusal) {
    return refusal.result;
  }
}

bool is_unsafe_in_capture(std::string_view name) {
  return name.starts_with("cuMem") || name.starts_with("cuModule") ||
         name.starts_with("cuLibrary") || name.ends_with("Synchronize");
}

int call_in_context(const char* name, const Body& body) {
  return call(name, [&] {
    const std::vector<void*>& stack = mock_context_stack();
    require(!stack.empty() && stack.back() == primary_context, "the primary context is current");
    require(state.context_references > 0, "the context is retained");
    require(state.captured_stream == nullptr || mock_capture_mode() != MockDriver::global_mode ||
                !is_unsafe_in_capture(name),
            "a capture is not ruined");
    if (state.sticky != Success) throw Refusal{state.sticky};
    body();
  });
}

void* create(const char* kind, std::size_t bytes = 1) {
  require(bytes != 0, "a size is not zero");
  void* address = std::calloc(bytes, 1);
  state.live[address] = {kind, bytes};
  return address;
}

bool is_inside(const char* kind, const void* address, std::size_t bytes = 1) {
  const auto after = state.live.upper_bound(address);
  if (after == state.live.begin()) return false;
  const auto& [start, resource] = *std::prev(after);
  return resource.kind == kind && static_cast<const char*>(address) + bytes <=
                                      static_cast<const char*>(start) + resource.bytes;
}

void destroy(const char* kind, void* resource) {
  require(state.live.contains(resource) && is_inside(kind, resource), "what is freed is live");
  state.live.erase(resource);
  std::free(resource);
}

void require_stream(void* stream) {
  require(stream == nullptr || is_inside("stream", stream) ||
              is_inside("application's stream", stream),
          "the stream is live");
  require(state.captured_stream == nullptr ||
              (stream != nullptr && stream != state.captured_stream),
          "nothing joins a capture");
}

void require_event(void* event) { require(is_inside("event", event), "the event is live"); }

void require_device_memory(const void* address, std::size_t bytes) {
  require(is_inside("device memory", address, bytes) || is_inside("managed memory", address, bytes),
          "device memory is used within its bounds");
}

int attribute_of(int device, int attribute) {
  switch (attribute) {
    case 16: return 4;
    case 39: return state.threads_per_multiprocessor;
    case 75: return device == 0 ? 9 : 6;
    case 76: return device == 0 ? 0 : 1;
    case 97: return 99 << 10;
    default: require(false, "the mock knows the attribute"); return 0;
  }
}

} // namespace

CUstream_st* MockDriver::begin_capture() {
  captured_stream = create("application's stream");
  return static_cast<CUstream_st*>(captured_stream);
}

// NOLINTNEXTLINE(readability-convert-member-functions-to-static): `create` changes this object.
void* MockDriver::allocate_managed(std::size_t bytes) { return create("managed memory", bytes); }

// NOLINTBEGIN(readability-identifier-naming): the driver's names.
extern "C" {

int cuGetErrorName(int result, const char** name) {
  *name = "CUDA_ERROR_UNKNOWN";
  if (result == OutOfMemory) *name = "CUDA_ERROR_OUT_OF_MEMORY";
  if (result == IllegalAddress) *name = "CUDA_ERROR_ILLEGAL_ADDRESS";
  return Success;
}

int cuGetErrorString(int /*result*/, const char** text) {
  *text = "as the test asked";
  return Success;
}

int cuInit(unsigned flags) {
  return call(__func__, [&] { require(flags == 0, "the flags are 0"); });
}

int cuDriverGetVersion(int* version) {
  return call(__func__, [&] { *version = state.version; });
}

int cuDeviceGetCount(int* count) {
  return call(__func__, [&] { *count = 2; });
}

int cuDeviceGet(int* device, int ordinal) {
  return call(__func__, [&] { *device = ordinal; });
}

int cuDeviceGetName(char* name, int length, int /*device*/) {
  return call(__func__, [&] { std::snprintf(name, length, "Mock GPU"); });
}

int cuDeviceGetAttribute(int* value, int attribute, int device) {
  return call(__func__, [&] { *value = attribute_of(device, attribute); });
}

int cuDeviceTotalMem_v2(std::size_t* bytes, int /*device*/) {
  return call(__func__, [&] { *bytes = state.capacity; });
}

int cuDevicePrimaryCtxRetain(void** context, int /*device*/) {
  return call(__func__, [&] {
    ++state.context_references;
    *context = primary_context;
  });
}

int cuDevicePrimaryCtxRelease_v2(int /*device*/) {
  return call(__func__,
              [&] { require(state.context_references-- > 0, "the context is retained"); });
}

int cuCtxPushCurrent_v2(void* context) {
  return call(__func__, [&] { mock_context_stack().push_back(context); });
}

/// It pops even when it is told to fail, as no caller could put that right.
int cuCtxPopCurrent_v2(void** context) {
  std::vector<void*>& stack = mock_context_stack();
  const bool is_ours = !stack.empty() && stack.back() == primary_context;
  if (is_ours) stack.pop_back();
  if (context != nullptr) *context = primary_context;
  return call(__func__, [&] { require(is_ours, "only what was pushed is popped"); });
}

// These two only read or set a variable, so they are not among the calls that can fail.

int cuCtxGetId(void* /*context*/, std::uint64_t* id) {
  *id = state.context_id;
  return Success;
}

int cuThreadExchangeStreamCaptureMode(int* mode) {
  std::swap(*mode, mock_capture_mode());
  return Success;
}

int cuCtxSynchronize() {
  return call_in_context(__func__, [] {});
}

int cuStreamCreate(void** stream, unsigned /*flags*/) {
  return call_in_context(__func__, [&] { *stream = create("stream"); });
}

int cuStreamDestroy_v2(void* stream) {
  return call_in_context(__func__, [&] { destroy("stream", stream); });
}

int cuStreamSynchronize(void* stream) {
  return call_in_context(__func__, [&] {
    require_stream(stream);
    if (stream == nullptr) state.has_loose_kernel = false;
  });
}

int cuStreamIsCapturing(void* stream, int* status) {
  return call_in_context(__func__, [&] {
    if (stream == nullptr && state.captured_stream != nullptr) throw Refusal{CaptureImplicit};
    *status = stream != nullptr && stream == state.captured_stream ? 1 : 0;
    if (*status == 0) require_stream(stream);
  });
}

int cuStreamWaitEvent(void* stream, void* event, unsigned /*flags*/) {
  return call_in_context(__func__, [&] {
    require_stream(stream);
    require_event(event);
    if (event == state.end_of_kernel) state.has_loose_kernel = false;
  });
}

int cuEventCreate(void** event, unsigned /*flags*/) {
  return call_in_context(__func__, [&] { *event = create("event"); });
}

int cuEventDestroy_v2(void* event) {
  return call_in_context(__func__, [&] { destroy("event", event); });
}

int cuEventRecord(void* event, void* stream) {
  return call_in_context(__func__, [&] {
    require_event(event);
    require_stream(stream);
    state.end_of_kernel = stream == nullptr ? event : nullptr;
  });
}

int cuEventSynchronize(void* event) {
  return call_in_context(__func__, [&] { require_event(event); });
}

int cuMemAlloc_v2(void** address, std::size_t bytes) {
  return call_in_context(__func__, [&] {
    if (bytes > state.capacity - state.device_bytes()) throw Refusal{OutOfMemory};
    *address = create("device memory", bytes);
  });
}

int cuMemFree_v2(void* address) {
  return call_in_context(__func__, [&] { destroy("device memory", address); });
}

int cuMemHostAlloc(void** address, std::size_t bytes, unsigned /*flags*/) {
  return call_in_context(__func__, [&] { *address = create("pinned memory", bytes); });
}

int cuMemFreeHost(void* address) {
  return call_in_context(__func__, [&] { destroy("pinned memory", address); });
}

/// Memory that the driver does not know is no error, and has type 0.
int cuPointerGetAttributes(unsigned count, const int* attributes, void** values,
                           const void* address) {
  return call(__func__, [&] {
    const int is_managed = is_inside("managed memory", address) ? 1 : 0;
    int type = is_inside("pinned memory", address) ? 1 : 0;
    if (is_inside("device memory", address) || is_managed != 0) type = 2;
    const int device = is_managed;
    const std::map<int, int> answers{{2, type}, {8, is_managed}, {9, device}};
    for (unsigned k = 0; k != count; ++k) {
      require(answers.contains(attributes[k]), "the mock knows the attribute");
      *static_cast<int*>(values[k]) = answers.at(attributes[k]);
    }
  });
}

int cuMemcpyHtoDAsync_v2(void* device, const void* host, std::size_t bytes, void* stream) {
  return call_in_context(__func__, [&] {
    require_stream(stream);
    require_device_memory(device, bytes);
    std::memcpy(device, host, bytes);
  });
}

int cuMemcpyDtoHAsync_v2(void* host, const void* device, std::size_t bytes, void* stream) {
  return call_in_context(__func__, [&] {
    require_stream(stream);
    require_device_memory(device, bytes);
    std::memcpy(host, device, bytes);
  });
}

int cuMemcpyDtoDAsync_v2(void* to, const void* from, std::size_t bytes, void* stream) {
  return call_in_context(__func__, [&] {
    require_stream(stream);
    require_device_memory(to, bytes);
    require_device_memory(from, bytes);
    std::memcpy(to, from, bytes);
  });
}

int cuMemsetD8Async(void* device, unsigned char value, std::size_t bytes, void* stream) {
  return call_in_context(__func__, [&] {
    require_stream(stream);
    require_device_memory(device, bytes);
    std::memset(device, value, bytes);
  });
}

int cuLibraryLoadData(void** library, const char* ptx, int* /*options*/, void** /*values*/,
                      unsigned /*count*/, int* /*load_options*/, void** /*load_values*/,
                      unsigned /*load_count*/) {
  return call_in_context(__func__, [&] {
    *library = create("module", std::strlen(ptx) + 1);
    std::memcpy(*library, ptx, std::strlen(ptx) + 1);
  });
}

int cuLibraryUnload(void* library) {
  return call(__func__, [&] { destroy("module", library); });
}

/// There is one context, so a library is its one module.
int cuLibraryGetModule(void** module, void* library) {
  return call_in_context(__func__, [&] {
    require(is_inside("module", library), "the library is live");
    *module = library;
  });
}

int cuModuleGetFunction(void** function, void* module, const char* name) {
  return call_in_context(__func__, [&] {
    require(is_inside("module", module), "the module is live");
    *function = std::strstr(static_cast<char*>(module), (std::string(".entry ") + name).c_str());
    require(*function != nullptr, "the module has the entry point");
  });
}

int cuFuncSetAttribute(void* function, int attribute, int value) {
  return call_in_context(__func__, [&] {
    require(attribute == 8 && value <= attribute_of(0, 97), "the device has that shared memory");
    state.shared_limits[function] = value;
  });
}

int cuLaunchKernel(void* function, unsigned blocks, unsigned grid_y, unsigned grid_z, unsigned x,
                   unsigned y, unsigned z, unsigned shared_bytes, void* stream, void** parameters,
                   void** extra) {
  return call_in_context(__func__, [&] {
    require(is_inside("module", function), "the function's module is live");
    require(blocks != 0 && blocks < 1U << 31 && grid_y - 1 < 65535 && grid_z - 1 < 65535,
            "the grid fits");
    require(x * y * z - 1 < 1024, "the block fits");
    require(shared_bytes <= std::max(48U << 10, state.shared_limits[function]),
            "the shared memory fits");
    require(parameters == nullptr || extra == nullptr, "parameters come in one way");
    require_stream(stream);
    state.has_loose_kernel |= stream == nullptr;
  });
}

int cuGraphCreate(void** graph, unsigned /*flags*/) {
  return call_in_context(__func__, [&] { *graph = create("graph"); });
}

int cuGraphDestroy(void* graph) {
  return call_in_context(__func__, [&] { destroy("graph", graph); });
}

int cuGraphAddKernelNode_v2(void** node, void* graph, void* const* /*earlier*/,
                            std::size_t /*count*/, void* const* function) {
  return call_in_context(__func__, [&] {
    require(is_inside("graph", graph) && is_inside("module", *function),
            "the graph and the module are live");
    *node = graph;
  });
}

int cuGraphInstantiateWithFlags(void** instance, void* graph, unsigned long long /*flags*/) {
  return call_in_context(__func__, [&] {
    require(is_inside("graph", graph), "the graph is live");
    *instance = create("graph instance");
  });
}

int cuGraphExecDestroy(void* instance) {
  return call_in_context(__func__, [&] { destroy("graph instance", instance); });
}

int cuGraphExecKernelNodeSetParams_v2(void* instance, void* node, void* const* function) {
  return call_in_context(__func__, [&] {
    require(is_inside("graph instance", instance) && is_inside("graph", node) &&
                is_inside("module", *function),
            "the instance, its graph and the module are live");
  });
}

int cuGraphLaunch(void* instance, void* stream) {
  return call_in_context(__func__, [&] {
    require(is_inside("graph instance", instance), "the instance is live");
    require_stream(stream);
    state.has_loose_kernel |= stream == nullptr;
  });
}

} // extern "C"
// NOLINTEND(readability-identifier-naming)

} // namespace weft::test
