// A fold or a scan gives the result of a plain loop, whatever its function. These choose between
// bracketing it freely, and running it in order.
#pragma once

#include <functional>

#include <weft/detail/algorithms.hpp>

namespace weft::detail {

/// Builds an operation. `how.combine` may be called again and again, and may be bracketed only if
/// `how.is_associative`.
using Accumulate = std::function<ArrayExprs(const Accumulation& how, const ArrayExpr& array)>;

enum class Rows : bool { Whole, Segmented };

/// Traces the user's function once, and builds the operation in each way that may be needed.
ArrayExprs accumulate(Origin origin, const Accumulation& how, const ArrayExpr& array, Rows rows,
                      const Accumulate& build);

Combiner traced(const Combine& combine, const Types& types);
/// It may be called again and again.
Combine as_function(Combiner combiner);

/// The state after `element`, which stands on the side that the accumulation moves towards.
Exprs advanced(const Accumulation& how, const Exprs& state, const Exprs& element);

/// A scalar loop that accumulates the elements from `first` up to `limit`. With no seed, there
/// must be one.
Exprs accumulate_in_loop(const Accumulation& how, const Expr& first, const Expr& limit,
                         const std::function<Exprs(const Expr& position)>& element_at);

} // namespace weft::detail
