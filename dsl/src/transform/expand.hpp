#pragma once

#include "dsl/src/ir/known_numbers.hpp"

namespace weft::ir {

/// The program with each `Composite` replaced by its body, and with only flat scans.
Program expand_composites(const Program& program, const ShortExtents& extents = {});

} // namespace weft::ir
