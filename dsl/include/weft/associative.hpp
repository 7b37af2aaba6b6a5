// Folds, scans and `permute` give the result of a plain loop for any function. They work in
// parallel within a row only if the function is associative, which Weft finds out by trying it.
#pragma once

#include <utility>

#include <weft/acc.hpp>
#include <weft/detail/algorithms.hpp>

namespace weft {
namespace detail {

template <class F>
struct Associative {
  F f;

  template <class Left, class Right>
  auto operator()(Left left, Right right) -> decltype(f(std::move(left), std::move(right))) {
    return f(std::move(left), std::move(right));
  }
};

template <class F>
inline constexpr bool is_promised_associative = false;
template <class F>
inline constexpr bool is_promised_associative<Associative<F>> = true;

/// The result refers to `f`.
template <int Axis, ArrayLike A, class F>
Accumulation accumulation(From from, F& f) {
  const auto combine = [&f](const Exprs& left, const Exprs& right) {
    return detail::combine_leaves<ElementOf<A>>(f, left, right);
  };
  return {resolve_axis<Axis, A::rank>(), from, combine, {}, is_promised_associative<F>};
}

template <int Axis, ArrayLike A, class F, class Seed>
Accumulation accumulation(From from, F& f, const Seed& seed) {
  Accumulation how = detail::accumulation<Axis, A>(from, f);
  how.seed = leaves_of(coerce<ElementOf<A>>(seed));
  return how;
}

} // namespace detail

/// Promises that `f` is associative on the values that it will get and, for `permute`, commutative
/// too. Weft then brackets it freely, without trying it.
template <class F>
detail::Associative<F> associative(F f) {
  return {std::move(f)};
}

} // namespace weft
