#pragma once

#include <optional>

#include "dsl/src/ir/ir.hpp"

namespace weft::ir {

/// `a - b`, of two 64-bit sums that depend on variables, if their variable terms cancel.
std::optional<Expr> steady_difference(const Expr& a, const Expr& b);

} // namespace weft::ir
