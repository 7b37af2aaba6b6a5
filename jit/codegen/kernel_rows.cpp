// The emitter's work by rows.
//
// A walk takes a row at a time, so that what its strips have in common is worked out once. Runs
// of whole strips inside a row have a loop of their own, with no tests. Narrower ones take what
// that leaves at the row's ends, since a masked strip costs several times what a whole one does.

#include <bit>

#include "jit/codegen/kernel_emitter.hpp"

namespace weft::jit {
namespace {

/// Emits `body` for a whole strip and, unless all are whole, for one with fewer than `lanes` left.
void whole_or_part(Reg left, int lanes, bool are_all_whole,
                   const std::function<void(Reg mask)>& body) {
  Builder& builder = *left.builder;
  builder.if_(
      are_all_whole ? builder.boolean(true) : left >= lanes, [&] { body(builder.boolean(true)); },
      [&] { body(builder.first_lanes(left, lanes)); }, Builder::Odds::Likely);
}

} // namespace

const compiler::RowSplit& KernelEmitter::row_split() const {
  if (!kernel_.row_split) ir::internal_error("the kernel's rows are not split");
  return *kernel_.row_split;
}

const compiler::SharedColumns& KernelEmitter::shared_columns() const {
  if (!kernel_.shared_columns) ir::internal_error("the kernel shares no columns");
  return *kernel_.shared_columns;
}

Reg KernelEmitter::uniform(compiler::Value value) {
  return ScalarEmitter(builder_, kernel_.graph, inputs_, 1).evaluate(value, builder_.boolean(true));
}

KernelEmitter::Row KernelEmitter::row_at(Reg position) {
  const Reg width = row_width();
  const Reg first = builder_.cast(width.type, position);
  const Reg natural = builder_.cast(ir::unsigned_of(width.type), first);
  const Reg row = builder_.cast(
      width.type,
      ScalarEmitter(builder_, kernel_.graph, inputs_, 1).quotient(natural, row_split().width));
  return {row, first - row * width};
}

void KernelEmitter::walk(const compiler::Function& function, Reg begin, Reg end, int lanes,
                         std::optional<int> end_lanes, const Consumer& consume) {
  const int border_lanes = end_lanes.value_or(lanes);
  const auto& split = kernel_.row_split;
  if (!split || !splits_rows(function) || (!end_lanes && !kernel_.shared_columns)) {
    builder_.for_(begin, end, builder_.index(lanes),
                  [&](Reg at) { visit(function, strip_at({at}, 0, lanes, end), {}, consume); });
    return;
  }
  const Reg width = builder_.cast(Type::I64, row_width());
  const Row first = row_at(begin);
  const Var row(first.row);
  builder_.for_(begin - builder_.cast(Type::I64, first.column), end, width, [&](Reg row_start) {
    const Reg limit = min(row_start + width, end);
    const Var at(max(row_start, begin));
    const auto place_of = [&](Reg position) { return Row{row.get(), position - row_start}; };

    const auto fast_path_for = [&](Reg count) {
      ScalarEmitter scalar =
          bound(function, {{at.get()}, 0, lanes, {}, border_lanes}, {}, place_of(at.get()));
      return assume_fast_path(scalar, function, count);
    };
    std::optional<FastPath> fast;
    const auto is_inside = [&] {
      fast = fast_path_for(builder_.index(lanes));
      return (at.get() <= limit - lanes) & fast->holds;
    };
    // A run is the rest of the row, or all but its last strip, or else is halved until it holds.
    // One strip is known to.
    const auto take_inside = [&] {
      const Reg most = (limit - at.get()) & -lanes;
      const Var count(fast->holds_for_all ? most : builder_.index(lanes));
      builder_.while_([&] { return !fast_path_for(count.get()).holds; },
                      [&] {
                        count.set(builder_.select(count.get() == most, most - lanes,
                                                  (count.get() >> 1) & -lanes));
                      });
      const Reg first = as_index(0, at.get());
      const Reg first_column = as_index(0, at.get() - row_start);
      builder_.for_(like(first, 0), as_index(0, count.get()), like(first, lanes), [&](Reg k) {
        const Strip strip{{Builder::unwrapped(first + k)}, 0, lanes, {}, border_lanes};
        ScalarEmitter scalar =
            bound(function, strip, {}, Row{row.get(), Builder::unwrapped(first_column + k)});
        for (const auto& [value, assumed] : fast->assumed) scalar.bind(value, {assumed});

        prefetch(scalar, index_only_values(function, true), prefetch_distance);
        call(scalar, function, builder_.boolean(true), consume);
      });
      at.set(at.get() + count.get());
    };
    const auto take_border = [&] {
      const Reg start = at.get() & -border_lanes;
      const Reg stop = min(start + border_lanes, limit);
      const Strip strip{{start}, 0, border_lanes, {}};
      const auto masked = [&] {
        const Reg mask = builder_.first_lanes(stop - start, border_lanes) &
                         !builder_.first_lanes(at.get() - start, border_lanes);
        call_masked(bound(function, strip, {}, place_of(start)), function, mask, consume);
      };
      // With no shortcut, most strips of a row along the border still go unmasked.
      ScalarEmitter whole = bound(function, strip, {}, place_of(start));
      forgo_shortcuts(whole, function);
      const Reg is_fast = assume_fast_path(whole, function, builder_.index(border_lanes)).holds;
      builder_.if_((stop - at.get() == border_lanes) & is_fast,
                   [&] { call(whole, function, builder_.boolean(true), consume); }, masked);
      at.set(stop);
    };

    if (kernel_.shared_columns) {
      const Reg columns = shared_width();
      builder_.for_(like(columns, 0), columns, like(columns, lanes),
                    [&](Reg column) { compute_shared(row.get(), column, lanes); });
    }
    builder_.while_([&] { return at.get() < limit; },
                    [&] {
                      builder_.if_((at.get() & (border_lanes - 1)) == 0,
                                   [&] { builder_.while_(is_inside, take_inside); });
                      builder_.if_(at.get() < limit, take_border);
                    });
    row.set(row.get() + 1);
  });
}

void KernelEmitter::visit_in_row(Reg row, Reg column, int lanes) {
  const Reg width = row_width();
  const Row place{builder_.cast(width.type, row), builder_.cast(width.type, column)};
  const Strip strip{
      {place.row * width + place.column}, 0, lanes, {}, row_split().is_aligned ? lanes : 1};
  whole_or_part(width - place.column, lanes, row_split().is_aligned, [&](Reg mask) {
    call_masked(bound(element(), strip, {}, place), element(), mask, {});
  });
}

Types KernelEmitter::shared_types() const {
  Types types;
  if (const auto& shared = kernel_.shared_columns)
    for (const compiler::Value value : shared->values) types.push_back(kernel_.graph.type(value));
  return types;
}

void KernelEmitter::keep_shared_in(const Pointers& rows) {
  inputs_.buffers.insert(inputs_.buffers.end(), rows.begin(), rows.end());
  inputs_.is_reread.resize(inputs_.buffers.size(), true);
}

void KernelEmitter::compute_shared(Reg row, Reg column, int lanes) {
  const compiler::SharedColumns& shared = shared_columns();
  const Pointers rows(inputs_.buffers.begin() + std::ssize(kernel_.buffers), inputs_.buffers.end());
  const Reg width = shared_width();
  const Reg first = builder_.cast(width.type, column);
  whole_or_part(width - first, lanes, false, [&](Reg mask) {
    ScalarEmitter scalar(builder_, kernel_.graph, inputs_, lanes);
    scalar.bind(row_split().row, {builder_.cast(kernel_.graph.type(row_split().row), row)});
    scalar.bind(shared.column, {first, 1, std::countr_zero(static_cast<unsigned>(lanes))});
    store_each(rows, first, builder_.splat(scalar.call({.results = shared.values}, mask), lanes),
               {.alignment = lanes});
  });
}

} // namespace weft::jit
