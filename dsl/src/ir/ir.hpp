// A node of the IR: a form, with what it yields and where it came from.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <functional>
#include <vector>

#include <boost/container/small_vector.hpp>

#include "dsl/src/ir/forms.hpp"

namespace weft::ir {

/// What a node yields.
struct Signature {
  static constexpr int scalar = -1;
  boost::container::small_vector<Type, 8> leaves;
  int rank = scalar;
};

struct Node {
  Form form;
  Signature signature;
  Origin origin;
  /// The `Variable`s and `Parameter`s that the node depends on and does not bind, by address.
  boost::container::small_vector<const Node*, 2> free;
  /// Some of `free` are `Variable`s, so the node has a value only inside a scalar function.
  bool is_nested = false;

  /// The count of a node that is never deleted. Threads share it without writing to it.
  static constexpr std::uint32_t immortal = ~std::uint32_t{0};
  mutable std::atomic<std::uint32_t> references = 0;
  mutable const Node* next_to_delete = nullptr;

  [[nodiscard]] bool is_array() const { return signature.rank != Signature::scalar; }
  [[nodiscard]] Type type() const { return signature.leaves.front(); }
  template <class F>
  [[nodiscard]] const F* as() const {
    return std::get_if<F>(&form);
  }
};

Expr make_scalar(Type type, Form form, Origin origin = {});
Expr make_scalar(const Signature& signature, Form form, Origin origin = {});
ArrayExpr make_array(Signature signature, Form form, Origin origin = {});
Signature signature_of(const Exprs& leaves, int rank = Signature::scalar);
/// The `Part`s of a form that yields several arrays.
ArrayExprs make_parts(Form form, Origin origin);

inline bool depends_on(const Node& node, const Node& variable) {
  return std::ranges::binary_search(node.free, &variable);
}

inline bool depends_on_any(const Node& node, const Exprs& variables) {
  return std::ranges::any_of(variables, [&](const Expr& each) { return depends_on(node, *each); });
}

template <class Handles>
std::vector<const Node*> nodes_of(const Handles& handles) {
  std::vector<const Node*> nodes;
  for (const Handle& handle : handles) nodes.push_back(handle.get());
  return nodes;
}

/// The `Variable`s or `Parameter`s that a node binds.
std::vector<const Node*> binders_of(const Node& node);

/// Calls `f` on each node that `node` refers to, in the order of its fields, binders included.
void for_each_operand(const Node& node, const std::function<void(const Node&)>& f);

} // namespace weft::ir
