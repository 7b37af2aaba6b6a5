// A stencil is a `Generate` in which all that concerns the border stands under one `Shortcut`
// condition. Where a back end knows that to be true, plain reads at `i + offset` are left.
//
// The condition depends on how far the user's function reaches, which is known only once it has
// returned. Variables stand for the neighbours until then.
#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <utility>

#include <weft/detail/views.hpp>

#include "dsl/src/ir/notation.hpp"
#include "dsl/src/ir/rewrite.hpp"

namespace weft::detail {
namespace {

/// The least and the greatest offset along each axis.
struct Reach {
  Offset least;
  Offset greatest;

  void include(const Offset& offset) {
    for (std::size_t axis = 0; axis != offset.size(); ++axis) {
      least[axis] = std::min(least[axis], offset[axis]);
      greatest[axis] = std::max(greatest[axis], offset[axis]);
    }
  }
};

Expr is_interior(const Space& space, const Reach& reach) {
  Expr interior = literal(Type::Bool, 1);
  for (std::size_t axis = 0; axis != space.index.size(); ++axis) {
    const Expr& i = space.index[axis];
    if (reach.least[axis] != 0) interior = interior & (i + reach.least[axis] >= 0);
    if (reach.greatest[axis] != 0)
      interior = interior & (i < space.extents[axis] - reach.greatest[axis]);
  }
  return apply(Op::Shortcut, interior);
}

bool is_far(std::int64_t offset) { return offset < -1 || offset > 1; }

/// It does not depend on the element.
Expr laps(Op op, std::int64_t offset, const Expr& length) {
  return divided(op, index_literal(offset), greatest(length, 1));
}

/// What is left of `offset` after whole laps of `length`, but for a single step.
Expr within_lap(std::int64_t offset, const Expr& length) {
  return is_far(offset) ? laps(Op::Rem, offset, length) : index_literal(offset);
}

/// On the longest axes `moved` may overflow, so it is not compared where it has grown.
Expr wrapped(const Expr& i, std::int64_t offset, const Expr& extent) {
  const Expr shift = within_lap(offset, extent);
  const Expr moved = i + shift;
  return offset < 0 ? pick(moved < 0, moved + extent, moved)
                    : pick(i < extent - shift, moved, moved - extent);
}

/// It is the distance from the end that the offset points to. Each whole lap swaps the ends.
Expr mirrored(const Expr& i, std::int64_t offset, const Expr& last) {
  const Expr shift = within_lap(offset, last);
  Expr distance = apply(Op::Abs, offset < 0 ? i + shift : last - shift - i);
  if (!is_far(offset)) {
    distance = least(distance, last); // An axis of one element has no room for the step.
    return offset < 0 ? distance : last - distance;
  }
  const Expr is_from_first = (laps(Op::Div, offset, last) & 1) == (offset < 0 ? 0 : 1);
  return pick(is_from_first, distance, last - distance);
}

/// A position in `[0, extent)` that stands for `i + offset`, however far outside that is.
Expr brought_inside(Edge::Rule rule, const Expr& i, std::int64_t offset, const Expr& extent) {
  if (rule == Edge::Rule::Wrap) return wrapped(i, offset, extent);
  if (rule == Edge::Rule::Mirror) return mirrored(i, offset, extent - 1);
  return offset < 0 ? greatest(i + offset, 0) : i + least(extent - 1 - i, offset);
}

/// The same for a position that is known only when the program runs.
Expr folded_into(Edge::Rule rule, const Expr& position, const Expr& extent) {
  const Expr last = extent - 1;
  if (rule == Edge::Rule::Clamp) return least(greatest(position, 0), last);
  if (rule == Edge::Rule::Wrap) {
    const Expr rest = divided(Op::Rem, position, greatest(extent, 1));
    return pick(rest < 0, rest + extent, rest);
  }
  const Expr distance = apply(Op::Abs, position);
  const Expr lap = greatest(last, 1);
  const Expr rest = divided(Op::Rem, distance, lap);
  return pick((divided(Op::Div, distance, lap) & 1) == 0, rest, last - rest);
}

Op hint_for(Edge::Rule rule) {
  if (rule == Edge::Rule::Wrap) return Op::Wrapped;
  return rule == Edge::Rule::Mirror ? Op::Mirrored : Op::Clamped;
}

/// The neighbours that the user's function has asked one source for, and their variables.
class Requests {
public:
  explicit Requests(Types types) : types_(std::move(types)) {}

  const Exprs& operator()(const Offset& offset) {
    const auto [entry, is_new] = variables_.try_emplace(offset);
    if (is_new) entry->second = variables(types_);
    return entry->second;
  }

  [[nodiscard]] const std::map<Offset, Exprs>& by_offset() const { return variables_; }

private:
  Types types_;
  std::map<Offset, Exprs> variables_;
};

/// One source as the element at `centre` sees it.
class Neighbourhood {
public:
  Neighbourhood(const StencilSource& source, Exprs centre, Expr interior)
      : source_(source), extents_(extents_of(source.array)), centre_(std::move(centre)),
        interior_(std::move(interior)) {}

  Exprs read_at(const Offset& offset) {
    Exprs wanted = is_given() ? centre_ : Exprs();
    Exprs index = centre_;
    std::optional<Expr> is_inside;
    for (std::size_t axis = 0; axis != offset.size(); ++axis) {
      if (offset[axis] == 0) continue;
      const Position& along = position(axis, offset[axis]);
      index[axis] = along.inside;
      if (!is_given()) continue;
      wanted[axis] = along.wanted;
      is_inside = is_inside ? *is_inside & along.is_inside : along.is_inside;
    }
    Exprs element = read_inside(source_.array, index);
    if (!is_inside) return element;
    return select(interior_ || *is_inside, element, source_.edge.given(wanted));
  }

private:
  /// A neighbour's position along one axis.
  struct Position {
    Expr wanted;
    Expr inside;
    Expr is_inside; ///< Only for a given edge.
  };

  [[nodiscard]] bool is_given() const { return source_.edge.given != nullptr; }

  /// Many neighbours share each, and a wide window would otherwise take long to trace.
  const Position& position(std::size_t axis, std::int64_t offset) {
    const auto [known, is_new] = positions_.try_emplace({axis, offset});
    if (!is_new) return known->second;
    const Expr& i = centre_[axis];
    const Expr wanted = i + offset;
    const Edge::Rule rule = source_.edge.rules[axis];
    const Expr inside = pick(interior_, wanted, brought_inside(rule, i, offset, extents_[axis]));
    return known->second = {wanted, apply(hint_for(rule), wanted, extents_[axis], inside),
                            is_given() ? in_bounds(wanted, extents_[axis]) : Expr()};
  }

  const StencilSource& source_;
  Exprs extents_;
  Exprs centre_;
  Expr interior_;
  std::map<std::pair<std::size_t, std::int64_t>, Position> positions_;
};

} // namespace

ArrayExpr pad(Origin origin, const StencilSource& source, int axis, const Expr& before,
              const Expr& after) {
  const Exprs extents = extents_of(source.array);
  const Expr& length = extents[axis];
  const Edge::Rule rule = source.edge.rules[axis];
  Expr longer =
      require(origin, (before >= 0) & (after >= 0), before + after + length,
              {ir::ErrorKind::Shape, "the counts {} and {} must not be negative"}, {before, after});
  longer = require(origin, (longer >= 0) & (before + after >= 0), longer,
                   {ir::ErrorKind::Shape, "the padded extent overflows 64 bits"}, {});
  if (rule != Edge::Rule::Given) {
    longer = require(origin, (length > 0) | (longer == 0), longer,
                     {ir::ErrorKind::Shape, "an array of shape {s} has no element to pad with"},
                     shape_details(extents));
  }
  const Space space = checked_space(origin, with_axis(extents, axis, longer));
  const Expr wanted = space.index[axis] - before;
  const Expr interior = apply(Op::Shortcut, (wanted >= 0) & (wanted < length));
  const auto at = [&](const Expr& position) { return with_axis(space.index, axis, position); };
  if (rule == Edge::Rule::Given) {
    return generate(origin, space,
                    select(interior || in_bounds(wanted, length),
                           read(origin, source.array, at(wanted)), source.edge.given(at(wanted))));
  }
  const Expr inside = pick(interior, wanted, folded_into(rule, wanted, length));
  return generate(origin, space,
                  read_inside(source.array, at(apply(hint_for(rule), wanted, length, inside))));
}

ArrayExpr stencil(Origin origin, const std::vector<StencilSource>& sources,
                  const StencilBody& body) {
  ArrayExprs arrays;
  std::vector<std::shared_ptr<Requests>> requests;
  std::vector<Neighbours> windows;
  for (const StencilSource& source : sources) {
    arrays.push_back(source.array);
    // Shared, so that copies of a window are cheap and read each neighbour once between them.
    requests.push_back(std::make_shared<Requests>(types_of(source.array)));
    windows.emplace_back([own = requests.back()](const Offset& offset) { return (*own)(offset); });
  }
  const Exprs element = body(windows);

  const Space space = common_space(arrays);
  Reach reach{Offset(space.index.size()), Offset(space.index.size())};
  for (const auto& each : requests)
    for (const auto& [offset, leaves] : each->by_offset()) reach.include(offset);
  const Expr interior = is_interior(space, reach);

  Exprs placeholders;
  Exprs neighbours;
  for (std::size_t k = 0; k != sources.size(); ++k) {
    Neighbourhood neighbourhood(sources[k], space.index, interior);
    for (const auto& [offset, leaves] : requests[k]->by_offset()) {
      placeholders.insert(placeholders.end(), leaves.begin(), leaves.end());
      for (Expr& leaf : neighbourhood.read_at(offset)) neighbours.push_back(std::move(leaf));
    }
  }
  ir::Composite::Stencil operation;
  for (const StencilSource& source : sources)
    std::ranges::copy(source.edge.rules, std::back_inserter(operation.edges));
  const ArrayExpr result =
      generate(origin, space, ir::substitute(element, placeholders, neighbours));
  return ir::make_parts(ir::Composite{std::move(operation), std::move(arrays), {result}}, origin)
      .front();
}

} // namespace weft::detail
