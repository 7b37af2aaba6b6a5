// A stencil is a `Generate` in which all that concerns the border stands under one `Likely`
// condition. Where a back end knows that to be true, plain reads at `i + offset` are left.
#include <algorithm>
#include <map>
#include <memory>
#include <utility>

#include <weft/detail/stencil.hpp>

#include "dsl/src/notation.hpp"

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
  [[nodiscard]] bool includes(const Offset& offset) const {
    return std::ranges::equal(least, offset, std::less_equal{}) &&
           std::ranges::equal(offset, greatest, std::less_equal{});
  }
};

Reach measure(const std::vector<StencilSource>& sources, const StencilBody& body) {
  const Offset centre(sources.front().array->signature.rank);
  const auto reach = std::make_shared<Reach>(Reach{centre, centre});
  std::vector<Neighbours> probes;
  probes.reserve(sources.size());
  for (const StencilSource& source : sources) {
    probes.emplace_back([reach, types = source.array->signature.leaves](const Offset& offset) {
      reach->include(offset);
      return variables({types.begin(), types.end()});
    });
  }
  body(probes);
  return *reach;
}

Expr is_interior(const Space& space, const Reach& reach) {
  Expr interior = literal(Type::Bool, 1);
  for (std::size_t axis = 0; axis != space.index.size(); ++axis) {
    const Expr& i = space.index[axis];
    if (reach.least[axis] != 0) interior = interior & (i + reach.least[axis] >= 0);
    if (reach.greatest[axis] != 0)
      interior = interior & (i < space.extents[axis] - reach.greatest[axis]);
  }
  return apply(Op::Likely, interior);
}

/// `i + offset` modulo `period`, for `i` in `[0, period)`. The division does not depend on `i`.
Expr cycled(const Expr& i, std::int64_t offset, const Expr& period) {
  Expr shift = index_literal(offset);
  if (offset < -1 || offset > 1) {
    // Not `%`, whose check for a zero divisor would make every neighbour look as if it could fail.
    shift = ir::make_scalar(Type::I64, ir::Apply{Op::Rem, {shift, greatest(period, 1)}});
  }
  const Expr moved = i + shift;
  return offset < 0 ? pick(moved < 0, moved + period, moved)
                    : pick(moved < period, moved, moved - period);
}

/// A position in `[0, extent)` that stands for `i + offset`, however far outside that is.
Expr brought_inside(Edge::Rule rule, const Expr& i, std::int64_t offset, const Expr& extent) {
  if (rule == Edge::Rule::Wrap) return cycled(i, offset, extent);
  if (rule == Edge::Rule::Mirror) {
    const Expr period = greatest((extent - 1) * 2, 1);
    const Expr phase = cycled(i, offset, period);
    return pick(phase < extent, phase, period - phase);
  }
  return offset < 0 ? greatest(i + offset, 0) : i + least(extent - 1 - i, offset);
}

/// One source as the element at `centre` sees it.
class Neighbourhood {
public:
  Neighbourhood(StencilSource source, Exprs centre, Reach reach, Expr interior)
      : source_(std::move(source)), extents_(extents_of(source_.array)), centre_(std::move(centre)),
        reach_(std::move(reach)), interior_(std::move(interior)) {}

  Exprs operator()(const Offset& offset) {
    const auto known = neighbours_.find(offset);
    if (known != neighbours_.end()) return known->second;
    return neighbours_[offset] = read_at(offset);
  }

private:
  [[nodiscard]] Exprs read_at(const Offset& offset) const {
    // A function with a state of its own may reach further than when it was measured.
    const Expr interior = reach_.includes(offset) ? interior_ : literal(Type::Bool, 0);
    Exprs wanted = centre_;
    Exprs index = centre_;
    Expr is_inside = literal(Type::Bool, 1);
    for (std::size_t axis = 0; axis != offset.size(); ++axis) {
      if (offset[axis] == 0) continue;
      const Expr& i = centre_[axis];
      wanted[axis] = i + offset[axis];
      index[axis] = pick(interior, wanted[axis],
                         brought_inside(source_.edge.rule, i, offset[axis], extents_[axis]));
      is_inside = is_inside & apply(Op::InBounds, wanted[axis], extents_[axis]);
    }
    Exprs element = read_inside(source_.array, index);
    const bool is_centre = std::ranges::count(offset, 0) == std::ssize(offset);
    if (is_centre || source_.edge.rule != Edge::Rule::Given) return element;
    return select(interior || is_inside, element, source_.edge.given(wanted));
  }

  StencilSource source_;
  Exprs extents_;
  Exprs centre_;
  Reach reach_;
  Expr interior_;
  std::map<Offset, Exprs> neighbours_;
};

} // namespace

ArrayExpr stencil(Origin origin, const std::vector<StencilSource>& sources,
                  const StencilBody& body) {
  ArrayExprs arrays;
  for (const StencilSource& source : sources) arrays.push_back(source.array);
  const Space space = common_space(arrays);
  const Reach reach = measure(sources, body);
  const Expr interior = is_interior(space, reach);

  std::vector<Neighbours> windows;
  windows.reserve(sources.size());
  for (const StencilSource& source : sources) {
    // Shared, so that copies of a window are cheap and read each neighbour once between them.
    const auto shared = std::make_shared<Neighbourhood>(source, space.index, reach, interior);
    windows.emplace_back([shared](const Offset& offset) { return (*shared)(offset); });
  }
  return generate(origin, space, body(windows));
}

} // namespace weft::detail
