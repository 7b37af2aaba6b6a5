// How long a user waits: for the C++ compiler, for the first run, and for a small one.
#pragma once

#include <span>
#include <string_view>

#include "selection.hpp"
#include "suite.hpp"
#include "table.hpp"

namespace bench {

struct Latency {
  std::string_view name;
  void (*measure)(const Suite&, const Table&);
};

std::span<const Latency> latencies();

void measure_latencies(Suite& suite, const Selection& selection);

} // namespace bench
