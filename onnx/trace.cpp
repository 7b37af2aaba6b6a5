// Builds a graph's program, a node at a time in their sorted order. It recurses only into the arms
// of an `If`, whose depth the reader has limited.
#include <unordered_map>

#include <weft/onnx.hpp>

#include "onnx/model.hpp"
#include "onnx/operators/table.hpp"

namespace weft::onnx {
namespace {

Tensors call_user(const UserOperator& own, const Node& node,
                  const std::vector<const Tensor*>& inputs) {
  FunctionType given{{}, own.type.outputs};
  detail::ArrayExprs arrays;
  for (const Tensor* input : inputs) {
    if (input == nullptr) continue;
    given.inputs.push_back(input->tensor_type());
    arrays.push_back(input->array);
  }
  if (given.inputs != own.type.inputs) {
    throw FileError(node.label + ": its inputs need an operator like " + text_of(given) +
                    ", but the one supplied is " + text_of(own.type));
  }
  const Expr is_valid = Call(node, inputs).is_valid();
  Tensors outputs;
  for (const detail::ArrayExpr& array : own.build(arrays, Attributes(node)))
    outputs.emplace_back(tensor_of(array)).is_valid = is_valid;
  return outputs;
}

void require_as_declared(const Port& port, const Tensor& tensor, const std::string& maker) {
  Port made{port.name, tensor.type(), std::vector<Port::Extent>()};
  for (const Expr& extent : tensor.shape) made.shape->push_back({known(extent), {}});
  const auto agree = [](const Port::Extent& a, const Port::Extent& b) {
    return !a.fixed || !b.fixed || a.fixed == b.fixed;
  };
  if (port.type.value_or(tensor.type()) == tensor.type() &&
      (!port.shape || std::ranges::equal(*port.shape, *made.shape, agree)))
    return;
  throw FileError(maker + ": it gives " + text_of(made) + ", but the graph declares " +
                  text_of(port));
}

/// A view of `tensor` that fails if any check on the way to it does.
Tensor with_all_checks(const Tensor& tensor, const std::string& label) {
  if (known(tensor.is_valid)) return tensor;
  const Node view{{}, {}, label, {}, {}, {}};
  Call call(view, {&tensor});
  call.require(tensor.is_valid, "");
  return call.generate(tensor.type(), tensor.shape, tensor);
}

class Scope {
public:
  Scope(const UserOperators& operators, const Scope* outer)
      : operators_(operators), outer_(outer) {}

  Tensors trace(const Graph& graph, const Tensors& inputs) && {
    for (std::size_t k = 0; k != inputs.size(); ++k) values_[graph.inputs[k].name] = {inputs[k]};
    for (const auto& [name, weight] : graph.weights) values_[name] = {tensor_of(*weight, true)};
    for (const Node& node : graph.nodes) add(node);
    Tensors outputs;
    for (const Port& port : graph.outputs) {
      const auto& [tensor, maker] = find(port.name);
      const std::string label = maker != nullptr ? maker->label : "output " + quote(port.name);
      require_as_declared(port, tensor, label);
      outputs.push_back(outer_ == nullptr ? with_all_checks(tensor, label) : tensor);
    }
    return outputs;
  }

private:
  struct Value {
    Tensor tensor;
    const Node* maker = nullptr;
  };

  /// Sorting has shown that it is defined.
  [[nodiscard]] const Value& find(const std::string& name) const {
    const auto found = values_.find(name);
    return found != values_.end() ? found->second : outer_->find(name);
  }

  [[nodiscard]] Tensors build(const Node& node) const {
    std::vector<const Tensor*> inputs;
    for (const std::string& name : node.inputs)
      inputs.push_back(name.empty() ? nullptr : &find(name).tensor);
    if (const UserOperator* own = find_operator(node, operators_))
      return call_user(*own, node, inputs);
    Call call(node, std::move(inputs),
              [&](const Graph& inner) { return Scope(operators_, this).trace(inner, {}); });
    Tensors outputs = (*find_operator(node))(call);
    call.finish();
    const Expr is_valid = call.is_valid();
    for (Tensor& output : outputs) output.is_valid = output.is_valid && is_valid;
    return outputs;
  }

  void add(const Node& node) {
    const Tensors outputs = build(node);
    for (std::size_t k = 0; k != node.outputs.size(); ++k) {
      const std::string& name = node.outputs[k];
      if (name.empty()) continue;
      if (k >= outputs.size())
        throw FileError(node.label + ": its output " + quote(name) + " is one too many");
      check_rank(outputs[k].rank(), node.label);
      values_[name] = {outputs[k], &node};
    }
  }

  const UserOperators& operators_;
  const Scope* outer_;
  std::unordered_map<std::string_view, Value> values_;
};

} // namespace

Tensors trace_model(const LoadedModel& model, const Tensors& inputs) {
  return Scope(model.operators, nullptr).trace(model.graph, inputs);
}

} // namespace weft::onnx
