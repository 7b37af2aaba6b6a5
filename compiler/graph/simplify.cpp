// Local rewrites, applied as each node is made. They change no bits of the user's floats, and
// they drop no operand that could fail, so no error is lost.
#include "compiler/graph/simplify.hpp"

#include <algorithm>
#include <cmath>

#include "compiler/graph/evaluate.hpp"
#include "dsl/src/ir/operations.hpp"

namespace weft::compiler {
namespace {

using Simpler = std::optional<Value>;

bool can_drop(const Graph& graph, Value value) { return !graph.traits(value).is_fallible; }

Simpler fold_constants(Graph& graph, const GraphNode& node) {
  boost::container::small_vector<Bits, 3> operands;
  for (const Value operand : node.operands) {
    if (!graph.integer(operand)) return {};
    operands.push_back(graph[operand].immediate);
  }
  return graph.constant(node.type, evaluate(node.op, node.type, graph.type(node.operands[0]),
                                            {operands.data(), operands.size()}));
}

Simpler simplify_select(Graph& graph, Value condition, Value if_true, Value if_false) {
  if (const auto known = graph.integer(condition)) return *known != 0 ? if_true : if_false;
  if (if_true == if_false && can_drop(graph, condition)) return if_true;
  if (graph.type(if_true) == Type::Bool && graph.integer(if_true) == 1 &&
      graph.integer(if_false) == 0)
    return condition;
  return {};
}

Simpler simplify_cast(Graph& graph, const GraphNode& node) {
  const Value operand = node.operands[0];
  const GraphNode& inner = graph[operand];

  if (!inner.is(Op::Cast) || !ir::is_integer(inner.type)) return {};
  const Type source = graph.type(inner.operands[0]);
  const bool keeps_value = !ir::is_float(source) &&
                           ir::width_of(inner.type) > ir::width_of(source) &&
                           (ir::is_signed_integer(inner.type) || !ir::is_signed_integer(source));
  if (!keeps_value) return {};
  return graph.cast(node.type, inner.operands[0], node.immediate);
}

Simpler with_equal_operands(Graph& graph, const GraphNode& node) {
  const Value a = node.operands[0];
  if (node.is(Op::Min) || node.is(Op::Max) || node.is(Op::And) || node.is(Op::Or)) return a;
  if (!can_drop(graph, a)) return {};
  if (node.is(Op::Eq) || node.is(Op::Le)) return graph.boolean(true);
  if (node.is(Op::Ne) || node.is(Op::Lt) || node.is(Op::Sub) || node.is(Op::Xor))
    return graph.constant(node.type, 0);
  return {};
}

Simpler with_constant_on_right(Graph& graph, const GraphNode& node) {
  const Value a = node.operands[0];
  const Value b = node.operands[1];
  const Bits bits = graph[b].immediate;
  const bool is_ones = bits == ir::all_ones(graph.type(b));
  const auto only_if = [](bool applies, Value value) {
    return applies ? Simpler(value) : Simpler();
  };
  const GraphNode& left = graph[a];
  if ((node.is(Op::Add) || node.is(Op::Xor)) && left.is(node.op) &&
      graph.integer(left.operands[1])) {
    const Value constant = graph.apply(node.op, left.operands[1], b);
    const bool is_true_sum =
        (graph.integer(constant) < graph.integer(b)) == (graph.integer(left.operands[1]) < 0);
    return graph.apply(node.op, left.operands[0], constant,
                       is_true_sum ? node.immediate & left.immediate : 0);
  }
  switch (node.op) {
    case Op::Add:
    case Op::Sub:
    case Op::Xor:
    case Op::Shl:
    case Op::Shr: return only_if(bits == 0, a);
    case Op::Div: return only_if(bits == 1, a);
    case Op::Mul: return bits == 1 ? a : only_if(bits == 0 && can_drop(graph, a), b);
    case Op::And: return is_ones ? a : only_if(bits == 0 && can_drop(graph, a), b);
    case Op::Or: return bits == 0 ? a : only_if(is_ones && can_drop(graph, a), b);
    default: return {};
  }
}

/// By a number that is finite and not zero, it is a plain product.
Simpler simplify_chain(Graph& graph, Value factor, Value other) {
  if (graph[factor].kind != Kind::Constant) return {};
  const auto number =
      detail::from_bits<double>(ir::cast(Type::F64, graph.type(factor), graph[factor].immediate));
  if (number == 0 || !std::isfinite(number)) return {};
  return number == 1 ? other : graph.apply(Op::Mul, other, factor);
}

Simpler simplify_apply(Graph& graph, const GraphNode& node) {
  const auto& operands = node.operands;
  if (node.op == Op::Select) return simplify_select(graph, operands[0], operands[1], operands[2]);
  if (node.op == Op::Cast && graph.type(operands[0]) == node.type) return operands[0];
  if (node.op == Op::Chain) {
    const Simpler simpler = simplify_chain(graph, operands[0], operands[1]);
    return simpler ? simpler : simplify_chain(graph, operands[1], operands[0]);
  }
  if (ir::is_float(graph.type(operands[0]))) return {};
  if (!ir::is_float(node.type)) {
    if (const Simpler folded = fold_constants(graph, node)) return folded;
  }
  if (node.op == Op::Cast) return simplify_cast(graph, node);
  if (operands.size() != 2) return {};
  const Value a = operands[0];
  const Value b = operands[1];
  if (a == b) return with_equal_operands(graph, node);
  if (graph.integer(b)) return with_constant_on_right(graph, node);
  if (ir::info(node.op).commutes && graph.integer(a))
    return graph.apply(node.op, b, a, node.immediate);
  const bool is_idempotent =
      node.is(Op::Min) || node.is(Op::Max) || node.is(Op::And) || node.is(Op::Or);
  if (is_idempotent) {
    const auto absorbs = [&](Value outer, Value inner) {
      return graph[outer].is(node.op) && std::ranges::count(graph[outer].operands, inner) != 0;
    };
    if (absorbs(a, b)) return a;
    if (absorbs(b, a)) return b;
  }
  return {};
}

/// Where some axes' indices unravel one position over the same extents, those axes become one.
/// This is what lets a kernel over matrices, or through `reshape`, run as a flat loop.
Simpler simplify_ravel(Graph& graph, const GraphNode& node) {
  const std::size_t rank = node.operands.size() / 2;
  if (rank < 2) return rank == 0 ? graph.index(0) : node.operands[0];
  const auto index = node.operands_from(0).first(rank);
  const auto extents = node.operands_from(rank);
  for (std::size_t axis = 0; axis != rank; ++axis) {
    const GraphNode& first = graph[index[axis]];
    if (first.kind != Kind::Unravel || first.immediate != 0) continue;
    const auto own_extents = first.operands_from(1);
    const std::size_t count = own_extents.size();
    if (axis + count > rank ||
        !std::ranges::equal(own_extents.subspan(1), extents.subspan(axis + 1, count - 1)) ||
        !std::ranges::equal(graph.unravel(first.operands[0], own_extents),
                            index.subspan(axis, count)))
      continue;
    const auto merged = [&](std::span<const Value> all, Value replacement) {
      Values shorter(all.begin(), all.first(axis).end());
      shorter.push_back(replacement);
      shorter.insert(shorter.end(), all.subspan(axis + count).begin(), all.end());
      return shorter;
    };
    return graph.ravel(merged(index, first.operands[0]),
                       merged(extents, graph.product(extents.subspan(axis, count))));
  }
  return {};
}

Simpler simplify_unravel(const Graph& graph, const GraphNode& node) {
  const auto extents = node.operands_from(1);
  if (extents.size() == 1) return node.operands[0];
  const GraphNode& at = graph[node.operands[0]];
  if (at.kind == Kind::Ravel && at.operands.size() == 2 * extents.size() &&
      std::ranges::equal(at.operands_from(extents.size()), extents) &&
      can_drop(graph, node.operands[0]))
    return at.operands[node.immediate];
  return {};
}

Simpler simplify_after(const Graph& graph, const GraphNode& node) {
  const auto can_fail = [&](Value other) { return graph.traits(other).is_fallible; };
  return std::ranges::any_of(node.operands_from(1), can_fail) ? Simpler() : node.operands[0];
}

Simpler simplify_project(Graph& graph, const GraphNode& node) {
  const LoopOperands loop = LoopOperands::decode(graph[node.operands[0]]);
  const bool asks_for_failure = node.immediate == loop.state.size();
  if (asks_for_failure && graph.integer(loop.failure.failed) == 0) return graph.boolean(false);
  return {};
}

} // namespace

std::optional<Value> simplify(Graph& graph, const GraphNode& node) {
  switch (node.kind) {
    case Kind::Apply: return simplify_apply(graph, node);
    case Kind::Ravel: return simplify_ravel(graph, node);
    case Kind::Unravel: return simplify_unravel(graph, node);
    case Kind::Project: return simplify_project(graph, node);
    case Kind::Require:
      return graph.integer(node.operands[0]) == 1 ? Simpler(node.operands[1]) : Simpler();
    case Kind::After: return simplify_after(graph, node);
    default: return {};
  }
}

} // namespace weft::compiler
