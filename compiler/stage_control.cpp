// Branches and loops over arrays. Their results and their state are buffers with extents that
// are symbols, and an `Assign` points them at what an arm or a trip has made: nothing is copied.
//
// Integer scalars in a loop's state stay on the host if the host can compute their next value, so
// a counted loop only queues kernels, and never waits for one.
#include <algorithm>

#include "compiler/stager.hpp"

namespace weft::compiler {
namespace {

using Role = Block::Role;

bool is_integer_scalar(const ir::Node& node) {
  return node.signature.rank <= 0 && std::ranges::none_of(node.signature.leaves, ir::is_float);
}

/// Whether a rank-0 array is integer arithmetic on arrays for which `is_on_host` holds.
bool host_can_compute(const ir::Node& array,
                      const std::function<bool(const ir::Node&)>& is_on_host) {
  std::unordered_set<const ir::Node*> seen;
  for (std::vector<const ir::Node*> pending{&array}; !pending.empty();) {
    const ir::Node& node = *pending.back();
    pending.pop_back();
    if (!seen.insert(&node).second || node.as<ir::ExtentOf>() != nullptr) continue;
    if (!is_integer_scalar(node) || node.as<ir::Loop>() != nullptr) return false;
    if (node.is_array() && node.as<ir::Generate>() == nullptr) {
      if (!is_on_host(node)) return false;
      continue;
    }
    ir::for_each_operand(node, [&](const ir::Node& operand) { pending.push_back(&operand); });
  }
  return true;
}

ir::Exprs only_element(const ir::ArrayExpr& scalar) { return detail::element_in({}, scalar); }

} // namespace

/// The steps that `stage_steps` adds. What they compute and learn is forgotten afterwards.
Steps Stager::staged_apart(const std::function<void()>& stage_steps) {
  Steps outer = std::exchange(plan_.steps, {});
  const Known known = known_;
  const Lowering::Scope scope(lowering_);
  stage_steps();
  known_ = known;
  return std::exchange(plan_.steps, std::move(outer));
}

void Stager::assign(Assign& step, const StoredArray& destination, const ir::Node& source) const {
  const StoredArray& stored = lowering_.stored(source);
  for (std::size_t leaf = 0; leaf != stored.leaves.size(); ++leaf)
    step.buffers.push_back({destination.leaves[leaf], stored.leaves[leaf]});
  for (std::size_t axis = 0; axis != stored.extents.size(); ++axis)
    step.symbols.push_back({destination.extents[axis], stored.extents[axis]});
}

void Stager::stage(const ir::Node& array, const ir::Branch& form) {
  const Block& outer = *block_;
  const Value condition = on_host(array, {form.condition}).front();
  std::vector<StoredArray> results;
  for (const ir::ArrayExpr& model : form.if_true)
    results.push_back(allocate_with_unknown_extents(*model));
  const auto arm = [&](Role role, const ir::ArrayExprs& arrays) {
    return staged_apart([&] {
      stage_block(blocks_.inner(outer, array, role));
      Assign step;
      for (std::size_t k = 0; k != arrays.size(); ++k) assign(step, results[k], *arrays[k]);
      plan_.steps.emplace_back(std::move(step));
    });
  };
  Branch branch{condition, arm(Role::IfTrue, form.if_true), arm(Role::IfFalse, form.if_false)};
  plan_.steps.emplace_back(std::move(branch));
  parts_[&array] = std::move(results);
}

/// The greatest set of the state's arrays whose next values need only each other and the host's.
std::vector<bool> Stager::find_host_state(const ir::Repeat& form) const {
  std::vector<bool> is_host(form.state.size(), true);
  const auto is_on_host = [&](const ir::Node& node) -> bool {
    const auto own = std::ranges::find(form.state, &node, &ir::Handle::get);
    return own != form.state.end() ? is_host[own - form.state.begin()] : lowering_.is_on_host(node);
  };
  for (bool has_changed = true; std::exchange(has_changed, false);) {
    for (std::size_t k = 0; k != is_host.size(); ++k) {
      if (!is_host[k] || host_can_compute(*form.next[k], is_on_host)) continue;
      is_host[k] = false;
      has_changed = true;
    }
  }
  return is_host;
}

void Stager::stage(const ir::Node& array, const ir::Repeat& form) {
  const Block& test = blocks_.inner(*block_, array, Role::Test);
  const Block& first_trip = blocks_.inner(test, array, Role::FirstTrip);
  const std::vector<bool> is_host = find_host_state(form);
  std::vector<StoredArray> state;
  for (const ir::ArrayExpr& model : form.state) {
    state.push_back(allocate_with_unknown_extents(*model));
    if (!is_host[state.size() - 1]) continue;
    for (const Type type : model->signature.leaves)
      state.back().on_host.push_back(graph_.fresh(Kind::Symbol, type));
  }
  const auto assign_state = [&](const ir::ArrayExprs& sources) {
    Assign step;
    for (std::size_t k = 0; k != state.size(); ++k) {
      if (!is_host[k]) {
        assign(step, state[k], *sources[k]);
        continue;
      }
      const Values leaves = on_host(array, temporaries_.emplace_back(only_element(sources[k])));
      for (std::size_t leaf = 0; leaf != leaves.size(); ++leaf)
        step.symbols.push_back({state[k].on_host[leaf], leaves[leaf]});
    }
    plan_.steps.emplace_back(std::move(step));
  };
  // Whatever wants a host scalar as an array gets this copy. Usually nothing does, and it goes.
  const auto with_buffers = [&] {
    std::vector<StoredArray> arrays = state;
    for (StoredArray& each : arrays) {
      if (!each.on_host.empty())
        each.leaves = store_scalar(array, each.on_host, "it leaves the host").leaves;
    }
    return arrays;
  };

  assign_state(form.initial);
  Repeat repeat;
  repeat.where = ir::attribute(array.origin);
  repeat.test = staged_apart([&] {
    const std::vector<StoredArray> current = with_buffers();
    for (std::size_t k = 0; k != state.size(); ++k) lowering_.define(*form.state[k], current[k]);
    stage_block(test);
    repeat.condition = on_host(array, {form.test}).front();
    repeat.first_trip = staged_apart([&] {
      stage_block(first_trip);
      repeat.trip = staged_apart([&] {
        stage_block(blocks_.inner(first_trip, array, Role::Trip));
        assign_state(form.next);
      });
    });
  });
  plan_.steps.emplace_back(std::move(repeat));
  parts_[&array] = with_buffers();
}

void Stager::stage(const ir::Node& array, const ir::Foreign& form) {
  const Values extents = on_host(array, form.extents);
  if (placements_.at(&array) != Placement::ForeignCall) {
    lowering_.define(array, lowering_.stored(*form.fallback));
    return;
  }
  Foreign call{program_.binding(array), allocate(array, extents), {}, ir::attribute(array.origin)};
  for (const ir::ArrayExpr& argument : form.arguments)
    call.arguments.push_back(lowering_.stored(*argument));
  lowering_.define(array, call.result);
  plan_.steps.emplace_back(std::move(call));
}

void Stager::stage(const ir::Node& array, const ir::Part& form) {
  lowering_.define(array, parts_.at(form.whole.get())[form.number]);
}

} // namespace weft::compiler
