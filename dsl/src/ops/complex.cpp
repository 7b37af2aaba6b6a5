// Complex arithmetic. Unlike C's, it makes no attempt to turn a NaN back into an infinity.
#include <cmath>

#include <weft/detail/complex.hpp>

#include "dsl/src/ir/notation.hpp"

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

/// The functions below take care over ranges, zeros and signs, by choices that would hide their
/// slopes. So each also gives the textbook's formula.
Parts sloped_as(const Parts& formula, const Parts& value) {
  return {detail::sloped_as(formula.real, value.real), detail::sloped_as(formula.imag, value.imag)};
}

/// `of_cosine(x) cos(y) + i of_sine(x) sin(y)`
Parts wave(Op of_cosine, Op of_sine, const Parts& z) {
  return {apply(of_cosine, z.real) * apply(Op::Cos, z.imag),
          apply(of_sine, z.real) * apply(Op::Sin, z.imag)};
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

/// The parts of exp, sinh and cosh are each a function of x that grows as e^|x|, times the cosine
/// or the sine of y. That function may overflow where the product does not, so up to two steps are
/// taken off a large x, and the cosine or sine is multiplied by e^step for each.
class Growth {
public:
  /// `size` is x, or |x| for a function that grows in both directions.
  Growth(const Expr& x, const Expr& size) : reduced_(x) {
    const Type type = x->type();
    // Up to `limit` nothing overflows. Above `limit - step`, e^-x is negligible beside e^x. Past
    // both steps, even the product with the least subnormal overflows.
    const int limit = type == Type::F32 ? 88 : 709;
    const int step = type == Type::F32 ? 70 : 680;
    const Expr signed_step = apply(Op::CopySign, like(x, step), x);
    for (const int threshold : {limit, limit + step}) {
      const Expr is_beyond = size > threshold;
      reduced_ = pick(is_beyond, reduced_ - signed_step, reduced_);
      factors_.push_back(pick(is_beyond, real(type, std::exp(step)), 1));
    }
  }

  [[nodiscard]] Expr times_cosine(Op function, const Expr& y) const {
    return times(apply(function, reduced_), apply(Op::Cos, y));
  }

  /// Zero at a zero angle, even if the function has overflowed.
  [[nodiscard]] Expr times_sine(Op function, const Expr& y) const {
    const Expr grown = apply(function, reduced_);
    // An ulp of a subnormal sine is a large part of it, so the library must not round there.
    const Expr sine = pick(magnitude(y) < real(y->type(), 0x1p-30), y, apply(Op::Sin, y));
    return pick(y == 0, pick(grown < 0, -y, y), times(grown, sine));
  }

private:
  [[nodiscard]] Expr times(const Expr& grown, const Expr& wave) const {
    return wave * factors_[0] * factors_[1] * grown;
  }

  Expr reduced_;
  Exprs factors_;
};

/// x^2 + y^2 - 1 to an ulp or two, however much cancels, where the sum of squares is at least 1/4.
/// The squares and their sum are kept with their rounding errors. These are added from the coarsest
/// to the finest, so each addition is exact unless it leaves nothing to cancel.
Expr norm_less_one(const Parts& z) {
  const Expr is_wide = magnitude(z.real) >= magnitude(z.imag);
  const auto [x, y] = choose(is_wide, z, {z.imag, z.real});
  const Expr larger = x * x;
  const Expr smaller = y * y;
  const Expr sum = larger + smaller;
  return (sum - 1) + (smaller - (sum - larger)) + apply(Op::Fma, x, x, -larger) +
         apply(Op::Fma, y, y, -smaller);
}

/// `base` to the whole power `count`, which is not negative, by squaring.
Parts multiplied_out(const Parts& base, const Expr& count) {
  const Type type = base.real->type();
  const Exprs state = variables({type, type, type, type, Type::I32});
  const Parts product{state[0], state[1]};
  const Parts square{state[2], state[3]};
  const Expr& rest = state[4];
  const Parts next = choose((rest & 1) == 1, multiply(product, square), product);
  const Parts squared = multiply(square, square);
  const Exprs last = repeat_while(
      state, {number(type, 1), number(type, 0), base.real, base.imag, convert(Type::I32, count)},
      rest > 0, {next.real, next.imag, squared.real, squared.imag, rest >> 1});
  return {last[0], last[1]};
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
  const Expr size = apply(Op::Hypot, b.real, b.imag);
  return sloped_as(divide(multiply(in_full(a), {b.real / size, -b.imag / size}), {size}),
                   {scaled.real / scale * back, scaled.imag / scale * back});
}

/// A small whole exponent is multiplied out, as in NumPy, so that the square of i is -1. Where that
/// leaves the normal numbers, the logarithm's way is taken after all.
Parts pow(const Parts& base, const Parts& exponent) {
  constexpr int most_factors = 100;
  const auto [n, n_imag] = in_full(exponent);
  const Expr is_small = (n_imag == 0) & (apply(Op::Trunc, n) == n) & (magnitude(n) <= most_factors);
  const Parts product = multiplied_out(in_full(base), pick(is_small, magnitude(n), 0));
  const Expr is_normal =
      derived::isnormal(greatest(magnitude(product.real), magnitude(product.imag)));
  const Parts by_logarithm = exp(multiply(exponent, log(in_full(base))));
  const Parts general = choose(is_zero(base) & (n > 0), in_full({like(n, 0)}), by_logarithm);
  return sloped_as(
      choose(is_zero(base) & is_small, product, general),
      choose(is_small & is_normal, choose(n < 0, divide({like(n, 1)}, product), product), general));
}

Expr equal(const Parts& a, const Parts& b) {
  return (a.real == b.real) & (in_full(a).imag == in_full(b).imag);
}

Parts polar(const Expr& radius, const Expr& angle) {
  return {radius * apply(Op::Cos, angle), radius * apply(Op::Sin, angle)};
}

Parts exp(const Parts& z) {
  const Growth growth(z.real, z.real);
  return sloped_as(wave(Op::Exp, Op::Exp, z),
                   {growth.times_cosine(Op::Exp, z.imag), growth.times_sine(Op::Exp, z.imag)});
}

/// Near the unit circle, the rounding of |z| would be much of its logarithm.
Parts log(const Parts& z) {
  const Rescaled rescaled(z);
  const auto& [x, y] = rescaled.parts();
  const Expr excess = rescaled.of_factor([](double factor) { return std::log(factor); });
  const Expr radius = apply(Op::Hypot, x, y);
  const Expr is_near = (radius > real(x->type(), 0.5)) & (radius < 4);
  const Expr near = apply(Op::Log1p, pick(is_near, norm_less_one(z), 0)) / 2;
  const Expr far = apply(Op::Log, radius) - excess;
  return {detail::sloped_as(far, pick(is_near, near, far)), apply(Op::Atan2, z.imag, z.real)};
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
  return sloped_as(polar(apply(Op::Sqrt, apply(Op::Hypot, z.real, z.imag)),
                         apply(Op::Atan2, z.imag, z.real) / 2),
                   {root.real, apply(Op::CopySign, root.imag, z.imag)});
}

Parts sinh(const Parts& z) {
  const Growth growth(z.real, magnitude(z.real));
  return sloped_as(wave(Op::Sinh, Op::Cosh, z),
                   {growth.times_cosine(Op::Sinh, z.imag), growth.times_sine(Op::Cosh, z.imag)});
}

Parts cosh(const Parts& z) {
  const Growth growth(z.real, magnitude(z.real));
  return sloped_as(wave(Op::Cosh, Op::Sinh, z),
                   {growth.times_cosine(Op::Cosh, z.imag), growth.times_sine(Op::Sinh, z.imag)});
}

Parts sin(const Parts& z) {
  const Parts turned = sinh({-z.imag, z.real});
  return {turned.imag, -turned.real};
}

Parts cos(const Parts& z) { return cosh({-z.imag, z.real}); }

} // namespace weft::detail::complex
