// How each parallel primitive takes all rows at once.
#include <algorithm>
#include <utility>

#include "dsl/src/ir/copied_array.hpp"
#include "dsl/src/ops/sweep.hpp"
#include "dsl/src/transform/lifter.hpp"

namespace weft::ir {

using namespace detail;

namespace {

/// One row's fold of one segment. It is accurate, but takes the elements one after another.
Exprs nested_segment(Origin origin, const FoldSegments& form) {
  const Space along = space_over({form.limit - form.first});
  const Expr& k = along.index.front();
  const Exprs element = substitute(form.element, form.space.index,
                                   {form.seeds_on_right ? form.limit - 1 - k : form.first + k});
  Combiner combine = traced(as_function(form.combine), types_of(element));
  if (form.seeds_on_right) std::swap(combine.left, combine.right);
  return read_inside(
      fold(origin, generate(origin, along, element), 0, std::move(combine), form.seed), {});
}

} // namespace

bool Lifter::depends_on_row(const Exprs& exprs) const {
  return std::ranges::any_of(exprs, [&](const Expr& expr) { return depends_on(*expr, *row_); });
}

/// A combining function sees no index, so the row becomes one more leaf of the elements.
Combiner Lifter::taking_row(Combiner combine) const {
  const Exprs rows = variables({Type::I64, Type::I64});
  // A back end may combine what is not there, so the row is clamped.
  const Expr row = least(greatest(rows[1], 0), count_ - 1);
  return {joined(combine.left, {rows[0]}), joined(combine.right, {rows[1]}),
          joined(substitute(combine.result, {row_}, {row}), {rows[1]})};
}

std::vector<Lifted> Lifter::lift(const Rows& rows, const Node& /*node*/, const Generate& original) {
  auto [space, element, must_store] = rewritten_form(original);
  Lifted lifted = stacked(rows, std::move(space), std::move(element));
  if (must_store) lifted.array = compute(rows.origin, lifted.array);
  return {lifted};
}

/// A fold stays nested, one for each element, if its length or its function differs between rows.
std::vector<Lifted> Lifter::lift(const Rows& rows, const Node& node, const Fold& original) {
  Fold form = rewritten_form(original);
  const Exprs own = without_axis(form.space.extents, form.axis);
  const Expr length = form.space.extents[form.axis];
  held_.push_back(length);
  const Exprs function = joined(form.combine.result, form.seed);
  const auto is_fallible = [&](const Expr& expr) { return risks_.can_fail(*expr); };
  const bool is_uneven = mask_of(rows) || depends_on_row(form.space.extents);
  if (depends_on_row(joined(function, {unchecked_(length)})) ||
      (is_uneven && std::ranges::any_of(function, is_fallible))) {
    const Space each = space_over(own);
    // This keeps it nested, should nothing else in it depend on the row.
    for (Expr& leaf : form.element) leaf = pick(in_bounds(row_, count_), leaf, leaf);
    return {
        stacked(rows, each,
                read_inside(make_array(node.signature, std::move(form), node.origin), each.index))};
  }
  const Frame frame = frame_over(rows, form.space);
  const int axis = form.axis + 1;
  Signature signature = signature_of(form.element, node.signature.rank + 1);
  Fold whole{frame.whole, guarded(frame, form.element), axis, form.combine, form.seed};
  Lifted lifted =
      lifted_over(frame, rebound(make_array(std::move(signature), std::move(whole), node.origin)));
  lifted.extents = without_axis(lifted.extents, form.axis);
  lifted.checks = {length};
  return {lifted};
}

/// The rows are laid end to end.
std::vector<Lifted> Lifter::lift(const Rows& rows, const Node& node, const FoldSegments& original) {
  const FoldSegments form = rewritten_form(original);
  const Expr& size = form.space.extents.front();
  if (mask_of(rows) || depends_on_row(joined(form.space.extents, form.segments.extents)) ||
      depends_on_row(joined(form.combine.result, form.seed))) {
    Exprs totals = nested_segment(node.origin, form);
    for (Expr& total : totals) total = require({}, size >= 0, total, {}, {});
    return {stacked(rows, form.segments, std::move(totals))};
  }
  const Exprs extents = frame_over(rows, form.space).whole.extents;
  const Frame segments = frame_over(rows, form.segments);
  const Space flat = space_over({product_of(extents)});
  const Expr start = row_ * extents.back();
  FoldSegments whole{flat,
                     substitute(form.element, joined({row_}, form.space.index),
                                unravel(flat.index.front(), extents)),
                     segments.whole,
                     start + form.first,
                     start + form.limit,
                     form.combine,
                     form.seed,
                     form.seeds_on_right};
  return {lifted_over(segments, rebound(make_array({node.signature.leaves, node.signature.rank + 1},
                                                   std::move(whole), node.origin)))};
}

/// A target is checked against its own row's extents, so that no row writes into another.
std::vector<Lifted> Lifter::lift(const Rows& rows, const Node& node, const Permute& original) {
  Permute form = rewritten_form(original);
  const Frame bins = frame_over(rows, form.defaults.space);
  const Frame source = frame_over(rows, form.space);
  const std::size_t rank = form.target.size();
  const std::size_t leaves = form.element.size();
  Expr lands = literal(Type::Bool, 1);
  for (std::size_t axis = 0; axis != rank; ++axis)
    lands = lands & in_bounds(form.target[axis], bins.own.extents[axis]);
  const Expr keep = form.keep && require(node.origin, lands, lands, target_outside,
                                         shape_details(form.target, bins.own.extents));
  Exprs code = joined(form.target, form.element);
  code = guarded(
      source, joined(source.is_exact ? code : select(keep, code, zeros(types_of(code))), {keep}));

  // Both spaces bind the row, so the defaults get a variable of their own for it.
  const ArrayExpr defaults =
      rebound(generate(node.origin, bins.whole,
                       joined(guarded(bins, form.defaults.element),
                              depends_on_row(form.combine.result) ? Exprs{row_} : Exprs{})));
  form.defaults = std::get<Generate>(defaults->form);
  form.space = source.whole;
  if (!source.is_exact) form.space.extents.front() = checked_count(rows, source);
  form.target = joined({row_}, slice_of(code, 0, rank));
  form.element = slice_of(code, rank, leaves);
  form.keep = code.back();
  if (!depends_on_row(form.combine.result)) {
    const ArrayExpr updated =
        rebound(make_array(defaults->signature, std::move(form), node.origin));
    // `keep` can fail, so it is masked.
    const Node* base = copied_array(original.defaults);
    if (arrays_.contains(base) && bins.is_exact && rows.other_axes == 0 &&
        lifted_.at(base).front().is_exact)
      changes_[updated.get()] = {lifted_.at(base).front().array.get(), rows.scope};
    return {lifted_over(bins, updated)};
  }
  form.element.push_back(row_);
  form.combine = taking_row(form.combine);
  const ArrayExpr with_rows =
      rebound(make_array(defaults->signature, std::move(form), node.origin));
  const Space each = space_over(bins.whole.extents);
  return {lifted_over(
      bins, generate(node.origin, each, slice_of(element_in(each, with_rows), 0, leaves)))};
}

std::vector<Lifter::Frame> Lifter::lift_outputs(const Rows& rows, const Frame& frame,
                                                std::vector<Scan::Output>& outputs) {
  std::vector<Frame> shapes;
  for (auto& [extents, keep, target, element] : outputs) {
    shapes.push_back(frame_over(rows, space_over(extents)));
    const auto* position = target->as<Ravel>();
    const std::size_t rank = extents.size();
    const Exprs index = position != nullptr && position->index.size() == rank
                            ? position->index
                            : unravel(target, extents);
    const Exprs values = frame.is_exact ? element : select(keep, element, zeros(types_of(element)));
    const Exprs code = guarded(frame, joined(joined(index, values), {keep}));
    extents = shapes.back().whole.extents;
    keep = code.back();
    target = ravel(joined({row_}, slice_of(code, 0, rank)), extents);
    element = slice_of(code, rank, element.size());
  }
  return shapes;
}

/// The rows are laid end to end, and one more leaf says whether a stretch holds the head of one.
/// What is not real counts as a head, so the function never sees it.
std::vector<Lifted> Lifter::lift(const Rows& rows, const Node& node, const Scan& original) {
  Scan form = rewritten_form(original);
  const Frame frame = frame_over(rows, form.space);
  const Expr& column = form.space.index[form.axis];
  Expr is_head = form.is_backward ? column == form.space.extents[form.axis] - 1 : column == 0;
  if (const auto real = is_real(frame, joined(form.element, form.combine.result)))
    is_head = is_head | !*real;
  Exprs element = guarded(frame, form.element);
  if (depends_on_row(form.combine.result)) {
    element.push_back(row_);
    form.prefix.push_back(variables({Type::I64}).front());
    form.combine = taking_row(form.combine);
  }
  const Exprs heads = variables(Types(3, Type::Bool));
  const auto& [left, right, result] = form.combine;
  const std::vector<Frame> shapes = lift_outputs(rows, frame, form.outputs);

  const Space flat = space_over({product_of(frame.whole.extents)});
  const int axis = form.axis + 1;
  const Expr& length = frame.whole.extents[axis];
  Exprs index =
      unravel(flat.index.front(), joined(without_axis(frame.whole.extents, axis), {length}));
  const Expr step = index.back();
  index.pop_back();
  Rewriter at;
  at.replace(frame.whole.index,
             with_new_axis(index, axis, form.is_backward ? length - 1 - step : step));
  element.push_back(is_head);
  std::vector<Scan::Output> outputs;
  for (const Scan::Output& out : form.outputs)
    outputs.push_back({out.extents, at(out.keep), at(out.target), at(out.element)});
  const ArrayExprs parts =
      rebound_parts(Scan{flat,
                         at(element),
                         {joined(left, {heads[0]}), joined(right, {heads[1]}),
                          joined(select(heads[1], right, result), {heads[0] | heads[1]})},
                         joined<Expr>(form.prefix, {heads[2]}),
                         std::move(outputs)},
                    node.origin);
  std::vector<Lifted> lifted;
  for (std::size_t k = 0; k != parts.size(); ++k)
    lifted.push_back(lifted_over(shapes[k], parts[k]));
  return lifted;
}

/// Where a position is not real, the state passes it by.
std::vector<Lifted> Lifter::lift(const Rows& rows, const Node& node, const Recur& original) {
  Recur form = rewritten_form(original);
  const Frame frame = frame_over(rows, form.space);
  const Expr length = form.space.extents[form.axis];
  Frame across = frame;
  across.own = {without_axis(frame.own.extents, form.axis),
                without_axis(frame.own.index, form.axis)};
  across.whole.extents = without_axis(frame.whole.extents, form.axis + 1);

  auto& [state, element, next, emitted] = form.step;
  const std::optional<Expr> real = is_real(frame, joined(joined(form.element, next), emitted));
  form.element = guarded(frame, form.element);
  if (real) {
    form.element.push_back(*real);
    element.push_back(variables({Type::Bool}).front());
    next = select(element.back(), next, state);
    emitted = select(element.back(), emitted, zeros(types_of(emitted)));
  }
  form.initial = guarded(across, form.initial);
  std::vector<Frame> shapes = lift_outputs(rows, frame, form.outputs);
  shapes.push_back(across);
  form.space = frame.whole;
  ++form.axis;
  const ArrayExprs parts = rebound_parts(std::move(form), node.origin);
  std::vector<Lifted> lifted;
  for (std::size_t k = 0; k != parts.size(); ++k)
    lifted.push_back(lifted_over(shapes[k], parts[k]));
  lifted.back().checks = {length};
  return lifted;
}

/// A scan along each row counts what is kept, and each element moves to its count.
std::vector<Lifted> Lifter::lift(const Rows& rows, const Node& node, const Compact& original) {
  const Compact form = rewritten_form(original);
  const Origin origin = node.origin;
  const Frame frame = frame_over(rows, form.space);
  const Exprs& extents = frame.whole.extents;
  const ArrayExpr flags = stacked(rows, form.space, {form.keep}).array;
  const Combine add = as_function(leafwise(Op::Add, {Type::I64}));
  const Sweep sweep(origin, {1, From::Left, add, {}, true},
                    convert_leaves(origin, flags, {Type::I64}), extents.back());
  const ArrayExpr counts = sweep.scan(sweep.element(), {sweep.output(sweep.prefix())}).front();

  const Types types = types_of(form.element);
  const Permute move{{space_over(extents), zeros(types)},
                     frame.whole,
                     guarded(frame, select(form.keep, form.element, zeros(types))),
                     element_in(frame.whole, flags).front(),
                     {row_, element_in(frame.whole, counts).front() - 1},
                     keep_left(types),
                     true};
  const Expr count =
      pick(extents.back() > 0, read(origin, counts, {row_, extents.back() - 1}).front(), 0);
  return {lifted_over(frame, rebound(make_array(signature_of(form.element, 2), move, origin))),
          {rebound(generate(origin, {{count_}, {row_}}, {count})), {}}};
}

} // namespace weft::ir
