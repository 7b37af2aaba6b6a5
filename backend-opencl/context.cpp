#include "backend-opencl/context.hpp"

#include <array>
#include <atomic>

#include <weft/error.hpp>

#include "backend-opencl/devices.hpp"
#include "dsl/src/ir/failure.hpp"
#include "dsl/src/memory/idle_memory.hpp"
#include "dsl/src/run/fork.hpp"

namespace weft::opencl {
namespace {

constexpr std::size_t alignment = 256;

/// Above all of a process's own, and never used again. Each range is aligned, as its buffer is.
ir::Bits fresh_addresses(std::size_t count) {

  static std::atomic<ir::Bits> next = ir::Bits{1} << 60;
  return next.fetch_add((count / alignment + 1) * alignment);
}

Owned<cl_context> make_context(const Api& api, cl_device_id device) {
  const std::array<cl_context_properties, 3> properties{
      CL_CONTEXT_PLATFORM, ask<cl_context_properties>(api.device_info, device, CL_DEVICE_PLATFORM)};
  return api.create_context.make(api.release_context, properties.data(), 1, &device, nullptr,
                                 nullptr);
}

} // namespace

Context& Context::of(cl_device_id device) {
  static std::mutex mutex;
  static auto* const contexts = new std::map<cl_device_id, Context*>;
  const ir::Lock lock(mutex);
  Context*& context = (*contexts)[device];
  if (context == nullptr) context = new Context(device);
  return *context;
}

Context::Context(cl_device_id device)
    : device_(device), context_(make_context(api_, device)),
      queue_(api_.create_queue.make(api_.release_queue, handle(), device, 0)),
      memory_bytes_(ask<cl_ulong>(api_.device_info, device, CL_DEVICE_GLOBAL_MEM_SIZE)),
      is_on_host_(ask<cl_device_type>(api_.device_info, device, CL_DEVICE_TYPE) ==
                  CL_DEVICE_TYPE_CPU) {}

ir::Block Context::allocate(std::size_t bytes) {
  if (ir::Block block = try_to_allocate(bytes)) return block;
  ir::release_idle_memory();
  api_.finish(queue()); // A buffer lives on until its commands are complete.
  if (ir::Block block = try_to_allocate(bytes)) return block;
  const auto largest = ask<cl_ulong>(api_.device_info, device_, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
  throw OutOfMemoryError(
      "cannot allocate " + std::to_string(bytes) + " bytes on " + name_of(device_) +
      (bytes > largest ? "; its largest buffer has " + std::to_string(largest) : ""));
}

/// Runtimes promise more memory than they have, so the context keeps count.
ir::Block Context::try_to_allocate(std::size_t bytes) {
  Owned<cl_mem> buffer;
  try {
    buffer = make_buffer(bytes);
  } catch (const OutOfMemoryError&) {
    return nullptr;
  }
  const ir::Bits address = fresh_addresses(bytes);
  // NOLINTNEXTLINE(performance-no-int-to-ptr): nothing follows it.
  ir::Block block(reinterpret_cast<void*>(address),
                  [this, address](void* /*block*/) { release(address); });
  const ir::Lock lock(mutex_);
  if (bytes > memory_bytes_ - allocated_bytes_) return nullptr;
  allocations_.emplace(address, Allocation{std::move(buffer), bytes});
  allocated_bytes_ += bytes;
  return block;
}

/// A runtime looks for a buffer's memory only when that is first used, and one for CPUs may abort
/// if it finds none. So those get Weft's own, which also keeps to a container's limit.
Owned<cl_mem> Context::make_buffer(std::size_t bytes) {
  if (!is_on_host_) {
    auto buffer =
        api_.create_buffer.make(api_.release_buffer, handle(), CL_MEM_READ_WRITE, bytes, nullptr);
    const cl_uchar zero = 0;
    api_.fill(queue(), buffer.get(), &zero, 1, 0, 1, 0, nullptr, nullptr);
    return buffer;
  }
  std::size_t room = bytes + alignment;
  auto memory = std::make_unique<ir::Block>(ir::allocate_host(room));
  void* start = memory->get();
  std::align(alignment, bytes, start, room);
  auto buffer = api_.create_buffer.make(api_.release_buffer, handle(),
                                        CL_MEM_READ_WRITE | CL_MEM_USE_HOST_PTR, bytes, start);
  const auto free = [](cl_mem /*buffer*/, void* owner) { delete static_cast<ir::Block*>(owner); };
  api_.on_buffer_release(buffer.get(), +free, memory.get());
  std::ignore = memory.release();
  return buffer;
}

void Context::release(ir::Bits address) {
  const ir::Lock lock(mutex_);
  if (const auto freed = allocations_.extract(address)) allocated_bytes_ -= freed.mapped().bytes;
}

std::optional<Context::Place> Context::find(ir::Bits address) const {
  const ir::Lock lock(mutex_);
  const auto next = allocations_.upper_bound(address);
  if (next == allocations_.begin()) return std::nullopt;
  const auto& [first, allocation] = *std::prev(next);
  if (address - first > allocation.bytes) return std::nullopt;
  return Place{allocation.buffer.get(), address - first, allocation.bytes};
}

Context::Place Context::place_of(ir::Bits address) const {
  if (address == 0) return {};
  const std::optional<Place> place = find(address);
  ir::ensure(place.has_value(), "an address on an OpenCL device lies in one of its buffers");
  return *place;
}

} // namespace weft::opencl
