#pragma once

#include <cstdint>

namespace weft::detail {

/// The primitive scalar operations. Operands share one type, which is also the result's, unless
/// a comment says otherwise. dsl/src/ir/op_table.cpp has a row for each.
enum class Op : std::uint8_t {
  // Integers, which wrap, and floats. Min and Max take bool too.
  Add,
  Sub,
  Mul,
  Div,
  Neg,
  Abs,
  Min,
  Max,
  // Integers. And, Or and Xor take bool too. A shift reads its count as unsigned.
  Rem,
  And,
  Or,
  Xor,
  Shl,
  Shr,
  Popcount,
  LeadingZeros,
  TrailingZeros,
  // These give bool. InBounds(i, n) is 0 <= i < n, for n >= 0.
  Eq,
  Ne,
  Lt,
  Le,
  InBounds,
  // Select(bool, a, b) needs only the arm that it chooses. The casts give any type.
  Select,
  Cast,
  BitCast,
  // A bool, unchanged. It tells back ends that nearly all elements find it true.
  Likely,
  // The same, where it only saves work, so that a back end may also take it to be false.
  Shortcut,
  // A bool that the host knows, unchanged. A back end may compile a kernel for each answer.
  Decided,
  // (i, n, j) is j, which is i brought into [0, n) by that rule. They inform the access analysis.
  Clamped,
  Wrapped,
  Mirrored,
  // (a, b) is b, but fails if a does.
  After,
  // Floats. (a, b) is b, and has the derivatives of a. A value that is Unsloped is unchanged, and
  // may not be differentiated. Neither reaches a back end.
  SlopedAs,
  Unsloped,
  // Floats: the product of the chain rule, which is zero if either factor is.
  Chain,
  // Floats: a product that a back end need not round before it adds it to something.
  FusableMul,
  // Floats: the same bits on every back end.
  Floor,
  Ceil,
  Trunc,
  Round,
  Rint,
  Sqrt,
  Fma,
  CopySign,
  // Floats: calls to the back end's maths library. Ldexp's second operand is a 32-bit integer.
  Exp,
  Exp2,
  Exp10,
  Expm1,
  Log,
  Log2,
  Log10,
  Log1p,
  Logb,
  Rsqrt,
  Cbrt,
  Sin,
  Cos,
  Tan,
  Asin,
  Acos,
  Atan,
  Sinh,
  Cosh,
  Tanh,
  Asinh,
  Acosh,
  Atanh,
  Erf,
  Erfc,
  Tgamma,
  Lgamma,
  Pow,
  Hypot,
  Atan2,
  Fmod,
  Remainder,
  Nextafter,
  Ldexp,
};
inline constexpr Op last_op = Op::Ldexp;

} // namespace weft::detail
