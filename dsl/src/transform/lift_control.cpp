// Conditions and loops for all rows at once, and what a `Vmap` finally gives.
//
// If all rows agree on a condition, it stays a real branch or loop, over lifted arrays. Otherwise
// both arms are computed under masks, and each row picks one; and a loop goes on while any row is
// live, with the state of the others frozen. A ragged array passes through real control together
// with an array of its rows' extents. Any other leaves its rows' checks behind, which its elements
// cannot make if it has none; so one more array passes through, whose elements make just those.
#include <algorithm>
#include <utility>

#include <weft/detail/nesting.hpp>
#include <weft/detail/views.hpp>

#include "dsl/src/ir/foreign.hpp"
#include "dsl/src/transform/lifter.hpp"

namespace weft::ir {

using namespace detail;

void Lifter::carry(const Rows& rows, const Lifted& lifted, bool is_ragged, Cargo& cargo) {
  cargo.arrays.push_back(lifted.array);
  if (is_ragged) cargo.arrays.push_back(stacked(rows, {}, lifted.extents).array);
  add_checks(lifted, is_ragged, cargo);
}

void Lifter::carry_checks(const Rows& rows, Cargo& cargo) {
  cargo.arrays.push_back(stacked(rows, {}, {cargo.checked}).array);
}

void Lifter::add_checks(const Lifted& lifted, bool is_ragged, Cargo& cargo) {
  if (lifted.is_exact) return;
  for (const Expr& extent : is_ragged ? lifted.checks : joined(lifted.checks, lifted.extents))
    if (risks_.can_fail(*extent)) cargo.checked = require({}, extent >= 0, cargo.checked, {}, {});
}

Lifted Lifter::receive(ArrayExprs::const_iterator& next, bool is_ragged, bool may_be_empty) const {
  const ArrayExpr& array = *next++;
  if (is_ragged) return {array, read({}, *next++, {row_}), false};
  return {array, without_axis(detail::extents_of(array), 0), !may_be_empty};
}

/// Empty arrays otherwise.
ArrayExprs Lifter::only_if(const Expr& condition, const ArrayExprs& arrays, Origin origin) {
  ArrayExprs empty;
  for (const ArrayExpr& array : arrays) {
    empty.push_back(generate(origin, space_over(zeros(Types(array->signature.rank, Type::I64))),
                             zeros(types_of(array))));
  }
  return branch(origin, condition, arrays, std::move(empty));
}

bool Lifter::is_update_in(const Scope& arm, const Lifted& lifted, const Lifted& base) const {
  for (const Node* array = lifted.array.get(); array != base.array.get();) {
    const auto change = changes_.find(array);
    if (change == changes_.end() || !demand_.is_inside(change->second.scope, arm)) return false;
    array = change->second.base;
  }
  return lifted.array.get() != base.array.get();
}

Lifted Lifter::arm_result(const Rows& rows, const ArrayExpr& original) {
  Lifted lifted = lifted_or_repeated(rows, original);
  if (!risks_.has_risky_invariant(*original)) return lifted;
  Cargo cargo;
  carry(rows, lifted, code_.is_ragged(*original), cargo);
  if (cargo.has_checks()) carry_checks(rows, cargo);
  const ArrayExprs arrays = only_if(any_row(rows), cargo.arrays, rows.origin);
  auto next = arrays.cbegin();
  return receive(next, code_.is_ragged(*original), true);
}

Expr Lifter::sheltered(const Arm& arm, const Expr& holds) {
  const Rows rows{arm.parent, 0, arm.owners.front()->origin};
  const ArrayExpr decided = stacked(rows, {}, {holds}).array;
  return read({}, only_if(any_row(rows), {decided}, rows.origin).front(), {row_}).front();
}

Lifted Lifter::chosen(const Rows& rows, const Expr& condition, const Lifted& if_true,
                      const Lifted& if_false, bool is_ragged) {
  Exprs extents = select(condition, if_true.extents, if_false.extents);
  for (std::size_t axis = 0; axis != extents.size() && !is_ragged; ++axis) {
    // They are equal, but for an arm that is empty because no row takes it.
    held_.insert(held_.end(), {if_true.extents[axis], if_false.extents[axis]});
    const Lifted& exact = if_false.is_exact ? if_false : if_true;
    extents[axis] = exact.is_exact ? exact.extents[axis]
                                   : greatest(unchecked_.natural(if_true.extents[axis]),
                                              unchecked_.natural(if_false.extents[axis]));
  }
  const Space own = space_over(std::move(extents));
  return stacked(rows, own,
                 select(condition, read_row(if_true, own.index, false, rows.origin),
                        read_row(if_false, own.index, false, rows.origin)));
}

std::vector<Lifted> Lifter::lift(const Rows& rows, const Node& node, const Branch& original) {
  const auto arm = [&](bool is_taken_if) {
    return rows_in(demand_.inner_scope(node, is_taken_if), rows.other_axes, rows.origin);
  };
  const Expr condition = rewritten(original.condition);
  const std::size_t count = original.if_true.size();
  std::vector<bool> is_ragged;
  for (std::size_t k = 0; k != count; ++k) is_ragged.push_back(code_.is_ragged_part(original, k));
  std::vector<Lifted> results;
  if (code_.is_batched(*original.condition)) {
    const Lifted decided = stacked(rows, {}, {condition});
    for (std::size_t k = 0; k != count; ++k) {
      const Lifted if_true = arm_result(arm(true), original.if_true[k]);
      const Lifted if_false = arm_result(arm(false), original.if_false[k]);
      if (is_update_in(arm(true).scope, if_true, if_false)) {
        results.push_back(if_true);
      } else if (is_update_in(arm(false).scope, if_false, if_true)) {
        results.push_back(if_false);
      } else {
        results.push_back(chosen(rows, read_row(decided, {}, false, {}).front(), if_true, if_false,
                                 is_ragged[k]));
      }
    }
    return results;
  }
  Cargo if_true;
  Cargo if_false;
  for (std::size_t k = 0; k != count; ++k) {
    carry(arm(true), lifted_or_repeated(arm(true), original.if_true[k]), is_ragged[k], if_true);
    carry(arm(false), lifted_or_repeated(arm(false), original.if_false[k]), is_ragged[k], if_false);
  }
  if (if_true.has_checks() || if_false.has_checks()) {
    carry_checks(arm(true), if_true);
    carry_checks(arm(false), if_false);
  }
  const ArrayExprs arrays = only_if(
      any_row(rows), branch(rows.origin, condition, if_true.arrays, if_false.arrays), rows.origin);
  auto next = arrays.cbegin();
  for (std::size_t k = 0; k != count; ++k)
    results.push_back(receive(next, is_ragged[k], mask_of(rows).has_value()));
  return results;
}

std::vector<Lifted> Lifter::lift(const Rows& /*rows*/, const Node& node,
                                 const Parameter& /*original*/) {
  const auto& [leaves, rank] = node.signature;
  ArrayExprs& state = states_[&node] = {array_parameter({leaves.begin(), leaves.end()}, rank + 1)};
  if (code_.is_ragged(node)) state.push_back(array_parameter(Types(rank, Type::I64), 1));
  auto next = state.cbegin();
  return {receive(next, code_.is_ragged(node), false)};
}

std::vector<Lifted> Lifter::lift(const Rows& rows, const Node& node, const Repeat& original) {
  const Rows live = rows_in(demand_.inner_scope(node, true), rows.other_axes, rows.origin);
  const bool rows_stop_apart = code_.is_batched(*original.test);
  const Expr test = rows_stop_apart ? any_row(live) : rewritten(original.test);
  ArrayExprs state;
  Cargo initial;
  Cargo next;
  for (std::size_t k = 0; k != original.state.size(); ++k) {
    const ArrayExpr& own = original.state[k];
    if (!code_.is_batched(*own)) {
      state.push_back(own);
      initial.arrays.push_back(rewriter_(original.initial[k]));
      next.arrays.push_back(rewriter_(original.next[k]));
      continue;
    }
    const bool is_ragged = code_.is_ragged(*own);
    state = joined(state, states_.at(own.get()));
    carry(rows, lifted_or_repeated(rows, original.initial[k]), is_ragged, initial);
    Lifted stepped = lifted_or_repeated(live, original.next[k]);
    const Lifted& before = lifted_.at(own.get()).front();
    if (rows_stop_apart && !is_update_in(live.scope, stepped, before)) {
      add_checks(stepped, is_ragged, next);
      stepped = chosen(rows, is_in(live.scope, live.other_axes), stepped, before, is_ragged);
    }
    carry(rows, stepped, is_ragged, next);
  }
  if (initial.has_checks() || next.has_checks()) {
    state.push_back(array_parameter({Type::I64}, 1));
    carry_checks(rows, initial);
    carry_checks(live, next);
  }
  // With no row to run for, the loop must not even start.
  const bool is_masked = mask_of(rows).has_value();
  ArrayExprs last = repeat_arrays(rows.origin, std::move(state), std::move(initial.arrays),
                                  is_masked ? test : count_ > 0 && test, std::move(next.arrays));
  if (is_masked) last = only_if(any_row(rows), last, rows.origin);
  std::vector<Lifted> results;
  auto part = last.cbegin();
  for (const ArrayExpr& own : original.state)
    results.push_back(code_.is_batched(*own) ? receive(part, code_.is_ragged(*own), is_masked)
                                             : Lifted{*part++, {}});
  // What is the same for all rows is not lifted, but comes from the new loop.
  for (const Node* user : code_.nodes())
    if (const auto* own = user->as<Part>();
        own != nullptr && own->whole.get() == &node && !arrays_.contains(user))
      rewriter_.replace(*user, results[own->number].array);
  return results;
}

/// The user's function is called for one row after another.
std::vector<Lifted> Lifter::lift(const Rows& rows, const Node& /*node*/, const Foreign& original) {
  if (original.functions->one_for(device_) == nullptr)
    return {lifted_or_repeated(rows, original.fallback)};
  const Origin origin = rows.origin;
  const Types types = types_of(original.fallback);
  const Frame frame = frame_over(rows, space_over(rewritten(original.extents)));
  const ArrayExpr blank = generate(origin, space_over(frame.whole.extents), zeros(types));
  const ArrayExpr start = generate(origin, {}, {index_literal(0)});
  const ArrayExprs state = parameters_like({blank, start});
  const Expr row = read_inside(state[1], {}).front();

  ArrayExprs arguments;
  for (const ArrayExpr& argument : original.arguments) {
    const Space own = space_over(extents_of(argument));
    arguments.push_back(generate(origin, own, element_of(argument, own.index)));
  }
  const ArrayExpr unused = generate(origin, space_over(frame.own.extents), zeros(types));
  const ArrayExpr called = make_array(
      unused->signature, Foreign{original.functions, frame.own.extents, arguments, unused}, origin);
  AxisChoices place{{AxisChoice::Kind::Integer, row}};
  for (const Expr& extent : frame.own.extents)
    place.push_back({AxisChoice::Kind::Range, index_literal(0), extent, index_literal(1)});
  ArrayExpr next = update(origin, state[0], place, called, keep_left(types));
  if (frame.mask) next = branch(origin, *frame.mask, {next}, {state[0]}).front();
  Rewriter at_row;
  at_row.replace(*row_, row);
  return {lifted_over(frame, repeat_arrays(origin, state, {blank, start}, row < count_,
                                           {at_row(next), generate(origin, {}, {row + 1})})
                                 .front())};
}

std::vector<Lifted> Lifter::lift(const Rows& /*rows*/, const Node& /*node*/, const Part& original) {
  return {lifted_.at(original.whole.get())[original.number]};
}

/// There is a row. Fails unless all have the same extents.
Lifted Lifter::evenly_stacked(const Rows& rows, const Lifted& ragged) {
  const ArrayExpr each = stacked(rows, {}, ragged.extents).array;
  const auto extreme = [&](Op op) {
    return read_inside(fold(rows.origin, each, 0, leafwise(op, types_of(each)), {}), {});
  };
  const Exprs low = extreme(Op::Min);
  const Exprs high = extreme(Op::Max);
  Exprs extents;
  for (std::size_t axis = 0; axis != low.size(); ++axis) {
    extents.push_back(
        require(rows.origin, low[axis] == high[axis], high[axis],
                {ErrorKind::Shape, "the rows' results differ in shape: axis {} has "
                                   "extent {} in one and {} in another"},
                {index_literal(static_cast<std::int64_t>(axis)), low[axis], high[axis]}));
  }
  const Space own = space_over(std::move(extents));
  return stacked(rows, own, read_row(ragged, own.index, false, rows.origin));
}

ArrayExprs Lifter::results_of(const Node& vmap, const Handles& roots) {
  const auto& form = std::get<Vmap>(vmap.form);
  const Rows rows{RowDemand::everywhere(), 0, vmap.origin};
  ArrayExprs results;
  ArrayExprs empty;
  bool needs_rows = false;
  for (std::size_t k = 0; k != roots.size(); ++k) {
    const ArrayExpr row(roots[k].get());
    const Vmap::Result& result = form.results[k];
    Lifted lifted = lifted_or_repeated(rows, row);
    const Space own = space_over(result.extents);
    if (code_.is_ragged(*row)) {
      lifted = evenly_stacked(rows, lifted);
    } else if (result.is_uniform && !lifted.is_exact) {
      lifted = stacked(rows, own, read_row(lifted, own.index, false, rows.origin));
    }
    results.push_back(lifted.array);
    empty.push_back(
        generate(rows.origin, space_over(joined({count_}, result.extents)), zeros(types_of(row))));
    needs_rows |= !result.is_uniform || risks_.has_risky_invariant(*row);
  }
  return needs_rows ? branch(rows.origin, count_ > 0, std::move(results), std::move(empty))
                    : results;
}

} // namespace weft::ir
