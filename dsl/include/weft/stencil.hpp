// Stencils: each element of the result is a function of a neighbourhood of the source.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>
#include <vector>

#include <weft/acc.hpp>
#include <weft/detail/stencil.hpp>

namespace weft {

/// What a stencil's function receives: `w(dy, dx)` is the neighbour at that offset.
template <class T, int R>
class Window {
public:
  explicit Window(detail::Neighbours neighbours) : neighbours_(std::move(neighbours)) {}

  template <class... D>
  Exp<T> operator()(D... offset) const {
    static_assert(sizeof...(D) == R, "weft: a window is read with one offset for each axis");
    static_assert((std::is_integral_v<D> && ...),
                  "weft: a window is read with host integers; for computed offsets, use generate");
    return detail::from_leaves<T>(neighbours_({static_cast<std::int64_t>(offset)...}));
  }

private:
  detail::Neighbours neighbours_;
};

/// What a stencil reads outside its array.
namespace boundary {

/// `clamp`, `mirror` and `wrap` have this one type, so a program can choose among them as it runs.
using Rule = detail::Edge::Rule;

inline constexpr Rule clamp = Rule::Clamp;   ///< `a(-1) = a(0)`
inline constexpr Rule mirror = Rule::Mirror; ///< `a(-1) = a(1)`
inline constexpr Rule wrap = Rule::Wrap;     ///< `a(-1) = a(n - 1)`

template <std::size_t N>
struct Each {
  std::array<Rule, N> rules;
};

/// `clamp`, `mirror` or `wrap` for each axis in turn.
template <class... Rules>
Each<sizeof...(Rules)> each(Rules... rules) {
  static_assert((std::is_same_v<Rules, Rule> && ...),
                "weft: boundary::each takes clamp, mirror or wrap for each axis");
  return {{rules...}};
}

template <class G>
struct Function {
  G given;
};

/// `a(i…) = g(i…)` at an index outside the array. Only there can `g` fail.
template <class G>
Function<G> function(G g) {
  return {std::move(g)};
}

template <class X>
auto constant(X value) {
  return boundary::function([value](const auto&... /*index*/) { return value; });
}

} // namespace boundary

namespace detail {

template <class A, class B>
StencilSource stencil_source(B edge, const A& array) {
  if constexpr (std::is_same_v<B, boundary::Rule>) {
    return {expr_of(array), {std::vector(A::rank, edge)}};
  } else if constexpr (requires { edge.rules; }) {
    static_assert(std::is_same_v<B, boundary::Each<A::rank>>,
                  "weft: boundary::each needs one rule for each axis of the array");
    return {expr_of(array), {{edge.rules.begin(), edge.rules.end()}}};
  } else {
    static_assert(
        requires { edge.given; }, "weft: a stencil's edge is boundary::clamp, mirror, wrap, "
                                  "each(…), constant(x) or function(g)");
    const auto given = [edge](const Exprs& index) mutable {
      return leaves_of(coerce<ElementOf<A>>(call_at<A::rank>(edge.given, index)));
    };
    return {expr_of(array), {std::vector(A::rank, Edge::Rule::Given), given}};
  }
}

template <class A>
using WindowOn = Window<ElementOf<A>, A::rank>;

template <int R, class F>
auto make_stencil(Origin origin, const std::vector<StencilSource>& sources, F body) {
  using Result = ValueOf<std::invoke_result_t<F&, const std::vector<Neighbours>&>>;
  return AccOf<Result, R>(detail::stencil(origin, sources, [&](const auto& windows) {
    return leaves_of(detail::lift(body(windows)));
  }));
}

} // namespace detail

/// `f(w)` at each index, where `w(dy, dx)` reads a neighbour. The window is whatever `f` reads.
template <class F, class Edge, detail::ArrayLike A>
auto stencil(F f, const Edge& edge, const A& array,
             detail::Location location = detail::Location::current()) {
  static_assert(std::is_invocable_v<F&, detail::WindowOn<A>>,
                "weft: a stencil's function takes a Window on each array");
  return detail::make_stencil<A::rank>(
      {"stencil", location}, {detail::stencil_source(edge, array)},
      [&](const auto& windows) { return detail::trace(f, detail::WindowOn<A>(windows[0])); });
}

/// `f(wa, wb)` over two arrays of equal rank; the shape is their per-axis minimum.
template <class F, class EdgeA, detail::ArrayLike A, class EdgeB, detail::ArrayLike B>
auto stencil2(F f, const EdgeA& edge_a, const A& a, const EdgeB& edge_b, const B& b,
              detail::Location location = detail::Location::current()) {
  static_assert(A::rank == B::rank, "weft: the arrays of stencil2 must have equal ranks");
  static_assert(std::is_invocable_v<F&, detail::WindowOn<A>, detail::WindowOn<B>>,
                "weft: a stencil's function takes a Window on each array");
  return detail::make_stencil<A::rank>(
      {"stencil2", location},
      {detail::stencil_source(edge_a, a), detail::stencil_source(edge_b, b)},
      [&](const auto& windows) {
        return detail::trace(f, detail::WindowOn<A>(windows[0]), detail::WindowOn<B>(windows[1]));
      });
}

} // namespace weft
