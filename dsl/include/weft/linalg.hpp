// Products of arrays, and dense linear systems.
#pragma once

#include <array>
#include <type_traits>

#include <boost/preprocessor/repetition/enum_params.hpp>
#include <boost/preprocessor/repetition/repeat_from_to.hpp>

#include <weft/complex.hpp>
#include <weft/detail/linalg.hpp>
#include <weft/fold.hpp>

namespace weft {
namespace detail {

template <class A>
concept NumericArray = ArrayLike<A> && (Number<ElementOf<A>> || is_complex<ElementOf<A>>);

/// The element type of a product of such arrays.
template <class First, class... Rest>
struct ProductOf {
  static_assert((std::is_same_v<ElementOf<First>, ElementOf<Rest>> && ...),
                "weft: the operands have one element type; convert with cast<T>(a)");
  using type = typename Accumulator<ElementOf<First>>::type;
};

template <Message Notation, class... A>
auto einsum_arrays(Origin origin, const A&... arrays) {
  using T = typename ProductOf<A...>::type;
  static constexpr std::array ranks{A::rank...};
  constexpr Subscripts found = check_subscripts(Notation.text, ranks.data(), ranks.size());
  static_assert(found.is_well_formed,
                "weft: einsum's string has letters for each operand, commas between them, \"->\", "
                "and then some of those letters, each at most once");
  static_assert(found.fits_operands,
                "weft: einsum's string has one group of letters for each operand, and a letter for "
                "each of its axes");
  return AccOf<T, found.result_rank>(
      detail::einsum(origin, Notation.text, {expr_of(arrays)...}, leaf_types<T>().front()));
}

template <class A>
constexpr void check_matrices() {
  static_assert(A::rank >= 2 && !std::is_integral_v<ElementOf<A>>,
                "weft: solve and cholesky take a matrix, or a batch of them, of floats or complex "
                "numbers");
}

} // namespace detail

/// As NumPy's. Leading axes are a batch, which one operand may lack; an extent of 1 is not
/// stretched.
template <detail::NumericArray A, detail::NumericArray B>
auto matmul(const A& a, const B& b, detail::Location location = detail::Location::current()) {
  static_assert(A::rank > 0 && B::rank > 0, "weft: matmul takes no rank-0 array; scale with *");
  using T = typename detail::ProductOf<A, B>::type;
  constexpr int higher = A::rank > B::rank ? A::rank : B::rank;
  constexpr int rank = A::rank == 1 || B::rank == 1 ? higher - 1 : higher;
  return detail::AccOf<T, rank>(detail::matmul({"matmul", location}, detail::expr_of(a),
                                               detail::expr_of(b),
                                               detail::leaf_types<T>().front()));
}

/// NumPy's notation with an explicit `->`, as in `einsum<"ij,jk->ik">(a, b)`.
template <detail::Message Notation, detail::NumericArray... A>
  requires(sizeof...(A) > 8)
auto einsum(const A&... arrays) {
  return detail::einsum_arrays<Notation>({"einsum"}, arrays...);
}

// No default argument can follow a pack, so it is spelt out for each count, as for `vmap`.
#define WEFT_DETAIL_EINSUM(unused, count, also_unused)                                             \
  template <detail::Message Notation>                                                              \
  auto einsum(BOOST_PP_ENUM_PARAMS(count, const detail::NumericArray auto& a),                     \
              detail::Location location = detail::Location::current()) {                           \
    return detail::einsum_arrays<Notation>({"einsum", location}, BOOST_PP_ENUM_PARAMS(count, a));  \
  }

BOOST_PP_REPEAT_FROM_TO(1, 9, WEFT_DETAIL_EINSUM, )

#undef WEFT_DETAIL_EINSUM

namespace linalg {

/// Of two vectors of one length, with no conjugate.
template <detail::NumericArray A, detail::NumericArray B>
auto dot(const A& a, const B& b, detail::Location location = detail::Location::current()) {
  static_assert(A::rank == 1 && B::rank == 1, "weft: dot takes two Vectors; see matmul and einsum");
  using T = typename detail::ProductOf<A, B>::type;
  return detail::AccOf<T, 0>(detail::matmul({"dot", location}, detail::expr_of(a),
                                            detail::expr_of(b), detail::leaf_types<T>().front()));
}

/// The `x` for which `a` times `x` is `b`, by LU with partial pivoting. Leading axes are a batch.
/// `b` has the rank of `a`, or one less for a vector to each matrix.
template <detail::NumericArray A, detail::NumericArray B>
detail::AccLike<B> solve(const A& a, const B& b,
                         detail::Location location = detail::Location::current()) {
  detail::check_matrices<A>();
  static_assert(std::is_same_v<detail::ElementOf<A>, detail::ElementOf<B>>,
                "weft: the operands have one element type; convert with cast<T>(a)");
  static_assert(B::rank == A::rank || B::rank == A::rank - 1,
                "weft: solve's right-hand side has the rank of the matrices, or one less");
  return detail::AccLike<B>(
      detail::solve({"solve", location}, detail::expr_of(a), detail::expr_of(b)));
}

/// The lower factor, from the lower triangle. Leading axes are a batch.
template <detail::NumericArray A>
detail::AccLike<A> cholesky(const A& a, detail::Location location = detail::Location::current()) {
  detail::check_matrices<A>();
  return detail::AccLike<A>(detail::cholesky({"cholesky", location}, detail::expr_of(a)));
}

} // namespace linalg
} // namespace weft
