// Histograms: of twenty small numbers, of the bytes of a file, or of the numbers in a .npy file.
#include <algorithm>
#include <cctype>
#include <cmath>
#include <complex>
#include <cstdint>
#include <functional>
#include <iomanip>
#include <iostream>
#include <limits>
#include <optional>
#include <span>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

#include <weft/weft.hpp>

#include "support/byte_source.hpp"
#include "support/command_line.hpp"
#include "support/stopwatch.hpp"

using namespace weft;

namespace {

Acc<Vector<int>> histogram(Acc<Vector<int>> xs) {
  auto zeros = fill(shape(10), 0);
  auto ones = fill(shape(xs), 1);
  return permute(std::plus{}, zeros, [&](Index i) { return xs(i); }, ones);
}

/// The same in one call, and on top of the counts so far.
Acc<Vector<std::int64_t>> add_bytes(Acc<Vector<std::int64_t>> counts,
                                    Acc<Vector<std::uint8_t>> bytes) {
  return scatter(std::plus{}, bytes, counts, 1);
}

template <class Count>
void compare(const Vector<Count>& counts, const std::vector<Count>& expected) {
  if (counts.to_vector() != expected)
    throw std::runtime_error("the counts differ from a plain loop's");
  std::cout << "Check: a plain loop gives the same counts\n";
}

/// Bin `k` is `[edges(k), edges(k + 1))`, and the last is closed. One more counts what is not
/// finite.
Acc<Vector<std::int64_t>> count_between(Acc<Vector<double>> edges, Acc<Vector<double>> xs) {
  const Index bins = edges.size() - 1;
  const auto bin_of = [&](Exp<double> x) {
    // Halved, so that no difference overflows. The edges then settle what rounding left open.
    const auto share = (x / 2 - edges(0) / 2) / (edges(bins) / 2 - edges(0) / 2);
    Index bin = clamp(cast<std::int64_t>(share * cast<double>(bins)), 0, bins - 1);
    bin = while_loop([&](Index k) { return x < edges(k); }, [](Index k) { return k - 1; }, bin);
    bin = while_loop([&](Index k) { return k + 1 < bins && x >= edges(k + 1); },
                     [](Index k) { return k + 1; }, bin);
    return cond(isfinite(x), bin, bins);
  };
  return scatter(std::plus{}, map(bin_of, xs), fill(shape(bins + 1), std::int64_t{0}), 1);
}

std::string bar_of(std::int64_t count, std::int64_t most) {
  constexpr int longest_bar = 50;
  return std::string(count == 0 ? 0 : (count * longest_bar + most - 1) / most, '#');
}

/// One line for each byte that occurs.
void print_chart(std::span<const std::int64_t> counts) {
  const std::int64_t most = std::ranges::max(counts);
  const auto digits = static_cast<int>(std::to_string(most).size());
  for (int byte = 0; byte != std::ssize(counts); ++byte) {
    if (counts[byte] == 0) continue;
    const char glyph = std::isgraph(byte) != 0 ? static_cast<char>(byte) : ' ';
    std::cout << "0x" << std::hex << byte / 16 << byte % 16 << std::dec << ' ' << glyph << ' '
              << std::setw(digits) << counts[byte] << ' ' << bar_of(counts[byte], most) << '\n';
  }
}

/// With as many digits as tell the edges apart.
std::vector<std::string> labels_of(std::span<const double> edges) {
  std::vector<std::string> labels;
  for (int digits = 6; digits <= std::numeric_limits<double>::max_digits10; ++digits) {
    labels.clear();
    for (const double edge : edges)
      labels.push_back((std::ostringstream() << std::setprecision(digits) << edge).str());
    if (std::ranges::adjacent_find(labels) == labels.end()) break;
  }
  return labels;
}

void print_bins(std::span<const double> edges, std::span<const std::int64_t> counts) {
  const std::vector<std::string> labels = labels_of(edges);
  const auto width = static_cast<int>(std::ranges::max(labels, {}, &std::string::size).size());
  const std::int64_t most = std::ranges::max(counts);
  const auto digits = static_cast<int>(std::to_string(most).size());
  for (std::size_t bin = 0; bin != counts.size(); ++bin) {
    std::cout << '[' << std::setw(width) << labels[bin] << ", " << std::setw(width)
              << labels[bin + 1] << (bin + 1 == counts.size() ? "] " : ") ") << std::setw(digits)
              << counts[bin] << ' ' << bar_of(counts[bin], most) << '\n';
  }
}

void count_example(const Backend& device, bool check) {
  const Vector<int> xs{0, 0, 1, 2, 1, 1, 2, 4, 8, 3, 4, 9, 8, 3, 2, 5, 5, 3, 1, 2};
  const Vector<int> counts = run(device, histogram(use(xs)));
  std::cout << counts << '\n';
  if (check) {
    std::vector<int> expected(10);
    for (const int x : xs.span()) ++expected[x];
    compare(counts, expected);
  }
}

void count_file(const Backend& device, const std::string& path, bool check) {
  std::vector<std::int64_t> expected(256);
  Vector<std::int64_t> counts(expected);
  std::size_t size = 0;
  double seconds = 0;

  support::ByteSource source(path);
  for (auto piece = source.next(); !piece.empty(); piece = source.next()) {
    const auto updated = add_bytes(use(counts), use(borrow(piece)));
    if (size == 0) run(device, updated); // Compiles, off the clock.
    seconds += support::seconds_of([&] { counts = run(device, updated); });
    size += piece.size();
    if (check)
      for (const std::uint8_t byte : piece) ++expected[byte];
  }

  print_chart(counts.span());
  std::cout << size << " bytes";
  if (size != 0) {
    std::cout << std::fixed << std::setprecision(2) << " counted in " << seconds * 1e3
              << " ms after a warm-up: " << static_cast<double>(size) / seconds / 1e9 << " GB/s";
  }
  std::cout << '\n';
  if (check) compare(counts, expected);
}

template <class T>
Acc<Vector<double>> load_as(const std::string& path) {
  const auto xs = use(load_npy_flat<T>(path));
  if constexpr (requires(T z) { z.imag(); }) {
    return cast<double>(map([](const Exp<T>& z) { return abs(z); }, xs));
  } else {
    return cast<double>(xs);
  }
}

/// The conversion fuses into each reader, so the numbers are held only in their own type.
Acc<Vector<double>> load_numbers(const std::string& path, const std::string& dtype) {
  if (dtype == "bool") return load_as<bool>(path);
  if (dtype == "int8") return load_as<std::int8_t>(path);
  if (dtype == "int16") return load_as<std::int16_t>(path);
  if (dtype == "int32") return load_as<std::int32_t>(path);
  if (dtype == "int64") return load_as<std::int64_t>(path);
  if (dtype == "uint8") return load_as<std::uint8_t>(path);
  if (dtype == "uint16") return load_as<std::uint16_t>(path);
  if (dtype == "uint32") return load_as<std::uint32_t>(path);
  if (dtype == "uint64") return load_as<std::uint64_t>(path);
  if (dtype == "float16") return load_as<Half>(path);
  if (dtype == "float32") return load_as<float>(path);
  if (dtype == "complex64") return load_as<std::complex<float>>(path);
  if (dtype == "complex128") return load_as<std::complex<double>>(path);
  return load_as<double>(path);
}

/// Evenly spaced from the least finite number to the greatest, as in numpy.histogram.
std::vector<double> edges_for(const Backend& device, const Acc<Vector<double>>& xs, int bins) {
  constexpr double endless = std::numeric_limits<double>::infinity();
  const auto [least, greatest] =
      run(device, fold(op::min, endless, where(isfinite(xs), xs, endless)),
          fold(op::max, -endless, where(isfinite(xs), xs, -endless)));
  const bool has_none = least() > greatest();
  const long double margin = least() == greatest() ? 0.5 : 0;
  const long double low = has_none ? 0 : least() - margin;
  const long double high = has_none ? 1 : greatest() + margin;
  std::vector<double> edges;
  for (int k = 0; k != bins; ++k)
    edges.push_back(static_cast<double>(low + (high - low) * k / bins));
  edges.push_back(static_cast<double>(high));
  return edges;
}

void count_numbers(const Backend& device, const std::string& path, int bins, bool check) {
  const std::string dtype = npy_info(path).dtype;
  const auto xs = load_numbers(path, dtype);
  const std::vector<double> edges = edges_for(device, xs, bins);
  const auto [counts, size] = run(device, count_between(use(borrow(edges)), xs), unit(xs.size()));

  print_bins(edges, counts.span().first(bins));
  std::cout << size() << " numbers of type " << dtype;
  if (dtype.starts_with("complex")) std::cout << ", by magnitude";
  if (counts(bins) != 0) std::cout << "; " << counts(bins) << " are not finite, and in no bin";
  std::cout << '\n';
  if (!check) return;

  std::vector<std::int64_t> expected(bins + 1);
  const Vector<double> numbers = run(device, xs);
  const auto inner = std::span(edges).subspan(1, bins - 1);
  for (const double x : numbers.span())
    ++expected[std::isfinite(x) ? std::ranges::upper_bound(inner, x) - inner.begin() : bins];
  compare(counts, expected);
}

} // namespace

int main(int argc, char** argv) {
  std::optional<std::string> file;
  std::optional<int> bins;
  bool check = false;
  support::CommandLine command("Charts the numbers in a .npy file, or the bytes of any other.");
  command.option("file", file, "The file, or - for standard input (default: a small example)");
  command.option("--bins", bins, 1, 1 << 24,
                 "Read the file as .npy, into this many bins (default: 10)");
  command.flag("--check", check, "Compare the counts with a plain loop's");

  return command.run(argc, argv, [&](const Backend& device) {
    if (bins && (!file || *file == "-"))
      throw std::runtime_error("--bins needs the name of a .npy file");
    if (file && (bins || file->ends_with(".npy"))) {
      count_numbers(device, *file, bins.value_or(10), check);
    } else if (file) {
      count_file(device, *file, check);
    } else {
      count_example(device, check);
    }
  });
}
