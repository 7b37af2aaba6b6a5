// The untyped side of random numbers.
#pragma once

#include <weft/detail/export.hpp>
#include <weft/detail/handle.hpp>

namespace weft::detail {

/// Philox4x32-10: four `U32`s from a counter of four and a key of two.
WEFT_API Exprs philox(Exprs counter, Exprs key);

// `seed` is a `U64` and `position` an `I64`. `digits` is the precision of the element type; the
// result is an `F32` if that has as many, and otherwise an `F64`.

WEFT_API Expr uniform_at(const Expr& seed, const Expr& position, int digits);
WEFT_API Expr normal_at(const Expr& seed, const Expr& position, int digits);

} // namespace weft::detail
