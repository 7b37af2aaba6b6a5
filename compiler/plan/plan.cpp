#include "compiler/plan/plan.hpp"

#include "compiler/graph/walk.hpp"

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

Brackets::Brackets(const Steps& steps) : partner(steps.size()) {
  struct Open {
    std::size_t first;
    std::size_t last;
  };
  std::vector<Open> open;
  for (std::size_t at = 0; at != steps.size(); ++at) {
    const Step& step = steps[at];
    if (const auto* defer = std::get_if<Defer>(&step)) deferred[defer->number] = at;
    if (is<If, Repeat, Defer, Inherit>(step)) open.push_back({at, at});
    if (!is<Else, While, End>(step)) continue;
    ensure(!open.empty(), "a plan's brackets match");
    partner[std::exchange(open.back().last, at)] = at;
    if (!is<End>(step)) continue;
    partner[at] = open.back().first;
    open.pop_back();
  }
  ensure(open.empty(), "a plan's brackets match");
}

void change_runs(Plan& plan, const std::function<void(std::vector<Stage>& run)>& change) {
  Steps steps;
  std::vector<Stage> run;
  const auto end_run = [&] {
    if (!run.empty()) change(run);
    std::ranges::move(run, std::back_inserter(steps));
    run.clear();
  };
  for (Step& step : plan.steps) {
    if (auto* stage = std::get_if<Stage>(&step)) {
      run.push_back(std::move(*stage));
      continue;
    }
    if (!is<Check>(step)) end_run();
    steps.push_back(std::move(step));
  }
  end_run();
  plan.steps = std::move(steps);
}

BufferIds buffers_read(const Graph& graph, const Step& step) {
  return std::visit(
      Overloaded{
          [&](const Stage& stage) { return buffers_read(graph, stage.body); },
          [](const Launch& launch) {
            const Kernel& kernel = *launch.kernel;
            BufferIds read = in_plan(launch, buffers_read(kernel.graph, kernel.body));
            // Extraction may simplify a load away, but its buffer is still passed.
            BufferIds used = in_plan(launch, buffers_written(kernel.body));
            append(used, read);
            std::ranges::sort(used);
            for (const BufferId buffer : launch.buffers)
              if (!std::ranges::binary_search(used, buffer)) read.push_back(buffer);
            return read;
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
  if (!std::holds_alternative<Map>(body) && !std::holds_alternative<Fold>(body)) return false;
  const Function& element = *functions_of(body).front();
  const auto store = std::ranges::find(
      element.stores, output, [&](const Store& each) { return launch.buffers[each.buffer]; });
  if (store == element.stores.end() || !targets_of(body).empty()) return false;
  for (const Function* function : functions_of(body)) {
    for (const Value value : cone(graph, function->outputs(), LoopBodies::Enter)) {
      const GraphNode& node = graph[value];
      if (node.kind == Kind::Load && launch.buffers[node.immediate] == input &&
          (function != &element || node.operands[0] != store->offset))
        return false;
    }
  }
  return true;
}

} // namespace weft::compiler
