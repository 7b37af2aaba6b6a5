// Branches and loops over arrays. Their results and their state are buffers with extents that
// are symbols, and an `Assign` points them at what an arm or a trip has made: nothing is copied.
//
// Integer scalars in a loop's state stay on the host if the host can compute their next value, so
// a counted loop only queues kernels, and never waits for one.
#include <algorithm>
#include <unordered_set>

#include "compiler/stage/stager.hpp"

namespace weft::compiler {
namespace {

using Role = Region::Role;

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

} // namespace

/// A destination that is on the host gets its source's value, and any other its buffers.
void Stager::assign(const ir::Node& control, const std::vector<StoredArray>& destinations,
                    const ir::ArrayExprs& sources) {
  Assign step;
  const auto move_each = [](auto& moves, const auto& to, const auto& from) {
    for (std::size_t k = 0; k != to.size(); ++k) moves.push_back({to[k], from[k]});
  };
  for (std::size_t k = 0; k != sources.size(); ++k) {
    const StoredArray& destination = destinations[k];
    if (!destination.on_host.empty()) {
      move_each(step.symbols, destination.on_host,
                on_host(control, temporaries_.emplace_back(detail::element_in({}, sources[k]))));
      continue;
    }
    const StoredArray& source = environment_.stored.at(sources[k].get());
    move_each(step.buffers, destination.leaves, source.leaves);
    move_each(step.symbols, destination.extents, source.extents);
  }
  std::erase_if(step.symbols,
                [&](const auto& move) { return graph_.integer(move.to).has_value(); });
  plan_.steps.emplace_back(std::move(step));
}

void Stager::stage(const ir::Node& array, const ir::Branch& form) {
  const Value condition = on_host(array, {form.condition}).front();
  for (std::size_t k = 0; k != form.if_true.size(); ++k)
    parts_[&array].push_back(allocate_with_unknown_extents(*form.if_true[k], *form.if_false[k]));
  const auto end_arm = [&](const ir::ArrayExprs& results, Step bracket) {
    return [this, &array, &results, bracket = std::move(bracket)] {
      assign(array, parts_[&array], results);
      add_bracket(bracket);
    };
  };
  add_bracket(If{condition});
  then({staging(regions_.inner(array, Role::IfTrue)), end_arm(form.if_true, Else{}),
        staging(regions_.inner(array, Role::IfFalse)), end_arm(form.if_false, End{})});
}

/// The greatest set of the state's arrays whose next values need only each other and the host's.
std::vector<bool> Stager::find_host_state(const ir::Repeat& form) const {
  std::vector<bool> is_host(form.state.size(), true);
  const auto is_on_host = [&](const ir::Node& node) -> bool {
    const auto own = std::ranges::find(form.state, &node, &ir::Handle::get);
    return own != form.state.end() ? is_host[own - form.state.begin()]
                                   : environment_.is_on_host(node);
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

/// Stores each host scalar in a buffer too. The store is dropped if nothing reads it.
std::vector<StoredArray> Stager::with_buffers(const ir::Node& loop,
                                              std::vector<StoredArray> state) {
  for (StoredArray& each : state) {
    if (!each.on_host.empty())
      each.leaves = store_scalar({environment_, loop}, each.on_host, "it leaves the host").leaves;
  }
  return state;
}

/// On a device, a test that depends on data is computed whole by a kernel. The kernels of later
/// trips can then be queued ahead, and made to depend on it.
Value Stager::loop_test(const ir::Node& loop, const ir::Expr& test) {
  Lowering code(environment_, loop);
  const Value value = code.lower({test}).front();
  if (device_ == detail::DeviceKind::Host || graph_.traits(value).is_host)
    return on_host(loop, {test}).front();
  const Value symbol = read_scalar(store_scalar(code, {value}, "the host needs it").leaves.front());
  std::get<ReadScalar>(plan_.steps.back()).decides_loop = true;
  return symbol;
}

void Stager::stage(const ir::Node& array, const ir::Repeat& form) {
  const std::vector<bool> is_host = find_host_state(form);
  std::vector<StoredArray> state;
  for (const ir::ArrayExpr& model : form.state) {
    state.push_back(allocate_with_unknown_extents(*model, *model));
    if (!is_host[state.size() - 1]) continue;
    for (const Type type : model->signature.leaves)
      state.back().on_host.push_back(graph_.fresh(Kind::Symbol, type));
  }
  assign(array, state, form.initial);
  add_bracket(Repeat{ir::attribute(array.origin)});
  const std::vector<StoredArray> current = with_buffers(array, state);
  for (std::size_t k = 0; k != state.size(); ++k)
    environment_.stored[form.state[k].get()] = current[k];

  const auto end_test = [this, &array, &form] { add_bracket(While{loop_test(array, form.test)}); };
  const auto end_trip = [this, &array, &form, state] {
    assign(array, state, form.next);
    add_bracket(End{});
    parts_[&array] = with_buffers(array, state);
  };
  then({staging(regions_.inner(array, Role::Test)), end_test,
        staging(regions_.inner(array, Role::Trip)), end_trip});
}

void Stager::stage(const ir::Node& array, const ir::Foreign& form) {
  const Values extents = on_host(array, form.extents);
  if (placements_.of.at(&array) != Placement::ForeignCall) {
    environment_.stored[&array] = environment_.stored.at(form.fallback.get());
    return;
  }
  Foreign call{environment_.program.binding(array),
               allocate(array, extents),
               {},
               ir::attribute(array.origin)};
  for (const ir::ArrayExpr& argument : form.arguments)
    call.arguments.push_back(environment_.stored.at(argument.get()));
  environment_.stored[&array] = call.result;
  plan_.steps.emplace_back(std::move(call));
}

void Stager::stage(const ir::Node& array, const ir::Part& form) {
  environment_.stored[&array] = parts_.at(form.whole.get())[form.number];
}

} // namespace weft::compiler
