// Each node gets a condition that says whether evaluating it needs any of the variables. A select
// asks its condition first, and then the arm that it chooses. A loop or a fold becomes a search
// that stops at the first step that needs one. Nothing before then has used them, so they can be
// zero.
#include "dsl/src/transform/step_demand.hpp"

#include <map>
#include <ranges>
#include <set>

#include "dsl/src/ir/walk.hpp"
#include "dsl/src/transform/conditions.hpp"

namespace weft::ir {

using namespace detail;

namespace {

bool has_work(const Exprs& code) { return finds_in_code(code, repeats); }

class Demand {
public:
  Demand(const Exprs& variables, const Exprs& roots) {
    const auto descend = [&](const Node& node, const NodeVisitor& go_to) {
      if (depends_on_any(node, variables)) for_each_input(node, go_to);
    };
    for (const Node* node : post_order(nodes_of(roots), descend))
      if (depends_on_any(*node, variables))
        needs_[node] = node->as<Variable>() != nullptr ? always() : found_for(*node);
  }

  [[nodiscard]] Expr of(const Exprs& code) const {
    Expr any = never();
    for (const Expr& each : code) any = either(any, of(each));
    return any;
  }

  [[nodiscard]] bool has_search() const { return has_search_; }

private:
  [[nodiscard]] Expr of(const Handle& code) const {
    const auto known = needs_.find(code.get());
    return known != needs_.end() ? known->second : never();
  }

  Expr found_for(const Node& node) {
    if (repeats(node)) {
      const Steps steps(node);
      return either(of(steps.before), in_some_step(steps));
    }
    if (const auto* check = node.as<Require>())
      return either(of(check->holds), choice(check->holds, of(check->value), of(check->details)));
    if (const auto* apply = node.as<Apply>(); apply != nullptr && apply->op == Op::Select) {
      const Exprs& operands = apply->operands;
      // Each kernel takes a shortcut or not for itself, so the long way may always be needed.
      const auto* hint = operands[0]->as<Apply>();
      if (hint != nullptr && hint->op == Op::Shortcut) {
        return either(of(operands[0]),
                      either(of(operands[2]), choice(hint->operands[0], of(operands[1]), never())));
      }
      return either(of(operands[0]), choice(operands[0], of(operands[1]), of(operands[2])));
    }
    ensure(!node.is_array(), "only folds lead to work");
    Expr any = never();
    for_each_input(node, [&](const Node& input) { any = either(any, of(Handle(&input))); });
    return any;
  }

  Expr in_some_step(const Steps& steps) {
    const Exprs own = joined(steps.state, {steps.counter});
    const Expr in_test = of(steps.test);
    const Expr in_body = of(steps.body);
    const Expr in_step = either(in_test, choice(steps.test, in_body, never()));
    if (!depends_on_any(*in_step, own)) return choice(steps.first < steps.limit, in_step, never());

    // If the test alone differs between steps, the first one decides.
    const bool goes_on = depends_on_any(*in_test, own) || depends_on_any(*in_body, own);
    has_search_ |= goes_on || has_work({steps.test});
    const Expr found = variables({Type::Bool}).front();
    // It takes the state along even if that has no say, so that it stops where the loop would fail.
    Loop search{
        steps.counter,
        steps.first,
        goes_on ? steps.limit : pick(steps.first < steps.limit, steps.first + 1, steps.first),
        joined({found}, steps.state),
        joined({never()}, steps.initial),
        !found && either(in_test, steps.test),
        joined({in_step}, goes_on && !steps.state.empty() ? select(in_step, steps.state, steps.body)
                                                          : steps.state)};
    const Signature signature = signature_of(search.state);
    const Expr loop = make_scalar(signature, std::move(search));
    const Expr fresh = Rewriter([&](const Node& node) { return &node == loop.get(); }, {})(loop);
    return make_scalar(Type::Bool, Project{fresh, 0});
  }

  std::unordered_map<const Node*, Expr> needs_;
  bool has_search_ = false;
};

} // namespace

Exprs fixed_work(const Exprs& roots, const NodeTest& is_fixed) {
  Exprs found;
  bool can_follow = true;
  walk_code(roots, [&](const Node& node) {
    if (node.is_array() || !is_fixed(node)) {
      const auto* fold = node.as<Fold>();
      can_follow &= fold == nullptr || !has_work(fold->combine.result);
      return true;
    }
    if (has_work({Expr(&node)})) found.emplace_back(&node);
    return false;
  });
  return can_follow ? found : Exprs{};
}

std::vector<Exprs> needed_together(const Exprs& values, const Node& root,
                                   const NodeTest& is_fixed) {
  // A place is an arm or a step, inside some others. Each node is evaluated in any of its places.
  using Places = std::set<std::size_t>;
  std::map<std::tuple<Places, const Node*, bool>, std::size_t> numbers;
  std::unordered_map<const Node*, Places> places{{&root, {0}}};
  const std::vector<const Node*> code = code_of({Expr(&root)});
  for (const Node* node : std::views::reverse(code)) {
    if (is_fixed(*node) || !places.contains(node)) continue;
    const Places own = places.at(node);
    const auto pass_on = [&](const Node& input) { places[&input].insert(own.begin(), own.end()); };
    const auto guard = [&](const Exprs& inputs, const Node& decider, bool side) {
      const auto place = numbers.try_emplace({own, &decider, side}, numbers.size() + 1).first;
      for (const Expr& input : inputs) places[input.get()].insert(place->second);
    };
    const auto* apply = node->as<Apply>();
    if (apply != nullptr && apply->op == Op::Select) {
      pass_on(*apply->operands[0]);
      guard({apply->operands[1]}, *apply->operands[0], true);
      guard({apply->operands[2]}, *apply->operands[0], false);
    } else if (const auto* check = node->as<Require>()) {
      pass_on(*check->holds);
      guard({check->value}, *node, true);
      guard(check->details, *node, false);
    } else if (repeats(*node)) {
      const Steps steps(*node);
      for (const Expr& input : steps.before) pass_on(*input);
      guard(steps.body, *node, true);
      guard({steps.test}, *node, false);
    } else {
      for_each_input(*node, pass_on);
    }
  }
  std::vector<Exprs> groups;
  for (const Expr& value : values) {
    const auto same = std::ranges::find_if(groups, [&](const Exprs& group) {
      return places.at(group.front().get()) == places.at(value.get());
    });
    (same != groups.end() ? *same : groups.emplace_back()).push_back(value);
  }
  return groups;
}

Need need_for(const Exprs& variables, const Exprs& roots) {
  const Demand demand(variables, roots);
  return {substitute({demand.of(roots)}, variables, zeros(types_of(variables))).front(),
          demand.has_search()};
}

} // namespace weft::ir
