#include "backend-llvm-cpu/schedule.hpp"

#include <algorithm>

#include "backend-llvm-cpu/fourier_schedule.hpp"
#include "backend-llvm-cpu/product_schedule.hpp"

namespace weft::cpu {
namespace {

using compiler::Skeleton;
using jit::divide_up;
using jit::round_up;

/// Simple operations, on single elements, that are worth handing to another thread.
constexpr std::int64_t shared_work = 1 << 17;
/// Likewise, those that are worth a partial result of their own.
constexpr std::int64_t task_work = 1 << 19;
constexpr std::int64_t tasks_per_worker = 32;
/// What an update of a bin costs beside the vector code that prepares it.
constexpr std::int64_t update_cost = 16;

constexpr std::int64_t cached_output_bytes = 16 << 20;
constexpr std::int64_t first_level_cache_bytes = 32 << 10;
constexpr std::int64_t second_level_cache_bytes = 512 << 10;
constexpr std::int64_t shortest_vector_row = 16;
/// Rounding errors grow with this, as a chunk across rows is added up in sequence.
constexpr std::int64_t longest_run = 128;
constexpr std::int64_t cost_of_taking_apart = 6;
constexpr std::int64_t most_streams = 4;
constexpr int narrowest_vector_bytes = 16;
constexpr std::int64_t largest_unrolled_kernel = 200;

bool is_too_large_to_cache(const jit::KernelTraits& traits, std::int64_t size) {
  return size > cached_output_bytes || size * traits.stored_bytes > cached_output_bytes;
}

Strategy choose_permute(const jit::KernelTraits& traits, BinSizes sizes, Machine machine) {
  const auto bins = shape_private_bins(traits, sizes, machine);
  // Clearing and merging the copies must cost less than the updates do.
  const bool repays_copies = bins.stride <= sizes.size / (2 * bins.copies * bins.workers);
  const bool needs_copies =
      bins.workers > 1 || (bins.copies > 1 && sizes.size >= task_work / update_cost);
  if (needs_copies && repays_copies && traits.merges_partial_results) {
    const bool are_many = sizes.bins > first_level_cache_bytes / traits.leaf_bytes;
    return traits.has_wide_sums && are_many ? Strategy::PermuteSpilling : Strategy::PermutePrivate;
  }
  return bins.workers == 1 ? Strategy::PermuteAlone : Strategy::PermuteShared;
}

Strategy choose_segmented(const jit::KernelTraits& traits, SegmentSizes sizes) {
  // A segment's last strip computes elements that it does not need, so they must be cheap.
  constexpr std::int64_t dearest_wasted_element = 128;
  const bool are_long = sizes.size / shortest_vector_row >= sizes.segments;
  return are_long && traits.has_monoids && traits.cost <= dearest_wasted_element
             ? Strategy::FoldLongSegments
             : Strategy::Plain;
}

Strategy choose_recur(const jit::KernelTraits& traits, RecurSizes sizes) {
  constexpr std::int64_t most_transposed_bytes = 256;
  constexpr std::int64_t fewest_in_tile = 8;
  if (sizes.rows < (sizes.width == 1 ? fewest_in_tile : 3)) return Strategy::RecurAlongRows;
  return sizes.width == 1 && sizes.length >= fewest_in_tile &&
                 traits.step_bytes <= most_transposed_bytes
             ? Strategy::RecurInTiles
             : Strategy::RecurAcrossRows;
}

/// A network needs rows for its lanes, and a radix sort enough elements for its counts.
Strategy choose_sort(SortSizes sizes) {
  const bool fills_lanes = sizes.length <= longest_short_sort && sizes.size >= 4 * sizes.length;
  return fills_lanes || sizes.length <= 128 ? Strategy::SortShortRows : Strategy::Plain;
}

int choose_lanes(const jit::KernelTraits& traits, Strategy strategy, Machine machine) {
  // Lanes would gather each load, where one reads memory in order.
  if (traits.walks_stretches && traits.skeleton == Skeleton::Map) return 1;
  // Several registers in flight hide the latency of a sum's additions and of a loop's trips.
  int registers = traits.nodes > largest_unrolled_kernel * traits.rows_at_once ? 1 : 2;
  const bool is_simple_fold = strategy == Strategy::FoldAlongRows && traits.leaf_count == 1;
  const bool is_large_map =
      strategy == Strategy::Streaming && traits.skeleton == Skeleton::Map && !traits.has_loop;
  if (registers == 2 && (is_simple_fold || is_large_map)) registers = 4;
  if (strategy == Strategy::FoldShortRows)
    return std::min(8, machine.vector_bytes / traits.widest_data);
  if (strategy == Strategy::SortShortRows) return machine.vector_bytes / 8;
  // Its step is written out for each lane.
  if (strategy == Strategy::RecurAlongRows)
    return registers == 1 || traits.has_loop
               ? 1
               : std::min(8, machine.vector_bytes / traits.widest_data);
  // These two work on their leaves; only their offsets or targets may be wider.
  const bool has_one_leaf = traits.leaf_count == 1 && (traits.skeleton == Skeleton::FoldSegments ||
                                                       traits.skeleton == Skeleton::Permute);
  const int lanes = registers * machine.vector_bytes /
                    (has_one_leaf ? static_cast<int>(traits.leaf_bytes) : traits.widest_data);
  // Wide elements are taken apart lane by lane, and best into narrow registers.
  if (traits.skeleton == Skeleton::Map &&
      traits.cost < cost_of_taking_apart * traits.strided_accesses)
    return std::max(machine.vector_bytes / 2, narrowest_vector_bytes) / traits.widest_data;
  if (traits.skeleton == Skeleton::Tiles) return std::min<int>(lanes, map_tile.columns);
  const bool is_all_vector_code =
      traits.skeleton == Skeleton::Map || traits.skeleton == Skeleton::RowPasses ||
      traits.skeleton == Skeleton::Fold || strategy == Strategy::RecurAcrossRows;
  return std::min(lanes, is_all_vector_code ? 64 : 16);
}

} // namespace

bool suits(const jit::KernelTraits& traits, jit::Sizes sizes) {
  if (const auto* product = std::get_if<ProductSizes>(&sizes))
    return suits_contraction(traits, *product);
  if (const auto* tiles = std::get_if<TileSizes>(&sizes))
    return std::min(tiles->rows, tiles->columns) >= shortest_vector_row && tiles->planes > 0;
  const auto [rows, length, width] = std::get<RowSizes>(sizes);
  if (traits.rows_at_once > 1) return length >= shortest_vector_row && fills_groups(traits, width);
  // The choice sets the bracketing, so it does not depend on the number of threads.
  const bool fits_cache = length <= second_level_cache_bytes / traits.widest_data;
  const bool can_be_shared = rows >= 32 || length <= task_work / traits.cost;
  return length >= 2 * shortest_vector_row && fits_cache && can_be_shared;
}

Strategy choose_strategy(const jit::KernelTraits& traits, jit::Sizes sizes, Machine machine) {
  const auto for_output = [&](std::int64_t size) {
    return is_too_large_to_cache(traits, size) ? Strategy::Streaming : Strategy::Plain;
  };
  switch (traits.skeleton) {
    case Skeleton::Map:
      return traits.updates_in_place ? Strategy::Plain
                                     : for_output(std::get<LineSizes>(sizes).size);
    case Skeleton::Recur: return choose_recur(traits, std::get<RecurSizes>(sizes));
    case Skeleton::Scan:
    case Skeleton::Compact: return for_output(std::get<LineSizes>(sizes).size);
    case Skeleton::RowPasses:
      return for_output(std::get<RowSizes>(sizes).rows * std::get<RowSizes>(sizes).length);
    case Skeleton::Tiles: {
      const auto [rows, columns, planes] = std::get<TileSizes>(sizes);
      return for_output(rows * columns * planes);
    }
    case Skeleton::FoldSegments: return choose_segmented(traits, std::get<SegmentSizes>(sizes));
    case Skeleton::Sort: return choose_sort(std::get<SortSizes>(sizes));
    case Skeleton::Fourier:
    case Skeleton::Contraction: return Strategy::Plain;
    case Skeleton::Fold: {
      const auto [rows, length, width] = std::get<RowSizes>(sizes);
      if (rows == 1) return Strategy::FoldAlongRows;
      // Reducing a strip in order costs more than gathering it does.
      const std::int64_t longest_gathered =
          traits.has_monoids ? shortest_vector_row / 2 - 1 : longest_run;
      if (!traits.folds_innermost || length <= longest_gathered) return Strategy::FoldAcrossRows;
      return length <= longest_run ? Strategy::FoldShortRows : Strategy::FoldAlongRows;
    }
    case Skeleton::Permute: break;
  }
  return choose_permute(traits, std::get<BinSizes>(sizes), machine);
}

compiler::Vectorisation choose_vectorisation(const jit::KernelTraits& traits, jit::Sizes sizes,
                                             Strategy strategy, Machine machine) {
  int lanes = choose_lanes(traits, strategy, machine);
  bool streams_rows = strategy == Strategy::Streaming;
  std::int64_t width = 0;
  if (strategy == Strategy::FoldAcrossRows) width = std::get<RowSizes>(sizes).width;
  if (const auto* recur = std::get_if<RecurSizes>(&sizes);
      recur != nullptr && strategy != Strategy::RecurAlongRows) {
    width = recur->width;
    streams_rows = is_too_large_to_cache(traits, recur->rows * recur->length);
  }
  // A strip that is wider than the rows which lie side by side is never whole.
  while (width >= shortest_vector_row / 2 && lanes > width) lanes /= 2;
  const bool has_rows =
      traits.skeleton == Skeleton::Tiles || traits.skeleton == Skeleton::RowPasses;
  const bool runs_along_rows =
      has_rows || strategy == Strategy::FoldAlongRows || strategy == Strategy::FoldShortRows ||
      strategy == Strategy::RecurAlongRows || strategy == Strategy::RecurInTiles ||
      traits.skeleton == Skeleton::FoldSegments;
  return {.axis = static_cast<std::uint8_t>(runs_along_rows ? 1 : 0),
          .lanes = static_cast<std::uint8_t>(lanes),
          .needs_alignment = (has_rows || traits.skeleton == Skeleton::Recur) && streams_rows,
          .shared_row_bits =
              static_cast<std::uint8_t>(traits.skeleton == Skeleton::Map ? shared_row_bits : 0)};
}

jit::Variant choose_variant(const jit::KernelTraits& traits, jit::Sizes sizes, Machine machine) {
  if (traits.skeleton == Skeleton::Contraction) {
    const ProductShape shape = shape_product(traits, std::get<ProductSizes>(sizes), machine);
    return {.vectorisation = {.axis = 1, .lanes = shape.lanes}, .shape = jit::Shape(shape)};
  }
  if (traits.skeleton == Skeleton::Fourier)
    return fourier_variant(traits, std::get<RecurSizes>(sizes), machine);
  const Strategy strategy = choose_strategy(traits, sizes, machine);
  return {choose_vectorisation(traits, sizes, strategy, machine),
          static_cast<std::uint8_t>(strategy)};
}

std::optional<int> choose_border_lanes(const jit::KernelTraits& traits, Strategy strategy,
                                       int lanes, int vector_bytes) {
  // Beside that much work, the tests of each strip are not worth another copy of the code.
  constexpr std::int64_t largest_copied_kernel = 1000;
  if (traits.has_loop || traits.nodes > largest_copied_kernel) return std::nullopt;
  // A cache line that is streamed in two parts, far apart in time, is written twice.
  constexpr int cache_line = 64;
  return std::min(lanes, (strategy == Strategy::Streaming ? cache_line : vector_bytes) /
                             traits.widest_data);
}

Division divide(std::int64_t items, std::int64_t cost, std::int64_t unit, Machine machine) {
  // Small launches come in thousands, and would notice the divisions.
  if (items < shared_work && cost < shared_work && items * cost < shared_work)
    return {items, std::max(items, unit)};
  const std::int64_t smallest =
      round_up(divide_up(shared_work, std::max<std::int64_t>(cost, 1)), unit);
  const auto workers =
      static_cast<int>(std::clamp<std::int64_t>(items / smallest, 1, machine.threads));
  return {items, std::max(smallest, items / (workers * tasks_per_worker) / unit * unit), workers};
}

FoldShape<std::int64_t> shape_fold(const jit::KernelTraits& traits, RowSizes sizes,
                                   Strategy strategy, int lanes) {
  FoldShape<std::int64_t> shape{longest_run, 0, 1};
  if (strategy == Strategy::FoldAlongRows) {
    // Chunks are small enough to share out, but their totals always fit in memory.
    const std::int64_t length = std::max(task_work / traits.cost, sizes.length >> 20);
    shape.chunk_length = round_up(std::max<std::int64_t>(length, 1), lanes);
  } else {
    // Short rows are read with a stride, so a tile's cache lines must last until its last column.
    shape.tile_rows = traits.folds_innermost || traits.has_loop ? lanes : widest_tile;
    // Each stretch of rows that lie side by side is a stream, and the prefetcher follows only a
    // few.
    if (sizes.width != 0 && sizes.width < sizes.rows)
      shape.tile_rows = std::min(shape.tile_rows, round_up(sizes.width * most_streams, lanes));
  }
  shape.chunks = std::max<std::int64_t>(1, divide_up(sizes.length, shape.chunk_length));
  return shape;
}

std::int64_t widest_recur_tile(const jit::KernelTraits& traits, int lanes) {
  return round_up(std::min(widest_tile, divide_up(2 * first_level_cache_bytes, traits.step_bytes)),
                  lanes);
}

std::int64_t recur_tile(const jit::KernelTraits& traits, RecurSizes sizes, Strategy strategy,
                        int lanes, Machine machine) {
  if (strategy != Strategy::RecurAcrossRows) return strategy == Strategy::RecurInTiles ? lanes : 1;
  // A tile should be one stretch of memory in each column, and each thread should have one.
  std::int64_t widest =
      std::clamp<std::int64_t>(sizes.width, lanes, widest_recur_tile(traits, lanes));
  if (traits.handed_bytes != 0) {
    constexpr std::int64_t shortest_stretch = 64;
    const std::int64_t cached = second_level_cache_bytes / traits.handed_bytes / (sizes.length + 1);
    widest = std::min(widest, std::max(cached, shortest_stretch));
  }
  const std::int64_t tiles = round_up(divide_up(sizes.rows, widest), machine.threads);
  return round_up(divide_up(sizes.rows, tiles), lanes);
}

std::int64_t segment_tile(Strategy strategy) {
  // The other way needs a buffer for the tile, in the first-level cache.
  return strategy == Strategy::FoldLongSegments ? 16384 : 4096;
}

std::int64_t scan_tile(const jit::KernelTraits& traits) {
  constexpr std::int64_t tile_bytes = 128 << 10; // Well inside the second-level cache.
  return round_up(std::min(tile_bytes / jit::staged_bytes(traits), task_work / traits.cost) + 1,
                  scan_run);
}

PrivateBins<std::int64_t> shape_private_bins(const jit::KernelTraits& traits, BinSizes sizes,
                                             Machine machine) {
  // The padding keeps workers on different cache lines, and copies off the same cache sets.
  constexpr std::int64_t padding = 64;
  const bool are_few = sizes.bins <= first_level_cache_bytes / (most_copies * traits.leaf_bytes);
  return {round_up(sizes.bins, padding) + padding, are_few ? most_copies : 1,
          divide_permute(traits, sizes, 1, machine).workers};
}

Division divide_permute(const jit::KernelTraits& traits, BinSizes sizes, int lanes,
                        Machine machine) {
  Division division = divide(sizes.size, traits.cost + update_cost, 1, machine);
  division.grain = round_up(division.grain, lanes);
  return division;
}

} // namespace weft::cpu
