// Complex arithmetic. Unlike C's, it makes no attempt to turn a NaN back into an infinity.
#include <weft/detail/complex.hpp>

#include "dsl/src/notation.hpp"

namespace weft::detail::complex {
namespace {

bool is_real(const Parts& z) { return z.imag.get() == nullptr; }
Parts in_full(const Parts& z) { return {z.real, is_real(z) ? like(z.real, 0) : z.imag}; }
Parts negated(const Parts& z) { return {-z.real, is_real(z) ? z.imag : -z.imag}; }
Expr magnitude(const Expr& x) { return apply(Op::Abs, x); }
Expr is_zero(const Parts& z) { return equal(z, {like(z.real, 0)}); }

Parts choose(const Expr& condition, const Parts& a, const Parts& b) {
  return {pick(condition, a.real, b.real), pick(condition, a.imag, b.imag)};
}

} // namespace

Parts add(const Parts& a, const Parts& b) {
  if (is_real(a) || is_real(b)) return {a.real + b.real, is_real(a) ? b.imag : a.imag};
  return {a.real + b.real, a.imag + b.imag};
}

Parts subtract(const Parts& a, const Parts& b) {
  if (is_real(a) || is_real(b)) return add(a, negated(b));
  return {a.real - b.real, a.imag - b.imag};
}

Parts multiply(const Parts& a, const Parts& b) {
  if (is_real(a)) return {a.real * b.real, a.real * b.imag};
  if (is_real(b)) return {a.real * b.real, a.imag * b.real};
  return {a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real};
}

/// Smith's method: scaled by the divisor's larger part, since its square could overflow.
Parts divide(const Parts& a, const Parts& b) {
  if (is_real(b)) return {a.real / b.real, a.imag / b.real};
  const auto [x, y] = in_full(a);
  const Expr is_wide = magnitude(b.real) >= magnitude(b.imag);
  const Expr larger = pick(is_wide, b.real, b.imag);
  const Expr smaller = pick(is_wide, b.imag, b.real);
  const Expr ratio = pick(smaller == 0, like(smaller, 0), smaller / larger);
  const Expr scale = larger + smaller * ratio;
  const Parts scaled =
      choose(is_wide, {x + y * ratio, y - x * ratio}, {x * ratio + y, y * ratio - x});
  return {scaled.real / scale, scaled.imag / scale};
}

Parts pow(const Parts& base, const Parts& exponent) {
  const Parts of_zero = in_full({convert(base.real->type(), is_zero(exponent))});
  return choose(is_zero(base) & (is_zero(exponent) | (exponent.real > 0)), of_zero,
                exp(multiply(exponent, log(in_full(base)))));
}

Expr equal(const Parts& a, const Parts& b) {
  return (a.real == b.real) & (in_full(a).imag == in_full(b).imag);
}

Parts polar(const Expr& radius, const Expr& angle) {
  return {radius * apply(Op::Cos, angle), radius * apply(Op::Sin, angle)};
}

Parts exp(const Parts& z) {
  const Parts result = polar(apply(Op::Exp, z.real), z.imag);
  return {result.real, pick(z.imag == 0, z.imag, result.imag)};
}

Parts log(const Parts& z) {
  return {apply(Op::Log, apply(Op::Hypot, z.real, z.imag)), apply(Op::Atan2, z.imag, z.real)};
}

/// Finds the larger part first, since there nothing cancels.
Parts sqrt(const Parts& z) {
  const Expr larger = apply(Op::Sqrt, magnitude(z.real) / 2 + apply(Op::Hypot, z.real, z.imag) / 2);
  const Expr smaller = pick(larger == 0, larger, magnitude(z.imag) / (larger * 2));
  const Parts root = choose(z.real >= 0, {larger, smaller}, {smaller, larger});
  return {root.real, apply(Op::CopySign, root.imag, z.imag)};
}

Parts sinh(const Parts& z) {
  return {apply(Op::Sinh, z.real) * apply(Op::Cos, z.imag),
          apply(Op::Cosh, z.real) * apply(Op::Sin, z.imag)};
}

Parts cosh(const Parts& z) {
  return {apply(Op::Cosh, z.real) * apply(Op::Cos, z.imag),
          apply(Op::Sinh, z.real) * apply(Op::Sin, z.imag)};
}

Parts sin(const Parts& z) {
  const Parts turned = sinh({-z.imag, z.real});
  return {turned.imag, -turned.real};
}

Parts cos(const Parts& z) { return cosh({-z.imag, z.real}); }

} // namespace weft::detail::complex
