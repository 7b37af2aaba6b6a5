// For cases that set a process's limits, or need Weft not to have started yet.
#pragma once

#include <fstream>
#include <functional>
#include <iostream>

#include <doctest/doctest.h>

#include "tests/internal/child_process.hpp"

namespace weft::test {

/// Sanitizers hold freed memory back, start threads, and do not work under a cap on addresses.
inline constexpr bool is_sanitized = WEFT_IS_SANITIZED;

/// Runs `body` in a child process. Only `REQUIRE` fails the case from there, and not `CHECK`.
inline void apart(const std::function<void()>& body) {
  std::cout.flush();
  const int status = in_child_process([&] {
    try {
      body();
      return true;
    } catch (const std::exception& error) {
      std::cout << "the child process threw: " << error.what() << '\n';
    } catch (const doctest::detail::TestFailureException&) {
      std::cout << "the child process failed\n";
    }
    std::cout.flush();
    return false;
  });
  REQUIRE(status == 0);
}

struct Footprint {
  std::int64_t mapped = 0;
  std::int64_t resident = 0;
};

inline Footprint footprint() {
  Footprint pages;
  std::ifstream("/proc/self/statm") >> pages.mapped >> pages.resident;
  return {pages.mapped * getpagesize(), pages.resident * getpagesize()};
}

} // namespace weft::test
