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

/// Returns whether anything that the body writes is live.
bool drop_dead_stores(const Graph& graph, KernelBody& body, BufferSet& live) {
  const auto is_live = [&](BufferId buffer) { return live.contains(buffer); };
  for (auto phase = std::ssize(body.phases); phase-- != 0;) {
    if (!drop_dead_stores(graph, body.phases[phase], live))
      body.phases.erase(body.phases.begin() + phase);
  }
  for (Function* function : KernelBody::functions(body))
    std::erase_if(function->stores, [&](const Store& store) { return !is_live(store.buffer); });
  if (std::ranges::none_of(buffers_written(body), is_live)) return false;
  for (const BufferId buffer : buffers_read(graph, body)) live.insert(buffer);
  return true;
}

void drop_dead_stores(const Graph& graph, Steps& steps, BufferSet& live) {
  Steps kept;
  for (auto step = steps.rbegin(); step != steps.rend(); ++step) {
    if (auto* stage = std::get_if<Stage>(&*step)) {
      if (drop_dead_stores(graph, stage->body, live)) kept.push_back(std::move(*step));
      continue;
    }
    const std::vector<Steps*> blocks = blocks_in(*step);
    for (auto block = blocks.rbegin(); block != blocks.rend(); ++block)
      drop_dead_stores(graph, **block, live);
    for (const BufferId buffer : buffers_read(graph, *step)) live.insert(buffer);
    kept.push_back(std::move(*step));
  }
  assign_reversed(steps, std::move(kept));
}

using Moves = std::vector<Assign::Move<BufferId>>;

/// What the launch copies where, if it only copies whole buffers, each once.
std::optional<Moves> copies_of(const Plan& plan, const Launch& launch) {
  const auto& [graph, body] = std::tie(launch.kernel->graph, launch.kernel->body);
  if (body.skeleton != Skeleton::Map || body.element.failure) return std::nullopt;
  Moves moves;
  for (const Store& store : body.element.stores) {
    const Node& value = graph[store.value];
    if (value.kind != Kind::Load || value.operands[0] != store.offset) return std::nullopt;
    const BufferId from = launch.buffers[value.immediate];
    const BufferId to = launch.buffers[store.buffer];
    if (plan.buffers[from].count != plan.buffers[to].count ||
        std::ranges::count(moves, from, &Moves::value_type::from) != 0)
      return std::nullopt;
    moves.push_back({to, from});
  }
  return moves;
}

class Lifetimes {
public:
  explicit Lifetimes(Plan& plan) : plan_(plan), used_later_(result_buffers(plan)) {
    for_each_step(plan.steps, [&](const Step& step) {
      for (const BufferId buffer : buffers_written(step)) first_writers_.try_emplace(buffer, &step);
    });
  }

  void add_to(Steps& steps) {
    const std::vector<BufferId> overwritten =
        steps.empty() ? std::vector<BufferId>{} : overwritten_by(steps.back());
    Steps reversed;
    for (auto step = steps.rbegin(); step != steps.rend(); ++step) {
      std::set<BufferId> used;
      BufferSet local;
      visit_with_inner(*step, [&](const Step& each) {
        for (const BufferId buffer : buffers_read(plan_.graph, each)) used.insert(buffer);
        for (const BufferId buffer : buffers_written(each)) {
          used.insert(buffer);
          if (first_writers_.at(buffer) == &each) local.insert(buffer);
        }
      });
      for (const BufferId buffer : used)
        if (is_dead(buffer)) reversed.emplace_back(Release{buffer});
      add_within(*step, used, local);

      if (auto* launch = std::get_if<Launch>(&*step)) {
        Steps own = allocating(std::move(*launch), local);
        reversed.insert(reversed.end(), std::move_iterator(own.rbegin()),
                        std::move_iterator(own.rend()));
      } else {
        reversed.push_back(std::move(*step));
        if (const auto* call = std::get_if<Foreign>(&reversed.back()))
          reversed.emplace_back(Allocate{call->result.leaves[0]});
      }
      used_later_.insert(used.begin(), used.end());
      if (step != steps.rbegin()) continue;
      for (const BufferId buffer : overwritten) used_later_.erase(buffer);
    }
    used_later_.insert(overwritten.begin(), overwritten.end());
    assign_reversed(steps, std::move(reversed));
  }

private:
  [[nodiscard]] bool is_dead(BufferId buffer) const {
    return first_writers_.contains(buffer) && !used_later_.contains(buffer);
  }

  /// What these held before is dead, so a trip can release its state after the last read of it.
  [[nodiscard]] std::vector<BufferId> overwritten_by(const Step& step) const {
    if (!std::holds_alternative<Assign>(step)) return {};
    std::vector<BufferId> buffers = buffers_written(step);
    for (const BufferId read : buffers_read(plan_.graph, step)) std::erase(buffers, read);
    return buffers;
  }

  [[nodiscard]] std::vector<BufferId> spent_by(const Launch& launch, BufferId output) const {
    const auto bytes_of = [&](BufferId buffer) { return ir::bytes_of(plan_.buffers[buffer].type); };
    std::vector<BufferId> spent;
    for (const BufferId own : buffers_read(launch.kernel->graph, launch.kernel->body)) {
      const BufferId input = launch.buffers[own];
      if (is_dead(input) && bytes_of(input) == bytes_of(output) &&
          reads_in_place(launch, input, output))
        spent.push_back(input);
    }
    return spent;
  }

  /// A copy of dead buffers, such as a permute makes of its defaults, may take them over instead.
  [[nodiscard]] Steps allocating(Launch launch, const BufferSet& fresh) const {
    const std::optional<Moves> moves = copies_of(plan_, launch);
    Steps steps;
    for (const BufferId buffer : buffers_written(launch))
      if (fresh.contains(buffer)) steps.emplace_back(Allocate{buffer, spent_by(launch, buffer)});
    steps.emplace_back(std::move(launch));
    if (!moves || !std::ranges::all_of(*moves, [&](auto move) { return is_dead(move.from); }))
      return steps;
    Steps inheriting;
    inheriting.emplace_back(Inherit{*moves, std::move(steps)});
    return inheriting;
  }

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

  const Plan& plan_;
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
