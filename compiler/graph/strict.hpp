// From lazy scalar code to strict code, in which a failure is a value and a loop has a guard.
#pragma once

#include "compiler/graph/function.hpp"
#include "compiler/graph/walk.hpp"

namespace weft::compiler {

/// Makes a lazy loop, after moving out of it the inner loops whose result no trip changes.
Values make_loop(Graph& graph, LoopOperands loop);

/// `roots`, with each loop's guard saying when they need it.
Values guard_loops(Graph& graph, const Values& roots);

/// The same, for roots whose loops cannot be guarded in any one order.
Values run_loops_in_rounds(Graph& graph, const Values& roots);

// What those two share.

/// Whether that operand is needed only if operand 0 holds (for operand 1) or does not (for 2).
bool is_arm(const GraphNode& node, std::size_t operand);
/// The loops that `roots` depend on, and what depends on those; not what is inside them.
Values values_with_loops(const Graph& graph, const Values& roots);
/// Leaves alone whatever has no loop in it.
Rewriter rewriter_around_loops(Graph& graph);
/// The loop under `guard`, with its entry operands rewritten and the loops in its body guarded.
Value guarded_loop(Graph& graph, Value unguarded, Value guard, Rewriter& on_entry);

/// Guards the function's loops, and replaces its `Require`s by one `failure`.
void make_strict(Graph& graph, Function& function);

/// The way back: a lazy value that is `value`, unless `failure` has happened.
Value with_failure(Graph& graph, Value value, const Failure& failure);

} // namespace weft::compiler
