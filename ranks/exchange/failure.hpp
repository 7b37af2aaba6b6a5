// An exception in a form that can go to another rank.
#pragma once

#include <cstdint>
#include <string>

namespace weft::ranks {

struct Failure {
  std::int64_t kind = 0;
  std::string message = {};

  /// The exception that is being handled. One of the application's own classes becomes the nearest
  /// of Weft's or of the standard ones.
  static Failure current();
  [[noreturn]] void raise() const;
};

} // namespace weft::ranks
