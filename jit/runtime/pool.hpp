#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>

#include "dsl/src/memory/buffer.hpp"
#include "dsl/src/memory/byte_count.hpp"
#include "dsl/src/memory/idle_memory.hpp"

namespace weft::jit {

using ir::Block;

/// Keeps freed memory for reuse: fresh pages cost several times what a pass over them does.
///
/// A request takes an idle block of its size, or else a new one. If the pool would then hold far
/// more than it ever lent at once, the request takes a block of up to twice its size instead, or
/// displaces those that have been idle longest.
class Pool : public std::enable_shared_from_this<Pool> {
public:
  /// Calls `ir::release_idle_memory` before it gives up and throws `OutOfMemoryError`.
  using Source = std::function<Block(std::size_t bytes)>;

  Pool(Source source, std::size_t most_idle_bytes)
      : source_(std::move(source)), most_idle_bytes_(most_idle_bytes) {}

  static constexpr std::size_t smallest_block = 64;
  class Reserve;

  /// At least one whole cache line.
  Block allocate(std::size_t bytes);
  /// One cache line of the host's heap, which is quicker to get. It counts as `bytes` in use.
  Block allocate_host_line(std::size_t bytes);
  /// The same as `allocate`, but not from a `Reserve`: for memory that is written at once.
  Block allocate_unreserved(std::size_t bytes);
  /// Frees what is idle, and starts the peak afresh.
  void release_memory();
  [[nodiscard]] const ir::ByteCount& in_use() const { return in_use_; }

private:
  struct Idle {
    Block block;
    std::uint64_t since = 0;
  };
  /// By size. A block keeps its node while it is lent, so that giving it back cannot fail.
  using Blocks = std::multimap<std::size_t, Idle>;
  class Loan;
  class HostLine;

  Blocks::node_type take(std::size_t size);
  /// How many bytes too many the pool would hold, with a new block of this size.
  [[nodiscard]] std::size_t excess_with(std::size_t size) const;
  void make_way_for(std::size_t size);
  void give_back(Blocks::node_type block) noexcept;
  void free_idle();

  Source source_;
  std::size_t most_idle_bytes_;
  ir::ByteCount in_use_;
  std::mutex mutex_;
  Blocks idle_;
  std::size_t idle_bytes_ = 0;
  std::size_t lent_bytes_ = 0;
  std::size_t most_lent_bytes_ = 0;
  std::uint64_t clock_ = 0;
  ir::IdleMemory under_pressure_{[this] { free_idle(); }};
};

/// While it lives, what this thread frees is reused by this thread alone. That is for a run which
/// has put off launches that still need the memory.
class Pool::Reserve {
public:
  explicit Reserve(Pool& pool);
  Reserve(const Reserve&) = delete;
  Reserve& operator=(const Reserve&) = delete;
  ~Reserve();

  [[nodiscard]] std::size_t bytes() const;
  /// Gives what it holds back to the pool.
  void release() noexcept;

private:
  friend class Pool;

  Pool& pool_;
  Blocks blocks_;
};

} // namespace weft::jit
