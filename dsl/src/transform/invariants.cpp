// A scalar that no step changes becomes one more leaf of the loop's state. That starts as the
// scalar if some step needs it (step_demand.cpp), and otherwise as zero. A fold has no such state,
// so it is first put in a loop of one trip.
//
// Outer loops go first, so a scalar moves as far as it can at once. The search for a step that
// needs one scalar is a loop too, from which the others have to move again. So each scalar under a
// condition of its own can double the code.
#include "dsl/src/transform/invariants.hpp"

#include <ranges>

#include "dsl/src/ir/nested.hpp"
#include "dsl/src/ir/notation.hpp"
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

/// Those that are certain come first, as they need no search.
std::optional<Expr> next_to_move(const Node& work, const MoveChoice& gains) {
  const auto* fold = work.as<Fold>();
  if (fold != nullptr && finds_in_code(fold->combine.result, repeats)) return std::nullopt;
  const Steps steps(work);
  const Exprs code = joined(steps.body, {steps.test});
  const Exprs values = fixed_work(code, invariant_in(work));
  if (values.empty()) return std::nullopt;
  const Nodeset certain = certain_code(code);
  for (const bool is_certain : {true, false})
    for (const Expr& value : values)
      if (certain.contains(value.get()) == is_certain && gains(value, work, is_certain))
        return value;
  return std::nullopt;
}

Handle with_moved(const Node& work, const Expr& value) {
  const Expr carried = variables({value->type()}).front();
  const Expr inner = replaced({Expr(&work)}, {value}, {carried}, invariant_in(work)).front();
  const Expr start = pick(is_needed(carried, {inner}), value, 0);
  const auto carrying = [&](Loop loop) {
    loop.initial = joined(substitute(loop.initial, {carried}, {value}), {start});
    loop.first = substitute({loop.first}, {carried}, {value}).front();
    loop.limit = substitute({loop.limit}, {carried}, {value}).front();
    loop.state.push_back(carried);
    loop.next.push_back(carried);
    const Signature signature = signature_of(loop.state);
    return make_scalar(signature, std::move(loop), work.origin);
  };
  if (const auto* loop = inner->as<Loop>()) return carrying(*loop);
  const Exprs totals = read_inside(ArrayExpr(inner.get()), {});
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
                                           std::size_t most_nodes) {
  std::optional<Exprs> result;
  for (std::vector<const Node*> nodes = code_of(code);; result = code) {
    const auto outermost_first = std::views::reverse(nodes);
    std::optional<Expr> value;
    const auto work = std::ranges::find_if(outermost_first, [&](const Node* node) {
      return repeats(*node) && (value = next_to_move(*node, gains));
    });
    if (work == outermost_first.end()) break;
    Expr value_copy;
    code = rewrite_code(code, [&](const Node& original, Handle copy) -> Handle {
      if (&original == value->get()) value_copy = Expr(copy.get());
      const auto* read = copy->as<Read>();
      if (read != nullptr && original.as<Read>()->array.get() == *work)
        return std::get<Generate>(read->array->form).element[read->leaf];
      return &original == *work ? with_moved(*copy, value_copy) : std::move(copy);
    });
    nodes = code_of(code);
    if (nodes.size() >= most_nodes) break;
  }
  return result;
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
    const Expr own = variables({value->type()}).front();
    Expr needed = is_needed(own, replaced(steps.body, {value}, {own}, is_fixed));
    if (!depends_on(*value, *steps.counter) || !is_fixed(*needed)) continue;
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
