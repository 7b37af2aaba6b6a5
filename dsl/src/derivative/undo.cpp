#include "dsl/src/derivative/undo.hpp"

#include "dsl/src/ir/copied_array.hpp"

namespace weft::ir {

using namespace detail;

ArrayExprs small_updates(const ArrayExpr& state, ArrayExpr next) {
  ArrayExprs updates;
  for (; next.get() != state.get(); next = base_of(next)) {
    const auto* form = next->as<Permute>();
    if (form == nullptr || !form->has_unique_targets || copied_array(form->defaults) == nullptr ||
        form->space.index.size() >= form->target.size())
      return {};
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
  Expr writes = form.keep;
  for (std::size_t axis = 0; axis != extents.size(); ++axis)
    writes = writes && in_bounds(form.target[axis], extents[axis]);
  const Exprs entry =
      joined({ravel(form.target, extents)}, read(origin, base_of(update), form.target));
  return rebound(
      generate(origin, form.space,
               select(writes, entry, joined({index_literal(-1)}, zeros(types_of(update))))));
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
