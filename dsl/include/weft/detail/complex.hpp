// The untyped side of `std::complex`: formulas over a real and an imaginary part.
#pragma once

#include <weft/detail/export.hpp>
#include <weft/detail/handle.hpp>

namespace weft::detail::complex {

/// A real operand has no `imag`, so it costs less, and its zero never meets an infinity.
struct Parts {
  Expr real;
  Expr imag = {};
};

WEFT_API Parts add(const Parts& a, const Parts& b);
WEFT_API Parts subtract(const Parts& a, const Parts& b);
WEFT_API Parts multiply(const Parts& a, const Parts& b);
WEFT_API Parts divide(const Parts& a, const Parts& b);
WEFT_API Parts pow(const Parts& base, const Parts& exponent);
WEFT_API Expr equal(const Parts& a, const Parts& b);

WEFT_API Parts polar(const Expr& radius, const Expr& angle);

// These take both parts.
WEFT_API Parts exp(const Parts& z);
WEFT_API Parts log(const Parts& z);
WEFT_API Parts sqrt(const Parts& z);
WEFT_API Parts sin(const Parts& z);
WEFT_API Parts cos(const Parts& z);
WEFT_API Parts sinh(const Parts& z);
WEFT_API Parts cosh(const Parts& z);

} // namespace weft::detail::complex
