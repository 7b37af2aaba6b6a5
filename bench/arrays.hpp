// Host arrays of gigabytes, made in place and in parallel. Random ones are new in each process.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <memory>
#include <stdexcept>

#include <weft/array.hpp>

#include "parallel.hpp"

namespace bench {

/// `write(data)` fills in the elements.
template <class T, class Write>
weft::Vector<T> written(std::int64_t count, const Write& write) {
  std::array<void*, 1> data{};
  weft::Vector<T> array(weft::detail::allocate_storage(weft::detail::leaf_types<T>(),
                                                       std::array{count}, count, data));
  write(static_cast<T*>(data[0]));
  return array;
}

/// Element `i` is `at(i)`.
template <class T, class At>
weft::Vector<T> tabulate(std::int64_t count, const At& at) {
  return written<T>(count, [&](T* data) {
    in_parallel(count, [&](std::int64_t first, std::int64_t limit) {
      for (std::int64_t i = first; i != limit; ++i) data[i] = static_cast<T>(at(i));
    });
  });
}

/// An array of its own shape over the first elements of `whole`. The two share their memory on
/// the host and on the device, so nothing is made or uploaded again.
template <class T, class... Extent>
weft::Array<T, sizeof...(Extent)> front_of(const weft::Vector<T>& whole, Extent... extents) {
  auto storage = std::make_shared<weft::detail::Storage>(*whole.storage());
  storage->extents = {extents...};
  storage->size = (extents * ...);
  if (storage->size > whole.size()) throw std::logic_error("the shared input is too short");
  return weft::Array<T, sizeof...(Extent)>(weft::detail::StoragePtr(std::move(storage)));
}

/// A random stream that can be read at any position. The standard engines would take longer than
/// the benchmarks.
class Draws {
public:
  Draws();

  /// SplitMix64.
  [[nodiscard]] std::uint64_t bits(std::int64_t position) const {
    std::uint64_t mixed = seed_ + position * 0x9e3779b97f4a7c15;
    mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111eb;
    return mixed ^ (mixed >> 31);
  }

  /// Uniform in [low, high).
  [[nodiscard]] double between(double low, double high, std::int64_t position) const {
    const auto fraction = static_cast<std::int64_t>(bits(position) >> 11);
    return low + static_cast<double>(fraction) * 0x1p-53 * (high - low);
  }

private:
  std::uint64_t seed_;
};

template <class T>
weft::Vector<T> uniform(std::int64_t count, double low, double high) {
  const Draws draws;
  return tabulate<T>(count, [&](std::int64_t i) { return draws.between(low, high, i); });
}

template <class T = float, class... Extent>
auto random_array(double low, double high, Extent... extents) {
  return front_of(uniform<T>((extents * ...), low, high), extents...);
}

/// An extent at a smaller or larger scale.
inline std::int64_t scaled(double full, double factor) {
  return std::max(std::lround(full * factor), 4L);
}

weft::Vector<int> random_permutation(std::int64_t count);

} // namespace bench
