// Google Benchmark is not used: it runs each benchmark alone, on its own clock. A ratio needs both
// sides to take turns, so that a machine's drift falls on both, and one peer is another process.
#pragma once

#include <functional>
#include <vector>

namespace bench {

/// Runs once, and returns the seconds that took.
using Contender = std::function<double()>;

struct Pace {
  bool is_once; ///< One warm run of each, at once, in place of turns.
  double seconds_in_turn;
};

/// Each contender's median over warm runs. They take turns, a few runs at a time, and no turn
/// starts while threads of the last still spin.
std::vector<double> median_seconds(const std::vector<Contender>& contenders, Pace pace);

double median(std::vector<double> samples);

} // namespace bench
