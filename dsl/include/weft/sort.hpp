// Sorting and selecting, in each row along the innermost axis or the one given as in `sort<0>(m)`.
// Sorts are ascending and stable. NaN comes last, and -0 and +0 count as equal.
#pragma once

#include <cstdint>
#include <tuple>
#include <type_traits>

#include <weft/acc.hpp>
#include <weft/cast.hpp>
#include <weft/detail/sort.hpp>
#include <weft/map.hpp>
#include <weft/segmented.hpp>

namespace weft {
namespace detail {

template <ArrayLike K>
ArrayExpr keys_expr(const K& keys) {
  static_assert(Number<ElementOf<K>>, "weft: the keys of a sort are bool, integers or floats; "
                                      "order tuples and structs with sort_by_key");
  return expr_of(keys);
}

template <ArrayLike K>
ArrayExpr key_vector(const K& keys) {
  static_assert(K::rank == 1, "weft: this takes a Vector of keys; flatten other ranks");
  return keys_expr(keys);
}

template <int Axis, ArrayLike K>
auto quantile_of(Origin origin, const Exp<double>& fraction, const K& keys) {
  using T = ElementOf<K>;
  return AccOf<std::conditional_t<std::is_integral_v<T>, double, T>, K::rank - 1>(
      detail::quantile(origin, fraction.expr(), keys_expr(keys), resolve_axis<Axis, K::rank>()));
}

} // namespace detail

template <int Axis = detail::innermost, detail::ArrayLike K>
detail::AccLike<K> sort(const K& keys, detail::Location location = detail::Location::current()) {
  constexpr int axis = detail::resolve_axis<Axis, K::rank>();
  return detail::AccLike<K>(
      detail::sort_together({"sort", location}, {detail::keys_expr(keys)}, axis).front());
}

/// A tuple: the sorted keys, and the values in the same order. Their shapes must be equal.
template <int Axis = detail::innermost, detail::ArrayLike K, detail::ArrayLike V>
std::tuple<detail::AccLike<K>, detail::AccLike<V>>
sort_by_key(const K& keys, const V& values,
            detail::Location location = detail::Location::current()) {
  static_assert(V::rank == K::rank, "weft: sort_by_key's keys and values have one rank");
  const detail::ArrayExprs sorted = detail::sort_together(
      {"sort_by_key", location}, {detail::keys_expr(keys), detail::expr_of(values)},
      detail::resolve_axis<Axis, K::rank>());
  return {detail::AccLike<K>(sorted[0]), detail::AccLike<V>(sorted[1])};
}

/// The positions in each row that sort it: for a vector, `gather(argsort(v), v)` is `sort(v)`.
template <int Axis = detail::innermost, detail::ArrayLike K>
detail::AccOf<std::int64_t, K::rank>
argsort(const K& keys, detail::Location location = detail::Location::current()) {
  return detail::AccOf<std::int64_t, K::rank>(detail::argsort(
      {"argsort", location}, detail::keys_expr(keys), detail::resolve_axis<Axis, K::rank>()));
}

/// Each segment by itself: `sum(lengths)` entries.
template <detail::ArrayLike K, detail::ArrayLike L>
detail::AccLike<K> sort_seg(const K& keys, const L& lengths,
                            detail::Location location = detail::Location::current()) {
  return detail::AccLike<K>(detail::sort_segments({"sort_seg", location}, detail::key_vector(keys),
                                                  detail::segments_expr(lengths)));
}

/// A tuple: the first `k` of a stable descending sort, in which NaN is greatest, and their
/// positions. `k` is clamped to the row's length.
template <int Axis = detail::innermost, class N, detail::ArrayLike K>
  requires(!detail::ArrayLike<N>)
std::tuple<detail::AccLike<K>, detail::AccOf<std::int64_t, K::rank>>
top_k(const N& k, const K& keys, detail::Location location = detail::Location::current()) {
  const detail::ArrayExprs top =
      detail::top_k({"top_k", location}, detail::to_extent(k, detail::Excess::Saturate),
                    detail::keys_expr(keys), detail::resolve_axis<Axis, K::rank>());
  return {detail::AccLike<K>(top[0]), detail::AccOf<std::int64_t, K::rank>(top[1])};
}

/// Interpolated linearly, as NumPy's; NaN if the row has one. Integers give `double`.
template <int Axis = detail::innermost, class Q, detail::ArrayLike K>
  requires(!detail::ArrayLike<Q>)
auto quantile(const Q& q, const K& keys, detail::Location location = detail::Location::current()) {
  if constexpr (detail::is_exp<Q>) {
    return detail::quantile_of<Axis>({"quantile", location}, cast<double>(q), keys);
  } else {
    return detail::quantile_of<Axis>({"quantile", location}, static_cast<double>(q), keys);
  }
}

template <int Axis = detail::innermost, detail::ArrayLike K>
auto median(const K& keys, detail::Location location = detail::Location::current()) {
  return detail::quantile_of<Axis>({"median", location}, 0.5, keys);
}

/// A tuple: the distinct values, ascending, and their counts. All NaNs are one value, as are ±0.
template <detail::ArrayLike K>
std::tuple<detail::AccLike<K>, Acc<Vector<std::int64_t>>>
unique(const K& keys, detail::Location location = detail::Location::current()) {
  const detail::ArrayExprs runs = detail::unique({"unique", location}, detail::key_vector(keys));
  return {detail::AccLike<K>(runs[0]), Acc<Vector<std::int64_t>>(runs[1])};
}

/// For each key, how many elements of the sorted vector `table` come strictly before it. `keys` is
/// an array, or a scalar, which gives an `Index`.
template <detail::ArrayLike K, class X>
auto search_sorted(const K& table, const X& keys,
                   detail::Location location = detail::Location::current()) {
  const auto search = [sorted = detail::key_vector(table)]<class Key>(const Key& key) {
    static_assert(
        !detail::is_exp<Key> || std::is_same_v<Key, Exp<detail::ElementOf<K>>>,
        "weft: search_sorted's keys must have the table's element type; use cast<T>(keys)");
    return Index(detail::count_before(sorted, detail::coerce<detail::ElementOf<K>>(key).expr()));
  };
  if constexpr (detail::ArrayLike<X>) {
    return detail::zip_arrays<false>({"search_sorted", location}, search, keys);
  } else {
    return search(keys);
  }
}

} // namespace weft
