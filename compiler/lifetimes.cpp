// Which buffers are needed, and for how long. Both passes walk the steps from the last.
#include <algorithm>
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

} // namespace

void drop_dead_stores(Plan& plan) {
  BufferSet live = result_buffers(plan);
  const auto is_live = [&](BufferId buffer) { return live.contains(buffer); };
  Steps kept;
  for (auto step = plan.steps.rbegin(); step != plan.steps.rend(); ++step) {
    if (auto* stage = std::get_if<Stage>(&*step)) {
      for (Function* function : KernelBody::functions(stage->body))
        std::erase_if(function->stores, [&](const Store& store) { return !is_live(store.buffer); });
      if (std::ranges::none_of(buffers_written(*step), is_live)) continue;
    }
    for (const BufferId buffer : buffers_read(plan.graph, *step)) live.insert(buffer);
    kept.push_back(std::move(*step));
  }
  plan.steps.assign(std::move_iterator(kept.rbegin()), std::move_iterator(kept.rend()));
}

void add_lifetimes(Plan& plan) {
  std::unordered_map<BufferId, const Step*> first_writers;
  for (const Step& step : plan.steps)
    for (const BufferId buffer : buffers_written(step)) first_writers.try_emplace(buffer, &step);

  BufferSet used_later = result_buffers(plan);
  Steps reversed;
  for (auto step = plan.steps.rbegin(); step != plan.steps.rend(); ++step) {
    const std::vector<BufferId> written = buffers_written(*step);
    for (const auto& buffers : {buffers_read(plan.graph, *step), written}) {
      for (const BufferId buffer : buffers) {
        if (first_writers.contains(buffer) && used_later.insert(buffer).second)
          reversed.emplace_back(Release{buffer});
      }
    }
    reversed.push_back(std::move(*step));
    for (const BufferId buffer : written)
      if (first_writers.at(buffer) == &*step) reversed.emplace_back(Allocate{buffer});
  }
  plan.steps.assign(std::move_iterator(reversed.rbegin()), std::move_iterator(reversed.rend()));
}

} // namespace weft::compiler
