// Recur: a thread for each row, which takes it a strip of columns at a time. Where rows lie side by
// side, a warp's accesses to each column are contiguous. Where a row is contiguous instead, a strip
// is a whole sector. Either way a thread has a strip of loads in flight while it steps.
#include "jit/skeleton/recur.hpp"
#include "gpu/skeletons/skeletons.hpp"

namespace weft::gpu {

using namespace jit;

void write_recur(EntryWriter& writer) {
  writer.add("recur", 0, [&](KernelEmitter& kernel, Thread& thread) {
    kernel.builder().if_(thread.in_grid() < kernel.extents<RecurExtents>().rows,
                         [&] { recur_along_row(kernel, thread.in_grid(), writer.lanes()); });
  });
}

void run_recur(Launcher& launcher) {
  const int block_size = choose_block_size(Strategy::Recur, launcher.gpu.geometry());
  launcher.run(0,
               {divide_up(std::get<RecurSizes>(launcher.call.sizes).rows, block_size), block_size});
}

} // namespace weft::gpu
