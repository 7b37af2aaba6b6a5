#include "dsl/src/ir/walk.hpp"

#include <unordered_set>
#include <utility>

namespace weft::ir {

std::vector<const Node*>
post_order(const std::vector<const Node*>& roots,
           const std::function<void(const Node&, const NodeVisitor& go_to)>& descend) {
  std::vector<const Node*> order;
  std::unordered_set<const Node*> seen;
  std::vector<std::pair<const Node*, bool>> stack;
  const NodeVisitor go_to = [&](const Node& node) { stack.emplace_back(&node, false); };
  for (const Node* root : roots) go_to(*root);
  while (!stack.empty()) {
    const auto [node, is_ready] = stack.back();
    stack.pop_back();
    if (is_ready) order.push_back(node);
    if (is_ready || !seen.insert(node).second) continue;
    stack.emplace_back(node, true);
    descend(*node, go_to);
  }
  return order;
}

/// A node is tested again once all that it leads to is known.
bool Search::finds(const Node& root, const Test& test) {
  for (std::vector<const Node*> stack{&root}; !stack.empty();) {
    const Node& node = *stack.back();
    const std::size_t depth = stack.size();
    bool is_beneath = false;
    const auto go_to = [&](const Node& next) {
      const auto known = holds_.find(&next);
      known == holds_.end() ? stack.push_back(&next) : void(is_beneath |= known->second);
    };
    const bool holds = !holds_.contains(&node) && test(node, go_to);
    if (stack.size() != depth) continue;
    holds_.try_emplace(&node, holds || is_beneath);
    stack.pop_back();
  }
  return holds_.at(&root);
}

} // namespace weft::ir
