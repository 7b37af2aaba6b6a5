// Repeating, cutting, joining and reversing arrays. None of these copies: they fuse.
#pragma once

#include <type_traits>

#include <weft/acc.hpp>
#include <weft/detail/views.hpp>
#include <weft/stencil.hpp>

namespace weft {

/// Keeps an axis whole, in `replicate` and `slice`.
inline constexpr struct All {
} all;

namespace detail {

/// What `range` returns.
struct Range {
  AxisChoice choice;
};

/// An argument of `slice` or `replicate` that was left out.
struct NoAxis {};

template <class... X>
inline constexpr int axes_given = (int{!std::is_same_v<X, NoAxis>} + ...);

template <class X>
AxisChoice slice_choice(const X& choice) {
  if constexpr (std::is_same_v<X, All> || std::is_same_v<X, NoAxis>) {
    return {};
  } else if constexpr (std::is_same_v<X, Range>) {
    return choice.choice;
  } else {
    static_assert(
        is_integer_like<X>,
        "weft: slice and at take all, an integer or a range for each axis. For an array of rank 0, "
        "write the(a); for several positions, use gather or scatter; and for a mask, where");
    return {AxisChoice::Kind::Integer, to_index(choice, Excess::ShapeError)};
  }
}

template <class X>
AxisChoice replicate_choice(const X& choice) {
  if constexpr (std::is_same_v<X, All> || std::is_same_v<X, NoAxis>) {
    return {};
  } else {
    static_assert(is_integer_like<X>, "weft: replicate takes all or a count for each axis");
    return {AxisChoice::Kind::Integer, to_extent(choice)};
  }
}

template <class A, class... X>
auto replicate_axes(Origin origin, const A& array, const X&... axes) {
  static_assert((int{std::is_same_v<X, All>} + ...) == A::rank,
                "weft: replicate needs one `all` for each axis of the array");
  AxisChoices choices{replicate_choice(axes)...};
  choices.resize(axes_given<X...>);
  return AccOf<ElementOf<A>, axes_given<X...>>(detail::replicate(origin, expr_of(array), choices));
}

template <class A, class... X>
auto slice_axes(Origin origin, const A& array, const X&... axes) {
  static_assert(axes_given<X...> == A::rank, "weft: slice needs one argument for each axis");
  constexpr int rank = A::rank - (int{is_integer_like<X>} + ...);
  AxisChoices choices{slice_choice(axes)...};
  choices.resize(A::rank);
  return AccOf<ElementOf<A>, rank>(detail::slice(origin, expr_of(array), choices));
}

template <class A, class... Other>
constexpr void check_joinable() {
  static_assert((std::is_same_v<AccLike<A>, AccLike<Other>> && ...),
                "weft: concat and stack join arrays of one element type and rank");
}

/// Converting to it captures the caller's line, which no parameter after a pack could.
template <class A>
struct SecondPart {
  template <ArrayLike B>
  SecondPart(const B& array, Location where = Location::current())
      : expr(expr_of(array)), location(where) {
    check_joinable<A, B>();
  }

  ArrayExpr expr;
  Location location;
};

} // namespace detail

/// For `slice`: `start`, `start + step`, … up to but not including `stop`. `step` may be negative.
template <class Start, class Stop, class Step>
detail::Range range(Start start, Stop stop, Step step) {
  constexpr auto excess = detail::Excess::ShapeError;
  return {{detail::AxisChoice::Kind::Range, detail::to_index(start, excess),
           detail::to_extent(stop), detail::to_index(step, excess)}};
}

template <class Start, class Stop>
detail::Range range(Start start, Stop stop) {
  return weft::range(start, stop, Index(detail::literal(detail::Type::I64, 1)));
}

// No default argument can follow a pack, so to capture the caller's line these two spell out a
// parameter for each axis up to the highest rank.

/// One argument for each axis of the result: `all` keeps one of the array's, and a count adds one.
template <detail::ArrayLike A, class X0 = detail::NoAxis, class X1 = detail::NoAxis,
          class X2 = detail::NoAxis, class X3 = detail::NoAxis, class X4 = detail::NoAxis,
          class X5 = detail::NoAxis, class X6 = detail::NoAxis, class X7 = detail::NoAxis>
auto replicate(const A& array, X0 x0 = {}, X1 x1 = {}, X2 x2 = {}, X3 x3 = {}, X4 x4 = {},
               X5 x5 = {}, X6 x6 = {}, X7 x7 = {},
               detail::Location location = detail::Location::current()) {
  return detail::replicate_axes({"replicate", location}, array, x0, x1, x2, x3, x4, x5, x6, x7);
}

/// One argument for each axis of the array: `all` keeps it, a `range` keeps part of it, and an
/// integer fixes and removes it. A position outside the array is a `ShapeError`.
template <detail::ArrayLike A, class X0 = detail::NoAxis, class X1 = detail::NoAxis,
          class X2 = detail::NoAxis, class X3 = detail::NoAxis, class X4 = detail::NoAxis,
          class X5 = detail::NoAxis, class X6 = detail::NoAxis, class X7 = detail::NoAxis>
auto slice(const A& array, X0 x0 = {}, X1 x1 = {}, X2 x2 = {}, X3 x3 = {}, X4 x4 = {}, X5 x5 = {},
           X6 x6 = {}, X7 x7 = {}, detail::Location location = detail::Location::current()) {
  return detail::slice_axes({"slice", location}, array, x0, x1, x2, x3, x4, x5, x6, x7);
}

// These work along the innermost axis, or the one given as in `take<0>(2, m)`. Counts are clamped
// to the extent.

/// The first `count` elements.
template <int Axis = detail::innermost, class Count, detail::ArrayLike A>
detail::AccLike<A> take(Count count, const A& array,
                        detail::Location location = detail::Location::current()) {
  return detail::AccLike<A>(detail::take({"take", location}, detail::expr_of(array),
                                         detail::resolve_axis<Axis, A::rank>(),
                                         detail::to_extent(count, detail::Excess::Saturate)));
}

/// All but the first `count` elements.
template <int Axis = detail::innermost, class Count, detail::ArrayLike A>
detail::AccLike<A> drop(Count count, const A& array,
                        detail::Location location = detail::Location::current()) {
  return detail::AccLike<A>(detail::drop({"drop", location}, detail::expr_of(array),
                                         detail::resolve_axis<Axis, A::rank>(),
                                         detail::to_index(count, detail::Excess::Saturate)));
}

/// `take(length, drop(start, array))`.
template <int Axis = detail::innermost, class Start, class Length, detail::ArrayLike A>
detail::AccLike<A> slit(Start start, Length length, const A& array,
                        detail::Location location = detail::Location::current()) {
  return weft::take<Axis>(length, weft::drop<Axis>(start, array, location), location);
}

/// All but the last element.
template <int Axis = detail::innermost, detail::ArrayLike A>
detail::AccLike<A> init(const A& array, detail::Location location = detail::Location::current()) {
  return detail::AccLike<A>(detail::init({"init", location}, detail::expr_of(array),
                                         detail::resolve_axis<Axis, A::rank>()));
}

/// All but the first element.
template <int Axis = detail::innermost, detail::ArrayLike A>
detail::AccLike<A> tail(const A& array, detail::Location location = detail::Location::current()) {
  return detail::AccLike<A>(detail::tail({"tail", location}, detail::expr_of(array),
                                         detail::resolve_axis<Axis, A::rank>()));
}

template <int Axis = detail::innermost, detail::ArrayLike A>
detail::AccLike<A> reverse(const A& array,
                           detail::Location location = detail::Location::current()) {
  return detail::AccLike<A>(detail::reverse({"reverse", location}, detail::expr_of(array),
                                            detail::resolve_axis<Axis, A::rank>()));
}

/// Moves the elements `places` on, or back if that is negative, and wraps them round.
template <int Axis = detail::innermost, class Places, detail::ArrayLike A>
detail::AccLike<A> roll(Places places, const A& array,
                        detail::Location location = detail::Location::current()) {
  static_assert(detail::is_integer_like<Places>,
                "weft: roll moves by an integer; for an array of rank 0, write the(a)");
  return detail::AccLike<A>(detail::roll({"roll", location}, detail::expr_of(array),
                                         detail::resolve_axis<Axis, A::rank>(),
                                         detail::lift(places).expr()));
}

/// Longer by `before` and `after`, filled as a stencil's `edge` says. A negative count is a
/// `ShapeError`, as is clamping, mirroring or wrapping an empty row.
template <int Axis = detail::innermost, class Before, class After, class Edge, detail::ArrayLike A>
detail::AccLike<A> pad(Before before, After after, const Edge& edge, const A& array,
                       detail::Location location = detail::Location::current()) {
  using namespace detail;
  constexpr int axis = resolve_axis<Axis, A::rank>();
  return AccLike<A>(detail::pad({"pad", location}, stencil_source(edge, array), axis,
                                to_index(before, Excess::ShapeError),
                                to_index(after, Excess::ShapeError)));
}

/// The arrays end to end; `ShapeError` unless their other extents are equal.
template <int Axis = detail::innermost, detail::ArrayLike A, detail::ArrayLike... More>
detail::AccLike<A> concat(const A& first, std::type_identity_t<detail::SecondPart<A>> second,
                          const More&... more) {
  using namespace detail;
  check_joinable<A, More...>();
  return AccLike<A>(detail::concat({"concat", second.location},
                                   {expr_of(first), second.expr, expr_of(more)...},
                                   resolve_axis<Axis, A::rank>()));
}

template <int Axis = detail::innermost, detail::ArrayLike A>
detail::AccLike<A> concat(const A& only, detail::Location location = detail::Location::current()) {
  return detail::AccLike<A>(detail::concat({"concat", location}, {detail::expr_of(only)},
                                           detail::resolve_axis<Axis, A::rank>()));
}

/// The arrays along a new first axis; `ShapeError` unless their shapes are equal.
template <detail::ArrayLike A, detail::ArrayLike... More>
auto stack(const A& first, std::type_identity_t<detail::SecondPart<A>> second,
           const More&... more) {
  using namespace detail;
  check_joinable<A, More...>();
  return AccOf<ElementOf<A>, A::rank + 1>(
      detail::stack({"stack", second.location}, {expr_of(first), second.expr, expr_of(more)...}));
}

template <detail::ArrayLike A>
auto stack(const A& only, detail::Location location = detail::Location::current()) {
  return detail::AccOf<detail::ElementOf<A>, A::rank + 1>(
      detail::stack({"stack", location}, {detail::expr_of(only)}));
}

} // namespace weft
