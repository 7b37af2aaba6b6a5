// Random combining functions. Each is exactly associative, so every bracketing gives the same bits.
#pragma once

#include "tests/random/draft.hpp"

namespace weft::test::random {

using Operator = detail::Combine;

Operator commutative_operator(Draft& draft, const Types& types);

/// About half of these do not commute.
Operator associative_operator(Draft& draft, const Types& types);

/// Leaves that suit more operators than arbitrary ones do.
Types types_to_combine(Draft& draft, const Types& given);

detail::Combiner combiner_of(const Operator& combine, const Types& types);

} // namespace weft::test::random
