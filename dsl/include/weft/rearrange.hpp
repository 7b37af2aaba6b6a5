// Operations in which each element of the result reads one element of the source.
#pragma once

#include <weft/acc.hpp>
#include <weft/detail/views.hpp>

namespace weft {

/// `out(i…) = array(f(i…))`.
template <int R, class F, detail::ArrayLike A>
auto backpermute(const Shape<R>& extents, F f, const A& array,
                 detail::Location location = detail::Location::current()) {
  const detail::Origin origin{"backpermute", location};
  const detail::Space space = detail::checked_space(origin, extents.exprs());
  const detail::Exprs source = detail::to_indices<A::rank>(detail::call_at<R>(f, space.index));
  return detail::AccOf<detail::ElementOf<A>, R>(
      detail::generate(origin, space, detail::read(origin, detail::expr_of(array), source)));
}

/// `out(i…, j…) = array(indices(i…), j…)`.
template <detail::ArrayLike K, detail::ArrayLike A>
auto gather(const K& indices, const A& array,
            detail::Location location = detail::Location::current()) {
  static_assert(A::rank > 0, "weft: gather picks along the first axis, and a Scalar has none");
  static_assert(detail::Integer<detail::ElementOf<K>>,
                "weft: an index, extent or count must be an integer");
  return detail::AccOf<detail::ElementOf<A>, K::rank + A::rank - 1>(
      detail::gather({"gather", location}, detail::expr_of(indices), detail::expr_of(array)));
}

/// The same elements in row-major order; `ShapeError` unless the sizes are equal.
template <int R, detail::ArrayLike A>
auto reshape(const Shape<R>& extents, const A& array,
             detail::Location location = detail::Location::current()) {
  return detail::AccOf<detail::ElementOf<A>, R>(
      detail::reshape({"reshape", location}, extents.exprs(), detail::expr_of(array)));
}

template <detail::ArrayLike A>
auto flatten(const A& array, detail::Location location = detail::Location::current()) {
  return detail::AccOf<detail::ElementOf<A>, 1>(
      detail::flatten({"flatten", location}, detail::expr_of(array)));
}

/// Swaps the two named axes.
template <int Axis, int OtherAxis, detail::ArrayLike A>
detail::AccLike<A> transpose(const A& array,
                             detail::Location location = detail::Location::current()) {
  return detail::AccLike<A>(detail::transpose({"transpose", location}, detail::expr_of(array),
                                              detail::resolve_axis<Axis, A::rank>(),
                                              detail::resolve_axis<OtherAxis, A::rank>()));
}

/// Swaps the last two axes.
template <detail::ArrayLike A>
detail::AccLike<A> transpose(const A& array,
                             detail::Location location = detail::Location::current()) {
  static_assert(A::rank >= 2, "weft: transpose needs an array of rank 2 or more");
  return transpose<A::rank - 2, A::rank - 1>(array, location);
}

} // namespace weft
