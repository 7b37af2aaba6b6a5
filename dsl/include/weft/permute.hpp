// Operations in which each element of the source chooses its place in the result.
#pragma once

#include <optional>
#include <type_traits>
#include <utility>

#include <weft/associative.hpp>
#include <weft/detail/derived.hpp>
#include <weft/optional.hpp>

namespace weft {

/// A `permute` target that may be dropped; see `only_if`.
template <int R>
struct Target {
  Exp<bool> keep;
  Shape<R> index;
};

namespace detail {

template <class X>
inline constexpr bool is_target = false;
template <int R>
inline constexpr bool is_target<Target<R>> = true;

template <class X>
auto to_target(const X& target) {
  if constexpr (is_target<X>) {
    return target;
  } else if constexpr (is_shape<X>) {
    return Target<X::rank>{Exp<bool>(literal(Type::Bool, 1)), target};
  } else {
    return to_target(ix(target));
  }
}

template <class K>
Target<1> to_target(const Exp<std::optional<K>>& position) {
  const auto& [has_value, payload] = position.weft_fields();
  return {has_value, ix(payload)};
}

template <class T, int R, class X>
Acc<Array<T, R>> permute_to(Origin origin, const Acc<Array<T, R>>& defaults, const Space& space,
                            const Exp<T>& element, const X& where, Combiner combine,
                            bool is_associative) {
  const auto target = to_target(where);
  return Acc<Array<T, R>>(permute_with(origin, defaults.expr(), space, leaves_of(element),
                                       target.keep.expr(), to_indices<R>(target.index),
                                       std::move(combine), is_associative));
}

template <class K, int IndexRank, class T, int R, class V>
Acc<Array<T, R>> scatter(Origin origin, Combiner combine, bool is_associative,
                         const Acc<Array<K, IndexRank>>& indices, const Acc<Array<T, R>>& defaults,
                         const V& values) {
  static_assert(R == 1, "weft: scatter writes to a Vector; for other ranks use permute");
  if constexpr (ArrayLike<V>) {
    static_assert(std::is_same_v<ElementOf<V>, T>,
                  "weft: scatter's values and defaults must have the same element type");
    static_assert(V::rank == IndexRank || V::rank == 0,
                  "weft: scatter's indices and values must have equal ranks");
    const Acc source(values);
    const Space space = V::rank == 0 ? common_space({indices.expr()})
                                     : common_space({indices.expr(), source.expr()});
    return permute_to(origin, defaults, space, element_in(space, source),
                      element_in(space, indices), std::move(combine), is_associative);
  } else {
    const Space space = common_space({indices.expr()});
    return permute_to(origin, defaults, space, coerce<T>(values), element_in(space, indices),
                      std::move(combine), is_associative);
  }
}

} // namespace detail

/// As a `permute` target: drops the element unless `condition` holds, and only then needs `target`.
template <class C, class X>
auto only_if(const C& condition, const X& target) {
  auto guarded = detail::to_target(target);
  guarded.keep =
      Exp<bool>(detail::derived::logical_and(detail::to_condition(condition), guarded.keep.expr()));
  return guarded;
}

/// Starts from `defaults`; each element of `array` does `out(t) = f(element, out(t))` at
/// `t = target(i…)`, in any order.
template <class F, detail::ArrayLike D, class TargetFunction, detail::ArrayLike A>
detail::AccLike<D> permute(F f, const D& defaults, TargetFunction target, const A& array,
                           detail::Location location = detail::Location::current()) {
  using T = detail::ElementOf<D>;
  static_assert(std::is_same_v<T, detail::ElementOf<A>>,
                "weft: permute's source and defaults must have the same element type");
  const Acc source(array);
  const detail::Space space = detail::common_space({source.expr()});
  return detail::permute_to({"permute", location}, Acc(defaults), space,
                            detail::element_in(space, source),
                            detail::call_at<A::rank>(target, space.index),
                            detail::trace_combiner<T>(f), detail::is_promised_associative<F>);
}

/// Starts from `defaults` and writes `values(k)` at `indices(k)`, for as many pairs as the shorter
/// has. Of colliding elements one wins, whole. An empty `std::optional` index drops its value.
template <detail::ArrayLike K, detail::ArrayLike D, class V>
detail::AccLike<D> scatter(const K& indices, const D& defaults, const V& values,
                           detail::Location location = detail::Location::current()) {
  return detail::scatter({"scatter", location},
                         detail::keep_left(detail::leaf_types<detail::ElementOf<D>>()), true,
                         Acc(indices), Acc(defaults), values);
}

/// Combines with `f` instead, as `permute` does. `values` may be a scalar.
template <class F, detail::ArrayLike K, detail::ArrayLike D, class V>
  requires(!detail::ArrayLike<F>)
detail::AccLike<D> scatter(F f, const K& indices, const D& defaults, const V& values,
                           detail::Location location = detail::Location::current()) {
  return detail::scatter({"scatter", location}, detail::trace_combiner<detail::ElementOf<D>>(f),
                         detail::is_promised_associative<F>, Acc(indices), Acc(defaults), values);
}

} // namespace weft
