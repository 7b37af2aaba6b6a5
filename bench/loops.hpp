// The section "loops": loops over arrays, updates, recurrences and nesting. Some of its cases race
// against peers, and the others are cliffs.
#pragma once

#include <span>

#include "cliffs.hpp"
#include "workloads.hpp"

namespace bench {

std::span<const Workload> loop_workloads();
std::span<const Cliff> loop_cliffs();

} // namespace bench
