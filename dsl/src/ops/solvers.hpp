// The steps of `solve` and `cholesky`, which take the place of their `Composite`s. Both ways do the
// same arithmetic in the same order.
#pragma once

#include "dsl/src/ir/known_numbers.hpp"

namespace weft::detail {

/// `extents` are those of the result, and carry the checks of the shapes. No element is a `Half`.
ArrayExpr solve_by_steps(Origin origin, const ArrayExpr& a, const ArrayExpr& b,
                         const Exprs& extents, DeviceKind device);
ArrayExpr factor_by_steps(Origin origin, const ArrayExpr& a, const Exprs& extents,
                          DeviceKind device);

/// One formula for each matrix, which then stays in registers. Null if it would be too long.
ArrayExpr solve_by_formula(Origin origin, const ArrayExpr& a, const ArrayExpr& b,
                           const Exprs& extents, int order, int sides);
ArrayExpr factor_by_formula(Origin origin, const ArrayExpr& a, const Exprs& extents, int order);

} // namespace weft::detail
