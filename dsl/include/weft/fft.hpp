// Discrete Fourier transforms of any length, with NumPy's sign and scale. Each works along the
// innermost axis, or the one given as in `fft<0>(m)`.
#pragma once

#include <complex>

#include <weft/linalg.hpp>

namespace weft {
namespace detail {

template <class T>
struct Spectrum {
  static_assert(Floating<T>, "weft: a Fourier transform takes float, double or std::complex "
                             "elements; convert with cast<T>(a)");
  using type = std::complex<T>;
};
template <class T>
struct Spectrum<std::complex<T>> : Spectrum<T> {};

template <class A>
using SpectrumOf = AccOf<typename Spectrum<ElementOf<A>>::type, A::rank>;

template <int Axis, class A>
auto transform_axis(Origin origin, Direction direction, const A& array) {
  constexpr int axis = resolve_axis<Axis, A::rank>();
  return SpectrumOf<A>(detail::fft(origin, direction, expr_of(array), axis, axis + 1));
}

} // namespace detail

template <int Axis = detail::innermost, detail::NumericArray A>
auto fft(const A& array, detail::Location location = detail::Location::current()) {
  return detail::transform_axis<Axis>({"fft", location}, detail::Direction::Forward, array);
}

template <int Axis = detail::innermost, detail::NumericArray A>
auto ifft(const A& array, detail::Location location = detail::Location::current()) {
  return detail::transform_axis<Axis>({"ifft", location}, detail::Direction::Inverse, array);
}

template <detail::NumericArray A>
auto fft_all(const A& array, detail::Location location = detail::Location::current()) {
  return detail::SpectrumOf<A>(detail::fft({"fft_all", location}, detail::Direction::Forward,
                                           detail::expr_of(array), 0, A::rank));
}

template <detail::NumericArray A>
auto ifft_all(const A& array, detail::Location location = detail::Location::current()) {
  return detail::SpectrumOf<A>(detail::fft({"ifft_all", location}, detail::Direction::Inverse,
                                           detail::expr_of(array), 0, A::rank));
}

/// The first `n / 2 + 1` entries of the transform of `n` reals.
template <int Axis = detail::innermost, detail::NumericArray A>
auto rfft(const A& reals, detail::Location location = detail::Location::current()) {
  static_assert(!detail::is_complex<detail::ElementOf<A>>, "weft: rfft takes reals; use fft");
  constexpr int axis = detail::resolve_axis<Axis, A::rank>();
  return detail::SpectrumOf<A>(detail::rfft({"rfft", location}, detail::expr_of(reals), axis));
}

/// Back to `length` reals. The imaginary parts that must be zero are ignored.
template <int Axis = detail::innermost, class N, detail::NumericArray A>
  requires(!detail::ArrayLike<N>)
auto irfft(const N& length, const A& array,
           detail::Location location = detail::Location::current()) {
  using Real = typename detail::SpectrumOf<A>::value_type::value_type;
  constexpr int axis = detail::resolve_axis<Axis, A::rank>();
  return detail::AccOf<Real, A::rank>(
      detail::irfft({"irfft", location}, detail::to_extent(length), detail::expr_of(array), axis));
}

} // namespace weft
