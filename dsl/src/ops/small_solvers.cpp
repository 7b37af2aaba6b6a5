// `solve` and `cholesky` written out in full, for matrices whose order a plan knows. Rows are
// exchanged by selecting, so that all lanes take the same path.
#include "dsl/src/ops/number.hpp"
#include "dsl/src/ops/solvers.hpp"

namespace weft::detail {

using namespace numbers;

namespace {

constexpr std::size_t most_leaves = 128;

using Row = std::vector<Number>;
using Matrix = std::vector<Row>;

/// A vector counts as one column.
Matrix entries_of(Origin origin, const ArrayExpr& array, const Space& batch, int rows,
                  int columns) {
  Matrix matrix(rows);
  for (int i = 0; i != rows; ++i) {
    for (int j = 0; j != columns; ++j) {
      Exprs index = joined(batch.index, {index_literal(i), index_literal(j)});
      index.resize(array->signature.rank);
      matrix[i].push_back(read(origin, array, index));
    }
  }
  return matrix;
}

ArrayExpr stacked(Origin origin, const Space& batch, const Matrix& matrix, const Exprs& extents) {
  ir::Spread spread{batch, {}, {}, extents};
  const Expr first =
      ravel(batch.index, batch.extents) * (std::ssize(matrix) * std::ssize(matrix.front()));
  for (const Row& row : matrix) {
    for (const Number& entry : row) {
      spread.elements = joined(std::move(spread.elements), entry);
      spread.positions.push_back(first + std::ssize(spread.positions));
    }
  }
  ir::Signature signature =
      ir::signature_of(matrix.front().front(), static_cast<int>(extents.size()));
  return ir::make_array(std::move(signature), std::move(spread), origin);
}

Space batch_of(const ArrayExpr& matrices) {
  const Exprs extents = extents_of(matrices);
  return space_over({extents.begin(), extents.end() - 2});
}

/// Exchanges row `j` with the first of those from it on that is largest in column `j`.
void bring_up_pivot(Matrix& matrix, int j) {
  Expr largest = magnitude(matrix[j][j]);
  Expr chosen = number(Type::I32, j);
  for (int i = j + 1; i != std::ssize(matrix); ++i) {
    const Expr own = magnitude(matrix[i][j]);
    chosen = pick(largest < own, number(Type::I32, i), chosen);
    largest = pick(largest < own, own, largest);
  }
  const Row displaced = matrix[j];
  for (int i = j + 1; i != std::ssize(matrix); ++i) {
    const Expr is_chosen = chosen == i;
    for (int c = j; c != std::ssize(displaced); ++c) {
      matrix[j][c] = select(is_chosen, matrix[i][c], matrix[j][c]);
      matrix[i][c] = select(is_chosen, displaced[c], matrix[i][c]);
    }
  }
}

} // namespace

ArrayExpr solve_by_formula(Origin origin, const ArrayExpr& a, const ArrayExpr& b,
                           const Exprs& extents, int order, int sides) {
  if (a->signature.leaves.size() * order * (order + sides) > most_leaves) return {};
  const Space batch = batch_of(a);
  Matrix system = entries_of(origin, a, batch, order, order);
  Matrix x = entries_of(origin, b, batch, order, sides);
  for (int i = 0; i != order; ++i) system[i].insert(system[i].end(), x[i].begin(), x[i].end());
  for (int j = 0; j != order; ++j) {
    bring_up_pivot(system, j);
    system[j][j] = checked_pivot(origin, system[j][j]);
    for (int i = j + 1; i != order; ++i) {
      const Number multiple = over(system[i][j], system[j][j]);
      for (int c = j + 1; c != order + sides; ++c)
        system[i][c] = minus(system[i][c], times(multiple, system[j][c]));
    }
  }
  for (int i = order - 1; i >= 0; --i) {
    for (int side = 0; side != sides; ++side) {
      Number rest = system[i][order + side];
      for (int j = order - 1; j != i; --j) rest = minus(rest, times(system[i][j], x[j][side]));
      x[i][side] = over(rest, system[i][i]);
    }
  }
  return stacked(origin, batch, x, extents);
}

ArrayExpr factor_by_formula(Origin origin, const ArrayExpr& a, const Exprs& extents, int order) {
  if (a->signature.leaves.size() * order * order > most_leaves) return {};
  const Space batch = batch_of(a);
  Matrix lower = entries_of(origin, a, batch, order, order);
  for (int j = 0; j != order; ++j) {
    const Expr root = checked_root(origin, lower[j][j]);
    lower[j][j] = real_like(lower[j][j], root);
    for (int i = j + 1; i != order; ++i) {
      lower[j][i] = zeros(types_of(a));
      lower[i][j] = over(lower[i][j], {root});
      for (int c = j + 1; c <= i; ++c)
        lower[i][c] = minus(lower[i][c], times(lower[i][j], conjugate(lower[c][j])));
    }
  }
  return stacked(origin, batch, lower, extents);
}

} // namespace weft::detail
