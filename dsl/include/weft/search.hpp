// Reductions that look for elements. Each works along the innermost axis, or the one given as in
// `argmin<0>(m)`.
#pragma once

#include <cstdint>
#include <functional>
#include <type_traits>

#include <weft/detail/search.hpp>
#include <weft/fold.hpp>

namespace weft {
namespace detail {

template <int Axis, class T, int R>
auto find_extreme(Origin origin, Extreme extreme, const Acc<Array<T, R>>& array) {
  static_assert(Number<T>, "weft: argmin and argmax take an array of real numbers");
  constexpr int axis = resolve_axis<Axis, R>();
  if constexpr (is_half<T>) {
    return find_extreme<Axis>(origin, extreme, cast_each<float>(origin, array));
  } else {
    return AccOf<std::int64_t, R - 1>(position_of(origin, extreme, array.expr(), axis));
  }
}

template <class P, class A>
auto test_each(Origin origin, P& predicate, const A& array) {
  auto answers = zip_arrays<false>(origin, predicate, array);
  static_assert(std::is_same_v<ElementOf<decltype(answers)>, bool>,
                "weft: all_of, any_of and count_if take a predicate that returns an Exp<bool>, or "
                "an array of bool");
  return answers;
}

template <int Axis, class P, class A>
auto fold_answers(Origin origin, Op op, P& predicate, const A& array) {
  return fold_axis<Axis>(origin, test_each(origin, predicate, array), leafwise(op, {Type::Bool}),
                         {literal(Type::Bool, op == Op::And ? 1 : 0)});
}

} // namespace detail

/// The first position of a NaN, or else of the least element; an empty row is a `ShapeError`.
template <int Axis = detail::innermost, detail::ArrayLike A>
auto argmin(const A& array, detail::Location location = detail::Location::current()) {
  return detail::find_extreme<Axis>({"argmin", location}, detail::Extreme::Least, Acc(array));
}

/// The first position of a NaN, or else of the greatest element; an empty row is a `ShapeError`.
template <int Axis = detail::innermost, detail::ArrayLike A>
auto argmax(const A& array, detail::Location location = detail::Location::current()) {
  return detail::find_extreme<Axis>({"argmax", location}, detail::Extreme::Greatest, Acc(array));
}

/// The same over the whole array, as a row-major position.
template <detail::ArrayLike A>
auto argmin_all(const A& array, detail::Location location = detail::Location::current()) {
  return detail::find_extreme<0>({"argmin_all", location}, detail::Extreme::Least,
                                 flatten(array, location));
}

template <detail::ArrayLike A>
auto argmax_all(const A& array, detail::Location location = detail::Location::current()) {
  return detail::find_extreme<0>({"argmax_all", location}, detail::Extreme::Greatest,
                                 flatten(array, location));
}

/// True for an empty row.
template <int Axis = detail::innermost, class P, detail::ArrayLike A>
auto all_of(P predicate, const A& array, detail::Location location = detail::Location::current()) {
  return detail::fold_answers<Axis>({"all_of", location}, detail::Op::And, predicate, array);
}

/// False for an empty row.
template <int Axis = detail::innermost, class P, detail::ArrayLike A>
auto any_of(P predicate, const A& array, detail::Location location = detail::Location::current()) {
  return detail::fold_answers<Axis>({"any_of", location}, detail::Op::Or, predicate, array);
}

template <int Axis = detail::innermost, class P, detail::ArrayLike A>
auto count_if(P predicate, const A& array,
              detail::Location location = detail::Location::current()) {
  const detail::Origin origin{"count_if", location};
  return detail::add_up<Axis>(origin, detail::test_each(origin, predicate, array));
}

// An array of `bool` needs no predicate.

template <int Axis = detail::innermost, detail::ArrayLike A>
auto all_of(const A& flags, detail::Location location = detail::Location::current()) {
  return weft::all_of<Axis>(std::identity{}, flags, location);
}

template <int Axis = detail::innermost, detail::ArrayLike A>
auto any_of(const A& flags, detail::Location location = detail::Location::current()) {
  return weft::any_of<Axis>(std::identity{}, flags, location);
}

template <int Axis = detail::innermost, detail::ArrayLike A>
auto count_if(const A& flags, detail::Location location = detail::Location::current()) {
  return weft::count_if<Axis>(std::identity{}, flags, location);
}

} // namespace weft
