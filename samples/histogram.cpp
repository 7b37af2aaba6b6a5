// Histograms: of twenty small numbers, or of the bytes of a file.
#include <algorithm>
#include <cctype>
#include <cstdint>
#include <functional>
#include <iomanip>
#include <iostream>
#include <optional>
#include <span>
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

/// One line for each byte that occurs.
void print_chart(std::span<const std::int64_t> counts) {
  constexpr int longest_bar = 50;
  const std::int64_t most = std::ranges::max(counts);
  const auto digits = static_cast<int>(std::to_string(most).size());
  for (int byte = 0; byte != std::ssize(counts); ++byte) {
    if (counts[byte] == 0) continue;
    const char glyph = std::isgraph(byte) != 0 ? static_cast<char>(byte) : ' ';
    const std::string bar((counts[byte] * longest_bar + most - 1) / most, '#');
    std::cout << "0x" << std::hex << byte / 16 << byte % 16 << std::dec << ' ' << glyph << ' '
              << std::setw(digits) << counts[byte] << ' ' << bar << '\n';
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

} // namespace

int main(int argc, char** argv) {
  std::optional<std::string> file;
  bool check = false;
  support::CommandLine command("Charts how often each byte occurs in a file.");
  command.option("file", file, "The file, or - for standard input (default: a small example)");
  command.flag("--check", check, "Compare the counts with a plain loop's");

  return command.run(argc, argv, [&](const Backend& device) {
    if (file) {
      count_file(device, *file, check);
    } else {
      count_example(device, check);
    }
  });
}
