// oneTBB ends the process if it is refused a thread. The limit may be the user's, the control
// group's or the kernel's, and other processes count towards each. So the only way to learn it is
// to start the threads, which is done before an arena is made.
#include "jit/threads.hpp"

#include <algorithm>
#include <atomic>
#include <csignal>
#include <mutex>
#include <vector>

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/info.h>
#include <oneapi/tbb/task_arena.h>
#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include "dsl/src/host_memory.hpp"
#include "dsl/src/log.hpp"

namespace weft::jit {
namespace {

constexpr std::size_t thread_stack_bytes = std::size_t{4} << 20; ///< As oneTBB's.
constexpr std::size_t bytes_per_thread = thread_stack_bytes + (1 << 20);

struct Probe {
  std::atomic<bool>* may_end = nullptr;
  pthread_t handle{};
  pid_t number = 0;
};

void* wait_for_the_others(void* argument) {
  Probe& probe = *static_cast<Probe*>(argument);
  probe.number = gettid();
  probe.may_end->wait(false);
  return nullptr;
}

/// The kernel counts a thread for a moment after it has been joined.
void wait_until_gone(const Probe& probe) {
  pthread_join(probe.handle, nullptr);
  while (tgkill(getpid(), probe.number, 0) == 0) sched_yield();
}

int count_spare_threads(int wanted) {
  std::atomic<bool> may_end = false;
  std::vector<Probe> probes(wanted, {&may_end});
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, thread_stack_bytes);
  int started = 0;
  for (Probe& probe : probes) {
    if (pthread_create(&probe.handle, &attributes, wait_for_the_others, &probe) != 0) break;
    ++started;
  }
  pthread_attr_destroy(&attributes);
  may_end = true;
  may_end.notify_all();
  for (int k = 0; k != started; ++k) wait_until_gone(probes[k]);
  return started;
}

/// TBB reads the process's affinity only once, and it may have been narrowed since.
int thread_count(int limit) {
  int count = tbb::info::default_concurrency();
  if (cpu_set_t allowed{}; sched_getaffinity(getpid(), sizeof allowed, &allowed) == 0)
    count = std::min(count, CPU_COUNT(&allowed));
  return limit == 0 ? count : std::min(limit, count);
}

/// The caller, and those of the others that can be started.
int threads_granted(int wanted) {
  ir::require_working_memory(wanted * bytes_per_thread, "start threads");
  const int granted = 1 + count_spare_threads(wanted - 1);
  if (granted < wanted) {
    ir::log([&] {
      return "the system grants only " + std::to_string(granted) + " of " + std::to_string(wanted) +
             " threads";
    });
  }
  return granted;
}

} // namespace

/// TBB prints a warning if an arena wants more threads than the application's `global_control`
/// allows. That may change at any time, so there is an arena for each size, made on first use.
class Threads::Arenas {
public:
  explicit Arenas(int most_threads) : arenas_(most_threads) {}

  tbb::task_arena& largest_allowed() {
    using Control = tbb::global_control;
    const std::size_t size = std::clamp<std::size_t>(
        Control::active_value(Control::max_allowed_parallelism), 1, arenas_.size());
    const std::scoped_lock lock(mutex_);
    tbb::task_arena& arena = arenas_[size - 1];
    if (!arena.is_active()) arena.initialize(threads_granted(static_cast<int>(size)));
    return arena;
  }

private:
  std::mutex mutex_;
  std::vector<tbb::task_arena> arenas_;
};

Threads::Threads(int limit)
    : count_(thread_count(limit)), arenas_(std::make_unique<Arenas>(count_)) {}

Threads::~Threads() = default;

bool Threads::try_to_share(const std::function<void()>& work) const {
  tbb::task_arena& arena = arenas_->largest_allowed();
  // Even an arena of one starts a thread, when a second caller finds it full.
  if (arena.max_concurrency() == 1) return false;
  arena.execute(work);
  return true;
}

} // namespace weft::jit
