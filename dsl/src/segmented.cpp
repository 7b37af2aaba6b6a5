// Segmented folds and scans: a sweep that starts afresh at each boundary, so the work is shared
// out by elements however uneven the segments are.
#include <utility>

#include "dsl/src/sweep.hpp"

namespace weft::detail {
namespace {

constexpr ir::ErrorKind shape_error = ir::ErrorKind::Shape;

/// How every row is cut.
struct Segments {
  ArrayExpr offsets; ///< Of any integer type.
  Expr count;
  Expr length;          ///< No segment ends after this column.
  ArrayExpr boundaries; ///< For each column up to and including `length`: is it an offset?
};

Expr offset_at(Origin origin, const ArrayExpr& offsets, const Expr& segment) {
  return convert(Type::I64, read(origin, offsets, {segment}).front());
}

/// `length + 1` flags, which are set at `target` for each index of `space`.
ArrayExpr flags_at(Origin origin, const Expr& length, Space space, Expr target) {
  const Expr yes = literal(Type::Bool, 1);
  const ArrayExpr clear =
      generate(origin, checked_space(origin, {length + 1}), {literal(Type::Bool, 0)});
  return permute(origin, clear, std::move(space), {yes}, yes, {std::move(target)},
                 keep_left({Type::Bool}));
}

Expr flag(const ArrayExpr& flags, const Expr& column) {
  return read_inside(flags, {column}).front();
}

Segments from_lengths(Origin origin, const ArrayExpr& lengths, const Expr& row_length) {
  const ArrayExpr offsets =
      offsets_from(origin, lengths, {shape_error, "segment {} has the negative length {}"});
  const Expr count = size_of(lengths);
  const Expr sum = offset_at(origin, offsets, count);
  const Expr length = require(origin, (sum >= 0) & (sum <= row_length), sum,
                              {shape_error, "the lengths add up to {}, but a row has {} elements"},
                              {sum, row_length});
  const Space space = space_over(extents_of(offsets));
  return {offsets, count, length,
          flags_at(origin, length, space, element_in(space, offsets).front())};
}

/// The offsets are checked as their flags are set, and no extent depends on them, so the host
/// need not wait for a device.
Segments from_offsets(Origin origin, const ArrayExpr& offsets, const Expr& row_length) {
  const Expr size = size_of(offsets);
  const Expr count = require(origin, size > 0, size - 1,
                             {shape_error, "there are no offsets; even no segments need one"}, {});
  const Space space = space_over({count + 1});
  const Expr& position = space.index.front();
  const Expr offset = index_from(element_in(space, offsets).front(), Excess::ShapeError);
  const Expr inside = require(origin, (offset >= 0) & (offset <= row_length), offset,
                              {shape_error, "offset {} is {}, outside a row of {} elements"},
                              {position, offset, row_length});
  const Expr previous = pick(position > 0, offset_at(origin, offsets, position - 1), 0);
  const Expr in_order = require(origin, previous <= inside, inside,
                                {shape_error, "offset {} is {}, less than the {} before it"},
                                {position, offset, previous});
  return {offsets, count, row_length, flags_at(origin, row_length, space, in_order)};
}

/// Whether the sweep enters a segment here.
Expr is_head(const Sweep& sweep, From from, const ArrayExpr& boundaries) {
  return flag(boundaries, from == From::Left ? sweep.column() : sweep.column() + 1);
}

/// The sweep leaves each segment's total in its last column, and writes nothing elsewhere.
ArrayExpr fold_each(Origin origin, const Accumulation& how, const ArrayExpr& array,
                    const Segments& segments) {
  const Sweep sweep(origin, {how.axis, From::Left, how.combine, {}}, array, segments.length);
  const Expr is_last = flag(segments.boundaries, sweep.column() + 1);
  // The first offset need not be 0, and a row starts afresh all the same.
  Expr head = is_head(sweep, From::Left, segments.boundaries);
  if (array->signature.rank > 1) head = head | !sweep.has_previous();
  const ArrayExpr totals =
      sweep.scan_from_heads(head, sweep.element(), {sweep.output(sweep.prefix(), is_last)}).front();

  const Space space = checked_space(origin, with_axis(extents_of(array), how.axis, segments.count));
  const Expr& segment = space.index[how.axis];
  const Expr end = offset_at(origin, segments.offsets, segment + 1);
  const Expr has_elements = offset_at(origin, segments.offsets, segment) < end;
  const auto total_at = [&](const Expr& column) {
    return read(origin, totals, with_axis(space.index, how.axis, column));
  };
  if (how.seed.empty()) {
    const ir::Complaint empty{shape_error, "segment {} is empty"};
    return generate(origin, space,
                    total_at(require(origin, has_elements, end - 1, empty, {segment})));
  }
  return generate(origin, space, select(has_elements, with_seed(how, total_at(end - 1)), how.seed));
}

ArrayExprs scan_each(Origin origin, ScanKind kind, const Accumulation& how, const ArrayExpr& array,
                     const Segments& segments) {
  const Sweep sweep(origin, how, array, segments.length);
  const Expr head = is_head(sweep, how.from, segments.boundaries);
  if (kind == ScanKind::Pre) {
    return sweep.scan_from_heads(head, select(head, how.seed, sweep.previous_element()),
                                 {sweep.output(sweep.prefix())});
  }
  return sweep.scan_from_heads(head, sweep.element(),
                               {sweep.output(with_seed(how, sweep.prefix()))});
}

/// Each segment grows by a column for its seed. None is empty then, so counting the boundaries
/// up to a column tells how far its element has moved.
ArrayExprs scan_seeds_and_segments(Origin origin, const Accumulation& how, const ArrayExpr& array,
                                   const Segments& segments) {
  const Exprs grown = with_axis(extents_of(array), how.axis, segments.length + segments.count);
  const Expr length = checked_space(origin, grown).extents[how.axis];
  const Space each = space_over(extents_of(segments.offsets));
  const ArrayExpr boundaries = flags_at(
      origin, length, each, element_in(each, segments.offsets).front() + each.index.front());
  const ArrayExpr begun = running(origin, Op::Add, convert_leaves(origin, boundaries, {Type::I64}));

  const Sweep sweep(origin, how, array, length);
  const Expr head = is_head(sweep, how.from, boundaries);
  const Expr source = sweep.column() - read_inside(begun, {sweep.column()}).front();
  const Exprs element = sweep.element_at(how.from == From::Left ? source : source + 1);
  return sweep.scan_from_heads(head, select(head, how.seed, element),
                               {sweep.output(sweep.prefix())});
}

} // namespace

ArrayExprs scan_segments(Origin origin, ScanKind kind, const Accumulation& how,
                         const ArrayExpr& array, const ArrayExpr& lengths) {
  const Segments segments = from_lengths(origin, lengths, extents_of(array)[how.axis]);
  if (kind == ScanKind::Whole) return scan_seeds_and_segments(origin, how, array, segments);
  if (kind != ScanKind::Split) return scan_each(origin, kind, how, array, segments);
  return {scan_each(origin, ScanKind::Pre, how, array, segments).front(),
          fold_each(origin, how, array, segments)};
}

ArrayExpr fold_segments(Origin origin, const Accumulation& how, const ArrayExpr& array,
                        const ArrayExpr& lengths) {
  return fold_each(origin, how, array, from_lengths(origin, lengths, extents_of(array)[how.axis]));
}

ArrayExpr fold_between_offsets(Origin origin, const Accumulation& how, const ArrayExpr& array,
                               const ArrayExpr& offsets) {
  return fold_each(origin, how, array, from_offsets(origin, offsets, extents_of(array)[how.axis]));
}

} // namespace weft::detail
