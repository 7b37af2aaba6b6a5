// The derivatives of `solve` and `cholesky`, which are products and more solves.
#pragma once

#include "dsl/src/derivative/leaves.hpp"

namespace weft::ir {

/// Of the result of a solver's `Composite`, from the tangents of its arguments.
Leaves solver_tangent(Origin origin, const Node& solver, const std::vector<Leaves>& tangents);
/// Of each argument, from that of the result.
std::vector<Leaves> solver_adjoints(Origin origin, const Node& solver, const Leaves& adjoint);

} // namespace weft::ir
