// How sorts are cut up on the GPU.
#pragma once

#include <algorithm>

#include "gpu/schedule.hpp"

namespace weft::gpu {

/// Rows of up to this length are sorted in shared memory.
inline std::int64_t longest_short_sort(const jit::KernelTraits& traits, const Geometry& geometry) {
  return (traits.key_bytes < 8 ? 16 : 8) * std::int64_t{geometry.block_size};
}

inline constexpr int digit_bits = 8;
inline constexpr int digit_count = 1 << digit_bits;
/// A post between tiles has a tag of this many bits, below a count.
inline constexpr int post_tag_bits = 5;

struct RadixShape {
  std::uint16_t block_size;
  std::uint8_t rounds; ///< How many keys each thread holds.
  bool has_wide_posts;
};

/// While it ranks keys, a warp has two words of this type for each digit.
inline ir::Type ranking_word(int warp_size) {
  return warp_size > 32 ? ir::Type::I64 : ir::Type::I32;
}

/// A block's tables of digits, and then its tile, one leaf at a time.
inline std::int64_t shared_bytes_for(RadixShape shape, const jit::KernelTraits& traits,
                                     const Geometry& geometry) {
  const int of_warp = 2 * ir::bytes_of(ranking_word(geometry.warp_size));
  const int tables = 8 + 4 + 8 + 8 + of_warp * (shape.block_size / geometry.warp_size);
  return std::int64_t{digit_count} * tables +
         std::int64_t{shape.block_size} * shape.rounds * traits.widest_target;
}

/// A larger tile writes longer runs. These are the largest of which two fit a multiprocessor's
/// registers.
inline RadixShape shape_radix_sort(const jit::KernelTraits& traits, SortSizes sizes,
                                   const Geometry& geometry) {
  const int warps = std::min(
      {geometry.warps_per_block() * 3 / 2, 12, geometry.largest_block / geometry.warp_size});
  RadixShape shape{static_cast<std::uint16_t>(warps * geometry.warp_size),
                   static_cast<std::uint8_t>(traits.target_bytes <= 4 ? 22 : 16),
                   sizes.length >= 1 << (32 - post_tag_bits)};
  while (shared_bytes_for(shape, traits, geometry) > geometry.most_shared_bytes) {
    if (shape.rounds <= 8 && shape.block_size > geometry.warp_size) {
      shape.block_size -= geometry.warp_size;
    } else if (shape.rounds > 1) {
      --shape.rounds;
    } else {
      break;
    }
  }
  return shape;
}

} // namespace weft::gpu
