// Arithmetic, comparisons, logic and conversions.
#include <weft/detail/derived.hpp>
#include <weft/detail/powers.hpp>

#include "onnx/operators/common.hpp"

namespace weft::onnx {
namespace {

namespace derived = detail::derived;
using Binary = std::function<Expr(const Expr&, const Expr&)>;

template <Op Operation, const Kinds& Allowed = floats>
Tensor unary(Call& call) {
  return map(call, Allowed, [](const Expr& x) { return compute(Operation, x); });
}

/// Of two operands of one type, which is also the result's unless another is given.
Tensor pairwise(Call& call, Kinds kinds, const Binary& f, std::optional<Type> type = {}) {
  const Tensor& a = call.input(0, kinds);
  return zip(call, type.value_or(a.type()), {a, call.input_like(1, a)},
             [&](const Exprs& x) { return f(x[0], x[1]); });
}

template <Op Operation, const Kinds& Allowed = numbers>
Tensor binary(Call& call) {
  return pairwise(call, Allowed, [](auto& a, auto& b) { return compute(Operation, a, b); });
}

template <Op Operation, bool IsSwapped = false>
Tensor comparison(Call& call) {
  const auto compare = [](const Expr& a, const Expr& b) {
    return IsSwapped ? compute(Operation, b, a) : compute(Operation, a, b);
  };
  return pairwise(call, Operation == Op::Eq ? any_kind : numbers, compare, Type::Bool);
}

/// Of all the operands, in their working type.
Tensor combined(Call& call, Op op) {
  call.input(0, numbers);
  return in_groups(call, [&](Call& group) {
    Tensors operands;
    for (std::size_t k = 0; k != group.input_count(); ++k) operands.push_back(group.input(k));
    return zip(group, working(operands[0].type()), operands, [&](const Exprs& x) {
      Expr total = x[0];
      for (std::size_t k = 1; k != x.size(); ++k) total = compute(op, total, x[k]);
      return total;
    });
  });
}

template <Op Operation>
Tensor variadic(Call& call) {
  return call.convert(call.input(0).type(), combined(call, Operation));
}

Tensor mean(Call& call) {
  const Tensor sums = combined(call, Op::Add);
  const auto count = static_cast<double>(call.input_count());
  return call.generate(call.input(0, floats).type(), sums.shape,
                       [&](const Exprs& at) { return sums(at) / count; });
}

/// By squaring, so it is exact, and wraps. A negative power is truncated, as a quotient is.
Expr integer_power(const Expr& base, const Expr& exponent) {
  const Exprs state = detail::variables({type_in(base), type_in(base), Type::U64});
  const auto& [total, square, rest] = std::tie(state[0], state[1], state[2]);
  const Expr is_odd = compute(Op::And, rest, like(rest, 1)) != 0;
  const Expr is_negative = exponent < 0;
  const Expr count = cast(Type::U64, pick(is_negative, -exponent, exponent));
  const Expr power = repeat_while(state, {like(base, 1), base, count}, rest != 0,
                                  {pick(is_odd, total * square, total), square * square,
                                   compute(Op::Shr, rest, like(rest, 1))})[0];
  return pick(is_negative && compute(Op::Abs, base) != 1, like(base, 0), power);
}

Tensor power(Call& call) {
  const Tensor& base = call.input(0, numbers);
  const Tensor& exponent = call.input(1, numbers);
  // A `float` would round an odd exponent of 32 bits to an even one.
  const bool is_narrow = working(base.type()) == Type::F32 &&
                         (exponent.type() == Type::F32 || facts_of(exponent.type()).bytes < 4);
  const Type type = is_narrow ? Type::F32 : Type::F64;
  return zip(call, base.type(), {base, exponent}, [&](const Exprs& x) {
    if (is_float(base.type()) || is_float(exponent.type()))
      return derived::pow(cast(type, x[0]), cast(type, x[1]));
    return integer_power(x[0], cast(is_signed(exponent.type()) ? Type::I64 : Type::U64, x[1]));
  });
}

Tensor modulo(Call& call) {
  const bool follows_dividend = call.flag("fmod");
  return pairwise(call, numbers, [&](const Expr& a, const Expr& b) {
    const Expr rest = compute(is_float(type_in(a)) ? Op::Fmod : Op::Rem, a, b);
    return follows_dividend ? rest : pick(rest != 0 && (rest < 0) != (b < 0), rest + b, rest);
  });
}

Tensor shift(Call& call) {
  call.required<std::string>("direction");
  const Op op = call.choice("direction", {"LEFT", "RIGHT"}) == "LEFT" ? Op::Shl : Op::Shr;
  return pairwise(call, integers, [&](auto& a, auto& b) { return compute(op, a, b); });
}

Tensor error_function(Call& call) {
  return map(call, numbers, [](const Expr& x) { return compute(Op::Erf, as_real(x)); });
}

Tensor is_infinite(Call& call) {
  const Expr takes_negative = number(Type::Bool, call.flag("detect_negative", true) ? 1 : 0);
  const Expr takes_positive = number(Type::Bool, call.flag("detect_positive", true) ? 1 : 0);
  return zip(call, Type::Bool, {call.input(0, floats)}, [&](const Exprs& x) {
    return derived::isinf(x[0]) && pick(x[0] < 0, takes_negative, takes_positive);
  });
}

Tensor is_nan(Call& call) {
  return zip(call, Type::Bool, {call.input(0, floats)},
             [](const Exprs& x) { return derived::isnan(x[0]); });
}

Tensor where(Call& call) {
  const Tensor& a = call.input(1);
  return zip(call, a.type(), {call.input(0, bools), a, call.input_like(2, a)},
             [](const Exprs& x) { return pick(x[0], x[1], x[2]); });
}

/// An element that equals a bound keeps its whole slope, which `min` and `max` would halve.
Tensor clip(Call& call) {
  const auto bound = [&](std::size_t k) {
    return call.has(k) ? std::optional(call.scalar(call.input_like(k, call.input(0))))
                       : std::nullopt;
  };
  const auto low = bound(1);
  const auto high = bound(2);
  return map(call, numbers, [&](Expr x) {
    if (low) x = pick(x < *low, *low, x);
    return high ? pick(x > *high, *high, x) : x;
  });
}

/// The attributes matter only for floats of 8 bits.
Tensor converted(Call& call, Type type) {
  call.ignore("saturate");
  call.ignore("round_mode");
  return call.convert(type, call.input(0));
}

Tensor cast_to(Call& call) {
  return converted(call, type_with_code(call.required<std::int64_t>("to"), call.node().label));
}

Tensor cast_like(Call& call) {
  const Type type = call.input(1).type();
  call.use_only_shape_of(1);
  return converted(call, type);
}

} // namespace

Table elementwise_operators() {
  return {
      {"Abs", unary<Op::Abs, numbers>},
      {"Acos", unary<Op::Acos>},
      {"Acosh", unary<Op::Acosh>},
      {"Add", binary<Op::Add>},
      {"And", binary<Op::And, bools>},
      {"Asin", unary<Op::Asin>},
      {"Asinh", unary<Op::Asinh>},
      {"Atan", unary<Op::Atan>},
      {"Atanh", unary<Op::Atanh>},
      {"BitShift", shift},
      {"BitwiseAnd", binary<Op::And, integers>},
      {"BitwiseNot", [](Call& call) { return map(call, integers, derived::complement); }},
      {"BitwiseOr", binary<Op::Or, integers>},
      {"BitwiseXor", binary<Op::Xor, integers>},
      {"Cast", cast_to},
      {"CastLike", cast_like},
      {"Ceil", unary<Op::Ceil>},
      {"Clip", clip},
      {"Cos", unary<Op::Cos>},
      {"Cosh", unary<Op::Cosh>},
      {"Div", binary<Op::Div>},
      {"Equal", comparison<Op::Eq>},
      {"Erf", error_function},
      {"Exp", unary<Op::Exp>},
      {"Floor", unary<Op::Floor>},
      {"Greater", comparison<Op::Lt, true>},
      {"GreaterOrEqual", comparison<Op::Le, true>},
      {"IsInf", is_infinite},
      {"IsNaN", is_nan},
      {"Less", comparison<Op::Lt>},
      {"LessOrEqual", comparison<Op::Le>},
      {"Log", unary<Op::Log>},
      {"Max", variadic<Op::Max>},
      {"Mean", mean},
      {"Min", variadic<Op::Min>},
      {"Mod", modulo},
      {"Mul", binary<Op::Mul>},
      {"Neg", unary<Op::Neg, numbers>},
      {"Not", [](Call& call) { return map(call, bools, derived::complement); }},
      {"Or", binary<Op::Or, bools>},
      {"Pow", power},
      {"Reciprocal",
       [](Call& call) { return map(call, floats, [](auto& x) { return like(x, 1) / x; }); }},
      {"Round", unary<Op::Rint>},
      {"Sign", [](Call& call) { return map(call, numbers, derived::sign); }},
      {"Sin", unary<Op::Sin>},
      {"Sinh", unary<Op::Sinh>},
      {"Sqrt", unary<Op::Sqrt>},
      {"Sub", binary<Op::Sub>},
      {"Sum", variadic<Op::Add>},
      {"Tan", unary<Op::Tan>},
      {"Tanh", unary<Op::Tanh>},
      {"Where", where},
      {"Xor", binary<Op::Xor, bools>},
  };
}

} // namespace weft::onnx
