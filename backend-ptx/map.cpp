// Map: a thread for each strip, so that a warp's loads and stores are wide and contiguous.
#include "backend-ptx/skeletons.hpp"

namespace weft::ptx {

using namespace jit;

void write_map(EntryWriter& writer) {
  writer.add("map", 0, [&](KernelEmitter& kernel, Thread& thread) {
    const Reg at = thread.in_grid() * writer.lanes();
    const Reg size = kernel.extent(0);
    kernel.builder().if_(at < size, [&] {
      kernel.visit(kernel.body().element, strip_at({at}, 0, writer.lanes(), size));
    });
  });
}

void run_map(Launcher& launcher) { launcher.run(0, launcher.thread_per_strip()); }

} // namespace weft::ptx
