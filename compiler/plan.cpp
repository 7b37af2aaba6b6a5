#include "compiler/plan.hpp"

namespace weft::compiler {
namespace {

using BufferIds = std::vector<BufferId>;

BufferIds in_plan(const Launch& launch, BufferIds buffers) {
  for (BufferId& buffer : buffers) buffer = launch.buffers[buffer];
  return buffers;
}

} // namespace

BufferIds buffers_read(const Graph& graph, const Step& step) {
  return std::visit(Overloaded{
                        [&](const Stage& stage) { return buffers_read(graph, stage.body); },
                        [](const Launch& launch) {
                          const Kernel& kernel = *launch.kernel;
                          return in_plan(launch, buffers_read(kernel.graph, kernel.body));
                        },
                        [](const ReadScalar& read) { return BufferIds{read.buffer}; },
                        [](const auto&) { return BufferIds{}; },
                    },
                    step);
}

BufferIds buffers_written(const Step& step) {
  return std::visit(Overloaded{
                        [](const Stage& stage) { return buffers_written(stage.body); },
                        [](const Launch& launch) {
                          return in_plan(launch, buffers_written(launch.kernel->body));
                        },
                        [](const auto&) { return BufferIds{}; },
                    },
                    step);
}

} // namespace weft::compiler
