// Running a program into the caller's memory.
#pragma once

#include <cstdint>
#include <iterator>
#include <type_traits>

#include <weft/memory_view.hpp>
#include <weft/run.hpp>

namespace weft {
namespace detail {

/// A view must have the result's shape, and a range only its size.
enum class Fit : bool { Shape, Size };

WEFT_API void run_into(const Backend& backend, const Region& region, Fit fit,
                       const ArrayExpr& result);
WEFT_API void call_into(const CompiledProgram& program, std::span<const Argument> arguments,
                        const Region& region, Fit fit);

template <class Result, class T>
constexpr void check_destination() {
  static_assert(!std::is_const_v<T>, "weft: run_into cannot write into const elements");
  static_assert(std::is_same_v<std::remove_const_t<T>, ElementOf<Result>>,
                "weft: run_into needs memory of the result's element type; use cast<T>(a)");
}

template <class Result, class T, int R, class Write>
void write_into(MemoryView<T, R> view, Write write) {
  check_destination<Result, T>();
  static_assert(R == Result::rank, "weft: run_into needs a view of the result's rank");
  write(region_of(view), Fit::Shape);
}

template <class Result, class Range, class Write>
void write_into(Range&& range, Write write) {
  static_assert(ContiguousRange<Range>, "weft: run_into needs a contiguous range or a MemoryView");
  static_assert(BorrowedRange<Range>, "weft: run_into cannot write into a temporary container");
  const auto view = row_major({std::ranges::size(range)}, std::ranges::data(range));
  check_destination<Result, std::remove_pointer_t<decltype(view.data)>>();
  write(region_of(view), Fit::Size);
}

} // namespace detail

/// Writes a result of primitives into a contiguous range or a `MemoryView`, which the program may
/// also be reading. If that has another size, or as a view another shape, this is a `ShapeError`
/// and writes nothing; after any other failure the contents are unspecified.
template <class Destination, detail::ArrayLike A>
void run_into(const Backend& backend, Destination&& destination, const A& array) {
  detail::write_into<A>(std::forward<Destination>(destination),
                        [&](const detail::Region& region, detail::Fit fit) {
                          detail::run_into(backend, region, fit, detail::expr_of(array));
                        });
}

template <class Destination, detail::ArrayLike A>
void run_into(Destination&& destination, const A& array) {
  weft::run_into(default_backend(), std::forward<Destination>(destination), array);
}

/// The same for the result of `function(values…)`.
template <class Destination, class Result, class... Parameter>
void run_into(Destination&& destination, const Compiled<Result(Parameter...)>& function,
              typename detail::Input<Parameter>::type... values) {
  static_assert(detail::is_acc<Result>, "weft: run_into writes one array, not a tuple of them");
  const auto arguments = detail::arguments_of<Parameter...>(values...);
  detail::write_into<Result>(std::forward<Destination>(destination),
                             [&](const detail::Region& region, detail::Fit fit) {
                               detail::call_into(function.program(), arguments, region, fit);
                             });
}

} // namespace weft
