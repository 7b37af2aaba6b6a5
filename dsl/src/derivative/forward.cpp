// A tangent is the same operation on tangents, wherever that is linear. Elsewhere its elements or
// its state also carry the values that the slopes need.
//
// Tangents are arrays of their own, and so leave the values as they were. Under `vmap`, as in a
// Jacobian, the values are then computed once for all directions.
#include "dsl/src/derivative/forward.hpp"

#include <utility>

#include "dsl/src/derivative/slopes.hpp"
#include "dsl/src/derivative/solvers.hpp"
#include "dsl/src/ops/order.hpp"

namespace weft::ir {

using namespace detail;

namespace {

Exprs with_zeros(const Exprs& tangents, const Exprs& values, const Mask& mask) {
  return filled(picked(tangents, mask), slope_types(signature_of(values), mask));
}

ArrayExpr array_like(const Node& model, Origin origin, const Exprs& element, Form form) {
  return rebound(make_array(signature_of(element, model.signature.rank), std::move(form), origin));
}

} // namespace

/// A combining function on the values that it needs, followed by tangents.
struct Tangents::Joint {
  const Tangents& tangents;
  Mask is_needed;
  Mask is_active;
  Combiner combine = {};

  [[nodiscard]] Exprs of(const Exprs& values) const {
    if (values.empty()) return {};
    return joined(picked(values, is_needed), with_zeros(tangents.of(values), values, is_active));
  }
  [[nodiscard]] Exprs variables(const Exprs& own) const {
    return joined(picked(own, is_needed), tangents.variables_for(own, is_active));
  }
  [[nodiscard]] Leaves in(const ArrayExpr& array) const {
    return spread_out(array, is_active, std::ranges::count(is_needed, true));
  }
};

void Tangents::derive(const std::vector<const Node*>& nodes) {
  for (const Node* node : nodes) {
    if (!activity_.is_active(*node) || scalars_.contains(node) || arrays_.contains(node)) continue;
    const Overloaded keep{[&](Expr tangent) { scalars_[node] = std::move(tangent); },
                          [&](Exprs tangents) { loops_[node] = std::move(tangents); },
                          [&](Leaves tangent) { arrays_[node] = std::move(tangent); },
                          [&](Parts tangents) { parts_[node] = std::move(tangents); }};
    std::visit([&](const auto& form) { keep(this->derive(*node, form)); }, node->form);
  }
}

Expr Tangents::of(const Expr& value) const {
  const auto tangent = scalars_.find(value.get());
  return tangent != scalars_.end() ? tangent->second : Expr();
}

Exprs Tangents::of(const Exprs& values) const {
  Exprs tangents;
  for (const Expr& value : values) tangents.push_back(of(value));
  return tangents;
}

Leaves Tangents::of(const ArrayExpr& array) const {
  const auto tangent = arrays_.find(array.get());
  return tangent != arrays_.end() ? tangent->second : Leaves(array->signature.leaves.size());
}

Exprs Tangents::variables_for(const Exprs& variables, const Mask& mask) const {
  Exprs own = picked(of(variables), mask);
  const Types types = slope_types(signature_of(variables), mask);
  for (std::size_t k = 0; k != own.size(); ++k)
    if (is_zero(own[k])) own[k] = detail::variables({types[k]}).front();
  return own;
}

/// `wanted` may use the variables of `prefix`, which has one for each leaf.
Tangents::Joint Tangents::joint(const Combiner& combine, const Exprs& prefix,
                                const Exprs& wanted) const {
  const Mask is_active = activity_.leaves_of(combine.left);
  std::vector<Exprs> variables{combine.left, combine.right};
  if (!prefix.empty()) variables.push_back(prefix);
  Joint made{*this,
             needed_leaves(joined(picked(of(combine.result), is_active), wanted), variables,
                           combine.result),
             is_active};
  made.combine = {made.variables(combine.left), made.variables(combine.right),
                  made.of(combine.result)};
  return made;
}

// Scalars.

Expr Tangents::derive(const Node& node, const Variable& /*form*/) {
  return variables({slope_type(node.type())}).front();
}

Expr Tangents::derive(const Node& node, const Apply& form) const {
  const Exprs changes = of(form.operands);
  if (form.op == Op::Select) {
    if (is_zero(changes[1]) && is_zero(changes[2])) return {};
    const Exprs arms = filled({changes[1], changes[2]}, Types(2, slope_type(node.type())));
    return pick(form.operands[0], arms[0], arms[1]);
  }
  Expr total;
  for (std::size_t k = 0; k != changes.size(); ++k) {
    if (is_zero(changes[k]) || !varies_with(node, k)) continue;
    total = plus(total, times_slope(setting_, node, activity_.value_of(node), k, changes[k]));
  }
  return total;
}

Expr Tangents::derive(const Node& node, const Require& form) const {
  const Expr tangent = of(form.value);
  return is_zero(tangent) ? tangent
                          : require(node.origin, form.holds, tangent, form.complaint, form.details);
}

Expr Tangents::derive(const Node& node, const Read& form) const {
  const Leaf leaf = of(form.array)[form.leaf];
  if (is_zero(leaf)) return {};
  return make_scalar(slope_type(node.type()),
                     Read{leaf.array, leaf.number, form.index, form.is_checked}, node.origin);
}

Expr Tangents::derive(const Node& /*node*/, const Project& form) const {
  return loops_.at(form.loop.get())[form.leaf];
}

Exprs Tangents::derive(const Node& /*node*/, const Loop& form) const {
  return loop_tangents(form, {this}).front();
}

std::vector<Exprs> loop_tangents(const Loop& loop, const std::vector<const Tangents*>& directions) {
  Loop joint = loop;
  for (const Tangents* along : directions) {
    const Mask mask = present_in(along->of(loop.state));
    joint.state = joined<Expr>(joint.state, picked(along->of(loop.state), mask));
    joint.initial = joined(joint.initial, with_zeros(along->of(loop.initial), loop.state, mask));
    joint.next = joined(joint.next, with_zeros(along->of(loop.next), loop.state, mask));
  }
  const Expr shared = make_scalar(signature_of(joint.state), joint);
  const Expr fresh = Rewriter([&](const Node& node) { return &node == shared.get(); }, {})(shared);
  auto leaf = static_cast<int>(loop.state.size());
  std::vector<Exprs> tangents;
  for (const Tangents* along : directions) {
    for (Expr& each : tangents.emplace_back(along->of(loop.state)))
      if (!is_zero(each)) each = make_scalar(each->type(), Project{fresh, leaf++});
  }
  return tangents;
}

// Arrays.

Leaves Tangents::derive(const Node& node, const Parameter& /*form*/) const {
  const Mask mask = activity_.leaves_of(node);
  return spread_out(array_parameter(slope_types(node.signature, mask), node.signature.rank), mask);
}

Leaves Tangents::derive(const Node& node, const Generate& form) const {
  const Mask mask = activity_.leaves_of(node);
  return leaves_from(spread_out(picked(of(form.element), mask), mask), [&](const Exprs& element) {
    return array_like(node, setting_.origin_for(node), element,
                      Generate{form.space, element, form.must_store});
  });
}

Leaves Tangents::derive(const Node& node, const Fold& form) const {
  const Joint both = joint(form.combine);
  const Exprs element = both.of(form.element);
  return both.in(
      array_like(node, setting_.origin_for(node), element,
                 Fold{form.space, element, form.axis, both.combine, both.of(form.seed)}));
}

Leaves Tangents::derive(const Node& node, const FoldSegments& form) const {
  const Joint both = joint(form.combine);
  FoldSegments own = form;
  own.element = both.of(form.element);
  own.combine = both.combine;
  own.seed = both.of(form.seed);
  return both.in(array_like(node, setting_.origin_for(node), own.element, own));
}

Leaves Tangents::derive(const Node& node, const Permute& form) const {
  const Joint both = joint(form.combine);
  Permute own = form;
  own.defaults.element = both.of(form.defaults.element);
  own.element = both.of(form.element);
  own.combine = both.combine;
  return both.in(array_like(node, setting_.origin_for(node), own.element, own));
}

Leaves Tangents::derive(const Node& node, const Sort& form) const {
  const Origin origin = setting_.origin_for(node);
  const ArrayExpr order =
      rebound(sorted_rows(origin, form.space, {form.element.front(), form.space.index.back()}));
  const Space space = space_over(form.space.extents);
  const Exprs source =
      with_axis(space.index, node.signature.rank - 1, element_in(space, order).back());
  return generated(
      origin, space,
      checked_values_at(origin, generated(origin, form.space, of(form.element)), source));
}

Leaves Tangents::derive(const Node& node, const Fourier& form) const {
  const Exprs element = filled(of(form.element), types_of(form.element));
  return spread_out(
      array_like(node, setting_.origin_for(node), element, Fourier{form.space, element, form.axis}),
      {true, true});
}

Leaves Tangents::derive(const Node& /*node*/, const Part& form) const {
  return parts_.at(form.whole.get())[form.number];
}

// Forms with parts.

Exprs Tangents::outputs_of(const std::vector<Scan::Output>& outputs) const {
  Exprs all;
  for (const auto& [extents, keep, target, element] : outputs)
    all = joined(joined(all, of(element)), {keep, target});
  return all;
}

Tangents::Parts
Tangents::with_outputs(const std::vector<Scan::Output>& outputs,
                       const std::function<ArrayExprs(std::vector<Scan::Output>)>& make) const {
  std::vector<Scan::Output> own;
  for (const auto& [extents, keep, target, element] : outputs) {
    const Mask mask = present_in(of(element));
    if (any(mask)) own.push_back({extents, keep, target, picked(of(element), mask)});
  }
  const ArrayExprs arrays = make(std::move(own));
  Parts parts;
  auto next = arrays.begin();
  for (const Scan::Output& output : outputs) {
    const Mask mask = present_in(of(output.element));
    parts.push_back(spread_out(any(mask) ? *next++ : ArrayExpr(), mask));
  }
  return parts;
}

Tangents::Parts Tangents::derive(const Node& node, const Scan& form) const {
  // If only an output varies, the scan still needs some leaf.
  const Exprs values = any(activity_.leaves_of(form.combine.left)) ? Exprs() : Exprs(form.prefix);
  const Joint both = joint(form.combine, form.prefix, joined(outputs_of(form.outputs), values));
  return with_outputs(form.outputs, [&](std::vector<Scan::Output> outputs) {
    return rebound_parts(Scan{form.space, both.of(form.element), both.combine,
                              both.variables(form.prefix), std::move(outputs), form.axis,
                              form.is_backward},
                         setting_.origin_for(node));
  });
}

Tangents::Parts Tangents::derive(const Node& node, const Recur& form) const {
  const auto all_of = [&](const Exprs& variables) {
    return Joint{*this, Mask(variables.size(), true), activity_.leaves_of(variables)};
  };
  const Joint state = all_of(form.step.state);
  const Joint element = all_of(form.step.element);
  const Joint emitted = all_of(form.emitted);
  ArrayExpr last;
  Parts parts = with_outputs(form.outputs, [&](std::vector<Scan::Output> outputs) {
    const Recur::Step step{state.variables(form.step.state), element.variables(form.step.element),
                           state.of(form.step.next), emitted.of(form.step.emitted)};
    ArrayExprs arrays = rebound_parts(Recur{form.space, element.of(form.element), form.axis,
                                            form.is_backward, state.of(form.initial), step,
                                            emitted.variables(form.emitted), std::move(outputs)},
                                      setting_.origin_for(node));
    last = arrays.back();
    return arrays;
  });
  parts.push_back(state.in(last));
  return parts;
}

Tangents::Parts Tangents::derive(const Node& node, const Compact& form) const {
  return {leaves_from(of(form.element), [&](const Exprs& element) {
    return rebound_parts(Compact{form.space, form.keep, element}, setting_.origin_for(node))
        .front();
  })};
}

Tangents::Parts Tangents::derive(const Node& node, const Branch& form) const {
  const Origin origin = setting_.origin_for(node);
  std::vector<Mask> masks(form.if_true.size());
  for (const Node* part : activity_.parts_of(node)) {
    Mask& mask = masks[std::get<Part>(part->form).number];
    mask = either(mask, activity_.leaves_of(*part));
  }
  const auto arm = [&](const ArrayExprs& arrays) {
    ArrayExprs tangents;
    for (std::size_t k = 0; k != arrays.size(); ++k) {
      if (!any(masks[k])) continue;
      tangents.push_back(packed(origin, picked(of(arrays[k]), masks[k]),
                                slope_types(arrays[k]->signature, masks[k]),
                                extents_of(arrays[k])));
    }
    return tangents;
  };
  const ArrayExprs chosen = branch(origin, form.condition, arm(form.if_true), arm(form.if_false));
  Parts parts;
  auto next = chosen.begin();
  for (const Mask& mask : masks)
    parts.push_back(spread_out(any(mask) ? *next++ : ArrayExpr(), mask));
  return parts;
}

Tangents::Parts Tangents::derive(const Node& node, const Repeat& form) {
  const Origin origin = setting_.origin_for(node);
  Repeat joint = form;
  for (std::size_t k = 0; k != form.state.size(); ++k) {
    const Mask mask = activity_.leaves_of(*form.state[k]);
    if (!any(mask)) continue;
    const auto tangent = [&](const ArrayExpr& array) {
      return packed(origin, picked(of(array), mask), slope_types(array->signature, mask),
                    extents_of(array));
    };
    joint.state.push_back(tangent(form.state[k]));
    joint.initial.push_back(tangent(form.initial[k]));
    joint.next.push_back(tangent(form.next[k]));
  }
  const ArrayExpr shared = make_array({{}, 0}, std::move(joint), node.origin);
  Rewriter copy([&](const Node& each) { return &each == shared.get(); }, {});
  copy.follow(redirections_);
  const ArrayExprs last = make_parts(copy(shared)->form, node.origin);
  for (const Node* part : activity_.parts_of(node))
    redirections_[part] = last[std::get<Part>(part->form).number];

  Parts parts;
  auto next = last.begin() + std::ssize(form.state);
  for (const ArrayExpr& state : form.state) {
    const Mask mask = activity_.leaves_of(*state);
    parts.push_back(spread_out(any(mask) ? *next++ : ArrayExpr(), mask));
  }
  return parts;
}

Tangents::Parts Tangents::derive(const Node& node, const Composite& form) const {
  Parts tangents;
  for (const ArrayExpr& argument : form.arguments) tangents.push_back(of(argument));
  return {solver_tangent(setting_.origin_for(node), node, tangents)};
}

Tangents::Parts Tangents::derive(const Node& /*node*/, const CustomRule& form) const {
  Parts parts;
  for (const ArrayExpr& result : form.body) parts.push_back(of(result));
  return parts;
}

} // namespace weft::ir
