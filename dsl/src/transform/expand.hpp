#pragma once

#include "dsl/src/transform/outer_scans.hpp"

namespace weft::ir {

/// The program with each `Composite` replaced by its body or its steps, and with the outer
/// `scans` flat.
Program expand_composites(const Program& program, const PlanExtents& extents = {},
                          detail::DeviceKind device = detail::DeviceKind::Host,
                          OuterScans scans = OuterScans::All);

} // namespace weft::ir
