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

/// The same for inputs that are at hand. If `are_constant`, the scalars and the small integer
/// tensors among them count as constants, and so may be axes or shapes.
WEFT_API detail::ArrayExprs apply_model(const LoadedModel& model,
                                        const std::vector<HostTensor>& inputs, bool are_constant);

} // namespace weft::onnx
