// Complex arithmetic. Unlike C's, it makes no attempt to turn a NaN back into an infinity.
#include <cmath>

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

/// A number times a power of two that moves it away from the ends of its type's range, where a sum
/// of its parts would overflow or lose bits.
class Rescaled {
public:
  explicit Rescaled(const Parts& z) : size_(greatest(magnitude(z.real), magnitude(z.imag))) {
    parts_ = multiply(z, {of_factor([](double factor) { return factor; })});
  }

  [[nodiscard]] const Parts& parts() const { return parts_; }

  /// `f` of that power of two, worked out on the host.
  [[nodiscard]] Expr of_factor(double (*f)(double)) const {
    const Type type = size_->type();
    const double limit = type == Type::F32 ? 0x1p125 : 0x1p1021;
    return pick(size_ > real(type, limit), real(type, f(0.25)),
                pick(size_ < real(type, 1 / limit), real(type, f(0x1p54)), real(type, f(1))));
  }

private:
  Expr size_;
  Parts parts_;
};

/// Zero at a zero angle, even if `factor` has overflowed.
Expr times_sine(const Expr& factor, const Expr& angle) {
  return pick(angle == 0, pick(factor < 0, -angle, angle), factor * apply(Op::Sin, angle));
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
  const Rescaled dividend(in_full(a));
  const Rescaled divisor(b);
  const auto& [x, y] = dividend.parts();
  const auto& [u, v] = divisor.parts();
  const Expr is_wide = magnitude(u) >= magnitude(v);
  const Expr larger = pick(is_wide, u, v);
  const Expr smaller = pick(is_wide, v, u);
  const Expr ratio = pick(smaller == 0, like(smaller, 0), smaller / larger);
  const Expr scale = larger + smaller * ratio;
  const Parts scaled =
      choose(is_wide, {x + y * ratio, y - x * ratio}, {x * ratio + y, y * ratio - x});
  const Expr back = divisor.of_factor([](double factor) { return factor; }) *
                    dividend.of_factor([](double factor) { return 1 / factor; });
  return {scaled.real / scale * back, scaled.imag / scale * back};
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
  const Expr radius = apply(Op::Exp, z.real);
  return {radius * apply(Op::Cos, z.imag), times_sine(radius, z.imag)};
}

Parts log(const Parts& z) {
  const Rescaled rescaled(z);
  const auto& [x, y] = rescaled.parts();
  const Expr excess = rescaled.of_factor([](double factor) { return std::log(factor); });
  return {apply(Op::Log, apply(Op::Hypot, x, y)) - excess, apply(Op::Atan2, z.imag, z.real)};
}

/// Finds the larger part first, since there nothing cancels.
Parts sqrt(const Parts& z) {
  const Rescaled rescaled(z);
  const auto& [x, y] = rescaled.parts();
  const Expr larger = apply(Op::Sqrt, (magnitude(x) + apply(Op::Hypot, x, y)) / 2) *
                      rescaled.of_factor([](double factor) { return 1 / std::sqrt(factor); });
  const Expr smaller = pick((z.imag == 0) | derived::isinf(z.imag), magnitude(z.imag),
                            magnitude(z.imag) / (larger * 2));
  const Parts root = choose(z.real >= 0, {larger, smaller}, {smaller, larger});
  return {root.real, apply(Op::CopySign, root.imag, z.imag)};
}

Parts sinh(const Parts& z) {
  return {apply(Op::Sinh, z.real) * apply(Op::Cos, z.imag),
          times_sine(apply(Op::Cosh, z.real), z.imag)};
}

Parts cosh(const Parts& z) {
  return {apply(Op::Cosh, z.real) * apply(Op::Cos, z.imag),
          times_sine(apply(Op::Sinh, z.real), z.imag)};
}

Parts sin(const Parts& z) {
  const Parts turned = sinh({-z.imag, z.real});
  return {turned.imag, -turned.real};
}

Parts cos(const Parts& z) { return cosh({-z.imag, z.real}); }

} // namespace weft::detail::complex
