// Selecting from long rows without sorting them.
//
// The `k` greatest elements of a row lie in the `k` groups of neighbours with the greatest maxima.
// So `top_k` sorts the groups' maxima, and then those groups: twice the root of `n k` elements.
//
// `quantile` finds an element of a given rank a byte at a time. Each pass counts the next byte of
// the elements that agree with it so far.
#include <weft/detail/sort.hpp>
#include <weft/detail/views.hpp>

#include "dsl/src/ops/counted.hpp"
#include "dsl/src/ops/order.hpp"

namespace weft::detail {
namespace {

/// Sorting such a row is quicker than counting.
constexpr int longest_sorted_row = 2048;

int last_axis(const ArrayExpr& array) { return array->signature.rank - 1; }

Exprs row_of(const Space& space) { return {space.index.begin(), space.index.end() - 1}; }

/// The same row of `array`, at a column that may be nonsense after a failure.
Exprs at_column(const ArrayExpr& array, const Exprs& row, const Expr& column) {
  return read_inside(array,
                     joined(row, {least(greatest(column, 0), extents_of(array).back() - 1)}));
}

/// A space over the rows of `array`, with another length.
Space with_length(const ArrayExpr& array, const Expr& length) {
  return space_over(with_axis(extents_of(array), last_axis(array), length));
}

/// Of the first `count` in each row of a sort that has positions as its second leaf.
ArrayExpr first_positions(Origin origin, const ArrayExpr& sorted, const Expr& count) {
  const Space space = with_length(sorted, count);
  return generate(origin, space, {element_in(space, sorted).back()});
}

ArrayExpr least_positions(Origin origin, const ArrayExpr& ranks, const Expr& count) {
  const Space space = space_over(extents_of(ranks));
  return first_positions(
      origin, sorted_rows(origin, space, {element_in(space, ranks).front(), space.index.back()}),
      count);
}

/// The same, by groups of 2 to the power of `bits`.
ArrayExpr least_by_groups(Origin origin, const ArrayExpr& ranks, const Expr& count,
                          const Expr& bits) {
  const Expr length = extents_of(ranks).back();
  const Expr size = index_literal(1) << bits;
  const Expr groups = (length + size - 1) >> bits;
  const Space members =
      space_over(joined(with_axis(extents_of(ranks), last_axis(ranks), groups), {size}));
  const Exprs row(members.index.begin(), members.index.end() - 2);
  const Expr member = members.index[row.size()] * size + members.index.back();
  const Expr are_whole = apply(Op::Decided, groups * size == length);
  const Exprs rank =
      read_inside(ranks, joined(row, {pick(are_whole, member, least(member, length - 1))}));
  const ArrayExpr best = fold(origin, generate(origin, members, rank), last_axis(ranks) + 1,
                              leafwise(Op::Min, {ranks->type()}), {last_key(ranks->type())});

  // Candidates stay in their order, so that ties go to the first.
  const ArrayExpr chosen =
      sort_together(origin, {least_positions(origin, best, count)}, last_axis(ranks)).front();
  const Space candidates = with_length(ranks, count * size);
  const Expr& candidate = candidates.index.back();
  const Expr position =
      read_inside(chosen, joined(row_of(candidates), {candidate >> bits})).front() * size +
      (candidate & (size - 1));
  const Expr key = pick(position < length, at_column(ranks, row_of(candidates), position).front(),
                        last_key(ranks->type()));
  return first_positions(origin, sorted_rows(origin, candidates, {key, position}), count);
}

/// For each row, three ordinals: the one of that rank, the next if there is one, and the last.
ArrayExpr neighbours_by_sorting(Origin origin, const ArrayExpr& ordinals, const Expr& rank) {
  const ArrayExpr sorted = sort_together(origin, {ordinals}, last_axis(ordinals)).front();
  const Space rows = space_over(without_axis(extents_of(ordinals), last_axis(ordinals)));
  Exprs three;
  for (const Expr& column : {rank, rank + 1, extents_of(ordinals).back()})
    three.push_back(at_column(sorted, rows.index, column).front());
  return generate(origin, rows, three);
}

/// From the high bytes of each row's wanted ordinal, and its rank among those that share them, to
/// the same with the byte at `shift`.
ArrayExpr narrow_down(Origin origin, const ArrayExpr& ordinals, const ArrayExpr& known,
                      const Expr& shift) {
  const Space space = space_over(extents_of(ordinals));
  const Expr ordinal = element_in(space, ordinals).front();
  const Expr agrees = (ordinal ^ read(origin, known, row_of(space)).front()) >> shift >> 7 <= 1;
  const ArrayExpr counts = permute(
      origin, generate(origin, with_length(ordinals, index_literal(256)), {index_literal(0)}),
      space, {index_literal(1)}, agrees,
      joined(row_of(space), {convert(Type::I64, convert(Type::U8, ordinal >> shift))}),
      leafwise(Op::Add, {Type::I64}));

  const Space rows = space_over(without_axis(space.extents, last_axis(ordinals)));
  const Exprs before = read(origin, known, rows.index);
  const Exprs state = variables({Type::I64, Type::I64});
  const Expr count = at_column(counts, rows.index, state[0]).front();
  const Exprs found =
      repeat_while(state, {index_literal(0), before[1]}, (state[0] < 255) & (state[1] >= count),
                   {state[0] + 1, state[1] - count});
  return generate(origin, rows,
                  {before[0] | convert(ordinals->type(), found[0]) << shift, found[1]});
}

ArrayExpr neighbours_by_counting(Origin origin, const ArrayExpr& ordinals, const Expr& rank) {
  const Type type = ordinals->type();
  const int axis = last_axis(ordinals);
  const Exprs rows = without_axis(extents_of(ordinals), axis);
  const Expr bytes = index_literal(ir::bytes_of(type));
  const ArrayExpr wanted =
      counted(origin, bytes, {generate(origin, space_over(rows), {number(type, 0), rank})},
              [&](const Expr& trip, const ArrayExprs& state) -> ArrayExprs {
                return {narrow_down(origin, ordinals, state.front(),
                                    convert(type, (bytes - 1 - trip) * 8))};
              })
          .front();

  const Space space = space_over(extents_of(ordinals));
  const Expr ordinal = element_in(space, ordinals).front();
  const Expr is_later = ordinal > read(origin, wanted, row_of(space)).front();
  const Exprs left = variables({Type::I64, type, type});
  const Exprs right = variables({Type::I64, type, type});
  const ArrayExpr later = fold(
      origin,
      generate(origin, space,
               {convert(Type::I64, is_later), pick(is_later, ordinal, last_key(type)), ordinal}),
      axis,
      {left, right, {left[0] + right[0], least(left[1], right[1]), greatest(left[2], right[2])}},
      {index_literal(0), last_key(type), number(type, 0)});
  const Space each = space_over(rows);
  const Expr own = read(origin, wanted, each.index).front();
  const Exprs rest = element_in(each, later);
  const Expr is_last_of_equals = rank + 1 + rest[0] == space.extents.back();
  return generate(origin, each, {own, pick(is_last_of_equals, rest[1], own), rest[2]});
}

/// The key of `type` that has this ordinal, as a `double`.
Expr value_of(Type type, const Expr& ordinal) {
  const Expr sign = literal(ordinal->type(), Bits{1} << (ir::width_of(type) - 1));
  Expr bits = ordinal;
  if (ir::is_signed_integer(type)) bits = ordinal ^ sign;
  if (ir::is_float(type)) bits = pick(ordinal < sign, (sign - ordinal) | sign, ordinal - sign);
  return convert(Type::F64, reinterpret(type, bits));
}

/// Exact at both ends, and right where the distance overflows.
Expr interpolated(const Expr& low, const Expr& high, const Expr& part) {
  const Expr distance = high - low;
  const Expr rest = like(part, 1) - part;
  const Expr between = pick(derived::isfinite(distance),
                            pick(part < rest, low + distance * part, high - distance * rest),
                            low * rest + high * part);
  return pick(part == 0, low, between);
}

/// The element of each row that has one of the neighbours' ordinals, as a sum, which is quick to
/// differentiate. Among equals the lower neighbour is the first, and the upper the last.
Expr neighbour(Origin origin, const ArrayExpr& keys, const ArrayExpr& neighbours, int which,
               const Exprs& row) {
  const auto over_row = [&](Op op, const std::function<Expr(const Space&, const Expr&)>& term) {
    const Space space = space_over(extents_of(keys));
    const Expr each = term(space, element_in(space, keys).front());
    return fold(origin, generate(origin, space, {each}), last_axis(keys),
                leafwise(op, {each->type()}), {});
  };
  const ArrayExpr positions =
      over_row(which == 0 ? Op::Min : Op::Max, [&](const Space& space, const Expr& key) {
        return pick(ordinal_of(key) == read(origin, neighbours, row_of(space))[which],
                    space.index.back(), which == 0 ? space.extents.back() : index_literal(0));
      });
  const ArrayExpr found = over_row(Op::Add, [&](const Space& space, const Expr& key) {
    return pick(space.index.back() == read_inside(positions, row_of(space)).front(),
                convert(Type::F64, key), 0);
  });
  return read_inside(found, row).front();
}

} // namespace

ArrayExprs top_k(Origin origin, const Expr& count, const ArrayExpr& keys, int axis) {
  const ArrayExpr rows = swapped_with_last(origin, keys, axis);
  const Expr length = extents_of(rows).back();
  const Expr kept = least(greatest(count, 0), length);
  const ArrayExpr ranks = map_leaves(
      origin, rows, [](std::size_t /*leaf*/, const Expr& key) { return !ordinal_of(key); });
  const Expr ratio = greatest(divided(Op::Div, length, greatest(kept, 1)), 1);
  const Expr bits = (index_literal(63) - apply(Op::LeadingZeros, ratio)) >> 1;
  const ArrayExpr positions =
      branch(origin, bits >= 2, {least_by_groups(origin, ranks, kept, bits)},
             {least_positions(origin, ranks, kept)})
          .front();
  const Space space = with_length(rows, kept);
  const Space same = with_length(rows, kept);
  const Expr position = read(origin, positions, space.index).front();
  return {
      swapped_with_last(origin, generate(origin, space, at_column(rows, row_of(space), position)),
                        axis),
      swapped_with_last(origin, generate(origin, same, read(origin, positions, same.index)), axis)};
}

ArrayExpr quantile(Origin origin, const Expr& fraction, const ArrayExpr& keys, int axis) {
  const Type type = keys->type() == Type::Bool ? Type::U8 : keys->type();
  const Exprs extents = extents_of(keys);
  const Expr length =
      require(origin, (fraction >= 0) & (fraction <= 1), reduced_length(origin, extents, axis),
              {ir::ErrorKind::Shape, "the fraction is not between 0 and 1"}, {});
  const Expr checked = require(origin, length >= 0, extents[axis], {}, {});
  const Space space = space_over(joined(without_axis(extents, axis), {extents[axis]}));
  const Expr key =
      read_inside(keys, with_new_axis(row_of(space), axis, space.index.back())).front();
  const ArrayExpr along = generate(origin, space, {convert(type, key)});
  const ArrayExpr ordinals =
      map_leaves(origin, along, [](std::size_t /*leaf*/, const Expr& x) { return ordinal_of(x); });

  const Expr place = fraction * convert(Type::F64, extents[axis] - 1);
  const Expr rank = convert(Type::I64, place);
  const ArrayExpr neighbours =
      branch(origin, checked <= longest_sorted_row, {neighbours_by_sorting(origin, ordinals, rank)},
             {neighbours_by_counting(origin, ordinals, rank)})
          .front();
  const Space rows = space_over(without_axis(extents, axis));
  const Exprs three = read(origin, neighbours, rows.index);
  const Expr last = value_of(type, three[2]);
  const Expr part = place - convert(Type::F64, rank);
  const Expr value = pick(derived::isnan(last), last,
                          interpolated(value_of(type, three[0]), value_of(type, three[1]), part));
  if (!ir::is_float(type)) return generate(origin, rows, {value});
  const Expr low = neighbour(origin, along, neighbours, 0, rows.index);
  const Expr high = neighbour(origin, along, neighbours, 1, rows.index);
  return generate(origin, rows, {convert(type, sloped_as(low + (high - low) * part, value))});
}

} // namespace weft::detail
