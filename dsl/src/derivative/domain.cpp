#include "dsl/src/derivative/domain.hpp"

#include <utility>

#include "dsl/src/ops/sweep.hpp"

namespace weft::ir {

using namespace detail;

namespace {

/// A sum of no more terms than this is written out.
constexpr std::int64_t most_unrolled = 4;

Exprs rewritten(Rewriter rewriter, const Exprs& code, const Exprs& variables, const Exprs& values) {
  rewriter.replace(variables, values);
  Exprs copy = code;
  for (Expr& each : copy)
    if (!is_zero(each)) each = rewriter(each);
  return copy;
}

Exprs unrolled(const Space& space, const std::vector<std::int64_t>& counts, Exprs values) {
  for (std::size_t axis = 0; axis != counts.size(); ++axis) {
    Exprs total(values.size());
    for (std::int64_t k = 0; k != counts[axis]; ++k)
      total = plus(total, moved(values, {space.index[axis]}, {index_literal(k)}));
    values = std::move(total);
  }
  return values;
}

Exprs summed_evenly(Setting& setting, Origin origin, const Space& space, const Exprs& values) {
  std::vector<std::int64_t> counts;
  std::int64_t terms = 1;
  for (const Expr& extent : space.extents) {
    const bool is_literal = extent->as<Constant>() != nullptr;
    counts.push_back(is_literal ? setting.integer(extent).value_or(0) : 0);
    terms = counts.back() > 0 && counts.back() <= most_unrolled ? terms * counts.back() : 0;
  }
  const auto is_flag = [](const Expr& value) {
    return !is_zero(value) && value->type() == Type::Bool;
  };
  if (values.size() == 1 && is_flag(values.front()) &&
      !depends_on_any(*values.front(), space.index))
    return {product_of(space.extents) > 0 && values.front()};
  if (terms > 0 && terms <= most_unrolled && std::ranges::none_of(values, is_flag))
    return unrolled(space, counts, values);
  return values_at(folded(origin, {}, space, values), {});
}

/// The first axis whose extent depends on an index.
std::ptrdiff_t first_ragged(const Space& domain) {
  return std::ranges::find_if(
             domain.extents,
             [&](const Expr& extent) { return depends_on_any(*extent, domain.index); }) -
         domain.extents.begin();
}

Space between(const Space& domain, std::ptrdiff_t first, std::ptrdiff_t limit) {
  return {{domain.extents.begin() + first, domain.extents.begin() + limit},
          {domain.index.begin() + first, domain.index.begin() + limit}};
}

} // namespace

bool is_ragged(const Space& domain) { return first_ragged(domain) != std::ssize(domain.index); }

Space picked(const Space& domain, const Mask& mask) {
  return {picked(domain.extents, mask), picked(domain.index, mask)};
}

Space joined(const Space& outer, const Space& inner) {
  return {detail::joined(outer.extents, inner.extents), detail::joined(outer.index, inner.index)};
}

Exprs summed(Setting& setting, Origin origin, const Space& domain, Exprs values) {
  if (domain.index.empty()) return values;
  const std::ptrdiff_t even = first_ragged(domain);
  values =
      summed(setting, origin, between(domain, even, std::ssize(domain.index)), std::move(values));
  return summed_evenly(setting, origin, between(domain, 0, even), values);
}

Leaves folded(Origin origin, const Space& kept, const Space& over, const Exprs& values,
              int trailing) {
  const int axis = static_cast<int>(kept.index.size()) - trailing;
  return leaves_from(values, [&](const Exprs& terms) {
    const Space space = space_over(with_new_axis(kept.extents, axis, product_of(over.extents)));
    const Exprs index =
        detail::joined(without_axis(space.index, axis), unravel(space.index[axis], over.extents));
    const ArrayExpr each =
        generate(origin, space, substitute(terms, detail::joined(kept.index, over.index), index));
    const Types types = types_of(terms);
    return fold(origin, each, axis, leafwise(Op::Add, types), zeros(types));
  });
}

/// The first ragged axis and those before it become one, as in `expand`.
Space flattened(Origin origin, Space domain, Exprs& code) {
  while (is_ragged(domain)) {
    const std::ptrdiff_t axis = first_ragged(domain);
    const Space outer = between(domain, 0, axis);
    const ArrayExpr lengths =
        flatten(origin, rebound(generate(origin, outer, {domain.extents[axis]})));
    const ArrayExpr offsets = offsets_from(origin, lengths, {});
    const Space line = checked_space(origin, read(origin, offsets, {size_of(lengths)}));
    const Exprs owner = element_in(line, owners(origin, offsets, line.extents.front()));
    const Exprs before = between(domain, 0, axis + 1).index;
    const Exprs after = detail::joined(unravel(owner.front(), outer.extents),
                                       {line.index.front() - read(origin, offsets, owner).front()});
    Space inner = between(domain, axis + 1, std::ssize(domain.index));
    inner.extents = moved_with_checks(inner.extents, before, after);
    code = moved_with_checks(code, before, after);
    domain = joined(line, inner);
  }
  return domain;
}

Exprs moved(const Exprs& code, const Exprs& variables, const Exprs& values) {
  return rewritten({}, code, variables, values);
}

Exprs moved_with_checks(const Exprs& code, const Exprs& variables, const Exprs& values) {
  const auto with_check = [](const Node& /*original*/, Handle copy) -> Handle {
    const auto* own = copy->as<Read>();
    if (own == nullptr || own->is_checked || own->index.empty()) return copy;
    return with_form(*copy, Read{own->array, own->leaf, own->index, true});
  };
  return rewritten({{}, with_check}, code, variables, values);
}

} // namespace weft::ir
