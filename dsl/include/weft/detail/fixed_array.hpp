// The untyped side of `std::array` elements.
#pragma once

#include <vector>

#include <weft/detail/export.hpp>
#include <weft/detail/handle.hpp>

namespace weft::detail {

/// The leaves of item number `position`; `IndexError` if there is none.
WEFT_API Exprs item_at(Origin origin, const std::vector<Exprs>& items, const Expr& position);

} // namespace weft::detail
