// The slope of each scalar function, against differences and at its awkward points.
#include <complex>
#include <numbers>

#include "tests/support/slopes.hpp"
#include "tests/support/test.hpp"

namespace weft::test {
namespace {

using Real = Exp<double>;
using Complex = Exp<std::complex<double>>;

/// Of a function from three numbers to several.
void check_functions(const std::function<std::vector<Real>(Real, Real, Real)>& f,
                     const Vector<double>& x, int order, Location where = Location::current()) {
  const auto all = [&](const Reals& u) {
    const std::vector<Real> values = f(u(0), u(1), u(2));
    return generate(shape(std::ssize(values)), [&](Index k) {
      Real chosen = 0;
      for (int64_t each = 0; each != std::ssize(values); ++each)
        chosen = cond(k == each, values[each], chosen);
      return chosen;
    });
  };
  check_slopes(all, x, order, where);
}

template <class T, class F>
void check_slope(F f, T x, T expected, Location where = Location::current()) {
  check(unit(grad(f)(x)), expected, {8}, where);
  check(unit(std::get<1>(jvp(f, x, T{1}))), expected, {8}, where);
}

TEST_CASE("each real function has both modes, to the second order") {
  const Vector<double> x{0.3, 1.7, -0.6};
  check_functions(
      [](Real a, Real b, Real c) -> std::vector<Real> {
        return {a + b,     a - c,        a * b,   b / c,    -a,       abs(c),  min(a, b),
                max(a, c), fma(a, b, c), sqrt(b), rsqrt(b), cbrt(c),  exp(a),  exp2(b),
                exp10(a),  expm1(c),     log(b),  log2(b),  log10(a), log1p(c)};
      },
      x, 2);
  check_functions(
      [](Real a, Real b, Real c) -> std::vector<Real> {
        return {sin(a),  cos(b),  tan(c),    asin(a),   acos(c),     atan(b),
                sinh(a), cosh(c), tanh(c),   asinh(c),  acosh(b),    atanh(a),
                erf(c),  erfc(b), tgamma(b), tgamma(c), atan2(a, c), hypot(a, b, c)};
      },
      x, 2);
  check_functions(
      [](Real a, Real b, Real c) -> std::vector<Real> {
        return {pow(a, b),     pow(c, 2),       pow(c, 3),       pow(c, -2),     pow(2, c),
                fmod(b, a),    remainder(b, c), ldexp(a, 3),     copysign(a, c), lerp(a, b, c),
                lerp(a, b, 1), fmin(a, b),      fmax(a, c),      fdim(b, a),     clamp(a, c, b),
                floor(b) * a,  round(b) * c,    cast<int>(b) * a};
      },
      x, 2);
  check_functions([](Real a, Real b,
                     Real c) -> std::vector<Real> { return {lgamma(a), lgamma(b * 9), lgamma(c)}; },
                  x, 1);
}

TEST_CASE("each complex function has both modes, also on the axes") {
  const auto all = [](Real a, Real b, Real c) {
    const Complex z{a, b};
    const Complex w{c, b};
    std::vector<Real> parts{abs(z), arg(z), norm(w)};
    for (const Complex& each : {z * w, z / w, exp(z), log(z), sqrt(z), sin(z), cos(z), sinh(z),
                                cosh(z), pow(z, 2), pow(z, w), conj(z), polar(a, b)})
      parts.insert(parts.end(), {each.real(), each.imag()});
    return parts;
  };
  check_functions(all, {0.8, -0.5, 1.3}, 1);
  check_functions(all, {0.8, 0, 2}, 1);
}

TEST_CASE("a slope is finite wherever the true one is") {
  check_slope([](auto a) { return tanh(a); }, 150.0F, 0.0F);
  check_slope([](auto a) { return tanh(a); }, 20.0, 4 * std::exp(-40.0));
  check_slope([](auto a) { return asinh(a); }, 1e25F, 1e-25F);
  check_slope([](auto a) { return acosh(a); }, 1e25F, 1e-25F);
  check_slope([](auto a) { return atan2(a, 1e25F); }, 1e25F, 5e-26F);
  check_slope([](auto a) { return 1e30F / a; }, 1e30F, -1e-30F);
  check_slope([](auto a) { return pow(a, 0.0) + pow(a, 1.0) + pow(a, 1.5) + pow(a, 4.0); }, 0.0,
              1.0);
  check_slope([](auto a) { return pow(0.0, a); }, 2.0, 0.0);
  check_slope([](auto a) { return hypot(a, 0.0) + a; }, 0.0, 1.0);
  check_slope([](auto a) { return log2(a); }, 4.0, 0.25 / std::numbers::ln2);
  check_slope([](auto a) { return exp2(a); }, 3.0, 8 * std::numbers::ln2);
  check_slope([](auto a) { return lgamma(a); }, 3.0, 1.5 - std::numbers::egamma);
  check_slope([](auto a) { return cast<float>(cast<Half>(a) * cast<Half>(a)); }, 1.5F, 3.0F);
  check(grad(grad(grad([](Real a) { return tanh(a); })))(0.0), -2);
}

} // namespace
} // namespace weft::test
