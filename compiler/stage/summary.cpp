#include "compiler/stage/summary.hpp"

#include <algorithm>
#include <unordered_set>

#include "dsl/src/ir/notation.hpp"

namespace weft::compiler {
namespace {

using ir::Op;

int cost_of(const ir::Node& node) {
  if (node.as<ir::Loop>() != nullptr || node.as<ir::Fold>() != nullptr) return unbounded_cost;
  const auto* apply = node.as<ir::Apply>();
  if (apply == nullptr || (ir::is_hint(apply->op) && apply->operands.size() > 1)) return 0;
  if (ir::is_library_call(apply->op)) return 2 * cheap_element;
  return apply->op == Op::Div || apply->op == Op::Rem || apply->op == Op::Sqrt ? 4 : 1;
}

std::vector<const ir::Node*> nodes_of(const std::same_as<ir::Exprs> auto&... lists) {
  std::vector<const ir::Node*> nodes;
  for (const ir::Exprs* list : {&lists...})
    for (const ir::Expr& expr : *list) nodes.push_back(expr.get());
  return nodes;
}

/// A scalar function that one of an array's kernels calls for each index of a space.
struct Pass {
  const ir::Space* space;
  std::vector<const ir::Node*> roots;
  bool is_repeated = false;
};

/// The first pass of a fused array is the one that its readers inline.
std::vector<Pass> passes_of(const ir::Node& array) {
  std::vector<const ir::Node*> operands;
  ir::for_each_operand(array, [&](const ir::Node& operand) { operands.push_back(&operand); });
  using Passes = std::vector<Pass>;
  return std::visit(ir::Overloaded{
      [&](const ir::OneOf<ir::Generate, ir::Fold, ir::Spread, ir::Compact, ir::Fourier> auto& x) {
        return Passes{{&x.space, operands}};
      },
      [&](const ir::FoldSegments& x) {
        return Passes{{&x.space, nodes_of(x.element, x.combine.result)},
                      {&x.segments, nodes_of(ir::Exprs{x.first, x.limit}), true}};
      },
      [&](const ir::Sort& x) { return Passes{{&x.space, operands, true}}; },
      [&](const ir::Permute& x) {
        return Passes{
            {&x.space, nodes_of(x.element, ir::Exprs{x.keep}, x.target, x.combine.result)},
            {&x.defaults.space, nodes_of(x.defaults.element)}};
      },
      [&](const ir::Scan& x) {
        Passes passes{{&x.space, nodes_of(x.element, x.combine.result)}};
        for (const ir::Scan::Output& out : x.outputs)
          passes.push_back({&x.space, nodes_of(out.element, ir::Exprs{out.keep, out.target})});
        return passes;
      },
      [&](const ir::Recur& x) {
        Passes passes{{&x.space, nodes_of(x.element)},
                      {&x.space, nodes_of(x.initial, x.step.next, x.step.emitted)}};
        for (const ir::Scan::Output& out : x.outputs)
          passes.push_back({&x.space, nodes_of(out.element, ir::Exprs{out.keep, out.target})});
        return passes;
      },
      []<class F>(const F&)
        requires ir::ScalarForm<F> || ir::TransformedForm<F> ||
                     ir::OneOf<F, ir::Parameter, ir::Input, ir::Foreign, ir::Branch, ir::Repeat,
                               ir::Part>
      { return Passes{}; },
      },
      array.form);
}

/// Code that no pass names would hide its reads from placing.
bool cover(const std::vector<Pass>& passes, const ir::Node& array) {
  std::unordered_set<const ir::Node*> roots;
  for (const Pass& pass : passes) roots.insert(pass.roots.begin(), pass.roots.end());
  bool is_covered = true;
  ir::for_each_operand(array, [&](const ir::Node& operand) {
    is_covered &=
        !operand.is_nested || operand.as<ir::Variable>() != nullptr || roots.contains(&operand);
  });
  return is_covered;
}

/// The nodes under `roots` that depend on an index or another variable.
std::vector<const ir::Node*> body_of(const std::vector<const ir::Node*>& roots) {
  std::vector<const ir::Node*> body;
  std::unordered_set<const ir::Node*> seen;
  const auto reach = [&](const ir::Node& node) {
    if (node.is_nested && seen.insert(&node).second) body.push_back(&node);
  };
  for (const ir::Node* root : roots) reach(*root);
  for (std::size_t next = 0; next < body.size();) ir::for_each_operand(*body[next++], reach);
  return body;
}

bool has_costly_constant(const ir::Exprs& element) {
  std::vector<const ir::Node*> pending = nodes_of(element);
  int cost = 0;
  while (!pending.empty() && cost <= cheap_element) {
    const ir::Node& node = *pending.back();
    pending.pop_back();
    cost += cost_of(node);
    if (node.as<ir::Read>() == nullptr && node.as<ir::ExtentOf>() == nullptr)
      ir::for_each_operand(node, [&](const ir::Node& operand) { pending.push_back(&operand); });
  }
  return cost > cheap_element;
}

bool is_plain(const ir::Expr& index) {
  const auto* digit = index->as<ir::Unravel>();
  return (digit != nullptr ? digit->position : index)->as<ir::Variable>() != nullptr ||
         index->as<ir::Constant>() != nullptr;
}

/// The indices of the space, but for those of axes with one element that the read ignores.
std::vector<ir::Term> repeating_indices(const ir::Space& space, const ir::Access& access) {
  std::vector<ir::Term> indices;
  for (std::size_t axis = 0; axis != space.index.size(); ++axis) {
    const auto* extent = detail::without_checks(space.extents[axis])->as<ir::Constant>();
    const bool is_one =
        extent != nullptr && extent->role == ir::Constant::Role::Literal && extent->value == 1;
    const ir::Term index = ir::ReadAnalysis::term_of(space.index[axis]);
    if (!is_one || depends_on(access, index)) indices.push_back(index);
  }
  return indices;
}

Reading reading_of(const ir::Read& read, const ir::Access& access, const Pass& pass,
                   bool is_first) {
  std::vector<ir::Term> own;
  std::ranges::transform(pass.space->index, std::back_inserter(own), ir::ReadAnalysis::term_of);
  const auto is_data_dependent = [](const ir::AxisAccess& axis) {
    return axis.kind == ir::AxisAccess::Kind::DataDependent;
  };
  const auto has_only_own_indices = [&](const ir::AxisAccess& axis) {
    return std::ranges::all_of(axis.summands, [&](const auto& summand) {
      return std::ranges::count(own, summand.index) != 0;
    });
  };
  Reading reading{
      .source = read.array.get(),
      .index = nodes_of(read.index),
      .is_checked = read.is_checked,
      .is_once = !pass.is_repeated && is_one_to_one(access, repeating_indices(*pass.space, access)),
      .is_lookup = std::ranges::any_of(access, is_data_dependent) &&
                   std::ranges::all_of(access, has_only_own_indices),
      .is_in_first_pass = is_first,
      .is_plain = std::ranges::all_of(read.index, is_plain),
      .is_broadcast =
          !std::ranges::all_of(own, [&](ir::Term index) { return depends_on(access, index); })};
  if (reading.index == nodes_of(pass.space->index)) reading.index.clear();
  return reading;
}

} // namespace

std::vector<const ir::Node*> arrays_read_by(const ir::Node& loop) {
  std::vector<const ir::Node*> operands;
  ir::for_each_operand(loop, [&](const ir::Node& operand) { operands.push_back(&operand); });
  std::vector<const ir::Node*> arrays;
  for (const ir::Node* node : body_of(operands)) {
    const auto* read = node->as<ir::Read>();
    if (read != nullptr && !read->array->is_nested) arrays.push_back(read->array.get());
  }
  return arrays;
}

Summary summarise(const ir::Node& array, ir::ReadAnalysis& analyse) {
  Summary summary;
  const std::vector<Pass> passes = passes_of(array);
  ir::ensure(cover(passes, array), "an array's passes name all of its scalar code");
  for (const Pass& pass : passes) {
    for (const ir::Node* node : body_of(pass.roots)) {
      summary.size += 1;
      summary.cost = std::min(unbounded_cost, summary.cost + cost_of(*node));
      summary.is_light &= cost_of(*node) <= cheap_element;
      const auto* read = node->as<ir::Read>();
      if (read != nullptr && !read->array->is_nested)
        summary.readings.insert(reading_of(*read, analyse(*read), pass, &pass == passes.data()));
    }
  }
  const auto* generate = array.as<ir::Generate>();
  if (generate == nullptr) return summary;
  // Work that depends on no index is repeated too, unless it is an array's only element.
  if (generate->space.index.empty() && has_costly_constant(generate->element))
    summary.cost = unbounded_cost;
  const auto is_read = [](const ir::Expr& leaf) { return leaf->as<ir::Read>() != nullptr; };
  summary.is_view = summary.is_light && summary.readings.size() == 1 &&
                    std::ranges::all_of(generate->element, is_read);
  return summary;
}

} // namespace weft::compiler
