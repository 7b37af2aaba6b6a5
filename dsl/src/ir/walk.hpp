// Walks of the IR with an explicit stack, which visit a shared node once.
#pragma once

#include <functional>
#include <unordered_map>
#include <vector>

#include "dsl/src/ir/ir.hpp"

namespace weft::ir {

using NodeVisitor = std::function<void(const Node&)>;

/// The nodes that `descend` leads to from `roots`, each after those beneath it. It is called once
/// for each node, with the function that goes on to another.
std::vector<const Node*>
post_order(const std::vector<const Node*>& roots,
           const std::function<void(const Node&, const NodeVisitor& go_to)>& descend);

/// Whether a property holds of a node or of one beneath it. It remembers its answers, so the nodes
/// must outlive it.
class Search {
public:
  /// Whether it holds of the node itself. It calls `go_to` on the nodes that count too.
  using Test = std::function<bool(const Node&, const NodeVisitor& go_to)>;

  bool finds(const Node& root, const Test& test);
  void assume(const Node& node, bool holds) { holds_[&node] = holds; }

private:
  std::unordered_map<const Node*, bool> holds_;
};

} // namespace weft::ir
