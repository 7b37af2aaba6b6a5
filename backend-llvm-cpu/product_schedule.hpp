// How a contraction is cut up on the CPU. Only `run` and the chunks set the bracketing, and neither
// depends on the number of threads.
#pragma once

#include <numeric>

#include "backend-llvm-cpu/schedule.hpp"
#include "jit/skeleton/product.hpp"

namespace weft::cpu {

/// A tile of totals, which stay in registers: `rows` by `vectors` of `lanes` columns.
struct ProductShape {
  std::uint16_t run; ///< How many terms are packed at once, and added in sequence.
  std::uint8_t rows;
  std::uint8_t vectors;
  std::uint8_t lanes;
  std::uint8_t left_lanes; ///< Of the strips in which the left factor is packed.
  bool is_chunked;
  bool packs_right; ///< Otherwise one tile has all the rows, and computes that factor as it goes.

  [[nodiscard]] int columns() const { return vectors * lanes; }
  /// How many rows of the left factor are packed at once, if its strips run across them.
  [[nodiscard]] int packed_rows() const { return std::lcm(rows, left_lanes); }
};

/// The part of the result that a worker takes at once, and the room that it has for its totals.
template <class Word>
struct ProductBlock {
  Word rows;
  Word columns;
  Word held_rows; ///< All, unless one run takes every term.
  jit::Chunks<Word> chunks;
};

bool suits_contraction(const jit::KernelTraits& traits, ProductSizes sizes);
ProductShape shape_product(const jit::KernelTraits& traits, ProductSizes sizes, Machine machine);
ProductBlock<std::int64_t> block_product(const jit::KernelTraits& traits, ProductSizes sizes,
                                         ProductSizes whole, ProductShape shape, Machine machine);
Division divide_product(ProductSizes sizes, ProductBlock<std::int64_t> block, Machine machine);

} // namespace weft::cpu
