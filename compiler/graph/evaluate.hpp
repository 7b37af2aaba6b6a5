#pragma once

#include <array>
#include <span>

#include "compiler/graph/graph.hpp"

namespace weft::compiler {

/// The value of an `Apply` node on integers and bools, given the value of each operand. It folds
/// constants, and computes extents while a plan runs. Division by zero gives any value.
Bits evaluate(Op op, Type type, Type operand_type, std::span<const Bits> operands);

/// Such a node, laid out to be evaluated often.
struct Instruction {
  Instruction(const Graph& graph, Value apply);

  Value result;
  Op op;
  Type operand_type;
  std::array<Value, 3> operands; ///< The last is repeated if there are fewer.
  Bits mask;                     ///< Of the result's type.
};

/// Evaluates each in turn. `values` has one for each position in the graph.
void evaluate(std::span<const Instruction> instructions, Bits* values);

} // namespace weft::compiler
