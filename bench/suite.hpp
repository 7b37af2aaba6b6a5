#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <weft/backend.hpp>

#include "inputs.hpp"
#include "timing.hpp"

namespace bench {

struct Options {
  std::vector<std::string> filters;
  double scale = 1;
  bool is_weft_only = false;
  bool fast_math = false; ///< Only without peers; beside one, Weft does as the peer does.
  bool is_once = false;
  std::optional<std::string> beside; ///< Another back end, as the peer.
  std::vector<std::string> libraries;
  std::vector<std::string> scripts;
  std::optional<std::string> checkout;
};

/// What the sections of one run of the driver share.
struct Suite {
  Options options;
  weft::Backend backend;
  Inputs inputs{backend, options.scale};
  /// In bytes a second, read and written. Only a peer can measure it.
  std::optional<double> copy_bandwidth{};
  int failures = 0;

  /// A failure is reported at once, but ends the run only when the rest has been measured.
  void attempt(std::string_view what, const std::function<void()>& work);

  /// Turns of about that many seconds, unless single runs were asked for.
  [[nodiscard]] Pace pace(double seconds_in_turn) const;
};

} // namespace bench
