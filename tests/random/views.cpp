// Random views, stencils and searches.
#include <algorithm>
#include <array>

#include "tests/random/scope.hpp"

namespace weft::test::random {
namespace {

using detail::AxisChoice;

AnyAcc cut(Draft& draft) {
  AnyAcc array = draft.operand(1, 3);
  const int axis = draft.dice.below(array.rank());
  if (draft.dice.one_in(3)) {
    array.expr = draft.dice.pick({detail::init, detail::tail})(origin, array.expr, axis);
    return array;
  }
  const Index few = Scope(draft).below(6) - 1;
  const Index count = draft.dice.one_in(2) ? few : array.extent(axis) - few;
  array.expr =
      draft.dice.pick({detail::take, detail::drop})(origin, array.expr, axis, count.expr());
  return array;
}

AnyAcc reverse(Draft& draft) {
  AnyAcc array = draft.operand(1, 3);
  array.expr = detail::reverse(origin, array.expr, draft.dice.below(array.rank()));
  return array;
}

AnyAcc concat(Draft& draft) {
  AnyAcc left = draft.operand(1, 3);
  AnyAcc right = converted(draft.operand(left.rank()), left.types);
  const int joined = draft.dice.below(left.rank());
  for (int axis = 0; axis != left.rank(); ++axis) {
    if (axis == joined || draft.risks(Hazard::Shape)) continue;
    left.expr = detail::take(origin, left.expr, axis, right.extent(axis).expr());
    right.expr = detail::take(origin, right.expr, axis, left.extent(axis).expr());
    left.bounds[axis] = std::min(left.bounds[axis], right.bounds[axis]);
  }
  left.expr = detail::concat(origin, {left.expr, right.expr}, joined);
  left.bounds[joined] += right.bounds[joined];
  return left;
}

AnyAcc replicate(Draft& draft) {
  AnyAcc array = draft.operand(0, 2);
  const int axis = draft.dice.between(0, array.rank());
  const int count = volume(array.bounds) > 1000 ? 2 : draft.dice.pick({0, 1, 3, 17});
  detail::AxisChoices choices(array.rank() + 1);
  choices[axis] = {AxisChoice::Kind::Integer, detail::to_extent(count)};
  array.expr = detail::replicate(origin, array.expr, choices);
  array.bounds.insert(array.bounds.begin() + axis, count);
  return array;
}

AnyAcc slice(Draft& draft) {
  AnyAcc array = draft.operand(1, 3);
  const int axis = draft.dice.below(array.rank());
  const Index extent = array.extent(axis);
  const Index start = Scope(draft).below(extent);
  const int step = draft.dice.pick({1, 2, 3, -1, -2});
  detail::AxisChoices choices(array.rank());
  if (draft.risks(Hazard::Shape)) {
    choices[axis] = {AxisChoice::Kind::Integer, (start + 1).expr()};
    array.bounds.erase(array.bounds.begin() + axis);
  } else {
    choices[axis] =
        (step > 0 ? range(start, extent, step) : range(extent - 1, start - 1, step)).choice;
  }
  array.expr = detail::slice(origin, array.expr, choices);
  return array;
}

detail::Edge any_edge(Draft& draft, const AnyAcc& array) {
  std::vector rules(array.rank(), detail::Edge::Rule::Given);
  if (!draft.dice.one_in(3)) {
    for (auto& rule : rules)
      rule = draft.dice.pick({boundary::clamp, boundary::mirror, boundary::wrap});
    return {rules};
  }
  const Expr bias = draft.constant(Type::I64).expr;
  return {rules, [bias, types = array.types](const Exprs& index) {
            const Term value{(Index(index.front()) * 3 + Index(bias)).expr(), Type::I64};
            Exprs leaves;
            for (const Type type : types) leaves.push_back(value.as(type));
            return leaves;
          }};
}

AnyAcc stencil_over(Draft& draft, const std::vector<AnyAcc>& arrays) {
  Extents bounds = arrays.front().bounds;
  std::vector<detail::StencilSource> sources;
  for (const AnyAcc& array : arrays) {
    sources.push_back({array.expr, any_edge(draft, array)});
    for (int axis = 0; axis != array.rank(); ++axis)
      bounds[axis] = std::min(bounds[axis], array.bounds[axis]);
  }
  std::vector<detail::Offset> offsets(arrays.size() + draft.dice.below(4),
                                      detail::Offset(bounds.size()));
  for (detail::Offset& offset : offsets) {
    for (std::int64_t& step : offset) step = draft.dice.pick({0, 0, -1, -1, 1, 1, -2, 3, -9});
  }
  const Types types{Type::I64, draft.any_type()};
  const auto body = [&](const std::vector<detail::Neighbours>& windows) {
    Scope scope(draft, {}, volume(bounds));
    Index hash;
    for (std::size_t k = 0; k != offsets.size(); ++k) {
      const std::size_t source = k % arrays.size();
      const Terms neighbour = terms_of(windows[source](offsets[k]), arrays[source].types);
      scope.offer(neighbour);
      hash = hash * 3 + neighbour.back().index();
    }
    return Exprs{hash.expr(), scope.value(types[1], 2)};
  };
  return {detail::stencil(origin, sources, body), types, bounds};
}

AnyAcc stencil(Draft& draft) { return stencil_over(draft, {draft.operand(1, 3)}); }

AnyAcc stencil2(Draft& draft) {
  const AnyAcc first = draft.operand(1, 3);
  if (draft.dice.one_in(2)) return stencil_over(draft, {first, draft.operand(first.rank())});
  // An earlier array would seldom have other extents.
  const Types types = draft.any_types();
  return stencil_over(draft, {first, draft.add_input(types, draft.any_extents(first.rank()))});
}

AnyAcc position_of_extreme(Draft& draft) {
  const AnyAcc given = draft.operand(1, 3);
  AnyAcc array = converted(given, {given.types.front()});
  const int axis = draft.dice.below(array.rank());
  if (!draft.risks(Hazard::Shape)) {
    Exprs extents = detail::extents_of(array.expr);
    extents[axis] = Index(1).expr();
    const ArrayExpr padding = detail::generate(origin, detail::checked_space(origin, extents),
                                               {draft.constant(array.types[0]).expr});
    array.expr = detail::concat(origin, {array.expr, padding}, axis);
  }
  const auto extreme = draft.dice.pick({detail::Extreme::Least, detail::Extreme::Greatest});
  array.bounds.erase(array.bounds.begin() + axis);
  return {detail::position_of(origin, extreme, array.expr, axis), {Type::I64}, array.bounds};
}

AnyAcc roll(Draft& draft) {
  AnyAcc array = draft.operand(1, 3);
  const int axis = draft.dice.below(array.rank());
  array.expr = detail::roll(origin, array.expr, axis, Scope(draft).value(draft.integer_type(), 1));
  return array;
}

AnyAcc pad(Draft& draft) {
  AnyAcc array = draft.operand(1, 3);
  const int axis = draft.dice.below(array.rank());
  const auto count = [&] {
    const Index few = Scope(draft).below(5);
    return (draft.risks(Hazard::Shape) ? few - 1 : cond(array.extent(axis) > 0, few, 0)).expr();
  };
  const Expr before = count();
  const Expr after = count();
  const auto rule = draft.dice.pick({boundary::clamp, boundary::mirror, boundary::wrap});
  array.expr =
      detail::pad(origin, {array.expr, {std::vector(array.rank(), rule)}}, axis, before, after);
  array.bounds[axis] += 8;
  return array;
}

AnyAcc merge_axes(Draft& draft) {
  const AnyAcc array = draft.operand(3);
  const Extents& old = array.bounds;
  return {detail::merge_axes(origin, array.expr, 0b101), array.types, {old[1], old[0] * old[2]}};
}

/// The new values are often another part of the same array.
AnyAcc update(Draft& draft) {
  AnyAcc array = draft.operand(1, 3);
  const int axis = draft.dice.below(array.rank());
  const Index extent = array.extent(axis);
  const Index length = draft.dice.one_in(2) ? min(extent, 1) : Scope(draft).below(extent + 1);
  const auto any_part = [&] {
    const Index start = Scope(draft).below(extent - length + (draft.risks(Hazard::Shape) ? 3 : 1));
    detail::AxisChoices choices(array.rank());
    choices[axis] = (draft.dice.one_in(4) ? range(start + length - 1, start - 1, -1)
                                          : range(start, start + length))
                        .choice;
    return choices;
  };
  const detail::AxisChoices part = any_part();
  const ArrayExpr values = draft.dice.one_in(3) ? converted(draft.operand(0), array.types).expr
                                                : detail::slice(origin, array.expr, any_part());
  detail::Combiner combine = detail::keep_left(array.types);
  if (draft.dice.one_in(2)) {
    Scope scope(draft, {}, volume(array.bounds));
    scope.offer(terms_of(combine.left, array.types));
    scope.offer(terms_of(combine.right, array.types));
    combine.result = scope.values(array.types, 2);
  }
  array.expr = detail::update(origin, array.expr, part, values, combine);
  return array;
}

} // namespace

std::span<const Operation> view_operations() {
  static constexpr auto table = std::to_array<Operation>({
      {"cut", 3, cut},
      {"reverse", 2, reverse},
      {"concat", 3, concat},
      {"replicate", 2, replicate},
      {"slice", 2, slice},
      {"roll", 1, roll},
      {"pad", 1, pad},
      {"merge_axes", 1, merge_axes},
      {"update", 4, update},
      {"stencil", 3, stencil},
      {"stencil2", 2, stencil2},
      {"position_of_extreme", 2, position_of_extreme},
  });
  return table;
}

} // namespace weft::test::random
