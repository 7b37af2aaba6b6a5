// A scalar that no step changes becomes one more leaf of the loop's state. That starts as the
// scalar if some step needs it (step_demand.cpp), and otherwise as zero. A fold has no such state,
// so it is first put in a loop of one trip.
//
// Outer loops go first, so a scalar moves as far as it can at once. The search for a step that
// needs some scalars is a loop too, from which the others have to move again. So each condition
// doubles the searches, and a loop with many keeps its scalars.
#include "dsl/src/transform/invariants.hpp"

#include <ranges>

#include "dsl/src/ir/nested.hpp"
#include "dsl/src/ir/notation.hpp"
#include "dsl/src/ir/walk.hpp"
#include "dsl/src/transform/step_demand.hpp"

namespace weft::ir {

using namespace detail;

namespace {

/// `code` with `replacements` for `values`, wherever a node for which `is_fixed` does not hold uses
/// them.
Exprs replaced(const Exprs& code, const Exprs& values, const Exprs& replacements,
               const NodeTest& is_fixed) {
  Rewriter rewriter(
      [&](const Node& node) { return node.as<Variable>() == nullptr && !is_fixed(node); }, {});
  rewriter.replace(values, replacements);
  return rewriter(code);
}

NodeTest invariant_in(const Node& work) {
  return [&work](const Node& node) {
    return &node != &work && std::ranges::includes(work.free, node.free);
  };
}

/// Marks the select that guards a moved scalar.
constexpr const char* moved = "moved scalar";

/// Of scalars that are needed together.
struct Move {
  Move(const Node& work, const Exprs& values)
      : carried(variables(types_of(values))),
        inner(replaced({Expr(&work)}, values, carried, invariant_in(work)).front()),
        need(need_for(carried, {inner})) {}

  Exprs carried;
  Expr inner; ///< The work, with `carried` for the values.
  Need need;
};

struct Choice {
  const Node* work;
  Exprs values;
};

/// Those that take no search come first. Moving only some of many that do would gain little.
std::optional<Choice> next_to_move(const Exprs& code, const MoveChoice& gains, int& searches_left) {
  constexpr std::size_t most_in_one_loop = 2;
  std::vector<Choice> searched;
  const std::vector<const Node*> nodes = code_of(code);
  for (const Node* work : std::views::reverse(nodes)) {
    const auto* fold = work->as<Fold>();
    if (!repeats(*work) || (fold != nullptr && finds_in_code(fold->combine.result, repeats)))
      continue;
    const Steps steps(*work);
    const Exprs step = joined(steps.body, {steps.test});
    const Nodeset certain = certain_code(step, Checks::Guard);
    Exprs values = fixed_work(step, invariant_in(*work));
    std::erase_if(values, [&](const Expr& value) {
      return !gains(value, *work, certain.contains(value.get()));
    });
    if (values.empty()) continue;
    std::vector<Choice> own;
    for (const Exprs& group : needed_together(values, *work, invariant_in(*work))) {
      if (!Move(*work, group).need.takes_search) return Choice{work, group};
      own.push_back({work, group});
    }
    if (own.size() <= most_in_one_loop) searched.insert(searched.end(), own.begin(), own.end());
  }
  if (searched.empty() || std::ssize(searched) > searches_left) return std::nullopt;
  --searches_left;
  return searched.front();
}

Handle with_moved(const Node& work, const Exprs& values) {
  const Move move(work, values);
  const auto carrying = [&](Loop loop) {
    Rewriter on_entry;
    on_entry.replace(move.carried, values);
    loop.first = on_entry(loop.first);
    loop.limit = on_entry(loop.limit);
    loop.initial = on_entry(loop.initial);
    for (const Expr& value : values) {
      loop.initial.push_back(make_scalar(
          value->type(), Apply{Op::Select, {move.need.holds, value, like(value, 0)}}, {moved}));
    }
    loop.state = joined<Expr>(loop.state, move.carried);
    loop.next = joined(loop.next, move.carried);
    const Signature signature = signature_of(loop.state);
    return make_scalar(signature, std::move(loop), work.origin);
  };
  if (const auto* loop = move.inner->as<Loop>()) return carrying(*loop);
  const Exprs totals = read_inside(ArrayExpr(move.inner.get()), {});
  const Types types = types_of(totals);
  const Expr once = carrying({variables({Type::I64}).front(), index_literal(0), index_literal(1),
                              variables(types), zeros(types), literal(Type::Bool, 1), totals});
  Exprs leaves;
  for (const Type type : types)
    leaves.push_back(make_scalar(type, Project{once, static_cast<int>(leaves.size())}));
  return generate(work.origin, {}, std::move(leaves));
}

} // namespace

std::optional<Exprs> with_invariants_moved(Exprs code, const MoveChoice& gains,
                                           int& searches_left) {
  for (bool has_moved = false;; has_moved = true) {
    const std::optional<Choice> next = next_to_move(code, gains, searches_left);
    if (!next) return has_moved ? std::optional(code) : std::nullopt;
    Exprs copies(next->values.size());
    code = rewrite_code(code, [&](const Node& original, Handle copy) -> Handle {
      for (std::size_t k = 0; k != copies.size(); ++k)
        if (&original == next->values[k].get()) copies[k] = Expr(copy.get());
      // A fold has become a map of rank 0.
      if (const auto* read = original.as<Read>();
          read != nullptr && read->array.get() == next->work)
        return std::get<Generate>(std::get<Read>(copy->form).array->form).element[read->leaf];
      return &original == next->work ? with_moved(*copy, copies) : std::move(copy);
    });
  }
}

Handle without_idle_search(Handle node) {
  if (node->origin.operation != moved) return node;
  const auto may_fail = [](const Node& each, const NodeVisitor& go_to) {
    if (each.is_array()) return each.is_nested;
    for_each_input(each, go_to);
    const auto* read = each.as<Read>();
    return repeats(each) || each.as<Require>() != nullptr || (read != nullptr && read->is_checked);
  };
  const Expr& value = std::get<Apply>(node->form).operands[1];
  return Search().finds(*value, may_fail) ? node : Handle(value);
}

std::optional<Handle> with_steps_rewritten(const Node& work, const StepRewrite& rewrite) {
  const Steps steps(work);
  Unchecked unchecked;
  const Expr limit = steps.limit->is_nested ? unchecked(steps.limit) : steps.limit;
  if (!steps.is_counted() || steps.first->is_nested || limit->is_nested) return std::nullopt;
  const auto is_fixed = [&](const Node& node) {
    return std::ranges::all_of(node.free, [&](const Node* variable) {
      return variable == steps.counter.get() || depends_on(work, *variable);
    });
  };
  Exprs values;
  Exprs guarded;
  for (const Expr& value : fixed_work(steps.body, is_fixed)) {
    if (!depends_on(*value, *steps.counter)) continue;
    const Exprs own = variables({value->type()});
    Expr needed = need_for(own, replaced(steps.body, {value}, own, is_fixed)).holds;
    if (!is_fixed(*needed)) continue;
    // The value's reads may rely on the checks of the limit.
    if (steps.limit->is_nested) needed = steps.counter < steps.limit && needed;
    values.push_back(value);
    guarded.push_back(needed->as<Constant>() != nullptr ? value : pick(needed, value, 0));
  }
  if (values.empty()) return std::nullopt;

  const bool starts_at_zero = steps.first.get() == index_literal(0).get();
  const Space each = space_over({pick(steps.first < limit, limit - steps.first, 0)});
  const Expr& step = each.index.front();
  const std::optional<Exprs> better = rewrite(
      each, substitute(guarded, {steps.counter}, {starts_at_zero ? step : steps.first + step}));
  if (!better) return std::nullopt;
  const Exprs body = replaced(
      steps.body, values,
      substitute(*better, {step}, {starts_at_zero ? steps.counter : steps.counter - steps.first}),
      is_fixed);
  Form form = work.form;
  (work.as<Loop>() != nullptr ? std::get<Loop>(form).next : std::get<Fold>(form).element) = body;
  return with_form(work, std::move(form));
}

} // namespace weft::ir
