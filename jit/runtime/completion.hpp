#pragma once

#include "jit/runtime/submitter.hpp"

namespace weft::jit {

/// Waits for a run whose steps have been submitted, and gives its results. If there are
/// `destinations`, the results go there instead.
std::vector<ir::StoragePtr> complete(const Executor& executor, ir::Destinations destinations,
                                     HostValues& host, BoundMemory& memory, Submitter& submitter);

} // namespace weft::jit
