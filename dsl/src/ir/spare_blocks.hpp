// The memory of a thread's dead nodes and lists. A program is traced and dropped for each `run`,
// and malloc keeps only a few blocks of each size at hand.
#pragma once

#include <cstddef>
#include <new>
#include <utility>

namespace weft::ir {

/// Blocks of one size, of which it keeps none until it is opened. It has no destructor, as nodes
/// may die after those of their thread.
class SpareBlocks {
public:
  void* take(std::size_t bytes) {
    if (first_ == nullptr) return ::operator new(bytes);
    --count_;
    return std::exchange(first_, first_->next);
  }

  void keep(void* block) {
    if (count_ >= most) {
      ::operator delete(block);
      return;
    }
    ++count_;
    first_ = new (block) Spare{first_};
  }

  void open() { count_ = 0; }
  /// Frees the blocks, and all that come later.
  void close() {
    while (first_ != nullptr) ::operator delete(take(0));
    count_ = most;
  }

private:
  struct Spare {
    Spare* next;
  };
#ifdef WEFT_ADDRESS_SANITIZER
  static constexpr int most = 0; // It has to see each block die.
#else
  static constexpr int most = 4096;
#endif

  Spare* first_ = nullptr;
  int count_ = most;
};

} // namespace weft::ir
