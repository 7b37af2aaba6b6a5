// Powers and logarithms are exact wherever the result is a representable whole power.
#include "tests/support/test.hpp"

namespace weft::test {
namespace {

using Wide = long double;

template <class T>
constexpr int least_exponent =
    std::numeric_limits<T>::min_exponent - std::numeric_limits<T>::digits;

template <class T>
bool is_representable(Wide value) {
  const auto rounded = static_cast<double>(static_cast<T>(value));
  return std::isfinite(rounded) && rounded == value;
}

/// Operands, and their exact results.
template <class T>
struct Powers {
  std::vector<T> bases, exponents, results;

  /// `base` to each power from 0 in the direction of `step`, for as long as that is representable.
  void add(Wide base, int step = 1) {
    if (!is_representable<T>(base)) return;
    Wide result = 1;
    for (int exponent = 0; is_representable<T>(result) && std::abs(exponent) < 1200;
         exponent += step) {
      bases.push_back(static_cast<T>(base));
      exponents.push_back(static_cast<T>(exponent));
      results.push_back(static_cast<T>(result));
      const Wide factor = step > 0 ? base : 1 / base;
      if (std::fma(result, factor, -(result * factor)) != 0) return; // Even `Wide` would round.
      result *= factor;
    }
  }
};

TEST_CASE_TEMPLATE("pow of whole numbers is exact", T, Half, float, double) {
  Powers<T> powers;
  for (int base = 1; base != 300; ++base) {
    powers.add(base);
    powers.add(-base);
  }
  // The greatest bases whose squares, cubes and so on fit, and the same times a power of two.
  for (int exponent = 1; exponent != 8; ++exponent) {
    const Wide root = std::floor(std::exp2(Wide{1} * std::numeric_limits<T>::digits / exponent));
    for (const Wide base : {root, root - 1, root - 2, (1 - root) * 1024}) powers.add(base);
  }
  for (int shift = 1; shift != std::numeric_limits<T>::max_exponent; ++shift) {
    for (const int step : {1, -1})
      powers.add(std::ldexp(shift % 3 == 0 ? -1.0L : 1.0L, shift), step);
  }
  check(pow(Vector<T>(powers.bases), Vector<T>(powers.exponents)), Vector<T>(powers.results));
}

TEST_CASE_TEMPLATE("every huge exponent is even", T, float, double) {
  std::vector<T> exponents;
  for (int shift = 12; shift != std::numeric_limits<T>::max_exponent - 1; ++shift)
    for (const T factor : {T{1}, T{3}}) exponents.push_back(std::ldexp(factor, shift));
  const auto each = [&](T value) { return Vector<T>(std::vector<T>(exponents.size(), value)); };
  check(pow(each(-3), Vector<T>(exponents)), each(infinity<T>));
}

TEST_CASE_TEMPLATE("exp2 and log2 are exact at each power of two", T, Half, float, double) {
  Powers<T> powers;
  powers.add(2);
  powers.add(2, -1);
  REQUIRE(static_cast<double>(powers.exponents.back()) == least_exponent<T>);
  check(exp2(Vector<T>(powers.exponents)), Vector<T>(powers.results));
  check(log2(Vector<T>(powers.results)), Vector<T>(powers.exponents));
  check(exp2(Vector<T>{std::numeric_limits<T>::max_exponent, 60'000, infinity<T>,
                       least_exponent<T> - 1, -60'000, -infinity<T>}),
        {infinity<T>, infinity<T>, infinity<T>, 0, 0, 0});
}

TEST_CASE_TEMPLATE("exp10 and log10 are exact at each power of ten", T, Half, float, double) {
  Powers<T> powers;
  powers.add(10);
  check(exp10(Vector<T>(powers.exponents)), Vector<T>(powers.results));
  check(log10(Vector<T>(powers.results)), Vector<T>(powers.exponents));
}

TEST_CASE("a power is exact with host scalars and with integers") {
  check(pow(2.0, Vector<double>{11, -3, 1023, -1074}), {2048, 0.125, 0x1p1023, 0x1p-1074});
  check(pow(Vector<int>{-3, 3, 6}, Vector<int>{5, 33, 30}),
        {-243, 5'559'060'566'555'523.0, 205'891'132'094'649 * 0x1p30});
  check(pow(Vector<float>{-4095, 7}, 2), {16'769'025, 49});
  check(pow(10, Exp<int>(22)), 1e22);
  check(log10(Exp<int>(10'000'000)), 7);
  check(log2(Index(int64_t{1} << 62)), 62);
}

TEST_CASE_TEMPLATE("whole exponents beyond the exact powers are right too", T, float, double) {
  constexpr T inf = infinity<T>;
  constexpr T tiny = std::numeric_limits<T>::denorm_min();
  std::vector<T> bases;
  std::vector<T> exponents;
  std::vector<T> results;
  for (const T size : {T(0), tiny, std::numeric_limits<T>::min(), T(0.1), T(0.75), T(1), T(2), T(3),
                       T(7), T(10), T(12'345), T(0x3p60), highest<T>, inf, not_a_number<T>}) {
    std::vector<T> wholes{-inf, lowest<T>, -2001, 2001, highest<T>, inf};
    for (int exponent = -4; exponent != 60; ++exponent) wholes.push_back(static_cast<T>(exponent));
    for (const T base : {size, -size}) {
      for (const T exponent : wholes) {
        bases.push_back(base);
        exponents.push_back(exponent);
        results.push_back(static_cast<T>(std::pow(Wide{base}, Wide{exponent})));
      }
    }
  }
  check(pow(Vector<T>(bases), Vector<T>(exponents)), Vector<T>(results), {.ulps = 4});
  check(exp10(iota<T>(shape(100), -50)),
        tabulate<T>(100, [](int64_t k) { return std::pow(10.0L, k - 50); }), {.ulps = 4});
}

} // namespace
} // namespace weft::test
