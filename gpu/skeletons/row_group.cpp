#include "gpu/skeletons/row_group.hpp"

#include "gpu/skeletons/warp.hpp"
#include "jit/skeleton/reduce.hpp"

namespace weft::gpu {

using namespace jit;

RowGroup::RowGroup(Thread& thread, Reg rows, FoldLevel<Reg> level)
    : thread_(thread), b_(*rows.builder), rows_(rows), level_(level),
      number_((thread.block() * thread.warps_per_block() + thread.warp_in_block()) >> level.group),
      row_(natural_quotient(number_, level.chunks)),
      member_(thread.warp_in_block() & ((b_.index(1) << level.group) - 1)),
      begin_((((number_ - row_ * level.chunks) << level.group) + member_) * level.span),
      end_(b_.select(row_ < rows, min(begin_ + level.span, level.length), begin_)) {}

void RowGroup::fold(KernelEmitter& kernel, int lanes, const Delivery& deliver,
                    const Values& values) const {
  const Vars total(kernel.monoids() ? fold_span_freely(kernel, lanes, values)
                                    : fold_span_in_order(kernel, lanes, values));

  const Reg warp = thread_.warp_in_block();
  const Pointers totals =
      thread_.shared_arrays(kernel.leaves(), b_.index(shared_slots(thread_.warps_per_block())));
  const Reg leads_warp = thread_.in_warp() == 0;
  b_.if_(level_.group != 0, [&] {
    b_.if_(leads_warp, [&] { store_each(totals, warp, total.get()); });
    thread_.barrier();
  });

  b_.if_(leads_warp & (member_ == 0) & (row_ < rows_), [&] {
    b_.for_(b_.index(1), b_.index(1) << level_.group, [&](Reg other) {
      b_.if_(begin_ + other * level_.span < level_.length,
             [&] { total.set(kernel.combine(total.get(), load_each(totals, warp + other))); });
    });
    deliver(strip_at({row_}, 0, 1, rows_), total.get());
  });
}

void RowGroup::for_each_strip(const KernelEmitter& kernel, int lanes,
                              const std::function<void(const Strip&)>& body) const {
  const Reg first = kernel.as_index(1, min(begin_ + thread_.in_warp() * lanes, level_.length));
  const Reg limit = kernel.as_index(1, min(end_, level_.length));
  b_.for_(first, limit, like(limit, lanes * thread_.warp_size()),
          [&](Reg at) { body(strip_at({row_, at}, 1, lanes, limit)); });
}

Regs RowGroup::fold_span_freely(KernelEmitter& kernel, int lanes, const Values& values) const {
  const Accumulator own(kernel, 1);
  for_each_strip(kernel, lanes, [&](const Strip& strip) {
    const auto add = [&](const Regs& all) {
      own.add(reduce_lanes(kernel, all, strip.count), b_.boolean(true));
    };
    if (values) {
      add(values(strip));
      return;
    }
    // Added where they are computed, products can be contracted with the sum.
    kernel.visit(kernel.element(), strip, {}, [&](const StripResults& elements) {
      add(b_.splat(b_.select(elements.mask, elements.values, kernel.identities(lanes)), lanes));
    });
  });
  return reduce_warp(kernel, thread_, own.total(), b_.boolean(true));
}

Regs RowGroup::fold_span_in_order(KernelEmitter& kernel, int lanes, const Values& values) const {
  const Accumulator span(kernel, 1);
  b_.for_(begin_, end_, b_.index(lanes * thread_.warp_size()), [&](Reg first) {
    const Reg at = first + thread_.in_warp() * lanes;
    const Vars own(kernel.identities(1));
    b_.if_(at < end_, [&] {
      const Strip strip = strip_at({row_, at}, 1, lanes, end_);
      own.set(reduce_lanes(kernel, values ? values(strip) : kernel.elements(strip), strip.count));
    });
    span.add(reduce_warp(kernel, thread_, own.get(), at < end_), thread_.in_warp() == 0);
  });
  return span.total();
}

} // namespace weft::gpu
