// A mask needs the conditions of its arms, a condition needs its arrays, and an array its own mask.
// That is followed from each shared scope as far as the arm around it, which holds the mask. An arm
// has a higher number than those that it is in.
#include "dsl/src/transform/exposure.hpp"

#include <algorithm>
#include <utility>

namespace weft::ir {

Exposure::Exposure(const RowCode& code, const RowDemand& demand)
    : demand_(demand), outer_(demand.arm_count()), control_(demand.arm_count()) {
  std::set<std::pair<std::size_t, Scope>> shared;
  for (std::size_t number = 1; number != demand.arm_count(); ++number) {
    const Scope& parent = demand.arm(number).parent;
    outer_[number] = around(parent);
    if (parent.size() > 1) shared.emplace(outer_[number], parent);
    for (const std::size_t each : parent) {
      const bool is_control = std::ranges::any_of(demand.arm(each).owners, &Node::is_array);
      control_[number] = std::max(control_[number], is_control ? each : control_[each]);
    }
  }
  if (std::ranges::max(control_) == 0) return;
  for (const Node* node : code.nodes()) {
    const Scope* scope = node->is_array() ? demand.find_scope(*node) : nullptr;
    if (scope != nullptr && scope->size() > 1) shared.emplace(around(*scope), *scope);
  }
  // The outermost go first, so what one has followed has been followed far enough for the others.
  for (const auto& [outer, scope] : shared) expose(scope, outer);
}

std::size_t Exposure::around(const Scope& scope) const {
  std::size_t common = scope.front();
  for (std::size_t other : scope) {
    while (other != common) {
      std::size_t& inner = other > common ? other : common;
      inner = outer_[inner];
    }
  }
  return common;
}

void Exposure::expose(const Scope& shared, std::size_t outer) {
  std::vector<std::size_t> arms = shared;
  std::vector<const Node*> nodes;
  while (!arms.empty() || !nodes.empty()) {
    if (!arms.empty()) {
      const std::size_t number = arms.back();
      arms.pop_back();
      if (control_[number] <= outer || !arms_.insert(number).second) continue;
      nodes.push_back(demand_.arm(number).condition.get());
      std::ranges::copy(demand_.arm(number).parent, std::back_inserter(arms));
      continue;
    }
    const Node& node = *nodes.back();
    nodes.pop_back();
    const Scope* scope = demand_.find_scope(node);
    if (scope == nullptr || scope->back() <= outer || !nodes_.insert(&node).second) continue;
    std::ranges::copy(*scope, std::back_inserter(arms));
    for_each_input(node, [&](const Node& input) { nodes.push_back(&input); });
  }
}

} // namespace weft::ir
