// Making arrays, and mapping functions over them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <tuple>
#include <type_traits>
#include <utility>

#include <weft/acc.hpp>
#include <weft/operators.hpp>

namespace weft {
namespace detail {

template <bool WithIndex, class F, class... T, int... R>
auto zip_arrays(Origin origin, F& f, const Acc<Array<T, R>>&... arrays) {
  constexpr int rank = highest_rank<R...>;
  static_assert(((R == rank) && ...), "weft: zipped arrays must have equal ranks");
  const Space space = common_space({arrays.expr()...});
  if constexpr (WithIndex) {
    return array_of<rank>(origin, space,
                          call_at<rank>(f, space.index, element_in(space, arrays)...));
  } else {
    static_assert(std::is_invocable_v<F&, Exp<T>...>,
                  "weft: a mapped function takes an Exp of each array's element type");
    return array_of<rank>(origin, space, detail::trace(f, element_in(space, arrays)...));
  }
}

} // namespace detail

/// The array with `f(i…)` at each index.
template <int R, class F>
auto generate(const Shape<R>& extents, F f,
              detail::Location location = detail::Location::current()) {
  const detail::Origin origin{"generate", location};
  const detail::Space space = detail::checked_space(origin, extents.exprs());
  return detail::array_of<R>(origin, space, detail::call_at<R>(f, space.index));
}

template <int R, class X>
auto fill(const Shape<R>& extents, const X& value,
          detail::Location location = detail::Location::current()) {
  const detail::Origin origin{"fill", location};
  return detail::array_of<R>(origin, detail::checked_space(origin, extents.exprs()), value);
}

/// The rank-0 array that holds `value`.
template <class X>
auto unit(const X& value, detail::Location location = detail::Location::current()) {
  return detail::array_of<0>({"unit", location}, {}, value);
}

/// `first + k * step` at row-major position `k`.
template <class T = std::int64_t, int R, class First = int, class Step = int>
Acc<Array<T, R>> iota(const Shape<R>& extents, const First& first = 0, const Step& step = 1,
                      detail::Location location = detail::Location::current()) {
  const detail::Origin origin{"iota", location};
  const detail::Space space = detail::checked_space(origin, extents.exprs());
  const Exp<T> position = cast<T>(Index(detail::position_in(space)));
  return detail::array_of<R>(origin, space,
                             detail::coerce<T>(first) + position * detail::coerce<T>(step));
}

/// `f(x)` for each element.
template <class F, detail::ArrayLike A>
auto map(F f, const A& array, detail::Location location = detail::Location::current()) {
  return detail::zip_arrays<false>({"map", location}, f, Acc(array));
}

/// `f(i…, x)` for each element.
template <class F, detail::ArrayLike A>
auto imap(F f, const A& array, detail::Location location = detail::Location::current()) {
  return detail::zip_arrays<true>({"imap", location}, f, Acc(array));
}

/// `f(x, y, …)` over arrays of equal rank; the shape is their per-axis minimum.
template <class F, detail::ArrayLike... A>
  requires(sizeof...(A) != 2)
auto zip_with(F f, const A&... arrays) {
  return detail::zip_arrays<false>({"zip_with"}, f, Acc(arrays)...);
}

template <class F, detail::ArrayLike A, detail::ArrayLike B>
auto zip_with(F f, const A& a, const B& b,
              detail::Location location = detail::Location::current()) {
  return detail::zip_arrays<false>({"zip_with", location}, f, Acc(a), Acc(b));
}

/// `f(i…, x, y, …)`, otherwise as `zip_with`.
template <class F, detail::ArrayLike... A>
  requires(sizeof...(A) != 2)
auto izip_with(F f, const A&... arrays) {
  return detail::zip_arrays<true>({"izip_with"}, f, Acc(arrays)...);
}

template <class F, detail::ArrayLike A, detail::ArrayLike B>
auto izip_with(F f, const A& a, const B& b,
               detail::Location location = detail::Location::current()) {
  return detail::zip_arrays<true>({"izip_with", location}, f, Acc(a), Acc(b));
}

/// An array of tuples.
template <detail::ArrayLike... A>
auto zip(const A&... arrays) {
  auto as_tuple = [](const auto&... each) { return std::make_tuple(each...); };
  return detail::zip_arrays<false>({"zip"}, as_tuple, Acc(arrays)...);
}

/// A `std::tuple` of arrays, one for each field of a tuple or struct.
template <detail::ArrayLike A>
auto unzip(const A& array, detail::Location location = detail::Location::current()) {
  using T = detail::ElementOf<A>;
  static_assert(detail::Composite<T>, "weft: unzip takes an array of tuples or structs");
  const Acc source(array);
  const auto field = [&]<std::size_t K>(std::integral_constant<std::size_t, K>) {
    auto pick = [](const Exp<T>& element) { return std::get<K>(element.weft_fields()); };
    return detail::zip_arrays<false>({"unzip", location}, pick, source);
  };
  return [&]<std::size_t... K>(std::index_sequence<K...>) {
    return std::make_tuple(field(std::integral_constant<std::size_t, K>{})...);
  }(std::make_index_sequence<std::tuple_size_v<typename detail::Record<T>::Fields>>{});
}

} // namespace weft
