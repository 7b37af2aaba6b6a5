// Changing the type of an `Exp` or, element by element, of an array.
#pragma once

#include <type_traits>

#include <weft/detail/promote.hpp>

namespace weft {

/// Converts the value. Float to integer truncates and saturates, and NaN gives 0.
template <class T, class X>
  requires(!detail::ArrayLike<X>)
auto cast(const X& x) {
  if constexpr (detail::is_complex<T> && detail::is_complex<X>) {
    using Part = typename T::value_type;
    return Exp<T>(cast<Part>(x.real()), cast<Part>(x.imag()));
  } else if constexpr (detail::is_complex<T>) {
    return Exp<T>(cast<typename T::value_type>(x));
  } else {
    static_assert(detail::Number<T> && detail::Number<detail::ValueOf<X>>,
                  "weft: cast converts between primitive types");
    return Exp<T>(detail::operand<T>(detail::lift(x)));
  }
}

/// Reads the same bits as another type of the same size.
template <class T, class X>
  requires detail::is_exp<X>
auto bit_cast(const X& x) {
  using From = detail::NumberOf<X>;
  static_assert(detail::Number<T> && !std::is_same_v<T, bool> && sizeof(T) == sizeof(From),
                "weft: bit_cast gives an integer or floating type of its operand's size");
  return Exp<T>(detail::reinterpret(detail::leaf_type<T>, x.expr()));
}

namespace detail {

template <class T, class A>
auto cast_each(Origin origin, const A& array) {
  return detail::elementwise(origin, [](const auto& each) { return cast<T>(each); }, array);
}

} // namespace detail

template <class T, detail::ArrayLike A>
auto cast(const A& array, detail::Location location = detail::Location::current()) {
  return detail::cast_each<T>({"cast", location}, array);
}

template <class T, detail::ArrayLike A>
auto bit_cast(const A& array, detail::Location location = detail::Location::current()) {
  return detail::elementwise(
      {"bit_cast", location}, [](const auto& each) { return bit_cast<T>(each); }, array);
}

} // namespace weft
