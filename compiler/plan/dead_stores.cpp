// Walks the steps from the last, and keeps a store only if a later step, or the caller, reads it.
// A stage that can fail also stays if it leads to a buffer whose failure counts.
#include <algorithm>
#include <unordered_set>

#include "compiler/passes.hpp"

namespace weft::compiler {
namespace {

class Liveness {
public:
  explicit Liveness(Plan& plan) : graph_(plan.graph), buffers_(plan.buffers) {
    for (const StoredArray& result : plan.results) add(result.leaves);
  }

  /// Drops the step's dead stores, and returns whether it is still needed.
  bool trim(Step& step) {
    if (auto* stage = std::get_if<Stage>(&step)) {
      keep_failures(step, stage->body);
      if (auto* rows = std::get_if<RowPasses>(&stage->body)) trim_passes(rows->passes);
      for (Function* function : functions_in(stage->body)) drop_dead_stores(*function);
      const auto is_live = [&](BufferId buffer) { return live_.contains(buffer); };
      if (std::ranges::none_of(buffers_written(step), is_live)) return false;
    }
    add(buffers_read(graph_, step));
    return true;
  }

private:
  void add(const std::vector<BufferId>& buffers) { live_.insert(buffers.begin(), buffers.end()); }

  void keep_failures(const Step& step, const KernelBody& body) {
    std::vector<BufferId> written = buffers_written(step);
    std::erase_if(written, [&](BufferId buffer) { return !buffers_[buffer].failure_counts; });
    if (written.empty()) return;
    for (const BufferId buffer : buffers_read(graph_, step)) buffers_[buffer].failure_counts = true;
    for (const Function* function : functions_of(body))
      for (const Value output : function->outputs())
        if (graph_.traits(output).is_fallible) add(written);
  }

  void drop_dead_stores(Function& function) const {
    std::erase_if(function.stores,
                  [&](const Store& store) { return !live_.contains(store.buffer); });
  }

  void trim_passes(std::vector<RowPass>& passes) {
    for (auto number = std::ssize(passes); number-- != 0;) {
      auto& [element, combine, finish] = passes[number];
      drop_dead_stores(element);
      drop_dead_stores(finish);
      if (element.stores.empty() && finish.stores.empty()) {
        passes.erase(passes.begin() + number);
        continue;
      }
      for (const Function* function : {&element, &combine.function, &finish})
        add(buffers_read(graph_, *function));
    }
  }

  const Graph& graph_;
  std::vector<BufferInfo>& buffers_;
  std::unordered_set<BufferId> live_;
};

} // namespace

void drop_dead_stores(Plan& plan) {
  Liveness liveness(plan);
  Steps kept;
  for (auto step = plan.steps.rbegin(); step != plan.steps.rend(); ++step)
    if (liveness.trim(*step)) kept.push_back(std::move(*step));
  plan.steps.assign(std::move_iterator(kept.rbegin()), std::move_iterator(kept.rend()));
}

} // namespace weft::compiler
