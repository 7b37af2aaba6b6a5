// What sorting, selecting and searching share.
#pragma once

#include "dsl/src/ir/notation.hpp"

namespace weft::detail {

/// An unsigned integer that orders as the key does.
Expr ordinal_of(const Expr& key);
/// It sorts last, and a stable sort keeps it after any real key that equals it.
Expr last_key(Type type);

/// Each row along the last axis of the space, in the order of the first leaf of `element`.
ArrayExpr sorted_rows(Origin origin, Space space, Exprs element);
/// The array with `axis` and the last one exchanged.
ArrayExpr swapped_with_last(Origin origin, const ArrayExpr& array, int axis);

} // namespace weft::detail
