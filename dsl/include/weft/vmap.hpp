// A function of one row, applied to all rows at once.
#pragma once

#include <tuple>
#include <type_traits>

#include <boost/preprocessor/repetition/enum_params.hpp>
#include <boost/preprocessor/repetition/repeat_from_to.hpp>

#include <weft/array_control.hpp>
#include <weft/detail/nesting.hpp>

namespace weft {
namespace detail {

/// A slice along the first axis.
template <ArrayLike A>
using RowOf = std::conditional_t<A::rank == 1, Exp<ElementOf<A>>,
                                 AccOf<ElementOf<A>, (A::rank > 0 ? A::rank - 1 : 0)>>;

template <ArrayLike A>
RowOf<A> row_at(Origin origin, const ArrayExpr& array, const Expr& position) {
  static_assert(A::rank > 0, "weft: vmap and arecur work along the first axis, and a rank-0 array "
                             "has none; let the function capture it");
  if constexpr (A::rank == 1) {
    return from_leaves<ElementOf<A>>(element_in({{}, {position}}, array));
  } else {
    return RowOf<A>(row_of(origin, array, position));
  }
}

/// The arrays that hold one `X` for each row.
template <class X>
struct Stacked {
  using type = AccOf<ValueOf<X>, 1>;
};
template <ArrayLike A>
struct Stacked<A> {
  using type = AccOf<ElementOf<A>, A::rank + 1>;
};
template <class... X>
struct Stacked<std::tuple<X...>> {
  using type = std::tuple<typename Stacked<std::remove_cvref_t<X>>::type...>;
};

template <class F, class... A>
auto map_rows(Origin origin, F& f, const A&... arrays) {
  static_assert(std::is_invocable_v<F&, RowOf<A>...>,
                "weft: vmap's function takes a slice of each array: an Exp of a Vector, and "
                "otherwise an Acc of one rank less");
  const ArrayExprs arguments{arrays.expr()...};
  const Space rows = rows_of(origin, arguments);
  const auto result = detail::trace(f, row_at<A>(origin, arrays.expr(), rows.index.front())...);
  using Result = std::remove_const_t<decltype(result)>;
  return unpack_state<typename Stacked<Result>::type>(
      stack_rows(origin, rows, arguments, pack_state<Result>(origin, result)));
}

template <class F, class... A>
auto vmap_arrays(Origin origin, F& f, const A&... arrays) {
  return detail::map_rows(origin, f, Acc(arrays)...);
}

} // namespace detail

/// Calls `f` on the slices along the first axis, and stacks what it returns: an `Acc`, an `Exp`, or
/// a `std::tuple` of them. `f` may use any operation. The arrays' first extents must be equal, and
/// so must the shapes of a result in all rows; otherwise it is a `ShapeError`.
template <class F, detail::ArrayLike... A>
  requires(sizeof...(A) > 8)
auto vmap(F f, const A&... arrays) {
  return detail::vmap_arrays({"vmap"}, f, arrays...);
}

// No default argument can follow a pack, so to capture the caller's line it is spelt out for each
// count of arrays up to 8.
#define WEFT_DETAIL_VMAP(unused, count, also_unused)                                               \
  auto vmap(auto f, BOOST_PP_ENUM_PARAMS(count, const detail::ArrayLike auto& a),                  \
            detail::Location location = detail::Location::current()) {                             \
    return detail::vmap_arrays({"vmap", location}, f, BOOST_PP_ENUM_PARAMS(count, a));             \
  }

BOOST_PP_REPEAT_FROM_TO(1, 9, WEFT_DETAIL_VMAP, )

#undef WEFT_DETAIL_VMAP

} // namespace weft
