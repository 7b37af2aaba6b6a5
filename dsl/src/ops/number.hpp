// Arithmetic that is the same for real and complex numbers, and the solvers' checks.
#pragma once

#include <limits>
#include <utility>

#include <weft/detail/complex.hpp>

#include "dsl/src/ir/notation.hpp"

namespace weft::detail::numbers {

/// A real has one part, and a complex number two.
using Number = Exprs;

inline Number arithmetic(Op op,
                         complex::Parts (*on_complex)(const complex::Parts&, const complex::Parts&),
                         const Number& a, const Number& b) {
  if (a.size() == 1) return {apply(op, a[0], b[0])};
  auto [real, imaginary] = on_complex({a[0], a[1]}, {b[0], b.size() == 1 ? Expr() : b[1]});
  return {std::move(real), std::move(imaginary)};
}
inline Number plus(const Number& a, const Number& b) {
  return arithmetic(Op::Add, complex::add, a, b);
}
inline Number minus(const Number& a, const Number& b) {
  return arithmetic(Op::Sub, complex::subtract, a, b);
}
inline Number times(const Number& a, const Number& b) {
  return arithmetic(Op::Mul, complex::multiply, a, b);
}
inline Number over(const Number& a, const Number& b) {
  return arithmetic(Op::Div, complex::divide, a, b);
}

inline Number conjugate(Number z) {
  if (z.size() == 2) z[1] = -z[1];
  return z;
}

inline Number real_like(const Number& model, const Expr& value) {
  return with_axis(zeros(types_of(model)), 0, convert(model[0]->type(), value));
}

inline Expr infinity(Type type) { return real(type, std::numeric_limits<double>::infinity()); }

/// What pivots are chosen by. A NaN wins, so that it reaches the result.
inline Expr magnitude(const Number& z) {
  Expr sum = apply(Op::Abs, z[0]);
  if (z.size() == 2) sum = sum + apply(Op::Abs, z[1]);
  return pick(sum == sum, sum, infinity(sum->type()));
}

inline Number checked_pivot(Origin origin, Number pivot) {
  pivot[0] = require(origin, magnitude(pivot) != 0, pivot[0],
                     {ir::ErrorKind::Arithmetic, "the matrix is singular"}, {});
  return pivot;
}

/// Of what is left on the diagonal in Cholesky's method.
inline Expr checked_root(Origin origin, const Number& diagonal) {
  const Expr& value = diagonal.front();
  return apply(Op::Sqrt,
               require(origin, (value > 0) & (value < infinity(value->type())), value,
                       {ir::ErrorKind::Arithmetic, "the matrix is not positive definite"}, {}));
}

} // namespace weft::detail::numbers
