#pragma once

#include "dsl/src/ir/known_numbers.hpp"

namespace weft::ir {

/// The program with each `Derivative` worked out, and with nothing left that only says how to
/// differentiate. It must have no `IfAssociative`.
Program expand_derivatives(const Program& program, const FixedValue& value_of,
                           const PlanExtents& extents = {});

} // namespace weft::ir
