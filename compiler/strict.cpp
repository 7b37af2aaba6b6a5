// A failure travels forward with its value. An operation fails as its first failing operand does,
// a select as its condition or else its chosen arm, and only what reaches an output counts. So
// a read shared by two guards is made once, masked, and never reported under a false guard.
//
// The site and the details are selects like any others. Back ends evaluate them only on failure.
#include "compiler/strict.hpp"

#include <algorithm>

#include "compiler/walk.hpp"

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
            [this](Value old, const Node& node) { return rebuild(old, node); }) {}

  Value strict(Value lazy) { return strict_(lazy); }

  /// The first failure among values that `strict` has seen.
  Failure first_of(std::span<const Value> lazy) {
    Failure first = none_;
    for (const Value value : lazy) first = or_else(first, of(value));
    return first;
  }

  [[nodiscard]] bool is_none(const Failure& failure) const {
    return failure.failed == none_.failed;
  }

private:
  [[nodiscard]] const Failure& of(Value lazy) const {
    const auto known = failures_.find(lazy);
    return known == failures_.end() ? none_ : known->second;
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

  Value rebuild(Value old, const Node& node) {
    const Node& lazy = graph_[old];
    if (node.kind == Kind::Loop) return rebuild_loop(old, node);
    Failure failure = none_;
    if (node.kind == Kind::Require) {
      const auto details = node.operands_from(3);
      const Failure own{graph_.negation(node.operands[0]), node.operands[2],
                        Values(details.begin(), details.end())};
      failure = or_else(of(lazy.operands[0]), first_of(lazy.operands_from(3)));
      failure = or_else(or_else(failure, own), of(lazy.operands[1]));
    } else if (node.is(Op::Select)) {
      const Failure& a = of(lazy.operands[1]);
      const Failure& b = of(lazy.operands[2]);
      const Value condition = node.operands[0];
      failure = or_else(of(lazy.operands[0]),
                        attributed(graph_.select(condition, a.failed, b.failed), condition, a, b));
    } else {
      failure = first_of(lazy.operands_from(0));
    }
    failures_.emplace(old, std::move(failure));
    return node.kind == Kind::Require ? node.operands[1] : graph_.make(node);
  }

  /// A loop runs only where it is needed, so it reports its own failures as they happen.
  Value rebuild_loop(Value old, const Node& node) {
    const Loop lazy = Loop::decode(graph_[old]);
    const Failure on_entry = first_of(entry_operands(graph_[old]));
    Loop loop = Loop::decode(node);
    loop.guard = graph_.apply(Op::And, loop.guard, graph_.negation(on_entry.failed));
    loop.test = graph_.apply(Op::Or, loop.test, of(lazy.test).failed);
    loop.failure = or_else(of(lazy.test), first_of(lazy.next));
    const Value rebuilt = graph_.make(loop.encode());
    Failure reported = none_;
    reported.failed = graph_.project(rebuilt, loop.state.size());
    failures_.emplace(old, or_else(on_entry, reported));
    return rebuilt;
  }

  Graph& graph_;
  Failure none_;
  Rewriter strict_;
  std::unordered_map<Value, Failure> failures_;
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

} // namespace weft::compiler
