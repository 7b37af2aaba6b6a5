// Changing part of an array: `a.at(spec…).set(b)`. The result is a new array, and `a` stays as it
// is. If nothing else needs `a`, its memory is reused, and the update costs only what it changes.
#pragma once

#include <functional>
#include <type_traits>

#include <weft/acc.hpp>
#include <weft/views.hpp>

namespace weft::detail {

/// What `Acc::at` returns. In each method, `values` is a scalar, or an array whose shape is that of
/// the part's last axes, or else a `ShapeError`.
template <class A, class... Spec>
class Selection {
  static_assert(sizeof...(Spec) == A::rank, "weft: at needs one argument for each axis");
  using T = ElementOf<A>;

public:
  Selection(const A& array, const Spec&... spec)
      : array_(array.expr()), choices_{slice_choice(spec)...} {}

  template <class V>
  [[nodiscard]] A set(const V& values, Location location = Location::current()) const {
    return combined({"at", location}, keep_left(leaf_types<T>()), values);
  }

  template <class V>
  [[nodiscard]] A add(const V& values, Location location = Location::current()) const {
    return combine(std::plus{}, values, location);
  }

  /// Each element becomes `f(value, element)`.
  template <class F, class V>
  [[nodiscard]] A combine(F f, const V& values, Location location = Location::current()) const {
    return combined({"at", location}, trace_combiner<T>(f), values);
  }

private:
  template <class V>
  [[nodiscard]] A combined(Origin origin, const Combiner& combiner, const V& values) const {
    if constexpr (ArrayLike<V>) {
      static_assert(std::is_same_v<ElementOf<V>, T>,
                    "weft: the new values must have the array's element type; use cast<T>(b)");
      static_assert(V::rank <= A::rank - (int{is_integer_like<Spec>} + ... + 0),
                    "weft: the new values have more axes than the part that at names");
      return A(detail::update(origin, array_, choices_, expr_of(values), combiner));
    } else {
      return combined(origin, combiner, array_of<0>(origin, {}, coerce<T>(values)));
    }
  }

  ArrayExpr array_;
  AxisChoices choices_;
};

} // namespace weft::detail
