#include "backend-llvm-cpu/workers.hpp"

#include <algorithm>
#include <atomic>

#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>
#include <xmmintrin.h>

namespace weft::cpu {
namespace {

/// A program built with -ffast-math flushes subnormals on all its threads, but kernels must not.
class DefaultFloatMode {
public:
  DefaultFloatMode() { _mm_setcsr(_MM_MASK_MASK); }
  DefaultFloatMode(const DefaultFloatMode&) = delete;
  DefaultFloatMode& operator=(const DefaultFloatMode&) = delete;
  ~DefaultFloatMode() { _mm_setcsr(found_); }

private:
  unsigned found_ = _mm_getcsr();
};

int thread_count(int limit) {
  const int available = tbb::info::default_concurrency();
  return limit == 0 ? available : std::min(limit, available);
}

} // namespace

struct Workers::Arena : tbb::task_arena {
  using task_arena::task_arena;
};

Workers::Workers(int limit)
    : count_(thread_count(limit)), arena_(std::make_unique<Arena>(count_)) {}

Workers::~Workers() = default;

void Workers::run(void* entry, const ir::Bits* words, Division division) const {
  const auto kernel = reinterpret_cast<Entry>(entry);
  const std::int64_t grain = division.workers == 1 ? division.items : division.grain;
  std::atomic<std::int64_t> next = 0;
  const auto work = [&](int worker) {
    const DefaultFloatMode mode;
    for (std::int64_t begin = next.fetch_add(grain); begin < division.items;
         begin = next.fetch_add(grain))
      kernel(words, begin, std::min(begin + grain, division.items), worker);
    _mm_sfence(); // Streaming stores are ordered by nothing else.
  };
  if (division.workers == 1) {
    work(0);
  } else {
    arena_->execute(
        [&] { tbb::parallel_for(0, division.workers, work, tbb::simple_partitioner()); });
  }
}

} // namespace weft::cpu
