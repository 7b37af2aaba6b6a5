// Each slope is written so that it overflows only where the true one does, and in operations that
// have slopes in their turn. Where the accurate formula would hide its own slopes, it is given
// those of the plain one.
#include "dsl/src/derivative/slopes.hpp"

#include <array>
#include <cmath>
#include <numbers>

#include <weft/detail/powers.hpp>

#include "dsl/src/derivative/leaves.hpp"

namespace weft::ir {

using namespace detail;

namespace {

Expr times(const Expr& x, double factor) { return x * real(x->type(), factor); }
/// A quotient's slopes all use it, and so does the quotient itself if it is one over something.
Expr inverse(const Expr& x) { return like(x, 1) / x; }
Expr sign_of(const Expr& x) { return apply(Op::CopySign, like(x, 1), x); }

/// A recurrence moves the argument up to where the asymptotic series is good to the last bit.
Expr digamma(const Expr& narrow) {
  constexpr int steps = 10;
  constexpr std::array series{1. / 12,  -691. / 32760, 1. / 132, -1. / 240,
                              1. / 252, -1. / 120,     1. / 12};
  const Expr x = convert(Type::F64, narrow);
  const Expr is_reflected = x < 0;
  const Expr positive = pick(is_reflected, like(x, 1) - x, x);
  const Expr far = positive + steps;
  const Expr square = inverse(far * far);
  Expr tail = like(x, 0);
  for (const double coefficient : series) tail = (tail + real(Type::F64, coefficient)) * square;
  for (int k = steps; k-- != 0;) tail = tail + inverse(positive + k);
  const Expr value = apply(Op::Log, far) - times(inverse(far), 0.5) - tail;
  const Expr angle = times(x - apply(Op::Rint, x), std::numbers::pi);
  return convert(
      narrow->type(),
      pick(is_reflected, value - times(inverse(apply(Op::Tan, angle)), std::numbers::pi), value));
}

/// 1 - tanh², which would cancel far out.
Expr sech_squared(const Expr& x, const Expr& tanh) {
  const Expr decay = apply(Op::Exp, times(apply(Op::Abs, x), -2));
  return sloped_as(like(x, 1) - tanh * tanh, decay * 4 / ((decay + 1) * (decay + 1)));
}

Expr slope_in_base(const Setting& setting, const Expr& x, const Expr& y) {
  const std::optional<double> exponent = setting.real(y);
  if (exponent == 1) return y;
  if (exponent == 2) return y * x;
  if (exponent == 3) return y * (x * x);
  return chain(y, derived::pow(x, y - 1));
}

/// Of a function of `x` alone, whose value is `y`.
Expr slope_of(const Setting& setting, Op op, const Expr& x, const Expr& y) {
  using std::numbers::inv_sqrtpi, std::numbers::ln10, std::numbers::ln2;
  const Expr one = like(x, 1);
  switch (op) {
    case Op::Abs: return pick(x == 0, like(x, 0), sign_of(x));
    case Op::Sqrt: return times(inverse(y), 0.5);
    case Op::Rsqrt: return times(y, -0.5) * y * y;
    case Op::Cbrt: return inverse(y * y * 3);
    case Op::Exp: return y;
    case Op::Exp2: return times(y, ln2);
    case Op::Exp10: return times(y, ln10);
    case Op::Expm1: return apply(Op::Exp, x);
    case Op::Log: return inverse(x);
    case Op::Log2: return times(inverse(x), 1 / ln2);
    case Op::Log10: return times(inverse(x), 1 / ln10);
    case Op::Log1p: return inverse(x + 1);
    case Op::Sin: return apply(Op::Cos, x);
    case Op::Cos: return -apply(Op::Sin, x);
    case Op::Tan: return y * y + 1;
    case Op::Asin: return inverse(apply(Op::Sqrt, (one - x) * (one + x)));
    case Op::Acos: return -slope_of(setting, Op::Asin, x, y);
    case Op::Atan: return inverse(x * x + 1);
    case Op::Sinh: return apply(Op::Cosh, x);
    case Op::Cosh: return apply(Op::Sinh, x);
    case Op::Tanh: return sech_squared(x, y);
    case Op::Asinh: return inverse(apply(Op::Hypot, x, one));
    case Op::Acosh: return inverse(apply(Op::Sqrt, x - 1) * apply(Op::Sqrt, x + 1));
    case Op::Atanh: return inverse((one - x) * (one + x));
    case Op::Erf: return times(apply(Op::Exp, -(x * x)), 2 * inv_sqrtpi);
    case Op::Erfc: return -slope_of(setting, Op::Erf, x, y);
    case Op::Tgamma: return y * digamma(x);
    case Op::Lgamma: return apply(Op::Unsloped, digamma(x));
    case Op::Unsloped: setting.refuse("the slope of lgamma");
    default: internal_error("this operation has no slope");
  }
}

/// Of a function of `a` and `b`, whose value is `y`.
Expr slope_of(const Setting& setting, Op op, bool is_in_first, const Expr& a, const Expr& b,
              const Expr& y) {
  const Expr& own = is_in_first ? a : b;
  const Expr& other = is_in_first ? b : a;
  switch (op) {
    case Op::Mul:
    case Op::FusableMul:
    case Op::Chain:
    case Op::Fma: return other;
    case Op::Div:
      if (is_in_first) return inverse(b);
      return setting.real(a) == 1 ? -(y * y) : -(y / b);
    case Op::CopySign: return sign_of(a) * sign_of(b);
    case Op::Pow: return is_in_first ? slope_in_base(setting, a, b) : chain(y, apply(Op::Log, a));
    case Op::Hypot: return pick(y == 0, like(y, 0), own / y);
    case Op::Atan2: {
      const Expr radius = apply(Op::Hypot, a, b);
      return (is_in_first ? b : -a) / radius / radius;
    }
    case Op::Fmod:
    case Op::Remainder: return is_in_first ? like(a, 1) : apply(Op::Rint, (y - a) / b);
    default: internal_error("this operation has no slope");
  }
}

} // namespace

Expr chain(const Expr& a, const Expr& b) { return apply(Op::Chain, a, b); }

bool varies_with(const Node& node, std::size_t operand) {
  const auto& [op, operands] = std::get<Apply>(node.form);
  switch (op) {
    case Op::Floor:
    case Op::Ceil:
    case Op::Trunc:
    case Op::Round:
    case Op::Rint:
    case Op::Logb: return false;
    case Op::Cast: return is_float(node.type()) || !is_float(operands.front()->type());
    case Op::Select: return operand != 0;
    case Op::SlopedAs:
    case Op::CopySign:
    case Op::Nextafter:
    case Op::Ldexp: return operand == 0;
    default: return !is_hint(op) || operand + 1 == operands.size();
  }
}

Expr times_slope(const Setting& setting, const Node& node, const Expr& result, std::size_t operand,
                 const Expr& change) {
  const auto& [op, operands] = std::get<Apply>(node.form);
  const Expr& own = operands[operand];
  if (op == Op::BitCast || !is_float(own->type()))
    setting.refuse("a bit_cast of a number that varies");
  switch (op) {
    case Op::Nextafter: setting.refuse("nextafter");
    case Op::Add:
    case Op::After:
    case Op::SlopedAs: return change;
    case Op::Sub: return operand == 0 ? change : -change;
    case Op::Neg: return -change;
    case Op::Cast:
      return convert(
          slope_type(setting.direction() == Direction::Forward ? node.type() : own->type()),
          change);
    case Op::Ldexp: return apply(Op::Ldexp, change, operands[1]);
    case Op::Min:
    case Op::Max: {
      const Expr& other = operands[1 - operand];
      return pick(op == Op::Min ? other < own : own < other, like(change, 0),
                  pick(own == other, times(change, 0.5), change));
    }
    default: break;
  }
  if (operand == 2) return change;
  return chain(change, operands.size() == 1
                           ? slope_of(setting, op, own, result)
                           : slope_of(setting, op, operand == 0, operands[0], operands[1], result));
}

} // namespace weft::ir
