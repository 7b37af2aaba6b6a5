// Both properties flow from operands to users, and from a loop's step back to its state, until
// nothing changes. An extent of an array that is not ragged is the same in all rows, although it
// mentions the row; so a loop over a row's length still has one test for all.
#include "dsl/src/transform/row_code.hpp"

#include <algorithm>
#include <utility>

#include "dsl/src/ir/fields.hpp"
#include "dsl/src/ir/notation.hpp"
#include "dsl/src/ir/walk.hpp"

namespace weft::ir {

void for_each_input(const Node& node, const std::function<void(const Node&)>& f) {
  for_each_handle(node.form, [&](FieldRole role, const Handle& operand) {
    if (role == FieldRole::Operand) f(*operand);
  });
}

RowCode::RowCode(const Expr& row, const Handles& roots) : row_(*row) {
  collect(roots);
  for (const Node* node : nodes_)
    if (node->as<Part>() != nullptr) trace_extents(*node);
  batched_ = ragged_ = {&row_};
  while (std::exchange(has_changed_, false))
    for (const Node* node : nodes_) update(*node);
}

bool RowCode::is_inside(const Node& node) const {
  return std::ranges::any_of(node.free, [&](const Node* variable) {
    return variable == &row_ || binders_.contains(variable);
  });
}

bool RowCode::is_per_row(const Node& node) const {
  return std::ranges::none_of(node.free, [&](const Node* variable) {
    return !variable->is_array() && binders_.contains(variable);
  });
}

std::vector<const Node*> RowCode::loops_of(const Node& node) const {
  std::vector<const Node*> loops;
  for (const Node* variable : node.free)
    if (variable->is_array() && binders_.contains(variable)) loops.push_back(binders_.at(variable));
  std::ranges::sort(loops);
  loops.erase(std::ranges::unique(loops).begin(), loops.end());
  return loops;
}

void RowCode::collect(const Handles& roots) {
  std::vector<const Node*> tops = nodes_of(roots);
  std::erase_if(tops, [&](const Node* root) { return !is_inside(*root); });
  nodes_ = post_order(tops, [&](const Node& node, const NodeVisitor& go_to) {
    const auto enter = [&](const Node& operand) {
      if (is_inside(operand)) go_to(operand);
    };
    for (const Node* binder : binders_of(node)) {
      binders_[binder] = &node;
      if (binder->is_array()) enter(*binder);
    }
    for_each_input(node, enter);
  });
}

void RowCode::mark(Nodeset& set, const Node& node, bool holds) {
  if (holds) has_changed_ |= set.insert(&node).second && node.as<Parameter>() != nullptr;
}

void RowCode::update(const Node& node) {
  const auto* part = node.as<Part>();
  if (const auto* loop = part != nullptr ? part->whole->as<Repeat>() : nullptr) {
    mark(batched_, node, is_batched(*loop->state[part->number]));
    mark(ragged_, node, is_ragged(*loop->state[part->number]));
    return;
  }
  if (const auto* extent = node.as<ExtentOf>()) {
    mark(batched_, node, is_ragged(*extent->array));
    mark(ragged_, node, is_ragged(*extent->array));
    return;
  }
  if (const auto* loop = node.as<Repeat>()) update_state(*loop);
  for_each_input(node, [&](const Node& input) { mark(batched_, node, is_batched(input)); });
  mark(ragged_, node, is_batched(node) && finds_ragged(node));
}

void RowCode::update_state(const Repeat& loop) {
  const bool rows_stop_apart = is_batched(*loop.test);
  for (std::size_t k = 0; k != loop.state.size(); ++k) {
    const Node& state = *loop.state[k];
    mark(batched_, state,
         rows_stop_apart || is_batched(*loop.initial[k]) || is_batched(*loop.next[k]));
    mark(ragged_, state,
         is_ragged(*loop.initial[k]) || is_ragged(*loop.next[k]) ||
             (rows_stop_apart && !have_same_extents(loop.state[k], loop.next[k])));
  }
}

bool RowCode::finds_ragged(const Node& node) const {
  const auto any_ragged = [&](const Exprs& exprs) {
    return std::ranges::any_of(exprs, [&](const Expr& each) { return is_ragged(*each); });
  };
  if (const auto* check = node.as<Require>()) return is_ragged(*check->value);
  if (const auto* apply = node.as<Apply>()) return any_ragged(apply->operands);
  if (!node.is_array()) return true;
  if (node.signature.rank == 0 || node.as<Parameter>() != nullptr) return false;
  if (const auto* part = node.as<Part>()) {
    if (const auto* compact = part->whole->as<Compact>()) return any_ragged(compact->space.extents);
    if (const auto* branch = part->whole->as<Branch>())
      return is_ragged_part(*branch, part->number);
  }
  return any_ragged(detail::extents_of(ArrayExpr(&node)));
}

bool RowCode::is_ragged_part(const Branch& branch, std::size_t part) const {
  const ArrayExpr& one = branch.if_true[part];
  const ArrayExpr& other = branch.if_false[part];
  return is_ragged(*one) || is_ragged(*other) ||
         (is_batched(*branch.condition) && !have_same_extents(one, other));
}

bool RowCode::have_same_extents(const ArrayExpr& a, const ArrayExpr& b) const {
  for (int axis = 0; axis != a->signature.rank; ++axis)
    if (source_of(a, axis) != source_of(b, axis)) return false;
  return true;
}

RowCode::Source RowCode::source_of(const ArrayExpr& array, int axis) const {
  const Expr value = unchecked_(held_.emplace_back(detail::extents_of(array)[axis]));
  const auto* extent = value->as<ExtentOf>();
  if (extent == nullptr) return {value.get(), -1};
  const Source own{extent->array.get(), extent->axis};
  const auto earlier = passed_on_.find(own);
  return earlier != passed_on_.end() ? earlier->second : own;
}

void RowCode::trace_extents(const Node& part) {
  const auto& [whole, k] = std::get<Part>(part.form);
  const auto* branch = whole->as<Branch>();
  const auto* loop = whole->as<Repeat>();
  for (int axis = 0; axis != part.signature.rank; ++axis) {
    if (branch != nullptr &&
        source_of(branch->if_true[k], axis) == source_of(branch->if_false[k], axis))
      passed_on_[{&part, axis}] = source_of(branch->if_true[k], axis);
    if (loop != nullptr && source_of(loop->state[k], axis) == source_of(loop->next[k], axis))
      passed_on_[{&part, axis}] = source_of(loop->initial[k], axis);
  }
}

} // namespace weft::ir
