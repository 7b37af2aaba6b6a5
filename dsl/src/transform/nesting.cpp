// Array work leaves scalar functions from the inside out. What depends on an operation's index is
// lifted over it (lift.cpp), and may then depend on the index of one further out.
//
// What depends on a state cannot be lifted, as each step needs the one before. So a scalar loop, a
// recurrence or a permute with array work in its step becomes a loop over arrays, whose trip is a
// `Generate` that takes one step. The work then depends on the index of that.
#include "dsl/src/transform/nesting.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include <weft/detail/views.hpp>

#include "dsl/src/ops/counted.hpp"
#include "dsl/src/transform/lift.hpp"
#include "dsl/src/transform/work.hpp"

namespace weft::ir {

using namespace detail;

namespace {

bool is_whole_and_nested(const Node& node) {
  return node.is_array() && node.is_nested && !is_elementwise(node);
}

/// Whether a nested array that has to be made whole lies under `code`, and `counts`. That also gets
/// whether the way to it passes a condition that depends on one of `variables`.
bool finds_array_work(const Exprs& code, const Exprs& variables,
                      const std::function<bool(bool uses_variables, bool is_guarded)>& counts) {
  std::set<std::pair<const Node*, bool>> seen;
  std::vector<std::pair<const Node*, bool>> pending;
  for (const Expr& root : code) pending.emplace_back(root.get(), false);
  while (!pending.empty()) {
    const auto [node, is_guarded] = pending.back();
    pending.pop_back();
    if (!node->is_nested || !seen.emplace(node, is_guarded).second) continue;
    if (is_whole_and_nested(*node) && counts(depends_on_any(*node, variables), is_guarded))
      return true;
    const auto* apply = node->as<Apply>();
    const bool guards = is_guarded || (apply != nullptr && apply->op == Op::Select &&
                                       depends_on_any(*apply->operands.front(), variables));
    for_each_input(*node, [&](const Node& input) { pending.emplace_back(&input, guards); });
  }
  return false;
}

bool has_work_in_step(const Exprs& code, const Exprs& variables) {
  return finds_array_work(code, variables, [](bool uses_variables, bool is_guarded) {
    return uses_variables || is_guarded;
  });
}

class Flattener {
public:
  explicit Flattener(DeviceKind device) : device_(device) {}

  Handle operator()(const Handle& node) {
    if (const auto* form = node->as<Generate>()) {
      return with_form(*node,
                       Generate{form->space, flat(form->space, form->element), form->must_store});
    }
    if (const auto* form = node->as<Permute>()) return permuted(*node, *form);
    if (const auto* project = node->as<Project>()) {
      const ArrayExprs& last = parts_of(*project->loop);
      if (last.empty()) return node;
      return read(node->origin, last.front(), {index_literal(0)})[project->leaf];
    }
    const auto& part = std::get<Part>(node->form);
    const ArrayExprs& parts = parts_of(*part.whole);
    return parts.empty() ? node : parts[part.number];
  }

private:
  [[nodiscard]] Exprs flat(const Space& space, Exprs code) const {
    return without_array_work(space, std::move(code), device_);
  }

  [[nodiscard]] ArrayExpr flat_generate(Origin origin, const Space& space, Exprs element) const {
    return generate(origin, space, flat(space, std::move(element)));
  }

  /// None if it stays as it is.
  const ArrayExprs& parts_of(const Node& whole) {
    const auto [known, is_new] = parts_.try_emplace(&whole);
    if (!is_new) return known->second;
    held_.emplace_back(&whole);
    if (const auto* loop = whole.as<Loop>()) return known->second = as_array_loop(*loop);
    if (const auto* recur = whole.as<Recur>())
      return known->second = recurred(whole.origin, *recur);
    return known->second = lift_vmap(whole, device_);
  }

  /// Its state is a vector of one element: the loop's state, and then its counter.
  [[nodiscard]] ArrayExprs as_array_loop(const Loop& loop) const {
    const Exprs own = joined<Expr>(loop.state, {loop.counter});
    const Exprs body = joined({loop.test}, loop.next);
    const bool is_counted = loop.test->as<Constant>() != nullptr;
    if (is_counted ? !has_work_in_step(body, own)
                   : !finds_array_work(body, own, [](bool, bool) { return true; }))
      return {};
    const Origin origin{"loop"};
    const Exprs one{index_literal(1)};
    const ArrayExpr initial = generate(origin, space_over(one), joined(loop.initial, {loop.first}));
    const ArrayExprs state = parameters_like({initial});
    const auto on_state = [&](const Exprs& code) {
      const Space space = space_over(one);
      return flat_generate(origin, space,
                           substitute(code, own, read(origin, state.front(), space.index)));
    };
    const ArrayExpr goes_on = on_state({loop.counter < loop.limit && loop.test});
    return repeat_arrays(origin, state, {initial},
                         read(origin, goes_on, {index_literal(0)}).front(),
                         {on_state(joined(loop.next, {loop.counter + 1}))});
  }

  /// Each trip takes one step in all rows, and updates the outputs.
  [[nodiscard]] ArrayExprs recurred(Origin origin, const Recur& form) const {
    const Exprs own = joined<Expr>(form.step.state, form.step.element);
    const Exprs results = joined(form.step.next, form.step.emitted);
    if (!finds_array_work(results, own, [](bool, bool) { return true; })) return {};
    const Exprs rows = without_axis(form.space.extents, form.axis);
    const Expr& length = form.space.extents[form.axis];
    const Space starts = space_over(rows);
    ArrayExprs initial;
    for (const Scan::Output& output : form.outputs)
      initial.push_back(
          generate(origin, space_over(output.extents), zeros(types_of(output.element))));
    initial.push_back(generate(
        origin, starts,
        substitute(form.initial, without_axis(form.space.index, form.axis), starts.index)));
    const auto leaves = std::ssize(form.initial);
    const auto step = [&](const Expr& trip, const ArrayExprs& state) {
      const auto at = [&](const Space& space) {
        return with_new_axis(space.index, form.axis, form.is_backward ? length - 1 - trip : trip);
      };
      const Space each = space_over(rows);
      const Exprs operands = joined(read(origin, state.back(), each.index),
                                    substitute(form.element, form.space.index, at(each)));
      const ArrayExpr stepped = flat_generate(
          origin, each,
          substitute(results, joined(own, form.space.index), joined(operands, at(each))));
      ArrayExprs next;
      for (const Scan::Output& output : form.outputs) {
        const Space space = space_over(rows);
        const Exprs both = element_in(space, stepped);
        Rewriter here;
        here.replace(joined<Expr>(form.space.index, form.emitted),
                     joined(at(space), Exprs(both.begin() + leaves, both.end())));
        const ArrayExpr& before = state[next.size()];
        const Space bins = space_over(extents_of(before));
        next.push_back(make_array(before->signature,
                                  Permute{{bins, element_in(bins, before)},
                                          space,
                                          here(output.element),
                                          here(output.keep),
                                          unravel(here(output.target), output.extents),
                                          keep_left(types_of(before)),
                                          true},
                                  origin));
      }
      const Space space = space_over(rows);
      const Exprs both = element_in(space, stepped);
      return joined(next, {generate(origin, space, {both.begin(), both.begin() + leaves})});
    };
    return counted(origin, pick(product_of(rows) > 0, length, 0), initial, step);
  }

  [[nodiscard]] Handle permuted(const Node& node, Permute form) const {
    const std::size_t rank = form.target.size();
    const Exprs guarded = joined(form.target, form.element);
    if (finds_array_work(joined(guarded, {form.keep}), form.space.index,
                         [](bool uses_index, bool /*is_guarded*/) { return uses_index; })) {
      Exprs code = flat(form.space,
                        joined(select(form.keep, guarded, zeros(types_of(guarded))), {form.keep}));
      form.keep = code.back();
      code.pop_back();
      form.target.assign(code.begin(), code.begin() + static_cast<std::ptrdiff_t>(rank));
      form.element.assign(code.begin() + static_cast<std::ptrdiff_t>(rank), code.end());
    }
    if (!has_array_work(form.combine)) return with_form(node, std::move(form));

    // Each trip combines one element.
    const Origin origin = node.origin;
    const auto step = [&](const Expr& trip, const ArrayExprs& state) -> ArrayExprs {
      const auto at = [&](const Space& one, const Exprs& code) {
        return substitute(code, form.space.index,
                          unravel(trip + one.index.front(), form.space.extents));
      };
      const Space first = space_over({index_literal(1)});
      const Exprs target = at(first, form.target);
      const Exprs combined =
          substitute(form.combine.result, joined(form.combine.left, form.combine.right),
                     joined(at(first, form.element), read(origin, state.front(), target)));
      const ArrayExpr values = flat_generate(
          origin, first,
          select(at(first, {form.keep}).front(), combined, zeros(types_of(combined))));
      const Space one = space_over({index_literal(1)});
      const Space bins = space_over(extents_of(state.front()));
      return {make_array(node.signature,
                         Permute{{bins, element_in(bins, state.front())},
                                 one,
                                 element_in(one, values),
                                 at(one, {form.keep}).front(),
                                 at(one, form.target),
                                 keep_left(types_of(combined)),
                                 true},
                         origin)};
    };
    return counted(origin, product_of(form.space.extents),
                   {generate(origin, form.defaults.space, form.defaults.element)}, step)
        .front();
  }

  DeviceKind device_;
  std::unordered_map<const Node*, ArrayExprs> parts_;
  Handles held_;
};

/// The nodes that have array work to take out, but for those that `stays`.
Nodeset find_operations(const std::vector<const Node*>& nodes,
                        const std::function<bool(const Node&)>& stays) {
  Nodeset with_work;
  Nodeset operations;
  for (const Node* node : nodes) {
    bool has_work = is_whole_and_nested(*node);
    if (!with_work.empty()) {
      for_each_operand(*node, [&](const Node& operand) {
        has_work |= operand.is_nested && with_work.contains(&operand);
      });
    }
    if (has_work) with_work.insert(node);
    bool found = has_work && (node->as<Generate>() != nullptr || node->as<Permute>() != nullptr);
    if (const auto* project = node->as<Project>()) found = with_work.contains(project->loop.get());
    if (const auto* part = node->as<Part>()) {
      found = part->whole->as<Vmap>() != nullptr ||
              (part->whole->as<Recur>() != nullptr && with_work.contains(part->whole.get()));
    }
    if (found && !stays(*node)) operations.insert(node);
  }
  return operations;
}

} // namespace

Program flatten_nesting(const Program& program, DeviceKind device) {
  const Nodeset operations = find_operations(program.nodes(), [](const Node&) { return false; });
  Flattener flatten(device);
  return rewrite(
      program, [&](const Node& node) { return operations.contains(&node); },
      [&](const Node& /*original*/, const Handle& copy) { return flatten(copy); });
}

ArrayExprs flatten_nesting(const std::vector<const Node*>& nodes, const ArrayExprs& roots) {
  Nodeset opaque;
  const auto is_bound_by_roots = [&](const Node* variable) {
    return std::ranges::none_of(
        roots, [&](const ArrayExpr& root) { return depends_on(*root, *variable); });
  };
  for (const Node* node : nodes) {
    bool found = node->as<Composite>() != nullptr || node->as<CustomRule>() != nullptr ||
                 node->as<Foreign>() != nullptr;
    for_each_operand(*node, [&](const Node& operand) {
      const bool is_picked = node->as<Part>() != nullptr || node->as<Project>() != nullptr;
      found |= opaque.contains(&operand) &&
               (is_picked || std::ranges::any_of(operand.free, is_bound_by_roots));
    });
    if (found) opaque.insert(node);
  }
  const Nodeset operations =
      find_operations(nodes, [&](const Node& node) { return opaque.contains(&node); });
  Flattener flatten(DeviceKind::Host);
  return rewrite(
      nodes, roots, [&](const Node& node) { return operations.contains(&node); },
      [&](const Node& /*original*/, const Handle& copy) { return flatten(copy); });
}

} // namespace weft::ir
