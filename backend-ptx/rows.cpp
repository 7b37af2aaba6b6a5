// Several passes over each row: a group of warps takes a row through all the phases, so all but the
// first find it in a cache. A barrier shows each phase what the one before has stored.
#include "backend-ptx/row_group.hpp"

namespace weft::ptx {

using namespace jit;

void write_rows(EntryWriter& writer) {
  const int lanes = writer.lanes();
  const int map_lanes =
      std::min(lanes, choose_lanes(traits_of(writer.kernel()), {}, Strategy::Map));
  writer.add("rows", word_count<FoldLevel>, [&](KernelEmitter& kernel, Thread& thread) {
    auto level = kernel.read_words<FoldLevel<Reg>>();
    level.chunks = kernel.builder().index(1);
    const RowGroup group(thread, kernel.extent(0), level);
    for (const compiler::KernelBody& body : kernel.body().phases) {
      if (&body != kernel.body().phases.data()) thread.barrier();
      KernelEmitter phase = kernel.phase(body);
      if (body.skeleton == compiler::Skeleton::Map) {
        group.for_each_strip(phase, map_lanes,
                             [&](const Strip& strip) { phase.visit(body.element, strip); });
        continue;
      }
      group.fold(phase, lanes, [&](const Strip& row, const Regs& total) {
        phase.visit(body.finish, row, total);
      });
    }
  });
}

void run_rows(Launcher& launcher) {
  const Call& call = launcher.call;
  const Geometry& geometry = launcher.gpu.geometry();
  const auto level = shape_rows(call.sizes, launcher.lanes(), geometry);
  append_words(call.words, level);
  Grid grid =
      fold_grid(call.sizes.first, level, Strategy::FoldAlongRows, launcher.lanes(), geometry);
  grid.shared_bytes = RowGroup::shared_slots * call.traits.leaf_bytes;
  launcher.run(0, grid);
}

} // namespace weft::ptx
