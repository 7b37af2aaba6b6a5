// A kernel computes a value that depends on no index again for each strip. Two kinds of such values
// are stored instead, by a stage of one element that runs first:
//
//   a loop        which could take any time
//   a recurrence  which stage after stage extends, so that each would repeat all the steps before
//
// A loop is run only if some element needs it. Where that depends on the element, a fold finds out
// first. Any other value is always computed. If it can fail, its failure is stored with it, and
// counts only where the value is used.
#include <algorithm>
#include <set>
#include <unordered_set>

#include "compiler/graph/strict.hpp"
#include "compiler/graph/walk.hpp"
#include "compiler/passes.hpp"
#include "compiler/plan/scoped_map.hpp"

namespace weft::compiler {
namespace {

/// A value is a recurrence if this many earlier stages each added a part of it.
constexpr std::size_t shortest_recurrence = 3;

class Hoister {
public:
  explicit Hoister(Plan& plan) : plan_(plan), graph_(plan.graph) {}

  void hoist() && {
    for (Step& step : plan_.steps) {
      if (closes_scope(step)) stored_.close_scope();
      if (opens_scope(step)) stored_.open_scope();
      if (auto* stage = std::get_if<Stage>(&step)) {
        hoist_from(*stage, *functions_in(stage->body).front());
        if (auto* recur = std::get_if<Recur>(&stage->body))
          hoist_from(*stage, recur->passes.front().step);
      }
      steps_.push_back(std::move(step));
    }
    plan_.steps = std::move(steps_);
  }

private:
  /// A value that has been stored, and that is right wherever `guard` holds.
  struct Stored {
    Value load;
    Value guard;
  };
  /// For each value, when an element needs it.
  using Needs = std::map<Value, Value>;

  /// `element` is called at each of the stage's positions.
  void hoist_from(const Stage& stage, Function& element) {
    Values extents;
    for (const Dimension& dimension : dimensions_of(stage.body))
      extents.push_back(dimension.extent);
    const Value size = graph_.product(extents);
    const Value is_nonempty = graph_.apply(Op::Lt, graph_.index(0), size);
    const auto is_stored = [&](Value value) {
      const Stored* stored = stored_.find(value);
      return stored != nullptr &&
             (stored->guard == is_nonempty || graph_.integer(stored->guard) == 1);
    };
    const auto is_computed = [&](Value value) {
      return !graph_.traits(value).is_host && !is_stored(value);
    };
    const auto with_loads = [&] {
      return Rewriter(graph_, graph_, [&](Value old) -> std::optional<Value> {
        if (is_computed(old)) return std::nullopt;
        return is_stored(old) ? stored_.find(old)->load : old;
      });
    };

    const Values values = cone(graph_, element.outputs(), LoopBodies::Skip, is_computed);
    const Values chosen = choose(stage, element, values, is_computed, graph_.integer(size) == 1);
    if (chosen.empty() && stored_.is_empty()) return;
    const Needs needs = chosen.empty() ? Needs() : find_needs(element, values);
    Rewriter earlier = with_loads();
    Rewriter rewrite = with_loads();
    Map scalars{Dimension::over(graph_, {})};
    std::vector<std::pair<Value, Stored>> added;
    for (const Value value : chosen) {
      const Value need = needs.at(value);
      Stored stored{value, graph_.boolean(true)};
      if (!graph_.traits(value).has_loop) {
        stored.load = store_with_failure(stage, scalars, earlier(value));
      } else if (graph_.traits(need).has_loop || uses_parameters(element, need)) {
        continue; // A fold would run that loop at each element, or could not tell the need.
      } else {
        stored.guard = graph_.integer(need) == 1 ? is_nonempty
                                                 : whether_any(stage, is_nonempty, earlier(need));
        const Value zero = graph_.constant(graph_.type(value), 0);
        stored.load = store(stage, scalars.element, scalars.positions.index,
                            graph_.select(stored.guard, earlier(value), zero));
      }
      rewrite.replace(value, stored.load);
      added.emplace_back(value, stored);
    }
    if (!added.empty()) steps_.emplace_back(Stage{std::move(scalars), {stage.label.root}});
    element.replace_values(rewrite);
    for (const auto& [value, stored] : added) stored_.set(value, stored);
  }

  [[nodiscard]] bool uses_parameters(const Function& function, Value value) const {
    const Values used = device_cone(graph_, {&value, 1}, LoopBodies::Enter);
    return std::ranges::find_first_of(used, function.parameters) != used.end();
  }

  /// Among `values`, the outermost loops and recurrences that depend on no index.
  Values choose(const Stage& stage, const Function& element, const Values& values,
                const std::function<bool(Value)>& is_computed, bool is_single) {
    const Values indices = joined(indices_of(stage.body), element.parameters);
    std::unordered_set<Value> varying(indices.begin(), indices.end());
    const auto is_varying = [&](Value value) { return varying.contains(value); };
    for (const Value value : cone(graph_, element.outputs(), LoopBodies::Enter, is_computed))
      if (std::ranges::any_of(graph_[value].operands, is_varying)) varying.insert(value);

    std::set<const Stage*> authors;
    for (const Value value : values) {
      if (is_varying(value) || graph_[value].kind != Kind::Apply) continue;
      const auto [author, is_new] = authors_.try_emplace(value, &stage);
      if (!is_new) authors.insert(author->second);
    }
    const auto is_wanted = [&](Value value) {
      if (!is_computed(value) || is_varying(value)) return false;
      if (graph_.traits(value).has_loop && !is_single) return true;
      const auto author = authors_.find(value);
      return authors.size() >= shortest_recurrence && author != authors_.end() &&
             author->second != &stage;
    };

    Values chosen;
    std::unordered_set<Value> seen;
    for (Values pending = element.outputs(); !pending.empty();) {
      const Value value = take_last(pending);
      if (!is_computed(value) || !seen.insert(value).second) continue;
      const auto operands = operands_outside_loop(graph_[value]);
      if (is_wanted(value)) {
        chosen.push_back(value);
      } else {
        pending.insert(pending.end(), operands.begin(), operands.end());
      }
    }
    return chosen;
  }

  /// A loop's body may use a value whatever guards its other uses, and on trips that cannot be
  /// foreseen. So the need of such a value is taken to involve that loop.
  Needs find_needs(const Function& element, const Values& values) {
    Needs needs;
    const auto add = [&](Value value, Value need) {
      const auto [known, is_new] = needs.try_emplace(value, need);
      if (is_new || known->second == need || graph_.integer(known->second) == 1) return;
      known->second = graph_.integer(need) == 1 ? need : graph_.either(known->second, need);
    };
    for (const Value output : element.outputs()) add(output, graph_.boolean(true));
    for (auto value = values.rbegin(); value != values.rend(); ++value) {
      const GraphNode& node = graph_[*value];
      const Value need = needs.at(*value);
      const auto operands = operands_outside_loop(node);
      if (node.kind == Kind::Loop) {
        const Value unforeseen = graph_.project(*value, LoopOperands::decode(node).state.size());
        for (const Value used : cone(graph_, node.operands_from(operands.size()), LoopBodies::Enter,
                                     [&](Value each) { return graph_.traits(each).has_loop; }))
          add(used, unforeseen);
      }
      for (std::size_t k = 0; k != operands.size(); ++k)
        add(operands[k],
            is_arm(node, k) ? graph_.both(need, k == 1 ? operands[0] : graph_.negation(operands[0]))
                            : need);
    }
    return needs;
  }

  /// Adds a stage that finds whether `condition` holds at any index of another, and returns that.
  Value whether_any(const Stage& stage, Value is_nonempty, Value condition) {
    const Values used = device_cone(graph_, {&condition, 1}, LoopBodies::Enter);
    Values indices;
    Values shape;
    for (const Dimension& dimension : dimensions_of(stage.body)) {
      if (!std::ranges::binary_search(used, dimension.index)) continue;
      indices.push_back(dimension.index);
      shape.push_back(dimension.extent);
    }
    // If another dimension is empty, what the condition reads may not exist.
    const Value size = graph_.select(is_nonempty, graph_.product(shape), graph_.index(0));
    Fold fold{Dimension::over(graph_, {}), Dimension::over(graph_, {size})};
    fold.element.results =
        substitute(graph_, {condition}, indices, graph_.unravel(fold.columns.index, shape));
    fold.combine = combine_by(graph_, Op::Or, Type::Bool);
    fold.finish.parameters = {graph_.variable(Type::Bool)};
    const Value found = graph_.both(graph_.apply(Op::Lt, graph_.index(0), fold.columns.extent),
                                    fold.finish.parameters.front());
    const Value load = store(stage, fold.finish, fold.rows.index, found);
    steps_.emplace_back(Stage{std::move(fold), {stage.label.root}});
    return load;
  }

  /// Returns what reads the value back, and fails if the value did.
  Value store_with_failure(const Stage& stage, Map& scalars, Value value) {
    const auto stored = [&](Value part) {
      return graph_[part].kind == Kind::Constant
                 ? part
                 : store(stage, scalars.element, scalars.positions.index, part);
    };
    Function strict{.results = {value}};
    make_strict(graph_, strict);
    const Value load = stored(strict.results.front());
    if (!strict.failure) return load;
    Failure failure = *strict.failure;
    failure.failed = stored(failure.failed);
    failure.site = stored(failure.site);
    for (Value& detail : failure.details) detail = stored(detail);
    return with_failure(graph_, load, failure);
  }

  /// Makes `function` store a scalar for `stage`, and returns a load of it.
  Value store(const Stage& stage, Function& function, Value offset, Value value) {
    const BufferId buffer = plan_.add_buffer(graph_.type(value), graph_.index(1));
    plan_.buffers.back().maker = stage.label.root;
    plan_.buffers.back().reason = "it depends on no index";
    function.stores.push_back({buffer, offset, value, graph_.boolean(true)});
    return graph_.load(graph_.type(value), buffer, graph_.index(0), graph_.boolean(true));
  }

  Plan& plan_;
  Graph& graph_;
  Steps steps_;
  ScopedMap<Value, Stored> stored_;
  std::unordered_map<Value, const Stage*> authors_; ///< The first stage that computed each.
};

} // namespace

void hoist_scalars(Plan& plan) { Hoister(plan).hoist(); }

} // namespace weft::compiler
