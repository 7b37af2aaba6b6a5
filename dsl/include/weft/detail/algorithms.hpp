// The untyped side of scans, segments, filters and array-level control.
#pragma once

#include <cstdint>
#include <functional>

#include <weft/detail/build.hpp>

namespace weft::detail {

/// Traces the user's binary function on two elements. Each algorithm calls it once.
using Combine = std::function<Exprs(const Exprs& left, const Exprs& right)>;

/// The end of a row that a scan starts from.
enum class From : std::uint8_t { Left, Right };

enum class ScanKind : std::uint8_t {
  Inclusive, ///< Has no seed.
  Whole,     ///< The seed, and an entry after each element.
  Pre,       ///< An entry before each element.
  Post,      ///< An entry after each element.
  Split,     ///< Two arrays: `Pre`, and the totals.
};

/// What a fold or a scan does along each row.
struct Accumulation {
  int axis;
  From from;
  Combine combine;
  Exprs seed;
  bool is_associative = false; ///< The user says so.
};

/// With no seed, an empty row is a `ShapeError`.
WEFT_API ArrayExpr fold_rows(Origin origin, const Accumulation& how, const ArrayExpr& array);
/// `permute`, with a function that need not be associative or commutative.
WEFT_API ArrayExpr permute_with(Origin origin, const ArrayExpr& defaults, Space space,
                                Exprs element, Expr keep, Exprs target, Combiner combine,
                                bool is_associative);

WEFT_API ArrayExprs scan(Origin origin, ScanKind kind, const Accumulation& how,
                         const ArrayExpr& array);
WEFT_API ArrayExprs scan_segments(Origin origin, ScanKind kind, const Accumulation& how,
                                  const ArrayExpr& array, const ArrayExpr& lengths);
/// With no seed, an empty segment is a `ShapeError`.
WEFT_API ArrayExpr fold_segments(Origin origin, const Accumulation& how, const ArrayExpr& array,
                                 const ArrayExpr& lengths);
WEFT_API ArrayExpr fold_between_offsets(Origin origin, const Accumulation& how,
                                        const ArrayExpr& array, const ArrayExpr& offsets);

/// A vector of `element` wherever in `space` `keep` holds.
WEFT_API ArrayExpr compact(Origin origin, Space space, const Expr& keep, Exprs element);
/// `get(x, k)` for each element `x` of `vector`, and each `k` below its entry in `counts`.
WEFT_API ArrayExpr expand(Origin origin, const ArrayExpr& counts,
                          const std::function<Exprs(const Exprs& x, const Expr& k)>& get,
                          const ArrayExpr& vector);
/// The values, and the lengths.
WEFT_API ArrayExprs run_lengths(Origin origin, const ArrayExpr& vector);

WEFT_API ArrayExprs branch(Origin origin, Expr condition, ArrayExprs if_true, ArrayExprs if_false);
/// Fresh parameters, with the types and ranks of `arrays`.
WEFT_API ArrayExprs parameters_like(const ArrayExprs& arrays);
/// The final `state` of: for (state = initial; test; state = next).
WEFT_API ArrayExprs repeat_arrays(Origin origin, ArrayExprs state, ArrayExprs initial, Expr test,
                                  ArrayExprs next);

} // namespace weft::detail
