#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <mutex>

#include "compiler/plan/plan.hpp"
#include "dsl/src/run/engine.hpp"
#include "dsl/src/run/log.hpp"
#include "jit/cache/kernel_cache.hpp"
#include "jit/runtime/direct_write.hpp"
#include "jit/runtime/host_values.hpp"
#include "jit/runtime/threads.hpp"

namespace weft::jit {

class BoundMemory;

/// What all the plans of one back end share.
struct Runtime {
  Runtime(std::unique_ptr<Device> owned, const CacheSettings& settings, int threads = 0)
      : device(std::move(owned)), id(device->id()), kernels(*device, settings), compilers(threads) {
  }

  std::unique_ptr<Device> device;
  ir::DeviceId id;
  KernelCache kernels;
  Threads compilers;
  /// For tests: kernels check what the interval analysis proves.
  bool checks_facts = ir::is_switched_on("WEFT_CHECK_FACTS");
  std::atomic<std::int64_t> launched_count = 0;
};

/// A launch with its numbers and addresses filled in.
struct Submission {
  const compiler::Launch* launch;
  Sizes sizes;
  Sizes whole; ///< As in a `Call`.
  Words words; ///< The latch's word is filled in at launch.
  Variant variant;

  [[nodiscard]] std::span<const Bits> arguments() const {
    return {words.data() + first_argument_word, launch->arguments.size()};
  }
};

bool has_work(const compiler::Launch& launch, HostValues& host);

/// Runs a plan's steps on a device. Each run binds memory (bound_memory.hpp), submits the steps
/// (submitter.hpp), and completes its results (completion.hpp).
class Executor final : public ir::Executable {
public:
  /// What is kept of a launch between runs.
  struct LaunchState {
    LaunchState(const compiler::Launch& launch, std::string title);

    Variants variants;
    std::vector<compiler::BufferId> written; ///< Among the kernel's buffers.
    std::atomic<std::int64_t> last_kept = 0; ///< By a compaction that was short of room.
  };

  Executor(std::shared_ptr<Runtime> runtime, compiler::Plan plan);

  [[nodiscard]] std::vector<ir::StoragePtr> run(const ir::Bindings& bindings,
                                                const ir::Request& request) const override;
  /// The code of each kernel for these sizes, and for a typical one where a size depends on data.
  [[nodiscard]] std::string source(const ir::Bindings& bindings) const;

  [[nodiscard]] Runtime& runtime() const { return *runtime_; }
  [[nodiscard]] const compiler::Plan& plan() const { return plan_; }
  [[nodiscard]] const compiler::Brackets& brackets() const { return brackets_; }
  [[nodiscard]] const HostCode& host_code() const { return host_code_; }
  /// Found when they are first needed, as few plans are run into the caller's memory.
  [[nodiscard]] const DirectWrites& direct_writes() const;
  [[nodiscard]] LaunchState& state_of(const compiler::Launch& launch) const {
    return launches_[launch.number];
  }
  [[nodiscard]] std::size_t launch_count() const { return launches_.size(); }

  /// Calls `f` on the launch or, at sizes that it does not suit, on those that stand in for it.
  template <class F>
  void for_each_chosen(const compiler::Launch& launch, HostValues& host, const F& f) const {
    if (!prefers_others(launch, host)) return f(launch);
    for (const compiler::Launch& other : launch.otherwise) for_each_chosen(other, host, f);
  }
  /// For a launch that has work.
  [[nodiscard]] Submission prepare(const compiler::Launch& launch, HostValues& host,
                                   BoundMemory& memory) const;
  /// For the same launch on a later trip. Returns whether its variant is still the same.
  bool prepare_again(Submission& submission, HostValues& host, BoundMemory& memory) const;
  /// Compiles it if need be. `valid` is as in `Variants::find`.
  [[nodiscard]] std::shared_ptr<const Code> code_for(const Submission& submission,
                                                     Variants::Ranges* valid = nullptr) const;

private:
  /// In its variant.
  void note_buffers(Submission& submission, const BoundMemory& memory) const;
  [[nodiscard]] bool prefers_others(const compiler::Launch& launch, HostValues& host) const;

  std::shared_ptr<Runtime> runtime_;
  compiler::Plan plan_;
  compiler::Brackets brackets_;
  HostCode host_code_{plan_};
  mutable std::deque<LaunchState> launches_; ///< By their numbers.
  mutable std::atomic<bool> has_run_ = false;
  mutable std::once_flag has_direct_writes_;
  mutable DirectWrites direct_writes_;
};

} // namespace weft::jit
