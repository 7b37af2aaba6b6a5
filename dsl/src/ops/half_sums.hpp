// A running total in `Half` stalls at 2048. So wherever a combining function just adds a `Half`,
// the operation runs on a `float` for that leaf, and its results are rounded once.
#pragma once

#include <vector>

#include <weft/detail/algorithms.hpp>

namespace weft::detail {

/// Converts the leaves that one function adds, and leaves all else as it is.
class HalfSums {
public:
  explicit HalfSums(const Combiner& combine);

  [[nodiscard]] Combiner widened(Combiner combine) const;
  /// An element, or an empty seed.
  [[nodiscard]] Exprs widened(Exprs leaves) const;
  [[nodiscard]] ArrayExpr widened(Origin origin, const ArrayExpr& array) const;
  [[nodiscard]] ArrayExpr narrowed(Origin origin, const ArrayExpr& array) const;

private:
  [[nodiscard]] bool is_sum(std::size_t leaf) const;

  std::vector<std::size_t> leaves_;
};

} // namespace weft::detail
