// Takes back the updates that a trip makes to small parts of an array.
#pragma once

#include "dsl/src/derivative/leaves.hpp"

namespace weft::ir {

/// The updates that lead from `state` to `next`, last first. None unless each has fewer axes than
/// the array, so that its log is far smaller.
ArrayExprs small_updates(const ArrayExpr& state, ArrayExpr next);

/// The array that an update starts from.
ArrayExpr base_of(const ArrayExpr& update);
/// The positions that it overwrites, and what was there. Each axis is as long as the array's, so
/// that the shape never changes; the position is -1 beyond the update's end.
ArrayExpr log_of(Origin origin, const ArrayExpr& update);
/// The update's base, from its result and its log.
ArrayExpr undone(Origin origin, const ArrayExpr& result, const ArrayExpr& log);

} // namespace weft::ir
