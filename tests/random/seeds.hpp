#pragma once

#include <cstdint>
#include <cstdlib>
#include <functional>
#include <string>

#include <doctest/doctest.h>

namespace weft::test::random {

/// Each in a subcase, whose name is printed even after a crash, or when a hung test is terminated.
inline void for_each_seed(std::uint64_t usual_count,
                          const std::function<void(std::uint64_t)>& check) {
  const auto setting = [](const char* variable, std::uint64_t otherwise) -> std::uint64_t {
    const char* text = std::getenv(variable);
    return text != nullptr ? std::stoull(text) : otherwise;
  };
  const std::uint64_t first = setting("WEFT_TEST_SEED", 1);
  const std::uint64_t count = setting("WEFT_TEST_PROGRAMS", usual_count);
  for (std::uint64_t seed = first; seed != first + count; ++seed) {
    SUBCASE(("WEFT_TEST_SEED=" + std::to_string(seed)).c_str()) { check(seed); }
  }
}

} // namespace weft::test::random
