#include "suite.hpp"

#include <exception>
#include <iostream>

namespace bench {

void Suite::attempt(std::string_view what, const std::function<void()>& work) {
  try {
    work();
  } catch (const std::exception& error) {
    std::cout << what << " FAILED: " << error.what() << '\n' << std::flush;
    ++failures;
  }
}

Pace Suite::pace(double seconds_in_turn) const {
  return {.is_once = options.is_once, .seconds_in_turn = seconds_in_turn};
}

} // namespace bench
