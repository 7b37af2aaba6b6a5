#include "dsl/src/derivative/scalar_loops.hpp"

#include <algorithm>
#include <unordered_set>

#include "dsl/src/derivative/slopes.hpp"

namespace weft::ir {

using namespace detail;

namespace {

constexpr Origin loop_origin{"loop"};
/// They should stay in registers.
constexpr std::ptrdiff_t most_tangents = 32;

bool is_counted(const Loop& loop) {
  const auto* test = loop.test->as<Constant>();
  return test != nullptr && test->role == Constant::Role::Literal && test->value != 0;
}

Expr trips_of(const Loop& loop) {
  return pick(loop.first < loop.limit, loop.limit - loop.first, 0);
}

/// What `next` adds to one leaf of the state, if that is all it does.
std::optional<Expr> increment(const Loop& loop, const Expr& next, const Expr& leaf, int depth = 8) {
  if (next.get() == leaf.get()) return literal(leaf->type(), 0);
  const auto* form = next->as<Apply>();
  if (form == nullptr || depth == 0) return std::nullopt;
  const Exprs& operands = form->operands;
  const auto is_term = [&](std::size_t k) { return !depends_on_any(*operands[k], loop.state); };
  const auto of = [&](std::size_t k) { return increment(loop, operands[k], leaf, depth - 1); };
  if (form->op == Op::Select && is_term(0)) {
    const auto if_true = of(1);
    const auto if_false = if_true ? of(2) : std::nullopt;
    return if_true && if_false ? std::optional(pick(operands[0], *if_true, *if_false))
                               : std::nullopt;
  }
  if (form->op != Op::Add && form->op != Op::Sub) return std::nullopt;
  const std::size_t total = form->op == Op::Add && is_term(0) ? 1 : 0;
  const auto rest = is_term(1 - total) ? of(total) : std::nullopt;
  return rest ? std::optional(apply(form->op, *rest, operands[1 - total])) : std::nullopt;
}

/// What each trip evaluates, whatever its conditions say.
std::unordered_set<const Node*> sure_nodes(const Node& node) {
  const auto& loop = std::get<Loop>(node.form);
  std::unordered_set<const Node*> sure;
  for (std::vector<const Node*> pending = nodes_of(joined(loop.initial, loop.next));
       !pending.empty();) {
    const Node& each = *pending.back();
    pending.pop_back();
    if (!sure.insert(&each).second || std::ranges::includes(node.free, each.free)) continue;
    const auto* form = each.as<Apply>();
    if (const auto* check = each.as<Require>()) pending.push_back(check->value.get());
    for (std::size_t k = 0;
         form != nullptr && k != (form->op == Op::Select ? 1 : form->operands.size()); ++k)
      pending.push_back(form->operands[k].get());
  }
  return sure;
}

} // namespace

bool is_sum(const Loop& loop, const Mask& is_active) {
  for (std::size_t k = 0; k != is_active.size(); ++k)
    if (is_active[k] &&
        (loop.state[k]->type() == Type::F16 || !increment(loop, loop.next[k], loop.state[k])))
      return false;
  return is_counted(loop);
}

Exprs as_sum(const Loop& loop, const Mask& is_active) {
  Exprs terms;
  for (std::size_t k = 0; k != is_active.size(); ++k)
    if (is_active[k])
      terms.push_back(increment(loop, loop.next[k], loop.state[k]).value_or(Expr()));
  const Space space = space_over({trips_of(loop)});
  const Types types = types_of(terms);
  const ArrayExpr each = generate(
      loop_origin, space, substitute(terms, {loop.counter}, {loop.first + space.index.front()}));
  const Exprs totals =
      read_inside(fold(loop_origin, each, 0, leafwise(Op::Add, types), zeros(types)), {});
  return spread_out(plus(picked(loop.initial, is_active), totals), is_active);
}

std::vector<const Node*> active_inputs(const Activity& activity, const Node& loop) {
  const auto& form = std::get<Loop>(loop.form);
  const std::vector<const Node*> step = nodes_inside(binders_of(loop), nodes_of(form.next));
  std::unordered_set<const Node*> seen(step.begin(), step.end());
  std::vector<const Node*> inputs;
  const auto note = [&](const Node& operand) {
    if (activity.is_active(operand) && seen.insert(&operand).second) inputs.push_back(&operand);
  };
  for (const Expr& root : joined(form.initial, form.next)) note(*root);
  for (const Node* node : step)
    if (activity.is_active(*node)) for_each_operand(*node, note);
  return inputs;
}

bool has_few_scalar_inputs(Setting& setting, const Activity& activity, const Node& loop) {
  // Tangents would go around a reverse rule.
  const auto is_custom = [](const Node* node) { return node->as<CustomRule>() != nullptr; };
  if (std::ranges::any_of(nodes_inside(binders_of(loop), nodes_of(std::get<Loop>(loop.form).next)),
                          is_custom))
    return false;
  const std::vector<const Node*> inputs = active_inputs(activity, loop);
  const std::unordered_set<const Node*> sure = sure_nodes(loop);
  // Of any other, nothing would tell whether a trip had needed it.
  const auto is_safe = [&](const Node* input) {
    return !input->is_array() && (sure.contains(input) || !setting.can_fail(Expr(input)));
  };
  return std::ranges::count(activity.leaves_of(loop), true) * std::ssize(inputs) <= most_tangents &&
         std::ranges::all_of(inputs, is_safe);
}

Exprs as_recurrence(const Loop& loop) {
  Expr count = trips_of(loop);
  if (!is_counted(loop)) {
    const Exprs state = variables(types_of(joined<Expr>(loop.state, {loop.counter})));
    const Exprs code =
        substitute(joined(loop.next, {loop.counter + 1, loop.counter < loop.limit && loop.test}),
                   joined<Expr>(loop.state, {loop.counter}), state);
    count = repeat_while(state, joined(loop.initial, {loop.first}), code.back(),
                         {code.begin(), code.end() - 1})
                .back() -
            loop.first;
  }
  const Space trips = space_over({count});
  const Recur form{trips,
                   {loop.first + trips.index.front()},
                   0,
                   false,
                   loop.initial,
                   {loop.state, Exprs{loop.counter}, loop.next, {}},
                   {},
                   {}};
  return read_inside(rebound_parts(form, loop_origin).back(), {});
}

} // namespace weft::ir
