#include "probes.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <iostream>
#include <numeric>
#include <stdexcept>
#include <vector>

#include <weft/weft.hpp>

#include "arrays.hpp"
#include "support/stopwatch.hpp"

using namespace weft;

namespace bench {
namespace {

Acc<Vector<int>> histogram(Acc<Vector<int>> xs) {
  auto zeros = fill(shape(10), 0);
  auto ones = fill(shape(xs), 1);
  return permute(std::plus{}, zeros, [&](Index i) { return xs(i); }, ones);
}

/// Starting the back end counts, but for the GPU's, which is mostly the driver's time.
double first_histogram(const std::string& backend_name) {
  if (backend_name == "ptx") backend(backend_name);
  const Vector<int> xs{0, 0, 1, 2, 1, 1, 2, 4, 8, 3, 4, 9, 8, 3, 2, 5, 5, 3, 1, 2};
  Vector<int> counts;
  const double seconds =
      support::seconds_of([&] { counts = run(backend(backend_name), histogram(use(xs))); });
  if (counts != Vector<int>{2, 4, 4, 3, 2, 2, 0, 0, 2, 1})
    throw std::runtime_error("the histogram is wrong");
  return seconds;
}

double first_sort(const Backend& backend) {
  const auto keys = uniform<float>(1'000'000, -1, 1);
  Vector<float> sorted;
  const double seconds = support::seconds_of([&] { sorted = run(backend, sort(keys)); });
  if (!std::ranges::is_sorted(sorted.span())) throw std::runtime_error("the sort is wrong");
  return seconds;
}

/// Programs of any length. No two steps are alike, so no kernel serves twice.
class Chains {
public:
  explicit Chains(Backend backend) : backend_(std::move(backend)) {}

  /// A step is three element-wise operations, and perhaps a scan, which ends its kernel.
  double first_run(int steps, bool has_scans) {
    const auto start = uniform<std::uint32_t>(1000, 0, 0x1p32);
    const std::uint32_t first_factor = next_factor_;
    next_factor_ += 2 * steps;

    Vector<std::uint32_t> result;
    const double seconds = support::seconds_of([&] {
      auto x = use(start);
      for (std::uint32_t factor = first_factor; factor != next_factor_; factor += 2) {
        x = mix(x, factor);
        if (has_scans) x = scanl1(std::plus{}, x);
      }
      result = run(backend_, x);
    });

    std::vector<std::uint32_t> expected = start.to_vector();
    for (std::uint32_t factor = first_factor; factor != next_factor_; factor += 2) {
      for (std::uint32_t& each : expected) each = mix(each, factor);
      if (has_scans) std::partial_sum(expected.begin(), expected.end(), expected.begin());
    }
    if (result.to_vector() != expected) throw std::runtime_error("a chain's result is wrong");
    return seconds;
  }

private:
  template <class X>
  static X mix(const X& x, std::uint32_t factor) {
    return (x ^ (x >> 15U)) * factor;
  }

  Backend backend_;
  std::uint32_t next_factor_ = 0x2c1b3c6d;
};

void print_growth(const std::string& backend_name) {
  // So that the small programs do not pay for starting the compiler, which would flatter.
  first_histogram(backend_name);
  Chains chains(backend(backend_name));
  for (const int steps : {30, 300}) std::cout << chains.first_run(steps, false) << ' ';
  for (const int steps : {1, 10}) std::cout << chains.first_run(steps, true) << ' ';
}

/// The bits of `step` choose its operations. Steps that differed only in a constant could share a
/// kernel.
template <class X>
X scramble(X x, unsigned step) {
  if ((step & 1U) != 0) x = x ^ (x >> 15U);
  if ((step & 2U) != 0) x = x * 0x2c1b3c6dU;
  if ((step & 4U) != 0) x = x ^ (x << 7U);
  if ((step & 8U) != 0) x = x + (x >> 11U);
  if ((step & 16U) != 0) x = x ^ 0x297a2d39U;
  return x;
}

/// Each step ends in a scan, and so is a kernel.
double first_pipeline(const Backend& on) {
  constexpr unsigned steps = 32;
  const auto start = uniform<std::uint32_t>(1000, 0, 0x1p32);
  Vector<std::uint32_t> result;
  const double seconds = support::seconds_of([&] {
    auto x = use(start);
    for (unsigned step = 0; step != steps; ++step) x = scanl1(std::plus{}, scramble(x, step));
    result = run(on, x);
  });

  std::vector<std::uint32_t> expected = start.to_vector();
  for (unsigned step = 0; step != steps; ++step) {
    for (std::uint32_t& each : expected) each = scramble(each, step);
    std::partial_sum(expected.begin(), expected.end(), expected.begin());
  }
  if (result.to_vector() != expected) throw std::runtime_error("the pipeline's result is wrong");
  return seconds;
}

constexpr int order = 16;

/// Solves a x = b for system `p`, from the lower triangle of `a`. Tracing unrolls the loops.
std::array<Exp<double>, order> cholesky_solve(const Acc<Array<double, 3>>& a,
                                              const Acc<Matrix<double>>& b, const Index& p) {
  std::array<std::array<Exp<double>, order>, order> lower;
  for (int i = 0; i != order; ++i) {
    for (int j = 0; j <= i; ++j) {
      Exp<double> rest = a(p, i, j);
      for (int k = 0; k != j; ++k) rest -= lower[i][k] * lower[j][k];
      lower[i][j] = i == j ? sqrt(rest) : rest / lower[j][j];
    }
  }
  std::array<Exp<double>, order> x;
  for (int i = 0; i != order; ++i) {
    x[i] = b(p, i);
    for (int k = 0; k != i; ++k) x[i] -= lower[i][k] * x[k];
    x[i] /= lower[i][i];
  }
  for (int i = order - 1; i >= 0; --i) {
    for (int k = i + 1; k != order; ++k) x[i] -= lower[k][i] * x[k];
    x[i] /= lower[i][i];
  }
  return x;
}

double first_cholesky(const Backend& on) {
  constexpr std::int64_t systems = 1000;
  const Draws draws;
  // Symmetric, and positive definite since the diagonal outweighs the rest of its row.
  const auto entry = [&](std::int64_t p, std::int64_t i, std::int64_t j) {
    const std::int64_t position = (p * order + std::max(i, j)) * order + std::min(i, j);
    return draws.between(-1, 1, position) + (i == j ? 2 * order : 0);
  };
  const auto entries = tabulate<double>(systems * order * order, [&](std::int64_t k) {
    return entry(k / order / order, k / order % order, k % order);
  });
  const auto matrices = front_of(entries, systems, order, order);
  const auto sides = front_of(uniform<double>(systems * order, -1, 1), systems, order);

  Matrix<double> result;
  const double seconds = support::seconds_of([&] {
    const auto a = use(matrices);
    const auto b = use(sides);
    const auto x = generate(shape(systems), [&](Index p) { return cholesky_solve(a, b, p); });
    result = run(on, generate(shape(systems, order), [&](Index p, Index i) { return x(p)[i]; }));
  });

  for (std::int64_t row = 0; row != systems * order; ++row) {
    const std::int64_t p = row / order;
    double residual = sides.span()[row];
    for (int j = 0; j != order; ++j)
      residual -= entry(p, row % order, j) * result.span()[p * order + j];
    if (!(std::abs(residual) < 1e-12)) throw std::runtime_error("a Cholesky solve is wrong");
  }
  return seconds;
}

void print_first_run(double (*first_run)(const Backend&), const Backend& on) {
  std::cout << first_run(on) << ' ';
  std::cout << on.stats().kernels_compiled;
}

} // namespace

int run_probe(std::string_view name, const std::string& backend_name) {
  try {
    if (name == "first-run") {
      std::cout << first_histogram(backend_name) << ' ';
      std::cout << backend(backend_name).stats().kernels_compiled;
    } else if (name == "first-sort") {
      print_first_run(first_sort, backend(backend_name));
    } else if (name == "many-kernels") {
      print_first_run(first_pipeline, backend(backend_name));
    } else if (name == "many-kernels-one-thread") {
      print_first_run(first_pipeline, backend(backend_name, {.threads = 1}));
    } else if (name == "cholesky") {
      print_first_run(first_cholesky, backend(backend_name));
    } else if (name == "jit-growth") {
      print_growth(backend_name);
    } else {
      throw std::runtime_error("there is no probe called " + std::string(name));
    }
    std::cout << '\n';
    return EXIT_SUCCESS;
  } catch (const std::exception& error) {
    std::cerr << "weft-bench: " << error.what() << '\n';
    return EXIT_FAILURE;
  }
}

} // namespace bench
