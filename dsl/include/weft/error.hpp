// The exceptions that Weft throws. A back end stays usable after any of them.
#pragma once

#include <stdexcept>

#include <weft/detail/export.hpp>

namespace weft {

struct WEFT_API Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A read or a `permute` target lies outside its array.
struct WEFT_API IndexError : Error {
  using Error::Error;
};

/// An extent is negative, a size overflows, or shapes do not fit each other.
struct WEFT_API ShapeError : Error {
  using Error::Error;
};

/// An integer is divided by zero, or a host integer does not fit its expression's type.
struct WEFT_API ArithmeticError : Error {
  using Error::Error;
};

struct WEFT_API OutOfMemoryError : Error {
  using Error::Error;
};

/// A back end is unknown, lacks something on this machine, or its driver failed.
struct WEFT_API BackendError : Error {
  using Error::Error;
};

/// The program is well typed, but outside what the language can run.
struct WEFT_API UnsupportedError : Error {
  using Error::Error;
};

/// A file cannot be read or written, is damaged, or does not hold what was asked for.
struct WEFT_API FileError : Error {
  using Error::Error;
};

/// The run's `std::stop_token` asked it to stop.
struct WEFT_API CancelledError : Error {
  using Error::Error;
};

/// A fault in Weft itself.
struct WEFT_API InternalError : Error {
  using Error::Error;
};

} // namespace weft
