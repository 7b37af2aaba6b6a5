#pragma once

#include "jit/runtime/bound_memory.hpp"
#include "jit/runtime/cursor.hpp"
#include "jit/runtime/profiler.hpp"
#include "jit/runtime/run_ahead.hpp"

namespace weft::jit {

/// Takes one run through its plan's steps, and queues their work on the device.
class Submitter {
public:
  Submitter(const Executor& executor, const ir::Bindings& bindings, const ir::Request& request,
            HostValues& host, BoundMemory& memory);

  void submit_all();
  /// Waits for the kernels, and throws if one has failed.
  void wait();
  /// An upload that this causes counts in the profile.
  void* address_of(compiler::BufferId buffer);
  [[nodiscard]] Queue& queue() const { return *queue_; }

  /// Does the work, under one of the profiler's clocks if there is one.
  template <class Work>
  void timed(void (Profiler::*clock)(const Profiler::Work&), const Work& work) {
    profiler_ ? ((*profiler_).*clock)(work) : work();
  }

private:
  /// A launch as an earlier trip made it. The next seldom needs another variant, or other code.
  struct Repeated {
    Submission submission;
    std::shared_ptr<const Code> code = {};
    Variants::Ranges valid = {};
  };

  [[noreturn]] void fail(std::int64_t site, std::span<const std::int64_t> details) const;
  Bits read_scalar(compiler::BufferId buffer);
  void launch(const compiler::Launch& launch, std::int64_t room = 0);
  void enqueue(Submission& submission, const Code& code, std::int64_t room);
  void compact(const compiler::Launch& launch);
  void end_trip(const compiler::Repeat& loop);
  [[nodiscard]] bool is_watched(std::int64_t trips) const;
  /// Whether the step needs no wait for the device, and can be undone.
  bool can_run_ahead(const compiler::Step& step);
  void perform_on_guess(const compiler::Step& step);
  bool confirm_guesses();

  static void perform(const compiler::Stage& step);
  void perform(const compiler::Launch& step);
  void perform(const compiler::Foreign& step);
  void perform(const compiler::Allocate& step);
  void perform(const compiler::Release& step) { memory_.release(step); }
  void perform(const compiler::Check& step);
  void perform(const compiler::ReadScalar& step);
  void perform(const compiler::Assign& step);
  void perform(const compiler::If& step);
  void perform(const compiler::Else& /*step*/) { cursor_.jump(); }
  void perform(const compiler::Repeat& /*step*/) { trips_.push_back(0); }
  void perform(const compiler::While& step);
  void perform(const compiler::Defer& step) { cursor_.defer(step); }
  void perform(const compiler::Force& step) { cursor_.force(step); }
  void perform(const compiler::Inherit& step);
  void perform(const compiler::End& step);

  const Executor& executor_;
  const compiler::Plan& plan_;
  const ir::Bindings& bindings_;
  const ir::Request& request_;
  HostValues& host_;
  BoundMemory& memory_;
  Cursor cursor_;
  std::vector<std::int64_t> trips_; ///< Of each loop that is running.
  /// By the launches' numbers. It is empty until some loop has made a trip.
  std::vector<std::unique_ptr<Repeated>> repeated_;
  std::unique_ptr<Queue> queue_;
  std::unique_ptr<Profiler> profiler_;
  RunAhead ahead_;
};

} // namespace weft::jit
