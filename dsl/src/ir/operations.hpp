// What each primitive scalar operation means.
#pragma once

#include <array>

#include "dsl/src/ir/op_table.hpp"
#include "dsl/src/ir/types.hpp"

namespace weft::ir {

/// An operation uses as many as its arity.
using Operands = std::array<Bits, 3>;

/// `op` on operands of which the first has type `type`. Neither `Select` nor `Cast`.
Bits operate(Op op, Type type, const Operands& operands);

/// Integers wrap. Float to integer truncates and saturates, and NaN gives 0.
Bits cast(Type to, Type from, Bits value);

} // namespace weft::ir
