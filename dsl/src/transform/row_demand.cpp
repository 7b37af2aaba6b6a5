// Demand flows from the roots to the arrays. A node's scope is the union of its users' arms, less
// those inside another of them, and with both arms of a condition merged into what holds them.
//
// Only a condition that has one value for a row guards an array. As in a plain program, one that
// differs among an operation's elements does not.
#include "dsl/src/transform/row_demand.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "dsl/src/ir/notation.hpp"

namespace weft::ir {

RowDemand::RowDemand(const RowCode& code, const Handles& roots, Nodeset arrays)
    : code_(code), leads_to_array_(std::move(arrays)) {
  for (const Node* node : code.nodes()) {
    for_each_input(*node, [&](const Node& input) {
      if (leads_to_array_.contains(&input)) leads_to_array_.insert(node);
    });
  }
  for (const Handle& root : roots) demand(*root, everywhere());
  for (const Node* node : std::views::reverse(code.nodes())) {
    const auto demands = demands_.find(node);
    if (demands == demands_.end()) continue;
    pass_on(*node, scopes_[node] = simplified(std::move(demands->second)));
  }
}

const Scope* RowDemand::find_scope(const Node& node) const {
  const auto found = scopes_.find(&node);
  return found != scopes_.end() ? &found->second : nullptr;
}

bool RowDemand::is_inside(const Scope& scope, const Scope& outer) const {
  const Scope* next = &scope;
  while (*next != outer && next->size() == 1 && next->front() > outer.front())
    next = &arm(next->front()).parent;
  return *next == outer;
}

bool RowDemand::may_go_untested(const Arm& arm) const {
  return std::ranges::none_of(arm.owners, &Node::is_array) &&
         std::ranges::any_of(arm.owners, [&](const Node* x) { return uncertain_.contains(x); });
}

void RowDemand::demand(const Node& node, const Scope& scope) {
  if (leads_to_array_.contains(&node)) demands_[&node].insert(scope.begin(), scope.end());
}

void RowDemand::pass_on(const Node& node, const Scope& scope) {
  const auto demand_each = [&](const auto& nodes, const Scope& in) {
    for (const Handle& each : nodes) demand(*each, in);
  };
  const auto* apply = node.as<Apply>();
  const bool is_select = apply != nullptr && apply->op == Op::Select;
  if (node.is_array() || node.as<Loop>() != nullptr || uncertain_.contains(&node) ||
      (is_select && !code_.is_per_row(*apply->operands[0])))
    for_each_input(node, [&](const Node& input) { uncertain_.insert(&input); });
  if (is_select) {
    const Exprs& operands = apply->operands;
    demand(*operands[0], scope);
    // Each kernel takes a shortcut or not for itself, so any row may need the long way.
    const auto* hint = operands[0]->as<Apply>();
    const bool is_shortcut = hint != nullptr && hint->op == Op::Shortcut;
    const Expr& condition = is_shortcut ? hint->operands[0] : operands[0];
    for (const bool is_taken_if : {true, false})
      if (const Node& value = *operands[is_taken_if ? 1 : 2]; leads_to_array_.contains(&value))
        demand(value,
               is_shortcut && !is_taken_if ? scope : under(scope, condition, is_taken_if, node));
  } else if (const auto* loop = node.as<Loop>()) {
    demand_each(joined({loop->first, loop->limit}, loop->initial), scope);
    demand_each(joined({loop->test}, loop->next),
                under(scope, loop->first < loop->limit, true, node));
  } else if (const auto* branch = node.as<Branch>()) {
    demand(*branch->condition, scope);
    for (const bool is_taken_if : {true, false}) {
      inner_[{&node, is_taken_if}] = under(scope, branch->condition, is_taken_if, node);
      demand_each(is_taken_if ? branch->if_true : branch->if_false, inner_scope(node, is_taken_if));
    }
  } else if (const auto* repeat = node.as<Repeat>()) {
    demand_each(repeat->initial, scope);
    demand(*repeat->test, scope);
    demand_each(repeat->next, inner_[{&node, true}] = under(scope, repeat->test, true, node));
  } else {
    for_each_input(node, [&](const Node& input) { demand(input, scope); });
  }
}

Scope RowDemand::under(const Scope& parent, const Expr& condition, bool is_taken_if,
                       const Node& owner) {
  if (!code_.is_per_row(*condition)) return parent;
  const bool is_uniform = owner.is_array() && !code_.is_batched(*condition);
  // `a && b` holds only in the arm in which `b` is evaluated, and `a || b` fails only there.
  Scope outer = parent;
  Expr last = condition;
  while (const auto* lazy = is_uniform ? nullptr : last->as<Apply>()) {
    const auto* other =
        lazy->op == Op::Select ? lazy->operands[is_taken_if ? 2 : 1]->as<Constant>() : nullptr;
    if (other == nullptr || other->role != Constant::Role::Literal ||
        (other->value != 0) == is_taken_if ||
        !leads_to_array_.contains(lazy->operands[is_taken_if ? 1 : 2].get()))
      break;
    outer = under(outer, lazy->operands[0], is_taken_if, owner);
    last = Expr(lazy->operands[is_taken_if ? 1 : 2]);
  }
  const auto [known, is_new] = numbers_.try_emplace({outer, last.get(), is_taken_if}, arms_.size());
  if (!is_new) {
    arms_[known->second].is_uniform &= is_uniform;
    arms_[known->second].owners.push_back(&owner);
    return {known->second};
  }
  const std::vector<const Node*> own = code_.loops_of(*last);
  std::set<const Node*> loops(own.begin(), own.end());
  for (const std::size_t each : outer) loops.insert(arm(each).loops.begin(), arm(each).loops.end());
  arms_.push_back({outer, last, is_taken_if, is_uniform, {&owner}, {loops.begin(), loops.end()}});
  return {known->second};
}

Scope RowDemand::simplified(std::set<std::size_t> arms) const {
  // An arm comes after those that it is in, so merging from the last misses nothing.
  for (auto next = arms.end(); next != arms.begin();) {
    const std::size_t number = *--next;
    const Arm& one = arm(number);
    const auto other = numbers_.find({one.parent, one.condition.get(), !one.is_taken_if});
    if (other == numbers_.end() || arms.erase(other->second) == 0) continue;
    arms.erase(number);
    arms.insert(one.parent.begin(), one.parent.end());
    next = arms.lower_bound(number);
  }
  if (arms.size() == 1 || arms.contains(0)) return {*arms.begin()};
  std::vector<bool> is_covered(*arms.rbegin() + 1);
  Scope scope;
  for (std::size_t number = *arms.begin(); number != is_covered.size(); ++number) {
    const bool is_in_other = std::ranges::all_of(
        arm(number).parent, [&](std::size_t outer) -> bool { return is_covered[outer]; });
    is_covered[number] = is_in_other || arms.contains(number);
    if (!is_in_other && arms.contains(number)) scope.push_back(number);
  }
  return scope;
}

} // namespace weft::ir
