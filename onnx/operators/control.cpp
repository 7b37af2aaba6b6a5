// Operators that pass values on.
#include <algorithm>

#include <weft/detail/algorithms.hpp>

#include "onnx/operators/common.hpp"

namespace weft::onnx {
namespace {

Tensors dropout(Call& call) {
  call.ignore("seed");
  const Tensor& x = call.input(0, floats);
  const Expr ratio = call.has(1) ? call.scalar(call.input(1, floats)) : number(Type::F32, 0.5);
  const Expr is_training = call.has(2) ? call.scalar(call.input(2, bools)) : number(Type::Bool, 0);
  if (known(!is_training || ratio == 0) != 1)
    call.refuse("it may be in training mode; export the model for inference");
  return {x, call.generate(Type::Bool, x.shape,
                           [](const Exprs& /*at*/) { return number(Type::Bool, 1); })};
}

/// The results of the one arm that can run. `problem` is the other's, and counts if that is taken.
Tensors only_arm(Call& call, Tensors outputs, const Expr& is_taken, std::string_view problem) {
  std::string format;
  for (const char letter : problem) format.append(letter == '{' ? 2 : 1, letter);
  call.require(is_taken, detail::interned(format));
  for (Tensor& output : outputs) output = call.generate(output.type(), output.shape, output);
  return outputs;
}

/// If the condition is known, the other arm is not built, and so may have other ranks.
Tensors branch(Call& call) {
  const Expr condition = call.scalar(call.input(0, bools));
  const auto first = call.required<std::shared_ptr<const Graph>>("then_branch");
  const auto second = call.required<std::shared_ptr<const Graph>>("else_branch");
  if (!first->inputs.empty() || !second->inputs.empty()) call.fail("its arms must have no inputs");
  if (first->outputs.size() != second->outputs.size() || first->outputs.empty())
    call.fail("its arms must have equally many outputs, and at least one");
  if (const auto holds = known(condition)) return call.trace(*holds != 0 ? *first : *second);

  Tensors if_true;
  Tensors if_false;
  try {
    if_true = call.trace(*first);
  } catch (const FailedCheck& error) {
    return only_arm(call, call.trace(*second), !condition, error.what());
  }
  try {
    if_false = call.trace(*second);
  } catch (const FailedCheck& error) {
    return only_arm(call, if_true, condition, error.what());
  }
  std::array<detail::ArrayExprs, 2> arms;
  for (std::size_t k = 0; k != if_true.size(); ++k) {
    if (if_true[k].type() != if_false[k].type()) call.fail("its arms give different types");
    if (if_true[k].rank() != if_false[k].rank())
      call.refuse("its arms give different ranks, and only running it tells which is taken");
    arms[0].push_back(if_true[k].array);
    arms[1].push_back(if_false[k].array);
  }
  Tensors outputs;
  for (const auto& array : branch(call.origin(), call.with_checks(condition), arms[0], arms[1])) {
    const std::size_t k = outputs.size();
    Tensor& output = outputs.emplace_back(tensor_of(array));
    // An extent that an arm works out might fail if the other is taken, so only numbers are kept.
    for (std::size_t axis = 0; axis != output.rank(); ++axis) {
      const Expr& extent = if_true[k].shape[axis];
      if (known(extent) && is_same(extent, if_false[k].shape[axis])) output.shape[axis] = extent;
    }
  }
  return outputs;
}

} // namespace

Table control_operators() {
  return {
      {"Dropout", dropout}, {"Identity", [](Call& call) { return call.input(0); }}, {"If", branch}};
}

} // namespace weft::onnx
