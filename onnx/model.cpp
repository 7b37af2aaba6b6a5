// Loading a model, and binding arrays to its inputs.
#include "onnx/model.hpp"

#include <weft/onnx.hpp>

#include "onnx/operators/table.hpp"

namespace weft::onnx {
namespace {

/// What the ports leave open is as in `wanted`.
TensorTypes types_of(const std::vector<Port>& ports, const TensorTypes& wanted) {
  TensorTypes types;
  for (const Port& port : ports) {
    const TensorType open =
        types.size() < wanted.size() ? wanted[types.size()] : TensorType{Type::F32, -1};
    types.push_back({port.type.value_or(open.element),
                     port.shape ? static_cast<int>(port.shape->size()) : open.rank});
  }
  return types;
}

std::string ports_text(const std::vector<Port>& ports) {
  std::vector<std::string> texts;
  for (const Port& port : ports) texts.push_back(text_of(port));
  return listed(texts);
}

void require_type(const Graph& graph, const FunctionType& own, const FunctionType& wanted) {
  if (own.inputs == wanted.inputs && own.outputs == wanted.outputs) return;
  throw FileError("its signature is " + text_of(own) + ", and not " + text_of(wanted) +
                  "; it takes [" + ports_text(graph.inputs) + "] and gives [" +
                  ports_text(graph.outputs) + ']');
}

/// The shape that each input must have, given those that they do have. A symbol stands for the
/// first extent that has its name.
std::vector<Exprs> declared_shapes(const Graph& graph, const Tensors& inputs) {
  std::map<std::string, Expr> symbols;
  std::vector<Exprs> shapes;
  for (const Port& port : graph.inputs) {
    Exprs& shape = shapes.emplace_back(inputs[&port - graph.inputs.data()].shape);
    for (std::size_t axis = 0; port.shape && axis != shape.size(); ++axis) {
      const auto& [fixed, symbol] = (*port.shape)[axis];
      if (fixed) shape[axis] = index(*fixed);
      if (!fixed && !symbol.empty())
        shape[axis] = symbols.emplace(symbol, shape[axis]).first->second;
    }
  }
  return shapes;
}

/// A view of `given`, which fails when it runs unless that has the declared shape.
Tensor with_shape(const Port& port, const Tensor& given, const Exprs& shape) {
  if (is_same(given.shape, shape)) return given;
  const detail::Origin origin{detail::interned("input " + quote(port.name))};
  detail::Space space{shape, detail::variables(detail::Types(shape.size(), Type::I64))};
  const Expr fits = are_equal(given.shape, shape);
  const char* complaint = "its shape is {s}, but the model takes {s}, in which a symbolic extent "
                          "is that of the first input to name it";
  for (Expr& extent : space.extents) {
    extent = require_shape(origin, fits, extent, complaint, {given.shape, shape});
  }
  return {
      generate(origin, space, element_in(space, given.array)), shape, {}, space.extents[0] >= 0};
}

Tensors bound(const Graph& graph, Tensors inputs) {
  const std::vector<Exprs> shapes = declared_shapes(graph, inputs);
  for (std::size_t k = 0; k != inputs.size(); ++k)
    inputs[k] = with_shape(graph.inputs[k], inputs[k], shapes[k]);
  return inputs;
}

detail::ArrayExprs arrays_of(const Tensors& tensors) {
  detail::ArrayExprs arrays;
  for (const Tensor& tensor : tensors) arrays.push_back(tensor.array);
  return arrays;
}

} // namespace

LoadedModel open_model(const std::string& path, const UserOperators& operators) {
  return naming_file(path, [&] {
    const auto has_operator = [&](const Node& node) {
      return find_operator(node, operators) != nullptr || find_operator(node) != nullptr;
    };
    return LoadedModel{read_model(path, has_operator), operators};
  });
}

std::shared_ptr<const LoadedModel> load_model(const std::string& path, const FunctionType& type,
                                              const UserOperators& operators) {
  auto model = std::make_shared<const LoadedModel>(open_model(path, operators));
  naming_file(path, [&] {
    const Graph& graph = model->graph;
    FunctionType own{types_of(graph.inputs, type.inputs), types_of(graph.outputs, type.outputs)};
    require_type(graph, own, type);
    // Building the program once finds whatever else is wrong, now rather than at the first call.
    Tensors inputs;
    for (const auto [element, rank] : type.inputs)
      inputs.push_back(tensor_of(detail::array_parameter({element}, rank)));
    own.outputs.clear();
    for (const Tensor& output : trace_model(*model, bound(graph, inputs)))
      own.outputs.push_back(output.tensor_type());
    require_type(graph, own, type);
  });
  return model;
}

detail::ArrayExprs apply_model(const LoadedModel& model, const detail::ArrayExprs& inputs) {
  Tensors given;
  for (const detail::ArrayExpr& input : inputs) given.push_back(tensor_of(input));
  return arrays_of(trace_model(model, bound(model.graph, given)));
}

detail::ArrayExprs apply_model(const LoadedModel& model, const std::vector<HostTensor>& inputs,
                               Known known) {
  const std::vector<Port>& ports = model.graph.inputs;
  if (inputs.size() != ports.size()) {
    throw FileError("the model takes [" + ports_text(ports) +
                    "], but the number of inputs given is " + std::to_string(inputs.size()));
  }
  Tensors given;
  const auto mismatch = [&](std::size_t k) {
    return "the model takes " + text_of(ports[k]) + ", but was given " +
           facts_of(inputs[k].type).numpy_name + ' ' + text_of(inputs[k].storage->extents);
  };
  for (std::size_t k = 0; k != inputs.size(); ++k) {
    const std::size_t rank = inputs[k].storage->extents.size();
    if (inputs[k].type != ports[k].type || (ports[k].shape && ports[k].shape->size() != rank))
      throw FileError(mismatch(k));
    const bool is_constant = known == Known::Values && (rank == 0 || !is_float(inputs[k].type));
    given.push_back(tensor_of(inputs[k], is_constant));
  }
  if (known == Known::Declared) return apply_model(model, arrays_of(given));
  const std::vector<Exprs> shapes = declared_shapes(model.graph, given);
  for (std::size_t k = 0; k != inputs.size(); ++k)
    if (!is_same(given[k].shape, shapes[k])) throw ShapeError(mismatch(k));
  return arrays_of(trace_model(model, given));
}

std::optional<std::int64_t> Attributes::integer(const std::string& name) const {
  return node_->attribute<std::int64_t>(name);
}
std::optional<float> Attributes::real(const std::string& name) const {
  return node_->attribute<float>(name);
}
std::optional<std::string> Attributes::text(const std::string& name) const {
  return node_->attribute<std::string>(name);
}
std::optional<Integers> Attributes::integers(const std::string& name) const {
  return node_->attribute<Integers>(name);
}
std::optional<std::vector<float>> Attributes::reals(const std::string& name) const {
  return node_->attribute<std::vector<float>>(name);
}

} // namespace weft::onnx
