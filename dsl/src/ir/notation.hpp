// Operators on untyped expressions, so that the library's own scalar code reads as formulas.
// Operands have one type, and a number on the right takes it.
#pragma once

#include <concepts>
#include <cstdint>

#include <weft/detail/derived.hpp>

#include "dsl/src/ir/ir.hpp"

namespace weft::detail {

inline Expr real(ir::Type type, double value) { return literal(type, ir::float_bits(type, value)); }
inline Expr number(ir::Type type, std::int64_t value) {
  return ir::is_float(type) ? real(type, static_cast<double>(value))
                            : literal(type, ir::integer_bits(type, value));
}
inline Expr index_literal(std::int64_t value) { return number(Type::I64, value); }
inline Expr like(const Expr& model, std::int64_t value) { return number(model->type(), value); }
inline Expr like(const Expr& /*model*/, const Expr& value) { return value; }

template <class X>
concept Term = std::same_as<X, Expr> || std::integral<X>;

// clang-format off
Expr operator+(const Expr& a, const Term auto& b) { return apply(Op::Add, a, like(a, b)); }
Expr operator-(const Expr& a, const Term auto& b) { return apply(Op::Sub, a, like(a, b)); }
Expr operator*(const Expr& a, const Term auto& b) { return apply(Op::Mul, a, like(a, b)); }
Expr operator/(const Expr& a, const Term auto& b) { return apply(Op::Div, a, like(a, b)); }
Expr operator%(const Expr& a, const Term auto& b) { return apply(Op::Rem, a, like(a, b)); }
Expr operator&(const Expr& a, const Term auto& b) { return apply(Op::And, a, like(a, b)); }
Expr operator|(const Expr& a, const Term auto& b) { return apply(Op::Or, a, like(a, b)); }
Expr operator^(const Expr& a, const Term auto& b) { return apply(Op::Xor, a, like(a, b)); }
Expr operator<<(const Expr& a, const Term auto& b) { return apply(Op::Shl, a, like(a, b)); }
Expr operator>>(const Expr& a, const Term auto& b) { return apply(Op::Shr, a, like(a, b)); }
Expr operator<(const Expr& a, const Term auto& b) { return apply(Op::Lt, a, like(a, b)); }
Expr operator<=(const Expr& a, const Term auto& b) { return apply(Op::Le, a, like(a, b)); }
Expr operator>(const Expr& a, const Term auto& b) { return apply(Op::Lt, like(a, b), a); }
Expr operator>=(const Expr& a, const Term auto& b) { return apply(Op::Le, like(a, b), a); }
Expr operator==(const Expr& a, const Term auto& b) { return apply(Op::Eq, a, like(a, b)); }
Expr operator!=(const Expr& a, const Term auto& b) { return apply(Op::Ne, a, like(a, b)); }
Expr least(const Expr& a, const Term auto& b) { return apply(Op::Min, a, like(a, b)); }
Expr greatest(const Expr& a, const Term auto& b) { return apply(Op::Max, a, like(a, b)); }
// clang-format on

inline Expr operator-(const Expr& a) { return apply(Op::Neg, a); }
inline Expr operator!(const Expr& a) { return derived::complement(a); }
inline Expr operator&&(const Expr& a, const Expr& b) { return derived::logical_and(a, b); }
inline Expr operator||(const Expr& a, const Expr& b) { return derived::logical_or(a, b); }

inline Expr pick(const Expr& condition, const Expr& a, const Term auto& b) {
  return apply(Op::Select, condition, a, like(a, b));
}

/// `value`, with the derivatives of `formula`: for code that is shaped by rounding or by bits.
inline Expr sloped_as(const Expr& formula, const Expr& value) {
  return apply(Op::SlopedAs, formula, value);
}

/// Whether `Min` or `Max` gives its first operand, as it does at a tie.
inline Expr first_wins(Op op, const Expr& a, const Expr& b) {
  return (op == Op::Min ? a <= b : b <= a) | apply(Op::Ne, a, a);
}

inline Expr in_bounds(const Expr& position, const Expr& extent) {
  return apply(Op::InBounds, position, extent);
}

/// `/` or `%` by what is never zero, with no check that would make it look as if it could fail.
inline Expr divided(Op op, const Expr& a, const Expr& divisor) {
  return ir::make_scalar(a->type(), ir::Apply{op, {a, divisor}});
}

/// `value`, or a failure unless `holds`.
Expr require(Origin origin, Expr holds, Expr value, ir::Complaint complaint, Exprs details);

/// What `value` is under any checks.
inline const Expr& without_checks(const Expr& value) {
  const Expr* inner = &value;
  while (const auto* check = (*inner)->as<ir::Require>()) inner = &check->value;
  return *inner;
}

/// Details that fill a `{s}` hole for each list.
template <std::same_as<Exprs>... Lists>
Exprs shape_details(const Lists&... shapes) {
  Exprs details;
  details.reserve((sizeof...(shapes) + ... + shapes.size()));
  for (const Exprs* shape : {&shapes...}) {
    details.push_back(index_literal(std::ssize(*shape)));
    details.insert(details.end(), shape->begin(), shape->end());
  }
  return details;
}

inline Types types_of(const ArrayExpr& array) {
  return {array->signature.leaves.begin(), array->signature.leaves.end()};
}

inline Types types_of(const Exprs& leaves) {
  Types types;
  for (const Expr& leaf : leaves) types.push_back(leaf->type());
  return types;
}

inline Exprs zeros(const Types& types) {
  Exprs leaves;
  for (const Type type : types) leaves.push_back(literal(type, 0));
  return leaves;
}

template <class T>
List<T> joined(List<T> front, const List<T>& back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

template <class T>
List<T> slice_of(const List<T>& list, std::size_t first, std::size_t count) {
  const auto begin = list.begin() + static_cast<std::ptrdiff_t>(first);
  return {begin, begin + static_cast<std::ptrdiff_t>(count)};
}

/// `exprs` with `value` on one axis, on one more axis, and without an axis.
Exprs with_axis(Exprs exprs, int axis, Expr value);
Exprs with_new_axis(Exprs exprs, int axis, Expr value);
Exprs without_axis(Exprs exprs, int axis);

/// A space over extents that are known to be valid.
Space space_over(Exprs extents);
/// The extent of `axis`; a failure if there is a row along it, and that is empty.
Expr reduced_length(Origin origin, const Exprs& extents, int axis);
/// The element at an index that is inside the array whenever the reader's is inside its space.
Exprs read_inside(const ArrayExpr& array, const Exprs& index);
/// The array with `change(leaf, value)` for each leaf of each element.
template <class F>
ArrayExpr map_leaves(Origin origin, const ArrayExpr& array, F change) {
  Space space = space_over(extents_of(array));
  Exprs element = element_in(space, array);
  for (std::size_t leaf = 0; leaf != element.size(); ++leaf)
    element[leaf] = change(leaf, element[leaf]);
  return generate(origin, std::move(space), std::move(element));
}

Expr product_of(const Exprs& extents);
/// `value`, or a `ShapeError` if the product of these natural numbers overflows.
Expr if_size_fits(Origin origin, const Exprs& extents, const Expr& value);
Expr ravel(const Exprs& index, const Exprs& extents);
Exprs unravel(const Expr& position, const Exprs& extents);

} // namespace weft::detail
