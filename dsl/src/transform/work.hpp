// Finds the *work* in scalar code: its loops and nested folds.
#pragma once

#include <optional>

#include "dsl/src/transform/row_code.hpp"

namespace weft::ir {

using NodeTest = std::function<bool(const Node&)>;

inline bool repeats(const Node& node) {
  return node.as<Loop>() != nullptr || node.as<Fold>() != nullptr;
}

/// The nested nodes under `roots`, each after its inputs.
std::vector<const Node*> code_of(const Exprs& roots);

/// Calls `f` on the nested nodes under `roots`, and goes on beneath those for which it holds.
void walk_code(const Exprs& roots, const NodeTest& f);

/// Whether `test` holds of a nested node under `roots`.
bool finds_in_code(const Exprs& roots, const NodeTest& test);

/// The same nested code, with `rule` applied to a copy of each node.
Exprs rewrite_code(const Exprs& roots, const RewriteRule& rule);

/// Whether what a check yields counts as under a condition.
enum class Checks : bool { Pass, Guard };

/// What is evaluated whenever `roots` are: under no condition, and in no step.
Nodeset certain_code(Exprs roots, Checks checks);

/// Whether it has a read that `counts` of an array from outside the scalar function.
bool reads_array(const Node& work, const std::function<bool(const Read&)>& counts = {});

/// The same code, in which only scalars and folds of rank 0 lead to work. Nothing if that would be
/// very long, or would take an array out of the scalar function.
std::optional<Exprs> with_work_inlined(const Exprs& code);

/// A loop, or a fold of rank 0, as a run of steps.
struct Steps {
  explicit Steps(const Node& work);

  /// Whether it has no test.
  [[nodiscard]] bool is_counted() const;

  Exprs before; ///< What is evaluated once, whether or not there is a step.
  Expr counter;
  Expr first;
  Expr limit;
  Exprs state; ///< A fold has none, as its elements do not see its total.
  Exprs initial;
  Expr test;
  Exprs body;
};

} // namespace weft::ir
