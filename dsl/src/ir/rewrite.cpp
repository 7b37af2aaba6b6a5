// A node is copied if a change lies beneath it, or if it depends on a variable that is replaced. A
// copy binds fresh variables, so that no variable is bound twice; those count as replaced in turn.
// The walk uses an explicit stack, and visits a shared node once.
#include "dsl/src/ir/rewrite.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "dsl/src/ir/fields.hpp"
#include "dsl/src/ir/node_numbers.hpp"

namespace weft::ir {

void Rewriter::replace(const Node& node, Handle replacement) {
  numbers_.add(&node);
  replacements_.push_back(std::move(replacement));
}

void Rewriter::copy_beneath(const Node& root) {
  stack_.push_back({&root, false});
  while (!stack_.empty()) {
    const Node& node = *stack_.back().node;
    const bool is_ready = std::exchange(stack_.back().has_operands_copied, true);
    if (redirections_ != nullptr && redirections_->contains(&node) && needs_copy(node)) {
      Handle other = redirections_->at(&node);
      if (!is_ready) {
        stack_.push_back({other.get(), false});
        continue;
      }
      update(other);
      replace(node, std::move(other));
      stack_.pop_back();
    } else if (is_ready) {
      // Bindings are found by these nodes' addresses, so they are never copied.
      const bool is_bound_by_run = node.as<Constant>() != nullptr || node.as<Input>() != nullptr ||
                                   node.as<Parameter>() != nullptr;
      Handle copy = is_bound_by_run ? Handle(&node) : copy_of(node);
      replace(node, rule_ ? rule_(node, std::move(copy)) : std::move(copy));
      stack_.pop_back();
    } else if (needs_copy(node)) {
      push_operands(node);
    } else {
      stack_.pop_back();
    }
  }
}

bool Rewriter::needs_copy(const Node& node) const {
  const auto is_replaced = [&](const Node* each) { return numbers_.find(each).has_value(); };
  return !is_replaced(&node) &&
         (std::ranges::any_of(node.free, is_replaced) || (enters_ && enters_(node)));
}

void Rewriter::push_operands(const Node& node) {
  for_each_handle(node.form, [&](FieldRole role, const Handle& operand) {
    if (role == FieldRole::Binder) {
      replace(*operand, copy_of(*operand));
    } else {
      stack_.push_back({operand.get(), false});
    }
  });
}

void Rewriter::update(Handle& operand) const {
  if (const auto number = numbers_.find(operand.get())) operand = replacements_[*number];
}

Handle Rewriter::copy_of(const Node& node) const {
  Form form = node.form;
  for_each_handle(form, [&](FieldRole /*role*/, Handle& operand) { update(operand); });
  return with_form(node, std::move(form));
}

Handle with_form(const Node& model, Form form) {
  // The array that is asked may have become one that computes its extents.
  if (const auto* extent = std::get_if<ExtentOf>(&form))
    return detail::extents_of(extent->array)[extent->axis];
  if (model.is_array()) return make_array(model.signature, std::move(form), model.origin);
  return make_scalar(model.signature, std::move(form), model.origin);
}

ArrayExpr rebound(const ArrayExpr& array) {
  return Rewriter([&](const Node& node) { return &node == array.get(); }, {})(array);
}

ArrayExprs rebound_parts(Form form, Origin origin) {
  return make_parts(rebound(make_array({{}, 0}, std::move(form), origin))->form, origin);
}

Exprs substitute(const Exprs& roots, const Exprs& variables, const Exprs& values) {
  Rewriter rewriter;
  rewriter.replace(variables, values);
  return rewriter(roots);
}

ArrayExprs rewrite(const std::vector<const Node*>& nodes, const ArrayExprs& roots,
                   const std::function<bool(const Node&)>& matches, const RewriteRule& rule) {
  NodeNumbers changed;
  const auto has_change = [&](const Node& node) { return changed.find(&node).has_value(); };
  for (const Node* node : nodes) {
    bool found = matches(*node);
    for_each_operand(*node, [&](const Node& operand) { found |= has_change(operand); });
    if (found) changed.add(node);
  }
  return Rewriter(has_change, [&](const Node& original, Handle copy) {
    return matches(original) ? rule(original, std::move(copy)) : std::move(copy);
  })(roots);
}

Program rewrite(const Program& program, const std::function<bool(const Node&)>& matches,
                const RewriteRule& rule) {
  return {program, rewrite(program.nodes(), program.results(), matches, rule)};
}

} // namespace weft::ir
