#include "onnx/operators/table.hpp"

namespace weft::onnx {

const Operator* find_operator(const Node& node) {
  // It is never destroyed, as a static object may hold a model.
  static const Table* const all = [] {
    auto* table = new Table;
    for (const auto family :
         {activation_operators, constant_operators, control_operators, elementwise_operators,
          indexing_operators, normalisation_operators, product_operators, reduction_operators,
          shape_operators, slicing_operators, window_operators})
      table->merge(family());
    return table;
  }();
  const auto found = all->find(node.type);
  return node.domain.empty() && found != all->end() ? &found->second : nullptr;
}

const UserOperator* find_operator(const Node& node, const UserOperators& operators) {
  auto found = operators.find(node.full_type());
  if (found == operators.end()) found = operators.find(node.type);
  return found != operators.end() ? &found->second : nullptr;
}

} // namespace weft::onnx
