#include "compiler/graph/walk.hpp"

#include <algorithm>
#include <ranges>
#include <unordered_set>

namespace weft::compiler {

Values cone(const Graph& graph, std::span<const Value> roots, LoopBodies bodies,
            const std::function<bool(Value)>& is_wanted) {
  Values found;
  std::unordered_set<Value> seen;
  const auto reach = [&](std::span<const Value> values) {
    for (const Value value : values)
      if ((!is_wanted || is_wanted(value)) && seen.insert(value).second) found.push_back(value);
  };
  reach(roots);
  for (std::size_t next = 0; next != found.size();) {
    const GraphNode& node = graph[found[next++]];
    reach(bodies == LoopBodies::Skip ? operands_outside_loop(node) : node.operands_from(0));
  }
  std::ranges::sort(found);
  return found;
}

Values device_cone(const Graph& graph, std::span<const Value> roots, LoopBodies bodies) {
  return cone(graph, roots, bodies, [&](Value value) { return !graph.traits(value).is_host; });
}

Value Rewriter::operator()(Value root) {
  struct Visit {
    Value value;
    bool has_operands_replaced;
  };
  std::vector<Visit> stack{{root, false}};
  while (!stack.empty()) {
    const auto [old, has_operands_replaced] = stack.back();
    stack.pop_back();
    if (has_operands_replaced) {
      GraphNode node = from_[old];
      for (Value& operand : node.operands) operand = replacements_.at(operand);
      replace(old, rule_ ? rule_(old, node) : copy(old, node));
      if (node.kind == Kind::Loop && &from_ != &to_) leave_scope(LoopOperands::decode(from_[old]));
      rebuilt_.push_back(old);
    } else if (replacements_.contains(old)) {
      continue;
    } else if (const std::optional<Value> known = cut_ ? cut_(old) : std::nullopt) {
      replace(old, *known);
    } else {
      stack.push_back({old, true});
      const auto& operands = from_[old].operands;
      for (auto operand = operands.rbegin(); operand != operands.rend(); ++operand)
        stack.push_back({*operand, false});
    }
  }
  return replacements_.at(root);
}

/// Forgets the loop's variables and all that depends on them. Its counter was rebuilt first.
void Rewriter::leave_scope(const LoopOperands& loop) {
  std::unordered_set<Value> bound(loop.state.begin(), loop.state.end());
  bound.insert(loop.counter);
  const auto is_bound = [&](Value value) { return bound.contains(value); };
  const auto counter = std::ranges::find(rebuilt_ | std::views::reverse, loop.counter);
  for (auto value = counter.base(); value != rebuilt_.end(); ++value)
    if (std::ranges::any_of(from_[*value].operands, is_bound)) bound.insert(*value);
  for (const Value value : bound) replacements_.erase(value);
}

Values Rewriter::operator()(Values roots) {
  for (Value& root : roots) root = (*this)(root);
  return roots;
}

Value Rewriter::copy(Value old, const GraphNode& node) {
  if (node.kind != Kind::Symbol && node.kind != Kind::Variable) return to_.make(node);
  return &from_ == &to_ ? old : to_.fresh(node.kind, node.type);
}

Rewriter::Cut at_host_values(const Graph& graph) {
  return [&](Value old) { return graph.traits(old).is_host ? std::optional(old) : std::nullopt; };
}

Values substitute(Graph& graph, const Values& roots, const Values& variables,
                  const Values& values) {
  if (variables.empty()) return roots;
  const Value oldest = std::ranges::min(variables);
  Rewriter rewrite(graph, graph, [&](Value old) {
    return old < oldest ? std::optional(old) : std::nullopt; // It cannot depend on them.
  });
  for (std::size_t k = 0; k != variables.size(); ++k) rewrite.replace(variables[k], values[k]);
  return rewrite(roots);
}

Function substitute(Graph& graph, Function function, const Values& variables,
                    const Values& values) {
  const Values outputs = substitute(graph, function.outputs(), variables, values);
  auto next = outputs.begin();
  Function::for_each_output(function, [&](Value& output) { output = *next++; });
  return function;
}

} // namespace weft::compiler
