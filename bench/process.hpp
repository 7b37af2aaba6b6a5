#pragma once

#include <string>
#include <vector>

namespace bench {

struct Finished {
  std::string output;
  double cpu_seconds = 0; ///< Its own children's too.
};

/// Runs a program from PATH to its end, and throws unless it succeeds.
Finished run_process(std::vector<std::string> arguments);

} // namespace bench
