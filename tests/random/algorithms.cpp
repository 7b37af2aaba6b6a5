// Random scans, segments, filters and sorts.
#include <array>

#include "tests/random/operators.hpp"
#include "tests/random/scope.hpp"

namespace weft::test::random {
namespace {

using detail::Accumulation, detail::From, detail::ScanKind;

AnyAcc operand_to_combine(Draft& draft) {
  const AnyAcc given = draft.operand(1, draft.dice.pick({1, 3}));
  return converted(given, types_to_combine(draft, given.types));
}

Accumulation any_accumulation(Draft& draft, const AnyAcc& source, From from, bool has_seed) {
  const int axis = draft.dice.below(source.rank());
  const Operator combine = associative_operator(draft, source.types);
  return {axis, from, combine, has_seed ? Scope(draft).values(source.types, 0) : Exprs{},
          draft.dice.one_in(2)};
}

ScanKind any_kind(Draft& draft) {
  using enum ScanKind;
  return draft.dice.pick({Inclusive, Whole, Pre, Post, Split});
}

/// Even segments, mostly empty ones, or one giant among tiny ones. Some elements may be left over.
AnyAcc offsets_within(Draft& draft, const AnyAcc& source, int axis) {
  const int bound = static_cast<int>(source.bounds[axis]);
  const int count = draft.dice.pick({0, 1, 2, 5, 33, bound / 3, bound + 7});
  const int giant = draft.dice.one_in(3) ? draft.dice.below(count + 1) : -1;
  std::vector<std::int64_t> ends{0};
  for (int segment = 0; segment != count; ++segment) {
    const int longest = giant < 0 ? 2 * bound / count + 1 : 1;
    ends.push_back(ends.back() + (segment == giant ? bound / 2 : draft.dice.between(0, longest)));
  }
  const Acc<Vector<std::int64_t>> free = Vector<std::int64_t>(ends);
  const auto offsets = draft.risks(Hazard::Shape) ? free : min(free, source.extent(axis));
  return {offsets.expr(), {Type::I64}, {count + 1}};
}

AnyAcc lengths_within(Draft& draft, const AnyAcc& source, int axis) {
  const AnyAcc offsets = offsets_within(draft, source, axis);
  const Acc<Vector<std::int64_t>> ends(offsets.expr);
  const AnyAcc lengths{(tail(ends) - init(ends)).expr(), {Type::I64}, {offsets.bounds[0] - 1}};
  return converted(lengths, {draft.dice.pick({Type::I32, Type::U32, Type::I64})});
}

AnyAcc scan(Draft& draft) {
  AnyAcc array = operand_to_combine(draft);
  const ScanKind kind = any_kind(draft);
  const From from = draft.dice.pick({From::Left, From::Right});
  const Accumulation how = any_accumulation(draft, array, from, kind != ScanKind::Inclusive);
  const detail::ArrayExprs results = detail::scan(origin, kind, how, array.expr);
  if (kind == ScanKind::Split) {
    Extents bounds = array.bounds;
    bounds.erase(bounds.begin() + how.axis);
    draft.add("scan's totals", {results[1], array.types, bounds});
  }
  array.expr = results[0];
  ++array.bounds[how.axis];
  return array;
}

AnyAcc scan_segments(Draft& draft) {
  AnyAcc array = operand_to_combine(draft);
  const ScanKind kind = any_kind(draft);
  const From from = draft.dice.pick({From::Left, From::Right});
  const Accumulation how = any_accumulation(draft, array, from, kind != ScanKind::Inclusive);
  const AnyAcc lengths = lengths_within(draft, array, how.axis);
  array.expr = draft.dice.pick(detail::scan_segments(origin, kind, how, array.expr, lengths.expr));
  array.bounds[how.axis] += lengths.bounds[0];
  return array;
}

AnyAcc fold_segments(Draft& draft) {
  AnyAcc array = operand_to_combine(draft);
  const Accumulation how = any_accumulation(draft, array, From::Left, !draft.risks(Hazard::Shape));
  const AnyAcc lengths = lengths_within(draft, array, how.axis);
  array.expr = detail::fold_segments(origin, how, array.expr, lengths.expr);
  array.bounds[how.axis] = lengths.bounds[0];
  return array;
}

AnyAcc fold_between_offsets(Draft& draft) {
  AnyAcc array = operand_to_combine(draft);
  const Accumulation how = any_accumulation(draft, array, From::Left, true);
  const AnyAcc offsets = offsets_within(draft, array, how.axis);
  const ArrayExpr later = detail::drop(
      origin, offsets.expr, 0, Index(offsets.bounds[0] > 1 ? draft.dice.below(2) : 0).expr());
  array.expr = detail::fold_between_offsets(origin, how, array.expr, later);
  array.bounds[how.axis] = offsets.bounds[0];
  return array;
}

AnyAcc filter(Draft& draft) {
  const AnyAcc source = draft.operand(1, 3);
  const Space space = detail::common_space({source.expr});
  Scope scope(draft, space.index, volume(source.bounds));
  scope.offer_element(space, source);
  return {detail::compact(origin, space, scope.condition().expr(),
                          detail::element_in(space, source.expr)),
          source.types,
          {volume(source.bounds)}};
}

AnyAcc expand(Draft& draft) {
  const AnyAcc source = draft.operand(1);
  const int limit = source.bounds[0] > 1000 ? 3 : draft.dice.pick({2, 4, 40});
  const Space space = detail::common_space({source.expr});
  Scope scope(draft, space.index, source.bounds[0]);
  scope.offer_element(space, source);
  const Index count = scope.below(limit);
  const Index lowered = count - (draft.risks(Hazard::Shape) ? 1 : 0);

  const Types types = draft.any_types();
  const Extents bounds{source.bounds[0] * limit};
  const auto get = [&](const Exprs& element, const Expr& k) {
    Scope body(draft, {k}, bounds[0]);
    body.offer(terms_of(element, source.types));
    return body.values(types, 2);
  };
  const ArrayExpr counts = detail::generate(origin, space, {lowered.expr()});
  return {detail::expand(origin, counts, get, source.expr), types, bounds};
}

AnyAcc keys_of(Draft& draft, const AnyAcc& array) {
  return converted(array, {draft.dice.one_in(2) ? array.types.front() : draft.any_type()});
}

AnyAcc run_lengths(Draft& draft) {
  const AnyAcc source = keys_of(draft, draft.operand(1));
  const detail::ArrayExprs runs = detail::run_lengths(origin, source.expr);
  draft.add("run values", {runs[0], source.types, source.bounds});
  return {runs[1], {Type::I64}, source.bounds};
}

AnyAcc sort(Draft& draft) {
  AnyAcc array = draft.operand(1, draft.dice.pick({1, 3}));
  const AnyAcc keys = keys_of(draft, array);
  const int axis = draft.dice.below(array.rank());
  if (draft.dice.one_in(3))
    return {detail::argsort(origin, keys.expr, axis), {Type::I64}, keys.bounds};
  if (draft.dice.one_in(2))
    return {detail::sort_together(origin, {keys.expr}, axis)[0], keys.types, keys.bounds};
  array.expr = detail::sort_together(origin, {keys.expr, array.expr}, axis)[1];
  return array;
}

AnyAcc sort_segments(Draft& draft) {
  const AnyAcc keys = keys_of(draft, draft.operand(1));
  return {detail::sort_segments(origin, keys.expr, lengths_within(draft, keys, 0).expr), keys.types,
          keys.bounds};
}

AnyAcc unique(Draft& draft) {
  const AnyAcc keys = keys_of(draft, draft.operand(1));
  const detail::ArrayExprs runs = detail::unique(origin, keys.expr);
  draft.add("distinct values", {runs[0], keys.types, keys.bounds});
  return {runs[1], {Type::I64}, keys.bounds};
}

AnyAcc top_k(Draft& draft) {
  const AnyAcc keys = keys_of(draft, draft.operand(1, 3));
  const int axis = draft.dice.below(keys.rank());
  const int count = draft.dice.pick({0, 1, 2, 5, 40});
  Extents bounds = keys.bounds;
  bounds[axis] = std::min<std::int64_t>(bounds[axis], count);
  const detail::ArrayExprs top = detail::top_k(origin, detail::to_extent(count), keys.expr, axis);
  draft.add("top values", {top[0], keys.types, bounds});
  return {top[1], {Type::I64}, bounds};
}

AnyAcc quantile(Draft& draft) {
  const AnyAcc keys = keys_of(draft, draft.operand(1, 3));
  const int axis = draft.dice.below(keys.rank());
  // One more element, so that no row is empty.
  Exprs extents = detail::extents_of(keys.expr);
  extents[axis] = detail::to_extent(draft.risks(Hazard::Shape) ? 0 : 1);
  const ArrayExpr more = detail::generate(origin, detail::checked_space(origin, extents),
                                          {draft.constant(keys.types[0]).expr});
  const Exp<double> fraction = draft.dice.pick({0.0, 0.3, 0.5, 1.0});
  Extents bounds = keys.bounds;
  bounds.erase(bounds.begin() + axis);
  return {detail::quantile(origin, fraction.expr(), detail::concat(origin, {keys.expr, more}, axis),
                           axis),
          {ir::is_float(keys.types[0]) ? keys.types[0] : Type::F64},
          bounds};
}

} // namespace

std::span<const Operation> algorithm_operations() {
  static constexpr auto table = std::to_array<Operation>({
      {"scan", 8, scan},
      {"scan_segments", 3, scan_segments},
      {"fold_segments", 2, fold_segments},
      {"fold_between_offsets", 2, fold_between_offsets},
      {"filter", 4, filter},
      {"expand", 2, expand},
      {"run_lengths", 1, run_lengths},
      {"sort", 2, sort},
      {"sort_segments", 1, sort_segments},
      {"unique", 1, unique},
      {"top_k", 1, top_k},
      {"quantile", 1, quantile},
  });
  return table;
}

} // namespace weft::test::random
