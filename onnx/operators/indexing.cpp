// The Gather and Scatter families. A negative index counts from the end, and one that is still
// outside its axis is an `IndexError`.
#include "onnx/operators/common.hpp"

namespace weft::onnx {
namespace {

using Mapping = std::function<Exprs(const Exprs& position)>;

Expr position_along(const Expr& given, const Expr& extent) {
  const Expr position = cast(Type::I64, given);
  // One that is outside either way stays as it is, for the message.
  return pick(position < 0 && position + extent >= 0, position + extent, position);
}

const Tensor& indices_of(Call& call) { return call.input(1, "i"); }

Tensor gathered(Call& call, const Exprs& shape, const Mapping& source) {
  const Tensor& x = call.input(0);
  return call.generate(x.type(), shape,
                       [&](const Exprs& at) { return x.checked(call.origin(), source(at)); });
}

Tensor scattered(Call& call, const Exprs& shape, const Mapping& target) {
  const Tensor& x = call.input(0);
  const Tensor& updates = call.input_like(2, x);
  call.require_rank(updates, shape.size(), shape.size());
  call.require(are_equal(updates.shape, shape), "its updates have shape {s}, and not {s}",
               {updates.shape, shape});
  const std::string how = call.choice("reduction", {"none", "add", "mul", "max", "min"});
  const Type type = working(x.type());
  Op op = how == "add" ? Op::Add : Op::Min;
  if (how == "max") op = Op::Max;
  if (how == "mul" && type != Type::Bool) op = Op::Mul;
  const Tensor defaults = call.generate(type, x.shape, x);
  const detail::Space space = call.space(shape);
  const auto result = permute(call.origin(), defaults.array, space, {updates(space.index)},
                              number(Type::Bool, 1), target(space.index),
                              how == "none" ? detail::keep_left({type}) : leafwise(op, {type}));
  call.forget_elements();
  return call.convert(x.type(), {result, x.shape});
}

Tensor gather(Call& call) {
  const Exprs& shape = call.input(0).shape;
  const Tensor& indices = indices_of(call);
  const std::size_t axis = call.axis(call.integer("axis", 0), shape.size());
  const std::size_t rest = axis + indices.rank();
  const Exprs result = joined(joined(part(shape, 0, axis), indices.shape), part(shape, axis + 1));
  return gathered(call, result, [&](const Exprs& at) {
    const Expr picked = position_along(indices(part(at, axis, rest)), shape[axis]);
    return joined(joined(part(at, 0, axis), {picked}), part(at, rest));
  });
}

/// Each index stands for its own position, but along one axis.
template <Tensor (*Build)(Call&, const Exprs&, const Mapping&)>
Tensor by_elements(Call& call) {
  const Tensor& x = call.input(0);
  const Tensor& indices = indices_of(call);
  call.require_rank(indices, x.rank(), x.rank());
  const std::size_t axis = call.axis(call.integer("axis", 0), x.rank());
  return Build(call, indices.shape, [&](const Exprs& at) {
    return with(at, axis, position_along(indices(at), x.shape[axis]));
  });
}

/// The last axis of the indices holds the first coordinates of a slice, after those of the batch.
template <Tensor (*Build)(Call&, const Exprs&, const Mapping&)>
Tensor by_coordinates(Call& call, std::size_t batch) {
  const Tensor& x = call.input(0);
  const Tensor& indices = indices_of(call);
  call.require_rank(indices, batch + 1);
  const std::size_t rank = indices.rank() - 1;
  const auto count = known(indices.shape.back());
  if (!count) call.refuse("the last extent of its indices must be known when the program is built");
  call.require_rank(x, batch + *count);
  call.require(are_equal(part(x.shape, 0, batch), part(indices.shape, 0, batch)),
               "shapes {s} and {s} have different batches", {x.shape, indices.shape});
  const Exprs shape = joined(part(indices.shape, 0, rank), part(x.shape, batch + *count));
  check_rank(shape.size(), call.node().label);
  return Build(call, shape, [&](const Exprs& at) {
    Exprs position = part(at, 0, batch);
    for (std::int64_t k = 0; k != *count; ++k) {
      const Expr coordinate = indices(joined(part(at, 0, rank), {index(k)}));
      position.push_back(position_along(coordinate, x.shape[batch + k]));
    }
    return joined(position, part(at, rank));
  });
}

Tensor gather_nd(Call& call) {
  const std::size_t batch = call.axis(call.integer("batch_dims", 0), call.input(0).rank());
  return by_coordinates<gathered>(call, batch);
}

} // namespace

Table indexing_operators() {
  return {{"Gather", gather},
          {"GatherElements", by_elements<gathered>},
          {"GatherND", gather_nd},
          {"ScatterElements", by_elements<scattered>},
          {"ScatterND", [](Call& call) { return by_coordinates<scattered>(call, 0); }}};
}

} // namespace weft::onnx
