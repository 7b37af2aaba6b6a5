// Several passes over each row: a group of warps takes a row through all the passes, so all but the
// first find it in a cache. A barrier shows each pass what the one before has stored.
#include "gpu/skeletons/row_group.hpp"

namespace weft::gpu {

using namespace jit;

void write_rows(EntryWriter& writer) {
  const int lanes = writer.lanes();
  const int map_lanes =
      std::min(lanes, choose_lanes(traits_of(writer.kernel()), {}, Strategy::Map));
  const auto& passes = std::get<compiler::RowPasses>(writer.kernel().body).passes;
  writer.add("rows", word_count<FoldLevel>, [&](KernelEmitter& kernel, Thread& thread) {
    auto level = kernel.read_words<FoldLevel<Reg>>();
    level.chunks = kernel.builder().index(1);
    const RowGroup group(thread, kernel.extents<RowExtents>().rows, level);
    for (const compiler::RowPass& pass : passes) {
      if (&pass != passes.data()) thread.barrier();
      KernelEmitter emitter = kernel.for_pass(pass);
      if (!pass.is_fold()) {
        group.for_each_strip(emitter, map_lanes,
                             [&](const Strip& strip) { emitter.visit(pass.element, strip); });
        continue;
      }
      group.fold(emitter, lanes, [&](const Strip& row, const Regs& total) {
        emitter.visit(pass.finish, row, total);
      });
    }
  });
}

void run_rows(Launcher& launcher) {
  const Call& call = launcher.call;
  const Geometry& geometry = launcher.gpu.geometry();
  const auto level = shape_rows(std::get<RowSizes>(call.sizes), launcher.lanes(), geometry);
  append_words(call.words, level);
  Grid grid = fold_grid(std::get<RowSizes>(call.sizes).rows, level, Strategy::FoldAlongRows,
                        launcher.lanes(), geometry);
  grid.shared_bytes = RowGroup::shared_slots(geometry.warps_per_block()) * call.traits.leaf_bytes;
  launcher.run(0, grid);
}

} // namespace weft::gpu
