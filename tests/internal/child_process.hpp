// For tests that change a process's limits or rights, or kill it.
#pragma once

#include <cstdlib>
#include <functional>
#include <stdexcept>

#include <sys/wait.h>
#include <unistd.h>

namespace weft::test {

/// The child exits with 0 if `body` returns true.
inline pid_t start_child_process(const std::function<bool()>& body) {
  const pid_t child = fork();
  if (child < 0) throw std::runtime_error("cannot fork");
  if (child != 0) return child;
  try {
    std::_Exit(body() ? EXIT_SUCCESS : EXIT_FAILURE);
  } catch (const std::exception&) {
    std::_Exit(EXIT_FAILURE);
  }
}

inline int status_of(pid_t child, int options = 0) {
  int status = -1;
  waitpid(child, &status, options);
  return status;
}

inline int in_child_process(const std::function<bool()>& body) {
  return status_of(start_child_process(body));
}

} // namespace weft::test
