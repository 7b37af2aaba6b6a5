// weft-accuracy: each maths function's greatest error in ulp, as a Markdown table.
//
//   weft-accuracy [BACKEND...]   Without any, all that work here.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <iomanip>
#include <iostream>
#include <limits>
#include <random>
#include <string_view>
#include <vector>

#include <weft/weft.hpp>

namespace {

using weft::Backend, weft::Exp;
using Wide = long double;
static_assert(std::numeric_limits<Wide>::digits >= 64, "the reference must be wider than double");

constexpr int draws_of_each_kind = 30'000;

template <class T>
using Traced = Exp<T> (*)(const Exp<T>&, const Exp<T>&);

/// Those of one operand ignore the second.
struct Function {
  std::string_view name;
  double low, high; ///< Where it is most used, or hardest.
  Wide (*reference)(Wide, Wide);
  Traced<float> on_floats;
  Traced<double> on_doubles;
};

template <class F>
constexpr Function function(std::string_view name, double low, double high,
                            Wide (*reference)(Wide, Wide), F traced) {
  return {name, low, high, reference, traced, traced};
}

// NOLINTBEGIN(bugprone-macro-parentheses): `name` is a function's.
#define AGAINST(reference, name, low, high)                                                        \
  function(                                                                                        \
      #name, low, high, [](Wide x, Wide) { return reference; },                                    \
      [](const auto& x, const auto&) { return weft::name(x); })
#define UNARY(name, low, high) AGAINST(std::name(x), name, low, high)
#define BINARY(name, low, high)                                                                    \
  function(                                                                                        \
      #name, low, high, [](Wide x, Wide y) { return std::name(x, y); },                            \
      [](const auto& x, const auto& y) { return weft::name(x, y); })
// NOLINTEND(bugprone-macro-parentheses)

const std::array functions{
    UNARY(sqrt, 0, 100),
    AGAINST(1 / std::sqrt(x), rsqrt, 0, 100),
    UNARY(cbrt, -100, 100),
    BINARY(hypot, -100, 100),
    BINARY(pow, 0, 30),
    UNARY(exp, -110, 90),
    UNARY(exp2, -150, 130),
    AGAINST(exp10l(x), exp10, -46, 39),
    UNARY(expm1, -2, 2),
    UNARY(log, 0, 4),
    UNARY(log2, 0, 4),
    UNARY(log10, 0, 4),
    UNARY(log1p, -1, 3),
    UNARY(sin, -100, 100),
    UNARY(cos, -100, 100),
    UNARY(tan, -100, 100),
    UNARY(asin, -1, 1),
    UNARY(acos, -1, 1),
    UNARY(atan, -10, 10),
    BINARY(atan2, -10, 10),
    UNARY(sinh, -10, 10),
    UNARY(cosh, -10, 10),
    UNARY(tanh, -5, 5),
    UNARY(asinh, -10, 10),
    UNARY(acosh, 1, 10),
    UNARY(atanh, -1, 1),
    UNARY(erf, -4, 4),
    UNARY(erfc, -4, 28),
    UNARY(tgamma, -40, 40),
    // Near its zeros among the negative numbers, no library bounds the relative error.
    function(
        "lgamma of a positive", 0, 10, [](Wide x, Wide) { return std::lgamma(std::fabs(x)); },
        [](const auto& x, const auto&) { return weft::lgamma(weft::abs(x)); }),
    BINARY(fmod, -100, 100),
    BINARY(remainder, -100, 100),
};

template <class T>
std::vector<T> special_values() {
  using Limits = std::numeric_limits<T>;
  const T pi = std::acos(T(-1));
  std::vector<T> values{Limits::quiet_NaN()};
  for (const T magnitude : {T(0), Limits::denorm_min(), Limits::min(), Limits::epsilon(), T(0.5),
                            1 - Limits::epsilon() / 2, T(1), 1 + Limits::epsilon(), T(2), T(3),
                            pi / 2, pi, std::log(Limits::max()), Limits::max(), Limits::infinity()})
    values.insert(values.end(), {magnitude, -magnitude});
  return values;
}

template <class T>
struct Operands {
  std::vector<T> xs, ys;
};

/// Each pair of special values; then values from the function's interval, of moderate exponents,
/// and of any exponent.
template <class T>
Operands<T> operands_for(const Function& function) {
  Operands<T> operands;
  for (const T x : special_values<T>()) {
    for (const T y : special_values<T>()) {
      operands.xs.push_back(x);
      operands.ys.push_back(y);
    }
  }
  std::mt19937_64 engine;
  const auto between = [&](double low, double high) {
    return low + (high - low) * static_cast<double>(engine() >> 11) * 0x1p-53;
  };
  const auto with_exponent = [&](double low, double high) {
    const double fraction = between(-1, 1);
    return static_cast<T>(std::ldexp(fraction, static_cast<int>(between(low, high))));
  };
  using Limits = std::numeric_limits<T>;
  for (std::vector<T>* values : {&operands.xs, &operands.ys}) {
    for (int draw = 0; draw != draws_of_each_kind; ++draw) {
      values->push_back(static_cast<T>(between(function.low, function.high)));
      values->push_back(with_exponent(-12, 12));
      values->push_back(with_exponent(Limits::min_exponent - Limits::digits, Limits::max_exponent));
    }
  }
  return operands;
}

/// Infinite where a NaN, an infinity or the sign of an exact zero is wrong.
template <class T>
double error_in_ulp(T found, Wide exact) {
  using Limits = std::numeric_limits<T>;
  constexpr double wrong = std::numeric_limits<double>::infinity();
  if (std::isnan(found) || std::isnan(exact))
    return std::isnan(found) == std::isnan(exact) ? 0 : wrong;
  if (std::isinf(exact)) return found == exact ? 0 : wrong;
  if (exact == 0 && found == 0) return std::signbit(found) == std::signbit(exact) ? 0 : wrong;

  // Overflow counts as one step beyond the greatest finite value.
  const Wide limit = std::ldexp(Wide(1), Limits::max_exponent);
  const Wide target = std::clamp(exact, -limit, limit);
  const int exponent = std::clamp(target == 0 ? Limits::min_exponent : std::ilogb(target) + 1,
                                  Limits::min_exponent, Limits::max_exponent);
  const Wide distance = std::fabs(std::clamp<Wide>(found, -limit, limit) - target);
  return static_cast<double>(std::ldexp(distance, Limits::digits - exponent));
}

/// One cell for each back end. The operands of an error over the usual bound go to standard error.
template <class T>
void print_errors(const Function& function, Traced<T> traced,
                  const std::vector<Backend>& backends) {
  constexpr double usual_bound = 4;
  const auto [xs, ys] = operands_for<T>(function);
  std::vector<Wide> exact(xs.size());
  std::ranges::transform(xs, ys, exact.begin(), function.reference);
  for (const Backend& backend : backends) {
    const std::vector<T> found =
        run(backend, weft::zip_with(traced, weft::borrow(xs), weft::borrow(ys))).to_vector();
    std::vector<double> errors(xs.size());
    std::ranges::transform(found, exact, errors.begin(), error_in_ulp<T>);
    const auto worst = std::ranges::max_element(errors) - errors.begin();
    std::cout << ' ' << errors[worst] << " |";
    if (errors[worst] <= usual_bound) continue;
    std::clog << function.name << " on " << backend.name() << ", " << 8 * sizeof(T) << " bits, at "
              << xs[worst] << " (and " << ys[worst] << "): " << found[worst] << ", not "
              << exact[worst] << '\n';
  }
}

void print_table(const std::vector<Backend>& backends) {
  for (const Backend& backend : backends)
    std::cout << "- " << backend.name() << ": " << backend.device_name() << '\n';
  std::cout << "\n| Function |";
  for (const char* type : {"float", "double"}) {
    for (const Backend& backend : backends)
      std::cout << " `" << type << "`, " << backend.name() << " |";
  }
  std::cout << "\n|---|";
  for (std::size_t column = 0; column != 2 * backends.size(); ++column) std::cout << "--:|";
  std::cout << '\n' << std::fixed << std::setprecision(2);
  std::clog << std::setprecision(std::numeric_limits<double>::max_digits10);
  for (const Function& function : functions) {
    std::cout << "| " << function.name << " |";
    print_errors(function, function.on_floats, backends);
    print_errors(function, function.on_doubles, backends);
    std::cout << '\n';
  }
}

} // namespace

int main(int argc, char** argv) {
  try {
    std::vector<Backend> backends;
    for (int k = 1; k != argc; ++k) backends.push_back(weft::backend(argv[k]));
    print_table(backends.empty() ? weft::available_backends() : backends);
  } catch (const weft::Error& error) {
    std::cerr << "weft-accuracy: " << error.what() << '\n';
    return EXIT_FAILURE;
  }
}
