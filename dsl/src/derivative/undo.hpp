// Takes back the updates that a trip makes to small parts of an array.
#pragma once

#include "dsl/src/derivative/leaves.hpp"

namespace weft::ir {

/// The updates that lead from `state` to `next`, last first. None unless each has fewer axes than
/// the array, so that its log is far smaller.
ArrayExprs small_updates(const ArrayExpr& state, ArrayExpr next);

/// The array that an update starts from.
ArrayExpr base_of(const ArrayExpr& update);
/// For each index of the update: the position that it overwrites, or -1, and what was there.
ArrayExpr log_of(Origin origin, const ArrayExpr& update);
/// The update's base, from its result and its log.
ArrayExpr undone(Origin origin, const ArrayExpr& result, const ArrayExpr& log);

} // namespace weft::ir
