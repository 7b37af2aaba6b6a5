#pragma once

#include "dsl/src/ir/known_numbers.hpp"

namespace weft::ir {

enum class OuterScans : bool { All, Nested };

/// Replaces each `Scan` over several axes by primitives that follow the order of memory.
Program expand_outer_scans(const Program& program, const PlanExtents& extents, OuterScans which);

} // namespace weft::ir
