// A failure travels forward with its value. An operation fails as its first failing operand does,
// a select as its condition or else its chosen arm, and only what reaches an output counts. So
// a read shared by two guards is made once, masked, and never reported under a false guard.
//
// Only checks, selects and loops add failures of their own. Those beneath a value are joined where
// an arm or an output needs them, so the code grows with the checks, and not with the arithmetic.
//
// The site and the details are selects like any others. Back ends evaluate them only on failure.
#include "compiler/graph/strict.hpp"

#include <algorithm>
#include <unordered_set>

#include "compiler/graph/walk.hpp"

namespace weft::compiler {
namespace {

class FailureTracker {
public:
  explicit FailureTracker(Graph& graph)
      : graph_(graph), none_(graph.no_failure()),
        strict_(
            graph, graph,
            [&graph](Value old) {
              return graph.traits(old).is_fallible ? std::nullopt : std::optional(old);
            },
            [this](Value old, const GraphNode& node) { return rebuild(old, node); }) {}

  Value strict(Value lazy) { return strict_(lazy); }

  /// The first failure among values that `strict` has seen. Operands come before their users, so a
  /// failure is never blamed on what an earlier one has spoilt.
  Failure first_of(std::span<const Value> lazy) {
    Values found;
    std::unordered_set<Value> seen;
    const auto reach = [&](std::span<const Value> values) {
      for (const Value value : values)
        if (graph_.traits(value).is_fallible && seen.insert(value).second) found.push_back(value);
    };
    reach(lazy);
    // NOLINTNEXTLINE(modernize-loop-convert): the list grows meanwhile.
    for (std::size_t next = 0; next != found.size(); ++next) {
      const GraphNode& node = graph_[found[next]];
      if (wholes_.contains(found[next]) || node.kind == Kind::Loop) continue;
      const bool has_arms = node.is(Op::Select) || node.kind == Kind::Require;
      reach(has_arms ? node.operands_from(0).first(1) : node.operands_from(0));
      if (node.kind == Kind::Require) reach(node.operands_from(3));
    }
    std::ranges::sort(found);
    Failure first = none_;
    seen.clear();
    for (const Value value : found) {
      const auto& failures = wholes_.contains(value) ? wholes_ : own_;
      const auto failure = failures.find(value);
      if (failure != failures.end() && seen.insert(failure->second.failed).second)
        first = or_else(first, failure->second);
    }
    return first;
  }

  [[nodiscard]] bool is_none(const Failure& failure) const {
    return failure.failed == none_.failed;
  }

private:
  const Failure& of(Value lazy) {
    if (const auto known = wholes_.find(lazy); known != wholes_.end()) return known->second;
    Failure whole = first_of({&lazy, 1});
    return wholes_[lazy] = std::move(whole);
  }

  /// `failed`, with the site and details of `a` where `is_a`, and of `b` elsewhere.
  Failure attributed(Value failed, Value is_a, const Failure& a, const Failure& b) {
    if (is_none(a)) return {failed, b.site, b.details};
    if (is_none(b)) return {failed, a.site, a.details};
    Failure chosen{failed, graph_.select(is_a, a.site, b.site),
                   a.details.size() > b.details.size() ? a.details : b.details};
    for (std::size_t k = 0; k < std::min(a.details.size(), b.details.size()); ++k)
      chosen.details[k] = graph_.select(is_a, a.details[k], b.details[k]);
    return chosen;
  }

  Failure or_else(const Failure& a, const Failure& b) {
    const Value failed = graph_.apply(Op::Or, a.failed, b.failed);
    return failed == a.failed ? a : attributed(failed, a.failed, a, b);
  }

  Value rebuild(Value old, const GraphNode& node) {
    const GraphNode& lazy = graph_[old];
    if (node.kind == Kind::Loop) return rebuild_loop(old, node);
    if (node.kind == Kind::After) return node.operands[0];
    if (node.kind == Kind::Require) {
      const auto details = node.operands_from(3);
      const Failure own{graph_.negation(node.operands[0]), node.operands[2],
                        Values(details.begin(), details.end())};
      own_.emplace(old, or_else(own, of(lazy.operands[1])));
      return node.operands[1];
    }
    if (node.is(Op::Select)) {
      const Failure& a = of(lazy.operands[1]);
      const Failure& b = of(lazy.operands[2]);
      const Value condition = node.operands[0];
      own_.emplace(old, attributed(graph_.select(condition, a.failed, b.failed), condition, a, b));
    }
    return graph_.make(node);
  }

  /// A loop runs only where it is needed, so it reports its own failures as they happen.
  Value rebuild_loop(Value old, const GraphNode& node) {
    const LoopOperands lazy = LoopOperands::decode(graph_[old]);
    const Failure on_entry = first_of(entry_operands(graph_[old]));
    LoopOperands loop = LoopOperands::decode(node);
    loop.guard = graph_.apply(Op::And, loop.guard, graph_.negation(on_entry.failed));
    loop.test = graph_.apply(Op::Or, loop.test, of(lazy.test).failed);
    loop.failure = or_else(of(lazy.test), first_of(lazy.next));
    const Value rebuilt = graph_.make(loop.encode());
    Failure reported = none_;
    reported.failed = graph_.project(rebuilt, loop.state.size());
    own_.emplace(old, or_else(on_entry, reported));
    return rebuilt;
  }

  Graph& graph_;
  Failure none_;
  Rewriter strict_;
  std::unordered_map<Value, Failure> own_; ///< What a node adds to its strict operands' failures.
  std::unordered_map<Value, Failure> wholes_; ///< All that can fail a value that is an arm.
};

} // namespace

void make_strict(Graph& graph, Function& function) {
  const Values lazy = guard_loops(graph, function.outputs());
  FailureTracker tracker(graph);
  auto next = lazy.begin();
  Function::for_each_output(function, [&](Value& output) { output = tracker.strict(*next++); });
  Failure failure = tracker.first_of(lazy);
  if (!tracker.is_none(failure)) function.failure = std::move(failure);
}

Value with_failure(Graph& graph, Value value, const Failure& failure) {
  GraphNode require{Kind::Require, graph.type(value)};
  require.operands = {graph.negation(failure.failed), value, failure.site};
  for (const Value detail : failure.details) require.operands.push_back(detail);
  return graph.make(require);
}

} // namespace weft::compiler
