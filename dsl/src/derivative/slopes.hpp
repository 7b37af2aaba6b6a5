// The slopes of the scalar operations, for both modes.
#pragma once

#include "dsl/src/derivative/setting.hpp"

namespace weft::ir {

/// Whether an `Apply`'s value follows that of an operand.
bool varies_with(const Node& node, std::size_t operand);

/// `change` times the slope of an `Apply` in one operand: a tangent of the operand, or an adjoint
/// of the result, whose value is `result`. Not for a `Select`. `UnsupportedError` if there is no
/// slope.
Expr times_slope(const Setting& setting, const Node& node, const Expr& result, std::size_t operand,
                 const Expr& change);

/// The product of the chain rule.
Expr chain(const Expr& a, const Expr& b);

} // namespace weft::ir
