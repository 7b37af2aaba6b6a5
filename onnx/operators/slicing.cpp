// Views that take parts of tensors, join them, or add borders.
#include "onnx/operators/common.hpp"

namespace weft::onnx {
namespace {

/// The axes that an optional operand names, or else the first `count`.
Axes axes_or_first(Call& call, std::size_t k, std::size_t count, std::size_t rank) {
  if (call.has(k)) return call.axes(call.known_list(k), rank);
  if (count > rank) call.fail("it has more bounds than its input has axes");
  return axes_between(0, count);
}

Tensor join_along(Call& call, std::size_t axis) {
  const Tensor& first = call.input(0);
  Exprs starts{index(0)};
  for (std::size_t k = 0; k != call.input_count(); ++k) {
    const Tensor& x = call.input(k);
    call.require_rank(x, first.rank(), first.rank());
    call.require(are_equal(with(x.shape, axis, first.shape[axis]), first.shape),
                 "shapes {s} and {s} differ along another axis", {first.shape, x.shape});
    starts.push_back(starts.back() + x.shape[axis]);
    call.require(starts.back() >= 0, "its result is too long");
  }
  return call.generate(first.type(), with(first.shape, axis, starts.back()), [&](const Exprs& at) {
    const auto from = [&](std::size_t k) {
      return call.input(k).checked(call.origin(), with(at, axis, at[axis] - starts[k]));
    };
    Expr element = from(0);
    for (std::size_t k = 1; k != call.input_count(); ++k)
      element = pick(at[axis] < starts[k], element, from(k));
    return element;
  });
}

Tensor concat(Call& call) {
  const std::size_t axis = call.axis(call.required<std::int64_t>("axis"), call.input(0).rank());
  return in_groups(call, [&](Call& group) { return join_along(group, axis); });
}

Tensors split(Call& call) {
  const Tensor& x = call.input(0);
  const std::size_t axis = call.axis(call.integer("axis", 0), x.rank());
  const auto count = std::ssize(call.node().outputs);
  const Expr& whole = x.shape[axis];
  const auto parts = call.attribute<std::int64_t>("num_outputs");
  Exprs lengths = call.has(1) ? call.list(1) : Exprs();
  if (count == 0 || parts.value_or(count) != count || (call.has(1) && std::ssize(lengths) != count))
    call.fail("it must have an output for each part");
  // Only with `num_outputs` may the last parts be shorter.
  const Expr each = (whole + index(parts ? count - 1 : 0)) / index(count);
  for (std::int64_t k = 0; !call.has(1) && k != count; ++k)
    lengths.push_back(parts ? greatest(least(each, whole - each * index(k)), 0) : each);

  Exprs starts{index(0)};
  Expr fits = number(Type::Bool, 1);
  for (const Expr& length : lengths) {
    fits = fits && length >= 0 && length <= whole - starts.back();
    starts.push_back(starts.back() + length);
  }
  call.require(fits && starts.back() == whole, "its parts do not add up to an axis of shape {s}",
               {x.shape});
  Tensors outputs;
  for (std::int64_t k = 0; k != count; ++k)
    outputs.push_back(sliced(call, x, {{axis, starts[k], lengths[k]}}));
  return outputs;
}

Stretch stretch_of(std::size_t axis, const Expr& extent, Expr start, Expr end, const Expr& step) {
  // Exporters write "to the end" as the greatest integer. The extent then stays recognisable.
  if (known(start) == 0 && known(step) == 1 && (known(end) == INT64_MAX || is_same(end, extent)))
    return {axis, start, extent};
  const Expr is_forward = step > 0;
  const Expr last = pick(is_forward, extent, extent - 1);
  const auto clamped = [&](const Expr& bound, const Expr& lowest) {
    return least(greatest(pick(bound < 0, bound + extent, bound), lowest), last);
  };
  start = clamped(start, index(0));
  end = clamped(end, pick(is_forward, index(0), index(-1)));
  const Expr distance = pick(is_forward, end - start, start - end);
  const Expr stride = greatest(pick(is_forward, step, -greatest(step, index(-INT64_MAX))), 1);
  return {axis, start, pick(distance > 0, (distance - 1) / stride + 1, index(0)), step};
}

Tensor slice(Call& call) {
  const Tensor& x = call.input(0);
  const Exprs starts = call.list(1);
  const Exprs ends = call.list(2);
  const Axes axes = axes_or_first(call, 3, starts.size(), x.rank());
  const Exprs steps = call.has(4) ? call.list(4) : Exprs(starts.size(), index(1));
  if (ends.size() != starts.size() || axes.size() != starts.size() || steps.size() != starts.size())
    call.fail("its starts, ends, axes and steps must be equally many");
  std::vector<Stretch> stretches;
  for (std::size_t k = 0; k != axes.size(); ++k) {
    call.require(steps[k] != 0, "a step is zero");
    stretches.push_back(stretch_of(axes[k], x.shape[axes[k]], starts[k], ends[k], steps[k]));
  }
  return sliced(call, x, stretches);
}

/// A negative count crops, and does so first.
Tensor pad(Call& call) {
  using Rule = detail::Edge::Rule;
  const Tensor& x = call.input(0);
  const Exprs counts = call.list(1);
  const Expr fill = call.has(2) ? call.scalar(call.input_like(2, x)) : number(x.type(), 0);
  const Axes axes = axes_or_first(call, 3, x.rank(), x.rank());
  if (counts.size() != 2 * axes.size()) call.fail("it must have two counts for each axis");
  const std::string mode = call.choice("mode", {"constant", "edge", "reflect", "wrap"});
  Rule rule = mode == "constant" ? Rule::Given : Rule::Wrap;
  if (mode == "edge" || mode == "reflect") rule = mode == "edge" ? Rule::Clamp : Rule::Mirror;

  std::vector<Stretch> kept;
  std::vector<Border> borders;
  for (std::size_t k = 0; k != axes.size(); ++k) {
    const Expr& extent = x.shape[axes[k]];
    const auto& [before, after] = std::tie(counts[k], counts[k + axes.size()]);
    const Expr length = extent + least(before, 0) + least(after, 0);
    call.require(before >= -extent && after >= -extent && length >= 0,
                 "it crops more than shape {s} has", {x.shape});
    kept.push_back({axes[k], -least(before, 0), length});
    borders.push_back({axes[k], greatest(before, 0), greatest(after, 0)});
  }
  return padded(call, sliced(call, x, kept), borders, rule, fill);
}

Tensor triangle(Call& call) {
  const Tensor& x = call.input(0);
  call.require_rank(x, 2);
  const bool is_upper = call.flag("upper", true);
  const Expr offset =
      call.has(1) ? cast(Type::I64, call.scalar(call.input(1, integers))) : index(0);
  return call.generate(x.type(), x.shape, [&](const Exprs& at) {
    const Expr diagonal = at.back() - at[at.size() - 2];
    const Expr element = x(at);
    return pick(is_upper ? diagonal >= offset : diagonal <= offset, element, like(element, 0));
  });
}

} // namespace

Table slicing_operators() {
  return {
      {"Concat", concat}, {"Pad", pad}, {"Slice", slice}, {"Split", split}, {"Trilu", triangle}};
}

} // namespace weft::onnx
