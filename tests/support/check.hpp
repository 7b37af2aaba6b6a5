// Checks that run a program on every back end. A failure names the back end and the caller's line.
#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <source_location>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include <weft/weft.hpp>

namespace weft::test {

using Location = std::source_location;

/// An array of any type, so that comparing and reporting are compiled once.
struct AnyArray {
  template <class T, int R>
  AnyArray(const Array<T, R>& array) : types(detail::leaf_types<T>()), storage(array.storage()) {}
  AnyArray(detail::Types leaves, detail::StoragePtr elements)
      : types(std::move(leaves)), storage(std::move(elements)) {}

  detail::Types types;
  detail::StoragePtr storage;
};

/// How far a float may be from the expected one. With none, the bits must be equal, but any NaN
/// stands for any other.
struct Tolerance {
  std::uint64_t ulps = 0;
};

void check_same(const AnyArray& found, const AnyArray& expected, Tolerance tolerance = {},
                Location where = Location::current());

/// An exception from `body` is a failure, and the other back ends still run.
void on_each_backend(const std::function<void(const Backend&)>& body,
                     Location where = Location::current());

inline Backend interpreter() { return backend("interpreter"); }
inline bool is_compiled(const Backend& backend) { return backend.name() != "interpreter"; }
inline bool is_cuda(const Backend& backend) { return backend.name().starts_with("ptx"); }
inline bool is_opencl(const Backend& backend) { return backend.name().starts_with("opencl"); }
inline bool has_own_memory(const Backend& backend) {
  return is_cuda(backend) || is_opencl(backend);
}
inline bool calls_foreign_code(const Backend& backend) {
  return is_compiled(backend) && !is_opencl(backend);
}

template <class A>
void check(const Acc<A>& program, const std::type_identity_t<A>& expected, Tolerance tolerance = {},
           Location where = Location::current()) {
  on_each_backend(
      [&](const Backend& backend) {
        check_same(run(backend, program), expected, tolerance, where);
      },
      where);
}

template <class T>
void check(const Exp<T>& value, const std::type_identity_t<T>& expected,
           Location where = Location::current()) {
  check(unit(value), expected, {}, where);
}

template <class A>
void check_against_interpreter(const Acc<A>& program, Location where = Location::current()) {
  check(program, run(interpreter(), program), {}, where);
}

using Fragments = std::initializer_list<std::string_view>;

void check_message(std::string_view message, Fragments fragments, Location where);
void fail_for_lack_of_error(Location where);
void check_still_works(const Backend& backend, Location where);

/// `action` throws an `E` whose message holds each of `fragments`.
template <class E>
void check_throws(const std::function<void()>& action, Fragments fragments = {},
                  Location where = Location::current()) {
  try {
    action();
    fail_for_lack_of_error(where);
  } catch (const E& error) {
    check_message(error.what(), fragments, where);
  }
}

/// Running `program` throws so, and leaves the back end usable.
template <class E, class A>
void check_fails(const Acc<A>& program, Fragments fragments = {},
                 Location where = Location::current()) {
  on_each_backend(
      [&](const Backend& backend) {
        check_throws<E>([&] { run(backend, program); }, fragments, where);
        check_still_works(backend, where);
      },
      where);
}

/// "file:line" for the line after the call.
std::string next_line(Location where = Location::current());

/// How much `action` changes a back end's totals.
Stats cost_of(const Backend& backend, const std::function<void()>& action);

} // namespace weft::test
