#include "jit/runtime/profiler.hpp"

#include <algorithm>

#include <weft/profile.hpp>

#include "compiler/compile.hpp"
#include "compiler/graph/walk.hpp"
#include "dsl/src/run/stopwatch.hpp"

namespace weft::jit {
namespace {

double seconds_of(const Profiler::Work& work) {
  const ir::Stopwatch stopwatch;
  work();
  return stopwatch.seconds();
}

std::int64_t points_of(const Sizes& sizes) {
  return std::visit(ir::Overloaded{
                        [](LineSizes x) { return x.size; },
                        [](RowSizes x) { return x.rows * std::max<std::int64_t>(x.length, 1); },
                        [](RecurSizes sizes) { return sizes.rows * sizes.length; },
                        [](SegmentSizes x) { return std::max(x.segments, x.size); },
                        [](BinSizes x) { return x.size; },
                        [](TileSizes x) { return x.rows * x.columns * x.planes; },
                        [](ProductSizes x) { return x.rows * x.columns * x.planes * x.terms; },
                        [](SortSizes x) { return x.size; },
                    },
                    sizes);
}

} // namespace

Profiler::Profiler(const compiler::Plan& plan, RunProfile& totals, Queue& queue)
    : totals_(totals), queue_(queue) {
  int kernels = 0;
  for (const compiler::Step& step : plan.steps) {
    if (const auto* call = std::get_if<compiler::Foreign>(&step))
      rows_[call] = {"foreign call at " + call->where.place};
    const auto* launch = std::get_if<compiler::Launch>(&step);
    if (launch == nullptr) continue;
    const std::string name = "kernel " + std::to_string(kernels++) + ": " + title_of(*launch);
    for_each_alternative(*launch, [&](const compiler::Launch& each) { rows_[&each] = {name}; });
    for (std::size_t k = 0; k != launch->otherwise.size(); ++k)
      rows_[&launch->otherwise[k]] = {name + ", as plain pass " + std::to_string(k)};
  }
}

void Profiler::time_transfer(const Work& work) { totals_.transfer_seconds += seconds_of(work); }
void Profiler::time_compilation(const Work& work) { totals_.compile_seconds += seconds_of(work); }

void Profiler::time_step(const void* step, std::int64_t bytes, const Work& work) {
  const double seconds = seconds_of([&] {
    work();
    queue_.wait();
  });
  Row& row = rows_.at(step);
  if (!row.place) {
    row.place = totals_.kernels.size();
    totals_.kernels.push_back({row.name});
  }
  KernelProfile& kernel = totals_.kernels[*row.place];
  kernel.launches += 1;
  kernel.seconds += seconds;
  kernel.bytes += bytes;
}

std::int64_t bytes_moved(const compiler::Kernel& kernel, Sizes sizes,
                         std::span<const std::int64_t> counts) {
  const std::int64_t points = points_of(sizes);
  std::vector<std::int64_t> reach(counts.size());
  bool has_loop = false;
  for (const compiler::Function* function : functions_of(kernel.body)) {
    for (const compiler::Value value :
         cone(kernel.graph, function->outputs(), compiler::LoopBodies::Enter)) {
      const compiler::GraphNode& node = kernel.graph[value];
      has_loop |= node.kind == compiler::Kind::Loop;
      if (node.kind == compiler::Kind::Load) reach[node.immediate] += points;
    }
  }
  for (const compiler::BufferId written : buffers_written(kernel.body)) reach[written] += points;
  std::int64_t bytes = 0;
  for (std::size_t k = 0; k != counts.size(); ++k)
    bytes +=
        ir::bytes_of(kernel.buffers[k]) * (has_loop ? counts[k] : std::min(counts[k], reach[k]));
  return bytes;
}

} // namespace weft::jit
