// Runs the trips of a loop over arrays backwards.
#pragma once

#include "dsl/src/derivative/leaves.hpp"
#include "dsl/src/derivative/setting.hpp"

namespace weft::ir {

struct BackwardTrip {
  ArrayExprs state;
  /// From the loop's last state.
  std::function<ArrayExprs(const ArrayExprs&)> initial;
  ArrayExprs next; ///< It also depends on the loop's own state, before the trip that it undoes.
};

struct ReversedLoop {
  ArrayExprs last_state;
  ArrayExprs adjoints; ///< The last state of the backward trips.
  Expr count;
};

/// `redirections` are for the backward trip.
ReversedLoop run_backwards(Setting& setting, const Node& loop, const BackwardTrip& back,
                           const Redirections& redirections);

} // namespace weft::ir
