// oneTBB ends the process if it is refused a thread. The limit may be the user's, the control
// group's or the kernel's, and other processes count towards each. So the only way to learn it is
// to start the threads, which is done before an arena is made.
//
// oneTBB does not survive a `fork` while it has other threads. They may be the application's, so
// the child of any process with threads leaves oneTBB alone, and uses a `ThreadPool`.
#include "jit/runtime/threads.hpp"

#include <algorithm>
#include <atomic>
#include <climits>
#include <csignal>
#include <mutex>
#include <tuple>
#include <vector>

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>
#include <pthread.h>
#include <sched.h>
#include <sys/single_threaded.h>
#include <unistd.h>

#include "dsl/src/memory/control_group.hpp"
#include "dsl/src/memory/host_memory.hpp"
#include "dsl/src/run/fork.hpp"
#include "dsl/src/run/log.hpp"
#include "jit/runtime/crew.hpp"
#include "jit/runtime/thread_pool.hpp"

namespace weft::jit {
namespace {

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
  int started = 0;
  for (Probe& probe : probes) {
    if (!start_thread(probe.handle, wait_for_the_others, &probe)) break;
    ++started;
  }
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
  count = static_cast<int>(std::min<std::size_t>(count, ir::processor_quota()));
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

/// What a child of `fork` must know of its ancestors' use of oneTBB.
struct Inheritance {
  std::atomic<bool> has_arenas = false;
  std::atomic<bool> had_threads_at_fork = false;
  bool is_tbb_lost = false;
  std::atomic<std::size_t> last_parallelism = 1;
  std::mutex mutex;
  ThreadPool* pool = nullptr; ///< This process's own, if it has needed one.
};
constinit Inheritance inheritance;

/// When a thread or the process ends, oneTBB takes its locks to remove what it keeps for that
/// thread. It has no call to forget that, so this finds the key that it is kept under.
void detach_from_tbb() {
  const auto is_attached = [] {
    return tbb::this_task_arena::current_thread_index() != tbb::task_arena::not_initialized;
  };
  for (pthread_key_t key = 0; key != PTHREAD_KEYS_MAX && is_attached(); ++key) {
    void* const value = pthread_getspecific(key);
    if (value == nullptr) continue;
    pthread_setspecific(key, nullptr);
    if (is_attached()) pthread_setspecific(key, value);
  }
}

void before_fork() {
  if (__libc_single_threaded == 0) inheritance.had_threads_at_fork = true;
}

void after_fork_in_child() {
  inheritance.pool = nullptr;
  inheritance.is_tbb_lost = inheritance.had_threads_at_fork;
  if (inheritance.is_tbb_lost && inheritance.has_arenas) detach_from_tbb();
}

[[maybe_unused]] const int registration = pthread_atfork(before_fork, nullptr, after_fork_in_child);

/// What the application's `global_control` allows. Asking takes one of the locks that arenas use,
/// so a child that has lost some keeps to the last answer.
std::size_t allowed_parallelism() {
  if (inheritance.is_tbb_lost && inheritance.has_arenas) return inheritance.last_parallelism;
  const ir::ForkGuard guard;
  using Control = tbb::global_control;
  const std::size_t allowed = Control::active_value(Control::max_allowed_parallelism);
  inheritance.last_parallelism.store(allowed, std::memory_order_relaxed);
  return allowed;
}

int allowed_of(int threads) {
  return static_cast<int>(std::clamp<std::size_t>(allowed_parallelism(), 1, threads));
}

ThreadPool& pool_of_child() {
  const ir::Lock lock(inheritance.mutex);
  if (inheritance.pool == nullptr) inheritance.pool = new ThreadPool;
  return *inheritance.pool;
}

} // namespace

/// TBB prints a warning if an arena wants more threads than the application's `global_control`
/// allows. That may change at any time, so there is an arena for each size, made on first use.
class Threads::Arenas {
public:
  explicit Arenas(int most_threads) : arenas_(most_threads) {}

  /// Calls `together` in the largest arena that is allowed, or else `work(0)` by itself.
  template <class Together>
  void execute(const Together& together, const Work& work) {
    tbb::task_arena& arena = largest().threads;
    // Even an arena of one starts a thread, when a second caller finds it full.
    if (arena.max_concurrency() == 1) {
      work(0);
      return;
    }
    // While it waits, this thread must not become a helper of another's crew.
    arena.execute([&] { tbb::this_task_arena::isolate(together); });
  }

  void share(int workers, const Work& work) {
    auto& [threads, crew] = largest();
    if (threads.max_concurrency() != 1 && crew->try_to_lead(workers, work, threads)) return;
    execute([&] { tbb::parallel_for(0, workers, work, tbb::static_partitioner()); }, work);
  }

private:
  struct Arena {
    tbb::task_arena threads;
    std::shared_ptr<Crew> crew;
  };

  Arena& largest() {
    const int size = allowed_of(static_cast<int>(arenas_.size()));
    const ir::Lock lock(mutex_);
    Arena& arena = arenas_[size - 1];
    if (!arena.crew) {
      inheritance.has_arenas = true;
      if (!arena.threads.is_active()) arena.threads.initialize(threads_granted(size));
      arena.crew = std::make_shared<Crew>(arena.threads.max_concurrency());
    }
    return arena;
  }

  std::mutex mutex_;
  std::vector<Arena> arenas_;
};

Threads::Threads(int limit)
    : count_(thread_count(limit)), arenas_(std::make_unique<Arenas>(count_)) {}

Threads::~Threads() {
  if (inheritance.is_tbb_lost && inheritance.has_arenas) std::ignore = arenas_.release();
}

void Threads::share(int workers, const Work& work) const {
  if (inheritance.is_tbb_lost) {
    pool_of_child().run(allowed_of(std::min(workers, count_)), work);
    return;
  }
  arenas_->share(workers, work);
}

void Threads::lead(const Work& work) const {
  if (inheritance.is_tbb_lost) {
    pool_of_child().run(allowed_of(count_), work);
    return;
  }
  const auto together = [&] {
    tbb::task_group helpers;
    try {
      for (int k = 1; k != tbb::this_task_arena::max_concurrency(); ++k)
        helpers.run([&work, k] { work(k); });
    } catch (const std::bad_alloc&) {
      helpers.cancel(); // Those that have started may be waiting for worker 0.
    }
    work(0);
    helpers.wait();
  };
  arenas_->execute(together, work);
}

} // namespace weft::jit
