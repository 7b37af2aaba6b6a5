#include "dsl/src/transform/short_axes.hpp"

#include <numeric>
#include <ranges>

#include "dsl/src/ir/notation.hpp"
#include "dsl/src/ops/accumulate.hpp"

namespace weft::ir {

using namespace detail;

ShortAxes::ShortAxes(const Exprs& extents, KnownNumbers& known) {
  for (const Expr& extent : std::views::reverse(extents)) {
    const std::optional<std::int64_t> value = known.short_extent(extent);
    if (!value) return;
    shape_.insert(shape_.begin(), *value);
  }
  shape_.clear();
}

std::int64_t ShortAxes::count() const {
  return std::accumulate(shape_.begin(), shape_.end(), std::int64_t{1}, std::multiplies{});
}

Exprs ShortAxes::literals() const {
  Exprs extents;
  for (const std::int64_t extent : shape_) extents.push_back(index_literal(extent));
  return extents;
}

Exprs ShortAxes::index_at(std::int64_t position) const {
  Exprs index;
  for (const std::int64_t extent : std::views::reverse(shape_)) {
    index.insert(index.begin(), index_literal(position % extent));
    position /= extent;
  }
  return index;
}

Exprs ShortAxes::inner(const Exprs& all) const {
  return {all.end() - std::ssize(shape_), all.end()};
}

Exprs ShortAxes::outer(const Exprs& all) const {
  return {all.begin(), all.end() - std::ssize(shape_)};
}

Space ShortAxes::outer(const Space& space) const {
  Space rest{outer(space.extents), outer(space.index)};
  for (const Expr& extent : inner(space.extents))
    rest.extents.front() = after_check(extent, rest.extents.front());
  return rest;
}

Exprs ShortAxes::at_each(const Space& space, const Exprs& code, const RewriteRule& rule) const {
  Exprs all;
  for (std::int64_t position = 0; position != count(); ++position) {
    Rewriter at({}, rule);
    at.replace(inner(space.index), index_at(position));
    all = joined(std::move(all), at(code));
  }
  return all;
}

Combiner ShortAxes::side_by_side(const Combiner& combine) const {
  Combiner wide;
  for (std::int64_t position = 0; position != count(); ++position) {
    const auto [left, right, result] = traced(as_function(combine), types_of(combine.left));
    wide = {joined(wide.left, left), joined(wide.right, right), joined(wide.result, result)};
  }
  return wide;
}

ArrayExpr ShortAxes::packed(const ArrayExpr& leaves) const {
  const Space space = space_over(extents_of(leaves));
  Spread spread{space, element_in(space, leaves), {}, joined(space.extents, literals())};
  for (std::int64_t position = 0; position != count(); ++position)
    spread.positions.push_back(ravel(joined(space.index, index_at(position)), spread.extents));
  Signature signature{leaves->signature.leaves, static_cast<int>(spread.extents.size())};
  signature.leaves.resize(signature.leaves.size() / count());
  return make_array(std::move(signature), std::move(spread), leaves->origin);
}

Expr after_check(const Expr& extent, const Expr& value) {
  return extent->as<Constant>() != nullptr ? value : require({}, extent >= 0, value, {}, {});
}

} // namespace weft::ir
