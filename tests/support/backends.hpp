// What each executable that runs the conformance cases defines, beside its `main`.
#pragma once

#include <cstdint>
#include <vector>

#include <weft/weft.hpp>

namespace weft::test {

/// The back ends under test. Those whose names start with "ptx" have a memory of their own.
std::vector<Backend> backends();

/// A cap on sizes and on repetitions, for slow back ends. At least 1,000.
std::int64_t largest_size();

} // namespace weft::test
