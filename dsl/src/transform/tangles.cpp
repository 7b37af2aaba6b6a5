// An array is lifted after its operands, and after the conditions of the arms that need it, as
// those make its mask. An arm is *tangled* if that cannot be: its condition needs the array in
// turn, or changes with the trips of a loop while the array is also needed outside that loop.
//
// A tangled arm gets its own copy of what it shares with other arms. What all the rows around it
// need anyway stays shared, so a copy seldom holds earlier ones.
#include "dsl/src/transform/tangles.hpp"

#include <algorithm>
#include <utility>

namespace weft::ir {
namespace {

/// A loop's state has none.
bool has_mask(const Node& node, const Nodeset& arrays) {
  return arrays.contains(&node) && node.as<Parameter>() == nullptr;
}

/// Adds the arms of `scope` that are inside a loop which some other is not inside. The array that
/// they guard is inside `own` anyway.
void add_mixed_arms(const RowDemand& demand, const Scope& scope,
                    const std::vector<const Node*>& own, std::set<std::size_t>& mixed) {
  if (scope.size() <= 1) return;
  const auto other_loops = [&](std::size_t number) {
    std::vector<const Node*> loops;
    std::ranges::set_difference(demand.arm(number).loops, own, std::back_inserter(loops));
    return loops;
  };
  const auto outermost = other_loops(
      std::ranges::min(scope, {}, [&](std::size_t number) { return other_loops(number).size(); }));
  for (std::size_t number : scope) {
    if (other_loops(number) == outermost) continue;
    // One copy serves all the arms of a trip.
    for (const Scope* around = &demand.arm(number).parent;
         around->size() == 1 && other_loops(around->front()) == other_loops(number);
         around = &demand.arm(number).parent)
      number = around->front();
    mixed.insert(number);
  }
}

/// An array's mask is made from its scope, and from those that the scope's arms are in.
std::set<std::size_t> mixed_arms(const RowCode& code, const RowDemand& demand,
                                 const Nodeset& arrays) {
  std::set<std::size_t> mixed;
  std::map<std::vector<const Node*>, std::set<std::size_t>> seen_inside;
  for (const Node* array : code.nodes()) {
    if (!has_mask(*array, arrays)) continue;
    const std::vector<const Node*> own = code.loops_of(*array);
    for (std::vector<const Scope*> pending{&demand.scope_of(*array)}; !pending.empty();) {
      const Scope& scope = *pending.back();
      pending.pop_back();
      add_mixed_arms(demand, scope, own, mixed);
      for (const std::size_t number : scope)
        if (seen_inside[own].insert(number).second) pending.push_back(&demand.arm(number).parent);
    }
  }
  return mixed;
}

/// For each arm: whether it is `outer`, or is reached through it.
std::vector<bool> arms_within(const RowDemand& demand, std::size_t outer) {
  std::vector<bool> is_within(demand.arm_count());
  is_within[outer] = true;
  for (std::size_t number = outer + 1; number != is_within.size(); ++number) {
    is_within[number] = std::ranges::any_of(
        demand.arm(number).parent, [&](std::size_t parent) -> bool { return is_within[parent]; });
  }
  return is_within;
}

void rewrite_arm(Form& owner, bool is_taken_if, Rewriter& copy) {
  const auto own = [&](auto& code) { code = copy(code); };
  std::visit(Overloaded{[&](Apply& x) { own(x.operands[is_taken_if ? 1 : 2]); },
                        [&](Loop& x) {
                          own(x.test);
                          own(x.next);
                        },
                        [&](Repeat& x) { own(x.next); },
                        [&](Branch& x) { own(is_taken_if ? x.if_true : x.if_false); },
                        [](auto&) { internal_error("this form has no arms"); }},
             owner);
}

} // namespace

LiftOrder order_lifting(const RowCode& code, const RowDemand& demand, const Handles& roots,
                        const Nodeset& arrays) {
  LiftOrder order{{}, mixed_arms(code, demand, arrays)};
  if (arrays.empty() || !order.tangled_arms.empty()) return order;

  struct Visit {
    const Node* node;
    /// The arm, of those that share work, by whose condition the walk last went.
    std::size_t via = 0;
    bool is_ready = false;
  };
  std::vector<Visit> stack;
  for (const Handle& root : roots) stack.push_back({root.get()});
  std::unordered_map<const Node*, bool> is_done;
  std::set<std::size_t> finished_arms{0};
  while (!stack.empty()) {
    const auto [node, via, is_ready] = stack.back();
    stack.pop_back();
    const Scope scope = has_mask(*node, arrays) ? demand.scope_of(*node) : Scope();
    if (is_ready) {
      if (arrays.contains(node)) order.arrays.push_back(node);
      finished_arms.insert(scope.begin(), scope.end());
      is_done[node] = true;
      continue;
    }
    if (!code.is_inside(*node)) continue;
    if (const auto [known, is_new] = is_done.try_emplace(node, false); !is_new) {
      if (!known->second) order.tangled_arms.insert(via);
      continue;
    }
    stack.push_back({node, via, true});
    for_each_input(*node, [&, by = via](const Node& input) { stack.push_back({&input, by}); });
    if (const auto* loop = node->as<Repeat>())
      for (const ArrayExpr& state : loop->state) stack.push_back({state.get(), via});
    // An arm that has the array to itself would gain nothing from a copy.
    bool is_shared = false;
    for (std::set arms(scope.begin(), scope.end()); !arms.empty();) {
      is_shared |= arms.size() > 1;
      const std::size_t number = arms.extract(std::prev(arms.end())).value();
      if (finished_arms.contains(number)) continue;
      const Arm& arm = demand.arm(number);
      stack.push_back({arm.condition.get(), is_shared || via == 0 ? number : via});
      arms.insert(arm.parent.begin(), arm.parent.end());
    }
  }
  return order;
}

Handles
with_own_work(const RowCode& code, const RowDemand& demand, const Handles& roots,
              const std::set<std::size_t>& arms,
              const std::function<void(const Node& original, const Handle& copy)>& on_copy) {
  // Of the original that each copy stands for. The copies are held, as they are known by address.
  std::unordered_map<const Node*, const Scope*> scopes;
  Handles held;
  const auto note = [&](const Handle& copy, const Scope* scope) {
    if (scope != nullptr && copy->as<Parameter>() == nullptr) scopes[copy.get()] = scope;
    return held.emplace_back(copy);
  };
  const auto scope_of = [&](const Node& copy) {
    const auto found = scopes.find(&copy);
    return found != scopes.end() ? found->second : nullptr;
  };

  std::map<std::size_t, Rewriter> copiers;
  std::multimap<const Node*, std::size_t> owned;
  for (const std::size_t arm : arms) {
    const auto is_needed_by_arm = [&, is_within = arms_within(demand, arm)](const Node& copy) {
      const Scope* scope = scope_of(copy);
      return scope != nullptr &&
             std::ranges::any_of(*scope, [&](std::size_t each) -> bool { return is_within[each]; });
    };
    copiers.try_emplace(arm, is_needed_by_arm, [&](const Node& copy, const Handle& own) {
      on_copy(copy, own);
      return note(own, scope_of(copy));
    });
    for (const Node* owner : demand.arm(arm).owners) owned.emplace(owner, arm);
  }

  const auto rule = [&](const Node& original, Handle copy) {
    held.push_back(copy);
    for (auto [each, end] = owned.equal_range(&original); each != end; ++each) {
      Form form = copy->form;
      rewrite_arm(form, demand.arm(each->second).is_taken_if, copiers.at(each->second));
      copy = held.emplace_back(with_form(*copy, std::move(form)));
    }
    on_copy(original, copy);
    return note(copy, demand.find_scope(original));
  };
  Rewriter rewriter([&](const Node& node) { return code.is_copied(node); }, rule);
  Handles copies;
  for (const Handle& root : roots) copies.push_back(rewriter(root));
  return copies;
}

} // namespace weft::ir
