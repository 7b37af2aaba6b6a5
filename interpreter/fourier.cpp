// The textbook transforms, in `long double`: by halves for a power of two, and otherwise as a
// convolution with a chirp.
#include "interpreter/fourier.hpp"

#include <bit>
#include <numbers>
#include <utility>

namespace weft::interpreter {
namespace {

/// exp(-2 pi i `part` / `whole`), exactly at each quarter of a turn.
Spectrum::value_type unit_root(std::size_t part, std::size_t whole) {
  const auto within = static_cast<long double>(4 * part % whole);
  auto root = std::polar(1.0L, -std::numbers::pi_v<long double> / 2 * within /
                                   static_cast<long double>(whole));
  for (std::size_t quarter = 4 * part / whole; quarter != 0; --quarter)
    root = {root.imag(), -root.real()};
  return root;
}

Spectrum by_halves(Spectrum row) {
  const std::size_t half = row.size() / 2;
  Spectrum roots;
  for (std::size_t k = 0; k != half; ++k) roots.push_back(unit_root(k, row.size()));
  Spectrum next(row.size());
  for (std::size_t done = 1; done <= half; done *= 2) {
    for (std::size_t j = 0; j != half; ++j) {
      const std::size_t k = j % done;
      const auto odd = k == 0 ? row[j + half] : row[j + half] * roots[k * (half / done)];
      next[2 * j - k] = row[j] + odd;
      next[2 * j - k + done] = row[j] - odd;
    }
    std::swap(row, next);
  }
  return row;
}

} // namespace

Spectrum transformed(Spectrum row) {
  const std::size_t length = row.size();
  if (length == 0 || std::has_single_bit(length)) return by_halves(std::move(row));
  const std::size_t padded = std::bit_ceil(2 * length);
  Spectrum chirp;
  Spectrum filter(padded);
  for (std::size_t k = 0, square = 0; k != length; square = (square + 2 * k++ + 1) % (2 * length)) {
    chirp.push_back(unit_root(square, 2 * length));
    filter[k] = filter[(padded - k) % padded] = std::conj(chirp[k]);
    row[k] *= chirp[k];
  }
  row.resize(padded);
  row = by_halves(std::move(row));
  filter = by_halves(std::move(filter));
  for (std::size_t k = 0; k != padded; ++k) row[k] = std::conj(row[k] * filter[k]);
  row = by_halves(std::move(row));
  row.resize(length);
  for (std::size_t k = 0; k != length; ++k)
    row[k] = std::conj(row[k]) * chirp[k] / static_cast<long double>(padded);
  return row;
}

} // namespace weft::interpreter
