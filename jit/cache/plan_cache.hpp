#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "dsl/src/ir/known_numbers.hpp"
#include "jit/cache/cache_settings.hpp"
#include "jit/cache/recently_used.hpp"

namespace weft::jit {

/// Plans by the structure of their program, and its short extents.
///
/// A slot starts as a constant, so that `x % 256` folds. When its structure comes back with
/// another value there, the slot is promoted to an argument for good. Earlier plans stay, for the
/// values that they were made with. Where one slot after another changes, as in a search, all the
/// floats are soon promoted, and then all the slots.
class AnyPlanCache {
public:
  using AnyPlan = std::shared_ptr<const void>;
  using Planner = std::function<AnyPlan(const std::vector<bool>& is_promoted)>;

  explicit AnyPlanCache(const CacheSettings& settings)
      : plans_per_structure_(settings.plans_per_structure), structures_(settings.structures) {}

  AnyPlan find(const ir::Program& program, const ir::PlanExtents& plan_extents,
               const Planner& plan);

private:
  struct Candidate {
    std::vector<bool> is_promoted;
    AnyPlan plan;
    std::uint64_t last_use;
  };

  struct Structure {
    std::mutex mutex;
    std::vector<ir::Bits> first_scalars;
    std::vector<Candidate> candidates; ///< Each promotes more slots than the one before.
    std::uint64_t uses = 0;
    int plans_made = 0;
  };

  std::size_t plans_per_structure_;
  RecentlyUsed<Structure> structures_;
};

template <class Plan>
class PlanCache : private AnyPlanCache {
public:
  using AnyPlanCache::AnyPlanCache;

  std::shared_ptr<const Plan> find(const ir::Program& program, const ir::PlanExtents& plan_extents,
                                   const auto& plan) {
    const auto typed = [&](const std::vector<bool>& is_promoted) -> std::shared_ptr<const Plan> {
      return plan(is_promoted);
    };
    return std::static_pointer_cast<const Plan>(AnyPlanCache::find(program, plan_extents, typed));
  }
};

} // namespace weft::jit
