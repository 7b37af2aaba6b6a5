#include "dsl/src/ir/nested.hpp"

#include <unordered_set>

#include "dsl/src/ir/notation.hpp"

namespace weft::ir {
namespace {

bool is_plainly_natural(const Expr& extent, int depth = 0) {
  constexpr int deepest = 8;
  if (const auto* constant = extent->as<Constant>())
    return constant->role == Constant::Role::Literal &&
           integer_value(Type::I64, constant->value) >= 0;
  const auto* apply = extent->as<Apply>();
  if (apply == nullptr || depth == deepest) return extent->as<ExtentOf>() != nullptr;
  const auto is_natural = [&](const Expr& operand) {
    return is_plainly_natural(operand, depth + 1);
  };
  if (apply->op == Op::Max) return std::ranges::any_of(apply->operands, is_natural);
  return apply->op == Op::Min && std::ranges::all_of(apply->operands, is_natural);
}

} // namespace

bool is_arithmetic(const Node& node) {
  return node.as<Apply>() != nullptr || node.as<Require>() != nullptr ||
         node.as<Ravel>() != nullptr || node.as<Unravel>() != nullptr;
}

bool is_elementwise(const Node& array) {
  if (const auto* generate = array.as<Generate>()) return !generate->must_store;
  if (const auto* part = array.as<Part>()) return is_elementwise(*part->whole);
  // What these stand for answers for them.
  if (const auto* composite = array.as<Composite>()) return !composite->is_solver();
  return array.as<Fold>() != nullptr || array.as<IfAssociative>() != nullptr ||
         array.as<CustomRule>() != nullptr;
}

bool has_array_work(const Combiner& function) {
  const Exprs parameters = joined(function.left, function.right);
  std::vector<const Node*> pending;
  std::unordered_set<const Node*> seen;
  const auto reach = [&](const Node& node) {
    const auto is_used = [&](const Expr& parameter) { return depends_on(node, *parameter); };
    if (std::ranges::any_of(parameters, is_used) && seen.insert(&node).second)
      pending.push_back(&node);
  };
  for (const Expr& leaf : function.result) reach(*leaf);
  while (!pending.empty()) {
    const Node& node = *pending.back();
    pending.pop_back();
    if (node.is_array() && !is_elementwise(node)) return true;
    for_each_operand(node, reach);
  }
  return false;
}

Unchecked::Unchecked()
    : rewriter_(is_arithmetic, [](const Node& original, Handle copy) -> Handle {
        if (const auto* check = copy->as<Require>()) return check->value;
        const auto* apply = copy->as<Apply>();
        const bool is_same =
            apply != nullptr && std::ranges::equal(apply->operands, original.as<Apply>()->operands,
                                                   {}, &Handle::get, &Handle::get);
        return is_same ? Handle(&original) : std::move(copy);
      }) {}

Expr Unchecked::natural(const Expr& extent) {
  Expr value = (*this)(extent);
  return value.get() == extent.get() || is_plainly_natural(value) ? value : greatest(value, 0);
}

Expr Unchecked::unless_idle(const Expr& is_needed, const Expr& extent) {
  Expr value = natural(extent);
  return value.get() == extent.get() ? value : pick(is_needed, extent, value);
}

} // namespace weft::ir
