// The order of a program's array operations, and how long their results are kept.
#pragma once

#include <vector>

#include <weft/plan.hpp>

#include "dsl/src/program.hpp"

namespace weft::interpreter {

struct Step {
  const ir::Node* operation;
  /// The arrays that nothing reads after this step.
  std::vector<const ir::Node*> dead;
};

/// A step for each array operation that is not nested. Array work is strict, so that includes
/// the arrays that are read only under a guard.
std::vector<Step> schedule(const ir::Program& program);

/// Each step counts as a kernel, and the source is the IR.
Plan describe(const ir::Program& program);

} // namespace weft::interpreter
