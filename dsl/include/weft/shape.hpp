// Shapes and indices in scalar code, and the functions that map one index to another.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <tuple>
#include <type_traits>
#include <utility>

#include <weft/exp.hpp>

namespace weft {

/// `R` values of type `Index`: the extents of an array, or an index into one.
template <int R>
class Shape {
  static_assert(0 <= R && R <= detail::max_rank, "weft: an array's rank is 0 to 8");

public:
  static constexpr int rank = R;

  explicit Shape(detail::Exprs exprs) : exprs_(std::move(exprs)) {}

  Shape(const Shape&) = default;
  Shape& operator=(const Shape&) & = default;
  template <class = detail::NotAVariable>
  void operator=(const Shape&) const& = delete; // weft: not a variable; use at(...).set or where

  Index operator[](std::int64_t axis) const {
    return Index(exprs()[detail::checked_axis(axis, R)]);
  }

  template <std::size_t K>
  [[nodiscard]] Index get() const {
    return Index(exprs()[K]);
  }

  [[nodiscard]] const detail::Exprs& exprs() const { return exprs_.read(); }

private:
  detail::HostVariable<detail::Exprs> exprs_;
};

namespace detail {

template <class X>
Expr to_extent(const X& extent, Excess excess = Excess::ShapeError) {
  if constexpr (Integer<X>) {
    if (!exceeds_index(extent)) return host_extent(static_cast<std::int64_t>(extent));
  }
  return to_index(extent, excess);
}

template <class X>
inline constexpr bool is_shape = false;
template <int R>
inline constexpr bool is_shape<Shape<R>> = true;

/// The result of an index function, as an index into an array of rank `R`.
template <int R, class X>
Exprs to_indices(const X& index) {
  if constexpr (is_shape<X>) {
    static_assert(X::rank == R, "weft: this index has another rank than the array it points into");
    return index.exprs();
  } else {
    static_assert(R == 1, "weft: an index into an array whose rank is not 1 is built with ix(…)");
    return {to_index(index)};
  }
}

template <std::size_t>
using IndexFor = Index;

/// Calls `f` with one `Index` for each axis, and then with `rest`.
template <int R, class F, class... Rest>
auto call_at(F& f, const Exprs& index, const Rest&... rest) {
  return [&]<std::size_t... K>(std::index_sequence<K...>) {
    static_assert(std::is_invocable_v<F&, IndexFor<K>..., Rest...>,
                  "weft: an index function takes one Index for each axis, and then an Exp of each "
                  "array's element type");
    return detail::trace(f, Index(index[K])..., rest...);
  }(std::make_index_sequence<R>{});
}

} // namespace detail

/// A shape from host integers and integer `Exp`s.
template <class... X>
Shape<sizeof...(X)> shape(X... extents) {
  return Shape<sizeof...(X)>(detail::Exprs{detail::to_extent(extents)...});
}

template <std::size_t R>
Shape<R> shape(const std::array<std::int64_t, R>& extents) {
  return std::apply([](auto... each) { return shape(each...); }, extents);
}

/// An index from host integers and integer `Exp`s.
template <class... X>
Shape<sizeof...(X)> ix(X... index) {
  return Shape<sizeof...(X)>(detail::Exprs{detail::to_index(index)...});
}

} // namespace weft

template <int R>
struct std::tuple_size<weft::Shape<R>> : std::integral_constant<std::size_t, R> {};

template <std::size_t K, int R>
struct std::tuple_element<K, weft::Shape<R>> {
  using type = weft::Index;
};
