// Operators that pass along axes: the Reduce family, searches, sums and softmax.
#include <weft/detail/algorithms.hpp>
#include <weft/detail/derivative.hpp>
#include <weft/detail/derived.hpp>
#include <weft/detail/sort.hpp>

#include "onnx/operators/common.hpp"

namespace weft::onnx {
namespace {

using Unary = Expr (*)(const Expr&);

Expr same(const Expr& x) { return x; }
Expr magnitude(const Expr& x) { return compute(Op::Abs, x); }
Expr square(const Expr& x) { return x * x; }
Expr real_square(const Expr& x) { return square(as_real(x)); }
Expr root(const Expr& x) { return compute(Op::Sqrt, x); }
Expr logarithm(const Expr& x) { return compute(Op::Log, x); }

/// Older operator sets have the axes in an attribute, and newer ones in an operand.
Reduction reduction_of(Call& call) {
  const Tensor& x = call.input(0);
  const Integers given =
      call.has(1) ? call.known_list(1) : call.attribute<Integers>("axes").value_or(Integers());
  const bool takes_all = !call.flag("noop_with_empty_axes") && given.empty();
  return {call, x.shape, takes_all ? axes_between(0, x.rank()) : call.axes(given, x.rank())};
}

template <Op Operation, Unary Before = same, Unary After = same>
Tensor reduce(Call& call) {
  const Tensor& x =
      call.input(0, Operation == Op::Min || Operation == Op::Max ? any_kind : numbers);
  const Reduction over = reduction_of(call);
  const Tensor totals = over(Operation, [&](const Exprs& at) { return Before(x(at)); });
  return over.finish(x.type(), call.flag("keepdims", true),
                     [&](const Exprs& at) { return After(totals(at)); });
}

Tensor reduce_mean(Call& call) {
  const Tensor& x = call.input(0, numbers);
  const Reduction over = reduction_of(call);
  const Type wide = is_signed(x.type()) ? Type::I64 : Type::U64;
  const Tensor means =
      over.mean([&](const Exprs& at) { return is_float(x.type()) ? x(at) : cast(wide, x(at)); });
  return over.finish(x.type(), call.flag("keepdims", true), means);
}

/// The sums of exponentials, with each row's maximum taken out so that none overflows.
struct Exponentials {
  Exponentials(Call& call, const Tensor& x, const Reduction& over) : x(x), over(over) {
    peaks = over(Op::Max, [&](const Exprs& at) { return as_real(x(at)); });
    peaks.array = stop_gradient(call.origin(), peaks.array);
    powers = call.generate(peaks.type(), x.shape,
                           [&](const Exprs& at) { return compute(Op::Exp, shifted(at)); });
    sums = over(Op::Add, powers);
  }

  [[nodiscard]] Expr shift(const Exprs& row) const {
    const Expr peak = peaks(row);
    return pick(detail::derived::isinf(peak), like(peak, 0), peak);
  }
  [[nodiscard]] Expr shifted(const Exprs& at) const {
    return as_real(x(at)) - shift(over.kept(at));
  }

  const Tensor& x;
  const Reduction& over;
  Tensor peaks;
  Tensor powers;
  Tensor sums;
};

Tensor reduce_log_sum_exp(Call& call) {
  const Tensor& x = call.input(0, numbers);
  const Reduction over = reduction_of(call);
  const Exponentials all(call, x, over);
  return over.finish(x.type(), call.flag("keepdims", true),
                     [&](const Exprs& at) { return logarithm(all.sums(at)) + all.shift(at); });
}

template <bool IsLogarithm>
Tensor softmax(Call& call) {
  const Tensor& x = call.input(0, floats);
  const Reduction over(call, x.shape, {call.axis(call.integer("axis", -1), x.rank())});
  const Exponentials all(call, x, over);
  const Tensor scales = over.finish(all.sums.type(), false, [&](const Exprs& at) {
    return IsLogarithm ? logarithm(all.sums(at)) : all.sums(at);
  });
  return call.generate(x.type(), x.shape, [&](const Exprs& at) {
    const Expr scale = scales(over.kept(at));
    return IsLogarithm ? all.shifted(at) - scale : all.powers(at) / scale;
  });
}

template <detail::Extreme Wanted>
Tensor arg_extreme(Call& call) {
  const Tensor& x = call.input(0, numbers);
  const std::size_t axis = call.axis(call.integer("axis", 0), x.rank());
  const bool is_from_end = call.flag("select_last_index");
  const auto turned = [&](const Expr& i) { return is_from_end ? x.shape[axis] - 1 - i : i; };
  const Tensor rows = call.generate(working(x.type()), x.shape, [&](const Exprs& at) {
    return x(with(at, axis, turned(at[axis])));
  });
  const Reduction over(call, x.shape, {axis});
  const Tensor found = positions_of(call, Wanted, rows, axis);
  return over.finish(Type::I64, call.flag("keepdims", true),
                     [&](const Exprs& at) { return turned(found(at)); });
}

Tensor hardmax(Call& call) {
  const Tensor& x = call.input(0, floats);
  const std::size_t axis = call.axis(call.integer("axis", -1), x.rank());
  const Reduction over(call, x.shape, {axis});
  // An empty row has no maximum, so it gets an element.
  const Tensor rows = call.generate(
      working(x.type()), with(x.shape, axis, greatest(x.shape[axis], 1)), [&](const Exprs& at) {
        return pick(x.shape[axis] > 0, x.checked(call.origin(), at), number(working(x.type()), 0));
      });
  const Tensor found = positions_of(call, detail::Extreme::Greatest, rows, axis);
  return call.generate(x.type(), x.shape,
                       [&](const Exprs& at) { return found(over.kept(at)) == at[axis]; });
}

template <Op Operation>
Tensor cumulative(Call& call) {
  using detail::From;
  using detail::ScanKind;
  const Tensor& x = call.input(0, numbers);
  const Integers given = call.known_list(1);
  if (given.size() != 1) call.fail("it must have one axis");
  const bool is_exclusive = call.flag("exclusive");
  const Type type = working(x.type());
  const detail::Accumulation how{
      static_cast<int>(call.axis(given[0], x.rank())),
      call.flag("reverse") ? From::Right : From::Left,
      [](const Exprs& a, const Exprs& b) { return Exprs{apply(Operation, a[0], b[0])}; },
      is_exclusive ? Exprs{number(type, Operation == Op::Mul ? 1 : 0)} : Exprs(), true};
  const auto totals = scan(call.origin(), is_exclusive ? ScanKind::Pre : ScanKind::Inclusive, how,
                           call.convert(type, x).array);
  call.forget_elements();
  return call.convert(x.type(), {totals[0], x.shape});
}

Tensors top_k(Call& call) {
  call.ignore("sorted"); // Any order will do if it is not set.
  const Tensor& x = call.input(0, numbers);
  const Expr count = cast(Type::I64, call.scalar(call.input(1, integers)));
  const std::size_t axis = call.axis(call.integer("axis", -1), x.rank());
  call.require(count >= 0 && count <= x.shape[axis], "shape {s} has no {s} elements on its axis",
               {x.shape, {count}});
  const Exprs shape = with(x.shape, axis, count);
  const auto along = static_cast<int>(axis);
  const Tensor order{call.flag("largest", true) ? top_k(call.origin(), count, x.array, along)[1]
                                                : argsort(call.origin(), x.array, along),
                     shape};
  call.forget_elements();
  const auto value = [&](const Exprs& at) {
    return x.checked(call.origin(), with(at, axis, order(at)));
  };
  return {call.generate(x.type(), shape, value), call.generate(Type::I64, shape, order)};
}

} // namespace

Table reduction_operators() {
  return {
      {"ArgMax", arg_extreme<detail::Extreme::Greatest>},
      {"ArgMin", arg_extreme<detail::Extreme::Least>},
      {"CumProd", cumulative<Op::Mul>},
      {"CumSum", cumulative<Op::Add>},
      {"Hardmax", hardmax},
      {"LogSoftmax", softmax<true>},
      {"ReduceL1", reduce<Op::Add, magnitude>},
      {"ReduceL2", reduce<Op::Add, real_square, root>},
      {"ReduceLogSum", reduce<Op::Add, as_real, logarithm>},
      {"ReduceLogSumExp", reduce_log_sum_exp},
      {"ReduceMax", reduce<Op::Max>},
      {"ReduceMean", reduce_mean},
      {"ReduceMin", reduce<Op::Min>},
      {"ReduceProd", reduce<Op::Mul>},
      {"ReduceSum", reduce<Op::Add>},
      {"ReduceSumSquare", reduce<Op::Add, square>},
      {"Softmax", softmax<false>},
      {"TopK", top_k},
  };
}

} // namespace weft::onnx
