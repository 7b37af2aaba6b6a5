// Rewrites a function into the few forms that have rules for their derivatives.
#pragma once

#include "dsl/src/derivative/leaves.hpp"
#include "dsl/src/derivative/setting.hpp"

namespace weft::ir {

/// The same values.
ArrayExprs normalise(Setting& setting, const ArrayExprs& parameters, ArrayExprs results);

/// For each position, the row-major number of its segment, or -1 if it is in none.
ArrayExpr segment_numbers(Origin origin, const FoldSegments& form);

} // namespace weft::ir
