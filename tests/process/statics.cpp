// Makes arrays and runs programs before main, after it, and as a thread ends. It prints "done" from
// its last destructor, through a buffer that is flushed only at exit.
#include <cstdlib>
#include <iostream>
#include <thread>

#include "tests/process/workload.hpp"

using namespace weft;

namespace {

void require(bool holds) {
  if (!holds) std::abort();
}

/// Its program is new, so it needs all of LLVM.
struct RunsAtExit {
  ~RunsAtExit() {
    require(test::computes_correctly(backend("cpu"), variety));
    if (last_words != nullptr) std::cout << last_words << '\n';
  }

  int variety;
  const char* last_words = nullptr;
};

const RunsAtExit made_before_any_use{3, "done"};
const Vector<int> literal{1, 2, 3};
const Vector<int> result = run(use(literal) * 2);
const Acc<Scalar<int>> program = sum(result);
const auto function = compile([](Acc<Vector<int>> xs) { return maximum(xs); });

} // namespace

int main() {
  std::ios::sync_with_stdio(false);
  require(run(program)() == 12 && function(result)() == 6);
  std::jthread([] {
    thread_local const RunsAtExit at_thread_exit{1};
    require(test::computes_correctly(backend("cpu"), 0));
  }).join();
}
