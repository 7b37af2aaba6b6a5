// The untyped side of views: arrays whose elements are those of others, at an affine index.
#pragma once

#include <cstdint>
#include <vector>

#include <weft/detail/build.hpp>
#include <weft/detail/stencil.hpp>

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
/// `array`, with that slice combined with `values`, which stand on the left.
WEFT_API ArrayExpr update(Origin origin, const ArrayExpr& array, const AxisChoices& choices,
                          const ArrayExpr& values, Combiner combine);

WEFT_API ArrayExpr take(Origin origin, const ArrayExpr& array, int axis, const Expr& count);
WEFT_API ArrayExpr drop(Origin origin, const ArrayExpr& array, int axis, const Expr& count);
WEFT_API ArrayExpr init(Origin origin, const ArrayExpr& array, int axis);
WEFT_API ArrayExpr tail(Origin origin, const ArrayExpr& array, int axis);
WEFT_API ArrayExpr reverse(Origin origin, const ArrayExpr& array, int axis);
WEFT_API ArrayExpr concat(Origin origin, const ArrayExprs& arrays, int axis);
WEFT_API ArrayExpr stack(Origin origin, const ArrayExprs& arrays);
/// `places` is of any integer type.
WEFT_API ArrayExpr roll(Origin origin, const ArrayExpr& array, int axis, const Expr& places);
WEFT_API ArrayExpr pad(Origin origin, const StencilSource& source, int axis, const Expr& before,
                       const Expr& after);
WEFT_API ArrayExpr gather(Origin origin, const ArrayExpr& indices, const ArrayExpr& array);
/// With the axes that have a bit in `axes` as one, which stands where the last of them did.
WEFT_API ArrayExpr merge_axes(Origin origin, const ArrayExpr& array, unsigned axes);

} // namespace weft::detail
