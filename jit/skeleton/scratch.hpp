#pragma once

#include <cstdint>

#include "jit/codegen/abi.hpp"
#include "jit/runtime/pool.hpp"

namespace weft::jit {

/// Memory that lasts for one launch. Each buffer's address becomes the launch's next word.
class Scratch {
public:
  Scratch(Pool& pool, Words& words) : pool_(pool), words_(words) {}

  /// This one adds no word. With no elements, the address is null.
  void* allocate(ir::Type type, std::int64_t count) {
    return count != 0 ? blocks_.emplace_back(pool_.allocate(ir::bytes_for(type, count))).get()
                      : nullptr;
  }

  void* add_buffer(ir::Type type, std::int64_t count) {
    void* address = allocate(type, count);
    words_.push_back(word_of(address));
    return address;
  }

  void add_leaf_buffers(const compiler::Kernel& kernel, std::int64_t count) {
    for (const ir::Type leaf : kernel.leaves) add_buffer(leaf, count);
  }

  /// With a buffer for each leaf of what a compaction keeps.
  void add_kept_buffers(const compiler::Kernel& kernel, std::int64_t count) {
    for (const compiler::Value leaf : std::get<compiler::Compact>(kernel.body).element.results)
      add_buffer(kernel.graph.type(leaf), count);
  }

  /// With one for each value that a recurrence hands on.
  void add_handover_buffers(const compiler::Kernel& kernel, std::int64_t count) {
    for (const compiler::Value leaf : std::get<compiler::Recur>(kernel.body).handed_values())
      add_buffer(kernel.graph.type(leaf), count);
  }

private:
  Pool& pool_;
  Words& words_;
  boost::container::small_vector<Block, 4> blocks_;
};

} // namespace weft::jit
