// Where the time of a run goes.
#pragma once

#include <cstdint>
#include <iosfwd>
#include <string>
#include <vector>

#include <weft/run.hpp>

namespace weft {

/// The totals of one kernel, or of one foreign call.
struct KernelProfile {
  std::string name; ///< As `explain` has it.
  std::int64_t launches = 0;
  double seconds = 0;
  std::int64_t bytes = 0; ///< Read and written, counting no element twice in a launch.

  [[nodiscard]] double bytes_per_second() const {
    return seconds > 0 ? static_cast<double>(bytes) / seconds : 0;
  }
};

/// What `profile` returns. It prints as a table.
struct RunProfile {
  std::vector<KernelProfile> kernels; ///< Those that ran, in the order of their first launches.
  double compile_seconds = 0;         ///< Planning, and compiling or loading kernels.
  double transfer_seconds = 0;        ///< Bringing the inputs to the back end's memory.
  double total_seconds = 0;
};

WEFT_API std::ostream& operator<<(std::ostream& out, const RunProfile& profile);

namespace detail {
WEFT_API RunProfile profile(const Backend& backend, const ArrayExprs& results);
} // namespace detail

/// Runs the program once, waiting for each kernel, and drops its results.
template <class X, class... More>
RunProfile profile(const Backend& backend, const X& first, const More&... more) {
  return detail::profile(backend, detail::output_exprs(std::tie(first, more...)));
}

template <class X, class... More>
  requires(!std::is_same_v<X, Backend>)
RunProfile profile(const X& first, const More&... more) {
  return weft::profile(default_backend(), first, more...);
}

} // namespace weft
