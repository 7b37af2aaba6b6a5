// Whether lazy scalar code needs a value.
#pragma once

#include "dsl/src/transform/work.hpp"

namespace weft::ir {

/// The largest scalars under `roots` that have work in them, and for which `is_fixed` holds. None
/// if a combining function has work, as `need_for` cannot follow that.
Exprs fixed_work(const Exprs& roots, const NodeTest& is_fixed);

struct Need {
  Expr holds;
  bool takes_search; ///< It has a loop of its own.
};

/// Whether evaluating `roots` needs `variable`, in code that is free of it. That evaluates only
/// parts of what they would. They must have had their work inlined.
Need need_for(const Expr& variable, const Exprs& roots);

} // namespace weft::ir
