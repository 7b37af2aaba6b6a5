#include "dsl/src/transform/risks.hpp"

namespace weft::ir {

Risks::Risks(const RowCode& code, const ArrayExprs& always_computed) : code_(code) {
  for (const ArrayExpr& array : always_computed) in_arrays_.assume(*array, false);
}

bool Risks::finds(const Node& root, bool enters_arrays) {
  held_.emplace_back(&root);
  const auto test = [&](const Node& node, const NodeVisitor& go_to) {
    const auto* read = node.as<Read>();
    if (node.as<Require>() != nullptr || node.as<Loop>() != nullptr ||
        node.as<Repeat>() != nullptr || node.as<Permute>() != nullptr ||
        node.as<Foreign>() != nullptr || (node.as<Fold>() != nullptr && !enters_arrays) ||
        (read != nullptr && read->is_checked))
      return true;
    for_each_input(node, [&](const Node& input) {
      if (!input.is_array() || enters_arrays || (input.is_nested && is_elementwise(input)))
        go_to(input);
    });
    return false;
  };
  return (enters_arrays ? in_arrays_ : in_code_).finds(root, test);
}

bool Risks::has_risky_invariant(const Node& root) {
  return in_invariants_.finds(root, [&](const Node& node, const NodeVisitor& go_to) {
    const bool is_invariant = node.is_array() && !code_.is_batched(node) && code_.is_per_row(node);
    if (!is_invariant) for_each_input(node, go_to);
    return is_invariant && finds(node, true);
  });
}

} // namespace weft::ir
