// The untyped side of products, solvers and Fourier transforms. An element with two leaves is a
// complex number.
#pragma once

#include <cstddef>
#include <cstdint>

#include <weft/detail/build.hpp>

namespace weft::detail {

/// What `einsum`'s notation says of its operands.
struct Subscripts {
  bool is_well_formed = true;
  bool fits_operands = true;
  int result_rank = 0;
};

constexpr Subscripts check_subscripts(const char* text, const int* ranks, std::size_t count) {
  Subscripts found;
  std::size_t operand = 0;
  int rank = 0;
  bool is_in_result = false;
  std::uint64_t unused = 0; // A bit for each letter that the result may still have.
  for (; *text != '\0'; ++text) {
    const bool is_arrow = text[0] == '-' && text[1] == '>';
    if (('a' <= *text && *text <= 'z') || ('A' <= *text && *text <= 'Z')) {
      const std::uint64_t bit = std::uint64_t{1} << (*text - 'A');
      if (is_in_result && (unused & bit) == 0) found.is_well_formed = false;
      unused = is_in_result ? unused & ~bit : unused | bit;
      ++rank;
    } else if ((*text == ',' || is_arrow) && !is_in_result) {
      if (operand >= count || ranks[operand] != rank) found.fits_operands = false;
      ++operand;
      rank = 0;
      is_in_result = is_arrow;
      text += is_arrow ? 1 : 0;
    } else if (*text != ' ') {
      found.is_well_formed = false;
    }
  }
  return {found.is_well_formed && is_in_result, found.fits_operands && operand == count, rank};
}

// These two give leaves of `type`, in which they also multiply.

WEFT_API ArrayExpr einsum(Origin origin, const char* subscripts, const ArrayExprs& operands,
                          Type type);
WEFT_API ArrayExpr matmul(Origin origin, const ArrayExpr& a, const ArrayExpr& b, Type type);

WEFT_API ArrayExpr solve(Origin origin, const ArrayExpr& a, const ArrayExpr& b);
WEFT_API ArrayExpr cholesky(Origin origin, const ArrayExpr& a);

enum class Direction : bool { Forward, Inverse };

/// Along each axis from `first` up to `limit`.
WEFT_API ArrayExpr fft(Origin origin, Direction direction, const ArrayExpr& array, int first,
                       int limit);
WEFT_API ArrayExpr rfft(Origin origin, const ArrayExpr& reals, int axis);
WEFT_API ArrayExpr irfft(Origin origin, const Expr& length, const ArrayExpr& array, int axis);

} // namespace weft::detail
