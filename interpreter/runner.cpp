// A walk on an explicit stack makes nodes ready: an array by computing it, and scalar code by
// making ready all that it may read. A node stays ready until a loop's state under it changes.
//
// An array that depends on a variable is *lazy*. To make it ready is only to make ready what it
// reads from outside; it is computed when scalar code reads it, for the variable's value then.
#include "interpreter/runner.hpp"

#include <algorithm>
#include <optional>
#include <ranges>
#include <unordered_set>
#include <utility>

#include <weft/profile.hpp>

#include "dsl/src/memory/buffer.hpp"
#include "dsl/src/run/stopwatch.hpp"
#include "dsl/src/run/watch.hpp"
#include "interpreter/arrays.hpp"
#include "interpreter/describe.hpp"
#include "interpreter/evaluator.hpp"

namespace weft::interpreter {
namespace {

using Arrays = std::vector<ir::StoragePtr>;

class Runner {
public:
  Runner(const ir::Program& program, const ir::Bindings& bindings, const ir::Request& request,
         Counters& counters)
      : program_(program), request_(request),
        scalars_(program, bindings, [this](const ir::Node& array) { make(array); }),
        counters_(counters), states_(program.nodes().size()) {
    for (const ir::Node* node : program.nodes()) {
      ir::for_each_operand(*node, [&](const ir::Node& operand) { ++state_of(operand).users; });
      for (const ir::Node* variable : node->free) state_of(*variable).ready_at = now_;
    }
    for (const ir::ArrayExpr& result : program.results()) ++state_of(*result).users;
    // A loop comes after its state, and before the loops that it is in.
    for (const ir::Node* node : std::views::reverse(program.nodes())) {
      const auto is_lazy_state = [&](const ir::Node* variable) { return is_lazy(*variable); };
      state_of(*node).is_lazy |= node->is_nested || std::ranges::any_of(node->free, is_lazy_state);
      if (const auto* loop = node->as<ir::Repeat>())
        for (const ir::ArrayExpr& state : loop->state) state_of(*state).is_lazy = is_lazy(*node);
    }
  }

  Arrays run() {
    for (const ir::ArrayExpr& result : program_.results()) make(*result);
    return arrays_of(program_.results());
  }

private:
  using Time = std::uint64_t;
  static constexpr Time never = 0;

  struct State {
    Time ready_at = never;
    std::int64_t users = 0; ///< The references from results, and from nodes not yet retired.
    bool is_retired = false;
    bool is_lazy = false;
    bool is_looping = false;
    std::int64_t trips = 0;
    std::optional<std::size_t> profile_row;
    Arrays parts;
    std::vector<Arrays> rows; ///< Of each result of a `Vmap`, so far.
    std::optional<std::vector<const ir::Node*>> lazy_operands;
  };

  struct Goal {
    const ir::Node* node;
    bool computes; ///< Otherwise the node is only made ready.
  };

  bool is_lazy(const ir::Node& node) { return state_of(node).is_lazy; }

  void make(const ir::Node& array) {
    const std::size_t waiting = pending_.size();
    for (pending_.push_back({&array, true}); pending_.size() != waiting;) {
      const Goal goal = pending_.back();
      const ir::Node& node = *goal.node;
      const auto step = [&](const auto& form) { return this->step(node, form); };
      if (is_reached(goal)) {
        pending_.pop_back();
      } else if (!goal.computes) {
        if (have_operands(node)) state_of(node).ready_at = now_;
      } else if (std::visit(step, node.form)) {
        scalars_.set_made(node);
        if (!node.is_nested && !may_run_again(node)) retire(node);
      }
    }
  }

  State& state_of(const ir::Node& node) { return states_[program_.number(node)]; }

  bool is_reached(Goal goal) {
    const ir::Node& node = *goal.node;
    if (goal.computes) return scalars_.is_made(node);
    const Time ready_at = state_of(node).ready_at;
    const auto is_older = [&](const ir::Node* free) {
      return state_of(*free).ready_at <= ready_at;
    };
    return ready_at != never && std::ranges::all_of(node.free, is_older);
  }

  /// Whether it is reached. If not it is pushed, to be reached first.
  bool have(Goal goal) {
    if (is_reached(goal)) return true;
    pending_.push_back(goal);
    return false;
  }

  bool have(const ir::Node& node) { return have({&node, node.is_array()}); }

  bool have(const ir::ArrayExprs& arrays) {
    const std::size_t depth = pending_.size();
    for (const ir::ArrayExpr& array : std::views::reverse(arrays)) have(*array);
    return pending_.size() == depth;
  }

  /// What may never be needed is left until it is: an arm, a trip or a row.
  bool have_operands(const ir::Node& node) {
    const auto depth = std::ssize(pending_);
    const auto reach = [&](const ir::Node& operand) {
      have({&operand, operand.is_array() && !is_lazy(operand)});
    };
    if (const auto* branch = node.as<ir::Branch>()) {
      reach(*branch->condition);
    } else if (const auto* loop = node.as<ir::Repeat>()) {
      for (const ir::ArrayExpr& initial : loop->initial) reach(*initial);
    } else if (const auto* vmap = node.as<ir::Vmap>()) {
      for (const ir::ArrayExpr& argument : vmap->arguments) reach(*argument);
    } else {
      ir::for_each_operand(node, reach);
    }
    std::reverse(pending_.begin() + depth, pending_.end());
    return std::ssize(pending_) == depth;
  }

  /// The lazy arrays that an operation reads under no condition, and that do not change while it
  /// runs. They are computed before it, so that a chain of them does not recurse.
  const std::vector<const ir::Node*>& lazy_operands_of(const ir::Node& operation) {
    auto& found = state_of(operation).lazy_operands;
    if (found) return *found;
    found.emplace();
    std::unordered_set<const ir::Node*> seen;
    std::vector<const ir::Node*> stack;
    const auto reach = [&](const ir::Node& node) {
      if (is_lazy(node) && seen.insert(&node).second) stack.push_back(&node);
    };
    operation.is_array() ? ir::for_each_operand(operation, reach) : reach(operation);
    while (!stack.empty()) {
      const ir::Node& node = *stack.back();
      stack.pop_back();
      const auto* apply = node.as<ir::Apply>();
      if (node.is_array() && scalars_.is_stored(node)) {
        if (std::ranges::includes(operation.free, node.free)) found->push_back(&node);
      } else if (apply != nullptr && apply->op == ir::Op::Select) {
        reach(*apply->operands.front());
      } else if (node.as<ir::Loop>() == nullptr) {
        ir::for_each_operand(node, reach);
      }
    }
    return *found;
  }

  /// For an operation, or for a condition.
  bool have_lazy_operands(const ir::Node& node) {
    return std::ranges::all_of(std::views::reverse(lazy_operands_of(node)),
                               [&](const ir::Node* operand) { return have(*operand); });
  }

  // Each returns whether the node is now ready. If not, it is called again after what it pushed.

  bool step(const ir::Node& node, const auto& /*form*/) { return step_strictly(node); }

  bool step(const ir::Node& node, const ir::Part& part) {
    if (!have(*part.whole)) return false;
    scalars_.storage_of(node) = state_of(*part.whole).parts[static_cast<std::size_t>(part.number)];
    return true;
  }

  bool step(const ir::Node& node, const ir::Foreign& foreign) {
    if (!have(*foreign.fallback)) return false;
    scalars_.storage_of(node) = scalars_.storage_of(*foreign.fallback);
    return true;
  }

  bool step(const ir::Node& node, const ir::Branch& branch) {
    if (!have(*branch.condition) || !have_lazy_operands(*branch.condition)) return false;
    const ir::ArrayExprs& arm = holds(node, branch.condition) ? branch.if_true : branch.if_false;
    if (!have(arm)) return false;
    state_of(node).parts = arrays_of(arm);
    return true;
  }

  bool step(const ir::Node& node, const ir::Repeat& repeat) {
    State& loop = state_of(node);
    if (!have(repeat.initial)) return false;
    if (!std::exchange(loop.is_looping, true)) bind(repeat.state, arrays_of(repeat.initial));
    if (!have(*repeat.test)) return false;
    if (holds(node, repeat.test)) {
      if (!have(repeat.next)) return false;
      bind(repeat.state, arrays_of(repeat.next));
      ++loop.trips;
      if (request_.options != nullptr && ir::is_watched(*request_.options, loop.trips, false))
        ir::after_trip(*request_.options, loop.trips, ir::attribute(node.origin));
      return false;
    }
    loop.is_looping = false;
    loop.trips = 0;
    loop.parts = arrays_of(repeat.state);
    return true;
  }

  bool step(const ir::Node& node, const ir::Vmap& vmap) {
    State& state = state_of(node);
    if (!have(vmap.arguments) || !have(*vmap.rows.extents.front())) return false;
    scalars_.enter(node.origin);
    state.rows.resize(vmap.results.size());
    for (const std::int64_t count = scalars_.coordinates(vmap.rows.extents).front();
         state.trips != count; ++state.trips) {
      scalars_.bind(vmap.rows.index, Coordinates{state.trips});
      for (const ir::Vmap::Result& result : vmap.results)
        if (!have(*result.row)) return false;
      for (std::size_t k = 0; k != vmap.results.size(); ++k)
        state.rows[k].push_back(scalars_.storage_of(*vmap.results[k].row));
    }
    state.parts.clear();
    for (const auto& [row, extents, is_uniform] : vmap.results) {
      const Arrays& rows = state.rows[state.parts.size()];
      state.parts.push_back(stack_arrays(
          node, row->signature, rows, rows.empty() ? scalars_.coordinates(extents) : Coordinates(),
          counters_.bytes_in_use));
    }
    state.rows.clear();
    state.trips = 0;
    return true;
  }

  bool step_strictly(const ir::Node& node) {
    if (!have_operands(node)) return false;
    if (!is_operation(node)) return true;
    if (!have_lazy_operands(node)) return false;
    ++counters_.operations_run;
    const ir::Stopwatch stopwatch;
    if (has_parts(node)) {
      state_of(node).parts = compute_parts(node, scalars_, counters_.bytes_in_use);
    } else {
      scalars_.storage_of(node) = compute_array(node, scalars_, counters_.bytes_in_use);
    }
    if (request_.profile != nullptr) add_to_profile(node, stopwatch.seconds());
    return true;
  }

  void add_to_profile(const ir::Node& operation, double seconds) {
    std::vector<KernelProfile>& rows = request_.profile->kernels;
    State& state = state_of(operation);
    if (!state.profile_row) {
      const auto [name, place] = ir::attribute(operation.origin);
      state.profile_row = rows.size();
      rows.push_back({'%' + std::to_string(program_.number(operation)) + " = " + name +
                      (place.empty() ? "" : " at " + place)});
    }
    Arrays touched = has_parts(operation) ? state.parts : Arrays{scalars_.storage_of(operation)};
    for (const std::uint32_t source : sources_of(program_, operation))
      touched.push_back(scalars_.storage_of(*program_.nodes()[source]));
    KernelProfile& row = rows[*state.profile_row];
    row.launches += 1;
    row.seconds += seconds;
    std::erase(touched, nullptr); // An array under a condition may not have been made.
    for (const ir::StoragePtr& array : touched)
      for (const auto& leaf : array->leaves) row.bytes += static_cast<std::int64_t>(leaf->bytes());
  }

  bool holds(const ir::Node& control, const ir::Expr& condition) {
    scalars_.enter(control.origin);
    return scalars_.holds(condition);
  }

  Arrays arrays_of(const ir::ArrayExprs& exprs) {
    Arrays arrays;
    for (const ir::ArrayExpr& expr : exprs) arrays.push_back(scalars_.storage_of(*expr));
    return arrays;
  }

  void bind(const ir::ArrayExprs& state, const Arrays& arrays) {
    ++now_;
    for (std::size_t k = 0; k != state.size(); ++k) {
      scalars_.bind(state[k], arrays[k]);
      state_of(*state[k]).ready_at = now_;
    }
  }

  /// Whether it depends on a loop's state. Each trip then replaces what the one before computed.
  [[nodiscard]] bool may_run_again(const ir::Node& array) const {
    return std::ranges::any_of(array.free, [&](const ir::Node* parameter) {
      return program_.number(*parameter) >= program_.parameters().size();
    });
  }

  /// The node will not run again, so the arrays that only it needed are freed.
  void retire(const ir::Node& finished) {
    std::vector<const ir::Node*> unneeded{&finished};
    while (!unneeded.empty()) {
      const ir::Node& node = *unneeded.back();
      unneeded.pop_back();
      if (std::exchange(state_of(node).is_retired, true)) continue;
      ir::for_each_operand(node, [&](const ir::Node& operand) {
        if (--state_of(operand).users != 0) return;
        scalars_.storage_of(operand).reset();
        state_of(operand).parts.clear();
        unneeded.push_back(&operand);
      });
    }
  }

  const ir::Program& program_;
  const ir::Request& request_;
  Evaluator scalars_;
  Counters& counters_;
  std::vector<State> states_;
  std::vector<Goal> pending_;
  Time now_ = never + 1;
};

} // namespace

std::vector<ir::StoragePtr> compute_results(const ir::Program& program,
                                            const ir::Bindings& bindings,
                                            const ir::Request& request, Counters& counters) {
  if (request.options != nullptr) ir::check_at_start(*request.options);
  return Runner(program, bindings, request, counters).run();
}

} // namespace weft::interpreter
