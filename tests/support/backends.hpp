// What each executable that runs the conformance cases defines, beside its `main`.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include <weft/weft.hpp>

namespace weft::test {

/// The back ends under test. Those whose names start with "ptx" or "opencl" have a memory of their
/// own.
std::vector<Backend> backends();

inline bool is_under_test(const std::string& name) {
  return std::ranges::count(backends(), name, &Backend::name) != 0;
}

/// A cap on sizes and on repetitions, for slow back ends. At least 1,000.
std::int64_t largest_size();

} // namespace weft::test
