// weft-tests: the conformance cases, on this machine's back ends.
//
//   WEFT_TEST_BACKENDS=cpu,ptx  Only these. One that is unavailable is a failure,
//   --skip-if-unavailable       or, with this option, an exit with CTest's status for "skipped".
//   WEFT_TEST_HUGE=1            Also the cases that need more than 4 GiB.
//   WEFT_TEST_LARGEST=N         No sizes above N, for a slow device.
//   WEFT_TEST_THREADS=N         The option `.threads` of those that are named.
//   WEFT_TEST_CACHE_DIR=FOLDER  With a disk cache there, rather than none.
#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <limits>
#include <span>
#include <sstream>
#include <string>
#include <string_view>

#include "tests/support/backends.hpp"
#include "tests/support/environment.hpp"

namespace weft::test {
namespace {

constexpr int exit_skipped = 77;

std::string requested_names() {
  const char* names = std::getenv("WEFT_TEST_BACKENDS");
  return names != nullptr ? names : "";
}

std::int64_t setting(const char* variable, std::int64_t otherwise) {
  const char* text = std::getenv(variable);
  return text != nullptr ? std::stoll(text) : otherwise;
}

void announce_backends() {
  for (const Backend& each : backends())
    std::cout << "testing " << each.name() << " on " << each.device_name() << '\n';
  if (!requested_names().empty()) return;
  for (const char* name : {"ptx", "opencl"}) {
    try {
      backend(name);
    } catch (const BackendError& error) {
      std::cout << "SKIPPED a back end: " << error.what() << '\n';
    }
  }
}

} // namespace

std::vector<Backend> backends() {
  static const std::vector<Backend> chosen = [] {
    if (requested_names().empty()) return available_backends();
    std::vector<Backend> named;
    std::istringstream names(requested_names());
    for (std::string name; std::getline(names, name, ',');)
      named.push_back(
          backend(name, {.threads = static_cast<int>(setting("WEFT_TEST_THREADS", 0))}));
    return named;
  }();
  return chosen;
}

std::int64_t largest_size() {
  return setting("WEFT_TEST_LARGEST", std::numeric_limits<std::int64_t>::max());
}

} // namespace weft::test

int main(int argc, char** argv) {
  weft::test::set_environment();
  try {
    weft::test::announce_backends();
  } catch (const weft::BackendError& error) {
    const std::span arguments(argv, argv + argc);
    const bool may_skip =
        std::ranges::count(arguments, std::string_view("--skip-if-unavailable")) != 0;
    std::cout << (may_skip ? "SKIPPED: " : "FAILED: ") << error.what() << '\n';
    return may_skip ? weft::test::exit_skipped : EXIT_FAILURE;
  }
  return doctest::Context(argc, argv).run();
}
