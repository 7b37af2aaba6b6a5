// `solve` and `cholesky`, by panels of columns. A panel is held transposed, and one map takes each
// step of its elimination. Products then apply the whole panel to the rest of the matrix.
//
// A small matrix is a single panel. A batch of those has its batch axes last meanwhile, so that
// each lane has a matrix.
#include "dsl/src/ops/solvers.hpp"

#include <utility>

#include <weft/detail/linalg.hpp>
#include <weft/detail/views.hpp>

#include "dsl/src/ops/counted.hpp"
#include "dsl/src/ops/number.hpp"

namespace weft::detail {

using namespace numbers;

namespace {

constexpr int panel_width = 32;

/// One matrix of a batch, inside a scalar function.
struct Place {
  Origin origin;
  Exprs batch;
  bool is_batch_last;

  [[nodiscard]] Exprs index(const Exprs& own) const {
    return is_batch_last ? joined(own, batch) : joined(batch, own);
  }
  Number operator()(const ArrayExpr& array, const Expr& row, const Expr& column) const {
    return read(origin, array, index({row, column}));
  }
  /// Of an array that has its batch axes first in any case.
  [[nodiscard]] Place batch_first() const { return {origin, batch, false}; }
};

/// Builds arrays of matrices, one for each index of the batch.
class Matrices {
public:
  using Element = std::function<Exprs(const Place& at, const Expr& row, const Expr& column)>;

  Matrices(Origin origin, Exprs batch, bool is_batch_last)
      : extents_{origin, std::move(batch), is_batch_last} {}

  [[nodiscard]] Origin origin() const { return extents_.origin; }
  [[nodiscard]] Matrices with_batch_last() const { return {origin(), extents_.batch, true}; }

  [[nodiscard]] ArrayExpr make(const Expr& rows, const Expr& columns,
                               const Element& element) const {
    const Exprs own = variables({Type::I64, Type::I64});
    const Place at = fresh_place();
    return generate(origin(), {extents_.index({rows, columns}), at.index(own)},
                    element(at, own[0], own[1]));
  }

  /// For each matrix, the first column from `first` on at which that row is largest.
  [[nodiscard]] ArrayExpr largest_in_row(const ArrayExpr& array, const Expr& row, const Expr& first,
                                         const Expr& columns) const {
    const Expr step = variables({Type::I64}).front();
    const Place at = fresh_place();
    const Exprs element{magnitude(at(array, row, first + step)), first + step};
    const Exprs left = variables(types_of(element));
    const Exprs right = variables(types_of(element));
    return fold(origin(),
                generate(origin(), {extents_.index({columns - first}), at.index({step})}, element),
                extents_.is_batch_last ? 0 : static_cast<int>(at.batch.size()),
                {left, right, select(left[0] < right[0], right, left)},
                {like(element[0], -1), index_literal(0)});
  }

  /// With `part` in place of what lies from that row and column on. The batch axes are first.
  [[nodiscard]] ArrayExpr updated(const ArrayExpr& array, const Expr& row, const Expr& column,
                                  const ArrayExpr& part) const {
    AxisChoices choices(extents_.batch.size());
    for (const Expr& first : {row, column})
      choices.push_back({AxisChoice::Kind::Range, first, first + extents_of(part)[choices.size()],
                         index_literal(1)});
    return update(origin(), array, choices, part, keep_left(types_of(array)));
  }

  [[nodiscard]] ArrayExpr product(const ArrayExpr& a, const ArrayExpr& b) const {
    return matmul(origin(), a, b, a->type());
  }

  /// The state after `step` has taken it from 0 up to `count`.
  [[nodiscard]] ArrayExpr
  repeated(const Expr& count, const ArrayExpr& initial,
           const std::function<ArrayExpr(const Expr& trip, const ArrayExpr& state)>& step) const {
    return counted(origin(), count, {initial},
                   [&](const Expr& trip, const ArrayExprs& state) {
                     return ArrayExprs{step(trip, state.front())};
                   })
        .front();
  }

private:
  [[nodiscard]] Place fresh_place() const {
    return {origin(), variables(Types(extents_.batch.size(), Type::I64)), extents_.is_batch_last};
  }

  Place extents_;
};

/// On a GPU a step takes less time than its launch, so each thread repeats what several share.
int steps_in_trip_on(DeviceKind device) { return device == DeviceKind::Host ? 1 : 8; }

Expr groups_in(const Expr& count, int size) {
  return divided(Op::Div, count + (size - 1), index_literal(size));
}
Expr panels_in(const Expr& order) { return groups_in(order, panel_width); }

/// The size of a panel, whose first `steps` columns are eliminated. Those from `changed` on only
/// follow the exchanges of rows.
struct PanelSize {
  Expr columns;
  Expr rows;
  Expr steps;
  Expr changed;
};

/// Leaves U on and above the diagonal. Below it is not L, but what the panel's steps together add
/// to each row, in multiples of the first rows as they were.
ArrayExpr eliminated(const Matrices& matrices, const PanelSize& size,
                     const Matrices::Element& element) {
  const auto step = [&](const Expr& j, const ArrayExpr& panel) {
    const ArrayExpr pivots = matrices.largest_in_row(panel, j, j, size.rows);
    return matrices.make(
        size.columns, size.rows, [&](const Place& at, const Expr& c, const Expr& i) {
          const Expr p = read_inside(pivots, at.batch).back();
          const auto exchanged = [&](const Expr& column) {
            return select(i == p, at(panel, column, j), at(panel, column, i));
          };
          const Number pivot = checked_pivot(at.origin, at(panel, j, p));
          const Number top = select(c == j, real_like(pivot, index_literal(1)), at(panel, c, p));
          const Number own = exchanged(c);
          const Number lower = minus(select(c == j, zeros(types_of(own)), own),
                                     times(over(exchanged(j), pivot), top));
          return select(i == j, select(c == j, pivot, top),
                        select((i < j) | (c >= size.changed), own, lower));
        });
  };
  return matrices.repeated(size.steps, matrices.make(size.columns, size.rows, element), step);
}

/// Solves by an upper triangle. Each row of `given`, and of the result, is a right-hand side.
ArrayExpr substituted(const Matrices& matrices, const Expr& sides, const Expr& order,
                      int steps_in_trip, const Matrices::Element& upper,
                      const Matrices::Element& given) {
  const auto step = [&](const Expr& trip, const ArrayExpr& x) {
    const Expr last = order - 1 - trip * steps_in_trip;
    Exprs rows; // Those before the first are clamped, and what they give is not used.
    for (int k = 0; k != steps_in_trip; ++k) rows.push_back(k == 0 ? last : greatest(last - k, 0));
    return matrices.make(sides, order, [&](const Place& at, const Expr& side, const Expr& i) {
      std::vector<Number> rest;
      for (const Expr& row : rows) rest.push_back(at(x, side, row));
      Number own = at(x, side, i);
      for (int k = 0; k != steps_in_trip; ++k) {
        const Number solved = over(rest[k], upper(at, rows[k], rows[k]));
        for (int later = k + 1; later != steps_in_trip; ++later)
          rest[later] = minus(rest[later], times(upper(at, rows[later], rows[k]), solved));
        const Expr j = last - k;
        own = select(i == j, solved,
                     select(i < j, minus(own, times(upper(at, i, rows[k]), solved)), own));
      }
      return own;
    });
  };
  return matrices.repeated(groups_in(order, steps_in_trip), matrices.make(sides, order, given),
                           step);
}

/// The matrix of the equations, followed by the right-hand sides.
struct System {
  Expr order;
  Expr sides;
  Matrices::Element element;
};

ArrayExpr solve_in_one_panel(const Matrices& matrices, const System& system) {
  const Matrices lanes = matrices.with_batch_last();
  const Expr& n = system.order;
  const Expr columns = n + system.sides;
  const ArrayExpr panel = eliminated(lanes, {columns, n, n, columns},
                                     [&](const Place& at, const Expr& c, const Expr& i) {
                                       return system.element(at.batch_first(), i, c);
                                     });
  const ArrayExpr x = substituted(
      lanes, system.sides, n, 1,
      [&](const Place& at, const Expr& i, const Expr& j) { return at(panel, j, i); },
      [&](const Place& at, const Expr& side, const Expr& i) { return at(panel, n + side, i); });
  return matrices.make(system.sides, n, [&](const Place& at, const Expr& side, const Expr& i) {
    return Place{at.origin, at.batch, true}(x, side, i);
  });
}

/// From what is left of the system, and the rows of U so far, to the same after one more panel.
ArrayExprs take_panel(const Matrices& matrices, const System& system, const Expr& first,
                      const ArrayExpr& rest, const ArrayExpr& upper) {
  const Expr rows = system.order - first;
  const Expr width = least(rows, panel_width);
  const Expr beyond = rows - width + system.sides;
  // One more column holds the number of each row. No matrix has more than a float can count.
  const ArrayExpr panel = eliminated(matrices, {width + 1, rows, width, width},
                                     [&](const Place& at, const Expr& c, const Expr& i) {
                                       const Number own = at(rest, i, least(c, width - 1));
                                       return select(c < width, own, real_like(own, i));
                                     });
  const auto exchanged = [&](const Place& at, const Expr& i, const Expr& j) {
    return at(rest, convert(Type::I64, at(panel, width, i).front()), width + j);
  };
  const ArrayExpr top = compute(matrices.origin(), matrices.make(width, beyond, exchanged));
  const auto with_multiples = [&](const Expr& start, const Expr& count) {
    const ArrayExpr added = matrices.product(
        matrices.make(count, width,
                      [&](const Place& at, const Expr& i, const Expr& c) {
                        const Number multiple = at(panel, c, start + i);
                        return select(c < start + i, multiple, zeros(types_of(multiple)));
                      }),
        top);
    return matrices.make(count, beyond, [&](const Place& at, const Expr& i, const Expr& j) {
      return plus(exchanged(at, start + i, j), read_inside(added, at.index({i, j})));
    });
  };
  const ArrayExpr diagonal = matrices.make(
      width, width, [&](const Place& at, const Expr& i, const Expr& c) { return at(panel, c, i); });
  return {with_multiples(width, rows - width),
          matrices.updated(matrices.updated(upper, first, first, diagonal), first, first + width,
                           with_multiples(index_literal(0), width))};
}

ArrayExpr solve_by_panels(const Matrices& matrices, const System& system, const Types& types,
                          int steps_in_trip) {
  const Expr& n = system.order;
  const auto zero = [&](const Place&, const Expr&, const Expr&) { return zeros(types); };
  const ArrayExpr upper =
      counted(matrices.origin(), panels_in(n),
              {matrices.make(n, n + system.sides, system.element),
               matrices.make(n, n + system.sides, zero)},
              [&](const Expr& trip, const ArrayExprs& state) {
                return take_panel(matrices, system, trip * panel_width, state[0], state[1]);
              })
          .back();
  const auto step = [&](const Expr& trip, const ArrayExpr& x) {
    const Expr first = (panels_in(n) - 1 - trip) * panel_width;
    const Expr width = least(n - first, panel_width);
    const Expr limit = first + width;
    const ArrayExpr known = matrices.product(
        matrices.make(system.sides, n - limit,
                      [&](const Place& at, const Expr& side, const Expr& k) {
                        return at(x, side, limit + k);
                      }),
        matrices.make(n - limit, width, [&](const Place& at, const Expr& k, const Expr& i) {
          return at(upper, first + i, limit + k);
        }));
    const ArrayExpr solved = substituted(
        matrices, system.sides, width, steps_in_trip,
        [&](const Place& at, const Expr& i, const Expr& j) {
          return at(upper, first + i, first + j);
        },
        [&](const Place& at, const Expr& side, const Expr& i) {
          return minus(at(upper, first + i, n + side), read_inside(known, at.index({side, i})));
        });
    return matrices.updated(x, index_literal(0), first, solved);
  };
  return matrices.repeated(panels_in(n), matrices.make(system.sides, n, zero), step);
}

/// An element of a transposed panel after `steps` more steps from column `first`. It works out for
/// itself what those make of their own columns, in the rows that it needs.
Number after_steps(const Place& at, const ArrayExpr& panel, const Expr& first, int steps,
                   const Expr& last, const Expr& c, const Expr& i) {
  Exprs rows;
  for (int k = 0; k != steps; ++k) rows.push_back(least(first + k, last));
  rows = joined(std::move(rows), {c, i});
  std::vector<std::vector<Number>> columns(steps);
  for (int k = 0; k != steps; ++k)
    for (const Expr& row : rows) columns[k].push_back(read_inside(panel, at.index({rows[k], row})));
  Number own = at(panel, c, i);
  for (int k = 0; k != steps; ++k) {
    std::vector<Number>& column = columns[k];
    const Expr root = checked_root(at.origin, column[k]);
    for (int row = k + 1; row != std::ssize(rows); ++row) column[row] = over(column[row], {root});
    for (int later = k + 1; later != steps; ++later)
      for (int row = later; row != std::ssize(rows); ++row)
        columns[later][row] =
            minus(columns[later][row], times(column[row], conjugate(column[later])));
    const Expr j = first + k;
    own = select((c < j) | (i < c), own,
                 select(c == j, select(i == j, real_like(own, root), column.back()),
                        minus(own, times(column.back(), conjugate(column[steps])))));
  }
  return own;
}

/// The transposed factor of a panel, of which `element` gives only what is on or below the
/// diagonal.
ArrayExpr factored(const Matrices& matrices, const Expr& columns, const Expr& rows,
                   int steps_in_trip, const Matrices::Element& element) {
  const auto step = [&](const Expr& trip, const ArrayExpr& panel) {
    return matrices.make(columns, rows, [&](const Place& at, const Expr& c, const Expr& i) {
      return after_steps(at, panel, trip * steps_in_trip, steps_in_trip, columns - 1, c, i);
    });
  };
  const auto lower = [&](const Place& at, const Expr& c, const Expr& i) {
    const Number own = element(at, c, i);
    return select(i < c, zeros(types_of(own)), own);
  };
  return matrices.repeated(groups_in(columns, steps_in_trip), matrices.make(columns, rows, lower),
                           step);
}

ArrayExpr factor_in_one_panel(const Matrices& matrices, const ArrayExpr& a, const Expr& n) {
  const ArrayExpr panel = factored(
      matrices.with_batch_last(), n, n, 1,
      [&](const Place& at, const Expr& c, const Expr& i) { return at.batch_first()(a, i, c); });
  return matrices.make(n, n, [&](const Place& at, const Expr& i, const Expr& c) {
    return Place{at.origin, at.batch, true}(panel, c, i);
  });
}

ArrayExpr factor_by_panels(const Matrices& matrices, const ArrayExpr& a, const Expr& n,
                           int steps_in_trip) {
  const auto step = [&](const Expr& trip, const ArrayExpr& lower) {
    const Expr first = trip * panel_width;
    const Expr rows = n - first;
    const Expr width = least(rows, panel_width);
    const ArrayExpr known = matrices.product(
        matrices.make(
            rows, first,
            [&](const Place& at, const Expr& i, const Expr& k) { return at(lower, first + i, k); }),
        matrices.make(first, width, [&](const Place& at, const Expr& k, const Expr& c) {
          return conjugate(at(lower, first + c, k));
        }));
    const ArrayExpr panel = factored(
        matrices, width, rows, steps_in_trip, [&](const Place& at, const Expr& c, const Expr& i) {
          return minus(at(a, first + i, first + c), read_inside(known, at.index({i, c})));
        });
    return matrices.updated(
        lower, first, first,
        matrices.make(rows, width, [&](const Place& at, const Expr& i, const Expr& c) {
          return at(panel, c, i);
        }));
  };
  const auto zero = [&](const Place&, const Expr&, const Expr&) { return zeros(types_of(a)); };
  return matrices.repeated(panels_in(n), matrices.make(n, n, zero), step);
}

/// `Half`s are worked on as floats.
ArrayExpr widened(Origin origin, const ArrayExpr& array) {
  return array->type() == Type::F16 ? convert_leaves(origin, array, {Type::F32}) : array;
}

Expr order_of(Origin origin, const Exprs& extents) {
  return require(origin, extents[extents.size() - 2] == extents.back(), extents.back(),
                 {ir::ErrorKind::Shape, "an array of shape {s} is not square"},
                 shape_details(extents));
}

/// The steps are too many to build each time a program is, so the body has only the result's shape.
ArrayExpr composite(Origin origin, ir::Composite::Operation operation, const ArrayExprs& operands,
                    const Exprs& extents) {
  ArrayExprs arguments;
  for (const ArrayExpr& operand : operands) arguments.push_back(widened(origin, operand));
  const ArrayExpr shape = generate(origin, space_over(extents), zeros(types_of(arguments.front())));
  const ArrayExpr result =
      ir::make_parts(ir::Composite{std::move(operation), arguments, {shape}}, origin).front();
  return operands.front()->type() == Type::F16 ? convert_leaves(origin, result, {Type::F16})
                                               : result;
}

} // namespace

ArrayExpr solve_by_steps(Origin origin, const ArrayExpr& a, const ArrayExpr& b,
                         const Exprs& extents, DeviceKind device) {
  const int axis = a->signature.rank - 2;
  const Expr& n = extents[axis];
  const bool has_vectors = b->signature.rank < a->signature.rank;
  const auto element = [&](const Place& at, const Expr& i, const Expr& j) {
    return select(j < n, at(a, i, j),
                  has_vectors ? read(origin, b, at.index({i})) : at(b, i, j - n));
  };
  const System system{n, has_vectors ? index_literal(1) : extents.back(), element};
  const Matrices matrices(origin, {extents.begin(), extents.begin() + axis}, false);
  const ArrayExpr x =
      branch(origin, n <= panel_width, {solve_in_one_panel(matrices, system)},
             {solve_by_panels(matrices, system, types_of(a), steps_in_trip_on(device))})
          .front();
  const Space space = space_over(extents);
  const Place at{origin, {space.index.begin(), space.index.begin() + axis}, false};
  return generate(origin, space,
                  at(x, has_vectors ? index_literal(0) : space.index.back(), space.index[axis]));
}

ArrayExpr factor_by_steps(Origin origin, const ArrayExpr& a, const Exprs& extents,
                          DeviceKind device) {
  const Expr& n = extents.back();
  const Matrices matrices(origin, {extents.begin(), extents.end() - 2}, false);
  return branch(origin, n <= panel_width, {factor_in_one_panel(matrices, a, n)},
                {factor_by_panels(matrices, a, n, steps_in_trip_on(device))})
      .front();
}

ArrayExpr solve(Origin origin, const ArrayExpr& a, const ArrayExpr& b) {
  const Exprs of_a = extents_of(a);
  const Exprs of_b = extents_of(b);
  const int axis = a->signature.rank - 2;
  Expr fits = literal(Type::Bool, 1);
  for (int each = 0; each <= axis; ++each) fits = fits & (of_a[each] == of_b[each]);
  const Expr n = require(
      origin, fits, order_of(origin, of_a),
      {ir::ErrorKind::Shape, "matrices of shape {s} do not fit right-hand sides of shape {s}"},
      shape_details(of_a, of_b));
  return composite(origin, ir::Composite::Solve{}, {a, b}, with_axis(of_b, axis, n));
}

ArrayExpr cholesky(Origin origin, const ArrayExpr& a) {
  const Exprs extents = extents_of(a);
  const Expr n = order_of(origin, extents);
  return composite(origin, ir::Composite::Cholesky{}, {a},
                   joined<Expr>({extents.begin(), extents.end() - 2}, {n, n}));
}

} // namespace weft::detail
