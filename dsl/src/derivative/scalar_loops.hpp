// The three ways in which reverse mode takes a scalar loop.
#pragma once

#include "dsl/src/derivative/activity.hpp"

namespace weft::ir {

/// Whether it is counted, and only adds to its active leaves terms that do not use the state.
bool is_sum(const Loop& loop, const Mask& is_active);
/// Those leaves of its last state, by a fold.
Exprs as_sum(const Loop& loop, const Mask& is_active);

/// The active scalars and arrays that the loop depends on.
std::vector<const Node*> active_inputs(const Activity& activity, const Node& loop);
/// Whether they are all scalars, and so few that it can carry a tangent for each.
bool has_few_scalar_inputs(Setting& setting, const Activity& activity, const Node& loop);

/// Its last state, by a recurrence, whose history is then the tape.
Exprs as_recurrence(const Loop& loop);

} // namespace weft::ir
