// The untyped side of sorting and selecting. Keys have one leaf.
#pragma once

#include <weft/detail/build.hpp>

namespace weft::detail {

/// Each of `arrays`, with its rows along `axis` in the order that sorts those of the first.
WEFT_API ArrayExprs sort_together(Origin origin, const ArrayExprs& arrays, int axis);
WEFT_API ArrayExpr argsort(Origin origin, const ArrayExpr& keys, int axis);
WEFT_API ArrayExpr sort_segments(Origin origin, const ArrayExpr& keys, const ArrayExpr& lengths);
/// The values, and their counts.
WEFT_API ArrayExprs unique(Origin origin, const ArrayExpr& keys);

/// The values, and their positions.
WEFT_API ArrayExprs top_k(Origin origin, const Expr& count, const ArrayExpr& keys, int axis);
/// `fraction` is an `F64`. Integers give `F64`s.
WEFT_API ArrayExpr quantile(Origin origin, const Expr& fraction, const ArrayExpr& keys, int axis);

/// How many elements of a sorted vector come strictly before `key`.
WEFT_API Expr count_before(const ArrayExpr& table, const Expr& key);

} // namespace weft::detail
