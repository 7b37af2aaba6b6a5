#include "tests/support/slopes.hpp"

#include "tests/support/test.hpp"

namespace weft::test {

Vector<double> some_reals(int64_t size, int variety) {
  return tabulate<double>(size, [&](int64_t k) {
    return 0.25 + static_cast<double>(noise(k + int64_t{1009} * variety) >> 11) * 0x1p-53;
  });
}

void check_close(const Reals& found, const std::vector<double>& expected, double tolerance,
                 Location where) {
  on_each_backend(
      [&](const Backend& backend) {
        const std::vector<double> own = run(backend, found).to_vector();
        INFO("at ", std::string(where.file_name()), ':', where.line());
        REQUIRE(own.size() == expected.size());
        for (std::size_t k = 0; k != own.size(); ++k) {
          if (std::abs(own[k] - expected[k]) <= tolerance * (1 + std::abs(expected[k]))) continue;
          FAIL_CHECK("element ", k, " is ", own[k], ", not ", expected[k]);
          break;
        }
      },
      where);
}

void check_slopes(const RealFunction& f, const Vector<double>& x, int order, Location where) {
  constexpr double step = 1e-6;
  constexpr double tolerance = 1e-6;
  const auto value_at = compile(interpreter(), [&](Reals at) { return f(at); });
  const Vector<double> dx = some_reals(x.size(), order);
  const Vector<double> dy = some_reals(value_at(x).size(), 2 + order);
  std::vector<double> tangent(dy.size());
  std::vector<double> adjoint(x.size());
  for (int64_t j = 0; j != x.size(); ++j) {
    const auto moved = [&](double by) {
      std::vector<double> point = x.to_vector();
      point[j] += by;
      return value_at(Vector<double>(point));
    };
    const Vector<double> above = moved(step);
    const Vector<double> below = moved(-step);
    for (int64_t i = 0; i != dy.size(); ++i) {
      const double slope = (above(i) - below(i)) / (2 * step);
      tangent[i] += slope * dx(j);
      adjoint[j] += slope * dy(i);
    }
  }
  const RealFunction forward = [&](const Reals& at) { return std::get<1>(jvp(f, at, dx)); };
  const RealFunction reverse = [&](const Reals& at) { return std::get<1>(vjp(f, at, dy)); };
  INFO("with derivatives left to take: ", order);
  for (const RealFunction* mode : {&forward, &reverse}) {
    INFO(std::string(mode == &forward ? "forwards" : "in reverse"));
    check_close((*mode)(x), mode == &forward ? tangent : adjoint, tolerance, where);
    if (order > 1) check_slopes(*mode, x, order - 1, where);
  }
}

} // namespace weft::test
