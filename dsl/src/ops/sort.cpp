// Radix sort: one stable pass for each byte of the key, from the least significant up. Narrow
// values travel with their keys; for wide ones the positions do, and one gather follows.
#include <utility>

#include <weft/detail/algorithms.hpp>

#include "dsl/src/ir/notation.hpp"

namespace weft::detail {
namespace {

/// An unsigned integer that orders as the key does. Each pass works it out afresh, so the keys
/// themselves keep their bits and need no pass to convert them.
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

/// The elements in the order of their first leaf.
ArrayExpr sort_by_first_leaf(Origin origin, ArrayExpr vector) {
  const int bytes = ir::bytes_of(vector->type());
  for (int byte = 0; byte != bytes; ++byte) {
    Space space = space_over(extents_of(vector));
    Exprs element = element_in(space, vector);
    Expr digit = convert(Type::U8, ordinal_of(element.front()) >> (8 * byte));
    vector = ir::make_array(vector->signature,
                            ir::Distribute{std::move(space), std::move(digit), std::move(element)},
                            origin);
  }
  return vector;
}

ArrayExprs sort_with_values(Origin origin, const Space& space, const ArrayExprs& vectors) {
  Exprs together;
  for (const ArrayExpr& vector : vectors)
    for (const Expr& leaf : element_in(space, vector)) together.push_back(leaf);
  const ArrayExpr sorted = sort_by_first_leaf(origin, generate(origin, space, together));

  ArrayExprs apart;
  std::ptrdiff_t first = 0;
  for (const ArrayExpr& vector : vectors) {
    const Space each = space_over(space.extents);
    const Exprs leaves = element_in(each, sorted);
    const std::ptrdiff_t last = first + std::ssize(vector->signature.leaves);
    apart.push_back(generate(origin, each, {leaves.begin() + first, leaves.begin() + last}));
    first = last;
  }
  return apart;
}

ArrayExpr positions_in(Origin origin, const Exprs& extents) {
  const Space space = space_over(extents);
  return generate(origin, space, space.index);
}

ArrayExprs sort_and_gather(Origin origin, const Space& space, const ArrayExprs& vectors) {
  const ArrayExprs sorted =
      sort_with_values(origin, space, {vectors.front(), positions_in(origin, space.extents)});
  ArrayExprs results{sorted.front()};
  for (std::size_t k = 1; k != vectors.size(); ++k) {
    const Space each = space_over(space.extents);
    // After a failure the positions are nonsense, so they are clamped.
    const Expr position =
        least(greatest(element_in(each, sorted.back()).front(), 0), each.extents.front() - 1);
    results.push_back(generate(origin, each, read_inside(vectors[k], {position})));
  }
  return results;
}

bool has_wide_values(const ArrayExprs& vectors) {
  constexpr int most_leaves = 4;
  constexpr int most_bytes = 24;
  int leaves = 0;
  int bytes = 0;
  for (std::size_t k = 1; k != vectors.size(); ++k) {
    for (const Type leaf : vectors[k]->signature.leaves) {
      ++leaves;
      bytes += ir::bytes_of(leaf);
    }
  }
  return leaves > most_leaves || bytes > most_bytes;
}

} // namespace

ArrayExprs sort_together(Origin origin, const ArrayExprs& vectors) {
  const auto sort = has_wide_values(vectors) ? sort_and_gather : sort_with_values;
  ArrayExprs body = sort(origin, broadcast_space(origin, vectors), vectors);
  return ir::make_parts(ir::Composite{ir::Composite::Sort{}, vectors, std::move(body)}, origin);
}

ArrayExpr argsort(Origin origin, const ArrayExpr& keys) {
  return sort_together(origin, {keys, positions_in(origin, extents_of(keys))}).back();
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
