// Each chosen array gets a leading axis, and each read of it the row's index. Scalar code is
// otherwise left as it is.
//
// All rows are computed together, so an operation that could fail or loop for ever stands under a
// mask of the rows that need it. Where extents differ between rows, the array is padded to the
// longest and the padding is masked likewise. The checks on such extents, and on any under a mask,
// move from the host into the elements and their readers.
#include <algorithm>
#include <utility>

#include <weft/error.hpp>

#include "dsl/src/transform/lifter.hpp"
#include "dsl/src/transform/tangles.hpp"

namespace weft::ir {

using namespace detail;

namespace {

struct LiftChoice {
  /// Picks among the arrays that differ between rows.
  std::function<Nodeset(const RowCode& code)> arrays;
  /// Beyond two copies of all the code. An arm copies the copies of those inside it, so even one
  /// round can grow exponentially; and a multiple of the size would compound with each level of
  /// nesting.
  std::size_t most_copies = 100000;
  /// Hears of the copies that untangling makes.
  std::function<void(const Node& original, const Handle& copy)> note = {};
  ArrayExprs always_computed = {}; ///< Even if no row needs them.
};

/// Calls `finish` with a lifter that has done its work, and with the roots that it had.
template <class Finish>
auto lifting(const Space& space, int axis, Handles roots, const LiftChoice& choice,
             DeviceKind device, const Finish& finish) {
  for (std::size_t copies_left = 0, last_size = 0;;) {
    const RowCode code(space.index[axis], roots);
    const std::size_t size = code.nodes().size();
    ensure(last_size == 0 || size > last_size, "untangling copies something");
    const Nodeset arrays = choice.arrays(code);
    const RowDemand demand(code, roots, arrays);
    const LiftOrder order = order_lifting(code, demand, roots, arrays);
    if (order.tangled_arms.empty()) {
      Lifter lifter(space, axis, code, demand, order.arrays, choice.always_computed, device);
      return finish(lifter, roots);
    }
    // Untangling copies all the code once, as well as the arms.
    copies_left += std::exchange(last_size, size) == 0 ? 2 * size + choice.most_copies : size;
    const Origin origin = demand.arm(*order.tangled_arms.begin()).owners.front()->origin;
    const auto on_copy = [&](const Node& original, const Handle& copy) {
      if (choice.note) choice.note(original, copy);
      if (copies_left-- != 0) return;
      raise(ErrorKind::Unsupported, attribute(origin, {"cond"}),
            "too many conditions guard array work that they themselves may need; use that work "
            "once outside any condition, or compute it afresh in each arm");
    };
    Handles copies = with_own_work(code, demand, roots, order.tangled_arms, on_copy);
    roots = std::move(copies);
  }
}

/// From the last axis to the first. `on_made` gets the arrays that each makes.
Exprs lifted_over_each_axis(const Space& space, Exprs code, const LiftChoice& choice,
                            DeviceKind device,
                            const std::function<void(const ArrayExprs&)>& on_made = {}) {
  const auto finish = [&](Lifter& lifter, const Handles& roots) {
    Exprs results;
    for (const Handle& root : roots) results.push_back(lifter.rewritten(Expr(root.get())));
    if (on_made) on_made(lifter.made());
    return results;
  };
  for (auto axis = static_cast<int>(space.index.size()); axis-- != 0;)
    code = lifting(space, axis, {code.begin(), code.end()}, choice, device, finish);
  return code;
}

bool can_be_lifted(const RowCode& code, const Node& node) {
  return node.is_array() && code.is_batched(node) && code.is_per_row(node);
}

Nodeset whole_arrays_and_inputs(const RowCode& code) {
  Nodeset beneath;
  Nodeset arrays;
  for (auto node = code.nodes().rbegin(); node != code.nodes().rend(); ++node) {
    if (can_be_lifted(code, **node) && (beneath.contains(*node) || !is_elementwise(**node))) {
      arrays.insert(*node);
    } else if (!beneath.contains(*node)) {
      continue;
    }
    for_each_input(**node, [&](const Node& input) { beneath.insert(&input); });
  }
  return arrays;
}

/// Whether `whole` is `part`, with any further checks around it.
bool is_under_checks(const Expr& part, const Expr& whole) {
  const Node* node = whole.get();
  while (node != part.get() && node->as<Require>() != nullptr)
    node = node->as<Require>()->value.get();
  return node == part.get();
}

/// Those that the code itself reads or measures, but for inputs.
std::ptrdiff_t count_arrays(const Expr& code) {
  const auto is_computed = [](const Node* node) {
    return node->is_array() && node->as<Input>() == nullptr;
  };
  const auto descend = [](const Node& node, const NodeVisitor& go_to) {
    if (!node.is_array()) for_each_input(node, go_to);
  };
  return std::ranges::count_if(post_order({code.get()}, descend), is_computed);
}

} // namespace

ArrayExprs lift_vmap(const Node& vmap, DeviceKind device) {
  const auto& form = std::get<Vmap>(vmap.form);
  Handles roots;
  for (const Vmap::Result& result : form.results) roots.push_back(result.row);
  const auto all_arrays = [](const RowCode& code) {
    Nodeset arrays;
    for (const Node* node : code.nodes())
      if (can_be_lifted(code, *node)) arrays.insert(node);
    return arrays;
  };
  return lifting(
      form.rows, 0, std::move(roots), {.arrays = all_arrays, .always_computed = form.arguments},
      device, [&](Lifter& lifter, const Handles& rows) { return lifter.results_of(vmap, rows); });
}

std::optional<Exprs> with_arrays_lifted(const Space& space, Exprs code, ArrayExprs arrays,
                                        DeviceKind device) {
  const auto batched = [&](const RowCode& row) {
    Nodeset chosen;
    for (const ArrayExpr& array : arrays)
      if (row.is_batched(*array)) chosen.insert(array.get());
    return chosen;
  };
  const auto note = [&](const Node& original, const Handle& copy) {
    if (original.is_array() && std::ranges::count(arrays, &original, &Handle::get) != 0)
      arrays.emplace_back(copy.get());
  };
  constexpr std::size_t most_copies = 1000;
  try {
    return lifted_over_each_axis(space, std::move(code), {batched, most_copies, note}, device,
                                 [&](const ArrayExprs& made) { arrays = joined(arrays, made); });
  } catch (const UnsupportedError&) { // Too many copies are all that lifting refuses.
    return std::nullopt;
  }
}

Exprs without_array_work(const Space& space, Exprs code, DeviceKind device) {
  return lifted_over_each_axis(space, std::move(code), {whole_arrays_and_inputs}, device);
}

Lifter::Lifter(const Space& space, int axis, const RowCode& code, const RowDemand& demand,
               const std::vector<const Node*>& arrays, const ArrayExprs& always_computed,
               DeviceKind device)
    : space_(space), row_(space.index[axis]), count_(space.extents[axis]), code_(code),
      demand_(demand), arrays_(arrays.begin(), arrays.end()), device_(device),
      rewriter_([&code](const Node& node) { return code.is_copied(node); },
                [this](const Node& original, Handle copy) { return redirect(original, copy); }),
      risks_(code, always_computed), exposure_(code, demand) {
  for (const Node* array : arrays) lift(*array);
}

Handle Lifter::redirect(const Node& original, Handle copy) {
  if (const auto* extent = original.as<ExtentOf>();
      extent != nullptr && arrays_.contains(extent->array.get()))
    return lifted_.at(extent->array.get()).front().extents[extent->axis];
  const auto* read = original.as<Read>();
  if (read == nullptr || !arrays_.contains(read->array.get())) return copy;
  return read_row(lifted_.at(read->array.get()).front(), std::get<Read>(copy->form).index,
                  read->is_checked, original.origin)[read->leaf];
}

void Lifter::lift(const Node& node) {
  const Rows rows = rows_of(node);
  const std::vector<Lifted>& parts = lifted_[&node] =
      std::visit([&](const auto& form) { return this->lift(rows, node, form); }, node.form);
  if (node.signature.leaves.empty()) return;
  rewriter_.replace(node, parts.front().array);
  made_.push_back(parts.front().array);
}

Lifter::Rows Lifter::rows_of(const Node& node) const {
  if (node.as<Parameter>() != nullptr) return {RowDemand::everywhere(), 0, node.origin};
  // An exposed array keeps its uniform arms in its mask.
  const Scope& place = demand_.scope_of(node);
  Rows rows =
      exposure_.is_exposed(node) ? Rows{place, 0, node.origin} : rows_in(place, 0, node.origin);
  // What depends on a loop's state depends on all that the loop does.
  std::vector<const Node*> around{&node};
  for (std::size_t next = 0; next != around.size(); ++next)
    std::ranges::copy(code_.loops_of(*around[next]), std::back_inserter(around));
  for (std::size_t axis = 0; axis != space_.index.size(); ++axis) {
    const auto uses_axis = [&](const Node* each) { return depends_on(*each, *space_.index[axis]); };
    if (space_.index[axis].get() != row_.get() && std::ranges::none_of(around, uses_axis))
      rows.other_axes |= 1U << axis;
  }
  return rows;
}

Lifter::Rows Lifter::rows_in(const Scope& place, unsigned other_axes, Origin origin) const {
  Scope scope = place;
  while (scope.size() == 1 && demand_.arm(scope.front()).is_uniform)
    scope = demand_.arm(scope.front()).parent;
  return {std::move(scope), other_axes, origin, place};
}

std::optional<Expr> Lifter::is_occupied() const {
  if (space_.index.size() == 1) return std::nullopt;
  Expr holds = space_.extents.front() > 0;
  for (const Expr& extent : without_axis(space_.extents, 0)) holds = holds & (extent > 0);
  return holds;
}

Expr Lifter::takes(std::size_t number) {
  if (number == 0) return literal(Type::Bool, 1);
  if (const auto known = arms_.find(number); known != arms_.end()) return known->second;
  const Arm& arm = demand_.arm(number);
  const Expr condition = rewritten(arm.condition);
  const bool is_outermost = arm.parent == RowDemand::everywhere();
  const Expr is_tested =
      (is_outermost ? is_occupied() : std::nullopt).value_or(is_in(arm.parent, 0));
  Expr holds = arm.is_taken_if ? condition : !condition;
  // An element that does test the condition reports its failure itself.
  if (demand_.may_go_untested(arm)) holds = success_.of(condition) && holds;
  if (exposure_.is_exposed(number) && risks_.has_risky_invariant(*arm.condition))
    holds = sheltered(arm, holds);
  return arms_[number] = is_tested && holds;
}

/// Whether the row is in the scope at some position along those other axes.
Expr Lifter::is_in(const Scope& scope, unsigned other_axes) {
  if (scope == RowDemand::everywhere() && other_axes == 0) return takes(0);
  ArrayExpr& mask = masks_[{scope, other_axes}];
  if (mask.get() != nullptr) return read_inside(mask, {row_}).front();
  Expr holds = takes(scope.front());
  for (std::size_t k = 1; k != scope.size(); ++k) holds = holds || takes(scope[k]);
  for (std::size_t axis = 0; axis != space_.index.size(); ++axis) {
    if ((other_axes >> axis & 1) == 0) continue;
    if (!depends_on(*holds, *space_.index[axis])) {
      holds = space_.extents[axis] > 0 && holds;
      continue;
    }
    const Space along = space_over({space_.extents[axis]});
    const Exprs each = substitute({holds}, {space_.index[axis]}, along.index);
    const ArrayExpr answers = generate({}, along, without_array_work(along, each, device_));
    holds =
        read_inside(fold({}, answers, 0, leafwise(Op::Or, {Type::Bool}), zeros({Type::Bool})), {})
            .front();
  }
  const auto is_other_axis = [&](const Expr& index) {
    return index.get() != row_.get() && depends_on(*holds, *index);
  };
  // It may yet be wanted for an array that does not depend on those axes.
  if (!depends_on(*holds, *row_) ||
      (other_axes == 0 && std::ranges::any_of(space_.index, is_other_axis)))
    return holds;
  // Work that was copied for another axis may have come to depend on the row through its own masks.
  const Space rows{{count_}, {row_}};
  mask = rebound(generate(
      {"vmap"}, rows, other_axes != 0 ? without_array_work(rows, {holds}, device_) : Exprs{holds}));
  return read_inside(mask, {row_}).front();
}

std::optional<Expr> Lifter::mask_of(const Rows& rows) {
  if (rows.scope == RowDemand::everywhere() && rows.other_axes == 0) return std::nullopt;
  return is_in(rows.scope, rows.other_axes);
}

Expr Lifter::any_row(const Rows& rows) {
  const std::optional<Expr> mask = mask_of(rows);
  if (!mask) return count_ > 0;
  if (!depends_on(**mask, *row_)) return count_ > 0 && *mask;
  const ArrayExpr each = rebound(generate(rows.origin, {{count_}, {row_}}, {*mask}));
  return read_inside(
             fold(rows.origin, each, 0, leafwise(Op::Or, {Type::Bool}), zeros({Type::Bool})), {})
      .front();
}

/// Extents that differ only in their checks share one value, so that later passes can tell that
/// they are equal. But a check may not leave its arm or its loop, nor bring its arrays out of them.
Expr Lifter::longest(const Rows& rows, const Expr& extent) {
  const Expr value = unchecked_(extent);
  auto& known = longest_[{rows.scope, rows.other_axes, value.get()}];
  for (const Longest& other : known) {
    if ((!other.has_own_arrays && demand_.is_inside(rows.place, other.place)) ||
        is_under_checks(other.extent, extent))
      return other.value;
  }
  Expr needed = extent;
  for (const std::optional<Expr>& guard : {mask_of(rows), is_occupied()})
    if (guard) needed = pick(*guard, needed, 0);
  const ArrayExpr each = rebound(generate(rows.origin, {{count_}, {row_}}, {needed}));
  const ArrayExpr most =
      fold(rows.origin, each, 0, leafwise(Op::Max, {Type::I64}), zeros({Type::I64}));
  known.push_back({extent, rows.place, count_arrays(extent) != count_arrays(value),
                   read_inside(most, {}).front()});
  return known.back().value;
}

Lifter::Frame Lifter::frame_over(const Rows& rows, Space own) {
  Frame frame{std::move(own), {}, mask_of(rows)};
  for (const Expr& extent : frame.own.extents) {
    held_.push_back(extent);
    frame.is_exact &= !depends_on(*extent, *row_) && !(frame.mask && risks_.can_fail(*extent));
  }
  frame.whole = {{count_}, joined({row_}, frame.own.index)};
  for (const Expr& extent : frame.own.extents) {
    const Expr value = unchecked_(extent);
    const bool is_found_by_rows =
        depends_on(*value, *row_) || (!frame.is_exact && risks_.can_fail(*value));
    const auto shared = [&] {
      return frame.is_exact ? unchecked_.unless_idle(count_ > 0, extent)
                            : unchecked_.natural(extent);
    };
    frame.whole.extents.push_back(is_found_by_rows ? longest(rows, extent) : shared());
  }
  // The extents themselves stay as they are, so that later passes can tell that they are equal.
  if (!frame.own.extents.empty()) {
    const Expr checked = checked_space(rows.origin, frame.whole.extents).extents.front();
    frame.whole.extents.front() = require(rows.origin, checked >= 0, count_, {}, {});
  }
  return frame;
}

/// The number of rows. An inexact frame's elements check its extents; this does if it has none.
Expr Lifter::checked_count(const Rows& rows, const Frame& frame) {
  Expr shortest = index_literal(0);
  for (const Expr& extent : frame.own.extents) shortest = least(shortest, extent);
  held_.push_back(shortest);
  return require(rows.origin, product_of(frame.whole.extents) > 0 || longest(rows, shortest) >= 0,
                 frame.whole.extents.front(), {}, {});
}

std::optional<Expr> Lifter::is_real(const Frame& frame, const Exprs& code) {
  if (frame.is_exact) {
    const auto is_fallible = [&](const Expr& expr) { return risks_.can_fail(*expr); };
    return frame.mask && std::ranges::any_of(code, is_fallible) ? frame.mask : std::nullopt;
  }
  Expr inside = literal(Type::Bool, 1);
  for (std::size_t axis = 0; axis != frame.own.index.size(); ++axis)
    inside = inside & in_bounds(frame.own.index[axis], frame.own.extents[axis]);
  return frame.mask ? *frame.mask && inside : inside;
}

Exprs Lifter::guarded(const Frame& frame, Exprs code) {
  const std::optional<Expr> guard = is_real(frame, code);
  if (!guard || code.empty()) return code;
  if (!frame.is_exact) {
    // Its reads are unchecked on the strength of the row's own extents. As those of a nested array
    // they are masked. One more leaf makes sure that it is nested.
    code.push_back(in_bounds(row_, count_));
    code = read_inside(rebound(generate({}, frame.own, std::move(code))), frame.own.index);
    code.pop_back();
  }
  return select(*guard, code, zeros(types_of(code)));
}

Lifted Lifter::lifted_over(const Frame& frame, ArrayExpr array) {
  if (!frame.is_exact) return {std::move(array), frame.own.extents, false};
  return {std::move(array), without_axis(frame.whole.extents, 0)};
}

Lifted Lifter::stacked(const Rows& rows, Space own, Exprs element) {
  const Frame frame = frame_over(rows, std::move(own));
  return lifted_over(
      frame, rebound(generate(rows.origin, frame.whole, guarded(frame, std::move(element)))));
}

Exprs Lifter::read_row(const Lifted& lifted, const Exprs& index, bool is_checked,
                       Origin origin) const {
  const Exprs whole = joined({row_}, index);
  if (lifted.is_exact && !is_checked) return read_inside(lifted.array, whole);
  Expr inside = literal(Type::Bool, 1);
  for (const Expr& extent : lifted.checks) inside = inside & (extent >= 0);
  for (std::size_t axis = 0; axis != index.size(); ++axis)
    inside = inside & in_bounds(index[axis], lifted.extents[axis]);
  Exprs leaves = read(origin, lifted.array, whole);
  for (Expr& leaf : leaves)
    leaf = require(origin, inside, leaf, read_outside, shape_details(index, lifted.extents));
  return leaves;
}

Exprs Lifter::element_of(const ArrayExpr& original, const Exprs& index) {
  if (arrays_.contains(original.get()))
    return read_row(lifted_.at(original.get()).front(), index, false, {});
  return read_inside(rewriter_(original), index);
}

Exprs Lifter::extents_of(const ArrayExpr& original) {
  if (arrays_.contains(original.get())) return lifted_.at(original.get()).front().extents;
  return detail::extents_of(rewriter_(original));
}

Lifted Lifter::lifted_or_repeated(const Rows& rows, const ArrayExpr& original) {
  if (arrays_.contains(original.get())) return lifted_.at(original.get()).front();
  const Space own = space_over(extents_of(original));
  return stacked(rows, own, element_of(original, own.index));
}

} // namespace weft::ir
