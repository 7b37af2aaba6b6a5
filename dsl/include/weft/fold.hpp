// Reductions. Each works along the innermost axis, or the one given as in `sum<0>(m)`.
// Those that take no function also work along several at once, as in `sum<1, 2>(a)`.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <tuple>
#include <type_traits>
#include <utility>

#include <weft/associative.hpp>
#include <weft/detail/sum.hpp>
#include <weft/map.hpp>
#include <weft/math.hpp>
#include <weft/rearrange.hpp>

namespace weft {
namespace detail {

template <int Axis, class T, int R>
auto fold_axis(Origin origin, const Acc<Array<T, R>>& array, Combiner combine, Exprs seed) {
  constexpr int axis = resolve_axis<Axis, R>();
  return AccOf<T, R - 1>(fold(origin, array.expr(), axis, std::move(combine), std::move(seed)));
}

/// An array in which the axes to reduce have become one.
template <class A, int... Axes>
struct Reduced {
  static constexpr unsigned axes = ((1U << resolve_axis<Axes, A::rank>()) | ...);
  static_assert(std::popcount(axes) == sizeof...(Axes), "weft: each axis is reduced only once");
  static constexpr int rank = A::rank + 1 - std::popcount(axes);
  static constexpr int axis = std::bit_width(axes) - std::popcount(axes);

  Reduced(Origin origin, const A& whole) : array(merge_axes(origin, expr_of(whole), axes)) {}

  AccOf<ElementOf<A>, rank> array;
};
template <class A>
struct Reduced<A> : Reduced<A, innermost> {
  using Reduced<A, innermost>::Reduced;
};

template <int Axis, ArrayLike A, class F, class... Seed>
auto fold_with(Origin origin, F& f, const A& array, const Seed&... seed) {
  const Accumulation how = detail::accumulation<Axis, A>(From::Left, f, seed...);
  return AccOf<ElementOf<A>, A::rank - 1>(fold_rows(origin, how, expr_of(array)));
}

template <int... Axes, ArrayLike A, class F>
auto fold_extreme(Origin origin, F& pick, const A& array) {
  using Rows = Reduced<A, Axes...>;
  return fold_axis<Rows::axis>(origin, Rows(origin, array).array,
                               trace_combiner<ElementOf<A>>(pick), {});
}

/// What `sum` and `product` return.
template <class T>
struct Accumulator {
  using type = std::conditional_t<std::is_integral_v<T> && sizeof(T) < 4, std::int64_t, T>;
};
template <class... F>
struct Accumulator<std::tuple<F...>> {
  using type = std::tuple<typename Accumulator<F>::type...>;
};

template <class T, std::size_t N>
struct Accumulator<std::array<T, N>> {
  using type = std::array<typename Accumulator<T>::type, N>;
};

template <class T, int R>
auto widened(Origin origin, const Acc<Array<T, R>>& array) {
  using Wide = typename Accumulator<T>::type;
  if constexpr (std::is_same_v<Wide, T>) {
    return array;
  } else {
    return AccOf<Wide, R>(convert_leaves(origin, array.expr(), leaf_types<Wide>()));
  }
}

template <int Axis, class T, int R>
auto add_up(Origin origin, const Acc<Array<T, R>>& array) {
  using Wide = typename Accumulator<T>::type;
  constexpr int axis = resolve_axis<Axis, R>(); // First, so that its message is the first error.
  return AccOf<Wide, R - 1>(detail::sum(origin, array.expr(), axis, leaf_types<Wide>()));
}

} // namespace detail

/// `f(…f(f(seed, x0), x1)…, xn)` for each row. `seed` is used exactly once, and need not be
/// neutral.
template <int Axis = detail::innermost, class F, class Seed, detail::ArrayLike A>
auto fold(F f, const Seed& seed, const A& array,
          detail::Location location = detail::Location::current()) {
  return detail::fold_with<Axis>({"fold", location}, f, array, seed);
}

/// `fold` from the first element, with no seed; an empty row is a `ShapeError`.
template <int Axis = detail::innermost, class F, detail::ArrayLike A>
auto fold1(F f, const A& array, detail::Location location = detail::Location::current()) {
  return detail::fold_with<Axis>({"fold1", location}, f, array);
}

template <class F, class Seed, detail::ArrayLike A>
auto fold_all(F f, const Seed& seed, const A& array,
              detail::Location location = detail::Location::current()) {
  return detail::fold_with<0>({"fold_all", location}, f, flatten(array, location), seed);
}

template <class F, detail::ArrayLike A>
auto fold1_all(F f, const A& array, detail::Location location = detail::Location::current()) {
  return detail::fold_with<0>({"fold1_all", location}, f, flatten(array, location));
}

/// Adds tuples and structs field by field, `bool` and small integers as `std::int64_t`, and `Half`s
/// as `float`s, rounding once. A total that an `int` or a smaller field cannot hold is an
/// `ArithmeticError`.
template <int... Axes, detail::ArrayLike A>
auto sum(const A& array, detail::Location location = detail::Location::current()) {
  using Rows = detail::Reduced<A, Axes...>;
  const detail::Origin origin{"sum", location};
  return detail::add_up<Rows::axis>(origin, Rows(origin, array).array);
}

template <detail::ArrayLike A>
auto sum_all(const A& array, detail::Location location = detail::Location::current()) {
  return detail::add_up<0>({"sum_all", location}, flatten(array, location));
}

/// Multiplies `bool` and small integers as `std::int64_t`, and `Half`s as `float`s, rounding once.
template <int... Axes, detail::ArrayLike A>
auto product(const A& array, detail::Location location = detail::Location::current()) {
  using T = typename detail::Accumulator<detail::ElementOf<A>>::type;
  const detail::Origin origin{"product", location};
  if constexpr (detail::is_half<T>) {
    return detail::cast_each<Half>(
        origin, weft::product<Axes...>(detail::cast_each<float>(origin, array), location));
  } else {
    std::multiplies<> multiply;
    using Rows = detail::Reduced<A, Axes...>;
    return detail::fold_axis<Rows::axis>(origin, detail::widened(origin, Rows(origin, array).array),
                                         detail::trace_combiner<T>(multiply),
                                         detail::leaves_of(Exp<T>(T(1))));
  }
}

/// NaN if any element is; an empty row is a `ShapeError`.
template <int... Axes, detail::ArrayLike A>
auto minimum(const A& array, detail::Location location = detail::Location::current()) {
  return detail::fold_extreme<Axes...>({"minimum", location}, op::min, array);
}

/// NaN if any element is; an empty row is a `ShapeError`.
template <int... Axes, detail::ArrayLike A>
auto maximum(const A& array, detail::Location location = detail::Location::current()) {
  return detail::fold_extreme<Axes...>({"maximum", location}, op::max, array);
}

template <detail::ArrayLike A>
auto minimum_all(const A& array, detail::Location location = detail::Location::current()) {
  return detail::fold_extreme({"minimum_all", location}, op::min, flatten(array, location));
}

template <detail::ArrayLike A>
auto maximum_all(const A& array, detail::Location location = detail::Location::current()) {
  return detail::fold_extreme({"maximum_all", location}, op::max, flatten(array, location));
}

} // namespace weft
