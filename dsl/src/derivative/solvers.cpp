// With * for the conjugate transpose, and a prime for an adjoint:
//
//   A x = b     dx = A⁻¹ (db - dA x)          b' = A⁻* x', and A' = -b' x*
//   A = L L*    dL = L Φ(L⁻¹ dA L⁻*)          S = L⁻* Φ(L* L') L⁻¹, and A' = Φ(S + S*)
//
// Φ keeps the lower triangle, and half of the diagonal. `cholesky` reads only that triangle of A.
#include "dsl/src/derivative/solvers.hpp"

#include <weft/detail/linalg.hpp>

#include "dsl/src/derivative/slopes.hpp"
#include "dsl/src/ops/number.hpp"

namespace weft::ir {

using namespace detail;

namespace {

using numbers::conjugate;
using numbers::Number;

/// A formula for each of a batch of matrices.
struct Matrix {
  Expr rows;
  Expr columns;
  std::function<Number(const Exprs& batch, const Expr& i, const Expr& j)> at;
};

Matrix star(const Matrix& a) {
  return {a.columns, a.rows, [a](const Exprs& batch, const Expr& i, const Expr& j) {
            return conjugate(a.at(batch, j, i));
          }};
}

Matrix negated(const Matrix& a) {
  return {a.rows, a.columns, [a](const Exprs& batch, const Expr& i, const Expr& j) {
            Number parts = a.at(batch, i, j);
            for (Expr& part : parts) part = -part;
            return parts;
          }};
}

Matrix sum_of(const Matrix& a, const Matrix& b) {
  return {a.rows, a.columns, [a, b](const Exprs& batch, const Expr& i, const Expr& j) {
            return plus(a.at(batch, i, j), b.at(batch, i, j));
          }};
}

Matrix lower(const Matrix& a, double on_diagonal) {
  return {a.rows, a.columns, [=](const Exprs& batch, const Expr& i, const Expr& j) {
            Number parts = a.at(batch, i, j);
            for (Expr& part : parts)
              part = pick(j < i, part, pick(i == j, part * real(part->type(), on_diagonal), 0));
            return parts;
          }};
}

class Batch {
public:
  Batch(Origin origin, const ArrayExpr& matrices)
      : origin_(origin), types_(types_of(matrices)), extents_(extents_of(matrices)) {
    extents_.resize(extents_.size() - 2);
  }

  /// Vectors are columns.
  [[nodiscard]] Matrix of(const Leaves& leaves, const ArrayExpr& model) const {
    const Exprs own = extents_of(model);
    const bool has_vectors = own.size() == extents_.size() + 1;
    return {
        own[extents_.size()], has_vectors ? index_literal(1) : own.back(),
        [=, origin = origin_, types = types_](const Exprs& batch, const Expr& i, const Expr& j) {
          return filled(checked_values_at(origin, leaves,
                                          joined(batch, has_vectors ? Exprs{i} : Exprs{i, j})),
                        types);
        }};
  }
  [[nodiscard]] Matrix of(const ArrayExpr& array) const { return of(all_of(array), array); }

  [[nodiscard]] Leaves like(const ArrayExpr& model, const Matrix& a) const {
    const Space space = space_over(extents_of(model));
    const bool has_vectors = space.index.size() == extents_.size() + 1;
    return all_of(generate(origin_, space,
                           a.at(batch_in(space), space.index[extents_.size()],
                                has_vectors ? index_literal(0) : space.index.back())));
  }

  [[nodiscard]] Matrix product(const Matrix& a, const Matrix& b) const {
    const Space space = space_over(joined(extents_, {a.rows, b.columns, a.columns}));
    const auto own = space.index.end() - 3;
    Exprs terms;
    for (const Expr& x : a.at(batch_in(space), own[0], own[2]))
      for (const Expr& y : b.at(batch_in(space), own[2], own[1])) terms.push_back(chain(x, y));
    const auto rank = static_cast<int>(extents_.size()) + 2;
    const ArrayExpr totals = make_array(
        signature_of(terms, rank),
        Fold{space, terms, rank, leafwise(Op::Add, types_of(terms)), zeros(types_of(terms))},
        origin_);
    return {a.rows, b.columns,
            [totals, origin = origin_](const Exprs& batch, const Expr& i, const Expr& j) {
              const Exprs parts = read(origin, totals, joined(batch, {i, j}));
              return parts.size() == 1 ? parts : Number{parts[0] - parts[3], parts[1] + parts[2]};
            }};
  }

  /// A side of zeros gives zeros, even if the matrix has a NaN.
  [[nodiscard]] Matrix solved(const Matrix& a, const Matrix& b) const {
    const ArrayExpr sides = stored(b);
    const Space space = space_over(extents_of(sides));
    const ArrayExpr is_given = fold(
        origin_, generate(origin_, space, {numbers::magnitude(element_in(space, sides)) != 0}),
        static_cast<int>(extents_.size()), leafwise(Op::Or, {Type::Bool}), zeros({Type::Bool}));
    const Matrix x = of(solve(origin_, stored(a), sides));
    return {
        x.rows, x.columns, [=, origin = origin_](const Exprs& batch, const Expr& i, const Expr& j) {
          Number parts = x.at(batch, i, j);
          for (Expr& part : parts)
            part =
                pick((part == part) | read(origin, is_given, joined(batch, {j})).front(), part, 0);
          return parts;
        }};
  }

  /// a⁻¹ m a⁻*
  [[nodiscard]] Matrix solved_on_both_sides(const Matrix& a, const Matrix& m) const {
    return star(solved(a, star(solved(a, m))));
  }

private:
  [[nodiscard]] Leaves all_of(const ArrayExpr& array) const {
    return spread_out(array, Mask(types_.size(), true));
  }
  [[nodiscard]] Exprs batch_in(const Space& space) const {
    return {space.index.begin(), space.index.begin() + std::ssize(extents_)};
  }
  [[nodiscard]] ArrayExpr stored(const Matrix& a) const {
    const Space space = space_over(joined(extents_, {a.rows, a.columns}));
    return generate(origin_, space,
                    a.at(batch_in(space), space.index[extents_.size()], space.index.back()));
  }

  Origin origin_;
  Types types_;
  Exprs extents_;
};

ArrayExpr result_of(const Node& solver) {
  return make_array(std::get<Composite>(solver.form).body.front()->signature,
                    Part{ArrayExpr(&solver), 0}, solver.origin);
}

} // namespace

Leaves solver_tangent(Origin origin, const Node& solver, const std::vector<Leaves>& tangents) {
  const ArrayExprs& arguments = std::get<Composite>(solver.form).arguments;
  const Batch batch(origin, arguments.front());
  const ArrayExpr result = result_of(solver);
  const Matrix da = batch.of(tangents.front(), arguments.front());
  if (arguments.size() == 1) {
    const Matrix l = batch.of(result);
    const Matrix whole = sum_of(lower(da, 0.5), star(lower(da, 0.5)));
    return batch.like(result,
                      lower(batch.product(l, lower(batch.solved_on_both_sides(l, whole), 0.5)), 1));
  }
  Matrix sides = batch.of(tangents.back(), result);
  if (any(present_in(tangents.front())))
    sides = sum_of(sides, negated(batch.product(da, batch.of(result))));
  return batch.like(result, batch.solved(batch.of(arguments.front()), sides));
}

std::vector<Leaves> solver_adjoints(Origin origin, const Node& solver, const Leaves& adjoint) {
  const ArrayExprs& arguments = std::get<Composite>(solver.form).arguments;
  const Batch batch(origin, arguments.front());
  const ArrayExpr result = result_of(solver);
  const Matrix given = batch.of(adjoint, result);
  if (arguments.size() == 1) {
    const Matrix upper = star(batch.of(result));
    const Matrix s =
        batch.solved_on_both_sides(upper, lower(batch.product(upper, lower(given, 1)), 0.5));
    return {batch.like(arguments.front(), lower(sum_of(s, star(s)), 0.5))};
  }
  const Matrix sides = batch.solved(star(batch.of(arguments.front())), given);
  return {batch.like(arguments.front(), negated(batch.product(sides, star(batch.of(result))))),
          batch.like(arguments.back(), sides)};
}

} // namespace weft::ir
