// The untyped side of `sum`, `mean` and `variance`.
#pragma once

#include <weft/detail/build.hpp>

namespace weft::detail {

/// Adds each leaf along `axis`, and gives totals of `types`.
WEFT_API ArrayExpr sum(Origin origin, const ArrayExpr& array, int axis, const Types& types);

/// Integers give `double`s.
WEFT_API ArrayExpr mean(Origin origin, const ArrayExpr& array, int axis);
WEFT_API ArrayExpr variance(Origin origin, const ArrayExpr& array, int axis);

} // namespace weft::detail
