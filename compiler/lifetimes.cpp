// Which buffers are needed, and for how long. Both passes walk the steps from the last.
#include <algorithm>
#include <set>
#include <unordered_set>

#include "compiler/passes.hpp"

namespace weft::compiler {
namespace {

using BufferSet = std::unordered_set<BufferId>;

BufferSet result_buffers(const Plan& plan) {
  BufferSet buffers;
  for (const StoredArray& result : plan.results)
    buffers.insert(result.leaves.begin(), result.leaves.end());
  return buffers;
}

void assign_reversed(Steps& steps, Steps reversed) {
  steps.assign(std::move_iterator(reversed.rbegin()), std::move_iterator(reversed.rend()));
}

void drop_dead_stores(const Graph& graph, Steps& steps, BufferSet& live) {
  const auto is_live = [&](BufferId buffer) { return live.contains(buffer); };
  Steps kept;
  for (auto step = steps.rbegin(); step != steps.rend(); ++step) {
    if (auto* stage = std::get_if<Stage>(&*step)) {
      for (Function* function : KernelBody::functions(stage->body))
        std::erase_if(function->stores, [&](const Store& store) { return !is_live(store.buffer); });
      if (std::ranges::none_of(buffers_written(*step), is_live)) continue;
    }
    const std::vector<Steps*> blocks = blocks_in(*step);
    for (auto block = blocks.rbegin(); block != blocks.rend(); ++block)
      drop_dead_stores(graph, **block, live);
    for (const BufferId buffer : buffers_read(graph, *step)) live.insert(buffer);
    kept.push_back(std::move(*step));
  }
  assign_reversed(steps, std::move(kept));
}

class Lifetimes {
public:
  explicit Lifetimes(Plan& plan) : graph_(plan.graph), used_later_(result_buffers(plan)) {
    for_each_step(plan.steps, [&](const Step& step) {
      for (const BufferId buffer : buffers_written(step)) first_writers_.try_emplace(buffer, &step);
    });
  }

  void add_to(Steps& steps) {
    Steps reversed;
    for (auto step = steps.rbegin(); step != steps.rend(); ++step) {
      std::set<BufferId> used;
      BufferSet local;
      visit_with_inner(*step, [&](const Step& each) {
        for (const BufferId buffer : buffers_read(graph_, each)) used.insert(buffer);
        for (const BufferId buffer : buffers_written(each)) {
          used.insert(buffer);
          if (first_writers_.at(buffer) == &each) local.insert(buffer);
        }
      });
      for (const BufferId buffer : used) {
        if (first_writers_.contains(buffer) && !used_later_.contains(buffer))
          reversed.emplace_back(Release{buffer});
      }
      add_within(*step, used, local);
      used_later_.insert(used.begin(), used.end());

      const bool allocates = std::holds_alternative<Launch>(*step);
      reversed.push_back(std::move(*step));
      for (const BufferId buffer : used)
        if (allocates && local.contains(buffer)) reversed.emplace_back(Allocate{buffer});
    }
    assign_reversed(steps, std::move(reversed));
  }

private:
  template <class F>
  static void visit_with_inner(Step& step, F f) {
    f(step);
    for (Steps* block : blocks_in(step)) for_each_step(*block, f);
  }

  /// Inside a branch or a loop, only what is made there afresh is released there.
  void add_within(Step& step, const std::set<BufferId>& used, BufferSet local) {
    const std::vector<Steps*> blocks = blocks_in(step);
    if (blocks.empty()) return;
    if (auto* repeat = std::get_if<Repeat>(&step)) {
      for_each_step(repeat->first_trip, [&](const Step& each) {
        for (const BufferId buffer : buffers_written(each)) local.erase(buffer);
      });
    }
    for (const BufferId buffer : used)
      if (!local.contains(buffer)) used_later_.insert(buffer);
    for (auto block = blocks.rbegin(); block != blocks.rend(); ++block) add_to(**block);
  }

  const Graph& graph_;
  BufferSet used_later_;
  std::unordered_map<BufferId, const Step*> first_writers_;
};

} // namespace

void drop_dead_stores(Plan& plan) {
  BufferSet live = result_buffers(plan);
  drop_dead_stores(plan.graph, plan.steps, live);
}

void add_lifetimes(Plan& plan) { Lifetimes(plan).add_to(plan.steps); }

} // namespace weft::compiler
