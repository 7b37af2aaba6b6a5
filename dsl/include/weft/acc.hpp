// Array computations, and how scalar code reads them.
#pragma once

#include <cstdint>
#include <type_traits>
#include <utility>

#include <weft/array.hpp>
#include <weft/exp.hpp>
#include <weft/shape.hpp>

namespace weft {
namespace detail {

// NOLINTNEXTLINE(readability-identifier-naming): it is a message.
struct an_Acc_has_no_value_yet_run_it_or_choose_elements_with_where;

template <class A, class... Spec>
class Selection;

} // namespace detail

template <class A>
class Acc {
  static_assert(detail::never<A>, "weft: Acc takes an array type, as in Acc<Vector<float>>");
};

/// An array computation, not yet run. Using one twice in a `run` shares the work.
template <class T, int R>
class Acc<Array<T, R>> {
public:
  using value_type = T;
  static constexpr int rank = R;

  Acc() : Acc(Array<T, R>()) {}
  Acc(const Array<T, R>& array) : expr_(detail::input(detail::leaf_types<T>(), array.storage())) {}
  explicit Acc(detail::ArrayExpr expr) : expr_(std::move(expr)) {}

  Acc(const Acc&) = default;
  Acc(Acc&&) noexcept = default;
  Acc& operator=(const Acc&) & = default;
  template <class = detail::NotAVariable>
  void operator=(const Acc&) const& = delete; // weft: not a variable; use at(...).set or where

  /// One element; outside the array, `run` throws `IndexError`.
  template <class... X>
  Exp<T> operator()(const detail::Subscript& first, X... rest) const {
    static_assert(1 + sizeof...(X) == R, "weft: an array is read with one index for each axis");
    return read(first.location, {first.index, detail::to_index(rest)...});
  }
  template <int N>
  Exp<T> operator()(const Shape<N>& index,
                    detail::Location location = detail::Location::current()) const {
    return read(location, detail::to_indices<R>(index));
  }
  Exp<T> operator()() const {
    static_assert(R == 0, "weft: an array is read with one index for each axis");
    return read({}, {});
  }

  /// The part that `slice(*this, spec…)` names, to `set`, `add` to or `combine` with.
  template <class... Spec>
  [[nodiscard]] detail::Selection<Acc, Spec...> at(Spec... spec) const {
    return {*this, spec...};
  }

  template <class X>
  Exp<T> operator[](const X& /*index*/) const {
    static_assert(detail::never<X>, "weft: an array is read with parentheses, as a(i)");
  }

  // A deleted function has no message, but the compiler prints its template argument.
  template <class = detail::an_Acc_has_no_value_yet_run_it_or_choose_elements_with_where>
  explicit operator bool() const = delete; // weft: an Acc has no value yet; run it, or use where

  [[nodiscard]] Shape<R> shape() const { return Shape<R>(detail::extents_of(expr())); }
  [[nodiscard]] Index extent(std::int64_t axis) const { return shape()[axis]; }
  [[nodiscard]] Index size() const { return Index(detail::size_of(expr())); }

  [[nodiscard]] const detail::ArrayExpr& expr() const { return expr_.read(); }

private:
  [[nodiscard]] Exp<T> read(detail::Location location, const detail::Exprs& index) const {
    return detail::from_leaves<T>(detail::read({"", location}, expr(), index));
  }

  detail::HostVariable<detail::ArrayExpr> expr_;
};

template <class T, int R>
Acc(Array<T, R>) -> Acc<Array<T, R>>;

namespace detail {

template <class X>
inline constexpr bool is_acc = false;
template <class A>
inline constexpr bool is_acc<Acc<A>> = true;

template <class X>
inline constexpr bool is_host_array = false;
template <class T, int R>
inline constexpr bool is_host_array<Array<T, R>> = true;

/// What an array operation accepts: an `Acc`, or an `Array`, which it `use`s.
template <class A>
concept ArrayLike = is_acc<A> || is_host_array<A>;

template <ArrayLike A>
using ElementOf = typename A::value_type;

template <class T, int R>
using AccOf = Acc<Array<T, R>>;

/// The computation of an array of `A`'s type.
template <ArrayLike A>
using AccLike = AccOf<ElementOf<A>, A::rank>;

template <ArrayLike A>
ArrayExpr expr_of(const A& array) {
  return AccLike<A>(array).expr();
}

template <class T, int R>
Exp<T> element_in(const Space& space, const Acc<Array<T, R>>& array) {
  return from_leaves<T>(element_in(space, array.expr()));
}

/// The array of rank `R` with `element` at the space's index.
template <int R, class X>
AccOf<ValueOf<X>, R> array_of(Origin origin, Space space, const X& element) {
  return AccOf<ValueOf<X>, R>(generate(origin, std::move(space), leaves_of(detail::lift(element))));
}

/// Stands for "the innermost" where an operation takes an axis as a template argument.
inline constexpr int innermost = -1;

template <int Axis, int R>
constexpr int resolve_axis() {
  static_assert(R > 0, "weft: this operation works along an axis, and a rank-0 array has none");
  static_assert(Axis == innermost || (0 <= Axis && Axis < R),
                "weft: the array does not have this axis");
  return Axis == innermost ? R - 1 : Axis;
}

/// Traces a binary function on elements of type `T`.
template <class T, class F>
Exprs combine_leaves(F& f, const Exprs& left, const Exprs& right) {
  static_assert(std::is_invocable_v<F&, Exp<T>, Exp<T>>,
                "weft: a combining function takes two Exps of the array's element type");
  return leaves_of(coerce<T>(detail::trace(f, from_leaves<T>(left), from_leaves<T>(right))));
}

/// The same, on fresh variables.
template <class T, class F>
Combiner trace_combiner(F& f) {
  Combiner combiner{variables(leaf_types<T>()), variables(leaf_types<T>()), {}};
  combiner.result = detail::combine_leaves<T>(f, combiner.left, combiner.right);
  return combiner;
}

} // namespace detail

/// Brings an array into a computation.
template <class T, int R>
Acc<Array<T, R>> use(const Array<T, R>& array,
                     detail::Location location = detail::Location::current()) {
  return Acc<Array<T, R>>(detail::input(location, detail::leaf_types<T>(), array.storage()));
}

template <class A>
Acc<A> use(const Acc<A>& array) {
  return array;
}

template <class Range, class = detail::IteratorOf<const Range>>
auto use(const Range& /*range*/) {
  static_assert(detail::never<Range>, "weft: use takes an Array; view a container with "
                                      "borrow(range), or copy it with Vector<T>(range)");
}

template <class T, int R>
Shape<R> shape(const Acc<Array<T, R>>& array) {
  return array.shape();
}

template <class T, int R>
Shape<R> shape(const Array<T, R>& array) {
  return shape(array.shape());
}

/// The element of a rank-0 array.
template <detail::ArrayLike A>
Exp<detail::ElementOf<A>> the(const A& scalar) {
  static_assert(A::rank == 0, "weft: the(s) reads a rank-0 array; read others as a(i, …)");
  return detail::AccLike<A>(scalar)();
}

/// The same value, forced into memory: nothing fuses across it.
template <detail::ArrayLike A>
detail::AccLike<A> compute(const A& array,
                           detail::Location location = detail::Location::current()) {
  return detail::AccLike<A>(detail::compute({"compute", location}, detail::expr_of(array)));
}

} // namespace weft
