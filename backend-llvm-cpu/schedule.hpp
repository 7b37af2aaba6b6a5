// How each skeleton runs on the CPU: pure functions of the kernel, its sizes and the machine.
#pragma once

#include <cstdint>

#include "backend-llvm-cpu/workers.hpp"
#include "jit/runtime/device.hpp"

namespace weft::cpu {

using jit::BinSizes;
using jit::LineSizes;
using jit::ProductSizes;
using jit::RecurSizes;
using jit::RowSizes;
using jit::SegmentSizes;
using jit::SortSizes;
using jit::TileSizes;

struct Machine {
  int vector_bytes = 32;
  int threads = 1;
};

enum class Strategy : std::uint8_t {
  Plain,            ///< For a skeleton with no other.
  Streaming,        ///< The same, for an output that is too large for the caches.
  FoldAlongRows,    ///< The lanes hold neighbours in one row.
  FoldShortRows,    ///< The same, for many rows of a few vectors.
  FoldAcrossRows,   ///< Each lane has a row of its own.
  FoldLongSegments, ///< Most elements are in segments of a strip or more.
  RecurAlongRows,   ///< One row at a time.
  RecurAcrossRows,  ///< Each lane has a row, and rows lie side by side in memory.
  RecurInTiles,     ///< The same, for rows that are contiguous, through transposed tiles.
  PermuteAlone,     ///< One thread updates the result.
  PermutePrivate,   ///< Each thread has its own bins, which are merged.
  PermuteSpilling,  ///< The same, with sums of floats that spill into shared totals in `double`.
  PermuteShared,    ///< All threads update the result, atomically.
  SortShortRows,    ///< Each lane has a row, which goes through a network.
};

/// A smaller result and its operand both stay in the cache, so overwriting gains little.
inline constexpr std::size_t least_overwritten_bytes = 256 << 10;
/// A map keeps its shared columns on the stack, for rows of up to 2 to this power.
inline constexpr int shared_row_bits = 12;
/// Bounds the rows that a `FoldAcrossRows` keeps totals for at once.
inline constexpr std::int64_t widest_tile = 2048;
/// A sorting network takes rows of up to this length.
inline constexpr std::int64_t longest_short_sort = 1024;
/// How many copies of few bins each thread keeps, so that equal neighbours do not wait for each
/// other.
inline constexpr int most_copies = 4;

/// Whether tiles, a contraction or several passes a row beat the plain kernels for the same work.
bool suits(const jit::KernelTraits& traits, jit::Sizes sizes);

Strategy choose_strategy(const jit::KernelTraits& traits, jit::Sizes sizes, Machine machine);
compiler::Vectorisation choose_vectorisation(const jit::KernelTraits& traits, jit::Sizes sizes,
                                             Strategy strategy, Machine machine);

jit::Variant choose_variant(const jit::KernelTraits& traits, jit::Sizes sizes, Machine machine);

/// The lanes of the strips at the ends of rows. They are slow, so few elements should take them.
/// None if the ends get no code of their own.
std::optional<int> choose_border_lanes(const jit::KernelTraits& traits, Strategy strategy,
                                       int lanes, int vector_bytes);

/// Shares out `items` that cost `cost` simple operations each, in whole multiples of `unit`.
Division divide(std::int64_t items, std::int64_t cost, std::int64_t unit, Machine machine);

Division divide_permute(const jit::KernelTraits& traits, BinSizes sizes, int lanes,
                        Machine machine);

/// How many strips a fold adds in sequence, before it adds their total to others.
inline constexpr std::int64_t strips_per_run = 64;

/// A fold cuts its rows into chunks, and takes rows a tile at a time. Both set the bracketing, so
/// neither depends on the number of threads.
template <class Word>
struct FoldShape {
  Word chunk_length;
  Word chunks;
  Word tile_rows;
};
FoldShape<std::int64_t> shape_fold(const jit::KernelTraits& traits, RowSizes sizes,
                                   Strategy strategy, int lanes);

/// How many rows a recurrence may keep states for, and how many it takes through their columns
/// together.
std::int64_t widest_recur_tile(const jit::KernelTraits& traits, int lanes);
std::int64_t recur_tile(const jit::KernelTraits& traits, RecurSizes sizes, Strategy strategy,
                        int lanes, Machine machine);

/// How many elements and ends of segments a segmented fold takes at once.
std::int64_t segment_tile(Strategy strategy);

struct TileShape {
  std::int64_t rows;
  std::int64_t columns;
};
/// Reads gain more from long runs than streaming stores do.
inline constexpr TileShape map_tile{512, 32};

/// A scan's totals pass from strip to strip for this many elements, and then from run to run.
inline constexpr std::int64_t scan_run = 256;
/// The elements that a worker scans at once: a whole number of runs, whatever the threads.
std::int64_t scan_tile(const jit::KernelTraits& traits);

template <class Word>
struct PrivateBins {
  Word stride; ///< From one copy of the bins to the next.
  Word copies; ///< For each worker: 1 or `most_copies`.
  Word workers;
};
PrivateBins<std::int64_t> shape_private_bins(const jit::KernelTraits& traits, BinSizes sizes,
                                             Machine machine);

} // namespace weft::cpu
