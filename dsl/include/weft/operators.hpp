// C++'s operators, on `Exp`s and, element by element, on arrays.
#pragma once

#include <cstddef>
#include <iosfwd>
#include <tuple>
#include <type_traits>
#include <utility>

#include <weft/detail/derived.hpp>
#include <weft/detail/promote.hpp>

namespace weft {
namespace detail {

inline Expr greater(const Expr& a, const Expr& b) { return detail::apply(Op::Lt, b, a); }
inline Expr greater_equal(const Expr& a, const Expr& b) { return detail::apply(Op::Le, b, a); }
inline Expr identity(const Expr& a) { return a; }

template <class X>
Expr truth_of(const X& value) {
  using T = NumberOf<X>;
  return derived::truth(operand<std::conditional_t<is_half<T>, float, T>>(value));
}

/// `+ - * /`.
template <class A, class B>
auto arithmetic(Op op, const A& a, const B& b) {
  using T = typename ArithmeticRule<A, B>::type;
  check_range<T>(a);
  check_range<T>(b);
  return scalar_function<ArithmeticRule>(op, a, b);
}

/// For shifts and rotations: the result has the left type, and the count any integer type.
template <class Builder, class A, class B>
auto with_count(Builder builder, const A& value, const B& count) {
  using T = typename IntegerRule<A>::type;
  return Exp<T>(builder(operand<T>(value), operand<typename IntegerRule<B>::type>(count)));
}

template <class Target, class Value>
Target& assign(Target& target, const Value& value) {
  static_assert(!is_host_array<Target>,
                "weft: an Array never changes; assign to an Acc, from use(array)");
  static_assert(std::is_same_v<Target, Value>,
                "weft: a compound assignment must keep its variable's type and rank; convert the "
                "right side with cast<T>(x)");
  return target = value;
}

template <class X>
inline constexpr bool is_record_exp = false;
template <class T>
inline constexpr bool is_record_exp<Exp<T>> = !Number<T>;

/// A struct's operators are left to the user's own overloads.
template <class... X>
concept NumberOperands = ScalarOperands<X...> && !(is_record_exp<X> || ...);

/// Tuples or `std::array`s, of which at least one is an `Exp`.
template <class... X>
concept TupleOperands = (is_exp<X> || ...) && (requires { std::tuple_size<X>::value; } && ...);

template <class F, class A, class B>
auto field_by_field(F f, const A& a, const B& b) {
  using Whole = std::conditional_t<is_exp<A>, A, B>;
  static_assert(std::is_convertible_v<A, Whole> && std::is_convertible_v<B, Whole>,
                "weft: tuples that are added or subtracted must have the same type");
  return [&]<std::size_t... K>(std::index_sequence<K...>) {
    static_assert(
        (!std::is_same_v<std::tuple_element_t<K, Whole>, Exp<bool>> && ...),
        "weft: a bool field cannot hold a sum or a difference; make it an integer with cast<T>(x)");
    // A host tuple's fields are not converted first, so they meet the others as host scalars do.
    using std::get;
    return Whole{f(get<K>(a), get<K>(b))...};
  }(std::make_index_sequence<std::tuple_size_v<Whole>>{});
}

template <class X>
inline constexpr bool is_host_scalar = Element<X>;
template <class T>
inline constexpr bool is_host_scalar<Scalar<T>> = true;

/// Two `Array`s compare whole, and so does a `Scalar` with a host value.
template <class A, class B>
concept EqualityOperands = ArrayOperands<A, B> && !(is_host_array<A> && is_host_array<B>) &&
                           !(is_host_scalar<A> && is_host_scalar<B>);

/// The worst of matches, so that an operator which takes it is chosen only if there is no other.
struct AnyOperand {
  template <class X>
    requires(is_exp<X> || HostNumber<X>)
  AnyOperand(const X& /*value*/) {}
};

template <class Never>
auto refuse_records() {
  static_assert(!std::is_void_v<Never>,
                "weft: this operator takes numbers; apply it to each field of a tuple or struct, "
                "or define it for your struct's Exp");
}

// NOLINTBEGIN(readability-identifier-naming): they are messages.
struct an_Acc_has_no_value_yet_run_it_and_print_the_result;
struct an_Exp_has_no_value_yet_run_unit_of_it_and_print_the_result;
// NOLINTEND(readability-identifier-naming)

} // namespace detail

// Operands are taken by value, so that a lambda need not capture a `constexpr` that it uses.
// NOLINTBEGIN(bugprone-macro-parentheses): `symbol` is an operator.
#define WEFT_DETAIL_UNARY(symbol, ...)                                                             \
  template <detail::Number T>                                                                      \
  auto operator symbol(const Exp<T>& a) {                                                          \
    return __VA_ARGS__;                                                                            \
  }                                                                                                \
  template <detail::ArrayLike A>                                                                   \
  auto operator symbol(const A& a) {                                                               \
    return detail::elementwise({"operator" #symbol}, [](const auto& x) { return symbol x; }, a);   \
  }

#define WEFT_DETAIL_BINARY(symbol, Arrays, ...)                                                    \
  template <class A, class B>                                                                      \
    requires detail::NumberOperands<A, B>                                                          \
  auto operator symbol(A a, B b) {                                                                 \
    return __VA_ARGS__;                                                                            \
  }                                                                                                \
  template <class Never = void>                                                                    \
  auto operator symbol(detail::AnyOperand, detail::AnyOperand) {                                   \
    return detail::refuse_records<Never>();                                                        \
  }                                                                                                \
  template <class A, class B>                                                                      \
    requires detail::Arrays<A, B>                                                                  \
  auto operator symbol(A a, B b) {                                                                 \
    return detail::elementwise(                                                                    \
        {"operator" #symbol}, [](const auto& x, const auto& y) { return x symbol y; }, a, b);      \
  }

#define WEFT_DETAIL_ASSIGNING(symbol, ...)                                                         \
  WEFT_DETAIL_BINARY(symbol, ArrayOperands, __VA_ARGS__)                                           \
  template <class A, class B>                                                                      \
    requires(detail::is_exp<A> || detail::ArrayLike<A>)                                            \
  A& operator symbol##=(A & a, B b) {                                                              \
    return detail::assign(a, a symbol b);                                                          \
  }                                                                                                \
  template <class = detail::NotAVariable, class A, class B>                                        \
    requires(detail::is_exp<A> || detail::ArrayLike<A>)                                            \
  void operator symbol##=(const A&, B) = delete;
// NOLINTEND(bugprone-macro-parentheses)

#define WEFT_DETAIL_BY(Rule, builder, ...)                                                         \
  detail::scalar_function<detail::Rule>(detail::builder, __VA_ARGS__)
#define WEFT_DETAIL_COMPARE(builder)                                                               \
  detail::scalar_function<detail::CommonRule, bool>(detail::builder, a, b)

WEFT_DETAIL_UNARY(+, WEFT_DETAIL_BY(ArithmeticRule, identity, a))
WEFT_DETAIL_UNARY(-, WEFT_DETAIL_BY(ArithmeticRule, Op::Neg, a))
WEFT_DETAIL_UNARY(~, WEFT_DETAIL_BY(IntegerRule, derived::complement, a))
WEFT_DETAIL_UNARY(!, Exp<bool>(detail::derived::complement(detail::truth_of(a))))

WEFT_DETAIL_ASSIGNING(+, detail::arithmetic(detail::Op::Add, a, b))
WEFT_DETAIL_ASSIGNING(-, detail::arithmetic(detail::Op::Sub, a, b))
WEFT_DETAIL_ASSIGNING(*, detail::arithmetic(detail::Op::Mul, a, b))
WEFT_DETAIL_ASSIGNING(/, detail::arithmetic(detail::Op::Div, a, b))
WEFT_DETAIL_ASSIGNING(%, WEFT_DETAIL_BY(IntegerRule, Op::Rem, a, b))
WEFT_DETAIL_ASSIGNING(&, WEFT_DETAIL_BY(BitRule, Op::And, a, b))
WEFT_DETAIL_ASSIGNING(|, WEFT_DETAIL_BY(BitRule, Op::Or, a, b))
WEFT_DETAIL_ASSIGNING(^, WEFT_DETAIL_BY(BitRule, Op::Xor, a, b))
WEFT_DETAIL_ASSIGNING(<<, detail::with_count(detail::derived::shift_left, a, b))
WEFT_DETAIL_ASSIGNING(>>, detail::with_count(detail::derived::shift_right, a, b))

WEFT_DETAIL_BINARY(==, EqualityOperands, WEFT_DETAIL_COMPARE(Op::Eq))
WEFT_DETAIL_BINARY(!=, EqualityOperands, WEFT_DETAIL_COMPARE(Op::Ne))
WEFT_DETAIL_BINARY(<, ArrayOperands, WEFT_DETAIL_COMPARE(Op::Lt))
WEFT_DETAIL_BINARY(<=, ArrayOperands, WEFT_DETAIL_COMPARE(Op::Le))
WEFT_DETAIL_BINARY(>, ArrayOperands, WEFT_DETAIL_COMPARE(greater))
WEFT_DETAIL_BINARY(>=, ArrayOperands, WEFT_DETAIL_COMPARE(greater_equal))

// The right side can fail or loop only when it is needed.
WEFT_DETAIL_BINARY(&&, ArrayOperands,
                   Exp<bool>(detail::derived::logical_and(detail::truth_of(a),
                                                          detail::truth_of(b))))
WEFT_DETAIL_BINARY(||, ArrayOperands,
                   Exp<bool>(detail::derived::logical_or(detail::truth_of(a), detail::truth_of(b))))

#undef WEFT_DETAIL_UNARY
#undef WEFT_DETAIL_BINARY
#undef WEFT_DETAIL_ASSIGNING
#undef WEFT_DETAIL_BY
#undef WEFT_DETAIL_COMPARE

template <class A, class B>
  requires detail::TupleOperands<A, B>
auto operator+(A a, B b) {
  return detail::field_by_field([](const auto& x, const auto& y) { return x + y; }, a, b);
}

template <class A, class B>
  requires detail::TupleOperands<A, B>
auto operator-(A a, B b) {
  return detail::field_by_field([](const auto& x, const auto& y) { return x - y; }, a, b);
}

template <class T, int R, class U, int S>
  requires(!std::is_same_v<Array<T, R>, Array<U, S>>)
bool operator==(const Array<T, R>& /*left*/, const Array<U, S>& /*right*/) {
  static_assert(detail::never<T>, "weft: == compares whole Arrays of one type and rank; to compare "
                                  "their elements, write use(a) == b");
  return false;
}

// Deleted, so that a library which prints whatever it can may still hold an `Acc` or an `Exp`.
template <class = detail::an_Acc_has_no_value_yet_run_it_and_print_the_result, class A>
void operator<<(std::ostream&, const Acc<A>&) = delete; // weft: print run(a)
template <class = detail::an_Exp_has_no_value_yet_run_unit_of_it_and_print_the_result, class T>
void operator<<(std::ostream&, const Exp<T>&) = delete; // weft: print run(unit(x))

template <class T>
Exp<T>& operator++(Exp<T>& x) {
  return x += 1;
}
template <class T>
Exp<T>& operator--(Exp<T>& x) {
  return x -= 1;
}
template <class T>
Exp<T> operator++(Exp<T>& x, int) {
  return std::exchange(x, x + 1);
}
template <class T>
Exp<T> operator--(Exp<T>& x, int) {
  return std::exchange(x, x - 1);
}

template <class = detail::NotAVariable, class T>
void operator++(const Exp<T>&) = delete; // weft: not a variable; use at(...).set or where
template <class = detail::NotAVariable, class T>
void operator--(const Exp<T>&) = delete; // weft: not a variable; use at(...).set or where
template <class = detail::NotAVariable, class T>
void operator++(const Exp<T>&, int) = delete; // weft: not a variable; use at(...).set or where
template <class = detail::NotAVariable, class T>
void operator--(const Exp<T>&, int) = delete; // weft: not a variable; use at(...).set or where

} // namespace weft
