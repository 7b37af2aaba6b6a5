// The ranks, between collective calls.
#pragma once

#include <atomic>

#include "jit/cache/plan_cache.hpp"
#include "ranks/blueprint.hpp"
#include "ranks/job/gather.hpp"

namespace weft::ranks {

class World;

/// What `use` takes for a `Sharded`: the whole array's extents, with no leaves.
struct CutStorage : ir::Storage {
  detail::WorldPtr world;
  Held array;
  std::int64_t serial; ///< Equal on all ranks.

  static const CutStorage& of(const ir::Storage& array) {
    return static_cast<const CutStorage&>(array);
  }
};

class World : public std::enable_shared_from_this<World> {
public:
  /// If `open_backend` throws on any rank, so does this on all.
  World(std::unique_ptr<detail::Transport> transport, const std::function<Backend()>& open_backend,
        Thresholds thresholds = {});

  [[nodiscard]] const detail::Transport& transport() const { return *transport_; }
  [[nodiscard]] const Backend& backend() const { return backend_; }
  [[nodiscard]] detail::Traffic traffic() const { return traffic_; }

  /// What a run is asked for.
  struct Request {
    std::function<const ir::Program&()> program;
    const std::vector<bool>& stays_cut;
    const ir::Bindings* bindings = nullptr; ///< If not the program's own.
    const Backend* backend = nullptr;       ///< If the world's is to follow other options.
  };
  std::vector<StoragePtr> run(const Request& request);
  Plan explain(const Request& request);

  /// Does a collective call. `work` starts with `agree_on_call`.
  void together(const char* name, const std::function<void(Team&)>& work,
                const Backend* backend = nullptr);
  struct Argument {
    std::string_view what; ///< Follows "differ in".
    std::string_view bytes;
  };
  /// `UnsupportedError` unless every rank is making this call, with the same `arguments`. Returns
  /// each rank's `words`.
  static std::vector<std::array<std::int64_t, 2>>
  agree_on_call(Team& team, const char* name, std::vector<Argument> arguments,
                std::array<std::int64_t, 2> words = {});
  /// All ranks must call it together.
  StoragePtr keep(Held array);
  /// `UnsupportedError` if it is another world's.
  const CutStorage& own(const char* name, const ir::Storage& array) const;

private:
  std::shared_ptr<const Blueprint> blueprint_for(const ir::Program& program,
                                                 const ir::Bindings& bindings);
  std::vector<Held> inputs_of(const ir::Bindings& bindings) const;
  std::vector<Held> results_of(Team& team, const Blueprint& blueprint, const ir::Bindings& bindings,
                               const std::vector<bool>& stays_cut, bool is_watched);

  std::unique_ptr<detail::Transport> transport_;
  Backend backend_{nullptr};
  Thresholds thresholds_;
  Devices devices_{};
  detail::Traffic traffic_;
  std::optional<jit::PlanCache<Blueprint>> blueprints_{jit::CacheSettings{}};
  GatherPlans gather_plans_;
  std::int64_t serial_ = 0;
  std::atomic<bool> is_busy_ = false;
};

} // namespace weft::ranks
