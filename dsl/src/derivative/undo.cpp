#include "dsl/src/derivative/undo.hpp"

#include <algorithm>
#include <optional>

#include "dsl/src/derivative/domain.hpp"
#include "dsl/src/ir/copied_array.hpp"

namespace weft::ir {

using namespace detail;

namespace {

/// The axes of the array along which the update's own run. None unless each has just one.
std::optional<Mask> moving_axes(const Permute& form) {
  Mask moves;
  auto next = form.space.index.begin();
  for (const Expr& target : form.target) {
    moves.push_back(next != form.space.index.end() && depends_on(*target, **next));
    const auto is_used = [&](const Expr& index) { return depends_on(*target, *index); };
    if (std::ranges::count_if(form.space.index, is_used) != (moves.back() ? 1 : 0))
      return std::nullopt;
    next += moves.back() ? 1 : 0;
  }
  return next == form.space.index.end() ? std::optional(moves) : std::nullopt;
}

bool is_small(const Permute& form) {
  const auto* keep = form.keep->as<Constant>();
  return form.has_unique_targets && keep != nullptr && keep->role == Constant::Role::Literal &&
         keep->value != 0 && copied_array(form.defaults) != nullptr &&
         form.space.index.size() < form.target.size() && moving_axes(form);
}

} // namespace

ArrayExprs small_updates(const ArrayExpr& state, ArrayExpr next) {
  ArrayExprs updates;
  for (; next.get() != state.get(); next = base_of(next)) {
    const auto* form = next->as<Permute>();
    if (form == nullptr || !is_small(*form)) return {};
    updates.push_back(next);
  }
  return updates;
}

ArrayExpr base_of(const ArrayExpr& update) {
  return ArrayExpr(copied_array(std::get<Permute>(update->form).defaults));
}

/// A target that is outside is left for the update itself to report.
ArrayExpr log_of(Origin origin, const ArrayExpr& update) {
  const auto& form = std::get<Permute>(update->form);
  const Exprs& extents = form.defaults.space.extents;
  const Space space = space_over(picked(extents, moving_axes(form).value_or(Mask())));
  const Exprs target = moved_with_checks(form.target, form.space.index, space.index);
  Expr writes = literal(Type::Bool, 1);
  for (std::size_t axis = 0; axis != space.index.size(); ++axis)
    writes = writes & (space.index[axis] < form.space.extents[axis]);
  for (std::size_t axis = 0; axis != extents.size(); ++axis)
    writes = writes && in_bounds(target[axis], extents[axis]);
  const Exprs entry = joined({ravel(target, extents)}, read(origin, base_of(update), target));
  return generate(origin, space,
                  select(writes, entry, joined({index_literal(-1)}, zeros(types_of(update)))));
}

ArrayExpr undone(Origin origin, const ArrayExpr& result, const ArrayExpr& log) {
  const Space bins = space_over(extents_of(result));
  const Space each = space_over(extents_of(log));
  const Exprs entry = element_in(each, log);
  return make_array(result->signature,
                    Permute{{bins, element_in(bins, result)},
                            each,
                            {entry.begin() + 1, entry.end()},
                            entry.front() >= 0,
                            unravel(entry.front(), bins.extents),
                            keep_left(types_of(result)),
                            true},
                    origin);
}

} // namespace weft::ir
