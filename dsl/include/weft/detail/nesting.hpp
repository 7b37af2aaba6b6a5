// The untyped side of `vmap` and of recurrences.
#pragma once

#include <functional>

#include <weft/detail/algorithms.hpp>

namespace weft::detail {

/// A rank-1 space over the arrays' first axis; `ShapeError` unless those are equally long.
WEFT_API Space rows_of(Origin origin, const ArrayExprs& arrays);
/// The slice at a position that is inside the array's first axis.
WEFT_API ArrayExpr row_of(Origin origin, const ArrayExpr& array, const Expr& position);
/// Each of `results`, stacked over the index of `rows`, on which it may depend.
WEFT_API ArrayExprs stack_rows(Origin origin, Space rows, ArrayExprs arguments,
                               const ArrayExprs& results);

/// One step of a recurrence: from variables for the state and the element, to the next state and
/// what it emits.
struct Recurrence {
  Exprs state;
  Exprs element;
  Exprs next = {};
  Exprs emitted = {};
};

/// The last states, and what was emitted. `initial` has each row's own, or has rank 0.
WEFT_API ArrayExprs recur(Origin origin, int axis, From from, Recurrence step,
                          const ArrayExpr& initial, const ArrayExpr& array);

/// From the state and a position in the array, to the next state followed by what it emits.
using ArrayStep = std::function<ArrayExprs(const ArrayExprs& state, const Expr& position)>;
/// The last state, and then each array that was emitted, stacked.
WEFT_API ArrayExprs recur_arrays(Origin origin, const ArrayStep& step, ArrayExprs initial,
                                 const ArrayExpr& array);

} // namespace weft::detail
