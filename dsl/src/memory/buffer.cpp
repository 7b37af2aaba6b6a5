#include "dsl/src/memory/buffer.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <span>
#include <string>
#include <utility>

#include <malloc.h>
#include <sys/mman.h>

#include <weft/error.hpp>

#include "dsl/src/memory/idle_memory.hpp"
#include "dsl/src/memory/memory_budget.hpp"
#include "dsl/src/run/fork.hpp"

namespace weft::ir {
namespace {

constexpr std::size_t cache_line = 64;
constexpr std::size_t huge_page = std::size_t{2} << 20;
constexpr std::int64_t address_space_bytes = std::int64_t{1} << 56;

MemoryBudget& budget() {
  static auto* const instance = new MemoryBudget; // Arrays may outlive every static object.
  return *instance;
}

Block map_huge_pages(std::size_t bytes) {
  // Pages that are never touched cost nothing, so the slack for alignment stays mapped.
  const std::size_t mapped = bytes + 2 * huge_page;
  void* base = mmap(nullptr, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (base == MAP_FAILED) return nullptr;
  madvise(base, mapped, MADV_HUGEPAGE);
  void* aligned = base;
  std::size_t room = mapped;
  std::align(huge_page, bytes, aligned, room);
  // Arrays that start alike in their pages compete for cache sets, and a load from one is taken to
  // depend on a store to another.
  static std::atomic<std::size_t> count = 0;
  const std::size_t stagger = count++ * 21 % 64 * cache_line;
  Block block(static_cast<char*>(aligned) + stagger, [=](void* /*staggered*/) {
    budget().remove_mapping(aligned);
    munmap(base, mapped);
    budget().release(bytes);
  });
  budget().add_mapping(aligned, bytes);
  return block;
}

Block allocate_on_heap(std::size_t bytes) {
  void* address = std::aligned_alloc(cache_line, (bytes / cache_line + 1) * cache_line);
  if (address == nullptr) return nullptr;
  return {address, [bytes](void* memory) {
            std::free(memory);
            budget().release(bytes);
          }};
}

Block try_to_allocate(std::size_t bytes) {
  if (!budget().try_to_reserve(bytes)) return nullptr;
  Block block = bytes >= huge_page ? map_huge_pages(bytes) : allocate_on_heap(bytes);
  if (!block) budget().release(bytes);
  return block;
}

} // namespace

Block allocate_host(std::size_t bytes) {
  if (Block block = try_to_allocate(bytes)) return block;
  release_idle_memory();
  malloc_trim(0); // Until then, the system counts the small blocks as in use.
  if (Block block = try_to_allocate(bytes)) return block;
  throw OutOfMemoryError("cannot allocate " + std::to_string(bytes) + " bytes of host memory");
}

std::size_t bytes_for(Type type, std::int64_t count) {
  if (count > address_space_bytes || count * bytes_of(type) > address_space_bytes) {
    throw OutOfMemoryError("cannot allocate " + std::to_string(count) + " elements of " +
                           std::to_string(bytes_of(type)) + " bytes");
  }
  return static_cast<std::size_t>(count * bytes_of(type));
}

Buffer::Buffer(Block host, std::size_t bytes) : bytes_(bytes), host_(std::move(host)) {}

Buffer::Buffer(Borrowed memory, std::size_t bytes)
    : bytes_(bytes), borrowed_(memory), is_on_host_(memory.device.is_host()),
      host_(Block(), memory.device.is_host() ? const_cast<void*>(memory.data) : nullptr) {}

Buffer::Buffer(std::shared_ptr<DeviceMemory> memory, Block device, std::size_t bytes)
    : bytes_(bytes), is_on_host_(false), device_copies_{{std::move(memory), std::move(device)}} {}

const Block& Buffer::on_host() {
  if (is_on_host_.load(std::memory_order_acquire)) return host_;
  if (borrowed_) {
    throw UnsupportedError("an array that borrows device memory cannot be read on the host; run it "
                           "on the ptx back end, and read the result");
  }
  const Lock lock(mutex_);
  if (!is_on_host_.load(std::memory_order_relaxed)) {
    const DeviceCopy& source = device_copies_.front();
    host_ = source.memory->allocate_on_host(bytes_);
    source.memory->download(host_.get(), source.block.get(), bytes_);
    is_on_host_.store(true, std::memory_order_release);
  }
  return host_;
}

Block Buffer::give_up(const std::shared_ptr<DeviceMemory>& memory) {
  if (borrowed_ || bytes_ == 0) return {};
  Block block = memory ? on_device(memory) : on_host();
  // Another back end's block would go back to a pool that does not wait for these kernels.
  const auto is_foreign = [&](const DeviceCopy& copy) {
    return copy.block == block && copy.memory != memory;
  };
  if (block.use_count() != 2 || std::ranges::any_of(device_copies_, is_foreign)) return {};
  host_.reset();
  device_copies_.clear();
  return block;
}

bool Buffer::owns_any_of(const void* data, std::size_t bytes) const {
  const auto overlaps = [&](const Block& block) {
    const auto own = reinterpret_cast<std::uintptr_t>(block.get());
    const auto other = reinterpret_cast<std::uintptr_t>(data);
    return own != 0 && own < other + bytes && other < own + bytes_;
  };
  return overlaps(host_) || std::ranges::any_of(device_copies_, overlaps, &DeviceCopy::block);
}

Block Buffer::on_device(const std::shared_ptr<DeviceMemory>& memory) {
  if (borrowed_) return memory->upload(on_host().get(), bytes_);
  const Lock lock(mutex_);
  for (const DeviceCopy& copy : device_copies_)
    if (copy.memory->address_space() == memory->address_space()) return copy.block;
  device_copies_.push_back({memory, memory->upload(on_host().get(), bytes_)});
  return device_copies_.back().block;
}

void normalise_bools(void* bytes, std::size_t count) {
  for (std::uint8_t& byte : std::span(static_cast<std::uint8_t*>(bytes), count))
    byte = byte != 0 ? 1 : 0;
}

std::shared_ptr<Buffer> owned(std::shared_ptr<Buffer> buffer, Type type) {
  if (!buffer->is_borrowed()) return buffer;
  Block copy = allocate_host(buffer->bytes());
  if (buffer->bytes() != 0) std::memcpy(copy.get(), buffer->on_host().get(), buffer->bytes());
  if (type == Type::Bool) normalise_bools(copy.get(), buffer->bytes());
  return std::make_shared<Buffer>(std::move(copy), buffer->bytes());
}

} // namespace weft::ir
