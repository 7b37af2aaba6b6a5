// An update is a copy of an array, and a kernel that changes the copy. The copy is skipped if
// nothing reads the original after it (plan/lifetimes.cpp), so this pass brings those reads
// forward.
//
// Other stages move ahead of the copy, unless they need its result. An update that reads the
// original is split: its new values go to a small buffer first, and are put in place from there.
// That is not needed where an update reads its own original only at what it writes, or in a part
// that it leaves alone. A permute may have far more values than bins, so it is split only at sizes
// where it has not. A stage that needs both the result and small parts of the original gets those
// saved for it (save_parts.cpp).
//
// Last, an update whose targets are unique becomes a map, which stores whole vectors.
#include <algorithm>
#include <list>

#include "compiler/graph/dependence.hpp"
#include "compiler/graph/walk.hpp"
#include "compiler/optimise/save_parts.hpp"
#include "compiler/passes.hpp"

namespace weft::compiler {
namespace {

using BufferIds = std::vector<BufferId>;

/// Bounds the search for readers, so that the pass stays linear.
constexpr int furthest_reader = 64;

bool overlap(const BufferIds& a, const BufferIds& b) {
  return std::ranges::find_first_of(a, b) != a.end();
}

struct Item {
  Item(const Graph& graph, Stage own)
      : stage(std::move(own)), reads(buffers_read(graph, stage.body)),
        writes(buffers_written(stage.body)) {}

  Stage stage;
  BufferIds reads;
  BufferIds writes;
  std::optional<Value> is_split = {}; ///< Set once it has been split.
};
using Items = std::list<Item>;

class Arranger {
public:
  explicit Arranger(Plan& plan) : plan_(plan), graph_(plan.graph) {}

  void arrange(std::vector<Stage>& run) {
    if (std::ranges::none_of(run, &Stage::starts_update)) return;
    Items items;
    std::vector<Items::iterator> copies;
    for (Stage& stage : run) {
      items.emplace_back(graph_, std::move(stage));
      if (items.back().stage.starts_update) copies.push_back(std::prev(items.end()));
    }
    for (const Items::iterator copy : copies) free_original(items, copy);
    run.clear();
    for (Item& item : items) run.push_back(std::move(item.stage));
  }

private:
  /// Does nothing unless every reader can be dealt with.
  void free_original(Items& items, Items::iterator copy) {
    const BufferIds& original = copy->reads;
    // What stays after the copy: it, and all that must follow it.
    BufferIds late_writes = copy->writes;
    BufferIds late_reads;
    std::vector<Items::iterator> early;
    std::size_t needed = 0;
    std::vector<Items::iterator> readers;
    std::vector<std::pair<Items::iterator, std::vector<ArrayPart>>> partial_readers;
    auto item = std::next(copy);
    for (int distance = 0; item != items.end() && distance != furthest_reader; ++item, ++distance) {
      const bool is_update = std::holds_alternative<Permute>(item->stage.body);
      const bool is_late = is_update || item->stage.starts_update ||
                           overlap(item->reads, late_writes) || overlap(item->writes, late_reads);
      if (!is_late) early.push_back(item);
      if (overlap(item->reads, original)) {
        if (is_update && can_split(*item, original, late_writes)) {
          readers.push_back(item);
        } else if (is_late) {
          auto parts = find_parts(graph_, item->stage, copy->stage, late_writes);
          if (!parts || outlives_run(items, original)) return;
          partial_readers.emplace_back(item, std::move(*parts));
        }
        needed = early.size();
      }
      if (!is_late) continue;
      append(late_writes, item->writes);
      append(late_reads, item->reads);
    }
    for (std::size_t k = 0; k != needed; ++k) items.splice(copy, items, early[k]);
    for (const auto& [reader, parts] : partial_readers) {
      for (Stage& stage : save_parts(plan_, reader->stage, copy->stage, parts))
        items.emplace(copy, graph_, std::move(stage));
      reader->reads = buffers_read(graph_, reader->stage.body);
    }
    last_split_ = items.end();
    for (const Items::iterator reader : readers) {
      Value condition = graph_.boolean(true);
      if (reader->writes != copy->writes || !avoids_own_changes(*reader, original)) {
        if (!reader->is_split) add_before(items, copy, split(*reader));
        condition = reader->is_split.value_or(condition);
      }
      for (const BufferId buffer : original) reader->stage.spared.push_back({buffer, condition});
    }
  }

  /// The splits of several updates share a kernel if they can, as those of a swap do.
  void add_before(Items& items, Items::iterator copy, Stage stage) {
    const Map& map = std::get<Map>(stage.body);
    Map* last = last_split_ != items.end() ? &std::get<Map>(last_split_->stage.body) : nullptr;
    if (last == nullptr || last->positions.extent != map.positions.extent) {
      last_split_ = items.emplace(copy, graph_, std::move(stage));
      return;
    }
    append(last->element.stores,
           substitute(graph_, map.element, {map.positions.index}, {last->positions.index}).stores);
    // What the kernel spares, it must spare in all of its stores.
    std::erase_if(last_split_->stage.spared,
                  [&](const Spared& each) { return std::ranges::count(stage.spared, each) == 0; });
    *last_split_ = Item(graph_, std::move(last_split_->stage));
  }

  /// Then the copy is made whatever is saved. A result that no stage makes may be a loop's state.
  [[nodiscard]] bool outlives_run(const Items& items, const BufferIds& original) const {
    const auto is_held = [&](BufferId leaf) { return plan_.buffers[leaf].is_held_by_program; };
    const auto returns_it = [&](const StoredArray& each) { return overlap(each.leaves, original); };
    const auto makes_it = [&](const Item& each) { return overlap(each.writes, original); };
    return std::ranges::any_of(original, is_held) ||
           (std::ranges::any_of(plan_.results, returns_it) && std::ranges::any_of(items, makes_it));
  }

  /// Whether the update's new values can be found before the copy, and are all that reads its
  /// original.
  [[nodiscard]] bool can_split(const Item& update, const BufferIds& original,
                               const BufferIds& late_writes) const {
    BufferIds sources = update.reads;
    std::erase_if(sources, [&](BufferId id) { return std::ranges::count(update.writes, id) != 0; });
    const Function& combine = std::get<Permute>(update.stage.body).combine.function;
    return !overlap(sources, late_writes) && !overlap(original, buffers_read(graph_, combine));
  }

  [[nodiscard]] bool avoids_own_changes(const Item& update, const BufferIds& original) const {
    const auto& permute = std::get<Permute>(update.stage.body);
    if (!permute.has_unique_targets || !permute.element.target) return false;
    const Values axes = permute.positions.axes(graph_);
    const Value written = *permute.element.target;
    return std::ranges::all_of(device_cone(graph_, permute.element.outputs(), LoopBodies::Enter),
                               [&](Value value) {
                                 const GraphNode& node = graph_[value];
                                 return !is_load_of(node, original) ||
                                        are_same_or_apart(graph_, node.operands[0], written, axes);
                               });
  }

  /// The stage that stores all of the update's element that needs memory. The update loads that.
  Stage split(Item& update) {
    auto& permute = std::get<Permute>(update.stage.body);
    const Dimension& positions = permute.positions;
    const Value always = graph_.boolean(true);
    const Value is_small = permute.has_unique_targets
                               ? always
                               : graph_.apply(Op::Le, positions.extent, permute.bins.value);
    const Value is_stored = graph_.decided(is_small);
    Map first{Dimension::over(graph_, positions.shape)};
    first.positions.extent = graph_.select(is_small, positions.extent, graph_.index(0));
    const Values moved =
        substitute(graph_, permute.element.outputs(), {positions.index}, {first.positions.index});
    auto next = moved.begin();
    Function::for_each_output(permute.element, [&](Value& output) {
      const Value value = *next++;
      if (buffers_read(graph_, Function{.results = {value}}).empty()) return;
      const Type type = graph_.type(value);
      const BufferId buffer =
          plan_.add_buffer(type, first.positions.extent, update.stage.label.root,
                           "the update can then be made in place");
      first.element.stores.push_back({buffer, first.positions.index, value, always});
      output =
          graph_.select(is_stored, graph_.load(type, buffer, positions.index, is_stored), output);
    });
    update.is_split = is_small;
    update.reads = buffers_read(graph_, update.stage.body);
    return {.body = std::move(first), .label = update.stage.label, .spared = update.stage.spared};
  }

  Plan& plan_;
  Graph& graph_;
  Items::iterator last_split_;
};

Map as_map(Plan& plan, const Permute& permute) {
  Graph& graph = plan.graph;
  const Value keep = permute.element.keep.value_or(graph.boolean(true));
  const Value target = permute.element.target.value_or(permute.positions.index);
  Values operands = permute.element.results;
  for (const BufferId buffer : permute.targets)
    operands.push_back(graph.load(plan.buffers[buffer].type, buffer, target, keep));
  const Function& combine = permute.combine.function;
  const Values combined = substitute(graph, combine.results, combine.parameters, operands);
  Map map{permute.positions, {}, permute.targets};
  for (std::size_t leaf = 0; leaf != combined.size(); ++leaf) {
    const Traits traits = graph.traits(combined[leaf]);
    const Value zero = graph.constant(graph.type(combined[leaf]), 0);
    map.element.stores.push_back({permute.targets[leaf], target,
                                  traits.is_fallible || traits.has_loop
                                      ? graph.select(keep, combined[leaf], zero)
                                      : combined[leaf],
                                  keep});
  }
  return map;
}

} // namespace

void update_in_place(Plan& plan) {
  change_runs(plan, [&](std::vector<Stage>& run) {
    Arranger(plan).arrange(run);
    for (Stage& stage : run)
      if (const auto* permute = std::get_if<Permute>(&stage.body);
          permute && permute->has_unique_targets)
        stage.body = as_map(plan, *permute);
  });
}

} // namespace weft::compiler
