// The passes from a program to a plan, in the order in which `compile` runs them.
#pragma once

#include <vector>

#include <weft/detail/device.hpp>

#include "compiler/plan/plan.hpp"
#include "dsl/src/ir/known_numbers.hpp"

namespace weft::compiler {

/// A lazy `Stage` for each stored array, with the checks and reads that their shapes need.
Plan stage_arrays(const ir::Program& program, const std::vector<bool>& is_promoted,
                  detail::DeviceKind device, const ir::PlanExtents& plan_extents = {});

/// Gives extents that a check has found equal one name, so that later passes can tell.
void unify_extents(Plan& plan);

/// Stores the loops and recurrences that depend on no index, so that they are computed once.
void hoist_scalars(Plan& plan);

/// Moves stages forward where that lets arrays be released sooner.
void order_stages(Plan& plan);

/// Lets stages over the same positions share a kernel.
void merge_stages(Plan& plan);

/// Joins folds along rows with the work that uses each row's results.
void fuse_rows(Plan& plan);

/// Chooses the order in which stages visit their positions, from the order of what they read.
void choose_orders(Plan& plan);

/// Turns folds over outer products into contractions.
void find_contractions(Plan& plan);
/// Whether that pass would turn this fold into one.
bool is_contraction(Plan& plan, const Fold& fold);

/// Lets folds over outer products take several rows at once, where they get no tiles.
void group_rows(Plan& plan);

/// Arranges that an update is the last to need the array that it starts from, where it can be.
void update_in_place(Plan& plan);

/// Drops the stores that nothing reads, and the stages that are left with none.
void drop_dead_stores(Plan& plan);

/// Replaces each `Stage` by a `Launch` of a strict, self-contained kernel.
void extract_kernels(Plan& plan);

/// Allocates each buffer before its first write, and releases it after its last use.
void add_lifetimes(Plan& plan);

/// Leaves in the graph only what the host evaluates, in the order of the steps.
void keep_host_values(Plan& plan);

} // namespace weft::compiler
