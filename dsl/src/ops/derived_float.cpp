// The exact functions of <cmath>, written over the primitive operations.
#include <cmath>
#include <limits>

#include "dsl/src/ir/notation.hpp"

namespace weft::detail::derived {
namespace {

Expr int_literal(int value) { return number(Type::I32, value); }
Expr infinity(const Expr& x) { return literal(x->type(), ir::highest_bits(x->type())); }
Expr magnitude(const Expr& x) { return apply(Op::Abs, x); }

Expr least_normal(const Expr& x) {
  const double value = x->type() == Type::F32 ? std::numeric_limits<float>::min()
                                              : std::numeric_limits<double>::min();
  return real(x->type(), value);
}

Expr unless_nan(const Expr& a, const Expr& b, const Expr& result) {
  return pick(isnan(a), b, pick(isnan(b), a, result));
}

} // namespace

Expr isnan(const Expr& x) { return apply(Op::Ne, x, x); }
Expr isinf(const Expr& x) { return magnitude(x) == infinity(x); }
Expr isfinite(const Expr& x) { return magnitude(x) < infinity(x); }
Expr isnormal(const Expr& x) { return isfinite(x) & (magnitude(x) >= least_normal(x)); }
Expr isunordered(const Expr& a, const Expr& b) { return isnan(a) | isnan(b); }
Expr islessgreater(const Expr& a, const Expr& b) { return (a < b) | (a > b); }

Expr signbit(const Expr& x) {
  const Expr bits = reinterpret(ir::unsigned_of(x->type()), x);
  return truth(bits >> (ir::width_of(x->type()) - 1));
}

Expr fpclassify(const Expr& x) {
  const Expr tiny = pick(x == 0, int_literal(FP_ZERO), FP_SUBNORMAL);
  const Expr finite = pick(isnormal(x), int_literal(FP_NORMAL), tiny);
  return pick(isfinite(x), finite, pick(isnan(x), int_literal(FP_NAN), FP_INFINITE));
}

Expr fmin(const Expr& a, const Expr& b) { return unless_nan(a, b, least(a, b)); }
Expr fmax(const Expr& a, const Expr& b) { return unless_nan(a, b, greatest(a, b)); }
Expr fdim(const Expr& a, const Expr& b) { return pick(a <= b, like(a, 0), a - b); }

/// Exact at both ends and monotonic in `t`, as the standard asks.
Expr lerp(const Expr& a, const Expr& b, const Expr& t) {
  const Expr straddles_zero = ((a <= 0) & (b >= 0)) | ((a >= 0) & (b <= 0));
  const Expr along = a + t * (b - a);
  const Expr bounded = pick((t > 1) == (b > a), greatest(b, along), least(b, along));
  return sloped_as(along,
                   pick(straddles_zero, t * b + (like(t, 1) - t) * a, pick(t == 1, b, bounded)));
}

Expr ldexp(const Expr& x, const Expr& exponent) {
  constexpr int beyond_any_range = 1 << 16;
  const Expr bounded = least(greatest(exponent, -beyond_any_range), beyond_any_range);
  return apply(Op::Ldexp, x, convert(Type::I32, bounded));
}

Expr ilogb(const Expr& x) {
  const Expr exponent =
      pick(x == 0, int_literal(FP_ILOGB0), convert(Type::I32, apply(Op::Logb, x)));
  return pick(isnan(x), int_literal(FP_ILOGBNAN), exponent);
}

Expr frexp_exponent(const Expr& x) {
  return pick(isfinite(x) & (x != 0), convert(Type::I32, apply(Op::Logb, x)) + 1, 0);
}

Expr modf_fraction(const Expr& x) {
  return sloped_as(x, apply(Op::CopySign, pick(isinf(x), like(x, 0), x - apply(Op::Trunc, x)), x));
}

/// The sign and the low three bits of the quotient that `remainder` rounds to.
Expr remquo_quotient(const Expr& a, const Expr& b) {
  const Expr divisor = magnitude(b);
  const Expr reduced = apply(Op::Fmod, magnitude(a), divisor * 8);
  const Expr multiple = reduced / divisor - apply(Op::Remainder, reduced, divisor) / divisor;
  const Expr low_bits = convert(Type::I32, apply(Op::Rint, multiple)) & 7;
  return pick(signbit(a) ^ signbit(b), -low_bits, low_bits);
}

} // namespace weft::detail::derived
