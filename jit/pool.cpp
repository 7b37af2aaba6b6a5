#include "jit/pool.hpp"

#include <algorithm>
#include <bit>

#include <weft/error.hpp>

namespace weft::jit {
namespace {

constexpr std::size_t smallest_block = 64;

/// Eight classes between one power of two and the next, so at most an eighth is wasted.
std::size_t size_class(std::size_t bytes) {
  const std::size_t step = std::max(smallest_block, std::bit_floor(bytes) / 8);
  return std::max(smallest_block, (bytes + step - 1) / step * step);
}

} // namespace

Block Pool::allocate(std::size_t bytes) {
  const std::size_t size = size_class(bytes);
  Block block = take_idle(size);
  try {
    if (!block) block = source_(size);
  } catch (const OutOfMemoryError&) {
    {
      const std::scoped_lock lock(mutex_);
      idle_.clear();
      idle_bytes_ = 0;
    }
    block = source_(size);
  }
  {
    const std::scoped_lock lock(mutex_);
    bytes_in_use_ += bytes;
  }
  void* address = block.get();
  return {address, [pool = shared_from_this(), block = std::move(block), size,
                    bytes](void*) mutable { pool->give_back(std::move(block), size, bytes); }};
}

Block Pool::take_idle(std::size_t size) {
  const std::scoped_lock lock(mutex_);
  const auto [first, past] = idle_.equal_range(size);
  if (first == past) return {};
  idle_bytes_ -= size;
  // The latest to be freed is the likeliest to be in a cache.
  return std::move(idle_.extract(std::prev(past)).mapped());
}

void Pool::give_back(Block block, std::size_t size, std::size_t bytes) noexcept {
  const std::scoped_lock lock(mutex_);
  bytes_in_use_ -= bytes;
  while (!idle_.empty() && idle_bytes_ + size > most_idle_bytes_)
    idle_bytes_ -= idle_.extract(std::prev(idle_.end())).key();
  if (size > most_idle_bytes_) return;
  idle_.emplace(size, std::move(block));
  idle_bytes_ += size;
}

std::int64_t Pool::bytes_in_use() const {
  const std::scoped_lock lock(mutex_);
  return static_cast<std::int64_t>(bytes_in_use_);
}

} // namespace weft::jit
