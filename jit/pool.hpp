#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>

#include "dsl/src/buffer.hpp"

namespace weft::jit {

using ir::Block;

/// Keeps freed memory for reuse: fresh pages cost several times what a pass over them does.
class Pool : public std::enable_shared_from_this<Pool> {
public:
  /// Throws `OutOfMemoryError` when it has nothing to give.
  using Source = std::function<Block(std::size_t bytes)>;

  Pool(Source source, std::size_t most_idle_bytes)
      : source_(std::move(source)), most_idle_bytes_(most_idle_bytes) {}

  /// At least one whole cache line. Before it gives up, it frees all idle memory and tries again.
  Block allocate(std::size_t bytes);
  [[nodiscard]] std::int64_t bytes_in_use() const;

private:
  Block take_idle(std::size_t size);
  void give_back(Block block, std::size_t size, std::size_t bytes) noexcept;

  Source source_;
  std::size_t most_idle_bytes_;
  mutable std::mutex mutex_;
  std::multimap<std::size_t, Block> idle_;
  std::size_t idle_bytes_ = 0;
  std::size_t bytes_in_use_ = 0;
};

} // namespace weft::jit
