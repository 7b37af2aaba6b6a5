#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include <weft/detail/storage.hpp>

#include "dsl/src/memory/buffer.hpp"

namespace weft::ir {

/// The caller's memory, which is to hold one leaf of a run's result in row-major order.
struct Destination {
  void* data;
  DeviceId device;
  std::int64_t size;
  std::size_t bytes;
  std::optional<detail::ExtentSpan> shape = {}; ///< If more than the size must agree.
  bool has_gaps = false; ///< The result is a `Spread`, which must not be copied whole.

  [[nodiscard]] bool fits(detail::ExtentSpan extents) const;
  /// `ShapeError` unless it `fits`.
  void check_fit(detail::ExtentSpan extents) const;
  [[nodiscard]] bool overlaps(const Buffer& input) const;
};
using Destinations = std::span<const Destination>;

} // namespace weft::ir
