// Lifting gives arrays that depend on an index a leading axis for it instead.
#pragma once

#include <optional>

#include <weft/detail/device.hpp>

#include "dsl/src/transform/row_code.hpp"

namespace weft::ir {

/// The arrays of a `Vmap`, whose own operands have no nested work left but for its row.
ArrayExprs lift_vmap(const Node& vmap, detail::DeviceKind device);

/// `code` is evaluated at each index of `space`. Gives the same code, in which `arrays` are lifted
/// over each axis that they depend on. They still fail only if some index needs them. Nothing if
/// that would take many copies of the code.
std::optional<Exprs> with_arrays_lifted(const Space& space, Exprs code, ArrayExprs arrays,
                                        detail::DeviceKind device);

/// The same for the arrays that have to be made whole, and all that they read.
Exprs without_array_work(const Space& space, Exprs code, detail::DeviceKind device);

} // namespace weft::ir
