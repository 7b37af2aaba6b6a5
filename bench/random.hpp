// Random inputs: new in each process, and cheap enough to make gigabytes of.
#pragma once

#include <cstdint>
#include <random>
#include <ranges>

#include <weft/array.hpp>

namespace bench {

/// SplitMix64's output function. The standard engines would take longer than the benchmarks.
inline std::uint64_t scramble(std::uint64_t bits) {
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

/// A range of `draw(u)` for `count` values `u` that are uniform in [0, 1).
template <class Draw>
auto draws(std::int64_t count, Draw draw) {
  const std::uint64_t seed = scramble(std::random_device()());
  return std::views::iota(0, static_cast<int>(count)) | std::views::transform([=](int position) {
           const std::uint64_t bits = scramble(seed + position * 0x9e3779b97f4a7c15);
           return draw(static_cast<double>(static_cast<std::int64_t>(bits >> 11)) * 0x1p-53);
         });
}

template <class T>
auto uniform_draws(std::int64_t count, double low, double high) {
  return draws(count, [=](double u) { return static_cast<T>(low + u * (high - low)); });
}

template <class T>
weft::Vector<T> uniform(std::int64_t count, double low, double high) {
  return weft::Vector<T>(uniform_draws<T>(count, low, high));
}

} // namespace bench
