// Segmented folds, scans and sorts. A fold is the IR's `FoldSegments`, and a scan is a sweep that
// starts afresh at each boundary. Both share the work out by elements, however uneven the segments
// are.
#include <utility>

#include <weft/detail/sort.hpp>

#include "dsl/src/ops/order.hpp"
#include "dsl/src/ops/sweep.hpp"

namespace weft::detail {
namespace {

constexpr ir::ErrorKind shape_error = ir::ErrorKind::Shape;

/// How every row is cut.
struct Segments {
  ArrayExpr offsets; ///< Of any integer type.
  Expr count;
  Expr length; ///< No segment ends after this column.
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
  return {offsets, count, length};
}

/// For each column up to and including the segments' length: is it an offset?
ArrayExpr boundaries_of(Origin origin, const Segments& segments) {
  const Space space = space_over(extents_of(segments.offsets));
  return flags_at(origin, segments.length, space, element_in(space, segments.offsets).front());
}

/// Whether the sweep enters a segment here.
Expr is_head(const Sweep& sweep, From from, const ArrayExpr& boundaries) {
  return flag(boundaries, from == From::Left ? sweep.column() : sweep.column() + 1);
}

/// A segment's first column and its limit. The offsets are checked as they are used, and no extent
/// depends on them, so the host need not wait for a device.
Exprs checked_bounds(Origin origin, const Segments& segments, const Expr& segment, const Expr& next,
                     bool may_be_empty) {
  const auto inside = [&](const Expr& position) {
    const Expr offset =
        index_from(read_inside(segments.offsets, {position}).front(), Excess::ShapeError);
    return require(origin, (offset >= 0) & (offset <= segments.length), offset,
                   {shape_error, "offset {} is {}, outside a row of {} elements"},
                   {position, offset, segments.length});
  };
  const Expr first = inside(segment);
  Expr limit = inside(next);
  limit =
      require(origin, first <= limit, limit,
              {shape_error, "offset {} is {}, less than the {} before it"}, {next, limit, first});
  if (!may_be_empty)
    limit = require(origin, first < limit, limit, {shape_error, "segment {} is empty"}, {segment});
  return {first, limit};
}

Segments from_offsets(Origin origin, const ArrayExpr& offsets, const Exprs& extents, int axis) {
  const Expr size = size_of(offsets);
  const Expr count = require(origin, size > 0, size - 1,
                             {shape_error, "there are no offsets; even no segments need one"}, {});
  Segments segments{offsets, count, extents[axis]};

  // Where there is nothing to fold nothing would use them, so they get a pass of their own.
  const Space each = space_over({size});
  const Expr& position = each.index.front();
  const Expr offset =
      checked_bounds(origin, segments, greatest(position - 1, 0), position, true)[1];
  const Expr is_idle = product_of(with_axis(extents, axis, least(count, 1))) == 0;
  segments.offsets = branch(origin, is_idle,
                            {generate(origin, each, {convert(offsets->type(), offset)})}, {offsets})
                         .front();
  return segments;
}

Exprs moved(Exprs exprs, int from, int to) {
  const Expr taken = exprs[from];
  exprs.erase(exprs.begin() + from);
  exprs.insert(exprs.begin() + to, taken);
  return exprs;
}

/// A loop for each segment. Its reads are checked, as its bounds may have failed.
ArrayExpr fold_each_in_order(Origin origin, const Accumulation& how, const ArrayExpr& array,
                             const Segments& segments) {
  const Expr count = require(origin, segments.length >= 0, segments.count, {}, {});
  const Space each = checked_space(origin, with_axis(extents_of(array), how.axis, count));
  const Expr& segment = each.index[how.axis];
  const Exprs bounds = checked_bounds(origin, segments, segment, segment + 1, !how.seed.empty());
  const auto element_at = [&](const Expr& column) {
    return read(origin, array, with_axis(each.index, how.axis, column));
  };
  return generate(origin, each, accumulate_in_loop(how, bounds[0], bounds[1], element_at));
}

/// The rows are laid end to end, with the segmented axis last.
ArrayExpr fold_each(Origin origin, const Accumulation& how, const ArrayExpr& array,
                    const Segments& segments) {
  if (!how.is_associative) return fold_each_in_order(origin, how, array, segments);
  const int last = array->signature.rank - 1;
  const Exprs rows = moved(with_axis(extents_of(array), how.axis, segments.length), how.axis, last);
  const Space flat = space_over({product_of(rows)});
  Exprs element = read_inside(array, moved(unravel(flat.index.front(), rows), last, how.axis));

  const Space each = checked_space(origin, with_axis(rows, last, segments.count));
  const Exprs bounds =
      checked_bounds(origin, segments, each.index.back(), each.index.back() + 1, !how.seed.empty());
  const Expr row_start = ravel(with_axis(each.index, last, index_literal(0)), rows);
  Combiner combine = traced(how.combine, types_of(array));
  ArrayExpr totals = ir::make_array(
      array->signature,
      ir::FoldSegments{flat, std::move(element), each, row_start + bounds[0], row_start + bounds[1],
                       std::move(combine), how.seed, how.from == From::Right},
      origin);
  if (how.axis == last) return totals;
  const Space space = space_over(moved(each.extents, last, how.axis));
  return generate(origin, space, read_inside(totals, moved(space.index, how.axis, last)));
}

ArrayExprs scan_each(Origin origin, ScanKind kind, const Accumulation& how, const ArrayExpr& array,
                     const Segments& segments) {
  const Sweep sweep(origin, how, array, segments.length);
  const Expr head = is_head(sweep, how.from, boundaries_of(origin, segments));
  if (kind == ScanKind::Pre) {
    return sweep.scan_from_heads(head, select(head, how.seed, sweep.previous_element()),
                                 {sweep.output(sweep.prefix())});
  }
  return sweep.scan_from_heads(head, seeded_at(head, how, sweep.element()),
                               {sweep.output(sweep.prefix())});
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

ArrayExprs scan_of_kind(Origin origin, ScanKind kind, const Accumulation& how,
                        const ArrayExpr& array, const Segments& segments) {
  if (kind == ScanKind::Whole) return scan_seeds_and_segments(origin, how, array, segments);
  if (kind != ScanKind::Split) return scan_each(origin, kind, how, array, segments);
  return {scan_each(origin, ScanKind::Pre, how, array, segments).front(),
          fold_each(origin, how, array, segments)};
}

ArrayExpr fold_by(Origin origin, const Accumulation& how, const ArrayExpr& array,
                  const Segments& segments) {
  const auto build = [&](const Accumulation& chosen, const ArrayExpr& terms) {
    return ArrayExprs{fold_each(origin, chosen, terms, segments)};
  };
  return accumulate(origin, how, array, Rows::Segmented, build).front();
}

} // namespace

ArrayExprs scan_segments(Origin origin, ScanKind kind, const Accumulation& how,
                         const ArrayExpr& array, const ArrayExpr& lengths) {
  const Segments segments = from_lengths(origin, lengths, extents_of(array)[how.axis]);
  const auto build = [&](const Accumulation& chosen, const ArrayExpr& terms) {
    return scan_of_kind(origin, kind, chosen, terms, segments);
  };
  return accumulate(origin, how, array, Rows::Segmented, build);
}

ArrayExpr fold_segments(Origin origin, const Accumulation& how, const ArrayExpr& array,
                        const ArrayExpr& lengths) {
  return fold_by(origin, how, array, from_lengths(origin, lengths, extents_of(array)[how.axis]));
}

ArrayExpr fold_between_offsets(Origin origin, const Accumulation& how, const ArrayExpr& array,
                               const ArrayExpr& offsets) {
  return fold_by(origin, how, array, from_offsets(origin, offsets, extents_of(array), how.axis));
}

/// Segments of like lengths are padded into rows. Others are sorted all together by their keys, and
/// then stably by their numbers.
ArrayExpr sort_segments(Origin origin, const ArrayExpr& keys, const ArrayExpr& lengths) {
  const Segments segments = from_lengths(origin, lengths, size_of(keys));
  const ArrayExpr numbers = owners(origin, segments.offsets, segments.length);
  const auto start_of = [&](const Expr& segment) {
    return offset_at(origin, segments.offsets, segment);
  };

  const Expr longest = read_inside(fold(origin, convert_leaves(origin, lengths, {Type::I64}), 0,
                                        leafwise(Op::Max, {Type::I64}), {index_literal(0)}),
                                   {})
                           .front();
  const Space padded = space_over({segments.count, longest});
  const Expr source = start_of(padded.index[0]) + padded.index[1];
  const ArrayExpr rows =
      sorted_rows(origin, padded,
                  {pick(source < start_of(padded.index[0] + 1),
                        read(origin, keys, {source}).front(), last_key(keys->type()))});
  const Space flat = space_over({segments.length});
  const Expr row = element_in(flat, numbers).front();
  const ArrayExpr by_rows =
      generate(origin, flat, read(origin, rows, {row, flat.index[0] - start_of(row)}));

  const Space each = space_over({segments.length});
  const Expr number = require(
      origin, segments.count <= std::int64_t{1} << 32, element_in(each, numbers).front(),
      {ir::ErrorKind::Unsupported, "{} uneven segments are too many to sort"}, {segments.count});
  const ArrayExpr by_key =
      sorted_rows(origin, each, {element_in(each, keys).front(), convert(Type::U32, number)});
  const Space again = space_over({segments.length});
  const Exprs pair = element_in(again, by_key);
  const ArrayExpr by_number = sorted_rows(origin, again, {pair[1], pair[0]});
  const Space last = space_over({segments.length});
  const Expr are_alike =
      longest <= divided(Op::Div, segments.length * 3, greatest(segments.count, 1));
  return branch(origin, are_alike, {by_rows},
                {generate(origin, last, {element_in(last, by_number).back()})})
      .front();
}

} // namespace weft::detail
