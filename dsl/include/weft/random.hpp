// Random numbers. An element depends only on the seed and its row-major position, so they fuse.
#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <limits>
#include <type_traits>

#include <weft/cast.hpp>
#include <weft/detail/random.hpp>
#include <weft/fixed_array.hpp>

namespace weft {
namespace detail {

template <class T, class Seed, int R>
AccOf<T, R> random_array(Origin origin, Expr (*draw)(const Expr&, const Expr&, int),
                         const Seed& seed, const Shape<R>& extents) {
  static_assert(Real<T>, "weft: random numbers are float, double or Half; for integers, scale and "
                         "cast them, or use philox");
  static_assert(is_integer_like<Seed>, "weft: a seed must be an integer");
  const Space space = checked_space(origin, extents.exprs());
  const Exp<std::conditional_t<is_half<T>, float, T>> value(
      draw(cast<std::uint64_t>(seed).expr(), position_in(space), std::numeric_limits<T>::digits));
  return array_of<R>(origin, space, cast<T>(value));
}

} // namespace detail

/// Uniform in [0, 1), with the same bits on every back end.
template <class T, class Seed, int R>
Acc<Array<T, R>> random_uniform(Seed seed, const Shape<R>& extents,
                                detail::Location location = detail::Location::current()) {
  return detail::random_array<T>({"random_uniform", location}, detail::uniform_at, seed, extents);
}

/// Normal, with mean 0 and variance 1.
template <class T, class Seed, int R>
Acc<Array<T, R>> random_normal(Seed seed, const Shape<R>& extents,
                               detail::Location location = detail::Location::current()) {
  return detail::random_array<T>({"random_normal", location}, detail::normal_at, seed, extents);
}

/// The block function of Philox4x32-10: 128 random bits for each counter and key.
/// It is a template only so that a program that does not call it does not pay to compile it.
template <std::same_as<std::uint32_t> Word = std::uint32_t>
Exp<std::array<Word, 4>> philox(const std::type_identity_t<Exp<std::array<Word, 4>>>& counter,
                                const std::type_identity_t<Exp<std::array<Word, 2>>>& key) {
  return detail::from_leaves<std::array<Word, 4>>(
      detail::philox(detail::leaves_of(counter), detail::leaves_of(key)));
}

} // namespace weft
