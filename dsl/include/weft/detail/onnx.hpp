// The untyped side of ONNX models, which is in libweft-onnx.so.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include <weft/detail/handle.hpp>
#include <weft/detail/type.hpp>

namespace weft::onnx {

class Attributes;
struct LoadedModel;
struct Node; // NOLINT(bugprone-forward-declaration-namespace): it is not the IR's.

struct TensorType {
  detail::Type element;
  int rank;

  friend bool operator==(TensorType, TensorType) = default;
};
using TensorTypes = std::vector<TensorType>;

struct FunctionType {
  TensorTypes inputs;
  TensorTypes outputs;
};

struct UserOperator {
  FunctionType type;
  std::function<detail::ArrayExprs(const detail::ArrayExprs&, const Attributes&)> build;
};
using UserOperators = std::map<std::string, UserOperator>;

WEFT_API std::shared_ptr<const LoadedModel>
load_model(const std::string& path, const FunctionType& type, const UserOperators& operators);
WEFT_API detail::ArrayExprs apply_model(const LoadedModel& model, const detail::ArrayExprs& inputs);

} // namespace weft::onnx
