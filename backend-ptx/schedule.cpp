#include "backend-ptx/schedule.hpp"

#include <algorithm>
#include <bit>

namespace weft::ptx {
namespace {

using compiler::Skeleton;
using jit::divide_up;
using jit::round_up;

constexpr int widest_access = 16;
constexpr std::int64_t largest_unrolled_kernel = 300;
constexpr std::int64_t slot_alignment = 16;
constexpr std::int64_t scan_bytes_per_thread = 128;

std::int64_t bit_log2(std::int64_t value) {
  return std::bit_width(static_cast<std::uint64_t>(value)) - 1;
}

std::int64_t resident_threads(const Geometry& geometry) {
  return geometry.resident_blocks() * geometry.block_size;
}

} // namespace

std::int64_t shared_bin_bytes(const jit::Profile& profile) {
  return profile.leaf_bytes + (profile.has_monoids ? 0 : 4);
}

Strategy choose_strategy(const jit::Profile& profile, jit::Sizes sizes, const Geometry& geometry) {
  switch (profile.skeleton) {
    case Skeleton::Map: return Strategy::Map;
    case Skeleton::Scan: return Strategy::Scan;
    case Skeleton::Distribute: return Strategy::Distribute;
    case Skeleton::Fold: {
      const bool fills_warp = profile.folds_innermost && sizes.second > geometry.warp_size;
      return fills_warp || sizes.first == 1 ? Strategy::FoldAlongRows : Strategy::FoldAcrossRows;
    }
    case Skeleton::Permute: break;
  }
  const bool fits =
      sizes.second <= geometry.shared_bytes / shared_bin_bytes(profile) - slot_alignment;
  const bool repays_merge = sizes.second <= sizes.first / 4 && sizes.first > geometry.block_size;
  return fits && repays_merge && profile.update != jit::UpdateKind::Overwrite
             ? Strategy::PermuteShared
             : Strategy::PermuteGlobal;
}

int choose_lanes(const jit::Profile& profile, Strategy strategy) {
  if (profile.has_loop || profile.nodes > largest_unrolled_kernel) return 1;
  if (strategy == Strategy::Distribute) return 1;
  if (strategy == Strategy::Scan) {
    // Large tiles, so that there are few to look back over, as far as shared memory allows.
    const auto fitting = static_cast<unsigned>(scan_bytes_per_thread / profile.leaf_bytes);
    return static_cast<int>(std::bit_floor(fitting < 4 ? 1U : std::min(fitting, 16U)));
  }
  // Neighbouring rows of the innermost axis are not neighbours in memory.
  if (strategy == Strategy::FoldAcrossRows && profile.folds_innermost) return 1;
  if (profile.skeleton == Skeleton::Permute && !profile.has_monoids &&
      profile.update != jit::UpdateKind::Overwrite)
    return 1;
  // A thread that loops needs two loads in flight to keep the memory busy.
  const bool loops = strategy == Strategy::FoldAlongRows || strategy == Strategy::PermuteShared;
  const int bytes = loops && profile.leaf_count <= 4 ? 2 * widest_access : widest_access;
  // Only what is loaded counts in a loop: bytes that are summed as 64-bit integers stay bytes.
  const int element = loops && profile.widest_load != 0 ? profile.widest_load : profile.widest_data;
  return std::min(bytes / element, widest_access);
}

int choose_block_size(Strategy strategy, const Geometry& geometry) {
  // Larger blocks leave more shared memory to each, and fewer copies to merge.
  return strategy == Strategy::PermuteShared ? 2 * geometry.block_size : geometry.block_size;
}

LaunchBounds choose_bounds(Strategy strategy, const Geometry& geometry) {
  const int block_size = choose_block_size(strategy, geometry);
  const int most_blocks = geometry.blocks_per_multiprocessor * geometry.block_size / block_size;
  switch (strategy) {
    case Strategy::Scan: return {block_size, most_blocks * 3 / 4};
    case Strategy::Distribute:
    case Strategy::FoldAlongRows:
    case Strategy::FoldAcrossRows: return {block_size, most_blocks / 2};
    default: return {block_size};
  }
}

FoldLevel<std::int64_t> shape_fold(jit::Sizes sizes, Strategy strategy, int lanes,
                                   const Geometry& geometry) {
  const auto [rows, length] = sizes;
  // Runs are as long as they can be while every thread has one.
  const std::int64_t strips_each = rows * divide_up(length, lanes) / resident_threads(geometry);
  FoldLevel<std::int64_t> level{length, 0, 0, 0};
  if (strategy == Strategy::FoldAlongRows) {
    const std::int64_t step = std::int64_t{lanes} * geometry.warp_size;
    const std::int64_t run = std::clamp<std::int64_t>(strips_each, 4, geometry.longest_run);
    const std::int64_t warps =
        std::clamp<std::int64_t>(divide_up(length, run * step), 1, geometry.warps_per_block());
    level.group = bit_log2(2 * warps - 1);
    level.span = step * std::clamp<std::int64_t>(divide_up(length, step << level.group), 1, run);
  } else {
    level.span = std::clamp<std::int64_t>(strips_each, geometry.longest_run,
                                          4 * std::int64_t{geometry.longest_run});
  }
  level.chunks = std::max<std::int64_t>(1, divide_up(length, level.span << level.group));
  return level;
}

Grid fold_grid(std::int64_t rows, FoldLevel<std::int64_t> level, Strategy strategy, int lanes,
               const Geometry& geometry) {
  const std::int64_t threads = strategy == Strategy::FoldAlongRows
                                   ? (rows * level.chunks << level.group) * geometry.warp_size
                                   : divide_up(rows, lanes) * level.chunks;
  return {divide_up(threads, geometry.block_size), geometry.block_size};
}

SharedBins<std::int64_t> shape_shared_bins(const jit::Profile& profile, jit::Sizes sizes, int lanes,
                                           const Geometry& geometry) {
  const auto [size, bins] = sizes;
  const int block_size = choose_block_size(Strategy::PermuteShared, geometry);
  // With a copy for each thread of a warp, no two of them meet at one bin, or in one bank.
  const std::int64_t room = geometry.shared_bytes * 2 / 3 / shared_bin_bytes(profile);
  const std::int64_t copies = std::clamp<std::int64_t>(
      std::min(room, size) / std::max<std::int64_t>(bins, 1), 1, geometry.warp_size);
  const std::int64_t copy_bits = bit_log2(copies);
  const std::int64_t slots = round_up(bins << copy_bits, slot_alignment);
  const std::int64_t block_share = std::max(slots, std::int64_t{block_size} * lanes);
  return {copy_bits, slots,
          std::min(divide_up(size, block_share), resident_threads(geometry) / block_size)};
}

} // namespace weft::ptx
