// Radix sort: one stable pass for each byte of the key, from the least significant up.
#include <utility>

#include <weft/detail/algorithms.hpp>

#include "dsl/src/notation.hpp"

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

} // namespace

ArrayExprs sort_together(Origin origin, const ArrayExprs& vectors) {
  const Space space = broadcast_space(origin, vectors);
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

ArrayExpr argsort(Origin origin, const ArrayExpr& keys) {
  const Space space = space_over(extents_of(keys));
  return sort_together(origin, {keys, generate(origin, space, space.index)}).back();
}

} // namespace weft::detail
