// Floating-point operators and functions on edge values, against the host's.
#include "tests/support/test.hpp"

namespace weft::test {
namespace {

template <class T>
std::vector<T> edge_values() {
  using Limits = std::numeric_limits<T>;
  const T just_under_half = std::nextafter(T(0.5), T(0));
  const T last_fraction = 1 / Limits::epsilon() - T(0.5);
  std::vector<T> values{not_a_number<T>};
  for (const T value : {T(0), Limits::denorm_min(), Limits::min(), T(0.1), just_under_half, T(0.5),
                        T(1), 1 + Limits::epsilon(), T(1.5), T(2.5), T(3), T(7.3), T(41),
                        last_fraction, T(1e20), highest<T>, infinity<T>}) {
    values.push_back(value);
    values.push_back(-value);
  }
  return values;
}

/// Checks a function on every pair of edge values.
template <class T>
void expect(Exp<T> (*f)(const Exp<T>&, const Exp<T>&), T (*meaning)(T, T), Tolerance tolerance = {},
            Location where = Location::current()) {
  std::vector<T> left;
  std::vector<T> right;
  std::vector<T> expected;
  for (const T a : edge_values<T>()) {
    for (const T b : edge_values<T>()) {
      left.push_back(a);
      right.push_back(b);
      expected.push_back(meaning(a, b));
    }
  }
  check(zip_with(f, Vector<T>(left), Vector<T>(right)), Vector<T>(expected), tolerance, where);
}

// Function pointers, so that all the operations on one type share one instantiation of the check.
#define ON_EXPS(...)                                                                               \
  [](const Exp<T>& a, [[maybe_unused]] const Exp<T>& b) { return cast<T>(__VA_ARGS__); }
#define ON_HOST(...) [](T a, [[maybe_unused]] T b) { return static_cast<T>(__VA_ARGS__); }
#define ON_BOTH(...) ON_EXPS(__VA_ARGS__), ON_HOST(__VA_ARGS__)
#define AS_IN_STD(call) ON_EXPS(call), ON_HOST(std::call)

TEST_CASE_TEMPLATE("float arithmetic gives IEEE's bits", T, float, double) {
  expect<T>(ON_BOTH(a + b));
  expect<T>(ON_BOTH(a - b));
  expect<T>(ON_BOTH(a * b));
  expect<T>(ON_BOTH(a / b));
  expect<T>(ON_BOTH(-a));
  expect<T>(AS_IN_STD(sqrt(a)));
  expect<T>(AS_IN_STD(fma(a, b, -(a * b))));
  expect<T>(
      ON_BOTH((a == b) + 2 * (a != b) + 4 * (a < b) + 8 * (a <= b) + 16 * (a > b) + 32 * (a >= b)));
}

TEST_CASE_TEMPLATE("nothing is contracted or simplified in a way that changes bits", T, float,
                   double) {
  expect<T>(ON_BOTH(a * a - b));
  expect<T>(ON_BOTH((a + b) - b));
  expect<T>(ON_BOTH(a + 0));
  expect<T>(ON_BOTH(a * 0));
  expect<T>(ON_BOTH(0 - a));
  expect<T>(ON_BOTH(a / 3));
  expect<T>(ON_BOTH(a * 3 * 7));
}

TEST_CASE("a compensated sum keeps its error term") {
  const auto two_sum = [](const Exp<float>& a, const Exp<float>& b) {
    const Exp<float> total = a + b;
    const Exp<float> b_part = total - a;
    return std::tuple{total, (a - (total - b_part)) + (b - b_part)};
  };
  check(zip_with(two_sum, Vector<float>{1e8F}, Vector<float>{1}), {{1e8F, 1.0F}});
  check(unit(two_sum(1e8F, 1)), std::tuple{1e8F, 1.0F});
}

TEST_CASE_TEMPLATE("rounding functions and remainders are exact", T, float, double) {
  expect<T>(AS_IN_STD(floor(a)));
  expect<T>(AS_IN_STD(ceil(a)));
  expect<T>(AS_IN_STD(trunc(a)));
  expect<T>(AS_IN_STD(round(a)));
  expect<T>(AS_IN_STD(rint(a)));
  expect<T>(AS_IN_STD(nearbyint(a)));
  expect<T>(AS_IN_STD(fmod(a, b)));
  expect<T>(AS_IN_STD(remainder(a, b)));
}

TEST_CASE("round takes ties away from zero, and rint to even") {
  const auto ties = use(Vector<double>{-2.5, -0.5, 0.5, 1.5, 2.5});
  check(round(ties), {-3, -1, 1, 2, 3});
  check(rint(ties), {-2, -0.0, 0, 2, 2});
  check(lround(ties), {-3, -1, 1, 2, 3});
  check(llround(ties), {-3, -1, 1, 2, 3});
  check(lrint(ties), {-2, 0, 0, 2, 2});
  check(llrint(ties), {-2, 0, 0, 2, 2});
}

TEST_CASE_TEMPLATE("min and max pass NaN on, and order -0 before +0", T, float, double) {
  constexpr T nan = not_a_number<T>;
  const auto a = use(Vector<T>{1, nan, 1, 0.0, -0.0, -infinity<T>});
  const auto b = use(Vector<T>{2, 1, nan, -0.0, 0.0, 3});
  check(min(a, b), {1, nan, nan, -0.0, -0.0, -infinity<T>});
  check(max(a, b), {2, nan, nan, 0.0, 0.0, 3});
  check(fmin(a, b), {1, 1, 1, -0.0, -0.0, -infinity<T>});
  check(fmax(a, b), {2, 1, 1, 0.0, 0.0, 3});
  check(clamp(a, -1, 0.5), {0.5, nan, 0.5, 0.0, -0.0, -1});
  check(sign(a), {1, nan, 1, 0.0, -0.0, -1});
}

TEST_CASE_TEMPLATE("floats of either width are classified as the host does", T, float, double) {
  expect<T>(AS_IN_STD(isnan(a)));
  expect<T>(AS_IN_STD(isinf(a)));
  expect<T>(AS_IN_STD(isfinite(a)));
  expect<T>(AS_IN_STD(isnormal(a)));
  expect<T>(AS_IN_STD(signbit(a)));
  expect<T>(AS_IN_STD(fpclassify(a)));
  expect<T>(AS_IN_STD(isless(a, b)));
  expect<T>(AS_IN_STD(islessequal(a, b)));
  expect<T>(AS_IN_STD(isgreater(a, b)));
  expect<T>(AS_IN_STD(isgreaterequal(a, b)));
  expect<T>(AS_IN_STD(islessgreater(a, b)));
  expect<T>(AS_IN_STD(isunordered(a, b)));
}

template <class T>
std::pair<T, int> split_exponent(T x) {
  int exponent = 0;
  const T fraction = std::frexp(x, &exponent);
  return {fraction, exponent};
}

template <class T>
T fraction_of(T x) {
  T whole = 0;
  return std::modf(x, &whole);
}

TEST_CASE_TEMPLATE("isnan and isinf tell NaN from the infinities", T, float, double) {
  const auto xs = use(Vector<T>{1.5, not_a_number<T>, -infinity<T>, infinity<T>});
  check(isnan(xs), {false, true, false, false});
  check(isinf(xs), {false, false, true, true});
}

TEST_CASE_TEMPLATE("the functions on signs and exponents are exact", T, float, double) {
  expect<T>(AS_IN_STD(abs(a)));
  expect<T>(AS_IN_STD(fabs(a)));
  expect<T>(AS_IN_STD(copysign(a, b)));
  expect<T>(AS_IN_STD(fdim(a, b)));
  expect<T>(AS_IN_STD(nextafter(a, b)));
  expect<T>(AS_IN_STD(logb(a)));
  expect<T>(AS_IN_STD(ilogb(a)));
  expect<T>(AS_IN_STD(ldexp(a, -130)));
  expect<T>(AS_IN_STD(scalbn(a, 200)));
  expect<T>(ON_EXPS(ldexp(a, highest<int64_t>)), ON_HOST(std::ldexp(a, highest<int>)));
  expect<T>(ON_EXPS(get<0>(frexp(a))), ON_HOST(split_exponent(a).first));
  expect<T>(ON_EXPS(get<1>(frexp(a))), ON_HOST(split_exponent(a).second));
  expect<T>(ON_EXPS(get<0>(modf(a))), ON_HOST(fraction_of(a)));
  expect<T>(ON_EXPS(get<1>(modf(a))), ON_HOST(std::trunc(a)));
}

TEST_CASE("remquo gives the low bits of the quotient, and lerp is exact at its ends") {
  check(remquo(use(Vector<double>{7, -7, 29, 5}), use(Vector<double>{2, 2, 3, 2})),
        {{-1.0, 4}, {1.0, -4}, {-1.0, 2}, {1.0, 2}});
  check(lerp(1e20, 3.0, use(Vector<double>{0, 1})), {1e20, 3});
  check(lerp(-2.0, 6.0, use(Vector<double>{0.25, 2})), {0, 14});
}

// The result in `long double`, rounded.
#define NEAR_STD(name) ON_EXPS(name(a)), ON_HOST(std::name(static_cast<long double>(a)))
#define NEAR_STD_2(name) ON_EXPS(name(a, b)), ON_HOST(std::name(static_cast<long double>(a), b))

TEST_CASE_TEMPLATE("maths functions are within 4 ulp", T, float, double) {
  constexpr Tolerance bound{4};
  expect<T>(NEAR_STD(exp), bound);
  expect<T>(NEAR_STD(exp2), bound);
  expect<T>(NEAR_STD(expm1), bound);
  expect<T>(NEAR_STD(log), bound);
  expect<T>(NEAR_STD(log2), bound);
  expect<T>(NEAR_STD(log10), bound);
  expect<T>(NEAR_STD(log1p), bound);
  expect<T>(NEAR_STD(cbrt), bound);
  expect<T>(NEAR_STD(sin), bound);
  expect<T>(NEAR_STD(cos), bound);
  expect<T>(NEAR_STD(tan), bound);
  expect<T>(NEAR_STD(asin), bound);
  expect<T>(NEAR_STD(acos), bound);
  expect<T>(NEAR_STD(atan), bound);
  expect<T>(NEAR_STD(sinh), bound);
  expect<T>(NEAR_STD(cosh), bound);
  expect<T>(NEAR_STD(tanh), bound);
  expect<T>(NEAR_STD(asinh), bound);
  expect<T>(NEAR_STD(acosh), bound);
  expect<T>(NEAR_STD(atanh), bound);
  expect<T>(NEAR_STD(erf), bound);
  expect<T>(NEAR_STD_2(pow), bound);
  expect<T>(NEAR_STD_2(hypot), bound);
  expect<T>(NEAR_STD_2(atan2), bound);
  expect<T>(ON_EXPS(exp10(a)), ON_HOST(std::pow(10.0L, a)), bound);
  expect<T>(ON_EXPS(rsqrt(a)), ON_HOST(1 / std::sqrt(static_cast<long double>(a))), bound);
  check(unit(hypot(Exp<T>(2), 3, 6)), 7, bound);
}

TEST_CASE_TEMPLATE("erfc and the gamma functions are within 16 ulp", T, float, double) {
  constexpr Tolerance bound{16};
  expect<T>(NEAR_STD(erfc), bound);
  expect<T>(ON_EXPS(tgamma(abs(a))), ON_HOST(std::tgamma(std::fabs(1.0L * a))), bound);
  expect<T>(ON_EXPS(lgamma(abs(a))), ON_HOST(std::lgamma(std::fabs(1.0L * a))), bound);
  check(tgamma(use(Vector<T>{-0.5})), {-2 * std::sqrt(std::acos(T(-1)))}, bound);
}

TEST_CASE_TEMPLATE("a result does not depend on whether a scalar is a literal", T, float, double) {
  const auto xs = tabulate<T>(500, [](int64_t k) { return T(noise(k) % 10'000) / 97; });
  const auto powers = [](const Acc<Vector<T>>& x, const Exp<T>& two, const Exp<T>& half) {
    return zip(pow(x, two), pow(x, half), pow(two, x), x / (two + half), x + sin(half));
  };
  on_each_backend([&](const Backend& backend) {
    check_same(run(backend, powers(xs, 2, 0.5)), compile(backend, powers)(xs, 2, 0.5));
  });
}

} // namespace
} // namespace weft::test
