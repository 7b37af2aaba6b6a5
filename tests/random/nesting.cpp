// Random recurrences, and any other operations inside `vmap` or inside a scalar function.
#include <algorithm>
#include <array>

#include "dsl/src/ir/ir.hpp"
#include "tests/random/scope.hpp"

namespace weft::test::random {
namespace {

constexpr std::int64_t largest_result = 500;

AnyAcc unit_of(const Expr& index) {
  return {detail::generate(origin, {}, {index}), {index->type()}, {}};
}

/// One byte that needs all of the array.
Expr digest(const AnyAcc& array) {
  const AnyAcc flat = flattened(array);
  const Space space = detail::common_space({flat.expr});
  Exp<std::uint8_t> mixed = cast<std::uint8_t>(Index(space.index.front()));
  for (const Term& leaf : terms_of(detail::element_in(space, flat.expr), flat.types))
    mixed = mixed * 3 + Exp<std::uint8_t>(leaf.as(Type::U8));
  const Types byte{Type::U8};
  const ArrayExpr total =
      detail::fold(origin, detail::generate(origin, space, {mixed.expr()}), 0,
                   detail::leafwise(Op::Add, byte), {detail::literal(Type::U8, 0)});
  return detail::element_in({}, total).front();
}

/// A failure in any of the arrays is one in this.
Exp<std::uint8_t> digest(const std::vector<AnyAcc>& arrays) {
  Exp<std::uint8_t> mixed = 0;
  for (const AnyAcc& array : arrays) mixed = mixed * 5 + Exp<std::uint8_t>(digest(array));
  return mixed;
}

/// A number that varies with all of the arrays.
Exp<double> real_digest(const std::vector<AnyAcc>& arrays) {
  Exp<double> mixed = 0;
  for (const AnyAcc& array : arrays) {
    const Acc<Vector<double>> reals(converted(flattened(array), {Type::F64}).expr);
    mixed = mixed * 0.5 + the(sum(imap([](Index i, Exp<double> x) { return x / (i + 1); }, reals)));
  }
  return mixed;
}

/// The array itself if it is small, and has one shape for all rows; and otherwise its first few
/// elements, with zeros past its end.
AnyAcc stackable(Draft& draft, const AnyAcc& array, const Expr& row) {
  const auto differs = [&](const Expr& extent) { return ir::depends_on(*extent, *row); };
  if (array.rank() < 3 && volume(array.bounds) <= largest_result &&
      (std::ranges::none_of(detail::extents_of(array.expr), differs) || draft.risks(Hazard::Shape)))
    return array;
  const Extents bounds{std::min(volume(array.bounds), largest_result)};
  const Space space = detail::checked_space(origin, host_extents(bounds));
  Exprs zeros;
  for (const Type type : array.types) zeros.push_back(detail::literal(type, 0));
  const Exprs element = detail::read(origin, flattened(array).expr, space.index);
  const Exp<bool> is_inside = Index(space.index.front()) < array.size();
  return {detail::generate(origin, space, detail::select(is_inside.expr(), element, zeros)),
          array.types, bounds};
}

/// The work stands under conditions, and may depend on only one of the axes.
AnyAcc generate_with_arrays(Draft& draft) {
  const Extents bounds = draft.dice.one_in(2) ? Extents{draft.dice.pick({0, 1, 5})}
                                              : Extents{3, draft.dice.pick({0, 2, 3})};
  const Space space = detail::checked_space(origin, host_extents(bounds));
  std::vector<AnyAcc> indices;
  for (const Expr& index : space.index) indices.push_back(unit_of(index));
  if (draft.dice.one_in(2)) std::ranges::reverse(indices);
  // What depends on no index is computed in any case by one back end, and never by another.
  const std::vector<AnyAcc> inner =
      draft.without_risks([&] { return draft.enclose(indices, draft.dice.between(1, 3)); });
  Scope scope(draft, space.index, volume(bounds));
  if (draft.is_varied()) {
    const Exp<double> value = real_digest(inner);
    const Exp<bool> is_used = draft.dice.one_in(3) ? Exp<bool>(true) : scope.condition(1);
    return {detail::generate(origin, space, {cond(is_used, sin(value), 1).expr()}),
            {Type::F64},
            bounds};
  }
  Exp<std::uint8_t> element = 0;
  for (int uses = draft.dice.between(1, 3); uses != 0; --uses) {
    const Exp<std::uint8_t> value(digest(draft.dice.pick_recent(inner)));
    const Exp<bool> is_used = draft.dice.one_in(3) ? Exp<bool>(true) : scope.condition(1);
    element =
        cond(is_used && (draft.dice.one_in(2) ? value > 64 : element != 1), element + value, 7);
  }
  return {detail::generate(origin, space, {element.expr()}), {Type::U8}, bounds};
}

/// In the step of a scalar loop, whose trips differ between elements.
AnyAcc loop_with_arrays(Draft& draft) {
  const Extents bounds{draft.dice.pick({1, 3})};
  const Space space = detail::checked_space(origin, host_extents(bounds));
  const Type type = draft.is_varied() ? Type::F64 : Type::I64;
  const Exprs loop = detail::variables({Type::I64, type});
  const std::vector<AnyAcc> inner = draft.without_risks([&] {
    return draft.enclose({unit_of(space.index.front()), unit_of(draft.dice.pick(loop))}, 1);
  });
  const Expr next = draft.is_varied() ? sin(Exp<double>(loop[1]) + real_digest(inner)).expr()
                                      : (Index(loop[1]) + digest(inner)).expr();
  return {detail::generate(origin, space,
                           detail::repeat_for(loop[0], Index(0).expr(), space.index.front(),
                                              {loop[1]}, {term_of(Index(1)).as(type)}, {next})),
          {type},
          bounds};
}

AnyAcc recur(Draft& draft) {
  const AnyAcc array = draft.operand(1, 3);
  const int axis = draft.dice.below(array.rank());
  const auto from = draft.dice.pick({detail::From::Left, detail::From::Right});
  const Types state = draft.any_types();
  const Types emitted = draft.any_types();
  Extents rows = array.bounds;
  rows.erase(rows.begin() + axis);

  Exprs extents = draft.dice.one_in(2) ? Exprs{} : detail::extents_of(array.expr);
  if (!extents.empty()) extents.erase(extents.begin() + axis);
  const Space starts = detail::checked_space(origin, extents);
  const ArrayExpr initial = draft.without_risks([&] {
    return detail::generate(origin, starts,
                            Scope(draft, starts.index, volume(rows)).values(state, 1));
  });
  detail::Recurrence step{detail::variables(state), detail::variables(array.types)};
  Scope scope(draft, {}, volume(array.bounds));
  scope.offer(terms_of(step.state, state));
  scope.offer(terms_of(step.element, array.types));
  step.next = scope.values(state, 2);
  step.emitted = scope.values(emitted, 2);
  const detail::ArrayExprs parts = detail::recur(origin, axis, from, step, initial, array.expr);
  draft.add("recur's states", {parts[0], state, rows});
  return {parts[1], emitted, array.bounds};
}

/// Of integers, so that a function which is found associative gives the same bits either way.
AnyAcc accumulate_anyhow(Draft& draft) {
  const AnyAcc array =
      converted(draft.operand(1, 3), {draft.is_varied() ? Type::F64 : draft.integer_type()});
  const Expr factor = detail::literal(array.types.front(), draft.dice.pick({1, 3}));
  const auto combine = [&](const Exprs& left, const Exprs& right) {
    const Expr square = detail::apply(Op::Mul, right.front(), right.front());
    if (draft.is_varied())
      return Exprs{detail::apply(Op::Add, detail::apply(Op::Sin, left.front()), square)};
    const bool is_scaled = std::get<ir::Constant>(factor->form).value != 1;
    return Exprs{detail::apply(
        Op::Add, is_scaled ? detail::apply(Op::Mul, left.front(), factor) : left.front(), square)};
  };
  const int axis = draft.dice.below(array.rank());
  detail::Accumulation how{
      axis, detail::From::Left, combine, {draft.constant(array.types.front()).expr}};
  Extents bounds = array.bounds;
  if (draft.dice.one_in(3)) {
    bounds.erase(bounds.begin() + axis);
    return {detail::fold_rows(origin, how, array.expr), array.types, bounds};
  }
  how.from = draft.dice.pick({detail::From::Left, detail::From::Right});
  using enum detail::ScanKind;
  ++bounds[axis];
  return {detail::scan(origin, draft.dice.pick({Whole, Pre, Post, Split}), how, array.expr).front(),
          array.types, bounds};
}

} // namespace

AnyAcc any_vmap(Draft& draft) {
  const AnyAcc given = draft.operand(1, 3);
  const std::int64_t count =
      std::min<std::int64_t>(given.bounds.front(), draft.dice.pick({2, 5, 9}));
  const ArrayExpr array = detail::take(origin, given.expr, 0, detail::to_extent(count));
  const Space rows = detail::rows_of(origin, {array});
  const Expr& row = rows.index.front();
  const AnyAcc slice{detail::row_of(origin, array, row),
                     given.types,
                     {given.bounds.begin() + 1, given.bounds.end()}};
  const std::vector<AnyAcc> inner = draft.enclose({unit_of(row), slice}, draft.dice.between(1, 4));
  AnyAcc result = stackable(draft, inner.back(), row);
  const detail::ArrayExprs stacked =
      detail::stack_rows(origin, rows, {array}, {result.expr, unit(digest(inner)).expr()});
  draft.add("vmap's digests", {stacked[1], {Type::U8}, {count}});
  result.bounds.insert(result.bounds.begin(), count);
  return {stacked[0], result.types, result.bounds};
}

std::span<const Operation> nesting_operations() {
  static constexpr auto table = std::to_array<Operation>({
      {"vmap", 3, any_vmap},
      {"generate with arrays", 3, generate_with_arrays},
      {"loop with arrays", 1, loop_with_arrays},
      {"recur", 5, recur},
      {"accumulate anyhow", 2, accumulate_anyhow},
  });
  return table;
}

} // namespace weft::test::random
