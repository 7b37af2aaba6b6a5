#include "jit/skeleton/recur.hpp"

namespace weft::jit {

Regs take_step(KernelEmitter& kernel, const Strip& rows, Regs& state, const Regs& element) {
  Regs operands = state;
  operands.insert(operands.end(), element.begin(), element.end());
  const Regs results = kernel.results(kernel.body<compiler::Recur>().step, rows, operands);
  const auto emitted = results.begin() + std::ssize(state);
  state.assign(results.begin(), emitted);
  return {emitted, results.end()};
}

void recur_along_row(KernelEmitter& kernel, Reg row, int lanes) {
  Builder& b = kernel.builder();
  const auto& recur = kernel.body<compiler::Recur>();
  const Reg length = kernel.extents<RecurExtents>().length;
  const Strip own{{row}, 0, 1, b.index(1)};
  const auto strip_from = [&](Reg column, int count) {
    return Strip{{row, column}, 1, count, b.index(count)};
  };
  const Vars states(kernel.results(recur.start, own));
  const auto take = [&](const Strip& strip, const Regs& elements) {
    Regs state = states.get();
    Regs outputs = zeros(b, kernel.types_of(recur.output.parameters), strip.lanes);
    for (int done = 0; done != strip.lanes; ++done) {
      const int lane = recur.is_backward ? strip.lanes - 1 - done : done;
      Regs element = elements;
      for (Reg& leaf : element) leaf = strip.lanes == 1 ? leaf : b.lane(leaf, b.index(lane));
      const Regs emitted = take_step(kernel, own, state, element);
      for (std::size_t k = 0; k != outputs.size(); ++k)
        outputs[k] = strip.lanes == 1 ? emitted[k] : b.with_lane(outputs[k], lane, emitted[k]);
    }
    states.set(state);
    kernel.visit(recur.output, strip, outputs);
  };

  const Reg whole = length & -lanes;
  const auto nth = [&](Reg done) {
    return strip_from(recur.is_backward ? whole - lanes - done : done, lanes);
  };
  const auto take_strips = [&] {
    if (!b.dialect().is_simt) {
      b.for_(b.index(0), whole, b.index(lanes),
             [&](Reg done) { take(nth(done), kernel.results(recur.element, nth(done))); });
      return;
    }
    // A GPU's thread runs in order, so it asks for the next strip before it works on this one.
    b.if_(whole > 0, [&] {
      const Vars ahead(kernel.results(recur.element, nth(b.index(0))));
      b.for_(b.index(0), whole, b.index(lanes), [&](Reg done) {
        const Regs elements = ahead.get();
        ahead.set(kernel.results(recur.element, nth(min(done + lanes, whole - lanes))));
        take(nth(done), elements);
      });
    });
  };
  if (!recur.is_backward) take_strips();
  b.if_(b.boolean(lanes > 1), [&] {
    b.for_(whole, length, [&](Reg column) {
      const Strip single =
          strip_from(recur.is_backward ? length - 1 - (column - whole) : column, 1);
      take(single, kernel.results(recur.element, single));
    });
  });
  if (recur.is_backward) take_strips();
  kernel.visit(recur.finish, own, states.get());
}

} // namespace weft::jit
