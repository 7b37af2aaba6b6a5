// The leader opens a job, works on it, closes it, and waits for those who have begun. A helper says
// that it is working before it looks whether the job is still open, so one of the two sees the
// other.
//
// A helper's seat is its worker's number, and it takes the same one whenever it can. It then finds
// its share of each array in its own cache.
#include "jit/runtime/crew.hpp"

#include <algorithm>
#include <chrono>
#include <new>
#include <thread>
#include <utility>

#include "jit/runtime/processor.hpp"

namespace weft::jit {
namespace {

constexpr std::chrono::microseconds longest_wait{100};
constexpr int spins_between_yields = 256;
constexpr int spins_before_sleeping = 1 << 18;

constinit thread_local int last_seat = 0;

bool is_open(std::uint64_t job) { return job % 2 == 1; }

/// Returns whether it has given way to other threads, as it does now and then.
bool spin(int& spins) {
  pause_in_spin();
  if (++spins % spins_between_yields != 0) return false;
  // A job may also be a compilation.
  if (spins < spins_before_sleeping) {
    std::this_thread::yield();
  } else {
    std::this_thread::sleep_for(longest_wait);
    spins = spins_before_sleeping;
  }
  return true;
}

} // namespace

bool Crew::try_to_lead(int workers, const Threads::Work& work, tbb::task_arena& arena) {
  if (is_led_.exchange(true)) return false;
  work_ = &work;
  workers_ = std::min(workers, static_cast<int>(seats_.size()));
  ++job_;
  recruit([&](const auto& task) { arena.enqueue(task); });
  work(0);
  ++job_;
  for (int seat = 1, spins = 0; seat < workers_; ++seat)
    while (seats_[seat].is_working) spin(spins);
  is_led_ = false;
  return true;
}

/// Each new helper brings more, so that the leader can get on.
template <class Enqueue>
void Crew::recruit(const Enqueue& enqueue) {
  for (int left = 3, known = helpers_; left != 0 && known < workers_ - 1;) {
    if (!helpers_.compare_exchange_weak(known, known + 1)) continue;
    try {
      enqueue([crew = shared_from_this()] { crew->help(); });
    } catch (const std::bad_alloc&) {
      --helpers_; // The others do its share.
      return;
    }
    ++known;
    --left;
  }
}

void Crew::help() {
  if (is_open(job_)) recruit([](const auto& task) { tbb::this_task_arena::enqueue(task); });
  for (std::uint64_t last = 0;;) {
    const int seat = take_seat();
    serve(seat, last);
    seats_[seat].is_taken = false;
    int others = --helpers_;
    // A leader may have counted on this thread just now.
    const std::uint64_t job = job_;
    if (job == last || !is_open(job) || others >= workers_ - 1 ||
        !helpers_.compare_exchange_strong(others, others + 1))
      return;
  }
}

/// There are no more helpers than seats.
int Crew::take_seat() {
  const int count = static_cast<int>(seats_.size());
  if (last_seat != 0 && last_seat < workers_ && !seats_[last_seat].is_taken.exchange(true))
    return last_seat;
  int seat = 1;
  while (seats_[seat].is_taken.exchange(true)) seat = seat % (count - 1) + 1;
  return last_seat = seat;
}

void Crew::serve(int seat, std::uint64_t& last) {
  using Clock = std::chrono::steady_clock;
  auto deadline = Clock::now() + longest_wait;
  // Not kept in `last`: if a seat is given up meanwhile, this helper must come back for that job.
  std::uint64_t passed_over = 0;
  for (int spins = 0; !spin(spins) || Clock::now() < deadline;) {
    const std::uint64_t job = job_;
    if (job == last || job == passed_over || !is_open(job)) continue;
    if (seat >= workers_) {
      // It moves up, if it can.
      if (has_free_seat()) return;
      passed_over = job;
      continue;
    }
    last = job;
    seats_[seat].is_working = true;
    if (job_ == job && std::exchange(seats_[seat].last_job, job) != job) (*work_)(seat);
    seats_[seat].is_working = false;
    deadline = Clock::now() + longest_wait;
    spins = 0;
  }
}

bool Crew::has_free_seat() const {
  for (int seat = 1; seat < workers_; ++seat)
    if (!seats_[seat].is_taken) return true;
  return false;
}

} // namespace weft::jit
