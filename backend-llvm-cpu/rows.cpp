// Several passes over each row: a worker takes a row through all the phases before it begins the
// next, so all but the first find the row in its cache.
#include "backend-llvm-cpu/skeletons.hpp"

namespace weft::cpu {

using namespace jit;

void write_rows(EntryWriter& writer) {
  const int lanes = writer.lanes();
  writer.add("rows", [&](KernelEmitter& kernel, Task task) {
    Builder& b = kernel.builder();
    const Reg length = kernel.extent(1);
    b.for_(task.begin, task.end, [&](Reg row) {
      for (const compiler::KernelBody& body : kernel.body().phases) {
        KernelEmitter phase = kernel.phase(body);
        if (body.skeleton == compiler::Skeleton::Fold) {
          phase.visit(body.finish, strip_at({row}, 0, 1, task.end),
                      fold_along_row(phase, row, b.index(0), length, lanes));
          continue;
        }
        b.for_(b.index(0), length, b.index(lanes), [&](Reg at) {
          if (&body == &kernel.body().phases.back())
            kernel.phase(kernel.body().phases.front())
                .prefetch(strip_at({row + 1, at}, 1, lanes, length));
          phase.visit(body.element, strip_at({row, at}, 1, lanes, length));
        });
      }
    });
  });
}

void run_rows(Launcher& launcher) {
  const Call& call = launcher.call;
  launcher.run(0,
               divide(call.sizes.first, call.sizes.second * call.traits.cost, 1, launcher.machine));
}

} // namespace weft::cpu
