// Conditionals and loops in scalar code.
#pragma once

#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

#include <weft/detail/promote.hpp>

namespace weft {
namespace detail {

/// An `Exp` of a tuple as a tuple of `Exp`s; anything else as it is.
template <class X>
decltype(auto) opened(const X& value) {
  if constexpr (is_exp<X> && is_tuple<ValueOf<X>>) {
    return value.weft_fields();
  } else {
    return value;
  }
}

/// As in `cond(c, some(x), std::nullopt)`.
template <class Arm, class Other>
inline constexpr bool other_arm_adapts = false;
template <class T, AdaptsTo<T> X>
inline constexpr bool other_arm_adapts<Exp<T>, X> = true;

/// Numbers meet as they do under an operator, and tuples field by field.
template <class A, class B>
auto choose(const Expr& condition, const A& a, const B& b) {
  using T = ValueOf<A>;
  using U = ValueOf<B>;
  if constexpr (Number<T> && Number<U>) {
    using Common = typename CommonRule<A, B>::type;
    return Exp<Common>(
        detail::apply(Op::Select, condition, operand<Common>(a), operand<Common>(b)));
  } else if constexpr (is_tuple<T> && is_tuple<U>) {
    static_assert(std::tuple_size_v<T> == std::tuple_size_v<U>,
                  "weft: the two arms of cond must have the same type");
    return [&]<std::size_t... K>(std::index_sequence<K...>) {
      return detail::lift(std::make_tuple(
          choose(condition, std::get<K>(detail::opened(a)), std::get<K>(detail::opened(b)))...));
    }(std::make_index_sequence<std::tuple_size_v<T>>{});
  } else {
    static_assert(std::is_same_v<T, U>, "weft: the two arms of cond must have the same type");
    return from_leaves<T>(
        select(condition, leaves_of(detail::lift(a)), leaves_of(detail::lift(b))));
  }
}

template <class X>
inline constexpr bool holds_array = ArrayLike<X>;
template <class... X>
inline constexpr bool holds_array<std::tuple<X...>> = (holds_array<std::remove_cvref_t<X>> || ...);

template <class X>
struct LoopStateTrait {
  static_assert(!holds_array<X>,
                "weft: this loop's state is scalar; to loop over arrays use awhile, "
                "afor or aiterate, and to read a rank-0 array, the(array)");
  using type = ValueOf<X>;
};

/// The element type of a loop's state that starts as an `X`.
template <class X>
using LoopState = typename LoopStateTrait<X>::type;

template <class T, class F>
auto call_on_state(F& f, const Exprs& state) {
  static_assert(std::is_invocable_v<F&, Exp<T>>,
                "weft: a loop's functions take an Exp of the initial value's type");
  return detail::trace(f, from_leaves<T>(state));
}

template <class T, class First, class Limit, class Step>
Exp<T> counted_loop(const char* name, const First& first, const Limit& limit, Step& step,
                    const Exp<T>& initial) {
  const Expr counter = variables({Type::I64}).front();
  const Exprs state = variables(leaf_types<T>());
  const TraceScope scope({name});
  Exprs next = leaves_of(coerce<T>(detail::trace(step, Index(counter), from_leaves<T>(state))));
  scope.check_replacements();
  constexpr auto excess = Excess::ArithmeticError;
  return from_leaves<T>(repeat_for(counter, to_index(first, excess), to_index(limit, excess), state,
                                   leaves_of(initial), std::move(next)));
}

} // namespace detail

/// `a` if `condition` holds, else `b`. Only the chosen arm can fail or loop for ever.
template <class C, class A, class B>
auto cond(C condition, A a, B b) {
  if constexpr (detail::other_arm_adapts<A, B>) {
    return weft::cond(condition, a, A(b));
  } else if constexpr (detail::other_arm_adapts<B, A>) {
    return weft::cond(condition, B(a), b);
  } else if constexpr (detail::is_shape<A>) {
    return A(
        detail::select(detail::to_condition(condition), a.exprs(), detail::to_indices<A::rank>(b)));
  } else {
    static_assert(!detail::ArrayLike<C> && !detail::ArrayLike<A> && !detail::ArrayLike<B>,
                  "weft: cond chooses between scalars; on arrays, use where(c, a, b), or the(a) "
                  "for one of rank 0");
    return detail::choose(detail::to_condition(condition), a, b);
  }
}

/// `cond`, element by element. It is no guard: either array may be computed whole.
template <class C, class A, class B>
auto where(const C& condition, const A& a, const B& b,
           detail::Location location = detail::Location::current()) {
  if constexpr (detail::ArrayLike<C> || detail::ArrayLike<A> || detail::ArrayLike<B>) {
    const auto choose = [](const auto&... each) { return cond(each...); };
    return detail::elementwise({"where", location}, choose, condition, a, b);
  } else {
    return cond(condition, a, b);
  }
}

/// Replaces the state by `step(state)` for as long as `test(state)` holds.
template <class Test, class Step, class X>
[[nodiscard]] Exp<detail::LoopState<X>> while_loop(Test test, Step step, X initial) {
  using T = detail::LoopState<X>;
  const detail::Exprs state = detail::variables(detail::leaf_types<T>());
  const detail::TraceScope scope({"while_loop"});
  detail::Expr goes_on = detail::to_condition(detail::call_on_state<T>(test, state));
  detail::Exprs next = detail::leaves_of(detail::coerce<T>(detail::call_on_state<T>(step, state)));
  scope.check_replacements();
  return detail::from_leaves<T>(detail::repeat_while(
      state, detail::leaves_of(detail::lift(initial)), std::move(goes_on), std::move(next)));
}

/// Replaces the state by `step(i, state)` for each `Index` `i` in `[first, limit)`.
template <class First, class Limit, class Step, class X>
[[nodiscard]] Exp<detail::LoopState<X>> for_loop(First first, Limit limit, Step step, X initial) {
  using T = detail::LoopState<X>;
  static_assert(std::is_invocable_v<Step&, Index, Exp<T>>,
                "weft: for_loop's function takes an Index, and an Exp of the initial value's type");
  return detail::counted_loop("for_loop", first, limit, step, detail::lift(initial));
}

/// Applies `step` to the state `count` times.
template <class Count, class Step, class X>
[[nodiscard]] Exp<detail::LoopState<X>> iterate(Count count, Step step, X initial) {
  using T = detail::LoopState<X>;
  const auto counted_step = [&](const Index& /*trip*/, const Exp<T>& state) {
    return detail::call_on_state<T>(step, detail::leaves_of(state));
  };
  return detail::counted_loop("iterate", Index(), count, counted_step, detail::lift(initial));
}

} // namespace weft
