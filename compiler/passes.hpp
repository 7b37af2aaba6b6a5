// The passes from a program to a plan, in the order in which `compile` runs them.
#pragma once

#include <vector>

#include "compiler/fusion.hpp"
#include "compiler/plan.hpp"
#include "dsl/src/program.hpp"

namespace weft::compiler {

/// A lazy `Stage` for each stored array, with the checks and reads that their shapes need.
Plan stage_arrays(const ir::Program& program, const Placements& placements,
                  const std::vector<bool>& is_promoted);

/// Lets stages over the same positions share a kernel.
void merge_stages(Plan& plan);

/// Drops the stores that nothing reads, and the stages that are left with none.
void drop_dead_stores(Plan& plan);

/// Replaces each `Stage` by a `Launch` of a strict, self-contained kernel.
void extract_kernels(Plan& plan);

/// Allocates each buffer before its first write, and releases it after its last use.
void add_lifetimes(Plan& plan);

/// Leaves in the graph only what the host evaluates, in the order of the steps.
void keep_host_values(Plan& plan);

} // namespace weft::compiler
