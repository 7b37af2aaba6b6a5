// Random products, transforms and solvers. Their floats start as small whole numbers, and inexact
// results are rounded coarsely, so that every back end gives the same bits.
#include <array>

#include "tests/random/scope.hpp"

namespace weft::test::random {
namespace {

using Doubles = Acc<Matrix<double>>;

/// Whole numbers from 0 to 7, in a matrix of at most `side` by `side`.
AnyAcc small_matrix(Draft& draft, Type type, int side) {
  const AnyAcc bytes = converted(draft.operand(2), {draft.is_varied() ? Type::F64 : Type::U8});
  const ArrayExpr digits =
      draft.is_varied()
          ? sin(take(side, take<0>(side, Doubles(bytes.expr)))).expr()
          : (take(side, take<0>(side, Acc<Matrix<std::uint8_t>>(bytes.expr))) % 8).expr();
  return {detail::convert_leaves(origin, digits, {type}),
          {type},
          {std::min<std::int64_t>(bytes.bounds[0], side),
           std::min<std::int64_t>(bytes.bounds[1], side)}};
}

/// No result lies on a step of this, unless by a vanishing chance.
AnyAcc rounded(const Draft& draft, const Doubles& values, Extents bounds) {
  return {(draft.is_varied() ? values : floor(values * 16 + 0.1234567)).expr(),
          {Type::F64},
          std::move(bounds)};
}

AnyAcc einsum(Draft& draft) {
  const Type type = draft.is_varied()
                        ? Type::F64
                        : draft.dice.pick({Type::F32, Type::F64, Type::F16, Type::U32, Type::I64});
  const AnyAcc a = small_matrix(draft, type, 40);
  const AnyAcc b = small_matrix(draft, type, 40);
  const int axis = draft.dice.below(2);
  const int other_axis = draft.dice.below(2);
  const auto fitted = [&](const AnyAcc& own, int own_axis, const Index& extent) {
    return draft.risks(Hazard::Shape) ? own.expr
                                      : detail::take(origin, own.expr, own_axis, extent.expr());
  };
  const ArrayExpr left = fitted(a, axis, b.extent(other_axis));
  const ArrayExpr right = fitted(b, other_axis, a.extent(axis));
  const std::string notation =
      std::string(axis == 0 ? "ki," : "ik,") + (other_axis == 0 ? "kj" : "jk") + "->ij";
  const AnyAcc product{detail::einsum(origin, notation.c_str(), {left, right}, type),
                       {type},
                       {a.bounds[1 - axis], b.bounds[1 - other_axis]}};
  // The other operations make no `Half` arithmetic.
  return converted(product, {type == Type::F16 ? Type::F32 : type});
}

/// Any code on a row of each of two arrays, under any monoid.
AnyAcc contraction(Draft& draft) {
  const AnyAcc a = draft.operand(2);
  const AnyAcc b = draft.operand(2);
  const Space space =
      detail::checked_space(origin, {min(a.extent(0), 20).expr(), min(b.extent(1), 20).expr(),
                                     min(min(a.extent(1), b.extent(0)), 30).expr()});
  Scope scope(draft, {}, 20 * 20 * 30);
  scope.offer(terms_of(detail::read(origin, a.expr, {space.index[0], space.index[2]}), a.types));
  const Type type = draft.is_varied() ? Type::F64 : Type::U32;
  const Op exclusive = draft.is_varied() ? Op::Add : Op::Xor;
  const Term left{scope.value(type, 1), type};
  scope.offer(terms_of(detail::read(origin, b.expr, {space.index[2], space.index[1]}), b.types));
  const Op join = draft.dice.pick({Op::Add, Op::Mul, exclusive, Op::Min});
  const Expr term = detail::apply(join, left.expr, scope.value(type, 2));
  const Op combine = draft.dice.pick({Op::Add, Op::Max, exclusive});
  return {detail::fold(origin, detail::generate(origin, space, {term}), 2,
                       detail::leafwise(combine, {type}), {draft.constant(type).expr}),
          {type},
          {std::min<std::int64_t>(a.bounds[0], 20), std::min<std::int64_t>(b.bounds[1], 20)}};
}

AnyAcc fourier(Draft& draft) {
  const AnyAcc source = small_matrix(draft, Type::F64, 70);
  const Doubles reals(source.expr);
  const int way = draft.dice.below(3);
  const auto spectrum = std::array{fft(reals), fft<0>(reals), ifft_all(reals)}[way];
  return rounded(draft, real(spectrum) + imag(spectrum), source.bounds);
}

AnyAcc solver(Draft& draft) {
  const AnyAcc source = small_matrix(draft, Type::F64, 10);
  const Doubles entries(source.expr);
  const Index order = min(source.extent(0), source.extent(1));
  const Doubles dominant = generate(shape(order, order), [&](Index i, Index j) {
    return entries(i, j) + cond(i == j, 97.0, 0.0);
  });
  const std::int64_t bound = std::min(source.bounds[0], source.bounds[1]);
  if (draft.dice.one_in(2)) return rounded(draft, linalg::cholesky(dominant), {bound, bound});
  return rounded(draft, linalg::solve(reverse<0>(dominant), take<0>(order, entries)) * 100,
                 {bound, source.bounds[1]});
}

} // namespace

std::span<const Operation> product_operations() {
  static constexpr auto table = std::to_array<Operation>({
      {"einsum", 2, einsum},
      {"contraction", 2, contraction},
      {"fourier", 1, fourier},
      {"solver", 1, solver},
  });
  return table;
}

} // namespace weft::test::random
