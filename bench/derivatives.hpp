// The section "derivatives": values and gradients beside JAX's, and beside Weft's own values.
#pragma once

#include <span>

#include "selection.hpp"
#include "suite.hpp"
#include "workloads.hpp"

namespace bench {

std::span<const Workload> derivative_workloads();

/// What each gradient costs over its function, in time and in memory.
void measure_derivatives(Suite& suite, const Selection& selection);

} // namespace bench
