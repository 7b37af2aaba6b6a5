#include "probes.hpp"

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

} // namespace

int run_probe(std::string_view name, const std::string& backend_name) {
  try {
    if (name == "first-run") {
      std::cout << first_histogram(backend_name) << ' ';
      std::cout << backend(backend_name).stats().kernels_compiled;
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
