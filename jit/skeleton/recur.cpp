#include "jit/skeleton/recur.hpp"

#include <ranges>

namespace weft::jit {

Handover::Handover(KernelEmitter& kernel, Reg first, Reg rows) : pitch(rows) {
  for (const Type type : kernel.types_of(kernel.body<compiler::Recur>().handed_values()))
    buffers.push_back(kernel.read_buffer(type) + first);
}

RecurSteps::RecurSteps(const KernelEmitter& whole, const compiler::RecurPass& own,
                       const Handover& handover)
    : kernel(whole.for_pass(own)), pass(own), pitch_(handover.pitch) {
  const bool is_first = &own == whole.body<compiler::Recur>().passes.data();
  (is_first ? handed_ : received_) = handover.buffers;
}

Regs RecurSteps::take(const Strip& rows, Regs& state, const Regs& element) {
  Regs operands = state;
  operands.insert(operands.end(), element.begin(), element.end());
  const Regs results = kernel.results(pass.step, rows, operands);
  const auto emitted = results.begin() + std::ssize(state);
  state.assign(results.begin(), emitted);
  return {emitted, results.end()};
}

Regs RecurSteps::take(const Strip& rows, Regs& state, Regs element, Reg place, Reg mask) {
  Builder& b = kernel.builder();
  for (const Pointer& buffer : received_)
    element.push_back(b.load_masked(buffer, place, mask, rows.lanes));
  Regs emitted = take(rows, state, element);
  for (const Pointer& buffer : std::views::reverse(handed_)) {
    b.store_masked(buffer + place, emitted.back(), mask);
    emitted.pop_back();
  }
  return emitted;
}

void RecurSteps::along_row(Reg row, int lanes) {
  Builder& b = kernel.builder();
  const Reg length = kernel.extents<RecurExtents>().length;
  const Strip own{{row}, 0, 1, b.index(1)};
  const auto strip_from = [&](Reg column, int count) {
    return Strip{{row, column}, 1, count, b.index(count)};
  };
  const auto places_of = [&](const Strip& strip) {
    return (strip.indices.back() + b.iota(Type::I64, strip.lanes)) * pitch_;
  };
  const auto elements_of = [&](const Strip& strip) {
    Regs elements = kernel.results(pass.element, strip);
    for (const Pointer& buffer : received_)
      elements.push_back(b.gather(buffer, places_of(strip), b.boolean(true)));
    return elements;
  };
  const Vars states(kernel.results(pass.start, own));
  const auto take_strip = [&](const Strip& strip, const Regs& elements) {
    Regs state = states.get();
    Regs outputs = zeros(b, kernel.types_of(pass.output.parameters), strip.lanes);
    for (int done = 0; done != strip.lanes; ++done) {
      const int lane = pass.is_backward ? strip.lanes - 1 - done : done;
      Regs element = elements;
      for (Reg& leaf : element) leaf = strip.lanes == 1 ? leaf : b.lane(leaf, b.index(lane));
      const Regs emitted = this->take(own, state, element);
      for (std::size_t k = 0; k != outputs.size(); ++k)
        outputs[k] = strip.lanes == 1 ? emitted[k] : b.with_lane(outputs[k], lane, emitted[k]);
      for (std::size_t k = 0; k != handed_.size(); ++k)
        b.store(handed_[k] + (strip.indices.back() + lane) * pitch_, emitted[outputs.size() + k]);
    }
    states.set(state);
    kernel.visit(pass.output, strip, outputs);
  };

  const Reg whole = length & -lanes;
  const auto nth = [&](Reg done) {
    return strip_from(pass.is_backward ? whole - lanes - done : done, lanes);
  };
  const auto take_strips = [&] {
    if (!b.dialect().is_simt) {
      b.for_(b.index(0), whole, b.index(lanes),
             [&](Reg done) { take_strip(nth(done), elements_of(nth(done))); });
      return;
    }
    // A GPU's thread runs in order, so it asks for the next strip before it works on this one.
    b.if_(whole > 0, [&] {
      const Vars ahead(elements_of(nth(b.index(0))));
      b.for_(b.index(0), whole, b.index(lanes), [&](Reg done) {
        const Regs elements = ahead.get();
        ahead.set(elements_of(nth(min(done + lanes, whole - lanes))));
        take_strip(nth(done), elements);
      });
    });
  };
  if (!pass.is_backward) take_strips();
  b.if_(b.boolean(lanes > 1), [&] {
    b.for_(whole, length, [&](Reg column) {
      const Strip single = strip_from(pass.is_backward ? length - 1 - (column - whole) : column, 1);
      take_strip(single, elements_of(single));
    });
  });
  if (pass.is_backward) take_strips();
  kernel.visit(pass.finish, own, states.get());
}

} // namespace weft::jit
