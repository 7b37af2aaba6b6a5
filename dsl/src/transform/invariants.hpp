// Takes work out of the loops and nested folds whose steps would all repeat it.
#pragma once

#include "dsl/src/transform/work.hpp"

namespace weft::ir {

/// Whether to move a scalar out of `work`. It `is_certain` if the first step is sure to need it.
using MoveChoice = std::function<bool(const Expr& value, const Node& work, bool is_certain)>;

/// The same code, in which the chosen scalars are evaluated before the loop or the fold, and only
/// if some step needs them. Nothing if none has moved. `code` must have had its work inlined.
/// Each loop that is added to find such a step takes one of `searches_left`.
std::optional<Exprs> with_invariants_moved(Exprs code, const MoveChoice& gains, int& searches_left);

/// A moved scalar that cannot fail once its work is hoisted need not ask whether it is needed. Any
/// other node stays as it is.
Handle without_idle_search(Handle node);

/// What stands for scalars that a step evaluates. They depend on the index of `steps`, and on
/// nothing else that the steps change.
using StepRewrite = std::function<std::optional<Exprs>(const Space& steps, const Exprs& code)>;

/// A counted loop or a fold with such scalars replaced. Nothing if none is, or if the count depends
/// on a variable.
std::optional<Handle> with_steps_rewritten(const Node& work, const StepRewrite& rewrite);

} // namespace weft::ir
