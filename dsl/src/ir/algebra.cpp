#include "dsl/src/ir/algebra.hpp"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

namespace weft::ir {
namespace {

std::optional<Bits> identity_of(Op op, Type type) {
  switch (op) {
    case Op::Add: return is_float(type) ? float_bits(type, -0.0) : 0;
    case Op::Mul: return is_float(type) ? float_bits(type, 1) : 1;
    case Op::Min: return highest_bits(type);
    case Op::Max: return lowest_bits(type);
    case Op::And: return all_ones(type);
    case Op::Or:
    case Op::Xor: return 0;
    default: return std::nullopt;
  }
}

/// The operands, if `expr` applies `op`.
const Exprs* operands_of(const Expr& expr, Op op) {
  const auto* apply = expr->as<Apply>();
  return apply != nullptr && apply->op == op ? &apply->operands : nullptr;
}

/// One leaf's two parameters.
struct Parameters {
  Parameters(const Combiner& combine, std::size_t leaf)
      : left(combine.left[leaf].get()), right(combine.right[leaf].get()) {}

  [[nodiscard]] bool are(const Expr& x, const Expr& y) const {
    return (x.get() == left && y.get() == right) || (x.get() == right && y.get() == left);
  }

  const Node* left;
  const Node* right;
};

/// The operation that `result` applies to the parameters, also as `&&`, `||` or a `cond` spells it.
std::optional<Op> operation_of(const Expr& result, Parameters parameters,
                               const FixedValue& value_of) {
  const auto* apply = result->as<Apply>();
  if (apply == nullptr) return std::nullopt;
  const Exprs& operands = apply->operands;
  if (operands.size() == 2 && parameters.are(operands[0], operands[1]))
    return apply->op == Op::Ne ? Op::Xor : apply->op;
  if (apply->op != Op::Select) return std::nullopt;
  const auto is = [&](const Expr& expr, Bits value) {
    return expr->as<Constant>() != nullptr && value_of(*expr) == value;
  };
  if (parameters.are(operands[0], operands[1]) && is(operands[2], 0)) return Op::And;
  if (parameters.are(operands[0], operands[2]) && is(operands[1], 1)) return Op::Or;

  // On floats such a choice treats NaN and zeros otherwise than min and max do.
  const Exprs* compared = operands_of(operands[0], Op::Lt);
  if (compared == nullptr) compared = operands_of(operands[0], Op::Le);
  if (is_float(result->type()) || compared == nullptr ||
      !parameters.are(compared->front(), compared->back()) ||
      !parameters.are(operands[1], operands[2]))
    return std::nullopt;
  return compared->front().get() == operands[1].get() ? Op::Min : Op::Max;
}

} // namespace

Monoid monoid_of(Op op, Type type) {
  const std::optional<Bits> identity = identity_of(op, type);
  if (!identity) internal_error("this operation has no identity");
  return {op, type, *identity};
}

std::optional<Monoids> Algebra::monoids() const {
  Monoids all;
  for (const Leaf& leaf : leaves) {
    if (!leaf.monoid) return std::nullopt;
    all.push_back(*leaf.monoid);
  }
  return all;
}

bool Algebra::keeps_left() const { return std::ranges::all_of(leaves, &Leaf::keeps_left); }

Algebra recognise(const Combiner& combine, const FixedValue& value_of) {
  Algebra algebra{std::vector<Algebra::Leaf>(combine.result.size())};
  for (std::size_t leaf = 0; leaf != combine.result.size(); ++leaf) {
    const Expr& result = combine.result[leaf];
    const std::optional<Op> op = operation_of(result, {combine, leaf}, value_of);
    if (op && identity_of(*op, result->type()))
      algebra.leaves[leaf].monoid = monoid_of(*op, result->type());
    algebra.leaves[leaf].keeps_left = result.get() == combine.left[leaf].get();
  }
  return algebra;
}

std::vector<bool> float_sums(const Combiner& combine) {
  const std::size_t count = combine.result.size();
  std::vector<bool> is_sum(count);
  std::unordered_map<const Node*, std::size_t> leaf_of;
  for (std::size_t leaf = 0; leaf != count; ++leaf) {
    const Exprs* terms = operands_of(combine.result[leaf], Op::Add);
    if (combine.result[leaf]->type() != Type::F32 || terms == nullptr) continue;
    is_sum[leaf] = Parameters(combine, leaf).are(terms->front(), terms->back());
    leaf_of[combine.left[leaf].get()] = leaf_of[combine.right[leaf].get()] = leaf;
  }
  for (std::size_t leaf = 0; leaf != count; ++leaf) {
    for (const Node* variable : combine.result[leaf]->free) {
      const auto used = leaf_of.find(variable);
      if (used != leaf_of.end() && used->second != leaf) is_sum[used->second] = false;
    }
  }
  return is_sum;
}

bool is_half_sum(const Combiner& combine, std::size_t leaf) {
  const Exprs* sum = operands_of(combine.result[leaf], Op::Cast);
  if (combine.result[leaf]->type() != Type::F16 || sum == nullptr) return false;
  const Exprs* terms = operands_of(sum->front(), Op::Add);
  if (terms == nullptr) return false;
  const Exprs* a = operands_of(terms->front(), Op::Cast);
  const Exprs* b = operands_of(terms->back(), Op::Cast);
  return a != nullptr && b != nullptr && Parameters(combine, leaf).are(a->front(), b->front());
}

bool orders_floats(const Combiner& combine) {
  std::unordered_set<const Node*> seen;
  std::vector<const Node*> pending;
  const auto reach = [&](const Node& node) {
    if (node.is_nested && seen.insert(&node).second) pending.push_back(&node);
  };
  for (const Expr& leaf : combine.result) reach(*leaf);
  while (!pending.empty()) {
    const Node& node = *pending.back();
    pending.pop_back();
    const auto* test = node.as<Apply>();
    if (test != nullptr && (test->op == Op::Lt || test->op == Op::Le) &&
        std::ranges::all_of(test->operands,
                            [](const Expr& x) { return is_float(x->type()) && x->is_nested; }))
      return true;
    for_each_operand(node, reach);
  }
  return false;
}

} // namespace weft::ir
