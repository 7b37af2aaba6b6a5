// Views that keep every element, and change the shape.
#include <algorithm>

#include "onnx/operators/common.hpp"

namespace weft::onnx {
namespace {

/// Takes out of `all` those of `some` that it has, and returns the rest of `some`.
Exprs cancel(Exprs& all, const Exprs& some) {
  Exprs rest;
  for (const Expr& factor : some) {
    const auto found = std::ranges::find(all, factor.get(), &Expr::get);
    if (found == all.end()) {
      rest.push_back(factor);
    } else {
      all.erase(found);
    }
  }
  return rest;
}

/// What is left of the size of `whole` for one more axis. Factors cancel where they can, so that a
/// symbolic batch stays recognisable.
Expr remaining_extent(const Exprs& whole, const Exprs& others) {
  detail::Factors above = factors_of(whole);
  const detail::Factors below = factors_of(others);
  if (below.number > 0 && above.number % below.number == 0 &&
      cancel(above.others, below.others).empty())
    return product(above.others) * index(above.number / below.number);
  return product(whole) / greatest(product(others), 1);
}

/// Whether `wanted` is made of the factors of `shape`. It is then an extent, and not a code.
bool is_made_of(const Expr& wanted, const Exprs& shape) {
  detail::Factors all = factors_of(shape);
  const detail::Factors own = detail::factors_of({wanted});
  return own.number > 0 && cancel(all.others, own.others).empty();
}

Tensor reshape(Call& call) {
  const Tensor& x = call.input(0);
  const Exprs wanted = call.extents(1);
  const bool copies_zeros = !call.flag("allowzero");
  // The axes that are copied count on neither side, so that an empty one leaves -1 its meaning.
  Exprs whole = x.shape;
  Exprs others = wanted;
  Exprs shape = wanted;
  Exprs is_open;
  Expr open_count = index(0);
  for (std::size_t axis = 0; axis != wanted.size(); ++axis) {
    const bool is_extent = is_made_of(wanted[axis], x.shape);
    is_open.push_back(is_extent ? number(Type::Bool, 0) : wanted[axis] == -1);
    open_count = open_count + cast(Type::I64, is_open[axis]);
    others[axis] = pick(is_open[axis], index(1), others[axis]);
    if (is_extent || !copies_zeros || axis >= x.rank()) continue;
    const Expr is_copied = wanted[axis] == 0;
    shape[axis] = pick(is_copied, x.shape[axis], wanted[axis]);
    whole[axis] = pick(is_copied, index(1), whole[axis]);
    others[axis] = pick(is_copied, index(1), others[axis]);
  }
  call.require(open_count <= 1, "shape {s} has -1 more than once", {wanted});
  for (std::size_t axis = 0; axis != shape.size(); ++axis)
    shape[axis] = pick(is_open[axis], remaining_extent(whole, others), shape[axis]);
  call.require(product(shape) == product(x.shape), "shape {s} cannot become {s}",
               {x.shape, wanted});
  return reshaped(call, x, shape);
}

Tensor flatten(Call& call) {
  const Tensor& x = call.input(0);
  const std::int64_t given = call.integer("axis", 1);
  const std::size_t axis = given == std::ssize(x.shape) ? x.rank() : call.axis(given, x.rank());
  return reshaped(call, x, {product(part(x.shape, 0, axis)), product(part(x.shape, axis))});
}

Tensor squeeze(Call& call) {
  const Tensor& x = call.input(0);
  Axes axes = call.has(1) ? call.axes(call.known_list(1), x.rank()) : Axes();
  for (std::size_t axis = 0; !call.has(1) && axis != x.rank(); ++axis) {
    if (!known(x.shape[axis]))
      call.refuse("it names no axes, so the rank of its result depends on a symbolic extent");
    if (known(x.shape[axis]) == 1) axes.push_back(axis);
  }
  for (const std::size_t axis : axes)
    call.require(x.shape[axis] == 1, "shape {s} is not 1 along an axis to remove", {x.shape});
  return reshaped(call, x, Reduction(call, x.shape, axes).kept(x.shape));
}

Tensor unsqueeze(Call& call) {
  const Tensor& x = call.input(0);
  const Integers given = call.known_list(1);
  check_rank(x.rank() + given.size(), call.node().label);
  Axes axes = call.axes(given, x.rank() + given.size());
  std::ranges::sort(axes);
  Exprs shape = x.shape;
  for (const std::size_t axis : axes) shape.insert(shape.begin() + axis, index(1));
  return reshaped(call, x, shape);
}

Tensor transpose(Call& call) {
  const Tensor& x = call.input(0);
  Axes order = axes_between(0, x.rank());
  std::ranges::reverse(order);
  if (const auto given = call.attribute<Integers>("perm")) order = call.axes(*given, x.rank());
  if (order.size() != x.rank()) call.fail("its permutation must name every axis");
  Exprs shape;
  for (const std::size_t axis : order) shape.push_back(x.shape[axis]);
  return call.generate(x.type(), shape, [&](const Exprs& at) {
    Exprs position = at;
    for (std::size_t k = 0; k != order.size(); ++k) position[order[k]] = at[k];
    return x(position);
  });
}

Tensor expand(Call& call) {
  const Tensor& x = call.input(0);
  const Exprs shape = call.broadcast(x.shape, call.extents(1));
  return call.generate(x.type(), shape, [&](const Exprs& at) { return x.stretched(at, shape); });
}

Tensor tile(Call& call) {
  const Tensor& x = call.input(0);
  const Exprs counts = call.list(1);
  if (counts.size() != x.rank()) call.fail("it must have a count for each axis");
  call.require_valid(joined(x.shape, counts));
  Exprs shape = x.shape;
  for (std::size_t axis = 0; axis != x.rank(); ++axis) shape[axis] = shape[axis] * counts[axis];
  return call.generate(x.type(), shape, [&](Exprs at) {
    for (std::size_t axis = 0; axis != x.rank(); ++axis)
      if (known(counts[axis]) != 1) at[axis] = at[axis] % greatest(x.shape[axis], 1);
    return x(at);
  });
}

} // namespace

Table shape_operators() {
  return {{"Expand", expand},      {"Flatten", flatten}, {"Reshape", reshape},
          {"Squeeze", squeeze},    {"Tile", tile},       {"Transpose", transpose},
          {"Unsqueeze", unsqueeze}};
}

} // namespace weft::onnx
