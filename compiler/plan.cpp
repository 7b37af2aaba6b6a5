#include "compiler/plan.hpp"

#include "compiler/walk.hpp"

namespace weft::compiler {
namespace {

using BufferIds = std::vector<BufferId>;

BufferIds in_plan(const Launch& launch, BufferIds buffers) {
  for (BufferId& buffer : buffers) buffer = launch.buffers[buffer];
  return buffers;
}

BufferIds ends_of(const Assign& assign, BufferId Assign::Move<BufferId>::* end) {
  BufferIds buffers;
  for (const auto& move : assign.buffers) buffers.push_back(move.*end);
  return buffers;
}

} // namespace

Label joined_label(Label earlier, Label later) {
  earlier.fused.push_back(earlier.root);
  later.fused.insert(later.fused.begin(), earlier.fused.begin(), earlier.fused.end());
  return later;
}

BufferIds buffers_read(const Graph& graph, const Step& step) {
  return std::visit(
      Overloaded{
          [&](const Stage& stage) { return buffers_read(graph, stage.body); },
          [](const Launch& launch) {
            const Kernel& kernel = *launch.kernel;
            return in_plan(launch, buffers_read(kernel.graph, kernel.body));
          },
          [](const Foreign& call) {
            BufferIds buffers;
            for (const StoredArray& argument : call.arguments)
              buffers.push_back(argument.leaves[0]);
            return buffers;
          },
          [](const ReadScalar& read) { return BufferIds{read.buffer}; },
          [](const Assign& assign) { return ends_of(assign, &Assign::Move<BufferId>::from); },
          [](const auto&) { return BufferIds{}; },
      },
      step);
}

BufferIds buffers_written(const Step& step) {
  return std::visit(
      Overloaded{
          [](const Stage& stage) { return buffers_written(stage.body); },
          [](const Foreign& call) { return call.result.leaves; },
          [](const Assign& assign) { return ends_of(assign, &Assign::Move<BufferId>::to); },
          [](const Launch& launch) {
            return in_plan(launch, buffers_written(launch.kernel->body));
          },
          [](const auto&) { return BufferIds{}; },
      },
      step);
}

bool reads_in_place(const Launch& launch, BufferId input, BufferId output) {
  const Graph& graph = launch.kernel->graph;
  const KernelBody& body = launch.kernel->body;
  // A fold's element has stores only if a map has joined it.
  if (body.skeleton != Skeleton::Map && body.skeleton != Skeleton::Fold) return false;
  const auto store = std::ranges::find(
      body.element.stores, output, [&](const Store& each) { return launch.buffers[each.buffer]; });
  if (store == body.element.stores.end()) return false;
  for (const Function* function : KernelBody::functions(body)) {
    for (const Value value : cone(graph, function->outputs(), LoopBodies::Enter)) {
      const Node& node = graph[value];
      if (node.kind == Kind::Load && launch.buffers[node.immediate] == input &&
          (function != &body.element || node.operands[0] != store->offset))
        return false;
    }
  }
  return true;
}

} // namespace weft::compiler
