// Recurrences: loops along an axis that carry a state, and emit something at each step.
#pragma once

#include <tuple>
#include <type_traits>
#include <utility>

#include <weft/vmap.hpp>

namespace weft {
namespace detail {

template <class X>
constexpr bool check_step_result() {
  static_assert(
      requires { requires std::tuple_size<X>::value == 2; },
      "weft: the function of recur or arecur returns std::tuple{next_state, y}");
  return true;
}

template <int R, class Init>
auto initial_states(Origin origin, const Init& init) {
  if constexpr (ArrayLike<Init>) {
    static_assert(Init::rank == 0 || Init::rank == R - 1,
                  "weft: recur starts from a scalar, or from an array with a state for each row");
    return Acc(init);
  } else {
    return array_of<0>(origin, {}, init);
  }
}

template <int Axis, class F, class Init, ArrayLike A>
auto recur_rows(Origin origin, From from, F& f, const Init& init, const A& array) {
  constexpr int axis = resolve_axis<Axis, A::rank>();
  const auto initial = initial_states<A::rank>(origin, init);
  using State = typename decltype(initial)::value_type;
  using T = ElementOf<A>;
  static_assert(std::is_invocable_v<F&, Exp<State>, Exp<T>>,
                "weft: recur's function takes an Exp of the state's type, and one of the array's "
                "element type");
  Recurrence step{variables(leaf_types<State>()), variables(leaf_types<T>())};
  const TraceScope scope(origin);
  const auto result =
      detail::trace(f, from_leaves<State>(step.state), from_leaves<T>(step.element));
  scope.check_replacements();
  static_assert(check_step_result<std::remove_const_t<decltype(result)>>());
  const auto& [next, emitted] = result;
  step.next = leaves_of(coerce<State>(next));
  step.emitted = leaves_of(detail::lift(emitted));
  const ArrayExprs parts =
      detail::recur(origin, axis, from, std::move(step), initial.expr(), expr_of(array));
  return std::tuple{AccOf<State, A::rank - 1>(parts[0]),
                    AccOf<ValueOf<decltype(emitted)>, A::rank>(parts[1])};
}

} // namespace detail

/// Along each row in order, `f(state, x)` returns `std::tuple{next_state, y}`. Gives a tuple: the
/// last states, and the `y`s. `init` is a scalar, or an array with each row's own.
template <int Axis = detail::innermost, class F, class Init, detail::ArrayLike A>
auto recur(F f, const Init& init, const A& array,
           detail::Location location = detail::Location::current()) {
  return detail::recur_rows<Axis>({"recur", location}, detail::From::Left, f, init, array);
}

/// The same from the far end. Each `y` stays at its `x`'s position.
template <int Axis = detail::innermost, class F, class Init, detail::ArrayLike A>
auto recur_back(F f, const Init& init, const A& array,
                detail::Location location = detail::Location::current()) {
  return detail::recur_rows<Axis>({"recur_back", location}, detail::From::Right, f, init, array);
}

/// The same over arrays, along the first axis: the state is as in `awhile`, and `x` and `y` are as
/// in `vmap`. Gives a tuple: the last state, and the stacked `y`s, whose shapes must be equal.
template <class F, class Init, detail::ArrayLike A>
auto arecur(F f, const Init& init, const A& array,
            detail::Location location = detail::Location::current()) {
  using namespace detail;
  using State = typename Carried<Init>::type;
  static_assert(std::is_invocable_v<F&, State, RowOf<A>>,
                "weft: arecur's function takes the whole state as one argument, and then a slice "
                "of the array: an Exp of a Vector, and otherwise an Acc of one rank less");
  using Result = std::remove_cvref_t<std::invoke_result_t<F&, State, RowOf<A>>>;
  static_assert(check_step_result<Result>());
  using Emitted = std::remove_cvref_t<std::tuple_element_t<1, Result>>;

  const Origin origin{"arecur", location};
  const ArrayExpr rows = expr_of(array);
  const auto step = [&](const ArrayExprs& state, const Expr& position) {
    const TraceScope scope(origin);
    ArrayExprs arrays = pack_state<std::tuple<State, Emitted>>(
        origin, f(unpack_state<State>(state), row_at<A>(origin, rows, position)));
    scope.check_replacements();
    return arrays;
  };
  return unpack_state<std::tuple<State, typename Stacked<Emitted>::type>>(
      recur_arrays(origin, step, pack_state<State>(origin, init), rows));
}

} // namespace weft
