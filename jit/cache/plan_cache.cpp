#include "jit/cache/plan_cache.hpp"

#include <algorithm>

#include "dsl/src/run/fork.hpp"

namespace weft::jit {

AnyPlanCache::AnyPlan AnyPlanCache::find(const ir::Program& program,
                                         const ir::PlanExtents& plan_extents, const Planner& plan) {
  const auto structure =
      plan_extents.key().empty()
          ? structures_.find_or_add(program.structure())
          : structures_.find_or_add(std::to_string(plan_extents.key().size()) + ' ' +
                                    plan_extents.key() + std::string(program.structure()));
  const ir::Lock planning(structure->mutex);
  std::vector<Candidate>& candidates = structure->candidates;
  const auto& scalars = program.bindings().scalars;
  if (candidates.empty()) structure->first_scalars.assign(scalars.begin(), scalars.end());
  const auto is_unchanged = [&](std::uint32_t slot) {
    return scalars[slot] == structure->first_scalars[slot];
  };
  for (Candidate& candidate : candidates) {
    const auto fits = [&](std::uint32_t slot) {
      return is_unchanged(slot) || candidate.is_promoted[slot];
    };
    if (!std::ranges::all_of(program.slots(), fits)) continue;
    candidate.last_use = ++structure->uses;
    return candidate.plan;
  }

  std::vector<bool> is_promoted(scalars.size());
  if (!candidates.empty()) is_promoted = candidates.back().is_promoted;
  const int plans_made = structure->plans_made++;
  for (const ir::Node* node : program.nodes()) {
    const auto* constant = node->as<ir::Constant>();
    if (constant == nullptr || constant->role != ir::Constant::Role::Slot) continue;
    // An integer gains more from being a constant, as a divisor or a count.
    const int patience = ir::is_float(node->type()) ? 3 : 6;
    const std::uint32_t slot = program.binding(*node);
    if (!is_unchanged(slot) || plans_made >= patience) is_promoted[slot] = true;
  }
  candidates.push_back({is_promoted, plan(is_promoted), ++structure->uses});
  // The new plan fits whatever the one that goes did.
  if (candidates.size() > plans_per_structure_)
    candidates.erase(std::ranges::min_element(candidates, {}, &Candidate::last_use));
  return candidates.back().plan;
}

} // namespace weft::jit
