// y^T A x, the first exercise of the Kokkos tutorials, with its sizes and its way of timing.
#include <algorithm>
#include <cstdint>
#include <iomanip>
#include <iostream>
#include <optional>
#include <stdexcept>
#include <string>

#include <weft/weft.hpp>

#include "support/command_line.hpp"
#include "support/stopwatch.hpp"

using namespace weft;

namespace {

/// `a * x` repeats `x` for each row. Neither product is ever stored.
Acc<Scalar<double>> yax(Acc<Vector<double>> y, Acc<Matrix<double>> a, Acc<Vector<double>> x) {
  return sum(y * sum(a * x));
}

void measure(const Backend& device, std::int64_t rows, std::int64_t columns, int repeats) {
  std::cout << "N = " << rows << ", M = " << columns << ", " << repeats << " repeats\n";
  const Matrix<double> a = run(device, fill(shape(rows, columns), 1.0));
  const Vector<double> x = run(device, fill(shape(columns), 1.0));
  const Vector<double> y = run(device, fill(shape(rows), 1.0));

  const auto repeat = [&] {
    const double result = run(device, yax(use(y), use(a), use(x)))();
    if (result != static_cast<double>(a.size())) {
      throw std::runtime_error("y^T A x is " + std::to_string(result) + ", not " +
                               std::to_string(a.size()));
    }
  };
  const double first = support::seconds_of(repeat);
  const double rest = support::seconds_of([&] {
    for (int done = 1; done != repeats; ++done) repeat();
  });

  const double gigabytes = 8e-9 * static_cast<double>(x.size() + a.size() + y.size());
  std::cout << "y^T A x = " << a.size() << " in every repeat, as expected\n"
            << std::fixed << std::setprecision(2)
            << "Bandwidth: " << gigabytes * repeats / (first + rest) << " GB/s";
  if (repeats > 1)
    std::cout << "; " << gigabytes * (repeats - 1) / rest << " GB/s without the first repeat";
  std::cout << '\n';
}

} // namespace

int main(int argc, char** argv) {
  std::optional<int> rows;
  std::optional<int> columns;
  std::optional<int> size;
  std::optional<int> repeats;
  support::CommandLine command("Computes y^T A x on ones, checks it and prints the bandwidth.");
  command.option("-N,--rows", rows, 0, 40, "A has 2^N rows (default: S - M)");
  command.option("-M,--columns", columns, 0, 40, "A has 2^M columns (default: S - N, else 10)");
  command.option("-S,--size", size, 0, 40, "A has 2^S elements (default: N + M, else 22)");
  command.option("--repeats", repeats, 1, 1'000'000, "How many products to time (default: 100)");

  return command.run(argc, argv, [&](const Backend& device) {
    const int given = rows.value_or(0) + columns.value_or(0);
    const int s = size.value_or(rows && columns ? given : std::max(given, 22));
    const int m = columns.value_or(rows ? s - *rows : std::min(s, 10));
    const int n = rows.value_or(s - m);
    if (n < 0 || m < 0 || n + m != s) throw std::runtime_error("-N and -M must add up to -S");
    measure(device, std::int64_t{1} << n, std::int64_t{1} << m, repeats.value_or(100));
  });
}
