// Recur: a thread for each row, which takes it a strip of columns at a time. Where rows lie side by
// side, a warp's accesses to each column are contiguous. Where a row is contiguous instead, a strip
// is a whole sector. Either way a thread has a strip of loads in flight while it steps.
#include "jit/skeleton/recur.hpp"
#include "gpu/skeletons/skeletons.hpp"

namespace weft::gpu {

using namespace jit;

void write_recur(EntryWriter& writer) {
  const int handed_on = std::get<compiler::Recur>(writer.kernel().body).handed_on;
  writer.add("recur", handed_on, [&](KernelEmitter& kernel, Thread& thread) {
    const Reg row = thread.in_grid();
    const Reg rows = kernel.extents<RecurExtents>().rows;
    const Handover handover(kernel, row, rows);
    kernel.builder().if_(row < rows, [&] {
      for (const compiler::RecurPass& pass : kernel.body<compiler::Recur>().passes)
        RecurSteps(kernel, pass, handover).along_row(row, writer.lanes());
    });
  });
}

void run_recur(Launcher& launcher) {
  const int block_size = choose_block_size(Strategy::Recur, launcher.gpu.geometry());
  const auto [rows, length, width] = std::get<RecurSizes>(launcher.call.sizes);
  launcher.add_handover_buffers(launcher.call.kernel, rows * length);
  launcher.run(0, {divide_up(rows, block_size), block_size});
}

} // namespace weft::gpu
