#include "compiler/kernel.hpp"

#include <algorithm>

#include "compiler/walk.hpp"
#include "dsl/src/key.hpp"

namespace weft::compiler {
namespace {

std::vector<BufferId> without_repeats(std::vector<BufferId> buffers) {
  std::ranges::sort(buffers);
  buffers.erase(std::ranges::unique(buffers).begin(), buffers.end());
  return buffers;
}

} // namespace

Values Function::outputs() const {
  Values values;
  for_each_output(*this, [&](Value value) { values.push_back(value); });
  return values;
}

Types Kernel::leaves() const {
  Types types;
  for (const Value result : body.combine.results) types.push_back(graph.type(result));
  return types;
}

std::vector<BufferId> buffers_read(const Graph& graph, const KernelBody& body) {
  std::vector<BufferId> buffers = body.targets;
  const auto is_device_code = [&](Value value) { return !graph.traits(value).is_host; };
  for (const Function* function : KernelBody::functions(body)) {
    for (const Value value : cone(graph, function->outputs(), LoopBodies::Enter, is_device_code))
      if (graph[value].kind == Kind::Load) buffers.push_back(graph[value].immediate);
  }
  return without_repeats(std::move(buffers));
}

std::vector<BufferId> buffers_written(const KernelBody& body) {
  std::vector<BufferId> buffers = body.targets;
  for (const Function* function : KernelBody::functions(body))
    for (const Store& store : function->stores) buffers.push_back(store.buffer);
  return without_repeats(std::move(buffers));
}

void replace_values(KernelBody& body, const std::function<Value(Value)>& replacement) {
  const auto replace = [&](Value& value) { value = replacement(value); };
  std::ranges::for_each(body.extents, replace);
  std::ranges::for_each(body.indices, replace);
  for (Function* function : KernelBody::functions(body)) {
    std::ranges::for_each(function->parameters, replace);
    Function::for_each_output(*function, replace);
  }
}

std::string fingerprint(const Kernel& kernel) {
  const KernelBody& body = kernel.body;
  ir::Key key;
  key.add(body.skeleton, body.folds_innermost, kernel.algebra.monoids.has_value(),
          kernel.algebra.keeps_left, kernel.graph.size());
  key.add_lists(kernel.arguments, kernel.buffers, body.extents, body.indices, body.targets);
  for (std::size_t k = 0; k != kernel.graph.size(); ++k) {
    const Node& node = kernel.graph[static_cast<Value>(k)];
    key.add(node.kind, node.type, node.op, node.immediate);
    key.add_lists(node.operands);
  }
  for (const Function* function : KernelBody::functions(body)) {
    key.add(function->results.size(), function->stores.size());
    key.add_lists(function->parameters, function->outputs());
    for (const Store& store : function->stores) key.add(store.buffer);
  }
  if (const auto& split = kernel.row_split)
    key.add(split->width, split->row, split->column, split->is_aligned);
  return key.bytes();
}

} // namespace weft::compiler
