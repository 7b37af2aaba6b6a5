// Powers and logarithms that are exact wherever the result is a representable whole power. Each
// calls the maths library once, and trusts it only to a few ulp. There is no branch and no loop, so
// with a constant exponent such as 1.5 a back end folds all but that call away.
#include <cmath>
#include <numbers>

#include <weft/detail/powers.hpp>

#include "dsl/src/ir/notation.hpp"
#include "dsl/src/ir/operations.hpp"

namespace weft::detail::derived {
namespace {

int fraction_width(const Expr& x) { return x->type() == Type::F32 ? 23 : 52; }
std::int64_t fraction_mask(const Expr& x) { return (std::int64_t{1} << fraction_width(x)) - 1; }
Expr bits_of(const Expr& x) {
  return reinterpret(x->type() == Type::F32 ? Type::I32 : Type::I64, x);
}

/// Through 32 bits, since that is the conversion that vector units have.
Expr small_integer_as(Type type, const Expr& integer) {
  return convert(type, convert(Type::I32, integer));
}

/// The nearest number whose last five bits are zero. That undoes an error of under 8 ulp.
Expr without_noise(const Expr& x) { return reinterpret(x->type(), (bits_of(x) + 16) & -32); }

/// `base` to the power `y`, where `library(y)` is within a few ulp of that.
///
/// If `y` is whole and `is_short` holds, the library is asked for the power floor(y / 2) instead.
/// The caller sees to it that this has five bits to spare, so rounding recovers it exactly, and its
/// product with `base` is exact too. Only the last multiplication can then round.
template <class Library>
Expr power_by_halves(const Expr& base, const Expr& y, const Expr& is_short, Library library) {
  const Expr is_halved = (apply(Op::Trunc, y) == y) & is_short;
  const Expr half = apply(Op::Floor, y * real(y->type(), 0.5));
  const Expr estimate = library(pick(is_halved, half, y));
  // Lanes that are not halved multiply ones, as a subnormal product is slow on a CPU.
  const Expr root = pick(is_halved, without_noise(estimate), 1);
  return pick(is_halved, root * pick(half + half == y, root, root * base), estimate);
}

/// Whether an odd number of `span + 1` bits, to the power `y`, may be representable. If so, its
/// power floor(y / 2) has at most 42 bits for a `double` (3^26), and 18 for a `float` (3^11).
/// A span of 0 stands for a power of two, which may also have a negative exponent.
Expr may_be_representable(const Expr& span, const Expr& y) {
  const Expr least_span = span * y;
  return (least_span >= 0) & (least_span <= fraction_width(y));
}

bool is_plainly_two(const Expr& y) {
  const auto* cast = y->as<ir::Apply>();
  const Expr& source = cast != nullptr && cast->op == Op::Cast ? cast->operands.front() : y;
  const auto* constant = source->as<ir::Constant>();
  return constant != nullptr && source->type() != Type::Bool &&
         constant->value == ir::cast(source->type(), Type::I64, 2);
}

} // namespace

Expr pow(const Expr& x, const Expr& y) {
  if (is_plainly_two(y)) return x * x;
  const Expr zeros = apply(Op::TrailingZeros, bits_of(x) | (fraction_mask(x) + 1));
  const Expr span = small_integer_as(x->type(), like(zeros, fraction_width(x)) - zeros);
  const Expr power =
      power_by_halves(x, y, isnormal(x) & may_be_representable(span, y),
                      [&](const Expr& exponent) { return apply(Op::Pow, x, exponent); });
  // The same bits as above, where the exponent is not known.
  return sloped_as(apply(Op::Pow, x, y), pick(y == like(y, 2), x * x, power));
}

Expr exp2(const Expr& y) {
  const auto library = [](const Expr& exponent) { return apply(Op::Exp2, exponent); };
  return sloped_as(library(y), power_by_halves(like(y, 2), y, literal(Type::Bool, 1), library));
}

Expr exp10(const Expr& y) {
  constexpr int span_of_five = 2;
  const auto library = [](const Expr& exponent) { return apply(Op::Exp10, exponent); };
  const Expr is_short = may_be_representable(like(y, span_of_five), y);
  return sloped_as(library(y), power_by_halves(like(y, 10), y, is_short, library));
}

Expr log2(const Expr& x) {
  const Expr bits = bits_of(x);
  // A subnormal power of two has one bit set, and any other has no fraction.
  const Expr is_power = ((bits & fraction_mask(x)) == 0) | ((bits & (bits - 1)) == 0);
  const Expr estimate = apply(Op::Log2, x);
  return sloped_as(estimate, pick(is_power, apply(Op::Rint, estimate), estimate));
}

/// With x = 2^e * m, and m between sqrt(1/2) and sqrt(2), this is e * log10(2) + log10(m). The
/// library gives only the second term, which is so small that at a power of ten its error is
/// rounded away. That needs an error under 3.5 ulp at x = 10, and under 7 ulp at the other powers.
Expr log10(const Expr& x) {
  const Type type = x->type();
  const Expr bits = bits_of(x);
  const Expr from_root = bits - bits_of(real(type, std::numbers::sqrt2 / 2));
  const Expr exponent = pick(isnormal(x) & (x > 0), from_root >> fraction_width(x), 0);
  const Expr m = reinterpret(type, bits - (exponent << fraction_width(x)));

  // The high part of log10(2) is short enough that its product with any exponent is exact.
  constexpr long double log10_of_2 =
      std::numbers::ln2_v<long double> / std::numbers::ln10_v<long double>;
  const double high = type == Type::F32 ? 0x1.3440p-2 : 0x1.34413509f6p-2;
  const Expr e = small_integer_as(type, exponent);
  const Expr low = e * real(type, static_cast<double>(log10_of_2 - high));
  return sloped_as(apply(Op::Log10, x), e * real(type, high) + (low + apply(Op::Log10, m)));
}

} // namespace weft::detail::derived
