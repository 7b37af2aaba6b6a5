// The back ends' choices of strategy.
#include <doctest/doctest.h>

#include "backend-llvm-cpu/schedule.hpp"
#include "gpu/schedule.hpp"

namespace weft::test {
namespace {

using compiler::Skeleton;
using jit::BinSizes;
using jit::LineSizes;
using jit::RowSizes;
using jit::SegmentSizes;
using jit::TileSizes;

constexpr std::int64_t large = 1 << 26;
constexpr cpu::Machine eight_cores{32, 8};
constexpr gpu::Geometry large_gpu{.multiprocessors = 132};

jit::KernelTraits on_floats(Skeleton skeleton) {
  return {.skeleton = skeleton,
          .has_monoids = true,
          .nodes = 10,
          .cost = 4,
          .widest_data = 4,
          .widest_load = 4,
          .leaf_count = 1,
          .leaf_bytes = 4,
          .stored_bytes = 4};
}

TEST_CASE("the CPU streams only outputs that no cache holds") {
  const jit::KernelTraits map = on_floats(Skeleton::Map);
  CHECK(cpu::choose_strategy(map, LineSizes{1000}, eight_cores) == cpu::Strategy::Plain);
  CHECK(cpu::choose_strategy(map, LineSizes{large}, eight_cores) == cpu::Strategy::Streaming);
}

TEST_CASE("the CPU wakes no thread for little work, and gives whole strips to those it wakes") {
  CHECK(cpu::divide(1000, 4, 16, eight_cores).workers == 1);
  const cpu::Division division = cpu::divide(large + 5, 4, 16, eight_cores);
  CHECK(division.workers == 8);
  CHECK(division.grain % 16 == 0);
}

TEST_CASE("lanes run along long rows, and across short ones and outer axes") {
  jit::KernelTraits fold = on_floats(Skeleton::Fold);
  CHECK(cpu::choose_strategy(fold, RowSizes{1000, 1000}, eight_cores) ==
        cpu::Strategy::FoldAlongRows);
  CHECK(cpu::choose_strategy(fold, RowSizes{1000, 2}, eight_cores) ==
        cpu::Strategy::FoldAcrossRows);
  CHECK(gpu::choose_strategy(fold, RowSizes{1000, 1000}, large_gpu) ==
        gpu::Strategy::FoldAlongRows);
  CHECK(gpu::choose_strategy(fold, RowSizes{1000, 2}, large_gpu) == gpu::Strategy::FoldShortRows);
  fold.folds_innermost = false;
  CHECK(cpu::choose_strategy(fold, RowSizes{1000, 1000}, eight_cores) ==
        cpu::Strategy::FoldAcrossRows);
  CHECK(gpu::choose_strategy(fold, RowSizes{1000, 1000}, large_gpu) ==
        gpu::Strategy::FoldAcrossRows);
}

TEST_CASE("the CPU takes segments in turn if they are long and their elements cheap") {
  jit::KernelTraits fold = on_floats(Skeleton::FoldSegments);
  CHECK(cpu::choose_strategy(fold, SegmentSizes{1000, 27'000}, eight_cores) ==
        cpu::Strategy::FoldLongSegments);
  CHECK(cpu::choose_strategy(fold, SegmentSizes{1000, 5000}, eight_cores) == cpu::Strategy::Plain);
  fold.cost = 1000;
  CHECK(cpu::choose_strategy(fold, SegmentSizes{1000, 27'000}, eight_cores) ==
        cpu::Strategy::Plain);
}

TEST_CASE("tiles suit only arrays that are wide both ways") {
  const jit::KernelTraits tiles = on_floats(Skeleton::Tiles);
  for (const TileSizes sizes :
       {TileSizes{1000, 3, 1}, {3, 1000, 1}, {100, 100, 0}, {100, 100, 1}}) {
    const bool is_wide = sizes.rows == 100 && sizes.planes == 1;
    CHECK(cpu::suits(tiles, sizes) == is_wide);
    CHECK(gpu::suits(tiles, sizes, large_gpu) == is_wide);
  }
}

TEST_CASE("passes share a kernel only over many rows that each fit a cache") {
  const jit::KernelTraits rows = on_floats(Skeleton::RowPasses);
  for (const RowSizes sizes : {RowSizes{large, 10}, {1000, large}, {2, 1 << 20}, {1000, 4096}}) {
    CHECK(cpu::suits(rows, sizes) == (sizes.length == 4096));
    CHECK(gpu::suits(rows, sizes, large_gpu) == (sizes.length == 4096));
  }
}

TEST_CASE("a GPU tile fits a block's shared memory, however wide its elements") {
  for (std::int64_t bytes = 1; bytes <= 256; ++bytes) {
    jit::KernelTraits scan = on_floats(Skeleton::Scan);
    scan.leaf_bytes = bytes;
    const int lanes = gpu::choose_lanes(scan, LineSizes{large}, gpu::Strategy::Scan);
    const std::int64_t staged = lanes == 1 ? 0 : gpu::tile_share(scan, large, lanes, large_gpu);
    CHECK(staged * large_gpu.block_size * bytes <= large_gpu.shared_bytes * 2 / 3);
    CHECK(gpu::segment_slots(scan, large_gpu) * bytes <= large_gpu.shared_bytes);
  }
}

TEST_CASE("bins are private when they are few beside the elements") {
  jit::KernelTraits permute = on_floats(Skeleton::Permute);
  permute.merges_partial_results = true;
  CHECK(cpu::choose_strategy(permute, BinSizes{20, 10}, eight_cores) ==
        cpu::Strategy::PermuteAlone);
  CHECK(cpu::choose_strategy(permute, BinSizes{large, 256}, eight_cores) ==
        cpu::Strategy::PermutePrivate);
  CHECK(cpu::choose_strategy(permute, BinSizes{large, large}, eight_cores) ==
        cpu::Strategy::PermuteShared);
  CHECK(gpu::choose_strategy(permute, BinSizes{large, 256}, large_gpu) ==
        gpu::Strategy::PermuteShared);
  CHECK(gpu::choose_strategy(permute, BinSizes{large, 1 << 20}, large_gpu) ==
        gpu::Strategy::PermuteGlobal);
  permute.update = jit::UpdateKind::Overwrite;
  permute.merges_partial_results = false;
  CHECK(cpu::choose_strategy(permute, BinSizes{large, 256}, eight_cores) ==
        cpu::Strategy::PermuteShared);
  CHECK(gpu::choose_strategy(permute, BinSizes{large, 256}, large_gpu) ==
        gpu::Strategy::PermuteGlobal);
}

TEST_CASE("shared bins fit a block's shared memory") {
  jit::KernelTraits permute = on_floats(Skeleton::Permute);
  permute.merges_partial_results = true;
  for (std::int64_t bins = 1; gpu::choose_strategy(permute, BinSizes{large, bins}, large_gpu) ==
                              gpu::Strategy::PermuteShared;
       bins += 1 + bins / 8) {
    const auto shape = gpu::shape_shared_bins(permute, {large, bins}, 8, large_gpu);
    CHECK(shape.slots >= bins << shape.copy_bits);
    CHECK(shape.slots * gpu::shared_bin_bytes(permute) <= large_gpu.shared_bytes);
  }
}

TEST_CASE("each level of a GPU fold covers its rows, and shortens them") {
  for (const auto strategy : {gpu::Strategy::FoldAlongRows, gpu::Strategy::FoldAcrossRows}) {
    for (std::int64_t length = 2; length < large * large; length = 3 * length + 1) {
      const auto level = gpu::shape_fold({3, length}, strategy, 8, large_gpu);
      CHECK(level.chunks * (level.span << level.group) >= length);
      CHECK(level.chunks < length);
    }
  }
}

} // namespace
} // namespace weft::test
