// On the first OpenCL device: running out of memory, a child of fork, and a program after main.
// Each gets an error, where the driver by itself would crash or hang.
#include <cstdlib>
#include <iostream>
#include <string_view>

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <weft/weft.hpp>

using namespace weft;

namespace {

constexpr int exit_skipped = 77;

void require(bool holds, const char* what) {
  if (holds) return;
  std::cerr << "expected " << what << '\n';
  std::_Exit(EXIT_FAILURE);
}

template <class E, class A>
bool fails_with(const Acc<A>& program, std::string_view words) {
  try {
    run(backend("opencl"), program);
    return false;
  } catch (const E& error) {
    return std::string_view(error.what()).find(words) != std::string_view::npos;
  }
}

struct RunsAtExit {
  ~RunsAtExit() {
    if (kept.size() == 0) return;
    require(fails_with<BackendError>(use(kept) * use(kept), "exiting"), "an error after main");
    require(kept(1) == 3, "a result to be readable after main");
  }

  Vector<int> kept;
} at_exit;

} // namespace

int main() {
  if (available_backends().back().name() != "opencl") return exit_skipped;
  at_exit.kept = run(backend("opencl"), use(Vector<int>{1, 2}) + 1);

  if (fork() == 0) {
    require(fails_with<BackendError>(use(Vector<int>{1}) + 1, "forked"), "an error in a child");
    std::_Exit(EXIT_SUCCESS);
  }
  int status = 0;
  wait(&status);
  require(status == 0, "the child to succeed");

  // A GPU's memory is under no such limit.
  if (backend("opencl").device_name().ends_with("Portable Computing Language")) {
    const rlimit cap{rlim_t{1} << 30, RLIM_INFINITY};
    setrlimit(RLIMIT_DATA, &cap);
    require(fails_with<OutOfMemoryError>(fill(shape(1 << 30), true), "cannot allocate"),
            "an error for want of memory");
  }
}
