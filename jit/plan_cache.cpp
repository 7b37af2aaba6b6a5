#include "jit/plan_cache.hpp"

#include <algorithm>

namespace weft::jit {

std::shared_ptr<const Executor> PlanCache::find(const ir::Program& program, const Planner& plan) {
  std::unique_lock lock(mutex_);
  Structure& structure = structures_[program.structure()];
  lock.unlock();

  const std::scoped_lock planning(structure.mutex);
  const std::vector<ir::Bits>& scalars = program.bindings().scalars;
  if (structure.candidates.empty()) structure.first_scalars = scalars;
  const auto is_unchanged = [&](std::uint32_t slot) {
    return scalars[slot] == structure.first_scalars[slot];
  };
  for (const Candidate& candidate : structure.candidates) {
    const auto fits = [&](std::uint32_t slot) {
      return is_unchanged(slot) || candidate.is_promoted[slot];
    };
    if (std::ranges::all_of(program.slots(), fits)) return candidate.executor;
  }

  std::vector<bool> is_promoted(scalars.size());
  if (!structure.candidates.empty()) is_promoted = structure.candidates.back().is_promoted;
  for (const std::uint32_t slot : program.slots())
    if (!is_unchanged(slot)) is_promoted[slot] = true;
  structure.candidates.push_back({is_promoted, plan(is_promoted)});
  return structure.candidates.back().executor;
}

} // namespace weft::jit
