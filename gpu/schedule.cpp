#include "gpu/schedule.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>

#include "gpu/fourier_schedule.hpp"
#include "gpu/product_schedule.hpp"
#include "gpu/sort_schedule.hpp"

namespace weft::gpu {
namespace {

using compiler::Skeleton;
using jit::divide_up;
using jit::round_up;

constexpr int widest_access = 16;
constexpr std::int64_t largest_unrolled_kernel = 300;
constexpr std::int64_t slot_alignment = 16;
/// Of a tile in shared memory.
constexpr std::int64_t staged_bytes_per_thread = 128;
constexpr std::int64_t longest_cached_row = 128 << 10; ///< In bytes.

std::int64_t bit_log2(std::int64_t value) {
  return std::bit_width(static_cast<std::uint64_t>(value)) - 1;
}

std::int64_t resident_threads(const Geometry& geometry) {
  return geometry.resident_blocks() * geometry.block_size;
}

} // namespace

jit::TotalsShape<std::int64_t> shape_wide_totals(BinSizes sizes, Strategy strategy,
                                                 const SharedBins<std::int64_t>& shared) {
  if (strategy == Strategy::PermuteGlobal) {
    constexpr std::int64_t cheaper_than_a_launch = 1 << 18;
    const auto shape = jit::shape_totals(sizes.size, sizes.bins);
    if (shape.samples == 0 || sizes.bins > cheaper_than_a_launch) return shape;
    return {sizes.bins, 0};
  }
  // Each block rounds a bin once more, which is harmless but for counts that a float cannot hold.
  const bool are_runs_short =
      sizes.size / shared.blocks >> shared.copy_bits <= jit::most_plain_updates;
  return {are_runs_short && sizes.size <= 1 << std::numeric_limits<float>::digits ? 0 : sizes.bins,
          0};
}

std::int64_t shared_bin_bytes(const jit::KernelTraits& traits) {
  return (traits.has_wide_sums ? traits.target_bytes : traits.leaf_bytes) +
         (traits.has_monoids ? 0 : 4);
}

std::int64_t bits_to_hold(std::int64_t count) { return count > 1 ? bit_log2(2 * count - 1) : 0; }

bool suits(const jit::KernelTraits& traits, jit::Sizes sizes, const Geometry& geometry) {
  if (const auto* product = std::get_if<ProductSizes>(&sizes))
    return suits_contraction(traits, *product, geometry);
  if (const auto* tiles = std::get_if<TileSizes>(&sizes))
    return std::min(tiles->rows, tiles->columns) >= shape_tile(1, geometry).rows / 2 &&
           tiles->planes > 0;
  const auto [rows, length, width] = std::get<RowSizes>(sizes);
  if (traits.rows_at_once > 1) return length >= geometry.warp_size && fills_groups(traits, width);
  const bool fills_device =
      rows >= geometry.multiprocessors || length <= geometry.block_size * geometry.longest_run;
  return length >= std::max(2 * geometry.warp_size, 4) &&
         length <= longest_cached_row / traits.widest_data && fills_device;
}

Strategy choose_strategy(const jit::KernelTraits& traits, jit::Sizes sizes,
                         const Geometry& geometry) {
  switch (traits.skeleton) {
    case Skeleton::Map: return Strategy::Map;
    case Skeleton::Tiles: return Strategy::Tiles;
    case Skeleton::RowPasses: return Strategy::Rows;
    case Skeleton::Scan: return Strategy::Scan;
    case Skeleton::Recur: return Strategy::Recur;
    case Skeleton::Compact: return Strategy::Compact;
    case Skeleton::Sort:
      return std::get<SortSizes>(sizes).length <= longest_short_sort(traits, geometry)
                 ? Strategy::SortShortRows
                 : Strategy::RadixSort;
    case Skeleton::Fourier: return Strategy::Fourier;
    case Skeleton::Contraction: return Strategy::Contraction;
    case Skeleton::FoldSegments: return Strategy::FoldSegments;
    case Skeleton::Fold: {
      const auto [rows, length, width] = std::get<RowSizes>(sizes);
      if (rows == 1) return Strategy::FoldAlongRows;
      if (!traits.folds_innermost) return Strategy::FoldAcrossRows;
      const int step = geometry.warp_size * choose_lanes(traits, sizes, Strategy::FoldAlongRows);
      return length <= step ? Strategy::FoldShortRows : Strategy::FoldAlongRows;
    }
    case Skeleton::Permute: break;
  }
  if (!geometry.has_forward_progress && !traits.has_monoids) {
    return traits.update == jit::UpdateKind::Locked ? Strategy::PermuteQueued
                                                    : Strategy::PermuteGlobal;
  }
  const auto [size, bins] = std::get<BinSizes>(sizes);
  const bool fits = bins <= geometry.shared_bytes / shared_bin_bytes(traits) - slot_alignment;
  const bool repays_merge = bins <= size / 4 && size > geometry.block_size;
  return fits && repays_merge && traits.merges_partial_results ? Strategy::PermuteShared
                                                               : Strategy::PermuteGlobal;
}

int choose_lanes(const jit::KernelTraits& traits, jit::Sizes sizes, Strategy strategy) {
  if (traits.has_loop || traits.nodes > largest_unrolled_kernel) return 1;
  const int one_access = widest_access / traits.widest_data;
  // A thread that loops needs two loads in flight to keep the memory busy. Only what is loaded
  // counts there: bytes that are summed as 64-bit integers stay bytes.
  const int loaded = traits.widest_load != 0 ? traits.widest_load : traits.widest_data;
  const int in_loop =
      std::min((traits.leaf_count <= 4 ? 2 : 1) * widest_access / loaded, widest_access);
  const auto fitting = [&](std::int64_t bytes) {
    return static_cast<int>(std::bit_floor(static_cast<std::uint64_t>(
        std::clamp<std::int64_t>(bytes / staged_bytes(traits), 1, widest_access))));
  };
  const bool updates_at_once = traits.has_monoids || traits.update == jit::UpdateKind::Overwrite;

  switch (strategy) {
    case Strategy::Map:
    case Strategy::FoldAcrossRows: return one_access;
    case Strategy::Tiles: return std::min(one_access, 4);
    case Strategy::Rows: return std::min(2 * one_access, widest_access);
    case Strategy::Scan:
    case Strategy::Compact:
      // Any more would spill registers.
      return std::max(fitting(3 * widest_access),
                      2 * staged_bytes(traits) <= staged_bytes_per_thread ? 2 : 1);
    case Strategy::Recur:
      return std::min(traits.nodes > largest_unrolled_kernel / 2 ? 4 : 8, 4 * one_access);
    case Strategy::FoldSegments: return fitting(2 * widest_access);
    case Strategy::FoldAlongRows: return in_loop;
    case Strategy::FoldShortRows:
      return std::clamp(1 << bits_to_hold(std::get<RowSizes>(sizes).length), 2, in_loop);
    case Strategy::PermuteShared: return updates_at_once ? in_loop : 1;
    case Strategy::PermuteGlobal:
      if (traits.has_wide_sums) return widest_access / std::max(traits.widest_load, 4);
      return updates_at_once ? one_access : 1;
    case Strategy::PermuteQueued:
    case Strategy::SortShortRows:
    case Strategy::RadixSort:
    case Strategy::Fourier:
    case Strategy::Contraction: break;
  }
  return 1;
}

compiler::Vectorisation choose_vectorisation(const jit::KernelTraits& traits, jit::Sizes sizes,
                                             Strategy strategy, const Geometry& geometry) {
  const std::int64_t widest_shared_row = geometry.shared_bytes / compiler::most_shared_bytes;
  constexpr std::array along_rows{Strategy::Tiles,         Strategy::Rows,
                                  Strategy::Recur,         Strategy::FoldSegments,
                                  Strategy::FoldShortRows, Strategy::FoldAlongRows};
  return {.axis = static_cast<std::uint8_t>(std::ranges::count(along_rows, strategy)),
          .lanes = static_cast<std::uint8_t>(choose_lanes(traits, sizes, strategy)),
          .needs_alignment = true,
          .shared_row_bits = static_cast<std::uint8_t>(
              strategy == Strategy::Map ? bit_log2(widest_shared_row) : 0)};
}

jit::Variant choose_variant(const jit::KernelTraits& traits, jit::Sizes sizes,
                            const Geometry& geometry) {
  const Strategy strategy = choose_strategy(traits, sizes, geometry);
  jit::Variant variant{choose_vectorisation(traits, sizes, strategy, geometry),
                       static_cast<std::uint8_t>(strategy)};
  if (const auto* product = std::get_if<ProductSizes>(&sizes)) {
    const ProductShape shape = shape_product(traits, *product, geometry);
    variant.shape = jit::Shape(shape);
    variant.vectorisation.axis = 1;
    variant.vectorisation.lanes = shape.lanes;
  } else if (strategy == Strategy::Fourier) {
    variant.shape = jit::Shape(shape_fourier(traits, std::get<RecurSizes>(sizes), geometry));
  } else if (strategy == Strategy::RadixSort) {
    variant.shape = jit::Shape(shape_radix_sort(traits, std::get<SortSizes>(sizes), geometry));
  }
  return variant;
}

int choose_block_size(Strategy strategy, const Geometry& geometry) {
  // A recurrence may have few rows, which small blocks spread over more multiprocessors.
  if (strategy == Strategy::Recur) return std::min(64, geometry.block_size);
  // Larger blocks leave more shared memory to each, and fewer copies to merge.
  return strategy == Strategy::PermuteShared
             ? std::min(2 * geometry.block_size, geometry.largest_block)
             : geometry.block_size;
}

LaunchBounds choose_bounds(const jit::KernelTraits& traits, Strategy strategy,
                           const Geometry& geometry) {
  const int block_size = choose_block_size(strategy, geometry);
  const int most_blocks = geometry.blocks_per_multiprocessor * geometry.block_size / block_size;
  switch (strategy) {
    case Strategy::Scan:
    case Strategy::Compact:
    case Strategy::Rows:
    case Strategy::FoldSegments: return {block_size, most_blocks * 3 / 4};
    case Strategy::Recur: return {block_size, std::max(most_blocks / 8, 1)};
    case Strategy::Fourier: return {block_size, most_blocks * 3 / 8};
    case Strategy::FoldAlongRows:
    case Strategy::FoldAcrossRows: return {block_size, most_blocks / 2};
    case Strategy::Map:
    case Strategy::Tiles:
    case Strategy::SortShortRows:
    case Strategy::RadixSort:
    case Strategy::Contraction:
    case Strategy::FoldShortRows:
    case Strategy::PermuteGlobal:
    case Strategy::PermuteQueued:
    case Strategy::PermuteShared: break;
  }

  // A wide stencil that is held to few registers spills, and takes five times as long.
  if (!traits.has_loop) return {block_size, 0};
  // A loop's unrolled trips have their loads in flight together only if there are registers. With
  // doubles it needs more warps instead, as their arithmetic takes longer.
  return {block_size, most_blocks * (traits.widest_load == 8 ? 3 : 2) / 8};
}

RowBlock<std::int64_t> shape_row_block(std::int64_t size, std::int64_t width,
                                       std::int64_t shared_width, std::int64_t shared_bytes,
                                       int lanes, const Geometry& geometry) {
  const int block_size = choose_block_size(Strategy::Map, geometry);
  const std::int64_t strips = divide_up(std::max(width, shared_width), lanes);
  const std::int64_t thread_bits = bits_to_hold(std::min<std::int64_t>(strips, block_size));
  const std::int64_t pitch = round_up(shared_width, slot_alignment);
  return {thread_bits,
          std::min<std::int64_t>(block_size >> thread_bits,
                                 geometry.shared_bytes / (pitch * shared_bytes)),
          pitch, size / width};
}

FoldLevel<std::int64_t> shape_fold(RowSizes sizes, Strategy strategy, int lanes,
                                   const Geometry& geometry) {
  const std::int64_t rows = sizes.rows;
  const std::int64_t length = sizes.length;
  // Runs are as long as they can be while every thread has one.
  const std::int64_t strips_each = rows * divide_up(length, lanes) / resident_threads(geometry);
  FoldLevel<std::int64_t> level{length, 0, 0, 0};
  if (strategy == Strategy::FoldAlongRows) {
    const std::int64_t step = std::int64_t{lanes} * geometry.warp_size;
    const std::int64_t run = std::clamp<std::int64_t>(strips_each, 4, geometry.longest_run);
    const std::int64_t warps =
        std::clamp<std::int64_t>(divide_up(length, run * step), 1, geometry.warps_per_block());
    level.group = bits_to_hold(warps);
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

FoldLevel<std::int64_t> shape_rows(RowSizes sizes, int lanes, const Geometry& geometry) {
  const std::int64_t step = std::int64_t{lanes} * geometry.warp_size;
  const std::int64_t steps = divide_up(sizes.length, step);
  const std::int64_t group =
      bits_to_hold(std::min<std::int64_t>(steps, geometry.warps_per_block()));
  return {sizes.length, 1, step * divide_up(steps, std::int64_t{1} << group), group};
}

std::int64_t tile_share(const jit::KernelTraits& traits, std::int64_t size, int lanes,
                        const Geometry& geometry) {
  if (lanes == 1) return 1;
  // Small arrays get small tiles, so that there are enough.
  const std::int64_t wanted = std::min(staged_bytes_per_thread / staged_bytes(traits),
                                       size / (geometry.multiprocessors * geometry.block_size));
  return std::max<std::int64_t>(wanted / lanes, 1) * lanes;
}

std::int64_t segment_slots(const jit::KernelTraits& traits, const Geometry& geometry) {
  const std::int64_t fitting = geometry.shared_bytes / 3 / traits.leaf_bytes;
  return std::int64_t{1} << bit_log2(
             std::clamp<std::int64_t>(fitting, slot_alignment, 16 * geometry.block_size));
}

TileShape shape_tile(int lanes, const Geometry& geometry) {
  const int strips = (geometry.block_size < 256 ? 1 : 2) * TileShape::patch_strips;
  return {geometry.block_size / strips, strips * lanes};
}

SharedBins<std::int64_t> shape_shared_bins(const jit::KernelTraits& traits, BinSizes sizes,
                                           int lanes, const Geometry& geometry) {
  const std::int64_t size = sizes.size;
  const std::int64_t bins = sizes.bins;
  const int block_size = choose_block_size(Strategy::PermuteShared, geometry);
  // With a copy for each thread of a warp, no two of them meet at one bin, or in one bank.
  const std::int64_t room = geometry.shared_bytes * 2 / 3 / shared_bin_bytes(traits);
  const std::int64_t copies = std::clamp<std::int64_t>(
      std::min(room, size) / std::max<std::int64_t>(bins, 1), 1, geometry.warp_size);
  const std::int64_t copy_bits = bit_log2(copies);
  const std::int64_t slots = round_up(bins << copy_bits, slot_alignment);
  const std::int64_t block_share = std::max(slots, std::int64_t{block_size} * lanes);
  return {copy_bits, slots,
          std::min({divide_up(size, block_share), resident_threads(geometry) / block_size})};
}

} // namespace weft::gpu
