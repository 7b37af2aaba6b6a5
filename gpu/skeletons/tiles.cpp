// A map that reads something down its columns. Threads are laid out over a tile so that a warp has
// several rows of a few strips. Its stores then fill whole sectors of those rows, and its loads
// whole sectors of those columns, with no need of shared memory.
#include "gpu/skeletons/skeletons.hpp"

namespace weft::gpu {

using namespace jit;

void write_tiles(EntryWriter& writer) {
  const int lanes = writer.lanes();
  writer.add("map_tiles", 0, [&](KernelEmitter& kernel, Thread& thread) {
    Builder& b = kernel.builder();
    const TileShape shape = shape_tile(lanes, writer.geometry());
    const auto natural = [&](Reg number) { return b.cast(Type::U32, number); };
    const Reg down = natural(natural_quotient(kernel.extents<TileExtents>().rows + (shape.rows - 1),
                                              b.index(shape.rows)));
    const Reg across = natural(natural_quotient(
        kernel.extents<TileExtents>().columns + (shape.columns - 1), b.index(shape.columns)));
    const Reg band = natural(thread.block()) / across;
    const Reg plane = band / down;
    const Reg tile_row = wide(band - plane * down);
    const Reg tile_column = wide(natural(thread.block()) - band * across);

    const Reg patch_row = thread.in_block() / TileShape::patch_strips;
    const Reg row = tile_row * shape.rows + patch_row % shape.rows;
    const Reg strip = patch_row / shape.rows * TileShape::patch_strips +
                      thread.in_block() % TileShape::patch_strips;
    const Reg column = tile_column * shape.columns + strip * lanes;
    b.if_((row < kernel.extents<TileExtents>().rows) &
              (column < kernel.extents<TileExtents>().columns),
          [&] {
            kernel.visit(kernel.element(), strip_at({row, column, wide(plane)}, 1, lanes,
                                                    kernel.extents<TileExtents>().columns));
          });
  });
}

void run_tiles(Launcher& launcher) {
  const Call& call = launcher.call;
  const Geometry& geometry = launcher.gpu.geometry();
  const TileShape shape = shape_tile(launcher.lanes(), geometry);
  const auto [rows, columns, planes] = std::get<TileSizes>(call.sizes);
  launcher.run(0, {divide_up(rows, shape.rows) * divide_up(columns, shape.columns) * planes,
                   geometry.block_size});
}

} // namespace weft::gpu
