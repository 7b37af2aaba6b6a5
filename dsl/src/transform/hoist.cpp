// The chosen loops and nested folds of an operation (hoist_choice.cpp) become arrays over the axes
// that they depend on, by lifting (lift.cpp). That takes only work which an element runs at most
// once. Other work is hidden, and is brought out by the first of these that gains:
//
//   in a nested array      its reads are inlined (inline_work.cpp)
//   in a loop or a fold    if no step changes it, it moves before the first (invariants.cpp)
//                          if only the counter does, the steps become one more axis
//
// What has been hoisted may hold more to hoist, as a variance holds a mean, so this goes in rounds.
#include <algorithm>
#include <ranges>
#include <utility>

#include "dsl/src/ir/notation.hpp"
#include "dsl/src/transform/hoist_choice.hpp"
#include "dsl/src/transform/invariants.hpp"
#include "dsl/src/transform/lift.hpp"
#include "dsl/src/transform/nesting.hpp"

namespace weft::ir {

using namespace detail;

namespace {

/// Whether it is a piece of work, or float arithmetic on one that depends on nothing more.
bool is_formula_of(const HoistedWork& work, const Node& node, int depth = 0) {
  constexpr int deepest = 6;
  if (const auto* read = node.as<Read>()) return work.contains(read->array.get());
  const auto* apply = node.as<Apply>();
  return apply != nullptr && apply->op != Op::Select && is_float(node.type()) && depth != deepest &&
         std::ranges::any_of(apply->operands, [&](const Expr& operand) {
           return operand->free == node.free && is_formula_of(work, *operand, depth + 1);
         });
}

/// Gives `arrays` one for each piece of work, and for each formula of one, as a mean is of a sum.
/// A loop, or a fold that is to stay one, is wrapped.
Exprs with_arrays_for(const HoistedWork& work, const Exprs& code, ArrayExprs& arrays) {
  std::unordered_map<const Node*, ArrayExpr> of_loops;
  const auto wrapped = [&](Origin origin, Exprs element) {
    return arrays.emplace_back(generate(origin, {}, std::move(element)));
  };
  Nodeset formulas;
  walk_code(code, [&](const Node& node) {
    if (node.as<Apply>() != nullptr && is_formula_of(work, node)) formulas.insert(&node);
    return node.as<Apply>() != nullptr && !formulas.contains(&node);
  });
  const auto rule = [&](const Node& original, Handle copy) -> Handle {
    if (formulas.contains(&original))
      return read_inside(wrapped({"hoisted arithmetic"}, {Expr(copy.get())}), {}).front();
    if (const auto fold = work.find(&original); fold != work.end() && copy->is_array()) {
      const ArrayExpr array(copy.get());
      return fold->second ? wrapped(array->origin, read_inside(array, {}))
                          : arrays.emplace_back(array);
    }
    const auto* project = original.as<Project>();
    if (project == nullptr || !work.contains(project->loop.get())) return copy;
    const Expr& loop = std::get<Project>(copy->form).loop;
    if (!of_loops.contains(loop.get())) {
      Exprs state;
      for (const Type type : loop->signature.leaves)
        state.push_back(make_scalar(type, Project{loop, static_cast<int>(state.size())}));
      of_loops[loop.get()] = wrapped({"loop"}, std::move(state));
    }
    return read_inside(of_loops[loop.get()], {})[project->leaf];
  };
  return rewrite_code(code, rule);
}

std::optional<Exprs> hoisted(const Operation& operation, const NodeTest& counts) {
  const HoistedWork work = find_hoisted(operation, counts);
  if (work.empty()) return std::nullopt;
  ArrayExprs arrays;
  Exprs code = with_arrays_for(work, operation.code, arrays);
  return with_arrays_lifted(operation.space, std::move(code), std::move(arrays), operation.device);
}

std::optional<Exprs> hidden_work_hoisted(Operation operation);

/// Only for loops and folds that every element runs, as any other's count may be far too large.
std::optional<Exprs> hoisted_over_steps(const Operation& operation) {
  const auto over_steps = [&](const Space& steps, const Exprs& values) {
    const auto& [extents, index] = operation.space;
    const Expr count = pick(product_of(extents) > 0, steps.extents.front(), 0);
    return hidden_work_hoisted({.space = {joined(extents, {count}), joined(index, steps.index)},
                                .code = values,
                                .sizes = operation.sizes,
                                .searches_left = operation.searches_left,
                                .device = operation.device,
                                .is_streamed = true,
                                .steps = steps.extents.front(),
                                .has_later_round = operation.has_later_round});
  };
  const Nodeset certain = certain_code(operation.code, Checks::Pass);
  bool has_changed = false;
  Exprs code = rewrite_code(operation.code, [&](const Node& original, Handle copy) {
    if (!repeats(original) || !certain.contains(&original)) return copy;
    const std::optional<Handle> better = with_steps_rewritten(*copy, over_steps);
    has_changed |= better.has_value();
    return better.value_or(std::move(copy));
  });
  return has_changed ? std::optional(std::move(code)) : std::nullopt;
}

/// The code must have had its work inlined.
std::optional<Exprs> hidden_work_hoisted(Operation operation) {
  const auto is_long = [&](const Node& work) { return operation.sizes.may_be_long(work); };
  const auto gains = [&](const Expr& value, const Node& around, bool is_certain) {
    // What is certain leaves its loop when that is lowered.
    const bool is_stuck = !is_certain && is_long(around);
    return finds_in_code({value}, [&](const Node& work) {
      return repeats(work) && is_long(work) &&
             (is_repeated_by(operation, work, !is_certain) || (is_stuck && reads_array(work)));
    });
  };
  if (std::optional<Exprs> code = hoisted(operation, is_long)) return code;
  const std::optional<Exprs> moved =
      with_invariants_moved(operation.code, gains, operation.searches_left);
  if (!moved) return hoisted_over_steps(operation);
  operation.code = *moved;
  return hoisted(operation, is_long).value_or(*moved);
}

std::optional<Exprs> improved(Operation operation) {
  if (auto code = hoisted(operation, [](const Node& /*work*/) { return true; })) return code;
  std::optional<Exprs> inlined = with_work_inlined(operation.code);
  if (!inlined) return std::nullopt;
  operation.code = std::move(*inlined);
  return hidden_work_hoisted(std::move(operation));
}

using Improver = std::function<std::optional<Exprs>(const Space&, const Exprs&)>;

std::optional<Form> with_code_improved(OneOf<Generate, Fold> auto form, const Improver& improve) {
  std::optional<Exprs> element = improve(form.space, form.element);
  if (!element) return std::nullopt;
  form.element = std::move(*element);
  return form;
}

std::optional<Form> with_code_improved(Permute form, const Improver& improve) {
  const Exprs kept = joined(form.target, form.element);
  const bool keeps_all = form.keep.get() == literal(Type::Bool, 1).get();
  const std::optional<Exprs> code =
      improve(form.space, joined(keeps_all ? kept : select(form.keep, kept, zeros(types_of(kept))),
                                 {form.keep}));
  if (!code) return std::nullopt;
  form.element = slice_of(*code, form.target.size(), form.element.size());
  form.target = slice_of(*code, 0, form.target.size());
  form.keep = code->back();
  return form;
}

struct Round {
  DeviceKind device;
  bool has_next;
  int& searches_left;
};

/// What stands for each operation that has work to hoist.
Redirections find_improvements(const Program& program, RoughSizes& sizes, const Round& round) {
  Redirections found;
  Nodeset feeding;
  for (const Node* node : std::views::reverse(program.nodes())) {
    const auto* fold = node->as<Fold>();
    const bool feeds_fold = fold != nullptr || feeding.contains(node);
    if (feeds_fold && (!node->is_array() || is_elementwise(*node)))
      for_each_input(*node, [&](const Node& input) { feeding.insert(&input); });
    const Improver improve = [&](const Space& space, const Exprs& code) -> std::optional<Exprs> {
      if (!finds_in_code(code, repeats)) return std::nullopt;
      const bool is_permute = node->as<Permute>() != nullptr;
      return improved({.space = space,
                       .code = code,
                       .sizes = sizes,
                       .searches_left = round.searches_left,
                       .device = round.device,
                       .is_streamed = feeds_fold || is_permute,
                       .is_small = !is_permute && sizes.is_small(space),
                       .folded_axis = fold != nullptr ? fold->axis : -1,
                       .has_later_round = round.has_next});
    };
    const auto note = [&](const OneOf<Generate, Fold, Permute> auto& x) {
      if (std::optional<Form> form = with_code_improved(x, improve))
        found[node] = with_form(*node, std::move(*form));
    };
    if (!node->is_nested) std::visit(Overloaded{note, [](const auto& /*other*/) {}}, node->form);
  }
  return found;
}

} // namespace

Program hoist_from_indices(const Program& program, const PlanExtents& extents,
                           const FixedValue& value_of, DeviceKind device) {
  constexpr int most_rounds = 8;
  // Each is one more copy of a loop to compile, and its mask copies all that leads to it.
  int searches_left = 8;
  Program result = program;
  for (int round = 0; round != most_rounds; ++round) {
    RoughSizes sizes(result, extents, value_of, device);
    // Hidden work may take two rounds to come out.
    const Redirections better =
        find_improvements(result, sizes, {device, round + 2 < most_rounds, searches_left});
    if (better.empty()) break;
    Rewriter copy(
        [](const Node& /*node*/) { return true; },
        [](const Node& /*original*/, Handle own) { return without_idle_search(std::move(own)); });
    copy.follow(better);
    result = Program(result, copy(result.results()));
  }
  return result;
}

} // namespace weft::ir
