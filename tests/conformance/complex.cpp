// `std::complex` elements.
#include <complex>

#include "tests/support/test.hpp"

namespace weft::test {
namespace {

using Single = std::complex<float>;
using Double = std::complex<double>;

TEST_CASE("complex numbers have arithmetic") {
  const Exp<Single> a{1, 2};
  const Exp<Single> b = Single(3, -4);
  check(a + b, {4, -2});
  check(a - b, {-2, 6});
  check(a * b, {11, 2});
  check(a * b / a, {3, -4});
  check(-conj(a), {-1, 2});
  check(real(b) * imag(b), -12);
  check(norm(b), 25);
  check(a == b, false);
  check(a != conj(a), true);
  check(a * conj(a) == 5, true);
}

TEST_CASE("complex numbers meet real and host operands as their parts would") {
  Exp<Single> z{1, 2};
  check(2 * z - 0.5, {1.5, 4});
  check(1 - z / Exp<int>(2), {0.5, -1});
  check(5 / z, {1, -2});
  check(z * Double(0, 1), {-2, 1});
  check(Exp<float>(3) * Single(1, 1), {3, 3});
  check(Exp<Single>{infinity<float>, 1} * 2, {infinity<float>, 2});
  static_assert(std::is_same_v<decltype(z * Double()), Exp<Single>>);
  static_assert(std::is_same_v<decltype(z * Exp<double>()), Exp<Double>>);
  check(cast<Double>(z), {1, 2});
  check(cast<Single>(Index(3)), {3, 0});
  check(cond(z == 0, z, 7), {7, 0});
  z *= z;
  check(z, {-3, 4});
}

TEST_CASE("complex division and abs do not overflow on the way") {
  const Exp<Single> large{0x3p100F, 0x4p100F};
  check(large / large, {1, 0});
  check(unit(abs(large)), 0x5p100F, {.ulps = 4});
  check(Exp<Single>{1, -1} / Single(), {infinity<float>, -infinity<float>});
}

TEST_CASE("complex functions are right at both ends of the range") {
  constexpr float huge = highest<float>;
  constexpr float tiny = std::numeric_limits<float>::denorm_min();
  const Vector<Single> zs{{huge, huge}, {-huge, huge / 2}, {tiny, 0}, {3 * tiny, -tiny}};
  const auto exactly = [&](Double (*f)(const Double&)) {
    return tabulate<Single>(zs.size(), [&](int64_t k) { return f(Double(zs(k))); });
  };
  check(all_of(use(zs) / use(zs) == 1), true);
  check(sqrt(use(zs)), exactly([](const Double& z) { return std::sqrt(z); }), {.ulps = 4});
  check(log(use(zs)), exactly([](const Double& z) { return std::log(z); }), {.ulps = 4});
}

TEST_CASE("an infinite part does not make the other part NaN") {
  constexpr float inf = infinity<float>;
  check(sqrt(Exp<Single>{1, -inf}), {inf, -inf});
  check(exp(Exp<Single>{1000, 0}), {inf, 0});
  check(sinh(Exp<Single>{1000, 0}), {inf, 0});
  check(cosh(Exp<Single>{1000, 0}), {inf, 0});
  check(sin(Exp<Single>{0, 1000}), {0, inf});
}

TEST_CASE("complex functions agree with the standard library's") {
  const auto at = [](int64_t k) { return Double(k % 5 * 1.25 - 2.5, (k - k % 5) * 0.25 - 2.5); };
  const auto near = [&](const Acc<Vector<Double>>& found, Double (*expected)(const Double&)) {
    const auto wanted = use(tabulate<Double>(25, [&](int64_t k) { return expected(at(k)); }));
    check(all_of(found == wanted || abs(found - wanted) <= 1e-14 * abs(wanted)), true);
  };
  const auto zs = use(tabulate<Double>(25, at));
  near(exp(zs), [](const Double& z) { return std::exp(z); });
  near(log(zs), [](const Double& z) { return std::log(z); });
  near(sqrt(zs), [](const Double& z) { return std::sqrt(z); });
  near(sin(zs), [](const Double& z) { return std::sin(z); });
  near(cos(zs), [](const Double& z) { return std::cos(z); });
  near(sinh(zs), [](const Double& z) { return std::sinh(z); });
  near(cosh(zs), [](const Double& z) { return std::cosh(z); });
  near(pow(zs, 3), [](const Double& z) { return z * z * z; });
  near(Double(2, 1) / (zs + 9), [](const Double& z) { return Double(2, 1) / (z + 9.0); });
  near(polar(abs(zs), arg(zs)), [](const Double& z) { return z; });
}

TEST_CASE("complex arrays can be reduced") {
  const Vector<Single> zs{{1, 2}, {3, -4}, {0, 1}};
  check(sum(zs), Single(4, -1));
  check(product(zs), Single(-2, 11));
  check(fold(std::plus{}, 10, zs), Single(14, -1));
  check(real(use(zs)), {1, 3, 0});
}

} // namespace
} // namespace weft::test
