#pragma once

#include <chrono>
#include <cstdint>
#include <string>

#include <weft/backend.hpp>

namespace support {

/// A bar on standard error, drawn only on a terminal and once the work has taken half a second.
/// It is erased when the work is complete, or when it is destroyed.
class ProgressBar {
public:
  ProgressBar(std::string label, std::int64_t total);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  /// Cheap enough to call at every step.
  void show(std::int64_t done);

  /// The same back end, whose runs show here the trips of their loop. It refers to this bar.
  [[nodiscard]] weft::Backend following(const weft::Backend& device);

private:
  using Clock = std::chrono::steady_clock;

  void erase();

  std::string label_;
  std::int64_t total_;
  bool has_terminal_;
  bool is_drawn_ = false;
  Clock::time_point next_drawing_;
};

} // namespace support
