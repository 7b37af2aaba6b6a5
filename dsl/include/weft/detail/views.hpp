// The untyped side of views: arrays whose elements are those of others, at an affine index.
#pragma once

#include <cstdint>
#include <vector>

#include <weft/detail/export.hpp>
#include <weft/detail/handle.hpp>

namespace weft::detail {

/// What `replicate` or `slice` does with one axis.
struct AxisChoice {
  enum class Kind : std::uint8_t { All, Integer, Range };
  Kind kind = Kind::All;
  Expr value = {}; ///< The integer, or the start of the range.
  Expr stop = {};
  Expr step = {};
};
using AxisChoices = std::vector<AxisChoice>;

WEFT_API ArrayExpr replicate(Origin origin, const ArrayExpr& array, const AxisChoices& choices);
WEFT_API ArrayExpr slice(Origin origin, const ArrayExpr& array, const AxisChoices& choices);

WEFT_API ArrayExpr take(Origin origin, const ArrayExpr& array, int axis, const Expr& count);
WEFT_API ArrayExpr drop(Origin origin, const ArrayExpr& array, int axis, const Expr& count);
WEFT_API ArrayExpr init(Origin origin, const ArrayExpr& array, int axis);
WEFT_API ArrayExpr tail(Origin origin, const ArrayExpr& array, int axis);
WEFT_API ArrayExpr reverse(Origin origin, const ArrayExpr& array, int axis);
WEFT_API ArrayExpr concat(Origin origin, const ArrayExprs& arrays, int axis);

} // namespace weft::detail
