// Derivatives of functions, forwards and in reverse.
#pragma once

#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

#include <weft/array_control.hpp>
#include <weft/detail/derivative.hpp>
#include <weft/detail/narrowing.hpp>

namespace weft {
namespace detail {

/// What a function gets for an `X`, and the type of its derivative.
template <class X>
using Varied = typename Carried<std::remove_cvref_t<X>>::type;

template <class X>
inline constexpr bool can_vary = ArrayLike<X> || is_exp<X> || Element<X>;
template <class... X>
inline constexpr bool can_vary<std::tuple<X...>> = (can_vary<std::remove_cvref_t<X>> && ...);

/// Whether a `Seed` has the arrays of a `Varied`. A wrong scalar has messages of its own.
template <class V, class Seed>
inline constexpr bool is_seed_for = is_exp<V> || std::is_convertible_v<Seed, V>;
template <class T, class Seed>
inline constexpr bool is_seed_for<AccOf<T, 0>, Seed> =
    std::is_same_v<Seed, Exp<T>> || std::is_convertible_v<Seed, AccOf<T, 0>>;
template <class... V, class... Seed>
  requires(sizeof...(V) == sizeof...(Seed))
inline constexpr bool is_seed_for<std::tuple<V...>, std::tuple<Seed...>> =
    (is_seed_for<V, std::remove_cvref_t<Seed>> && ...);
template <class... V, class... T>
inline constexpr bool is_seed_for<std::tuple<V...>, Exp<std::tuple<T...>>> =
    sizeof...(V) == sizeof...(T);

template <class X>
inline constexpr bool has_floating_field = Real<X>;
template <Composite T>
inline constexpr bool has_floating_field<T> =
    with_fields<T>([]<class... F>() { return (has_floating_field<F> || ...); });

/// The element types of the arrays that carry a `Varied`, as a tuple.
template <class V>
struct ElementsOf {
  using type = std::tuple<typename V::value_type>;
};
template <class T>
struct ElementsOf<Exp<T>> {
  using type = std::tuple<T>;
};
template <class... V>
struct ElementsOf<std::tuple<V...>> {
  using type = decltype(std::tuple_cat(std::declval<typename ElementsOf<V>::type>()...));
};

template <class V>
inline constexpr int rank_of_real = -1;
template <Real T>
inline constexpr int rank_of_real<Exp<T>> = 0;
template <Real T, int R>
inline constexpr int rank_of_real<AccOf<T, R>> = R;

template <class V>
using FirstElement = std::tuple_element_t<0, typename ElementsOf<V>::type>;

template <class T>
void copy_flags(Origin origin, ArrayExpr& derivative, const ArrayExpr& array, std::size_t leaf) {
  if constexpr (is_optional<T>)
    derivative = with_flag(origin, derivative, array, leaf, leaf_count<T> - 1);
  if constexpr (Composite<T>) {
    with_fields<T>([&]<class... F>() {
      ((copy_flags<F>(origin, derivative, array, leaf), leaf += leaf_count<F>), ...);
    });
  }
}

/// The derivative of `arrays`, from `parts` at `first`. An optional's has a value where it has one.
template <class V>
V take_derivative(Origin origin, const ArrayExprs& parts, std::size_t first,
                  const ArrayExprs& arrays) {
  ArrayExprs own(parts.begin() + static_cast<std::ptrdiff_t>(first), parts.end());
  with_fields<typename ElementsOf<V>::type>([&]<class... T>() {
    std::size_t k = 0;
    ((copy_flags<T>(origin, own[k], arrays[k], 0), ++k), ...);
  });
  return unpack_state<V>(own);
}

/// A function, traced on parameters that stand for an `X`.
template <class X, class Y>
struct Traced {
  Origin origin;
  ArrayExprs arguments;
  ArrayExprs parameters;
  ArrayExprs results;

  [[nodiscard]] ArrayExprs parts(DerivativeMode mode, ArrayExprs seeds) const {
    return differentiate(origin, mode, parameters, arguments, results, std::move(seeds));
  }
  [[nodiscard]] std::tuple<Y, X> pulled_back(ArrayExprs seeds) const {
    const ArrayExprs all = parts(DerivativeMode::Reverse, std::move(seeds));
    return {unpack_state<Y>(all), take_derivative<X>(origin, all, results.size(), arguments)};
  }
  template <class Seed>
  [[nodiscard]] std::tuple<Y, X> reverse(const Seed& dy) const {
    static_assert(is_seed_for<Y, Seed>, "weft: vjp's dy must have the type of the function's "
                                        "result; for an array of rank 0, write unit(1.0)");
    return pulled_back(pack_state<Y>(origin, dy));
  }
  template <class Seed>
  [[nodiscard]] std::tuple<Y, Y> forward(const Seed& dx) const {
    static_assert(is_seed_for<X, Seed>, "weft: jvp's dx must have the type of x");
    const ArrayExprs all = parts(DerivativeMode::Forward, pack_state<X>(origin, dx));
    return {unpack_state<Y>(all), take_derivative<Y>(origin, all, results.size(), all)};
  }
  [[nodiscard]] std::tuple<Y, X> gradient() const {
    static_assert(rank_of_real<Y> == 0,
                  "weft: grad needs a function that returns one floating number, as an Exp or an "
                  "array of rank 0; reduce its result with sum, or use vjp or jacobian");
    return pulled_back({unit_seed(origin, leaf_types<FirstElement<Y>>().front())});
  }
  [[nodiscard]] auto jacobian() const {
    static_assert(rank_of_real<X> >= 0 && rank_of_real<Y> >= 0,
                  "weft: jacobian and hessian take and give one array or Exp of real numbers; for "
                  "tuples, records and complex numbers use jvp or vjp");
    constexpr int rank = rank_of_real<X> + rank_of_real<Y>;
    static_assert(rank <= max_rank, "weft: this derivative would have more than 8 axes");
    using Result = std::conditional_t<is_exp<X> && is_exp<Y>, Y, AccOf<FirstElement<Y>, rank>>;
    return unpack_state<Result>({parts(DerivativeMode::Jacobian, {}).back()});
  }
};

template <class F, class X, class... More>
auto trace_varied(Origin origin, F& f, const X& x, More&&... more) {
  static_assert(can_vary<X>,
                "weft: a derivative is taken in an array, a scalar or a std::tuple of those; put "
                "several arrays in a tuple, and not in a vector or a struct");
  using V = Varied<X>;
  static_assert(has_floating_field<typename ElementsOf<V>::type>,
                "weft: there is nothing to differentiate in: the argument has no floating field; "
                "write 2.0 for 2, or convert it with cast<double>");
  static_assert(std::is_invocable_v<F&, V, More...>,
                "weft: a function that is differentiated takes an Acc for an array, an Exp for a "
                "scalar, or a std::tuple of those");
  ArrayExprs arguments = pack_state<V>(origin, x);
  ArrayExprs parameters = parameters_like(arguments);
  const auto y = f(unpack_state<V>(parameters), std::forward<More>(more)...);
  using Y = Varied<decltype(y)>;
  return Traced<V, Y>{origin, std::move(arguments), std::move(parameters),
                      pack_state<Y>(origin, y)};
}

} // namespace detail

/// A function of `(x, more…)` that gives a tuple: `f(x, more…)`, which is one floating number, and
/// its gradient in `x`. `x` is an `Acc`, an `Exp`, a host value, or a `std::tuple` of them.
template <class F>
auto value_and_grad(F f, detail::Location location = detail::Location::current()) {
  return [f, location]<class... More>(const auto& x, More&&... more) {
    return detail::trace_varied({"grad", location}, f, x, std::forward<More>(more)...).gradient();
  };
}

/// The same, with only the gradient.
template <class F>
auto grad(F f, detail::Location location = detail::Location::current()) {
  return [both = value_and_grad(f, location)]<class... More>(const auto& x, More&&... more) {
    return std::get<1>(both(x, std::forward<More>(more)...));
  };
}

/// A tuple: `f(x)`, and its derivative along `dx`. `ShapeError` unless `dx` has the shape of `x`.
template <class F, class X, class Tangent>
auto jvp(F f, const X& x, const Tangent& dx,
         detail::Location location = detail::Location::current()) {
  return detail::trace_varied({"jvp", location}, f, x).forward(dx);
}

/// A tuple: `f(x)`, and `dy` pulled back to `x`. `ShapeError` unless `dy` has the shape of `f(x)`.
template <class F, class X, class Adjoint>
auto vjp(F f, const X& x, const Adjoint& dy,
         detail::Location location = detail::Location::current()) {
  return detail::trace_varied({"vjp", location}, f, x).reverse(dy);
}

/// A function of a real array `x` that gives all the slopes of `f(x)`. Its axes are the result's,
/// and then those of `x`.
template <class F>
auto jacobian(F f, detail::Location location = detail::Location::current()) {
  return [f, location]<class... More>(const auto& x, More&&... more) {
    return detail::trace_varied({"jacobian", location}, f, x, std::forward<More>(more)...)
        .jacobian();
  };
}

/// The Jacobian of the gradient.
template <class F>
auto hessian(F f, detail::Location location = detail::Location::current()) {
  return [f, location]<class... More>(const auto& x, More&&... more) {
    const auto gradient = grad(f, location);
    return detail::trace_varied({"hessian", location}, gradient, x, std::forward<More>(more)...)
        .jacobian();
  };
}

/// `x`, as a constant to every derivative around it.
template <class X>
detail::Varied<X> stop_gradient(const X& x,
                                detail::Location location = detail::Location::current()) {
  if constexpr (detail::ArrayLike<X>) {
    return detail::Varied<X>(
        detail::stop_gradient({"stop_gradient", location}, detail::expr_of(x)));
  } else if constexpr (detail::is_tuple<X>) {
    return std::apply(
        [&](const auto&... each) { return std::tuple{weft::stop_gradient(each, location)...}; }, x);
  } else {
    return detail::from_leaves<detail::ValueOf<X>>(
        detail::stop_gradient(detail::leaves_of(detail::lift(x))));
  }
}

/// A function like `f`, of one argument, whose reverse rule is `back(x, y, dy)`. Forward mode
/// differentiates `f`, and so does reverse mode in what `f` captures.
template <class F, class Back>
auto custom_vjp(F f, Back back, detail::Location location = detail::Location::current()) {
  return [f, back, location]<class X>(const X& x) {
    using V = detail::Varied<X>;
    const detail::Origin origin{"custom_vjp", location};
    const detail::ArrayExprs arguments = detail::pack_state<V>(origin, x);
    const detail::ArrayExprs copies = detail::copies_of(origin, arguments);
    const auto y = f(detail::unpack_state<V>(copies));
    using Y = detail::Varied<decltype(y)>;
    static_assert(
        std::is_invocable_v<const Back&, V, Y, Y>,
        "weft: custom_vjp's rule takes the argument, the result and the result's adjoint");
    const detail::ArrayExprs body = detail::pack_state<Y>(origin, y);
    detail::ArrayExprs given = detail::parameters_like(body);
    for (const detail::ArrayExpr& adjoint : detail::parameters_like(body)) given.push_back(adjoint);
    const auto [result, adjoint] = detail::unpack_state<std::tuple<Y, Y>>(given);
    const detail::ArrayExprs pulled =
        detail::pack_state<V>(origin, back(detail::unpack_state<V>(arguments), result, adjoint));
    return detail::unpack_state<Y>(
        detail::with_custom_rule(origin, arguments, copies, body, given, pulled));
  };
}

} // namespace weft
