// Tensors that are made from attributes, or from the shapes of others.
#include <algorithm>
#include <cstring>

#include "onnx/operators/common.hpp"

namespace weft::onnx {
namespace {

template <class T>
Tensor constant_of(const std::vector<T>& values, const Integers& extents) {
  char* bytes = nullptr;
  const HostTensor host = allocate_tensor(detail::type_of<T>, extents, bytes);
  if (!values.empty()) std::memcpy(bytes, values.data(), values.size() * sizeof(T));
  return tensor_of(host, true);
}

Tensor constant(Call& call) {
  if (call.node().attributes.size() != 1) call.fail("it must have one attribute");
  if (const auto value = call.attribute<Weight>("value")) return tensor_of(**value, true);
  if (const auto one = call.attribute<float>("value_float")) return constant_of<float>({*one}, {});
  if (const auto one = call.attribute<std::int64_t>("value_int"))
    return constant_of<std::int64_t>({*one}, {});
  if (const auto list = call.attribute<std::vector<float>>("value_floats"))
    return constant_of(*list, {std::ssize(*list)});
  if (const auto list = call.attribute<Integers>("value_ints"))
    return constant_of(*list, {std::ssize(*list)});
  call.refuse("Weft has no strings or sparse tensors");
}

Tensor constant_of_shape(Call& call) {
  const auto given = call.attribute<Weight>("value");
  Expr value = given ? call.scalar(tensor_of(**given, true)) : number(Type::F32, 0);
  return call.generate(given ? (*given)->type : Type::F32, call.extents(0),
                       [&](const Exprs& /*at*/) { return value; });
}

Tensor range(Call& call) {
  call.ignore("stash_type"); // Halves are always worked on as floats.
  const Tensor& first = call.input(0, numbers);
  const Expr start = call.scalar(first);
  const Expr limit = call.scalar(call.input_like(1, first));
  const Expr step = call.scalar(call.input_like(2, first));
  call.require(step != 0, "its step is zero");
  const Type wide = is_float(first.type()) ? Type::F64 : Type::I64;
  const Expr distance = cast(wide, limit) - cast(wide, start);
  const Expr stride = cast(wide, pick(step != 0, step, like(step, 1)));
  const Expr count = wide == Type::F64
                         ? cast(Type::I64, compute(Op::Ceil, distance / stride))
                         : (distance + stride + pick(stride > 0, index(-1), index(1))) / stride;
  return call.generate(first.type(), {greatest(count, 0)}, [&](const Exprs& at) {
    return cast(wide, start) + cast(wide, at[0]) * stride;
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
