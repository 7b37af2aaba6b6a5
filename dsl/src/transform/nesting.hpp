#pragma once

#include <weft/detail/device.hpp>

#include "dsl/src/ir/known_numbers.hpp"

namespace weft::ir {

/// The same program with no `Vmap`, and in which each nested array `is_elementwise`. It must have
/// no `IfAssociative`, and no composite. `device` says which side of a `Foreign` is
/// needed.
Program flatten_nesting(const Program& program, detail::DeviceKind device);

/// The same for `roots`, but only among `nodes`, which are in order. Operations whose work has a
/// `Composite`, a `CustomRule` or a `Foreign` stay as they are.
ArrayExprs flatten_nesting(const std::vector<const Node*>& nodes, const ArrayExprs& roots);

/// Takes nested folds and loops out of the operations that would repeat them along some axis, or
/// would run them on too few threads.
Program hoist_from_indices(const Program& program, const PlanExtents& extents,
                           const FixedValue& value_of, detail::DeviceKind device);

} // namespace weft::ir
