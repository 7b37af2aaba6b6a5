// Scalar computations: `Exp<T>`, and how host values and tuples of `Exp`s become one.
#pragma once

#include <cstddef>
#include <cstdint>
#include <tuple>
#include <type_traits>
#include <utility>

#include <weft/detail/build.hpp>
#include <weft/detail/comparison.hpp>
#include <weft/detail/element.hpp>
#include <weft/detail/variable.hpp>

namespace weft {

template <class T>
class Exp;

namespace detail {

template <class X>
inline constexpr bool is_exp = false;
template <class T>
inline constexpr bool is_exp<Exp<T>> = true;

template <Number T, HostNumber H>
Bits host_bits(H value) {
  if constexpr (Real<T>) {
    return to_bits(static_cast<T>(value));
  } else {
    static_assert(std::is_integral_v<H>,
                  "weft: a floating-point value cannot stand for an integer element");
    return fit_integer(type_of<T>, static_cast<std::uint64_t>(value), std::is_signed_v<H>);
  }
}

// NOLINTNEXTLINE(readability-identifier-naming): it is a message.
struct an_Exp_has_no_value_yet_use_cond_for_if_and_while_loop_for_while;

template <class T, class X>
Exp<T> coerce(const X& value);

/// Specialised where an `X` may stand for an `Exp<T>` of a composite `T`, with `fields(x)`: a
/// tuple-like value with something for each field.
template <class T, class X>
struct Adapter;

template <class X, class T>
concept AdaptsTo = requires { &Adapter<T, X>::fields; };

template <class... F>
class TupleMembers {
public:
  TupleMembers(const Exp<F>&... each) : fields_(each...) {}

  template <std::size_t K>
  [[nodiscard]] const auto& get() const& {
    return std::get<K>(fields_);
  }
  template <std::size_t K>
  auto& get() & {
    return std::get<K>(fields_);
  }
  /// A temporary's field is a temporary, which neither dangles nor can be assigned to.
  template <std::size_t K>
  [[nodiscard]] auto get() const&& {
    return std::get<K>(fields_);
  }
  [[nodiscard]] const std::tuple<Exp<F>...>& weft_fields() const { return fields_; }

private:
  std::tuple<Exp<F>...> fields_;
};

template <class T>
using Members = typename Record<T>::Members;

template <class T, class Fields>
struct RecordExp;

template <class T, class... F>
struct RecordExp<T, std::tuple<F...>> : Members<T> {
  RecordExp() : Members<T>{Exp<F>()...} {}
  explicit(sizeof...(F) == 1) RecordExp(const Exp<F>&... each) : Members<T>{each...} {}
  RecordExp(const T& value) : RecordExp(Record<T>::split(value), std::index_sequence_for<F...>{}) {}

  template <class... X>
    requires(is_tuple<T> && sizeof...(X) == sizeof...(F))
  RecordExp(const std::tuple<X...>& each) : RecordExp(each, std::index_sequence_for<F...>{}) {}

  template <AdaptsTo<T> X>
  RecordExp(const X& value)
      : RecordExp(Adapter<T, X>::fields(value), std::index_sequence_for<F...>{}) {}

private:
  template <class Tuple, std::size_t... K>
  RecordExp(const Tuple& each, std::index_sequence<K...> /*positions*/)
      : Members<T>{coerce<F>(std::get<K>(each))...} {}
};

template <class T>
struct FieldsOf {
  static_assert(Composite<T>, "weft: this is not an element type; use a number, std::complex, "
                              "std::optional, std::array, std::tuple or a WEFT_STRUCT");
  using type = typename Record<T>::Fields;
};

} // namespace detail

/// A computation of a tuple or struct: an `Exp` for each field.
template <class T>
class Exp : public detail::RecordExp<T, typename detail::FieldsOf<T>::type> {
public:
  using detail::RecordExp<T, typename detail::FieldsOf<T>::type>::RecordExp;

  Exp() = default;
  Exp(const Exp&) = default;
  Exp(Exp&&) noexcept = default;
  Exp& operator=(const Exp&) & = default;
  template <class = detail::NotAVariable>
  void operator=(const Exp&) const& = delete; // weft: not a variable; use at(...).set or where
};

/// A computation of a primitive value.
template <detail::Number T>
class Exp<T> {
public:
  Exp() : expr_(detail::literal(detail::leaf_type<T>, 0)) {}
  explicit Exp(detail::Expr expr) : expr_(std::move(expr)) {}

  template <detail::HostNumber H>
  Exp(H value) : expr_(detail::host_scalar(detail::leaf_type<T>, detail::host_bits<T>(value))) {}

  Exp(const Exp&) = default;
  Exp(Exp&&) noexcept = default;
  Exp& operator=(const Exp&) & = default;
  template <class = detail::NotAVariable>
  void operator=(const Exp&) const& = delete; // weft: not a variable; use at(...).set or where

  // A deleted function has no message, but the compiler prints its template argument.
  template <class = detail::an_Exp_has_no_value_yet_use_cond_for_if_and_while_loop_for_while>
  explicit operator bool() const = delete; // weft: an Exp has no value yet; use cond, while_loop

  [[nodiscard]] const detail::Expr& expr() const { return expr_.read(); }

private:
  detail::HostVariable<detail::Expr> expr_;
};

template <detail::Element T>
Exp(T) -> Exp<T>;

using Index = Exp<std::int64_t>;

template <std::size_t K, class... F>
const auto& get(const Exp<std::tuple<F...>>& tuple) {
  return tuple.template get<K>();
}
template <std::size_t K, class... F>
auto& get(Exp<std::tuple<F...>>& tuple) {
  return tuple.template get<K>();
}
template <std::size_t K, class... F>
auto get(const Exp<std::tuple<F...>>&& tuple) {
  return tuple.template get<K>();
}

namespace detail {

template <class X>
struct ValueOfTrait {
  static_assert(is_no_array_comparison<X>());
  static_assert(Element<X>, "weft: expected an Exp, a host value of an element type, or a "
                            "std::tuple of those; read a rank-0 array with the(array)");
  using type = X;
};
template <class T>
struct ValueOfTrait<Exp<T>> {
  using type = T;
};
template <class... X>
struct ValueOfTrait<std::tuple<X...>> {
  using type = std::tuple<typename ValueOfTrait<std::remove_cvref_t<X>>::type...>;
};

/// The element type that an `Exp`, a host value or a tuple of those stands for.
template <class X>
using ValueOf = typename ValueOfTrait<std::remove_cvref_t<X>>::type;

/// `value` as an `Exp<T>`. Host numbers adapt to `T`; an `Exp` must have it already.
template <class T, class X>
Exp<T> coerce(const X& value) {
  if constexpr (std::is_same_v<X, Exp<T>>) {
    return value;
  } else {
    static_assert(is_no_array_comparison<X>());
    static_assert(
        std::is_same_v<X, T> || !requires {
          typename X::value_type;
          X::rank;
        }, "weft: a scalar is needed here, and this is an array; for one of rank 0, write the(a)");
    static_assert(std::is_same_v<X, T> || (Number<T> && HostNumber<X>) || AdaptsTo<X, T> ||
                      (is_tuple<T> && is_tuple<X> && std::is_constructible_v<Exp<T>, X>),
                  "weft: this value must have the type of the array's elements or of the loop's "
                  "state; convert it, or them, with cast<T>(x)");
    return Exp<T>(value);
  }
}

/// `X` with values for the references in its tuples, as `std::tie` makes.
template <class X>
struct Owned {
  using type = X;
};
template <class... X>
struct Owned<std::tuple<X...>> {
  using type = std::tuple<typename Owned<std::remove_cvref_t<X>>::type...>;
};

/// Calls the user's scalar function. It gets copies made inside its scope, which it may assign to.
template <class F, class... X>
auto trace(F& f, const X&... arguments) {
  using Result = std::remove_cvref_t<decltype(f(std::declval<X>()...))>;
  static_assert(!std::is_void_v<Result>,
                "weft: a scalar function has no effects, so it must return a value");
  const TraceScope scope;
  return static_cast<typename Owned<Result>::type>(f(X(arguments)...));
}

template <class X>
Exp<ValueOf<X>> lift(const X& value) {
  return coerce<ValueOf<X>>(value);
}

template <class T>
void append_leaves(const Exp<T>& value, Exprs& leaves) {
  if constexpr (Number<T>) {
    leaves.push_back(value.expr());
  } else {
    std::apply([&](const auto&... field) { (append_leaves(field, leaves), ...); },
               value.weft_fields());
  }
}

template <class T>
Exprs leaves_of(const Exp<T>& value) {
  Exprs leaves;
  append_leaves(value, leaves);
  return leaves;
}

template <class T>
Exp<T> take_leaves(const Expr*& next) {
  if constexpr (Number<T>) {
    return Exp<T>(*next++);
  } else {
    // Braces, because they are evaluated from left to right.
    return with_fields<T>([&]<class... F>() { return Exp<T>{take_leaves<F>(next)...}; });
  }
}

template <class T>
Exp<T> from_leaves(const Exprs& leaves) {
  const Expr* next = leaves.data();
  return take_leaves<T>(next);
}

template <class X>
inline constexpr bool is_integer_like = Integer<X>;
template <class T>
inline constexpr bool is_integer_like<Exp<T>> = Integer<T>;

/// Whether a host integer is 2^63 or more.
template <class X>
bool exceeds_index(X value) {
  return std::is_unsigned_v<X> && static_cast<std::int64_t>(value) < 0;
}

/// An index, length or count of any integer type, in 64 bits.
template <class X>
Expr to_index(const X& value, Excess excess = Excess::IndexError) {
  static_assert(
      is_integer_like<X>,
      "weft: an index, extent or count must be an integer; for an array of rank 0, write the(a)");
  if constexpr (is_exp<X>) {
    return index_from(value.expr(), excess);
  } else {
    return exceeds_index(value) ? to_index(Exp<std::uint64_t>(value), excess) : Index(value).expr();
  }
}

/// The first index of a read. Converting to it captures the caller's line.
struct Subscript {
  template <class X>
  Subscript(X value, Location where = Location::current())
      : index(to_index(value)), location(where) {}

  Expr index;
  Location location;
};

template <class X>
Expr to_condition(const X& value) {
  static_assert(is_no_array_comparison<X>());
  static_assert(std::is_same_v<X, Exp<bool>> || std::is_same_v<X, bool>,
                "weft: a condition must be an Exp<bool>");
  return Exp<bool>(value).expr();
}

} // namespace detail
} // namespace weft

template <class... F>
struct std::tuple_size<weft::Exp<std::tuple<F...>>>
    : std::integral_constant<std::size_t, sizeof...(F)> {};

template <std::size_t K, class... F>
struct std::tuple_element<K, weft::Exp<std::tuple<F...>>> {
  using type = weft::Exp<std::tuple_element_t<K, std::tuple<F...>>>;
};
