#pragma once

#include <functional>

#include "dsl/src/ir/notation.hpp"

namespace weft::detail {

using Trip = std::function<ArrayExprs(const Expr& trip, const ArrayExprs& state)>;

/// The last state of a loop over arrays that takes `count` trips.
ArrayExprs counted(Origin origin, const Expr& count, const ArrayExprs& initial, const Trip& step);

} // namespace weft::detail
