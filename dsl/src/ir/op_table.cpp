#include "dsl/src/ir/op_table.hpp"

#include <array>

namespace weft::ir {
namespace {

using enum OpKind;

constexpr bool commutes = true;

constexpr auto table = std::to_array<OpInfo>({
    {Op::Add, "add", Arithmetic, 2, commutes},
    {Op::Sub, "sub", Arithmetic, 2},
    {Op::Mul, "mul", Arithmetic, 2, commutes},
    {Op::Div, "div", Arithmetic, 2},
    {Op::Neg, "neg", Arithmetic, 1},
    {Op::Abs, "abs", Arithmetic, 1},
    {Op::Min, "min", Arithmetic, 2, commutes},
    {Op::Max, "max", Arithmetic, 2, commutes},
    {Op::Rem, "rem", Integer, 2},
    {Op::And, "and", Integer, 2, commutes},
    {Op::Or, "or", Integer, 2, commutes},
    {Op::Xor, "xor", Integer, 2, commutes},
    {Op::Shl, "shl", Integer, 2},
    {Op::Shr, "shr", Integer, 2},
    {Op::Popcount, "popcount", BitCount, 1},
    {Op::LeadingZeros, "leading_zeros", BitCount, 1},
    {Op::TrailingZeros, "trailing_zeros", BitCount, 1},
    {Op::Eq, "eq", Comparison, 2, commutes},
    {Op::Ne, "ne", Comparison, 2, commutes},
    {Op::Lt, "lt", Comparison, 2},
    {Op::Le, "le", Comparison, 2},
    {Op::InBounds, "in_bounds", Comparison, 2},
    {Op::Select, "select", Choice, 3},
    {Op::Cast, "cast", Conversion, 1},
    {Op::BitCast, "bit_cast", Conversion, 1},
    {Op::Likely, "likely", Hint, 1},
    {Op::Shortcut, "shortcut", Hint, 1},
    {Op::Decided, "decided", Hint, 1},
    {Op::Clamped, "clamped", Hint, 3},
    {Op::Wrapped, "wrapped", Hint, 3},
    {Op::Mirrored, "mirrored", Hint, 3},
    {Op::After, "after", Hint, 2},
    {Op::SlopedAs, "sloped_as", Hint, 2},
    {Op::Unsloped, "unsloped", Hint, 1},
    {Op::Chain, "chain", Arithmetic, 2, commutes},
    {Op::FusableMul, "fusable_mul", Arithmetic, 2, commutes},
    {Op::Floor, "floor", ExactFloat, 1},
    {Op::Ceil, "ceil", ExactFloat, 1},
    {Op::Trunc, "trunc", ExactFloat, 1},
    {Op::Round, "round", ExactFloat, 1},
    {Op::Rint, "rint", ExactFloat, 1},
    {Op::Sqrt, "sqrt", ExactFloat, 1},
    {Op::Fma, "fma", ExactFloat, 3},
    {Op::CopySign, "copysign", ExactFloat, 2},
    {Op::Exp, "exp", LibraryCall, 1},
    {Op::Exp2, "exp2", LibraryCall, 1},
    {Op::Exp10, "exp10", LibraryCall, 1},
    {Op::Expm1, "expm1", LibraryCall, 1},
    {Op::Log, "log", LibraryCall, 1},
    {Op::Log2, "log2", LibraryCall, 1},
    {Op::Log10, "log10", LibraryCall, 1},
    {Op::Log1p, "log1p", LibraryCall, 1},
    {Op::Logb, "logb", LibraryCall, 1},
    {Op::Rsqrt, "rsqrt", LibraryCall, 1},
    {Op::Cbrt, "cbrt", LibraryCall, 1},
    {Op::Sin, "sin", LibraryCall, 1},
    {Op::Cos, "cos", LibraryCall, 1},
    {Op::Tan, "tan", LibraryCall, 1},
    {Op::Asin, "asin", LibraryCall, 1},
    {Op::Acos, "acos", LibraryCall, 1},
    {Op::Atan, "atan", LibraryCall, 1},
    {Op::Sinh, "sinh", LibraryCall, 1},
    {Op::Cosh, "cosh", LibraryCall, 1},
    {Op::Tanh, "tanh", LibraryCall, 1},
    {Op::Asinh, "asinh", LibraryCall, 1},
    {Op::Acosh, "acosh", LibraryCall, 1},
    {Op::Atanh, "atanh", LibraryCall, 1},
    {Op::Erf, "erf", LibraryCall, 1},
    {Op::Erfc, "erfc", LibraryCall, 1},
    {Op::Tgamma, "tgamma", LibraryCall, 1},
    {Op::Lgamma, "lgamma", LibraryCall, 1},
    {Op::Pow, "pow", LibraryCall, 2},
    {Op::Hypot, "hypot", LibraryCall, 2},
    {Op::Atan2, "atan2", LibraryCall, 2},
    {Op::Fmod, "fmod", LibraryCall, 2},
    {Op::Remainder, "remainder", LibraryCall, 2},
    {Op::Nextafter, "nextafter", LibraryCall, 2},
    {Op::Ldexp, "ldexp", LibraryCall, 2},
});

constexpr bool has_each_in_order() {
  for (std::size_t k = 0; k != table.size(); ++k)
    if (table[k].op != static_cast<Op>(k)) return false;
  return table.back().op == detail::last_op;
}
static_assert(has_each_in_order(), "the table needs a row for each Op, in the enumeration's order");

} // namespace

const OpInfo& info(Op op) { return table[static_cast<std::size_t>(op)]; }

} // namespace weft::ir
