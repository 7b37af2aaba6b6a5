#include "jit/runtime/engine.hpp"

#include "compiler/compile.hpp"
#include "dsl/src/run/boundary.hpp"
#include "dsl/src/run/cut_inputs.hpp"
#include "dsl/src/run/fork.hpp"
#include "dsl/src/run/log.hpp"
#include "dsl/src/run/stopwatch.hpp"
#include "jit/cache/plan_cache.hpp"
#include "jit/runtime/executor.hpp"

namespace weft::jit {
namespace {

constexpr std::size_t most_plans_of_function = 64;

/// A compiled function, which gets another plan for each `PlanExtents` that it is called with.
class PlansByExtents final : public ir::Executable {
public:
  using Planner =
      std::function<std::shared_ptr<const Executor>(const ir::Program&, const ir::PlanExtents&)>;

  PlansByExtents(ir::Program program, Planner plan, std::size_t most_plans)
      : program_(std::move(program)), plan_(std::move(plan)), general_(plan_(program_, {})),
        others_(most_plans) {}

  [[nodiscard]] std::vector<ir::StoragePtr> run(const ir::Bindings& bindings,
                                                const ir::Request& request) const override {
    const ir::PlanExtents extents(program_, request.whole != nullptr ? *request.whole : bindings,
                                  general_->runtime().id.kind);
    return extents.key().empty() ? general_->run(bindings, request)
                                 : plan_for(extents)->run(bindings, request);
  }

private:
  struct Entry {
    std::mutex mutex;
    std::shared_ptr<const Executor> executor;
  };

  [[nodiscard]] std::shared_ptr<const Executor> plan_for(const ir::PlanExtents& extents) const {
    const auto entry = others_.find_or_add(extents.key());
    const ir::Lock planning(entry->mutex);
    if (!entry->executor) entry->executor = plan_(program_, extents);
    return entry->executor;
  }

  ir::Program program_;
  Planner plan_;
  std::shared_ptr<const Executor> general_;
  mutable RecentlyUsed<Entry> others_;
};

class CompilingEngine final : public ir::Engine {
public:
  CompilingEngine(std::unique_ptr<Device> device, const CacheSettings& settings, int threads)
      : runtime_(std::make_shared<Runtime>(std::move(device), settings, threads)),
        plans_(settings) {}

  [[nodiscard]] std::string name() const override { return runtime_->device->backend_name(); }
  [[nodiscard]] std::string device_name() const override { return runtime_->device->device_name(); }

  [[nodiscard]] Stats stats() const override {
    Stats totals = runtime_->device->stats();
    totals.kernels_compiled = runtime_->kernels.compiled_count();
    totals.kernels_loaded = runtime_->kernels.loaded_count();
    totals.kernels_launched = runtime_->launched_count;
    return totals;
  }

  void release_memory() override { runtime_->device->release_memory(); }

  [[nodiscard]] ir::DeviceId device() const override { return runtime_->id; }
  Block resident(ir::Buffer& buffer) override { return runtime_->device->resident(buffer); }

  std::shared_ptr<ir::Buffer> allocate(std::size_t bytes) override {
    return runtime_->device->adopt(runtime_->device->allocate(bytes), bytes);
  }

  void copy_to_host(void* to, const void* from, std::size_t bytes) override {
    runtime_->device->open_queue()->read(to, from, bytes);
  }

  void copy_within(void* to, const void* from, std::size_t bytes) override {
    const auto queue = runtime_->device->open_queue();
    queue->copy(to, from, bytes);
    queue->wait();
  }

  void wait_for_application() noexcept override { runtime_->device->wait_for_application(); }
  [[nodiscard]] bool can_spread() const override { return true; }

  std::shared_ptr<const ir::Executable> prepare(const ir::Program& program) override {
    if (program.parameters().empty() || !ir::PlanExtents::matter_to(program))
      return executor_for(program, {program, program.bindings(), device().kind});
    return std::make_shared<PlansByExtents>(
        program, std::bind_front(&CompilingEngine::executor_for, this), most_plans_of_function);
  }

  weft::Plan explain(const ir::Program& program) override {
    const auto executor = executor_for(program, {program, program.bindings(), device().kind});
    const compiler::Plan& plan = executor->plan();
    return {static_cast<int>(plan.kernel_count), to_string(plan, program.bindings()), to_dot(plan),
            [executor, bindings = program.bindings()] {
              const ir::ForkGuard guard; // LLVM takes locks of its own.
              return ir::at_boundary([&] { return executor->source(bindings); });
            }};
  }

private:
  std::shared_ptr<const Executor> executor_for(const ir::Program& program,
                                               const ir::PlanExtents& extents) {
    ir::require_whole_inputs(program.bindings());
    std::optional<ir::Stopwatch> planning;
    auto executor = plans_.find(program, extents, [&](const std::vector<bool>& is_promoted) {
      planning.emplace();
      return std::make_shared<Executor>(
          runtime_, compiler::compile(program, is_promoted, device().kind, extents,
                                      runtime_->device->is_fast_math()));
    });
    ir::log([&] {
      const std::string what = compiler::text_of(ir::attribute(program.results().front()->origin));
      return name() +
             (planning ? ": planned " + what + " in " + ir::milliseconds_text(planning->seconds())
                       : ": found the plan for " + what + " in memory");
    });
    return executor;
  }

  std::shared_ptr<Runtime> runtime_;
  PlanCache<Executor> plans_;
};

} // namespace

std::shared_ptr<ir::Engine> make_engine(std::unique_ptr<Device> device,
                                        const CacheSettings& settings, int threads) {
  return std::make_shared<CompilingEngine>(std::move(device), settings, threads);
}

} // namespace weft::jit
