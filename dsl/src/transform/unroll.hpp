#pragma once

#include "dsl/src/ir/known_numbers.hpp"

namespace weft::ir {

/// Whether an operation's last axis is short, and another is not.
bool has_short_axes(const Program& program, const PlanExtents& extents);

/// The program for just these extents, with such axes unrolled.
Program unroll_short_axes(const Program& program, const PlanExtents& extents,
                          const FixedValue& value_of, detail::DeviceKind device);

} // namespace weft::ir
