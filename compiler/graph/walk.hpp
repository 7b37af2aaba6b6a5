// Walks over a graph. Both use explicit stacks and visit each node once.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <unordered_map>

#include "compiler/graph/function.hpp"

namespace weft::compiler {

enum class LoopBodies : bool { Skip, Enter };

/// The values that `roots` depend on, in ascending order, as far as `is_wanted` holds.
Values cone(const Graph& graph, std::span<const Value> roots, LoopBodies bodies,
            const std::function<bool(Value)>& is_wanted = {});

/// The same, short of what the host computes.
Values device_cone(const Graph& graph, std::span<const Value> roots, LoopBodies bodies);

/// Rebuilds values from the leaves up, within one graph or into another.
///
/// Within one graph, a loop that is rebuilt keeps its variables, so several loops may bind the same
/// ones. In another graph each loop gets its own.
class Rewriter {
public:
  /// A value's replacement, if it is known without looking at the operands.
  using Cut = std::function<std::optional<Value>(Value old)>;
  /// A value's replacement, given its node with the operands already replaced.
  using Rule = std::function<Value(Value old, const GraphNode& node)>;

  Rewriter(const Graph& from, Graph& to, Cut cut = {}, Rule rule = {})
      : from_(from), to_(to), cut_(std::move(cut)), rule_(std::move(rule)) {}

  void replace(Value old, Value replacement) { replacements_[old] = replacement; }
  Value operator()(Value root);
  Values operator()(Values roots);

  /// What happens where there is no rule. Symbols and variables are fresh in another graph.
  Value copy(Value old, const GraphNode& node);

private:
  void leave_scope(const LoopOperands& loop);

  const Graph& from_;
  Graph& to_;
  Cut cut_;
  Rule rule_;
  std::unordered_map<Value, Value> replacements_;
  Values rebuilt_; ///< In the order in which they were.
};

/// Leaves what the host computes as it is.
Rewriter::Cut at_host_values(const Graph& graph);

/// `roots` with each of `variables` replaced by the value at the same position.
Values substitute(Graph& graph, const Values& roots, const Values& variables, const Values& values);
Function substitute(Graph& graph, Function function, const Values& variables, const Values& values);

} // namespace weft::compiler
