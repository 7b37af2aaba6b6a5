// The mean and the variance of the population, along the innermost axis or those given. Integers
// give `double`, and floats keep their type. An empty row gives NaN.
#pragma once

#include <type_traits>

#include <weft/fold.hpp>

namespace weft {
namespace detail {

using Statistic = ArrayExpr (*)(Origin, const ArrayExpr&, int axis);

template <int... Axes, ArrayLike A>
auto statistic(Origin origin, Statistic of_rows, const A& array) {
  using T = ElementOf<A>;
  using Rows = Reduced<A, Axes...>;
  static_assert(Number<T>, "weft: mean and variance take an array of real numbers");
  return AccOf<std::conditional_t<std::is_integral_v<T>, double, T>, Rows::rank - 1>(
      of_rows(origin, Rows(origin, array).array.expr(), Rows::axis));
}

} // namespace detail

template <int... Axes, detail::ArrayLike A>
auto mean(const A& array, detail::Location location = detail::Location::current()) {
  return detail::statistic<Axes...>({"mean", location}, detail::mean, array);
}

template <int... Axes, detail::ArrayLike A>
auto variance(const A& array, detail::Location location = detail::Location::current()) {
  return detail::statistic<Axes...>({"variance", location}, detail::variance, array);
}

template <detail::ArrayLike A>
auto mean_all(const A& array, detail::Location location = detail::Location::current()) {
  return detail::statistic({"mean_all", location}, detail::mean, flatten(array, location));
}

template <detail::ArrayLike A>
auto variance_all(const A& array, detail::Location location = detail::Location::current()) {
  return detail::statistic({"variance_all", location}, detail::variance, flatten(array, location));
}

} // namespace weft
