// Each node's condition asks those of its operands first, and so may use their values. That of a
// select then asks only the arm that it chooses.
#include "dsl/src/transform/success.hpp"

#include "dsl/src/ir/walk.hpp"
#include "dsl/src/transform/conditions.hpp"
#include "dsl/src/transform/work.hpp"

namespace weft::ir {

using namespace detail;

namespace {

/// All but a loop's test and step.
void for_each_early_input(const Node& node, const NodeVisitor& f) {
  if (node.as<Loop>() == nullptr) {
    for_each_input(node, f);
    return;
  }
  for (const Expr& input : Steps(node).before) f(*input);
}

} // namespace

Expr Success::of(const Expr& code) {
  const auto is_new = [&](const Node& node) {
    return node.is_nested && !node.is_array() && !conditions_.contains(&node);
  };
  const auto descend = [&](const Node& node, const NodeVisitor& go_to) {
    if (is_new(node)) for_each_early_input(node, go_to);
  };
  for (const Node* node : post_order({held_.emplace_back(code).get()}, descend))
    if (is_new(*node)) conditions_.emplace(node, found_for(*node));
  return known(*code);
}

Expr Success::known(const Node& node) const {
  const auto found = conditions_.find(&node);
  return found != conditions_.end() ? found->second : always();
}

Expr Success::found_for(const Node& node) {
  if (const auto* check = node.as<Require>())
    return both(both(known(*check->holds), check->holds), known(*check->value));
  if (const auto* apply = node.as<Apply>(); apply != nullptr && apply->op == Op::Select) {
    const Exprs& operands = apply->operands;
    return both(known(*operands[0]), choice(operands[0], known(*operands[1]), known(*operands[2])));
  }
  Expr all = always();
  for_each_early_input(node, [&](const Node& input) { all = both(all, known(input)); });
  if (const auto* read = node.as<Read>(); read != nullptr && read->is_checked) {
    const Exprs extents = extents_of(read->array);
    for (std::size_t axis = 0; axis != extents.size(); ++axis)
      all = both(both(all, of(extents[axis])), in_bounds(read->index[axis], extents[axis]));
  }
  return all;
}

} // namespace weft::ir
