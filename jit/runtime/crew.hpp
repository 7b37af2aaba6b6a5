// Handing work to oneTBB's threads takes some 15 µs, which is longer than many kernels in a loop
// run. So a thread that has helped with one job stays a little for the next.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <vector>

#include <oneapi/tbb/task_arena.h>

#include "jit/runtime/threads.hpp"

namespace weft::jit {

class Crew : public std::enable_shared_from_this<Crew> {
public:
  /// For up to `threads`, with the caller.
  explicit Crew(int threads) : seats_(threads) {}

  /// As `Threads::share`, with the arena's threads. Returns false, and does nothing, if another
  /// thread is leading it.
  bool try_to_lead(int workers, const Threads::Work& work, tbb::task_arena& arena);

private:
  struct alignas(64) Seat {
    std::atomic<bool> is_taken = false;
    std::atomic<bool> is_working = false;
    /// A seat may change hands during a job, but its share is started only once.
    std::uint64_t last_job = 0;
  };

  template <class Enqueue>
  void recruit(const Enqueue& enqueue);
  void help();
  int take_seat();
  [[nodiscard]] bool has_free_seat() const;
  /// Until no job has come for a while. `last` is the latest that it has seen.
  void serve(int seat, std::uint64_t& last);

  std::vector<Seat> seats_; ///< The first is the leader's.
  std::atomic<bool> is_led_ = false;
  std::atomic<int> helpers_ = 0; ///< Those that are coming count too.
  /// Odd while a job is open.
  alignas(64) std::atomic<std::uint64_t> job_ = 0;
  std::atomic<int> workers_ = 0;
  const Threads::Work* work_ = nullptr;
};

} // namespace weft::jit
