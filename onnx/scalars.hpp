// Formulas over untyped scalars. What follows from literals is a literal, so that a shape which the
// graph computes is known as far as it can be. Operands have one type, and a number takes it.
#pragma once

#include <concepts>
#include <optional>

#include <weft/detail/sizes.hpp>

#include "onnx/types.hpp"

namespace weft::onnx {

using detail::Expr;
using detail::Exprs;
using detail::Op;

Expr index(std::int64_t value);
Expr number(Type type, double value);
/// For floats, the infinities.
Expr lowest(Type type);
Expr highest(Type type);

/// The value of an integer or a bool, if it is known.
std::optional<std::int64_t> known(const Expr& value);
/// Whether they are seen to be equal, with nothing run.
bool is_same(const Expr& a, const Expr& b);
bool is_same(const Exprs& a, const Exprs& b);

/// A literal, if its value is known.
Expr folded(const Expr& value);
Expr compute(Op op, const Expr& a);
Expr compute(Op op, const Expr& a, const Expr& b);
Expr cast(Type type, const Expr& value);
Expr pick(const Expr& condition, const Expr& a, const Expr& b);

/// The type that arithmetic is done in: a `Half` has none of its own.
inline Type working(Type type) { return type == Type::F16 ? Type::F32 : type; }

inline Expr as_real(const Expr& x) { return is_float(type_in(x)) ? x : cast(Type::F64, x); }

inline Expr like(const Expr& /*model*/, const Expr& value) { return value; }
inline Expr like(const Expr& model, double value) { return number(type_in(model), value); }

template <class X>
concept Term = std::same_as<X, Expr> || std::same_as<X, int> || std::floating_point<X>;

// clang-format off
Expr operator+(const Expr& a, const Term auto& b) { return compute(Op::Add, a, like(a, b)); }
Expr operator-(const Expr& a, const Term auto& b) { return compute(Op::Sub, a, like(a, b)); }
Expr operator*(const Expr& a, const Term auto& b) { return compute(Op::Mul, a, like(a, b)); }
Expr operator/(const Expr& a, const Term auto& b) { return compute(Op::Div, a, like(a, b)); }
Expr operator%(const Expr& a, const Term auto& b) { return compute(Op::Rem, a, like(a, b)); }
Expr operator<(const Expr& a, const Term auto& b) { return compute(Op::Lt, a, like(a, b)); }
Expr operator<=(const Expr& a, const Term auto& b) { return compute(Op::Le, a, like(a, b)); }
Expr operator>(const Expr& a, const Term auto& b) { return compute(Op::Lt, like(a, b), a); }
Expr operator>=(const Expr& a, const Term auto& b) { return compute(Op::Le, like(a, b), a); }
Expr operator==(const Expr& a, const Term auto& b) { return compute(Op::Eq, a, like(a, b)); }
Expr operator!=(const Expr& a, const Term auto& b) { return compute(Op::Ne, a, like(a, b)); }
Expr least(const Expr& a, const Term auto& b) { return compute(Op::Min, a, like(a, b)); }
Expr greatest(const Expr& a, const Term auto& b) { return compute(Op::Max, a, like(a, b)); }
// clang-format on

inline Expr operator-(const Expr& a) { return compute(Op::Neg, a); }
inline Expr operator!(const Expr& a) { return compute(Op::Xor, a, like(a, 1)); }
inline Expr operator&&(const Expr& a, const Expr& b) { return compute(Op::And, a, b); }
inline Expr operator||(const Expr& a, const Expr& b) { return compute(Op::Or, a, b); }

// Lists of extents or indices.

Exprs indices(const Integers& values);
std::optional<Integers> known(const Exprs& values);
Expr product(const Exprs& extents);
/// Whether each pair is equal.
Expr are_equal(const Exprs& a, const Exprs& b);
Expr ravel(const Exprs& position, const Exprs& extents);
Exprs unravel(const Expr& position, const Exprs& extents);

Exprs joined(Exprs front, const Exprs& back);
/// From `first` up to `limit`, or to the end.
Exprs part(const Exprs& list, std::size_t first, std::size_t limit = SIZE_MAX);
Exprs with(Exprs list, std::size_t axis, Expr value);

} // namespace weft::onnx
