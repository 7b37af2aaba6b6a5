// An operator that shows any change in the order of its operands, and plain host loops over it.
#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <numeric>
#include <vector>

#include "tests/support/inputs.hpp"

namespace weft::test {

/// Composes two maps x -> scale * x + offset on 16 bits, each packed in a word. It is associative
/// and does not commute, and with odd scales every operand shows in the result.
inline constexpr auto compose = [](const auto& first, const auto& second) {
  const auto scale = second >> 16;
  return ((first >> 16) * scale << 16) | (((first & 0xffff) * scale + second) & 0xffff);
};
inline constexpr uint32_t seed_map = 0x0003'0005;
inline uint32_t map_at(int64_t position) {
  return static_cast<uint32_t>(noise(position)) | 0x1'0000;
}

using Maps = std::vector<uint32_t>;
using RowFunction = std::function<Maps(const Maps&)>;

/// What each scan makes of one row, under `compose` and from `seed_map`.
namespace on_host {

inline Maps scanl1(const Maps& row) {
  Maps totals = row;
  for (std::size_t k = 1; k < row.size(); ++k) totals[k] = compose(totals[k - 1], row[k]);
  return totals;
}

inline Maps scanr1(const Maps& row) {
  Maps totals = row;
  for (std::size_t k = row.size(); k > 1; --k) totals[k - 2] = compose(row[k - 2], totals[k - 1]);
  return totals;
}

inline Maps scanl(const Maps& row) {
  Maps seeded{seed_map};
  seeded.insert(seeded.end(), row.begin(), row.end());
  return scanl1(seeded);
}

inline Maps scanr(const Maps& row) {
  Maps seeded = row;
  seeded.push_back(seed_map);
  return scanr1(seeded);
}

inline Maps less_first(const Maps& row) { return {row.begin() + 1, row.end()}; }
inline Maps less_last(const Maps& row) { return {row.begin(), row.end() - 1}; }

inline Maps prescanl(const Maps& row) { return less_last(scanl(row)); }
inline Maps prescanr(const Maps& row) { return less_first(scanr(row)); }
inline Maps postscanl(const Maps& row) { return less_first(scanl(row)); }
inline Maps postscanr(const Maps& row) { return less_last(scanr(row)); }
inline Maps total_from_left(const Maps& row) { return {scanl(row).back()}; }
inline Maps total_from_right(const Maps& row) { return {scanr(row).front()}; }

/// `array` with `f` applied to each row along `axis`.
template <int R>
Array<uint32_t, R> along(int axis, const Array<uint32_t, R>& array, const RowFunction& f) {
  auto extents = array.shape();
  const auto cut = extents.begin() + axis;
  const int64_t length = *cut;
  const int64_t stride = std::reduce(cut + 1, extents.end(), int64_t{1}, std::multiplies{});
  const int64_t slabs = std::reduce(extents.begin(), cut, int64_t{1}, std::multiplies{});
  const Maps elements = array.to_vector();
  std::vector<Maps> results;
  for (int64_t row = 0; row != slabs * stride; ++row) {
    Maps gathered;
    for (int64_t k = 0; k != length; ++k)
      gathered.push_back(elements[(row / stride * length + k) * stride + row % stride]);
    results.push_back(f(gathered));
  }
  *cut = std::ssize(results.empty() ? f(Maps(length)) : results.front());
  return tabulate<uint32_t>(extents, [&](int64_t position) {
    return results[position / stride / *cut * stride + position % stride][position / stride % *cut];
  });
}

} // namespace on_host
} // namespace weft::test
