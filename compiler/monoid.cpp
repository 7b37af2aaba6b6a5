#include "compiler/monoid.hpp"

#include <algorithm>

namespace weft::compiler {
namespace {

std::optional<Bits> identity_of(Op op, Type type) {
  switch (op) {
    case Op::Add: return ir::is_float(type) ? ir::float_bits(type, -0.0) : 0;
    case Op::Mul: return ir::is_float(type) ? ir::float_bits(type, 1) : 1;
    case Op::Min: return ir::highest_bits(type);
    case Op::Max: return ir::lowest_bits(type);
    case Op::And: return ir::all_ones(type);
    case Op::Or:
    case Op::Xor: return 0;
    default: return std::nullopt;
  }
}

bool are(Value x, Value y, Value a, Value b) { return (x == a && y == b) || (x == b && y == a); }

/// The operation that `result` applies to `a` and `b`, also as `&&`, `||` or a `cond` spells it.
std::optional<Op> operation_of(const Graph& graph, Value result, Value a, Value b) {
  const Node& node = graph[result];
  const auto& operands = node.operands;
  if (node.kind != Kind::Apply) return std::nullopt;
  if (operands.size() == 2 && are(operands[0], operands[1], a, b))
    return node.op == Op::Ne ? Op::Xor : node.op;
  if (node.op != Op::Select) return std::nullopt;
  if (are(operands[0], operands[1], a, b) && graph.integer(operands[2]) == 0) return Op::And;
  if (are(operands[0], operands[2], a, b) && graph.integer(operands[1]) == 1) return Op::Or;
  // On floats such a choice treats NaN and zeros otherwise than min and max do.
  const Node& test = graph[operands[0]];
  if (ir::is_float(node.type) || !(test.is(Op::Lt) || test.is(Op::Le)) ||
      !are(test.operands[0], test.operands[1], a, b) || !are(operands[1], operands[2], a, b))
    return std::nullopt;
  return test.operands[0] == operands[1] ? Op::Min : Op::Max;
}

std::optional<Monoids> recognise_monoids(const Graph& graph, const Function& combine) {
  if (combine.failure) return std::nullopt;
  const std::size_t leaves = combine.results.size();
  Monoids monoids;
  for (std::size_t leaf = 0; leaf != leaves; ++leaf) {
    const Type type = graph.type(combine.results[leaf]);
    const std::optional<Op> op = operation_of(
        graph, combine.results[leaf], combine.parameters[leaf], combine.parameters[leaves + leaf]);
    const std::optional<Bits> identity = op ? identity_of(*op, type) : std::nullopt;
    if (!op || !identity) return std::nullopt;
    monoids.push_back({*op, type, *identity});
  }
  return monoids;
}

} // namespace

bool keeps_left(const Function& combine) {
  return !combine.failure &&
         std::equal(combine.results.begin(), combine.results.end(), combine.parameters.begin());
}

Algebra recognise_algebra(const Graph& graph, const Function& combine) {
  return {recognise_monoids(graph, combine), keeps_left(combine)};
}

} // namespace weft::compiler
