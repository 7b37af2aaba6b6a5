// How each skeleton runs on the GPU: pure functions of the kernel, its sizes and the geometry.
#pragma once

#include <cstdint>

#include "gpu/gpu.hpp"
#include "jit/skeleton/wide_totals.hpp"

namespace weft::gpu {

using jit::BinSizes;
using jit::LineSizes;
using jit::ProductSizes;
using jit::RecurSizes;
using jit::RowSizes;
using jit::SortSizes;
using jit::TileSizes;

enum class Strategy : std::uint8_t {
  Map,
  Tiles,
  Rows,
  Scan,
  Recur,
  Compact,
  SortShortRows, ///< Whole rows in shared memory.
  RadixSort,
  Fourier,
  Contraction,
  FoldSegments,
  FoldShortRows,  ///< A few threads for each row.
  FoldAlongRows,  ///< A warp, or a few, for each chunk of a row.
  FoldAcrossRows, ///< A thread for each chunk of a strip of rows.
  PermuteGlobal,  ///< Straight into the result.
  PermuteShared,  ///< Into bins in shared memory, which each block adds to the result.
  PermuteQueued,  ///< Through queues that one thread each empties, where a lock could hang.
};

/// Overwriting an operand pays where the second-level cache would not hold it and a result too.
inline constexpr std::size_t least_overwritten_bytes = 8 << 20;

/// Whether tiles, a contraction or several passes a row beat the plain kernels for the same work.
bool suits(const jit::KernelTraits& traits, jit::Sizes sizes, const Geometry& geometry);

Strategy choose_strategy(const jit::KernelTraits& traits, jit::Sizes sizes,
                         const Geometry& geometry);
/// How many neighbouring elements a thread takes at once.
int choose_lanes(const jit::KernelTraits& traits, jit::Sizes sizes, Strategy strategy);
compiler::Vectorisation choose_vectorisation(const jit::KernelTraits& traits, jit::Sizes sizes,
                                             Strategy strategy, const Geometry& geometry);
jit::Variant choose_variant(const jit::KernelTraits& traits, jit::Sizes sizes,
                            const Geometry& geometry);
int choose_block_size(Strategy strategy, const Geometry& geometry);
LaunchBounds choose_bounds(const jit::KernelTraits& traits, Strategy strategy,
                           const Geometry& geometry);

/// A block of a map with shared columns.
template <class Word>
struct RowBlock {
  Word thread_bits; ///< Each row has 2 to this power of its threads.
  Word rows;
  Word pitch; ///< From one row's shared values to the next: a multiple of 16.
  Word all_rows;
};
RowBlock<std::int64_t> shape_row_block(std::int64_t size, std::int64_t width,
                                       std::int64_t shared_width, std::int64_t shared_bytes,
                                       int lanes, const Geometry& geometry);

/// One level of a fold: it turns rows of `length` into rows of `chunks`.
template <class Word>
struct FoldLevel {
  Word length;
  Word chunks;
  Word span;  ///< The elements of a row that one warp, or one thread, takes.
  Word group; ///< Along rows: how many warps of a block share a chunk, as a power of two.
};
FoldLevel<std::int64_t> shape_fold(RowSizes sizes, Strategy strategy, int lanes,
                                   const Geometry& geometry);
Grid fold_grid(std::int64_t rows, FoldLevel<std::int64_t> level, Strategy strategy, int lanes,
               const Geometry& geometry);

/// The one level of a kernel that makes several passes over each row.
FoldLevel<std::int64_t> shape_rows(RowSizes sizes, int lanes, const Geometry& geometry);

/// How many elements of a scan's or a compaction's tile each thread takes: whole strips.
std::int64_t tile_share(const jit::KernelTraits& traits, std::int64_t size, int lanes,
                        const Geometry& geometry);
/// How many elements a segmented fold holds in shared memory.
std::int64_t segment_slots(const jit::KernelTraits& traits, const Geometry& geometry);

/// What a block of a map in tiles covers.
struct TileShape {
  /// So many neighbouring threads lie side by side, and the next ones in the row below.
  static constexpr int patch_strips = 4;
  int rows;
  int columns;
};
TileShape shape_tile(int lanes, const Geometry& geometry);

/// The least power of two that is at least `count`, as its exponent.
std::int64_t bits_to_hold(std::int64_t count);

template <class Word>
struct SharedBins {
  Word copy_bits; ///< Each bin has 2 to the power of this many copies, side by side.
  Word slots;     ///< Room for all of them: a multiple of 16.
  Word blocks;
};
SharedBins<std::int64_t> shape_shared_bins(const jit::KernelTraits& traits, BinSizes sizes,
                                           int lanes, const Geometry& geometry);
jit::TotalsShape<std::int64_t> shape_wide_totals(BinSizes sizes, Strategy strategy,
                                                 const SharedBins<std::int64_t>& shared);
/// A bin in shared memory: its leaves and, without monoids, a word for its lock.
std::int64_t shared_bin_bytes(const jit::KernelTraits& traits);

} // namespace weft::gpu
