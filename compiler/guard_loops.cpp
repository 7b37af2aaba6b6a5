// Only a loop can run for ever, so only loops have to obey the laziness of selects.
//
// Demand flows from the roots to the leaves. A select passes it to each arm under one more
// condition, so guards form a tree. A value that is demanded under several guards takes their
// disjunction, which keeps shared work shared. A loop's body is a scope of its own.
//
// A guard must be known before its loop starts, yet a condition may depend on that very loop:
//     a = cond(g, loop, 0);  cond(a > 0, loop, 1)
// The selects on the late condition then get their own copy of the loops in their arms. Should
// the copies multiply, counted loops that cannot fail do without their late conditions instead.
#include <algorithm>
#include <map>
#include <tuple>
#include <unordered_set>

#include "compiler/strict.hpp"
#include "compiler/walk.hpp"

namespace weft::compiler {
namespace {

/// Copies can multiply, so they are bounded.
constexpr std::size_t most_copied_nodes = 50'000;

/// Ranks values by the last loop that they wait for; 0 if there is none.
using Lateness = std::size_t;
Lateness lateness_of_loop(Value loop) { return position(loop) + 1; }

struct Guard {
  const Guard* parent = nullptr; ///< It holds whenever this one does.
  int depth = 0;
  Value predicate{};
  std::optional<Value> condition = {}; ///< What a branch adds to its parent; a union has none.
  Lateness lateness = 0;
  Value latest_condition{};
  std::vector<const Guard*> members = {}; ///< Of a union.
};

bool is_chooser(const Node& node) { return node.is(Op::Select) || node.kind == Kind::Require; }

const Guard* common_ancestor(const Guard* a, const Guard* b) {
  while (a != b) {
    if (a->depth < b->depth) std::swap(a, b);
    a = a->parent;
  }
  return a;
}

/// Which guards imply that one of some others holds.
class Cover {
public:
  void add(const Guard* guard) {
    if (!added_.insert(guard).second) return;
    uncovered_.clear();
    for (const Guard* member : guard->members) add(member);
  }

  bool has(const Guard* guard) {
    if (guard == nullptr || uncovered_.contains(guard)) return false;
    const auto& members = guard->members;
    const bool is_covered =
        added_.contains(guard) || has(guard->parent) ||
        (!members.empty() &&
         std::ranges::all_of(members, [&](const Guard* member) { return has(member); }));
    (is_covered ? added_ : uncovered_).insert(guard);
    return is_covered;
  }

private:
  std::unordered_set<const Guard*> added_;
  std::unordered_set<const Guard*> uncovered_;
};

class Scope {
public:
  Scope(Graph& graph, Values roots) : graph_(graph), roots_(std::move(roots)) {}

  Values guarded() && {
    const Values original = roots_;
    if (!settle()) {
      roots_ = original;
      may_speculate_ = true;
      if (!settle()) {
        ir::raise(ir::ErrorKind::Unsupported, {},
                  "too many scalar loops in one kernel decide whether each other run; store some "
                  "of their results first, with compute");
      }
    }
    return rebuild();
  }

private:
  /// Copies loops until each has a guard, or too many have been copied.
  bool settle() {
    const std::size_t largest_graph = graph_.size() + most_copied_nodes;
    while (const std::optional<Value> late = spread_demand()) {
      unshare_arms(*late);
      if (graph_.size() > largest_graph) return false;
    }
    return true;
  }

  /// Whether running the loop needlessly costs only time: it is counted, and its trips cannot fail.
  [[nodiscard]] bool is_harmless(Value loop) const {
    const auto is_counted = [&](Value value) {
      return graph_[value].kind != Kind::Loop ||
             graph_.integer(Loop::decode(graph_[value]).test) == 1;
    };
    const Values next = Loop::decode(graph_[loop]).next;
    return is_counted(loop) &&
           std::ranges::all_of(cone(graph_, next, LoopBodies::Enter), is_counted) &&
           std::ranges::none_of(next,
                                [&](Value value) { return graph_.traits(value).is_fallible; });
  }

  [[nodiscard]] bool has_loop(Value value) const { return graph_.traits(value).has_loop; }
  [[nodiscard]] Values with_loops(std::span<const Value> roots) const {
    return cone(graph_, roots, LoopBodies::Skip, [&](Value value) { return has_loop(value); });
  }
  [[nodiscard]] Lateness lateness(Value value) const {
    return has_loop(value) ? lateness_.at(value) : 0;
  }

  const Guard* branch(const Guard* parent, Value chooser, bool taken) {
    const Value tested = graph_[chooser].operands[0];
    const auto [entry, is_new] = branches_.try_emplace({parent, tested, taken}, *parent);
    Guard& guard = entry->second;
    if (!is_new) return &guard;
    guard.parent = parent;
    guard.depth += 1;
    guard.members.clear();
    guard.condition = tested;
    guard.predicate = graph_.select(parent->predicate, taken ? tested : graph_.negation(tested),
                                    graph_.boolean(false));
    if (lateness(tested) > guard.lateness) {
      guard.lateness = lateness(tested);
      guard.latest_condition = tested;
    }
    return &guard;
  }

  const Guard* either(const Guard* a, const Guard* b) {
    const Guard* ancestor = common_ancestor(a, b);
    const bool are_opposites =
        a->parent == b->parent && a->condition && a->condition == b->condition;
    if (ancestor == a || ancestor == b || are_opposites) return ancestor;
    const Guard& later = a->lateness > b->lateness ? *a : *b;
    return &unions_.emplace_back(
        Guard{ancestor,
              ancestor->depth + 1,
              graph_.select(a->predicate, graph_.boolean(true), b->predicate),
              std::nullopt,
              later.lateness,
              later.latest_condition,
              {a, b}});
  }

  /// Late guards come last, since one that the others imply can be left out.
  const Guard* any_of(std::vector<const Guard*> guards) {
    std::ranges::stable_sort(
        guards, {}, [](const Guard* guard) { return std::pair(guard->lateness, guard->depth); });
    const Guard* joined = guards.front();
    if (std::ranges::count(guards, joined) == std::ssize(guards)) return joined;
    Cover cover;
    for (const Guard* guard : guards) {
      cover.add(joined);
      if (!cover.has(guard)) joined = either(joined, guard);
    }
    return joined;
  }

  /// Finds each loop's guard, or else a condition that comes too late for one.
  std::optional<Value> spread_demand() {
    region_ = with_loops(roots_);
    for (const Value value : region_) {
      Lateness latest = lateness_of_loop(value);
      if (graph_[value].kind != Kind::Loop) {
        latest = 0;
        for (const Value operand : graph_[value].operands)
          latest = std::max(latest, lateness(operand));
      }
      lateness_[value] = latest;
    }
    branches_.clear();
    std::unordered_map<Value, std::vector<const Guard*>> demands;
    for (const Value root : roots_) demands[root].push_back(&always_);
    for (auto value = region_.rbegin(); value != region_.rend(); ++value) {
      const Guard* guard = any_of(std::move(demands.at(*value)));
      const Node& node = graph_[*value];
      if (node.kind == Kind::Loop) {
        const auto is_late = [&] { return guard->lateness >= lateness_of_loop(*value); };
        if (is_late() && !(may_speculate_ && is_harmless(*value))) return guard->latest_condition;
        while (is_late()) guard = guard->parent;
        predicates_[*value] = guard->predicate;
      }
      const auto operands = node.kind == Kind::Loop ? entry_operands(node) : node.operands_from(0);
      for (std::size_t k = 0; k != operands.size(); ++k) {
        if (!has_loop(operands[k])) continue;
        const bool is_arm = (k == 1 && is_chooser(node)) || (k == 2 && node.is(Op::Select));
        demands[operands[k]].push_back(is_arm ? branch(guard, *value, k == 1) : guard);
      }
    }
    return std::nullopt;
  }

  /// Rebuilds `values`, which are in an order that has each one's operands first.
  template <class LoopRule>
  Rewriter rebuilt(const Values& values, LoopRule rebuild_loop) {
    Rewriter rewrite(graph_, graph_, [this](Value old) {
      return has_loop(old) ? std::nullopt : std::optional(old);
    });
    for (const Value value : values) {
      if (graph_[value].kind != Kind::Loop) continue;
      Loop loop = Loop::decode(graph_[value]);
      loop.first = rewrite(loop.first);
      loop.limit = rewrite(loop.limit);
      loop.initial = rewrite(loop.initial);
      rebuild_loop(value, loop, rewrite);
      rewrite.replace(value, graph_.make(loop.encode()));
    }
    return rewrite;
  }

  void unshare_arms(Value condition) {
    const auto arm_count = [&](Value chooser) -> std::size_t {
      return graph_[chooser].is(Op::Select) ? 2 : 1;
    };
    Values choosers;
    Values arms;
    for (const Value value : region_) {
      const Node& node = graph_[value];
      if (!is_chooser(node) || node.operands[0] != condition) continue;
      choosers.push_back(value);
      for (const Value arm : node.operands_from(1).first(arm_count(value))) arms.push_back(arm);
    }
    Rewriter copy = rebuilt(with_loops(arms), [&](Value, Loop& loop, Rewriter&) {
      // A new counter makes it a new loop.
      const Value counter = graph_.fresh(Kind::Variable, Type::I64);
      loop.next = substitute(graph_, loop.next, {loop.counter}, {counter});
      loop.counter = counter;
    });
    Rewriter rewrite = rebuilt({}, [](Value, Loop&, Rewriter&) {});
    for (const Value chooser : choosers) {
      Node node = graph_[chooser];
      // A check's details are no arm, but may hold an earlier chooser.
      for (std::size_t k = 1; k != node.operands.size(); ++k)
        node.operands[k] = (k <= arm_count(chooser) ? copy : rewrite)(node.operands[k]);
      rewrite.replace(chooser, graph_.make(node));
    }
    roots_ = rewrite(roots_);
  }

  Values rebuild() {
    return rebuilt(region_, [&](Value old, Loop& loop, Rewriter& rewrite) {
      loop.guard = rewrite(predicates_.at(old));
      guard_body(loop);
    })(roots_);
  }

  /// The next state is needed only where the test holds.
  void guard_body(Loop& loop) {
    Values roots;
    for (const Value next : loop.next) {
      roots.push_back(has_loop(next) ? graph_.select(loop.test, next, loop.state[roots.size()])
                                     : next);
    }
    roots.push_back(loop.test);
    loop.next = guard_loops(graph_, std::move(roots));
    loop.test = loop.next.back();
    loop.next.pop_back();
  }

  Graph& graph_;
  Values roots_;
  Values region_;
  bool may_speculate_ = false;
  Guard always_{.predicate = graph_.boolean(true)};
  std::map<std::tuple<const Guard*, Value, bool>, Guard> branches_;
  std::deque<Guard> unions_;
  std::unordered_map<Value, Lateness> lateness_;
  std::unordered_map<Value, Value> predicates_;
};

} // namespace

Values guard_loops(Graph& graph, Values roots) { return Scope(graph, std::move(roots)).guarded(); }

} // namespace weft::compiler
