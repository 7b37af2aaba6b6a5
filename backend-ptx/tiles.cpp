// A map that reads something down its columns. Threads are laid out over a tile so that a warp has
// several rows of a few strips. Its stores then fill whole sectors of those rows, and its loads
// whole sectors of those columns, with no need of shared memory. Blocks go down a band of tiles
// before they go along, so that those which run together read and write long stretches.
#include "backend-ptx/skeletons.hpp"

namespace weft::ptx {

using namespace jit;

void write_tiles(EntryWriter& writer) {
  const int lanes = writer.lanes();
  writer.add("map_tiles", word_count<TileGrid>, [&](KernelEmitter& kernel, Thread& thread) {
    Builder& b = kernel.builder();
    const auto grid = kernel.read_words<TileGrid<Reg>>();
    const TileShape shape = shape_tile(lanes, writer.geometry());
    const auto narrow = [&](Reg number) { return b.cast(Type::U32, number); };
    const auto wide = [&](Reg number) { return b.cast(Type::I64, number); };

    const Reg block = narrow(thread.block());
    const Reg stack = block >> narrow(grid.band_bits);
    const Reg band_and_plane = stack / narrow(grid.across);
    const Reg plane = band_and_plane / narrow(grid.bands);
    const Reg band = band_and_plane - plane * narrow(grid.bands);
    const Reg tile_row =
        wide((band << narrow(grid.band_bits)) + block - (stack << narrow(grid.band_bits)));
    const Reg tile_column = wide(stack - band_and_plane * narrow(grid.across));

    const int warp_strips = thread.warp_size() / shape.warp_rows;
    const int warps_down = shape.rows / shape.warp_rows;
    const Reg warp = thread.warp_in_block();
    const Reg row = tile_row * shape.rows + warp % warps_down * shape.warp_rows +
                    thread.in_warp() / warp_strips;
    const Reg strip = warp / warps_down * warp_strips + thread.in_warp() % warp_strips;
    const Reg column = tile_column * shape.columns + strip * lanes;
    b.if_((row < kernel.extent(0)) & (column < kernel.extent(1)), [&] {
      kernel.visit(kernel.body().element,
                   strip_at({row, column, wide(plane)}, 1, lanes, kernel.extent(1)));
    });
  });
}

void run_tiles(Launcher& launcher) {
  const Call& call = launcher.call;
  const Geometry& geometry = launcher.gpu.geometry();
  const auto grid = shape_tile_grid(call.sizes, shape_tile(launcher.lanes(), geometry));
  append_words(call.words, grid);
  launcher.run(
      0, {(grid.bands << grid.band_bits) * grid.across * call.sizes.third, geometry.block_size});
}

} // namespace weft::ptx
