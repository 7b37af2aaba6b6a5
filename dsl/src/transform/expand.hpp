#pragma once

#include "dsl/src/ir/known_numbers.hpp"

namespace weft::ir {

/// The program with each `Composite` replaced by its body or its steps, and with only flat scans.
Program expand_composites(const Program& program, const ShortExtents& extents = {},
                          detail::DeviceKind device = detail::DeviceKind::Host);

} // namespace weft::ir
