// Sizes, data and functions that several topics share.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include <weft/weft.hpp>

struct Body {
  float x;
  float y;
  double mass;
};
WEFT_STRUCT(Body, x, y, mass);

namespace weft::test {

using std::int16_t, std::int32_t, std::int64_t, std::int8_t;
using std::uint16_t, std::uint32_t, std::uint64_t, std::uint8_t;

template <class T>
inline constexpr T lowest = std::numeric_limits<T>::lowest();
template <class T>
inline constexpr T highest = std::numeric_limits<T>::max();
template <class T>
inline constexpr T infinity = std::numeric_limits<T>::infinity();
template <class T>
inline constexpr T not_a_number = std::numeric_limits<T>::quiet_NaN();

/// `size`, or `largest_size()` if that is less.
int64_t capped(int64_t size);

/// Around every vector, warp and block boundary, up to `limit` and `largest_size()`.
std::vector<int64_t> boundary_sizes(int64_t limit = highest<int64_t>);

/// Empty ones, and ones with short, odd and long rows and columns.
std::vector<std::array<int64_t, 2>> matrix_shapes();

/// Bits that look random, and are the same in every run.
uint64_t noise(int64_t position);

/// The host array with `f(k)` at row-major position `k`.
template <class T, std::size_t R, class F>
Array<T, R> tabulate(const std::array<int64_t, R>& extents, F f) {
  int64_t size = 1;
  for (const int64_t extent : extents) size *= extent;
  std::vector<T> elements;
  elements.reserve(static_cast<std::size_t>(size));
  for (int64_t position = 0; position != size; ++position)
    elements.push_back(static_cast<T>(f(position)));
  return {extents, elements};
}

template <class T, class F>
Vector<T> tabulate(int64_t size, F f) {
  return tabulate<T>(std::array{size}, f);
}

/// The number of steps that the 3x + 1 walk takes from `start` to 1. From 0 it never ends.
Exp<int> collatz_steps(const Exp<int>& start);

} // namespace weft::test
