// What `explain` says of a program on the interpreter.
#pragma once

#include <weft/plan.hpp>

#include "dsl/src/program.hpp"

namespace weft::interpreter {

/// Each array operation counts as a kernel, and the source is the IR.
Plan describe(const ir::Program& program);

} // namespace weft::interpreter
