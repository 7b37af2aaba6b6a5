// A model that has been read, and what builds its program.
#pragma once

#include "onnx/graph.hpp"
#include "onnx/tensor.hpp"

namespace weft::onnx {

struct LoadedModel {
  Graph graph;
  UserOperators operators;
};

/// Reads a file, and checks that all its operators are known.
WEFT_API LoadedModel open_model(const std::string& path, const UserOperators& operators = {});

/// The outputs for inputs that fit the graph's.
Tensors trace_model(const LoadedModel& model, const Tensors& inputs);

/// How much of the inputs a program is built for.
enum class Known : std::uint8_t {
  Declared, ///< Only what the model says of them.
  Shapes,
  Values, ///< Also of scalars and small integer tensors, which may then be axes or shapes.
};

/// The same for inputs that are at hand.
WEFT_API detail::ArrayExprs apply_model(const LoadedModel& model,
                                        const std::vector<HostTensor>& inputs, Known known);

} // namespace weft::onnx
