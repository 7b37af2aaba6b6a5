#include "dsl/src/transform/work.hpp"

#include <utility>

#include "dsl/src/ir/notation.hpp"
#include "dsl/src/ir/walk.hpp"

namespace weft::ir {

using namespace detail;

std::vector<const Node*> code_of(const Exprs& roots) {
  std::vector<const Node*> nodes =
      post_order(nodes_of(roots), [](const Node& node, const NodeVisitor& go_to) {
        if (node.is_nested) for_each_input(node, go_to);
      });
  std::erase_if(nodes, [](const Node* node) { return !node->is_nested; });
  return nodes;
}

void walk_code(const Exprs& roots, const NodeTest& f) {
  Nodeset seen;
  std::vector<const Node*> pending = nodes_of(roots);
  while (!pending.empty()) {
    const Node& node = *pending.back();
    pending.pop_back();
    if (node.is_nested && seen.insert(&node).second && f(node))
      for_each_input(node, [&](const Node& input) { pending.push_back(&input); });
  }
}

bool finds_in_code(const Exprs& roots, const NodeTest& test) {
  bool found = false;
  walk_code(roots, [&](const Node& node) { return !(found = found || test(node)); });
  return found;
}

Exprs rewrite_code(const Exprs& roots, const RewriteRule& rule) {
  const auto is_code = [](const Node& node) {
    return node.is_nested && node.as<Variable>() == nullptr;
  };
  return Rewriter(is_code, rule)(roots);
}

Nodeset certain_code(Exprs roots, Checks checks) {
  Nodeset certain;
  while (!roots.empty()) {
    walk_code(std::exchange(roots, {}), [&](const Node& node) {
      if (!certain.insert(&node).second) return false;
      const auto* apply = node.as<Apply>();
      if (const auto* check = node.as<Require>()) {
        roots.push_back(check->holds);
        if (checks == Checks::Pass) roots.push_back(check->value);
      } else if (apply != nullptr && apply->op == Op::Select) {
        roots.push_back(apply->operands.front());
      } else if (repeats(node)) {
        roots = joined(std::move(roots), Steps(node).before);
      } else {
        return !node.is_array();
      }
      return false;
    });
  }
  return certain;
}

bool reads_array(const Node& work, const std::function<bool(const Read&)>& counts) {
  return finds_in_code({Expr(&work)}, [&](const Node& node) {
    const auto* read = node.as<Read>();
    return read != nullptr && !read->array->is_nested && (!counts || counts(*read));
  });
}

Steps::Steps(const Node& work) {
  if (const auto* loop = work.as<Loop>()) {
    before = joined({loop->first, loop->limit}, loop->initial);
    counter = loop->counter;
    first = loop->first;
    limit = loop->limit;
    state = loop->state;
    initial = loop->initial;
    test = loop->test;
    body = loop->next;
    return;
  }
  const auto& fold = std::get<Fold>(work.form);
  before = joined(fold.space.extents, fold.seed);
  counter = fold.space.index.front();
  first = index_literal(0);
  limit = fold.space.extents.front();
  test = literal(Type::Bool, 1);
  body = fold.element;
}

bool Steps::is_counted() const { return test.get() == literal(Type::Bool, 1).get(); }

} // namespace weft::ir
