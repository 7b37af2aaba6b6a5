// Convolutions and pools: reductions over a window that slides along the axes after the first two.
#include <algorithm>

#include <weft/detail/powers.hpp>

#include "onnx/operators/common.hpp"

namespace weft::onnx {
namespace {

/// How a window slides along one axis.
struct Slide {
  Expr stride;
  Expr dilation;
  Expr before;
  Expr after;
};

/// An attribute with `count` numbers from `least` up, which is also what they are by default.
Exprs numbers_in(Call& call, const std::string& name, std::size_t count, std::int64_t least) {
  const Integers values = call.attribute<Integers>(name).value_or(Integers(count, least));
  const auto fits = [&](std::int64_t value) { return least <= value && value <= INT32_MAX; };
  if (values.size() != count || !std::ranges::all_of(values, fits)) {
    call.fail("its " + name + " must be " + std::to_string(count) + " numbers from " +
              std::to_string(least) + " to " + std::to_string(INT32_MAX));
  }
  return indices(values);
}

class Windows {
public:
  Windows(Call& call, const Tensor& x, Exprs kernel, bool rounds_up)
      : call_(call), x_(x), kernel_(std::move(kernel)) {
    const std::size_t count = kernel_.size();
    const Exprs strides = numbers_in(call, "strides", count, 1);
    const Exprs dilations = numbers_in(call, "dilations", count, 1);
    const Exprs pads = numbers_in(call, "pads", 2 * count, 0);
    const std::string mode =
        call.choice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"});
    for (std::size_t k = 0; k != count; ++k) {
      const Expr& length = x.shape[2 + k];
      const Expr& stride = strides[k];
      call.require(kernel_[k] > 0 && kernel_[k] <= INT32_MAX && length <= index(INT64_MAX / 4),
                   "a window of {s} cannot slide over shape {s}", {kernel_, x.shape});
      const Expr span = (kernel_[k] - 1) * dilations[k] + 1;
      Slide slide{stride, dilations[k], index(0), index(0)};
      if (mode == "NOTSET")
        std::tie(slide.before, slide.after) = std::tie(pads[k], pads[count + k]);
      if (mode.starts_with("SAME")) {
        const Expr total =
            greatest(((length + stride - 1) / stride - 1) * stride + span - length, 0);
        slide.before = (mode == "SAME_UPPER" ? total : total + 1) / 2;
        slide.after = total - slide.before;
      }
      // The stride is added first, so that a window that does not fit gives no positions.
      const Expr room = length + slide.before + slide.after - span + stride;
      call.require(room >= 0, "a window of {s} does not fit shape {s}", {kernel_, x.shape});
      Expr positions = room / stride;
      // A last window may hang over the end, but must not start in the padding there.
      if (rounds_up && mode == "NOTSET") {
        positions = (room + stride - 1) / stride;
        positions =
            pick((positions - 1) * stride >= length + slide.before, positions - 1, positions);
      }
      const Expr reach = (positions - 1) * stride + span - length - slide.before;
      borders_.push_back({2 + k, slide.before, greatest(reach, 0)});
      extents_.push_back(positions);
      slides_.push_back(slide);
    }
  }

  [[nodiscard]] const Exprs& kernel() const { return kernel_; }
  /// How many windows there are along each axis.
  [[nodiscard]] const Exprs& extents() const { return extents_; }
  [[nodiscard]] Exprs pooled_shape() const { return joined(part(x_.shape, 0, 2), extents_); }
  [[nodiscard]] const Slide& slide(std::size_t k) const { return slides_[k]; }

  /// The tensor, with `fill` wherever a window reaches beyond it.
  [[nodiscard]] Tensor padded_with(const Expr& fill) const {
    return padded(call_, x_, borders_, detail::Edge::Rule::Given, fill);
  }

  /// Where a tap of the window at the end of `at` lies in the padded tensor.
  [[nodiscard]] Exprs place(const Exprs& at, const Exprs& tap) const {
    Exprs position = part(at, at.size() - tap.size());
    for (std::size_t k = 0; k != tap.size(); ++k)
      position[k] = position[k] * slides_[k].stride + tap[k] * slides_[k].dilation;
    return position;
  }

  /// Combines `f` of each element of each window.
  [[nodiscard]] Tensor pool(Op op, const Expr& fill, const std::function<Expr(Expr)>& f) const {
    const Tensor source = padded_with(fill);
    return call_.reduce(op, pooled_shape(), kernel_, [&](const Exprs& at, const Exprs& tap) {
      return f(source(joined(part(at, 0, 2), place(at, tap))));
    });
  }

private:
  Call& call_;
  const Tensor& x_;
  Exprs kernel_;
  Exprs extents_;
  std::vector<Slide> slides_;
  std::vector<Border> borders_;
};

/// Groups get an axis of their own. The image then does not depend on the filter's index, so that
/// this is a contraction.
Tensor convolution(Call& call) {
  const Tensor& x = call.input(0, floats);
  const Tensor& weights = call.input_like(1, x);
  const Tensor* bias = call.has(2) ? &call.input_like(2, x) : nullptr;
  call.require_rank(x, 3);
  call.require_rank(weights, x.rank(), x.rank());
  const Exprs kernel = part(weights.shape, 2);
  if (const auto given = call.attribute<Integers>("kernel_shape")) {
    call.require(are_equal(numbers_in(call, "kernel_shape", kernel.size(), 1), kernel),
                 "its kernel_shape is not that of weights of shape {s}", {weights.shape});
  }
  const std::int64_t group_count = call.integer("group", 1);
  if (group_count < 1) call.fail("it must have at least one group");
  const Expr groups = index(group_count);
  const auto& [filters, channels] = std::tie(weights.shape[0], weights.shape[1]);
  call.require(x.shape[1] % groups == 0 && x.shape[1] / groups == channels && filters % groups == 0,
               "shape {s} does not fit weights of shape {s}", {x.shape, weights.shape});
  if (bias != nullptr) {
    call.require(are_equal(bias->shape, {filters}), "its bias has shape {s}, and not {s}",
                 {bias->shape, {filters}});
  }

  const Windows windows(call, x, kernel, false);
  const Tensor source = windows.padded_with(number(x.type(), 0));
  const Exprs outputs = group_count == 1 ? Exprs{filters} : Exprs{groups, filters / groups};
  const auto term = [&](const Exprs& at, const Exprs& inner) {
    const Exprs tap = part(inner, 1);
    const Expr filter = ravel(part(at, 1, 1 + outputs.size()), outputs);
    const Expr channel = group_count == 1 ? inner[0] : ravel({at[1], inner[0]}, {groups, channels});
    return multiplied(weights(joined({filter}, inner)),
                      source(joined({at[0], channel}, windows.place(at, tap))));
  };
  Tensor sums = call.reduce(Op::Add, joined(joined({x.shape[0]}, outputs), windows.extents()),
                            part(weights.shape, 1), term);
  if (group_count != 1)
    sums = reshaped(call, sums, joined({x.shape[0], filters}, windows.extents()));
  return call.generate(x.type(), sums.shape, [&](const Exprs& at) {
    return bias != nullptr ? sums(at) + (*bias)({at[1]}) : sums(at);
  });
}

Windows pool_windows(Call& call, const Tensor& x) {
  call.require_rank(x, 3);
  call.required<Integers>("kernel_shape");
  return {call, x, numbers_in(call, "kernel_shape", x.rank() - 2, 1), call.flag("ceil_mode")};
}

/// How many of a window's taps lie before `limit`, along one axis.
Expr taps_before(const Expr& limit, const Expr& start, const Expr& dilation, const Expr& taps) {
  return least((greatest(limit - start, 0) + dilation - 1) / dilation, taps);
}

/// For each window, the flat position in `x` of its first maximum.
Tensor positions_of_maxima(Call& call, const Tensor& x, const Windows& windows,
                           bool is_transposed) {
  const Exprs shape = windows.pooled_shape();
  const Exprs& kernel = windows.kernel();
  const Tensor source = windows.padded_with(lowest(x.type()));
  // Taps in the padding repeat the nearest one inside, so that none of them wins a tie.
  const auto inside = [&](const Exprs& at, const Expr& number) {
    Exprs tap = unravel(number, kernel);
    for (std::size_t k = 0; k != tap.size(); ++k) {
      const Slide& slide = windows.slide(k);
      const auto count = [&](const Expr& limit) {
        return taps_before(limit, at[2 + k] * slide.stride, slide.dilation, kernel[k]);
      };
      tap[k] = greatest(
          least(greatest(tap[k], count(slide.before)), count(slide.before + x.shape[2 + k]) - 1),
          0);
    }
    return windows.place(at, tap);
  };
  call.forget_elements();
  const Tensor taps =
      call.generate(working(x.type()), joined(shape, {product(kernel)}), [&](const Exprs& at) {
        return source(joined(part(at, 0, 2), inside(part(at, 0, x.rank()), at.back())));
      });
  const Tensor winners = positions_of(call, detail::Extreme::Greatest, taps, x.rank());
  return call.generate(Type::I64, shape, [&](const Exprs& at) {
    Exprs position = inside(at, winners(at));
    Exprs extents = part(x.shape, 2);
    for (std::size_t k = 0; k != position.size(); ++k)
      position[k] = position[k] - windows.slide(k).before;
    if (is_transposed) {
      std::ranges::reverse(position);
      std::ranges::reverse(extents);
    }
    Expr flat = at[0] * x.shape[1] + at[1];
    for (std::size_t k = 0; k != position.size(); ++k) flat = flat * extents[k] + position[k];
    return flat;
  });
}

Tensors max_pool(Call& call) {
  const Tensor& x = call.input(0, numbers);
  const Windows windows = pool_windows(call, x);
  const bool is_transposed = call.flag("storage_order");
  const Tensor y = call.convert(x.type(), windows.pool(Op::Max, lowest(x.type()), std::identity{}));
  if (call.node().outputs.size() < 2) return {y};
  return {y, positions_of_maxima(call, x, windows, is_transposed)};
}

Tensor average_pool(Call& call) {
  const Tensor& x = call.input(0, floats);
  const Windows windows = pool_windows(call, x);
  const bool counts_padding = call.flag("count_include_pad");
  const Tensor sums = windows.pool(Op::Add, number(x.type(), 0), std::identity{});
  return call.generate(x.type(), sums.shape, [&](const Exprs& at) {
    Expr count = index(1);
    for (std::size_t k = 0; k + 2 != x.rank(); ++k) {
      const Slide& slide = windows.slide(k);
      const auto before = [&](const Expr& limit) {
        return taps_before(limit, at[2 + k] * slide.stride, slide.dilation, windows.kernel()[k]);
      };
      const Expr end = slide.before + x.shape[2 + k];
      count =
          count * (counts_padding ? before(end + slide.after) : before(end) - before(slide.before));
    }
    return sums(at) / cast(sums.type(), count);
  });
}

/// The steps of the norm that the attribute `p` names.
struct Norm {
  explicit Norm(Call& call) : p(static_cast<double>(call.integer("p", 2))) {
    if (p < 1) call.fail("its p must be positive");
  }
  [[nodiscard]] Expr power(const Expr& x) const {
    return detail::derived::pow(compute(Op::Abs, x), like(x, p));
  }
  [[nodiscard]] Expr root(const Expr& sum) const {
    return p == 2 ? compute(Op::Sqrt, sum) : detail::derived::pow(sum, like(sum, 1 / p));
  }

  double p;
};

Tensor lp_pool(Call& call) {
  const Tensor& x = call.input(0, floats);
  const Norm norm(call);
  const Tensor sums = pool_windows(call, x).pool(
      Op::Add, number(x.type(), 0), [&](const Expr& each) { return norm.power(each); });
  return call.generate(x.type(), sums.shape, [&](const Exprs& at) { return norm.root(sums(at)); });
}

Reduction whole_images(Call& call, const Tensor& x) {
  call.require_rank(x, 2);
  return {call, x.shape, axes_between(2, x.rank())};
}

template <bool IsMean>
Tensor global_pool(Call& call) {
  const Tensor& x = call.input(0, floats);
  const Reduction over = whole_images(call, x);
  return over.finish(x.type(), true, IsMean ? over.mean(x) : over(Op::Max, x));
}

Tensor global_lp_pool(Call& call) {
  const Tensor& x = call.input(0, floats);
  const Norm norm(call);
  const Reduction over = whole_images(call, x);
  const Tensor sums = over(Op::Add, [&](const Exprs& at) { return norm.power(x(at)); });
  return over.finish(x.type(), true, [&](const Exprs& at) { return norm.root(sums(at)); });
}

} // namespace

Table window_operators() {
  return {{"AveragePool", average_pool},
          {"Conv", convolution},
          {"GlobalAveragePool", global_pool<true>},
          {"GlobalLpPool", global_lp_pool},
          {"GlobalMaxPool", global_pool<false>},
          {"LpPool", lp_pool},
          {"MaxPool", max_pool}};
}

} // namespace weft::onnx
