// WEFT_STRUCT: makes the user's struct an element type.
#pragma once

#include <tuple>
#include <type_traits>

// Hana uses the name that <complex.h>, and so <lapacke.h>, makes a macro.
#pragma push_macro("I")
#undef I
#include <boost/hana/accessors.hpp>
#include <boost/hana/adapt_struct.hpp>
#include <boost/hana/second.hpp>
#include <boost/hana/unpack.hpp>
#pragma pop_macro("I")

#include <boost/preprocessor/seq/for_each.hpp>
#include <boost/preprocessor/variadic/to_seq.hpp>

#include <weft/exp.hpp>

/// The members of `Exp<S>`. It is at global scope so that `S` may share a name with Weft's own.
template <class S>
struct WeftStructMembers;

namespace weft::detail {

/// References to the listed members of a struct, in the listed order.
template <class S>
auto tie_members(S& value) {
  return boost::hana::unpack(
      boost::hana::accessors<std::remove_const_t<S>>(),
      [&](const auto&... member) { return std::tie(boost::hana::second(member)(value)...); });
}

/// Initialises any member of an `S`. It passes over a base, to reach the members of that.
template <class S>
struct AnyMember {
  template <class T>
    requires(!std::is_base_of_v<T, S>)
  operator T() const;
};

/// Whether an aggregate has more members than there are `Listed`.
template <class S, class... Listed>
concept HasMoreMembers = std::is_aggregate_v<S> && requires {
  S{std::conditional_t<true, AnyMember<S>, Listed>()..., AnyMember<S>()};
};

template <class S, class Tied = decltype(tie_members(std::declval<S&>()))>
struct StructRecord;

template <class S, class... F>
struct StructRecord<S, std::tuple<F&...>> {
  static_assert((Element<F> && ...), "weft: each field of a WEFT_STRUCT must be an element type");
  static_assert(!HasMoreMembers<S, F...>,
                "weft: WEFT_STRUCT must list every member, or the others would be lost");

  using Fields = std::tuple<F...>;
  using Members = WeftStructMembers<S>;
  static auto split(const S& value) { return tie_members(value); }
  static S join(const F&... fields) {
    S value{};
    tie_members(value) = std::tie(fields...);
    return value;
  }
};

template <class S>
  requires requires(const WeftStructMembers<S>& members) { members.weft_fields(); }
struct Record<S> : StructRecord<S> {};

} // namespace weft::detail

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are a type and member names.
#define WEFT_DETAIL_MEMBER(unused, Struct, member) ::weft::Exp<decltype(Struct::member)> member;

/// At global scope, after the struct: `WEFT_STRUCT(Body, x, y, mass);`. Then `Exp<Body>` has the
/// members `x`, `y` and `mass`, and is built as `Exp<Body>{x, y, mass}`, in the listed order.
#define WEFT_STRUCT(Struct, ...)                                                                   \
  BOOST_HANA_ADAPT_STRUCT(Struct, __VA_ARGS__);                                                    \
  template <>                                                                                      \
  struct WeftStructMembers<Struct> {                                                               \
    BOOST_PP_SEQ_FOR_EACH(WEFT_DETAIL_MEMBER, Struct, BOOST_PP_VARIADIC_TO_SEQ(__VA_ARGS__))       \
    [[nodiscard]] auto weft_fields() const { return std::tie(__VA_ARGS__); }                       \
  }
// NOLINTEND(bugprone-macro-parentheses)
