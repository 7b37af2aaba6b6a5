#include "compiler/plan/kernel.hpp"

#include <algorithm>

#include "dsl/src/ir/key.hpp"

namespace weft::compiler {
namespace {

std::string fingerprint(const Kernel& kernel, bool has_constants) {
  ir::Key key;
  add_to_key(key, kernel.body);
  key.add(kernel.graph.size(), kernel.reciprocals.size());
  for (const auto& [divisor, reciprocal] : kernel.reciprocals) key.add(divisor, reciprocal);
  key.add_lists(kernel.arguments, kernel.buffers);
  for (std::size_t k = 0; k != kernel.graph.size(); ++k) {
    const GraphNode& node = kernel.graph[static_cast<Value>(k)];
    const bool is_left_out =
        !has_constants && node.kind == Kind::Constant && node.type != Type::Bool;
    key.add(node.kind, node.type, node.op, is_left_out ? 0 : node.immediate);
    key.add_lists(node.operands);
  }
  if (const auto& split = kernel.row_split)
    key.add(split->width, split->row, split->column, split->is_aligned, split->axis);
  if (const auto& shared = kernel.shared_columns) {
    key.add(shared->width, shared->column);
    key.add_lists(shared->values);
  }
  return key.bytes();
}

} // namespace

Types Kernel::types_of(const Values& values) const {
  Types types;
  for (const Value value : values) types.push_back(graph.type(value));
  return types;
}

std::int64_t SharedColumns::bytes_in(const Graph& graph) const {
  std::int64_t bytes = 0;
  for (const Value value : values) bytes += ir::bytes_of(graph.type(value));
  return bytes;
}

void verify(const Kernel& kernel) {
  std::vector<bool> is_bound(kernel.graph.size());
  const auto bind = [&](const Values& variables) {
    for (const Value variable : variables) {
      ensure(!is_bound[position(variable)], "a variable is bound once");
      is_bound[position(variable)] = true;
    }
  };
  bind(indices_of(kernel.body));
  for (const Function* function : functions_of(kernel.body)) bind(function->parameters);
  for (std::size_t k = 0; k != kernel.graph.size(); ++k) {
    const GraphNode& node = kernel.graph[static_cast<Value>(k)];
    if (node.kind != Kind::Loop) continue;
    const LoopOperands loop = LoopOperands::decode(node);
    bind(joined({loop.counter}, loop.state));
  }
}

std::optional<SharedRows> shared_rows(const Kernel& kernel) {
  const auto& shared = kernel.shared_columns;
  const auto& split = kernel.row_split;
  if (!shared || !split) return std::nullopt;
  // Specialising casts an extent, and masks the bits that it knows to be zero.
  const auto source_of = [&](Value extent) -> const GraphNode& {
    const GraphNode& masked = kernel.graph[extent];
    if (masked.is(Op::And) && kernel.graph.integer(masked.operands[1])) extent = masked.operands[0];
    return kernel.graph[kernel.graph.without_exact_casts(extent)];
  };
  const GraphNode& row_width = source_of(split->width);
  const GraphNode& width = source_of(shared->width);
  for (const GraphNode* node : {&row_width, &width})
    if (node->kind != Kind::Argument || node->type != Type::I64) return std::nullopt;
  return SharedRows{row_width.immediate, width.immediate, shared->bytes_in(kernel.graph)};
}

std::string fingerprint(const Kernel& kernel) { return fingerprint(kernel, true); }
std::string fingerprint_without_constants(const Kernel& kernel) {
  return fingerprint(kernel, false);
}

} // namespace weft::compiler
