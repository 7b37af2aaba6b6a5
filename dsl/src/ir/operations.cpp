// Integers of every width are computed in 64 bits and then cut to size. Floats are computed in
// their own type, with the C library for maths.
#include "dsl/src/ir/operations.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <string>
#include <utility>

#include "dsl/src/ir/failure.hpp"

namespace weft::ir {
namespace {

using detail::from_bits;
using detail::to_bits;

[[noreturn]] void undefined(Op op, Type type) {
  internal_error(std::string(name_of(op)) + " is not defined on " + std::string(name_of(type)));
}

/// `T` is the 64-bit integer with the signedness of `type`. The caller cuts the result to size.
template <class T>
Bits on_integers(Op op, Type type, Bits a, Bits b) {
  const auto x = static_cast<T>(integer_value(type, a));
  const auto y = static_cast<T>(integer_value(type, b));
  const auto width = static_cast<Bits>(width_of(type));
  const bool is_negative = std::cmp_less(x, 0);
  // The lowest value over -1 traps in hardware, and wraps here.
  const bool is_over_minus_one = std::cmp_equal(y, -1);
  switch (op) {
    case Op::Add: return a + b;
    case Op::Sub: return a - b;
    case Op::Mul: return a * b;
    case Op::Div: return is_over_minus_one ? -a : to_bits(x / y);
    case Op::Rem: return is_over_minus_one ? 0 : to_bits(x % y);
    case Op::Neg: return -a;
    case Op::Abs: return is_negative ? -a : a;
    case Op::Min: return x < y ? a : b;
    case Op::Max: return x < y ? b : a;
    case Op::And: return a & b;
    case Op::Or: return a | b;
    case Op::Xor: return a ^ b;
    case Op::Shl: return b < width ? a << b : 0;
    case Op::Shr:
      if (b < width) return to_bits(x >> b);
      return is_negative ? ~Bits{0} : 0;
    case Op::Popcount: return static_cast<Bits>(std::popcount(a));
    case Op::LeadingZeros: return width - static_cast<Bits>(std::bit_width(a));
    case Op::TrailingZeros: return std::min(width, static_cast<Bits>(std::countr_zero(a)));
    case Op::Eq: return to_bits(x == y);
    case Op::Ne: return to_bits(x != y);
    case Op::Lt: return to_bits(x < y);
    case Op::Le: return to_bits(x <= y);
    case Op::InBounds: return to_bits(!is_negative && x < y);
    default: undefined(op, type);
  }
}

/// The order of `min` and `max`, in which -0 comes before +0.
template <class T>
bool precedes(T x, T y) {
  return x == y ? std::signbit(x) : x < y;
}

// C++ has no overloads for these two, and `std::lgamma` writes to a global variable.
float power_of_ten(float x) { return ::exp10f(x); }
double power_of_ten(double x) { return ::exp10(x); }

float log_gamma(float x) {
  int sign = 0;
  return ::lgammaf_r(x, &sign);
}
double log_gamma(double x) {
  int sign = 0;
  return ::lgamma_r(x, &sign);
}

template <class T>
T call_library(Op op, T x, T y) {
  switch (op) {
    case Op::Exp: return std::exp(x);
    case Op::Exp2: return std::exp2(x);
    case Op::Exp10: return power_of_ten(x);
    case Op::Expm1: return std::expm1(x);
    case Op::Log: return std::log(x);
    case Op::Log2: return std::log2(x);
    case Op::Log10: return std::log10(x);
    case Op::Log1p: return std::log1p(x);
    case Op::Logb: return std::logb(x);
    case Op::Rsqrt: return 1 / std::sqrt(x);
    case Op::Cbrt: return std::cbrt(x);
    case Op::Sin: return std::sin(x);
    case Op::Cos: return std::cos(x);
    case Op::Tan: return std::tan(x);
    case Op::Asin: return std::asin(x);
    case Op::Acos: return std::acos(x);
    case Op::Atan: return std::atan(x);
    case Op::Sinh: return std::sinh(x);
    case Op::Cosh: return std::cosh(x);
    case Op::Tanh: return std::tanh(x);
    case Op::Asinh: return std::asinh(x);
    case Op::Acosh: return std::acosh(x);
    case Op::Atanh: return std::atanh(x);
    case Op::Erf: return std::erf(x);
    case Op::Erfc: return std::erfc(x);
    case Op::Tgamma: return std::tgamma(x);
    case Op::Lgamma: return log_gamma(x);
    case Op::Pow: return std::pow(x, y);
    case Op::Hypot: return std::hypot(x, y);
    case Op::Atan2: return std::atan2(x, y);
    case Op::Fmod: return std::fmod(x, y);
    case Op::Remainder: return std::remainder(x, y);
    case Op::Nextafter: return std::nextafter(x, y);
    default: undefined(op, detail::type_of<T>);
  }
}

template <class T>
Bits on_floats(Op op, const Operands& operands) {
  constexpr T nan = std::numeric_limits<T>::quiet_NaN();
  const auto x = from_bits<T>(operands[0]);
  const auto y = from_bits<T>(operands[1]);
  switch (op) {
    case Op::Add: return to_bits(x + y);
    case Op::Sub: return to_bits(x - y);
    case Op::Mul:
    case Op::FusableMul: return to_bits(x * y);
    case Op::Chain: return to_bits(x == 0 || y == 0 ? T{0} : x * y);
    case Op::Div: return to_bits(x / y);
    case Op::Neg: return to_bits(-x);
    case Op::Abs: return to_bits(std::fabs(x));
    case Op::Min:
      if (std::isunordered(x, y)) return to_bits(nan);
      return to_bits(precedes(x, y) ? x : y);
    case Op::Max:
      if (std::isunordered(x, y)) return to_bits(nan);
      return to_bits(precedes(x, y) ? y : x);
    case Op::Eq: return to_bits(x == y);
    case Op::Ne: return to_bits(x != y);
    case Op::Lt: return to_bits(x < y);
    case Op::Le: return to_bits(x <= y);
    case Op::Floor: return to_bits(std::floor(x));
    case Op::Ceil: return to_bits(std::ceil(x));
    case Op::Trunc: return to_bits(std::trunc(x));
    case Op::Round: return to_bits(std::round(x));
    case Op::Rint: return to_bits(std::rint(x));
    case Op::Sqrt: return to_bits(std::sqrt(x));
    case Op::Fma: return to_bits(std::fma(x, y, from_bits<T>(operands[2])));
    case Op::CopySign: return to_bits(std::copysign(x, y));
    case Op::Ldexp: return to_bits(std::ldexp(x, from_bits<std::int32_t>(operands[1])));
    default: return to_bits(call_library(op, x, y));
  }
}

template <class To>
To saturate(double value) {
  using Limits = std::numeric_limits<To>;
  if (std::isnan(value)) return 0;
  if (value <= static_cast<double>(Limits::lowest())) return Limits::lowest();
  // A 64-bit maximum rounds up here, to the first value that does not fit.
  if (value >= static_cast<double>(Limits::max())) return Limits::max();
  return static_cast<To>(value);
}

} // namespace

Bits operate(Op op, Type type, const Operands& operands) {
  const auto [a, b, unused] = operands;
  if (op == Op::BitCast) return a;
  if (is_hint(op)) return operands[info(op).arity - 1];
  if (type == Type::F32) return on_floats<float>(op, operands);
  if (type == Type::F64) return on_floats<double>(op, operands);
  ensure(b != 0 || (op != Op::Div && op != Op::Rem), "a division is guarded");
  const Bits wide = is_signed_integer(type) ? on_integers<std::int64_t>(op, type, a, b)
                                            : on_integers<std::uint64_t>(op, type, a, b);
  return wide & all_ones(type);
}

Bits cast(Type to, Type from, Bits value) {
  if (from == Type::F16) return to_bits<float>(from_bits<Half>(value));
  return with_type(to, [&]<class To>() {
    if (from == Type::U64) return to_bits(static_cast<To>(value));
    if (!is_float(from)) return to_bits(static_cast<To>(integer_value(from, value)));
    const double real = from == Type::F32 ? from_bits<float>(value) : from_bits<double>(value);
    if constexpr (detail::Integer<To>) return to_bits(saturate<To>(real));
    return to_bits(static_cast<To>(real));
  });
}

} // namespace weft::ir
