// Lifting gives arrays that depend on an index a leading axis for it instead.
#pragma once

#include <weft/detail/device.hpp>

#include "dsl/src/transform/row_code.hpp"

namespace weft::ir {

/// The arrays of a `Vmap`, whose own operands have no nested work left but for its row.
ArrayExprs lift_vmap(const Node& vmap, detail::DeviceKind device);

/// Picks, among the arrays that differ between rows, those to lift.
using LiftChoice = std::function<Nodeset(const RowCode& code)>;

/// `code` is evaluated at each index of `space`. Gives the same code, in which the chosen arrays
/// are lifted over `axis`. They still fail only if some index needs them. `made` gets the new
/// arrays.
Exprs lift_from(const Space& space, int axis, Exprs code, const LiftChoice& choose,
                detail::DeviceKind device, ArrayExprs* made = nullptr);

/// The same, over each axis, for the arrays that have to be made whole and all that they read.
Exprs without_array_work(const Space& space, Exprs code, detail::DeviceKind device);

} // namespace weft::ir
