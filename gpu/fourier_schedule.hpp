#pragma once

#include "gpu/schedule.hpp"
#include "jit/skeleton/fourier_plan.hpp"

namespace weft::gpu {

/// How many complex numbers a thread holds at once, which is also its largest butterfly.
inline int fourier_share(int part_bytes) { return 64 / part_bytes; }

/// A row that fits a block takes one pass. Otherwise a block has enough short transforms side by
/// side that it reads whole sectors.
inline jit::FourierShape shape_fourier(const jit::KernelTraits& traits, RecurSizes sizes,
                                       const Geometry& geometry) {
  auto shape = jit::FourierShape::of_length(sizes.length);
  const int capacity = geometry.block_size * fourier_share(traits.key_bytes);
  const bool is_across_rows = sizes.width * traits.key_bytes >= 32;
  if (is_across_rows) shape.way = jit::FourierShape::Way::AcrossRows;
  shape.longest_pass = !is_across_rows && shape.length <= capacity ? capacity : geometry.block_size;
  return shape;
}

} // namespace weft::gpu
