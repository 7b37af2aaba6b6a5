#include "gpu/skeletons/tile_prefix.hpp"

namespace weft::gpu {

using namespace jit;

void write_in_tiles(EntryWriter& writer, const std::string& name, std::size_t words,
                    const TileBody& body) {
  (writer.geometry().looks_back() ? write_looking_back : write_with_tile_totals)(writer, name,
                                                                                 2 + words, body);
}

void run_in_tiles(Launcher& launcher, const Words& own_words) {
  const Call& call = launcher.call;
  const Geometry& geometry = launcher.gpu.geometry();
  const std::int64_t size = std::get<LineSizes>(call.sizes).size;
  const std::int64_t share = tile_share(call.traits, size, launcher.lanes(), geometry);
  const std::int64_t tiles = divide_up(size, share * geometry.block_size);
  append_words(call.words, tiles);
  append_words(call.words, share * geometry.warp_size);

  // With one lane, each element stays in its thread.
  const std::int64_t staged = launcher.lanes() > 1 ? share * staged_bytes(call.traits) : 0;
  const std::int64_t slot_bytes = geometry.looks_back()
                                      ? ir::bytes_of(Type::U32) + 2 * call.traits.leaf_bytes
                                      : call.traits.leaf_bytes;
  const Grid grid{tiles, geometry.block_size,
                  TilePrefix::shared_slots(geometry.warps_per_block()) * slot_bytes +
                      geometry.block_size * staged};
  (geometry.looks_back() ? run_looking_back : run_with_tile_totals)(launcher, grid, own_words);
}

} // namespace weft::gpu
