// How scans, recurrences and loops over arrays pass their adjoints back.
//
// A scan and a recurrence go in two stages. A pass the other way finds the whole adjoint of the
// state after each step. With that, the steps are independent, and are swept like the elements of a
// map: so whatever they capture gets its share too.
#include <algorithm>
#include <utility>

#include "dsl/src/derivative/adjoints.hpp"
#include "dsl/src/derivative/tape.hpp"

namespace weft::ir {

using namespace detail;

namespace {

Scan::Output whole_output(const Space& space, Exprs element) {
  return {space.extents, literal(Type::Bool, 1), position_in(space), std::move(element)};
}

/// A position along a scan's axis that many steps later, or the nearest one.
Exprs stepped(const Scan& form, int steps) {
  const Expr moved = form.space.index[form.axis] + (form.is_backward ? -steps : steps);
  const Expr last = form.space.extents[form.axis] - 1;
  return with_axis(form.space.index, form.axis, least(greatest(moved, 0), last));
}

} // namespace

/// Inside a scalar function the adjoint has its own copy, so there would be nothing to share.
void Adjoints::redirect(const Node& whole, const ArrayExprs& parts, const Site& site) {
  if (!site.context.empty()) return;
  for (const Node* part : activity_.parts_of(whole))
    redirections_[part] = parts[std::get<Part>(part->form).number];
}

Exprs Adjoints::through_outputs(const std::vector<Scan::Output>& outputs, const Exprs& variables,
                                const Exprs& values, const Parts& adjoints, const Site& site) {
  Exprs total(variables.size());
  for (std::size_t k = 0; k != std::min(outputs.size(), adjoints.size()); ++k) {
    const auto& [extents, keep, target, element] = outputs[k];
    const auto* position = target->as<Ravel>();
    const Exprs index = position != nullptr && setting_.are_equal(position->extents, extents)
                            ? position->index
                            : unravel(target, extents);
    const Exprs given =
        checked_values_at(origin_of(site), adjoints[k], moved(index, variables, values));
    const Expr is_kept = moved({keep}, variables, values).front();
    total =
        plus(total, only_if(is_kept, moved(pull(element, given, variables), variables, values)));
    give(activity_.substituted(element, variables, values), given,
         site.under(guards_.under(site.guard, is_kept, true)));
  }
  return total;
}

/// With y for a prefix, x for an element and g for a prefix's whole adjoint, g(i) is what is given
/// there, plus g(i + 1) pulled back through y(i) ⊕ x(i + 1). That is a scan the other way, of
/// stretches (y at its start, its elements combined, g). It keeps only the leaves that the slopes
/// need, so the adjoint of a running sum is a running sum.
Leaves Adjoints::prefix_adjoints(const Node& node, const Scan& form, const ArrayExpr& prefixes,
                                 const Exprs& given) {
  const Origin origin = setting_.origin_for(node);
  const auto& [left, right, result] = form.combine;
  const Mask is_active = activity_.leaves_of(left);
  const Types types = slope_types(signature_of(left), is_active);
  const Exprs own = variables(types);
  const Exprs later = variables(types);
  const Exprs pulled = picked(pull(result, spread_out(later, is_active), left), is_active);
  const Mask has_start = needed_leaves(pulled, {left}, Exprs(left.size()));
  const Mask has_elements = needed_leaves(
      picked(right, needed_leaves(pulled, {right}, Exprs(left.size()))), {left, right}, result);

  const Exprs later_start = variables(types_of(left));
  const Exprs later_elements = variables(types_of(left));
  const auto stretch = [&](const Exprs& start, const Exprs& elements, const Exprs& adjoint) {
    return joined(joined(picked(start, has_start), picked(elements, has_elements)), adjoint);
  };
  const Combiner combine{
      stretch(later_start, later_elements, later), stretch(left, right, own),
      stretch(left, substitute(result, joined(left, right), joined(right, later_elements)),
              plus(own, pulled))};
  const ArrayExpr elements = rebound(generate(origin, form.space, form.element));
  const Exprs prefix = variables(types_of(combine.left));
  Scan back{form.space,
            stretch(element_in(form.space, prefixes), read_inside(elements, stepped(form, 1)),
                    filled(picked(given, is_active), types)),
            combine,
            prefix,
            {whole_output(form.space, {prefix.end() - std::ssize(types), prefix.end()})},
            form.axis,
            !form.is_backward};
  if (form.space.index.size() == 1) {
    const Expr mirrored = form.space.extents.front() - 1 - form.space.index.front();
    back.element = substitute(back.element, form.space.index, {mirrored});
    back.outputs.front().target = mirrored;
    back.is_backward = false;
  }
  return spread_out(rebound_parts(std::move(back), origin).front(), is_active);
}

void Adjoints::visit(const Node& node, const Scan& form, const Parts& adjoints, const Site& site) {
  Scan plain = form;
  plain.outputs.push_back(whole_output(form.space, form.prefix));
  const ArrayExprs parts = rebound_parts(std::move(plain), node.origin);
  redirect(node, parts, site);

  const Site inner = enter(form.space, site);
  const Exprs given = through_outputs(form.outputs, form.prefix,
                                      element_in(form.space, parts.back()), adjoints, inner);
  if (!any(present_in(given))) return;
  const Exprs whole = values_at(prefix_adjoints(node, form, parts.back(), given), form.space.index);

  const Expr& column = form.space.index[form.axis];
  const Expr is_later = form.is_backward ? column < form.space.extents[form.axis] - 1 : column > 0;
  const auto& [left, right, result] = form.combine;
  const Exprs combined =
      activity_.substituted(result, joined(left, right),
                            joined(read_inside(parts.back(), stepped(form, -1)), form.element));
  give(combined, whole, inner.under(guards_.under(inner.guard, is_later, true)));
  give(form.element, whole, inner.under(guards_.under(inner.guard, is_later, false)));
}

/// The recurrence also keeps its state before each step, and what it emits.
void Adjoints::visit(const Node& node, const Recur& form, const Parts& adjoints, const Site& site) {
  const Origin origin = setting_.origin_for(node);
  const auto& [state, element, next, emitted] = form.step;
  const Exprs before = variables(types_of(state));
  Recur taped = form;
  taped.step.emitted = joined<Expr>(emitted, state);
  taped.emitted = joined<Expr>(form.emitted, before);
  taped.outputs.push_back(whole_output(form.space, before));
  if (!emitted.empty()) taped.outputs.push_back(whole_output(form.space, form.emitted));
  const ArrayExprs parts = rebound_parts(std::move(taped), node.origin);
  const std::size_t count = form.outputs.size();
  ArrayExprs own(parts.begin(), parts.begin() + std::ssize(form.outputs));
  own.push_back(parts.back());
  redirect(node, own, site);

  const Site inner = enter(form.space, site);
  const Exprs given =
      emitted.empty() ? Exprs()
                      : through_outputs(form.outputs, form.emitted,
                                        element_in(form.space, parts[count + 1]), adjoints, inner);
  const Exprs inputs = joined<Expr>(state, element);
  const Exprs values = joined(element_in(form.space, parts[count]), form.element);
  const Exprs results = joined(next, emitted);

  const Mask is_active = activity_.leaves_of(state);
  const Types types = slope_types(signature_of(state), is_active);
  Exprs after(state.size());
  if (any(is_active)) {
    const Exprs carried = variables(types);
    const Mask is_given = present_in(given);
    const Exprs taken = variables(types_of(picked(given, is_given)));
    const Exprs pulled = filled(
        picked(pull(results, joined(spread_out(carried, is_active), spread_out(taken, is_given)),
                    state),
               is_active),
        types);
    const Mask is_used = needed_leaves(pulled, {inputs}, Exprs(inputs.size()));
    const Exprs row = without_axis(form.space.index, form.axis);
    const Exprs last = count < adjoints.size() && !adjoints[count].empty()
                           ? picked(values_at(adjoints[count], row), is_active)
                           : Exprs();
    const Exprs each = variables(types);
    const ArrayExprs back =
        rebound_parts(Recur{form.space,
                            joined(picked(values, is_used), picked(given, is_given)),
                            form.axis,
                            !form.is_backward,
                            filled(last, types),
                            {carried, joined(picked(inputs, is_used), taken), pulled, carried},
                            each,
                            {whole_output(form.space, each)}},
                      origin);
    after = spread_out(element_in(form.space, back.front()), is_active);
    Site rows = inner;
    rows.context.erase(rows.context.begin() + std::ssize(site.context) + form.axis);
    give(form.initial, spread_out(read_inside(back.back(), row), is_active), rows);
  }
  give(activity_.substituted(results, inputs, values), joined(after, given), inner);
}

/// One trip is swept by itself. The adjoints of its state, and of all that it captures, are the
/// state of a loop that runs the trips backwards (tape.cpp).
void Adjoints::visit(const Node& node, const Repeat& form, const Parts& adjoints,
                     const Site& site) {
  const Origin origin = setting_.origin_for(node);
  Adjoints trip(setting_, activity_, nodes_of(form.state));
  trip.is_trip_ = true;
  BackwardTrip back;
  std::vector<std::pair<Leaves, Exprs>> initial;
  const auto carry = [&](const Node& model, Leaves first, Exprs extents) {
    const Mask mask = activity_.leaves_of(model);
    first.resize(mask.size());
    back.state.push_back(
        array_parameter(slope_types(model.signature, mask), std::max(model.signature.rank, 0)));
    initial.emplace_back(picked(first, mask), std::move(extents));
    return spread_out(back.state.back(), mask);
  };
  const auto carry_on = [&](const ArrayExpr& array) {
    const Mask mask = activity_.leaves_of(*array);
    back.next.push_back(packed(origin, picked(trip.take(array), mask),
                               slope_types(array->signature, mask), extents_of(array)));
  };
  for (std::size_t k = 0; k != form.state.size(); ++k) {
    if (!activity_.is_active(*form.state[k])) continue;
    trip.give(form.next[k], carry(*form.state[k], k < adjoints.size() ? adjoints[k] : Leaves(),
                                  extents_of(form.state[k])));
  }
  trip.sweep();
  for (const ArrayExpr& state : form.state)
    if (activity_.is_active(*state)) carry_on(state);

  // Each captured value has a running total and, if a trip may not need it, a flag.
  struct Captured {
    Handle node;
    std::size_t total;
    bool has_flag;
  };
  std::vector<Captured> captured;
  std::vector<Handle> reached;
  for (const auto& [number, each] : trip.stopped_)
    if (!std::ranges::binary_search(trip.sources_, each.node.get())) reached.push_back(each.node);
  for (const Handle& each : reached) {
    const Mask mask = activity_.leaves_of(*each);
    Pending& own = trip.stopped_.at(activity_.number(*each));
    const Share scalar = each->is_array() ? Share() : trip.take_scalar(*each);
    const bool is_made = each->is_array() && each->as<Parameter>() == nullptr;
    const Guard guard = is_made ? trip.site_of(*each, {&own}).guard : scalar.site.guard;
    const Expr is_needed = trip.guards_.holds(guard, Guards::always);
    Exprs extents = each->is_array() ? extents_of(ArrayExpr(each.get())) : Exprs();
    for (Expr& extent : extents) extent = setting_.natural(extent);
    const bool has_flag = guard != Guards::always || setting_.need_array_work(extents);
    captured.push_back({each, back.state.size(), has_flag});

    const ArrayExpr flag = array_parameter({Type::Bool}, 0);
    const Expr was_needed = read_inside(flag, {}).front();
    const Leaves so_far = carry(*each, {}, has_flag ? zeros(types_of(extents)) : extents);
    const ArrayExpr total = back.state.back();
    if (!each->is_array()) {
      const Exprs more = trip.guards_.widened(scalar.values, guard, Guards::always);
      back.next.push_back(generate(origin, {}, picked(plus(values_at(so_far, {}), more), mask)));
    } else if (!has_flag) {
      own.shares.push_back({{}, {}, {}, so_far});
      carry_on(ArrayExpr(each.get()));
    } else {
      // Until a trip needs the array even its extents could fail, so the total starts empty.
      const ArrayExpr blank = generate(origin, space_over(extents), zeros(types_of(total)));
      own.shares.push_back(
          {{}, {}, {}, spread_out(branch(origin, was_needed, {total}, {blank}).front(), mask)});
      carry_on(ArrayExpr(each.get()));
      if (!is_zero(is_needed))
        back.next.back() = branch(origin, is_needed, {back.next.back()}, {total}).front();
    }
    if (!has_flag) continue;
    back.state.push_back(flag);
    initial.emplace_back(Leaves(1), Exprs());
    back.next.push_back(
        generate(origin, {}, {was_needed || both(is_needed, literal(Type::Bool, 1))}));
  }

  back.initial = [&](const ArrayExprs& last_state) {
    Rewriter at_end;
    at_end.replace<ArrayExpr>(form.state, last_state);
    ArrayExprs arrays;
    for (const auto& [leaves, extents] : initial)
      arrays.push_back(
          packed(origin, leaves, types_of(back.state[arrays.size()]), at_end(extents)));
    return arrays;
  };
  const ReversedLoop reversed = run_backwards(setting_, node, back, trip.redirections_);
  redirect(node, reversed.last_state, site);
  auto total = reversed.adjoints.begin();
  for (std::size_t k = 0; k != form.state.size(); ++k) {
    const Mask mask = activity_.leaves_of(*form.state[k]);
    if (any(mask)) give(form.initial[k], spread_out(*total++, mask), site);
  }
  for (const auto& [each, place, has_flag] : captured) {
    const Leaves sum = spread_out(reversed.adjoints[place], activity_.leaves_of(*each));
    const Expr is_needed =
        has_flag ? read_inside(reversed.adjoints[place + 1], {}).front() : reversed.count > 0;
    const Site used = each->as<Parameter>() != nullptr
                          ? site
                          : site.under(guards_.under(site.guard, is_needed, true, kind_for(node)));
    each->is_array() ? give(ArrayExpr(each.get()), sum, used)
                     : add(*each, {used, values_at(sum, {})});
  }
}

} // namespace weft::ir
