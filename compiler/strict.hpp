// From lazy scalar code to strict code, in which a failure is a value and a loop has a guard.
#pragma once

#include "compiler/kernel.hpp"

namespace weft::compiler {

/// Makes a lazy loop, after moving out of it the inner loops whose result no trip changes.
Values make_loop(Graph& graph, Loop loop);

/// `roots`, with each loop's guard saying when they need it.
Values guard_loops(Graph& graph, Values roots);

/// Guards the function's loops, and replaces its `Require`s by one `failure`.
void make_strict(Graph& graph, Function& function);

} // namespace weft::compiler
