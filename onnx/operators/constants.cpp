// Tensors that are made from attributes, or from the shapes of others.
#include <algorithm>

#include "onnx/operators/common.hpp"

namespace weft::onnx {
namespace {

/// The reader has made a tensor of plain numbers.
Tensor constant(Call& call) {
  if (call.node().attributes.size() != 1) call.fail("it must have one attribute");
  if (const auto value = call.attribute<Weight>("value")) return tensor_of(**value, true);
  call.refuse("Weft has no strings or sparse tensors");
}

Tensor constant_of_shape(Call& call) {
  const auto given = call.attribute<Weight>("value");
  Expr value = given ? call.scalar(tensor_of(**given, true)) : number(Type::F32, 0);
  return call.generate(given ? (*given)->type : Type::F32, call.extents(0),
                       [&](const Exprs& /*at*/) { return value; });
}

/// Integers are compared as unsigned, where the distance between any two fits.
Expr count_between(const Expr& start, const Expr& limit, const Expr& step) {
  if (is_float(type_in(step)))
    return greatest(cast(Type::I64, compute(Op::Ceil, (limit - start) / step)), 0);
  const auto apart = [&](const Expr& low, const Expr& high) {
    const Expr distance = cast(Type::U64, high) - cast(Type::U64, low);
    return pick(step > 0, distance, -distance);
  };
  const Expr count = (apart(start, limit) - 1) / greatest(apart(like(step, 0), step), 1) + 1;
  return pick(pick(step > 0, start < limit, limit < start), cast(Type::I64, count), index(0));
}

Tensor range(Call& call) {
  call.ignore("stash_type"); // Halves are always worked on as floats.
  const Tensor& first = call.input(0, numbers);
  const Expr start = call.scalar(first);
  const Expr limit = call.scalar(call.input_like(1, first));
  const Expr step = call.scalar(call.input_like(2, first));
  call.require(step != 0, "its step is zero");
  const Type wide = is_float(first.type()) ? Type::F64 : Type::I64;
  return call.generate(first.type(), {count_between(start, limit, step)}, [&](const Exprs& at) {
    return cast(wide, start) + cast(wide, at[0]) * cast(wide, step);
  });
}

Tensor shape(Call& call) {
  const Exprs& all = call.input(0).shape;
  call.use_only_shape_of(0);
  const auto rank = std::ssize(all);
  const auto clamped = [&](std::int64_t axis) {
    return std::clamp<std::int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  const std::int64_t first = clamped(call.integer("start", 0));
  const Exprs extents = part(all, first, std::max(first, clamped(call.integer("end", rank))));
  return call.generate(Type::I64, {index(std::ssize(extents))}, [&](const Exprs& at) {
    Expr extent = index(0);
    for (int k = 0; k != std::ssize(extents); ++k) extent = pick(at[0] == k, extents[k], extent);
    return extent;
  });
}

Tensor size(Call& call) {
  Expr count = product(call.input(0).shape);
  call.use_only_shape_of(0);
  return call.generate(Type::I64, {}, [&](const Exprs& /*at*/) { return count; });
}

} // namespace

Table constant_operators() {
  return {{"Constant", constant},
          {"ConstantOfShape", constant_of_shape},
          {"Range", range},
          {"Shape", shape},
          {"Size", size}};
}

} // namespace weft::onnx
