// Nested array work is lifted first, so that it is differentiated as whole arrays. Then each active
// operation that has no rule is written in others, until none is left:
//
//   a minimum or a maximum      the sum, or the update, of the one element that won
//   a scatter that overwrites   one of just the winners
//   any other fold              in reverse, a scan
//   any other permute           in reverse, a sort by target and a scan
//   a scalar loop               in reverse, a sum or a recurrence
//   a foreign function          its fallback
//
// Where the operation itself is quicker, it still gives the value, and the other only the slopes.
#include "dsl/src/derivative/normalise.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "dsl/src/derivative/activity.hpp"
#include "dsl/src/derivative/scalar_loops.hpp"
#include "dsl/src/ops/order.hpp"
#include "dsl/src/ops/sweep.hpp"
#include "dsl/src/transform/nesting.hpp"

namespace weft::ir {

using namespace detail;

namespace {

/// `array`, whose leaves have the derivatives of those that `formula` gives.
ArrayExpr sloped_as(const ArrayExpr& array,
                    const std::function<Exprs(const Exprs& index)>& formula) {
  const Space space = space_over(extents_of(array));
  Exprs element = element_in(space, array);
  const Exprs slopes = formula(space.index);
  for (std::size_t k = 0; k != element.size(); ++k)
    if (!is_zero(slopes[k]) && is_float(element[k]->type()))
      element[k] = detail::sloped_as(slopes[k], element[k]);
  return generate(array->origin, space, element);
}

/// A NaN wins, so the result is NaN if any element is.
Expr is_extreme(const Expr& value, const Expr& result) {
  return (value == result) | derived::isnan(value);
}

Expr nobody() { return index_literal(INT64_MAX); }

ArrayExpr fold_of(Origin origin, const Space& space, int axis, const Expr& element, Op op,
                  const Expr& seed) {
  const Fold form{space, {element}, axis, leafwise(op, {element->type()}), {seed}};
  return rebound(
      make_array({{element->type()}, static_cast<int>(space.index.size()) - 1}, form, origin));
}

/// One leaf of a fold by a monoid, as a sum.
Expr as_sum(const ArrayExpr& array, std::size_t leaf, Op op, const Exprs& index) {
  const auto& form = std::get<Fold>(array->form);
  const Expr& element = form.element[leaf];
  const Expr zero = like(element, 0);
  const Expr seed = form.seed.empty() ? zero : form.seed[leaf];
  const auto total = [&](const Expr& term) {
    return read_inside(fold_of(array->origin, form.space, form.axis, term, Op::Add, zero), index)
        .front();
  };
  if (op == Op::Add) return seed + total(element);
  const Exprs row = without_axis(form.space.index, form.axis);
  const Expr& column = form.space.index[form.axis];
  const ArrayExpr first =
      fold_of(array->origin, form.space, form.axis,
              pick(is_extreme(element, read_inside(array, row)[leaf]), column, nobody()), Op::Min,
              nobody());
  const Expr winner = total(pick(column == read_inside(first, row).front(), element, zero));
  return form.seed.empty() ? winner
                           : pick(is_extreme(seed, read_inside(array, index)[leaf]), seed, winner);
}

ArrayExpr as_scan(Origin origin, const Fold& form) {
  const ArrayExpr elements = rebound(generate(origin, form.space, form.element));
  const Accumulation how{form.axis, From::Left, as_function(form.combine), {}, true};
  const Expr& length = form.space.extents[form.axis];
  const Sweep sweep(origin, how, elements, length);
  ArrayExpr totals = sweep.scan(sweep.element(), {sweep.totals()}).front();
  if (form.seed.empty()) return totals;
  const Space rows = space_over(extents_of(totals));
  return generate(origin, rows,
                  select(length > 0, how.combine(form.seed, element_in(rows, totals)), form.seed));
}

Exprs as_scan(Origin origin, const FoldSegments& form, const Exprs& index) {
  const ArrayExpr numbers = segment_numbers(origin, form);
  const Accumulation how{0, From::Left, as_function(form.combine), {}, true};
  const Sweep sweep(origin, how, rebound(generate(origin, form.space, form.element)),
                    form.space.extents.front());
  const Expr own = read_inside(numbers, {sweep.column()}).front();
  const Expr is_head = own < 0 || !sweep.has_previous() ||
                       own != read(origin, numbers, {sweep.column() - 1}).front();
  const ArrayExpr prefixes =
      sweep.scan_from_heads(is_head, sweep.element(), {sweep.output(sweep.prefix())}).front();
  const Exprs bounds = substitute({form.first, form.limit}, form.segments.index, index);
  Exprs total = read(origin, prefixes, {bounds[1] - 1});
  if (form.seed.empty()) return total;
  return select(bounds[0] < bounds[1],
                form.seeds_on_right ? how.combine(total, form.seed) : how.combine(form.seed, total),
                form.seed);
}

ArrayExpr permute_of(Origin origin, const Permute& form) {
  return rebound(
      make_array(signature_of(form.element, static_cast<int>(form.target.size())), form, origin));
}

/// It keeps, of the elements that may win each target, only the first.
Permute with_winners(Origin origin, Permute form, const Expr& may_win) {
  const Expr position = position_in(form.space);
  const ArrayExpr winners = permute_of(origin, {{form.defaults.space, {nobody()}},
                                                form.space,
                                                {position},
                                                may_win,
                                                form.target,
                                                leafwise(Op::Min, {Type::I64})});
  form.keep = form.keep && read(origin, winners, form.target).front() == position;
  form.combine = keep_left(types_of(form.element));
  form.has_unique_targets = true;
  form.is_one_by_one = false;
  return form;
}

/// One leaf of a permute by a monoid. At a tie the default wins.
ArrayExpr leaf_of(const ArrayExpr& array, std::size_t leaf, Op op) {
  const Origin origin = array->origin;
  Permute form = std::get<Permute>(array->form);
  form.defaults.element = {form.defaults.element[leaf]};
  form.element = {form.element[leaf]};
  form.combine = leafwise(Op::Add, types_of(form.element));
  if (op == Op::Add) return permute_of(origin, form);
  const Expr result = read(origin, array, form.target)[leaf];
  const Expr start =
      read(origin, rebound(generate(origin, form.defaults.space, form.defaults.element)),
           form.target)
          .front();
  return permute_of(origin, with_winners(origin, form,
                                         form.keep && is_extreme(form.element.front(), result) &&
                                             !is_extreme(start, result)));
}

/// The elements of each target are brought together and scanned, and the last is written.
ArrayExpr by_sorting(Origin origin, const Permute& form) {
  const Exprs& bins = form.defaults.space.extents;
  const ArrayExpr defaults = rebound(generate(origin, form.defaults.space, form.defaults.element));
  Expr is_inside = literal(Type::Bool, 1);
  for (std::size_t axis = 0; axis != bins.size(); ++axis)
    is_inside = is_inside & in_bounds(form.target[axis], bins[axis]);
  const Expr bin = require(origin, is_inside, ravel(form.target, bins), target_outside,
                           shape_details(form.target, bins));
  const Exprs blank = joined({nobody()}, zeros(types_of(form.element)));
  const ArrayExpr keyed = flatten(
      origin,
      rebound(generate(origin, form.space, select(form.keep, joined({bin}, form.element), blank))));
  const Space line = space_over(extents_of(keyed));
  const ArrayExpr sorted = sorted_rows(origin, line, element_in(line, keyed));
  const auto key_at = [&](const Expr& position) {
    return read(origin, sorted, {position}).front();
  };

  const Space each = space_over(line.extents);
  const Exprs entry = element_in(each, sorted);
  const Combine function = as_function(form.combine);
  const Accumulation how{
      0,
      From::Left,
      [&](const Exprs& total, const Exprs& element) { return function(element, total); },
      {},
      !form.is_one_by_one};
  const Sweep sweep(origin, how, generate(origin, each, {entry.begin() + 1, entry.end()}),
                    line.extents.front());
  const Expr key = key_at(sweep.column());
  const Expr is_head =
      key == nobody() || !sweep.has_previous() || key != key_at(sweep.column() - 1);
  const Exprs taken = select(is_head && key != nobody(),
                             function(sweep.element(), read(origin, defaults, unravel(key, bins))),
                             sweep.element());
  const ArrayExpr totals =
      sweep.scan_from_heads(is_head, taken, {sweep.output(sweep.prefix())}).front();

  const Space last = space_over(line.extents);
  const Expr& position = last.index.front();
  const Expr own = key_at(position);
  const Expr ends =
      own != nobody() && (position + 1 == last.extents.front() || own != key_at(position + 1));
  return permute_of(origin, {form.defaults, last, element_in(last, totals), ends,
                             unravel(own, bins), keep_left(types_of(form.element)), true});
}

class Normaliser {
public:
  Normaliser(Setting& setting, const Activity& activity) : setting_(setting), activity_(activity) {
    for (const Node* node : activity.nodes()) {
      std::visit(
          [&](const auto& form) {
            if constexpr (requires { form.combine.left; }) {
              for (std::size_t k = 0; k != form.combine.left.size(); ++k)
                operands_.emplace(form.combine.left[k].get(), form.combine.right[k].get());
            }
          },
          node->form);
    }
  }

  bool needs_rewriting(const Node& node) {
    if (const auto* project = node.as<Project>()) return way_for(*project->loop) != LoopWay::AsItIs;
    if (!activity_.is_active(node)) return false;
    if (const auto* form = node.as<Apply>()) return first_operand(*form).has_value();
    if (const auto* part = node.as<Part>()) return part->whole->as<Vmap>() != nullptr;
    if (const auto* form = node.as<FoldSegments>())
      return is_reverse() && kind_of(form->combine) != Kind::Sums;
    if (const auto* form = node.as<Fold>()) return has_no_rule(kind_of(form->combine));
    if (const auto* form = node.as<Permute>())
      return !form->has_unique_targets &&
             (form->is_one_by_one || setting_.algebra_of(form->combine).keeps_left() ||
              has_no_rule(kind_of(form->combine)));
    return node.as<Foreign>() != nullptr;
  }

  Handle rewritten(const Node& original, const Handle& copy) {
    if (const auto* form = original.as<Apply>()) {
      const auto& [op, operands] = std::get<Apply>(copy->form);
      const std::size_t first = first_operand(*form).value_or(0);
      const Expr& a = operands[first];
      const Expr& b = operands[1 - first];
      return detail::sloped_as(pick(first_wins(op, a, b), a, b), Expr(copy.get()));
    }
    if (const auto* project = original.as<Project>())
      return from_loop(*project->loop, Expr(copy.get()));
    const ArrayExpr array(copy.get());
    if (original.as<Fold>() != nullptr) return from_fold(original, array);
    if (original.as<Permute>() != nullptr) return from_permute(original, array);
    return sloped_as(array, [&](const Exprs& index) {
      if (const auto* form = copy->as<FoldSegments>()) return as_scan(copy->origin, *form, index);
      if (const auto* form = copy->as<Foreign>()) return read_inside(form->fallback, index);
      const auto& [whole, number] = std::get<Part>(copy->form);
      const auto& rows = std::get<Vmap>(whole->form);
      return substitute(read(copy->origin, rows.results[number].row, without_axis(index, 0)),
                        rows.rows.index, {index.front()});
    });
  }

private:
  enum class Kind : std::uint8_t { Sums, Extremes, General };
  enum class LoopWay : std::uint8_t { AsItIs, Sum, Recurrence };

  [[nodiscard]] bool is_reverse() const { return setting_.direction() == Direction::Reverse; }
  [[nodiscard]] bool has_no_rule(Kind kind) const {
    return kind == Kind::Extremes || (kind == Kind::General && is_reverse());
  }

  /// For each leaf that is active and has a monoid.
  [[nodiscard]] std::vector<std::optional<Op>> operations_of(const Combiner& combine) const {
    std::vector<std::optional<Op>> operations;
    for (const auto& [monoid, keeps_left] : setting_.algebra_of(combine).leaves) {
      const bool counts = monoid && activity_.is_active(*combine.left[operations.size()]);
      operations.push_back(counts ? std::optional(monoid->op) : std::nullopt);
    }
    return operations;
  }
  [[nodiscard]] Kind kind_of(const Combiner& combine) const {
    const auto operations = operations_of(combine);
    const auto count = [&](Op op) { return std::ranges::count(operations, std::optional(op)); };
    const auto extremes = count(Op::Min) + count(Op::Max);
    if (count(Op::Add) + extremes != std::ranges::count(activity_.leaves_of(combine.left), true))
      return Kind::General;
    return extremes != 0 ? Kind::Extremes : Kind::Sums;
  }

  /// Which comes first, if it is a combining function's `min` or `max` of its operands. Halves
  /// would depend on the bracketing.
  [[nodiscard]] std::optional<std::size_t> first_operand(const Apply& form) const {
    if (form.op != Op::Min && form.op != Op::Max) return std::nullopt;
    const auto operand = [&](std::size_t k) {
      const auto* widened = form.operands[k]->as<Apply>();
      return (widened != nullptr && widened->op == Op::Cast ? widened->operands.front()
                                                            : form.operands[k])
          .get();
    };
    for (const std::size_t first : {0, 1})
      if (operands_.contains({operand(first), operand(1 - first)})) return first;
    return std::nullopt;
  }

  LoopWay way_for(const Node& loop) {
    if (!is_reverse() || !activity_.is_active(loop)) return LoopWay::AsItIs;
    const auto [entry, is_new] = ways_.try_emplace(&loop, LoopWay::Sum);
    if (is_new && !is_sum(std::get<Loop>(loop.form), activity_.leaves_of(loop)))
      entry->second =
          has_few_scalar_inputs(setting_, activity_, loop) ? LoopWay::AsItIs : LoopWay::Recurrence;
    return entry->second;
  }

  Expr from_loop(const Node& original, const Expr& copy) {
    const auto& [loop, leaf] = std::get<Project>(copy->form);
    const auto& form = std::get<Loop>(loop->form);
    const bool adds = way_for(original) == LoopWay::Sum;
    Exprs& last = last_states_[&original];
    if (last.empty())
      last = adds ? ir::as_sum(form, activity_.leaves_of(original)) : as_recurrence(form);
    if (!adds) return last[leaf];
    return is_zero(last[leaf]) ? copy : detail::sloped_as(last[leaf], copy);
  }

  ArrayExpr from_fold(const Node& original, const ArrayExpr& array) {
    const Combiner& combine = std::get<Fold>(original.form).combine;
    if (kind_of(combine) == Kind::General)
      return as_scan(array->origin, std::get<Fold>(array->form));
    return sloped_as(array, [&](const Exprs& index) {
      Exprs leaves;
      for (const std::optional<Op> op : operations_of(combine))
        leaves.push_back(op ? as_sum(array, leaves.size(), *op, index) : Expr());
      return leaves;
    });
  }

  ArrayExpr from_permute(const Node& original, const ArrayExpr& array) {
    const Combiner& combine = std::get<Permute>(original.form).combine;
    const auto& form = std::get<Permute>(array->form);
    if (setting_.algebra_of(combine).keeps_left())
      return permute_of(array->origin, with_winners(array->origin, form, form.keep));
    if (kind_of(combine) != Kind::Extremes) return by_sorting(array->origin, form);
    return sloped_as(array, [&](const Exprs& index) {
      Exprs leaves;
      for (const std::optional<Op> op : operations_of(combine))
        leaves.push_back(op ? read_inside(leaf_of(array, leaves.size(), *op), index).front()
                            : Expr());
      return leaves;
    });
  }

  Setting& setting_;
  const Activity& activity_;
  std::set<std::pair<const Node*, const Node*>> operands_;
  std::unordered_map<const Node*, LoopWay> ways_;
  std::unordered_map<const Node*, Exprs> last_states_;
};

/// A stencil's reads say all that its derivative needs, and so do a scan's.
ArrayExprs without_composites(const ArrayExprs& parameters, const ArrayExprs& results) {
  const auto composite_of = [](const Node& node) {
    const auto* part = node.as<Part>();
    const auto* form = part != nullptr ? part->whole->as<Composite>() : nullptr;
    return form != nullptr && !form->is_solver() ? form : nullptr;
  };
  return rewrite(
      nodes_inside(nodes_of(parameters), nodes_of(results)), results,
      [&](const Node& node) { return composite_of(node) != nullptr; },
      [&](const Node& /*original*/, const Handle& copy) {
        return composite_of(*copy)->body[std::get<Part>(copy->form).number];
      });
}

} // namespace

ArrayExprs normalise(Setting& setting, const ArrayExprs& parameters, ArrayExprs results) {
  results = without_composites(parameters, results);
  while (true) {
    results = flatten_nesting(nodes_inside(nodes_of(parameters), nodes_of(results)), results);
    const Activity activity(parameters, results, setting.direction());
    Normaliser normaliser(setting, activity);
    const auto matches = [&](const Node& node) { return normaliser.needs_rewriting(node); };
    if (std::ranges::none_of(activity.nodes(), [&](const Node* node) { return matches(*node); }))
      return results;
    results =
        rewrite(activity.nodes(), results, matches, [&](const Node& original, const Handle& copy) {
          return normaliser.rewritten(original, copy);
        });
  }
}

ArrayExpr segment_numbers(Origin origin, const FoldSegments& form) {
  const Generate nowhere{space_over(form.space.extents), {index_literal(-1)}};
  const ArrayExpr heads = permute_of(origin, {nowhere,
                                              form.segments,
                                              {position_in(form.segments)},
                                              form.first < form.limit,
                                              {form.first},
                                              keep_left({Type::I64}),
                                              true});
  const Space space = space_over(form.space.extents);
  const Expr latest = element_in(space, running(origin, Op::Max, heads)).front();
  const ArrayExpr limits = flatten(origin, rebound(generate(origin, form.segments, {form.limit})));
  return generate(origin, space,
                  {pick(latest >= 0 && space.index.front() < read(origin, limits, {latest}).front(),
                        latest, -1)});
}

} // namespace weft::ir
