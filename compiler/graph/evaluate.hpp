#pragma once

#include <span>

#include "compiler/graph/graph.hpp"

namespace weft::compiler {

/// The value of an `Apply` node on integers and bools, given the value of each operand. It folds
/// constants, and computes extents while a plan runs. Division by zero gives any value.
Bits evaluate(Op op, Type type, Type operand_type, std::span<const Bits> operands);

} // namespace weft::compiler
