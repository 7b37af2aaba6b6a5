// Whether lazy scalar code needs a value.
#pragma once

#include "dsl/src/transform/work.hpp"

namespace weft::ir {

/// The largest scalars under `roots` that have work in them, and for which `is_fixed` holds. None
/// if a combining function has work, as `is_needed` cannot follow that.
Exprs fixed_work(const Exprs& roots, const NodeTest& is_fixed);

/// Whether evaluating `roots` needs `variable`, in code that is free of it. That evaluates only
/// what they would. They must have had their work inlined.
Expr is_needed(const Expr& variable, const Exprs& roots);

} // namespace weft::ir
