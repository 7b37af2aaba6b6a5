// Map: each task walks its range of positions a strip at a time.
#include "backend-llvm-cpu/skeletons.hpp"

namespace weft::cpu {

using namespace jit;

void write_map(EntryWriter& writer) {
  writer.add("map", [&](KernelEmitter& kernel, Task task) {
    Builder& b = kernel.builder();
    b.for_(task.begin, task.end, b.index(writer.lanes()), [&](Reg at) {
      kernel.visit(kernel.body().element, strip_at({at}, 0, writer.lanes(), task.end));
    });
  });
}

void run_map(Launcher& launcher) {
  const Call& call = launcher.call;
  launcher.run(0, divide(call.sizes.first, call.profile.cost, launcher.lanes(), launcher.machine));
}

} // namespace weft::cpu
