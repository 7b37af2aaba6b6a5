// Sorting: ascending and stable. NaN comes last, and -0 and +0 count as equal.
#pragma once

#include <cstdint>
#include <tuple>

#include <weft/acc.hpp>
#include <weft/detail/algorithms.hpp>
#include <weft/map.hpp>

namespace weft {
namespace detail {

/// Primitives that order as the keys do.
template <ArrayLike K>
ArrayExpr keys_expr(const K& keys) {
  static_assert(K::rank == 1, "weft: sorting takes a Vector; flatten other ranks");
  static_assert(Number<ElementOf<K>>, "weft: the keys of a sort are bool, integers or floats; "
                                      "order tuples and structs with sort_by_key");
  return expr_of(keys);
}

} // namespace detail

template <detail::ArrayLike K>
detail::AccLike<K> sort(const K& keys, detail::Location location = detail::Location::current()) {
  return detail::AccLike<K>(
      detail::sort_together({"sort", location}, {detail::keys_expr(keys)}).front());
}

/// A tuple: the sorted keys, and the values in the same order. Their lengths must be equal.
template <detail::ArrayLike K, detail::ArrayLike V>
std::tuple<detail::AccLike<K>, detail::AccLike<V>>
sort_by_key(const K& keys, const V& values,
            detail::Location location = detail::Location::current()) {
  static_assert(V::rank == 1, "weft: sorting takes a Vector; flatten other ranks");
  const detail::ArrayExprs sorted = detail::sort_together(
      {"sort_by_key", location}, {detail::keys_expr(keys), detail::expr_of(values)});
  return {detail::AccLike<K>(sorted[0]), detail::AccLike<V>(sorted[1])};
}

/// The positions that sort: `gather(argsort(v), v)` is `sort(v)`.
template <detail::ArrayLike K>
Acc<Vector<std::int64_t>> argsort(const K& keys,
                                  detail::Location location = detail::Location::current()) {
  const detail::Origin origin{"argsort", location};
  return Acc<Vector<std::int64_t>>(detail::argsort(origin, detail::keys_expr(keys)));
}

/// For each key, how many elements of the sorted vector `table` come strictly before it. `keys` is
/// an array, or a scalar, which gives an `Index`.
template <detail::ArrayLike K, class X>
auto search_sorted(const K& table, const X& keys,
                   detail::Location location = detail::Location::current()) {
  const auto search = [sorted = detail::keys_expr(table)]<class Key>(const Key& key) {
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
