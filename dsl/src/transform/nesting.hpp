#pragma once

#include <weft/detail/device.hpp>

#include "dsl/src/ir/program.hpp"

namespace weft::ir {

/// The same program with no `Vmap`, and in which each nested array `is_elementwise`. It must have
/// no `IfAssociative`, and no composite. `device` says which side of a `Foreign` is
/// needed.
Program flatten_nesting(const Program& program, detail::DeviceKind device);

/// Takes nested folds and loops out of the operations that would repeat them along some axis.
Program hoist_from_indices(const Program& program, detail::DeviceKind device);

} // namespace weft::ir
