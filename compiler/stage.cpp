// Visits the arrays from producers to consumers. Each one's extents are brought to the host and
// checked there, fused or not. Each stored one gets buffers and a stage that fills them.
#include <algorithm>

#include "compiler/passes.hpp"
#include "compiler/stager.hpp"
#include "compiler/strict.hpp"
#include "compiler/walk.hpp"

namespace weft::compiler {

Stager::Stager(const ir::Program& program, const Placements& placements,
               const std::vector<bool>& is_promoted, Plan& plan)
    : program_(program), placements_(placements), blocks_(program, placements), plan_(plan),
      graph_(plan.graph), lowering_(program, is_promoted, plan) {}

void Stager::stage_program() {
  for (const ir::Handle& parameter : program_.parameters()) add_input(*parameter);
  for (const ir::Node* node : program_.nodes())
    if (node->as<ir::Input>() != nullptr) add_input(*node);
  stage_block(blocks_.outermost());
  for (const ir::ArrayExpr& result : program_.results())
    plan_.results.push_back(lowering_.stored(*result));
}

void Stager::stage_block(const Block& block) {
  for (const ir::Node* array : block.arrays) {
    block_ = &block;
    // Inputs and parameters have no `stage`, as they are bound already.
    std::visit(
        [&](const auto& form) {
          if constexpr (requires { this->stage(*array, form); }) stage(*array, form);
        },
        array->form);
  }
}

void Stager::add_input(const ir::Node& node) {
  const std::uint32_t binding = program_.binding(node);
  if (!node.is_array()) {
    plan_.scalar_inputs.push_back({binding, graph_.fresh(Kind::Symbol, node.type())});
    lowering_.define(node, plan_.scalar_inputs.back().symbol);
    return;
  }
  if (binding == plan_.array_inputs.size())
    plan_.array_inputs.push_back({binding, allocate_with_unknown_extents(node)});
  lowering_.define(node, plan_.array_inputs[binding].array);
}

BufferId Stager::add_buffer(Type type, Value count) {
  plan_.buffers.push_back({type, count});
  return static_cast<BufferId>(plan_.buffers.size() - 1);
}

StoredArray Stager::allocate(const ir::Node& array, const Values& extents) {
  StoredArray stored{extents, {}};
  for (const Type type : array.signature.leaves)
    stored.leaves.push_back(add_buffer(type, graph_.product(extents)));
  return stored;
}

StoredArray Stager::allocate_with_unknown_extents(const ir::Node& array) {
  Values extents(array.signature.rank);
  for (Value& extent : extents) extent = graph_.fresh(Kind::Symbol, Type::I64);
  return allocate(array, extents);
}

Values Stager::on_host(const ir::Node& array, const ir::Exprs& exprs) {
  Values values;
  for (const ir::Expr& expr : exprs) {
    Value value = lowering_.lower(array.origin, {expr}).front();
    if (!graph_.traits(value).is_host) value = fetch(array, value);
    values.push_back(checked(value));
    lowering_.define(*expr, values.back());
    lowering_.take_fused(); // What the host has computed is no part of the next kernel.
  }
  return values;
}

/// Brings to the host a value that depends on data: by reading the scalars that it is made from if
/// the host can do the rest, and otherwise through a kernel.
Value Stager::fetch(const ir::Node& array, Value value) {
  const auto is_scalar_load = [&](const Node& node) {
    return node.kind == Kind::Load && !ir::is_float(node.type) &&
           graph_.integer(node.operands[0]) == 0 && graph_.integer(node.operands[1]) == 1;
  };
  const auto needs_kernel = [&](Value part) {
    const Node& node = graph_[part];
    const bool is_arithmetic = node.kind == Kind::Apply || node.kind == Kind::Require;
    return !is_scalar_load(node) && (!is_arithmetic || ir::is_float(node.type));
  };
  const auto is_on_device = [&](Value part) {
    return !graph_.traits(part).is_host || ir::is_float(graph_.type(part));
  };
  if (std::ranges::any_of(cone(graph_, {&value, 1}, LoopBodies::Skip, is_on_device), needs_kernel))
    return read_scalar(store_scalar(array, {value}, "the host needs it").leaves.front());

  return Rewriter(graph_, graph_, [&](Value old) -> std::optional<Value> {
    if (is_scalar_load(graph_[old])) return read_scalar(graph_[old].immediate);
    return graph_.traits(old).is_host ? std::optional(old) : std::nullopt;
  })(value);
}

Value Stager::read_scalar(BufferId buffer) {
  const auto [entry, is_new] = known_.scalars.try_emplace(buffer);
  if (is_new) {
    entry->second = graph_.fresh(Kind::Symbol, plan_.buffers[buffer].type);
    plan_.steps.emplace_back(ReadScalar{buffer, entry->second});
  }
  return entry->second;
}

/// Throws on the host if `value` fails, so that kernels need not check it again.
Value Stager::checked(Value value) {
  if (!graph_.traits(value).is_fallible) return value;
  Function function{.results = {value}};
  make_strict(graph_, function);
  if (function.failure && known_.passed_checks.insert(function.failure->failed).second)
    plan_.steps.emplace_back(Check{*function.failure});
  return function.results.front();
}

Plan stage_arrays(const ir::Program& program, const Placements& placements,
                  const std::vector<bool>& is_promoted) {
  Plan plan;
  Stager(program, placements, is_promoted, plan).stage_program();
  return plan;
}

} // namespace weft::compiler
