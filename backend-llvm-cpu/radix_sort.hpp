// What the two halves of the CPU's radix sort agree on: radix_sort.cpp runs the kernels that
// radix_passes.cpp writes.
#pragma once

#include <cstdint>

namespace weft::cpu {

enum SortEntries : std::uint8_t {
  StageEntry,  ///< For positions: fills `to`, and puts the elements' addresses in `from`.
  BoundsEntry, ///< For chunks: `table` gets the least and the greatest ordinal of each.
  CountEntry,  ///< For chunks: `table` gets each one's count of each digit.
  SplitEntry,  ///< For chunks: moves elements to their buckets, at the cursors in `table`.
  FinishEntry, ///< For the ranges in `table`: sorts each into the targets.
  CopyEntry,   ///< For positions from `begin` on: copies them to the targets.
};

template <class Word>
struct SortWords {
  Word from{}; ///< The address of an address for each leaf, as are `to` and `spare`.
  Word to{};
  Word spare{};    ///< For each worker, two buffers of `capacity`.
  Word capacity{}; ///< Of a range.
  Word begin{};    ///< What is split, in chunks of `chunk`.
  Word end{};
  Word chunk{};
  Word least{}; ///< A digit is an ordinal less this, shifted.
  Word shift{};
  Word digits{};
  Word table{};
  Word bucket_of{}; ///< For each digit.
};

} // namespace weft::cpu
