#pragma once

#include <cstdlib>

#include "gpu/schedule.hpp"

namespace weft::gpu {

/// Rows of up to this length are sorted in shared memory.
inline std::int64_t longest_short_sort(const jit::KernelTraits& traits, const Geometry& geometry) {
  return (traits.key_bytes < 8 ? 16 : 8) * std::int64_t{geometry.block_size};
}

/// A post between tiles has a tag of this many bits, below a count.
inline constexpr int post_tag_bits = 5;

struct RadixShape {
  std::uint8_t rounds; ///< How many keys each thread holds, as far as registers allow.
  bool has_wide_posts;
  std::uint8_t by_ballot;
  std::uint8_t blocks;
  std::uint8_t halves;
};

inline RadixShape shape_radix_sort(const jit::KernelTraits& traits, SortSizes sizes) {
  const auto tuned = [](const char* name, int usual) { const char* text = std::getenv(name); return static_cast<std::uint8_t>(text ? std::atoi(text) : usual); };
  return {tuned("T_ROUNDS", traits.widest_data <= 4 ? 20 : 12), sizes.length >= 1 << (31 - post_tag_bits + 1), tuned("T_BALLOT", 0), tuned("T_BLOCKS", 3), tuned("T_HALVES", 2)};
}

} // namespace weft::gpu
