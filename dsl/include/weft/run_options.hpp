// Steering a run from outside. <weft/weft.hpp> leaves this out, as <stop_token> is slow to compile.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <stop_token>
#include <string_view>

#include <weft/backend.hpp>
#include <weft/detail/region.hpp>

namespace weft {

/// An `awhile` has finished a trip.
struct Progress {
  std::int64_t trips = 0; ///< Since this loop last started.
  std::string_view place; ///< Its "file:line", valid during the call.
};

/// For `with`, on a `Backend` or on a compiled function.
struct RunOptions {
  /// Once it asks, a run throws `CancelledError`: at its start, or between an `awhile`'s trips.
  std::stop_token stop = {};
  /// Called on the thread that runs. An exception from it ends the run.
  std::function<void(const Progress&)> progress = {};
  /// For "ptx": the kernels go into this stream of the device's primary context, after what it
  /// holds. A null pointer is CUDA's default stream.
  std::optional<CUstream_st*> stream = {};
};

} // namespace weft
