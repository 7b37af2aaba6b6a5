// Whether lazy scalar code needs a value.
#pragma once

#include "dsl/src/transform/work.hpp"

namespace weft::ir {

/// The largest scalars under `roots` that have work in them, and for which `is_fixed` holds. None
/// if a combining function has work, as `need_for` cannot follow that.
Exprs fixed_work(const Exprs& roots, const NodeTest& is_fixed);

/// Some of the `fixed_work` of `root`, in groups that it needs together: all of one group stand in
/// the same arms and steps.
std::vector<Exprs> needed_together(const Exprs& values, const Node& root, const NodeTest& is_fixed);

struct Need {
  Expr holds;
  bool takes_search; ///< It has a loop of its own.
};

/// Whether evaluating `roots` needs `variables`, which it needs together, in code that is free of
/// them. That evaluates only parts of what they would. They must have had their work inlined.
Need need_for(const Exprs& variables, const Exprs& roots);

} // namespace weft::ir
