// Sorts along any axis, over the IR's sort of the last one. Narrow values travel with their keys;
// for wide ones the positions do, and one gather follows.
#include <utility>

#include <weft/detail/sort.hpp>

#include "dsl/src/ops/order.hpp"

namespace weft::detail {
namespace {

ArrayExprs sort_with_values(Origin origin, const Space& space, const ArrayExprs& arrays) {
  Exprs together;
  for (const ArrayExpr& array : arrays) together = joined(together, element_in(space, array));
  const ArrayExpr sorted = sorted_rows(origin, space, together);

  ArrayExprs apart;
  std::ptrdiff_t first = 0;
  for (const ArrayExpr& array : arrays) {
    const Space each = space_over(space.extents);
    const Exprs leaves = element_in(each, sorted);
    const std::ptrdiff_t last = first + std::ssize(array->signature.leaves);
    apart.push_back(generate(origin, each, {leaves.begin() + first, leaves.begin() + last}));
    first = last;
  }
  return apart;
}

ArrayExpr positions_along(Origin origin, const Exprs& extents, int axis, Type type = Type::I64) {
  const Space space = space_over(extents);
  return generate(origin, space, {convert(type, space.index[axis])});
}

ArrayExprs sort_and_gather(Origin origin, const Space& space, const ArrayExprs& arrays) {
  const int axis = arrays.front()->signature.rank - 1;
  const ArrayExprs sorted = sort_with_values(
      origin, space, {arrays.front(), positions_along(origin, space.extents, axis)});
  ArrayExprs results{sorted.front()};
  for (std::size_t k = 1; k != arrays.size(); ++k) {
    const Space each = space_over(space.extents);
    // After a failure the positions are nonsense, so they are clamped.
    const Expr position =
        least(greatest(element_in(each, sorted.back()).front(), 0), each.extents.back() - 1);
    results.push_back(
        generate(origin, each, read_inside(arrays[k], with_axis(each.index, axis, position))));
  }
  return results;
}

bool has_wide_values(const ArrayExprs& arrays) {
  constexpr int most_leaves = 4;
  constexpr int most_bytes = 24;
  int leaves = 0;
  int bytes = 0;
  for (std::size_t k = 1; k != arrays.size(); ++k) {
    for (const Type leaf : arrays[k]->signature.leaves) {
      ++leaves;
      bytes += ir::bytes_of(leaf);
    }
  }
  return leaves > most_leaves || bytes > most_bytes;
}

} // namespace

Expr ordinal_of(const Expr& key) {
  const Type type = ir::unsigned_of(key->type());
  Expr bits = reinterpret(type, key);
  const int top = ir::width_of(type) - 1;
  const Expr sign = literal(type, Bits{1} << top);
  if (ir::is_signed_integer(key->type())) return bits ^ sign;
  if (!ir::is_float(key->type())) return bits;
  const Expr magnitude = bits & !sign;
  const Expr is_nan = magnitude > literal(type, ir::highest_bits(key->type()));
  // Negating the magnitude, unlike flipping its bits, brings the two zeros together.
  const Expr ordinal = pick(bits < sign, sign + magnitude, sign - magnitude);
  return pick(is_nan, literal(type, ir::all_ones(type)), ordinal);
}

Expr last_key(Type type) {
  return literal(type, ir::is_float(type) ? ir::all_ones(type) : ir::highest_bits(type));
}

ArrayExpr sorted_rows(Origin origin, Space space, Exprs element) {
  ir::Signature signature = ir::signature_of(element, static_cast<int>(space.index.size()));
  return ir::make_array(std::move(signature), ir::Sort{std::move(space), std::move(element)},
                        origin);
}

ArrayExpr swapped_with_last(Origin origin, const ArrayExpr& array, int axis) {
  const int last = array->signature.rank - 1;
  return axis == last ? array : transpose(origin, array, axis, last);
}

ArrayExprs sort_together(Origin origin, const ArrayExprs& arrays, int axis) {
  Exprs extents = broadcast_space(origin, arrays).extents;
  std::swap(extents[axis], extents.back());
  ArrayExprs rows;
  for (const ArrayExpr& array : arrays) rows.push_back(swapped_with_last(origin, array, axis));
  const auto sort = has_wide_values(arrays) ? sort_and_gather : sort_with_values;
  ArrayExprs sorted = sort(origin, space_over(std::move(extents)), rows);
  for (ArrayExpr& array : sorted) array = swapped_with_last(origin, array, axis);
  return sorted;
}

/// A long row is moved several times, so its positions are kept narrow until the end.
ArrayExpr argsort(Origin origin, const ArrayExpr& keys, int axis) {
  const Exprs extents = extents_of(keys);
  const auto by = [&](Type type) {
    return sort_together(origin, {keys, positions_along(origin, extents, axis, type)}, axis).back();
  };
  const Expr is_long = (extents[axis] > (1 << 16)) & (extents[axis] <= (std::int64_t{1} << 32));
  return branch(origin, is_long, {convert_leaves(origin, by(Type::U32), {Type::I64})},
                {by(Type::I64)})
      .front();
}

/// A binary search with no branches: the count gains each of its bits in turn, from the highest.
Expr count_before(const ArrayExpr& table, const Expr& key) {
  const Expr size = size_of(table);
  const Expr bits = index_literal(64) - apply(Op::LeadingZeros, size);
  const Exprs loop = variables({Type::I64, Type::I64});
  const Expr& count = loop[1];
  const Expr more = count + (index_literal(1) << (bits - 1 - loop[0]));
  const Expr last = read({}, table, {greatest(least(more, size) - 1, 0)}).front();
  const Expr is_before = (more <= size) & (ordinal_of(last) < ordinal_of(key));
  return repeat_for(loop[0], index_literal(0), bits, {count}, {index_literal(0)},
                    {pick(is_before, more, count)})
      .front();
}

} // namespace weft::detail
