#pragma once

#include "selection.hpp"
#include "suite.hpp"

namespace bench {

/// Times each selected workload beside its peers and checks that they agree, or times it alone.
void race_workloads(Suite& suite, const Selection& selection);

} // namespace bench
