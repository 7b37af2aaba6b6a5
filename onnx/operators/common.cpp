#include "onnx/operators/common.hpp"

#include <algorithm>
#include <numeric>

#include <weft/detail/views.hpp>

namespace weft::onnx {
namespace {

/// Where both shapes can be cut into groups of axes with equal sizes. The first cut is at their
/// starts, and the last at their ends.
std::vector<std::pair<std::size_t, std::size_t>> common_cuts(const Exprs& a, const Exprs& b) {
  std::vector<std::pair<std::size_t, std::size_t>> cuts{{0, 0}};
  for (std::size_t i = 1; i < a.size(); ++i) {
    for (std::size_t j = cuts.back().second + 1; j < b.size() && cuts.back().first != i; ++j)
      if (is_same(product(part(a, 0, i)), product(part(b, 0, j)))) cuts.emplace_back(i, j);
  }
  cuts.emplace_back(a.size(), b.size());
  return cuts;
}

} // namespace

Tensor map(Call& call, Kinds kinds, const std::function<Expr(const Expr&)>& f) {
  const Tensor& x = call.input(0, kinds);
  return call.generate(x.type(), x.shape, [&](const Exprs& at) { return f(x(at)); });
}

Tensor zip(Call& call, Type type, const Tensors& operands,
           const std::function<Expr(const Exprs&)>& f) {
  Exprs shape;
  for (const Tensor& operand : operands) shape = call.broadcast(shape, operand.shape);
  return call.generate(type, shape, [&](const Exprs& at) {
    Exprs elements;
    for (const Tensor& operand : operands) elements.push_back(operand.stretched(at, shape));
    return f(elements);
  });
}

Tensor in_groups(Call& call, const std::function<Tensor(Call&)>& build) {
  constexpr std::size_t group_size = 16;
  Tensors level{call.input(0)};
  for (std::size_t k = 1; k != call.input_count(); ++k)
    level.push_back(call.input_like(k, call.input(0)));
  do {
    Tensors next;
    for (std::size_t first = 0; first < level.size(); first += group_size) {
      std::vector<const Tensor*> operands;
      for (std::size_t k = first; k != std::min(first + group_size, level.size()); ++k)
        operands.push_back(&level[k]);
      Call group(call.node(), operands);
      next.push_back(build(group));
    }
    level = std::move(next);
  } while (level.size() > 1);
  return level.front();
}

/// Each group of axes is merged, and then split. Those that stay as they are thus keep plain
/// indices, and the gradient of either step is a view again.
Tensor reshaped(Call& call, const Tensor& x, const Exprs& shape) {
  if (shape.empty() || x.shape.empty()) {
    return call.generate(x.type(), shape, [&](const Exprs& /*at*/) {
      return x.checked(call.origin(), Exprs(x.rank(), index(0)));
    });
  }
  const auto cuts = common_cuts(x.shape, shape);
  const auto old_part = [&](std::size_t k) {
    return part(x.shape, cuts[k].first, cuts[k + 1].first);
  };
  const auto new_part = [&](const Exprs& list, std::size_t k) {
    return part(list, cuts[k].second, cuts[k + 1].second);
  };
  Exprs sizes;
  for (std::size_t k = 0; k + 1 != cuts.size(); ++k) sizes.push_back(product(old_part(k)));
  const auto merge = [&](const Exprs& at) {
    Exprs position;
    for (std::size_t k = 0; k != sizes.size(); ++k)
      position = joined(position, unravel(at[k], old_part(k)));
    return x(position);
  };
  if (sizes.size() == shape.size()) return call.generate(x.type(), shape, merge);
  const Tensor merged = sizes.size() == x.rank() ? x : call.generate(x.type(), sizes, merge);
  return call.generate(x.type(), shape, [&](const Exprs& at) {
    Exprs position;
    for (std::size_t k = 0; k != sizes.size(); ++k)
      position.push_back(ravel(new_part(at, k), new_part(shape, k)));
    return merged(position);
  });
}

Tensor sliced(Call& call, const Tensor& x, const std::vector<Stretch>& stretches) {
  Exprs shape = x.shape;
  for (const Stretch& each : stretches) shape[each.axis] = each.length;
  return call.generate(x.type(), shape, [&](Exprs at) {
    for (const auto& [axis, start, length, step] : stretches) at[axis] = at[axis] * step + start;
    return x(at);
  });
}

Tensor padded(Call& call, Tensor x, const std::vector<Border>& borders, detail::Edge::Rule rule,
              const Expr& fill) {
  detail::Edge edge{std::vector(x.rank(), rule)};
  if (rule == detail::Edge::Rule::Given)
    edge.given = [value = cast(x.type(), fill)](const Exprs& /*at*/) { return Exprs{value}; };
  for (const auto& [axis, before, after] : borders) {
    if (known(before) == 0 && known(after) == 0) continue;
    call.forget_elements();
    x = {pad(call.origin(), {x.array, edge}, static_cast<int>(axis), call.with_checks(before),
             after),
         with(x.shape, axis, x.shape[axis] + before + after)};
    call.require_valid(x.shape);
  }
  return x;
}

Tensor positions_of(Call& call, detail::Extreme wanted, const Tensor& rows, std::size_t axis) {
  call.forget_elements();
  return {position_of(call.origin(), wanted, rows.array, static_cast<int>(axis)),
          joined(part(rows.shape, 0, axis), part(rows.shape, axis + 1))};
}

Expr multiplied(const Expr& a, const Expr& b) {
  return compute(is_float(type_in(a)) ? Op::FusableMul : Op::Mul, a, b);
}

Reduction::Reduction(Call& call, Exprs shape, const Axes& axes)
    : call_(call), shape_(std::move(shape)), is_reduced_(shape_.size()) {
  for (const std::size_t axis : axes) is_reduced_[axis] = true;
}

Exprs Reduction::chosen(const Exprs& whole, bool is_reduced) const {
  Exprs some;
  for (std::size_t axis = 0; axis != whole.size(); ++axis)
    if (is_reduced_[axis] == is_reduced) some.push_back(whole[axis]);
  return some;
}

Tensor Reduction::operator()(Op op, const Call::Element& element) const {
  const auto term = [&](const Exprs& outer, const Exprs& inner) {
    Exprs position;
    auto next_outer = outer.begin();
    auto next_inner = inner.begin();
    for (const bool is_reduced : is_reduced_)
      position.push_back(is_reduced ? *next_inner++ : *next_outer++);
    return element(position);
  };
  return call_.reduce(op, kept(shape_), chosen(shape_, true), term);
}

Tensor Reduction::mean(const Call::Element& element) const {
  const Tensor sums = (*this)(Op::Add, element);
  const Expr divisor = cast(sums.type(), is_float(sums.type()) ? count() : greatest(count(), 1));
  return call_.generate(sums.type(), sums.shape,
                        [&](const Exprs& at) { return sums(at) / divisor; });
}

Tensor Reduction::finish(Type type, bool keeps_rank, const Call::Element& f) const {
  if (!keeps_rank) return call_.generate(type, kept(shape_), f);
  Exprs shape = shape_;
  for (std::size_t axis = 0; axis != shape.size(); ++axis)
    if (is_reduced_[axis]) shape[axis] = index(1);
  return call_.generate(type, shape, [&](const Exprs& at) { return f(kept(at)); });
}

Axes axes_between(std::size_t first, std::size_t limit) {
  Axes axes(limit - first);
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

} // namespace weft::onnx
