// What the contractions of all back ends share.
#pragma once

#include "jit/codegen/kernel_emitter.hpp"
#include "jit/skeleton/kernel_traits.hpp"

namespace weft::jit {

/// A contraction's indices, in the order in which strips name them.
enum ProductAxis : std::uint8_t { RowAxis, ColumnAxis, PlaneAxis, TermAxis };

/// A result with fewer than `least` rows or columns leaves its tiles mostly empty. A plain fold is
/// then quicker, unless it would read the large factor against the grain of memory.
inline bool repays_tiles(const ProductTraits& traits, compiler::ProductExtents<std::int64_t> sizes,
                         int least) {
  if (std::min({sizes.rows, sizes.columns, sizes.planes, sizes.terms}) <= 0) return false;
  // Long rows of terms fill a fold's lanes, where the columns would not fill a tile's.
  if (traits.left_runs_along_terms && traits.right_runs_along_terms && sizes.columns < 4 * least &&
      sizes.terms >= 64 * least)
    return false;
  if (sizes.rows < least) return sizes.columns >= 8 * least && !traits.right_runs_along_terms;
  return sizes.columns >= least || (sizes.rows >= 8 * least && !traits.left_runs_along_terms);
}

/// One side of a contraction, in terms of its own lines.
struct ProductSide {
  const compiler::Factor& factor;
  ProductAxis axis;
  Reg lines;

  /// Along whichever axis the factor runs along. It ends at `line_limit` or `term_limit`.
  [[nodiscard]] Strip strip(Reg line, Reg plane, Reg term, int lanes, Reg line_limit,
                            Reg term_limit) const {
    // The other side's index is not used, so any will do.
    return factor.runs_along_terms
               ? strip_at({line, line, plane, term}, TermAxis, lanes, term_limit)
               : strip_at({line, line, plane, term}, axis, lanes, line_limit);
  }
};

inline std::array<ProductSide, 2> sides_of(const KernelEmitter& kernel) {
  const auto& body = kernel.body<compiler::Contraction>();
  const auto extents = kernel.extents<ProductExtents>();
  return {{{body.left, RowAxis, extents.rows}, {body.right, ColumnAxis, extents.columns}}};
}

/// `totals`, combined with the term of those factors.
inline Regs with_term(KernelEmitter& kernel, const Regs& totals, Regs left, const Regs& right) {
  left.insert(left.end(), right.begin(), right.end());
  return kernel.combine(totals, kernel.apply(kernel.body<compiler::Contraction>().term, left,
                                             kernel.builder().boolean(true)));
}

/// A long sum of few totals is cut into chunks, which different workers take.
template <class Word>
struct Chunks {
  Word length;
  Word count;
};

/// No chunk is longer, so that no total is added to very often.
inline constexpr std::int64_t longest_chunk = 1 << 16;

/// About `wanted` of them, each a multiple of `unit`.
inline Chunks<std::int64_t> cut_into_chunks(std::int64_t terms, std::int64_t wanted,
                                            std::int64_t unit) {
  const std::int64_t length =
      std::min(round_up(divide_up(terms, std::max<std::int64_t>(wanted, 1)), unit), longest_chunk);
  return {length, divide_up(terms, length)};
}

} // namespace weft::jit
