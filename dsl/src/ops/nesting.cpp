// Builders of `vmap` and of recurrences.
#include <utility>

#include <weft/detail/nesting.hpp>
#include <weft/detail/views.hpp>

#include "dsl/src/ir/nested.hpp"
#include "dsl/src/ir/notation.hpp"

namespace weft::detail {
namespace {

/// The extents that follow from shapes alone, for a result that has no rows to take them from. A
/// loop is taken to keep its state's shape, and a condition to hold. What depends on data is zero.
class ShapeWithoutRows {
public:
  explicit ShapeWithoutRows(Expr row)
      : row_(std::move(row)),
        rewriter_([this](const ir::Node& node) { return depends_on_row(node); },
                  [this](const ir::Node& /*original*/, Handle copy) { return guess(copy); }) {}

  Expr operator()(const Expr& extent) {
    held_.push_back(extent);
    held_.push_back(unchecked_(extent));
    if (!depends_on(*held_.back(), *row_)) return unchecked_.natural(extent);
    const Expr guessed = rewriter_(held_.back());
    return depends_on(*guessed, *row_) ? index_literal(0) : greatest(guessed, 0);
  }

private:
  [[nodiscard]] bool depends_on_row(const ir::Node& node) const {
    return (node.as<ir::Apply>() != nullptr || node.as<ir::ExtentOf>() != nullptr) &&
           depends_on(node, *row_);
  }

  Handle guess(const Handle& copy) {
    const auto* extent = copy->as<ir::ExtentOf>();
    if (extent == nullptr) return copy;
    // An iteration, as conditions and loops may follow one another for long.
    for (Expr value(copy.get()); (extent = value->as<ir::ExtentOf>()) != nullptr;) {
      if (!depends_on(*value, *row_)) return value;
      const auto [whole, number] = std::get<ir::Part>(extent->array->form);
      if (const auto* loop = whole->as<ir::Repeat>()) {
        held_.push_back(extents_of(loop->initial[number])[extent->axis]);
      } else if (const auto* branch = whole->as<ir::Branch>()) {
        held_.push_back(extents_of(branch->if_true[number])[extent->axis]);
      } else if (const auto* inner = whole->as<ir::Vmap>()) {
        held_.push_back(inner->results[number].extents[extent->axis - 1]);
      } else {
        return copy;
      }
      value = unchecked_(held_.back());
    }
    return ShapeWithoutRows(row_)(held_.back());
  }

  Expr row_;
  Exprs held_;
  ir::Unchecked unchecked_;
  ir::Rewriter rewriter_;
};

ArrayExpr zeros_like(Origin origin, const ArrayExpr& row, const Exprs& extents) {
  return generate(origin, checked_space(origin, extents), zeros(types_of(row)));
}

/// `emitted`, which fails unless it has the shape of the history's rows.
ArrayExpr shaped_like_rows(Origin origin, const ArrayExpr& emitted, const ArrayExpr& history) {
  const Exprs own = extents_of(emitted);
  const Exprs first = without_axis(extents_of(history), 0);
  Space space = space_over(own);
  for (std::size_t axis = 0; axis != own.size(); ++axis) {
    space.extents[axis] =
        require(origin, own[axis] == first[axis], own[axis],
                {ir::ErrorKind::Shape, "a step emits shape {s}, but the first emitted {s}"},
                shape_details(own, first));
  }
  return generate(origin, space, element_in(space, emitted));
}

} // namespace

Space rows_of(Origin origin, const ArrayExprs& arrays) {
  Expr count = extents_of(arrays.front()).front();
  for (std::size_t k = 1; k != arrays.size(); ++k) {
    const Expr own = extents_of(arrays[k]).front();
    count = require(origin, count == own, count,
                    {ir::ErrorKind::Shape, "the arrays have {} and {} rows"}, {count, own});
  }
  return space_over({count});
}

ArrayExpr row_of(Origin origin, const ArrayExpr& array, const Expr& position) {
  const Space space = space_over(without_axis(extents_of(array), 0));
  return generate(origin, space, read_inside(array, with_new_axis(space.index, 0, position)));
}

ArrayExprs stack_rows(Origin origin, Space rows, ArrayExprs arguments, const ArrayExprs& results) {
  const Expr row = rows.index.front();
  const Expr has_rows = rows.extents.front() > 0;
  ir::Vmap form{std::move(rows), std::move(arguments), {}};
  ShapeWithoutRows without_rows(row);
  for (const ArrayExpr& array : results) {
    const Exprs extents = extents_of(array);
    ir::Unchecked unchecked;
    const bool is_uniform = std::ranges::none_of(
        extents, [&](const Expr& extent) { return depends_on(*unchecked(extent), *row); });
    ir::Vmap::Result& result = form.results.emplace_back(ir::Vmap::Result{array, {}, is_uniform});
    for (const Expr& extent : extents) {
      result.extents.push_back(is_uniform && !depends_on(*extent, *row)
                                   ? unchecked.unless_idle(has_rows, extent)
                                   : without_rows(extent));
    }
  }
  return ir::make_parts(std::move(form), origin);
}

ArrayExprs recur(Origin origin, int axis, From from, Recurrence step, const ArrayExpr& initial,
                 const ArrayExpr& array) {
  Space space = space_over(extents_of(array));
  const Exprs rows = without_axis(space.extents, axis);
  const Exprs own = extents_of(initial);
  for (int k = 0; k != std::ssize(own); ++k) {
    Expr& extent = space.extents[k < axis ? k : k + 1];
    extent = require(origin, extent == own[k], extent,
                     {ir::ErrorKind::Shape, "the initial states have shape {s}, and the rows {s}"},
                     shape_details(own, rows));
  }
  const Exprs emitted = variables(types_of(step.emitted));
  const ArrayExprs parts = ir::make_parts(
      ir::Recur{space,
                element_in(space, array),
                axis,
                from == From::Right,
                element_in({{}, without_axis(space.index, axis)}, initial),
                {std::move(step.state), std::move(step.element), std::move(step.next),
                 std::move(step.emitted)},
                emitted,
                {{space.extents, literal(Type::Bool, 1), position_in(space), emitted}}},
      origin);
  return {parts.back(), parts.front()};
}

/// The histories are part of the loop's state, and each trip updates one row of them in place. They
/// get their shapes from what the first trip would emit.
ArrayExprs recur_arrays(Origin origin, const ArrayStep& step, ArrayExprs initial,
                        const ArrayExpr& array) {
  const Expr count = extents_of(array).front();
  const ArrayExpr start = generate(origin, {}, {index_literal(0)});
  ArrayExprs state = parameters_like(initial);
  const ArrayExpr counter = parameters_like({start}).front();
  const Expr position = read_inside(counter, {}).front();
  ArrayExprs next = step(state, position);
  const ArrayExprs emitted(next.begin() + std::ssize(state), next.end());
  next.resize(state.size());

  const ArrayExprs own_state = state;
  const auto shapes_at = [&](const Expr& trip) {
    ir::Rewriter rewriter;
    rewriter.replace(joined(own_state, {counter}), joined(initial, {generate(origin, {}, {trip})}));
    rewriter.replace(*position, trip);
    std::vector<Exprs> extents;
    for (const ArrayExpr& each : emitted) extents.push_back(extents_of(each));
    std::vector<Exprs> shapes;
    for (const Exprs& each : extents) shapes.push_back(rewriter(each));
    return shapes;
  };
  const Expr any_trip = variables({Type::I64}).front();
  const std::vector<Exprs> first_shapes = shapes_at(index_literal(0));
  const std::vector<Exprs> any_shapes = shapes_at(any_trip);
  ShapeWithoutRows without_trips(any_trip);

  ArrayExprs first = initial;
  ArrayExprs idle = initial;
  for (std::size_t k = 0; k != emitted.size(); ++k) {
    first.push_back(zeros_like(origin, emitted[k], with_new_axis(first_shapes[k], 0, count)));
    Exprs empty{count};
    for (const Expr& extent : any_shapes[k]) empty.push_back(without_trips(extent));
    idle.push_back(zeros_like(origin, emitted[k], empty));
    state.push_back(parameters_like({first.back()}).front());
    AxisChoices row(empty.size());
    row.front() = {AxisChoice::Kind::Integer, position};
    next.push_back(update(origin, state.back(), row,
                          shaped_like_rows(origin, emitted[k], state.back()),
                          keep_left(types_of(emitted[k]))));
  }
  ArrayExprs last =
      repeat_arrays(origin, joined(state, {counter}), joined(first, {start}), position < count,
                    joined(next, {generate(origin, {}, {position + 1})}));
  last.pop_back();
  return branch(origin, count > 0, std::move(last), std::move(idle));
}

} // namespace weft::detail
