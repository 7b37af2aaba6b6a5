#include "compiler/plan.hpp"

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

} // namespace weft::compiler
