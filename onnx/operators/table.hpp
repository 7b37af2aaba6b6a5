// The operators, by name. Each family's file adds its own.
#pragma once

#include <map>
#include <string_view>

#include "onnx/call.hpp"

namespace weft::onnx {

/// Builds a node's outputs. Most operators have one.
class Operator {
public:
  Operator() = default;
  template <std::convertible_to<Tensor (*)(Call&)> F>
  Operator(F one) : one_(one) {}
  Operator(Tensors (*many)(Call&)) : many_(many) {}

  Tensors operator()(Call& call) const { return one_ ? Tensors{one_(call)} : many_(call); }

private:
  Tensor (*one_)(Call&) = nullptr;
  Tensors (*many_)(Call&) = nullptr;
};

using Table = std::map<std::string_view, Operator>;

Table activation_operators();
Table constant_operators();
Table control_operators();
Table elementwise_operators();
Table indexing_operators();
Table normalisation_operators();
Table product_operators();
Table reduction_operators();
Table shape_operators();
Table slicing_operators();
Table window_operators();

/// Null if there is none.
const Operator* find_operator(const Node& node);
const UserOperator* find_operator(const Node& node, const UserOperators& operators);

} // namespace weft::onnx
