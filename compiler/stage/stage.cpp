// Visits the arrays from producers to consumers. Each one's extents are brought to the host and
// checked there, fused or not. Each stored one gets buffers and a stage that fills them.
#include <algorithm>

#include "compiler/graph/strict.hpp"
#include "compiler/graph/walk.hpp"
#include "compiler/passes.hpp"
#include "compiler/stage/stager.hpp"

namespace weft::compiler {

Stager::Stager(const ir::Program& program, const Regions& regions, const Placements& placements,
               const std::vector<bool>& is_promoted, const ir::PlanExtents& plan_extents,
               detail::DeviceKind device, Plan& plan)
    : regions_(regions), placements_(placements), device_(device), plan_(plan), graph_(plan.graph),
      environment_{program, is_promoted, plan} {
  if (!plan_extents.is_empty()) known_.emplace(program, plan_extents);
}

void Stager::stage_program() {
  const ir::Program& program = environment_.program;
  for (const ir::Handle& parameter : program.parameters()) add_input(*parameter);
  for (const ir::Node* node : program.nodes())
    if (node->as<ir::Input>() != nullptr) add_input(*node);
  for (then({staging(regions_.outermost())}); !agenda_.empty();) {
    const Task task = std::move(agenda_.back());
    agenda_.pop_back();
    task();
  }
  for (const ir::ArrayExpr& result : program.results())
    plan_.results.push_back(environment_.stored.at(result.get()));
}

void Stager::then(std::vector<Task> tasks) {
  agenda_.insert(agenda_.end(), std::move_iterator(tasks.rbegin()),
                 std::move_iterator(tasks.rend()));
}

Stager::Task Stager::staging(const Region& region) {
  return [this, &region] {
    for (const Region* deferred : region.forces) force(*deferred);
    for (auto item = region.items.rbegin(); item != region.items.rend(); ++item)
      agenda_.emplace_back(
          [this, each = &*item] { std::visit([&](auto* part) { stage_item(part); }, *each); });
  };
}

void Stager::stage_item(const ir::Node* array) {
  std::visit([&](const auto& form) { this->stage(*array, form); }, array->form);
}

void Stager::stage_item(const Region* deferred) {
  const std::size_t number = plan_.deferred_count++;
  add_bracket(Defer{number});
  const auto close = [this, deferred, number, first = plan_.steps.size()] {
    const bool is_empty = plan_.steps.size() == first;
    if (!is_empty) deferred_[deferred] = {number, std::move(learnt_.back())};
    add_bracket(End{});
    if (!is_empty) return;
    plan_.steps.erase(plan_.steps.end() - 2, plan_.steps.end());
    plan_.deferred_count = number;
  };
  then({staging(*deferred), close});
}

void Stager::force(const Region& deferred) {
  const auto found = deferred_.find(&deferred);
  if (found == deferred_.end()) return;
  plan_.steps.emplace_back(Force{found->second.number});
  for (const auto& [scalar, value] : found->second.learnt)
    environment_.scalars.set(scalar, {value});
}

void Stager::add_bracket(Step bracket) {
  if (closes_scope(bracket)) {
    environment_.scalars.close_scope();
    scalars_read_.close_scope();
    passed_checks_.close_scope();
    learnt_.pop_back();
  }
  if (opens_scope(bracket)) {
    environment_.scalars.open_scope();
    scalars_read_.open_scope();
    passed_checks_.open_scope();
    learnt_.emplace_back();
  }
  plan_.steps.push_back(std::move(bracket));
}

void Stager::add_input(const ir::Node& node) {
  const std::uint32_t binding = environment_.program.binding(node);
  if (!node.is_array()) {
    plan_.scalar_inputs.push_back({binding, graph_.fresh(Kind::Symbol, node.type())});
    environment_.scalars.set(&node, {plan_.scalar_inputs.back().symbol});
    return;
  }
  // Inputs that hold one array share a binding.
  const auto [place, is_new] = inputs_.try_emplace(binding, plan_.array_inputs.size());
  if (is_new) plan_.array_inputs.push_back({binding, allocate_with_unknown_extents(node, node)});
  const StoredArray& input = environment_.stored[&node] = plan_.array_inputs[place->second].array;
  for (const BufferId leaf : input.leaves)
    plan_.buffers[leaf].is_held_by_program = node.as<ir::Input>() != nullptr;
}

StoredArray Stager::allocate(const ir::Node& array, const Values& extents) {
  StoredArray stored{extents, {}};
  for (const Type type : array.signature.leaves)
    stored.leaves.push_back(plan_.add_buffer(type, graph_.product(extents)));
  return stored;
}

StoredArray Stager::allocate_with_unknown_extents(const ir::Node& array, const ir::Node& other) {
  Values extents;
  for (int axis = 0; axis != array.signature.rank; ++axis) {
    const auto extent = known_ ? known_->extent(array, axis) : std::nullopt;
    extents.push_back(extent && extent == known_->extent(other, axis)
                          ? graph_.index(*extent)
                          : graph_.fresh(Kind::Symbol, Type::I64));
  }
  return allocate(array, extents);
}

Values Stager::on_host(const ir::Node& array, const ir::Exprs& exprs) {
  Values values;
  for (const ir::Expr& expr : exprs) {
    Lowering code(environment_, array);
    Value value = code.lower({expr}).front();
    if (!graph_.traits(value).is_host) value = fetch(code, value);
    values.push_back(checked(value));
    environment_.scalars.set(expr.get(), {values.back()});
    learnt_.back()[expr.get()] = values.back();
  }
  return values;
}

/// Brings to the host a value that depends on data: by reading the scalars that it is made from if
/// the host can do the rest, and otherwise through a kernel.
Value Stager::fetch(const Lowering& code, Value value) {
  const auto is_scalar_load = [&](const GraphNode& node) {
    return node.kind == Kind::Load && !ir::is_float(node.type) &&
           graph_.integer(node.operands[0]) == 0 && graph_.integer(node.operands[1]) == 1;
  };
  const auto needs_kernel = [&](Value part) {
    const GraphNode& node = graph_[part];
    const bool is_arithmetic = node.kind == Kind::Apply || node.kind == Kind::Require;
    return !is_scalar_load(node) && (!is_arithmetic || ir::is_float(node.type));
  };
  const auto is_on_device = [&](Value part) {
    return !graph_.traits(part).is_host || ir::is_float(graph_.type(part));
  };
  if (std::ranges::any_of(cone(graph_, {&value, 1}, LoopBodies::Skip, is_on_device), needs_kernel))
    return read_scalar(store_scalar(code, {value}, "the host needs it").leaves.front());

  return Rewriter(graph_, graph_, [&](Value old) -> std::optional<Value> {
    if (is_scalar_load(graph_[old])) return read_scalar(graph_[old].immediate);
    return graph_.traits(old).is_host ? std::optional(old) : std::nullopt;
  })(value);
}

Value Stager::read_scalar(BufferId buffer) {
  if (const Value* known = scalars_read_.find(buffer)) return *known;
  const Value symbol = graph_.fresh(Kind::Symbol, plan_.buffers[buffer].type);
  plan_.steps.emplace_back(ReadScalar{buffer, symbol});
  scalars_read_.set(buffer, symbol);
  return symbol;
}

/// Throws on the host if `value` fails, so that kernels need not check it again.
Value Stager::checked(Value value) {
  if (!graph_.traits(value).is_fallible) return value;
  Function function{.results = {value}};
  make_strict(graph_, function);
  if (function.failure && passed_checks_.find(function.failure->failed) == nullptr) {
    passed_checks_.set(function.failure->failed, true);
    plan_.steps.emplace_back(Check{*function.failure});
  }
  return function.results.front();
}

Plan stage_arrays(const ir::Program& program, const std::vector<bool>& is_promoted,
                  detail::DeviceKind device, const ir::PlanExtents& plan_extents) {
  const Regions regions(program, device);
  const Placements placements = place_arrays(program, device);
  Plan plan;
  Stager(program, regions, placements, is_promoted, plan_extents, device, plan).stage_program();
  return plan;
}

} // namespace weft::compiler
