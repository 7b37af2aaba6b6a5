// The untyped side of the reductions that look for an element.
#pragma once

#include <cstdint>

#include <weft/detail/export.hpp>
#include <weft/detail/handle.hpp>

namespace weft::detail {

enum class Extreme : std::uint8_t { Least, Greatest };

/// Along `axis` of an array of primitives, the first position of a NaN, or else of the extreme.
WEFT_API ArrayExpr position_of(Origin origin, Extreme extreme, const ArrayExpr& array, int axis);

} // namespace weft::detail
