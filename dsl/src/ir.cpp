// Making nodes, and deleting them without recursion.
#include "dsl/src/ir.hpp"

#include <algorithm>
#include <utility>

namespace weft {
namespace ir {
namespace {

template <class F>
void for_each_binder(const Form& form, F f) {
  const auto each = [&](const auto&... lists) { (std::ranges::for_each(lists, f), ...); };
  std::visit(
      Overloaded{
          [&](const Loop& x) {
            f(x.counter);
            each(x.state);
          },
          [&](const Generate& x) { each(x.space.index); },
          [&](const Fold& x) { each(x.space.index, x.combine.left, x.combine.right); },
          [&](const FoldSegments& x) {
            each(x.space.index, x.segments.index, x.combine.left, x.combine.right);
          },
          [&](const Compact& x) { each(x.space.index); },
          [&](const Permute& x) {
            each(x.defaults.space.index, x.space.index, x.combine.left, x.combine.right);
          },
          [&](const Distribute& x) { each(x.space.index); },
          [&](const Scan& x) { each(x.space.index, x.combine.left, x.combine.right, x.prefix); },
          [&](const Repeat& x) { each(x.state); },
          [](const auto&) {},
      },
      form);
}

void find_free_variables(Node& node) {
  auto& free = node.free;
  if (node.as<Variable>() != nullptr || node.as<Parameter>() != nullptr) free.push_back(&node);
  for_each_operand(node, [&](const Node& operand) {
    for (const Node* variable : operand.free) {
      const auto place = std::ranges::lower_bound(free, variable);
      if (place == free.end() || *place != variable) free.insert(place, variable);
    }
  });
  for_each_binder(node.form, [&](const Handle& bound) {
    free.erase(std::ranges::lower_bound(free, bound.get()));
  });
  node.is_nested = std::ranges::any_of(
      free, [](const Node* variable) { return variable->as<Variable>() != nullptr; });
}

template <class H>
H make_node(Signature signature, Form&& form, Origin origin) {
  auto* node = new Node{std::move(form), std::move(signature), origin, {}};
  H handle(node);
  find_free_variables(*node);
  return handle;
}

/// Deleting a node releases its operands. Those that die join a list that the outermost call
/// works off, so a chain of any length uses one frame.
void destroy(const Node* node) {
  thread_local const Node* pending = nullptr;
  thread_local bool is_deleting = false;
  node->next_to_delete = std::exchange(pending, node);
  if (std::exchange(is_deleting, true)) return;
  while (pending != nullptr) delete std::exchange(pending, pending->next_to_delete);
  is_deleting = false;
}

} // namespace

Expr make_scalar(Type type, Form form, Origin origin) {
  return make_node<Expr>({{type}}, std::move(form), origin);
}

Expr make_scalar(const Signature& signature, Form form, Origin origin) {
  return make_node<Expr>(signature, std::move(form), origin);
}

ArrayExpr make_array(Signature signature, Form form, Origin origin) {
  return make_node<ArrayExpr>(std::move(signature), std::move(form), origin);
}

ArrayExprs make_parts(Form form, Origin origin) {
  const ArrayExpr whole = make_array({{}, 0}, std::move(form), origin);
  ArrayExprs parts;
  const auto add = [&](const Signature& signature) {
    parts.push_back(make_array(signature, Part{whole, static_cast<int>(parts.size())}, origin));
  };
  if (const auto* scan = whole->as<Scan>()) {
    for (const Scan::Output& output : scan->outputs)
      add(signature_of(output.element, static_cast<int>(output.extents.size())));
    return parts;
  }
  if (const auto* compact = whole->as<Compact>()) {
    add(signature_of(compact->element, 1));
    add({{Type::I64}, 0});
    return parts;
  }
  const auto* branch = whole->as<Branch>();
  for (const ArrayExpr& model : branch != nullptr ? branch->if_true : whole->as<Repeat>()->state)
    add(model->signature);
  return parts;
}

Signature signature_of(const Exprs& leaves, int rank) {
  Signature signature{{}, rank};
  for (const Expr& leaf : leaves) signature.leaves.push_back(leaf->type());
  return signature;
}

} // namespace ir

detail::Handle::Handle(const ir::Node* node) noexcept : node_(node) {
  if (node_ != nullptr) node_->references.fetch_add(1, std::memory_order_relaxed);
}

detail::Handle::~Handle() {
  if (node_ != nullptr && node_->references.fetch_sub(1, std::memory_order_acq_rel) == 1)
    ir::destroy(node_);
}

} // namespace weft
