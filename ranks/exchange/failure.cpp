#include "ranks/exchange/failure.hpp"

#include <algorithm>
#include <array>
#include <exception>
#include <new>
#include <stdexcept>

#include <weft/error.hpp>

namespace weft::ranks {
namespace {

struct Kind {
  bool (*matches)(const std::exception&);
  std::exception_ptr (*make)(const std::string&);
};

template <class... E>
constexpr std::array kinds_of{
    Kind{[](const std::exception& error) { return dynamic_cast<const E*>(&error) != nullptr; },
         [](const std::string& message) { return std::make_exception_ptr(E(message)); }}...};

/// Each class comes before its bases.
constexpr auto kinds =
    kinds_of<OutOfMemoryError, IndexError, ShapeError, ArithmeticError, BackendError,
             UnsupportedError, FileError, CancelledError, InternalError, Error,
             std::invalid_argument, std::domain_error, std::length_error, std::out_of_range,
             std::logic_error, std::range_error, std::overflow_error, std::underflow_error,
             std::runtime_error>;
constexpr std::int64_t out_of_memory = 0;
constexpr std::int64_t any_other = kinds.size() - 1;

} // namespace

Failure Failure::current() {
  try {
    throw;
  } catch (const std::bad_alloc&) {
    return {out_of_memory, "out of host memory"};
  } catch (const std::exception& error) {
    const auto* kind = std::ranges::find_if(kinds, [&](Kind each) { return each.matches(error); });
    return {std::min(kind - kinds.begin(), any_other), error.what()};
  } catch (...) {
    return {any_other, "the application threw something that is no std::exception"};
  }
}

void Failure::raise() const { std::rethrow_exception(kinds[kind].make(message)); }

} // namespace weft::ranks
