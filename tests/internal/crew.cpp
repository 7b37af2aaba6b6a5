#include "jit/runtime/crew.hpp"

#include <array>
#include <chrono>
#include <thread>

#include <doctest/doctest.h>
#include <oneapi/tbb/global_control.h>

namespace weft::test {
namespace {

constexpr int threads = 6;

struct Crewed {
  tbb::global_control limit{tbb::global_control::max_allowed_parallelism, threads};
  tbb::task_arena arena{threads};
  std::shared_ptr<jit::Crew> crew = std::make_shared<jit::Crew>(threads);
};

TEST_CASE_FIXTURE(Crewed,
                  "each of a crew's workers is called at most once, and only during its job") {
  int faults = 0;
  for (int job = 0; job != 3000; ++job) {
    const int workers = 2 + job % (threads - 1);
    std::array<int, threads> calls{};
    const auto count = [&](int worker) {
      if (worker == 0 && job % 8 == 0) std::this_thread::yield();
      ++calls.at(worker);
    };
    faults += crew->try_to_lead(workers, count, arena) && calls[0] == 1 ? 0 : 1;
    for (int worker = 1; worker != threads; ++worker)
      faults += calls.at(worker) > (worker < workers ? 1 : 0) ? 1 : 0;
    // The helpers leave, and others come.
    if (job % 100 == 0) std::this_thread::sleep_for(std::chrono::microseconds(job / 10));
  }
  CHECK(faults == 0);
}

TEST_CASE_FIXTURE(Crewed, "all of a crew comes to a long job, whatever jobs came before") {
  for (const int workers : {threads, 2, 4, threads}) {
    std::atomic<int> present = 0;
    const auto meet = [&](int /*worker*/) {
      const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(20);
      for (++present; present != workers && std::chrono::steady_clock::now() < deadline;)
        std::this_thread::yield();
    };
    CHECK(crew->try_to_lead(workers, meet, arena));
    CHECK(present == workers);
  }
}

TEST_CASE_FIXTURE(Crewed, "a crew has one leader at a time") {
  bool has_second = true;
  const auto intrude = [&](int worker) {
    if (worker == 0) has_second = crew->try_to_lead(2, [](int /*worker*/) {}, arena);
  };
  CHECK(crew->try_to_lead(2, intrude, arena));
  CHECK_FALSE(has_second);
}

} // namespace
} // namespace weft::test
