// Merges stages that run over the same positions, so that they share one pass over memory.
//
//   a map and a map     if one reads the other at its own position, or they share an input
//   a fold, then a map  of its results: the map joins the fold's finish; so for segments
//   a map and a fold    of a vector of the map's size: the map joins the fold's element
//   a fold and a fold   that share an input: their leaves are combined side by side
//
// A read of what the earlier stage stores becomes the stored value, and the store stays until it
// is found dead. The merged stage takes the place of either, as the stages between them allow.
#include <algorithm>
#include <list>

#include "compiler/passes.hpp"
#include "compiler/walk.hpp"

namespace weft::compiler {
namespace {

constexpr int furthest_partner = 16;
constexpr std::size_t largest_merged_kernel = 1024;
constexpr std::size_t most_merged_buffers = 32;

using BufferIds = std::vector<BufferId>;

bool overlap(const BufferIds& a, const BufferIds& b) {
  return std::ranges::find_first_of(a, b) != a.end();
}

struct Candidate {
  Candidate(const Graph& graph, Stage merged)
      : stage(std::move(merged)), reads(buffers_read(graph, stage.body)),
        writes(buffers_written(stage.body)), size(size_of(graph, stage.body)) {}

  [[nodiscard]] bool must_follow(const Candidate& earlier) const {
    return overlap(reads, earlier.writes) || overlap(writes, earlier.reads);
  }

  Stage stage;
  BufferIds reads;
  BufferIds writes;
  std::size_t size;
};

class Merger {
public:
  explicit Merger(Plan& plan) : plan_(plan), graph_(plan.graph) {}

  Steps merged(Steps steps) {
    Steps result;
    const auto flush = [&] {
      for (Candidate& candidate : run_) result.emplace_back(std::move(candidate.stage));
      run_.clear();
    };
    for (Step& step : steps) {
      if (auto* stage = std::get_if<Stage>(&step)) {
        add(Candidate(graph_, std::move(*stage)));
        continue;
      }
      // A check needs no stage, so it goes ahead of those that are waiting.
      if (!std::holds_alternative<Check>(step)) flush();
      for (Steps* block : blocks_in(step)) *block = Merger(plan_).merged(std::move(*block));
      result.push_back(std::move(step));
    }
    flush();
    return result;
  }

private:
  void add(Candidate later) {
    bool can_rise = true;
    auto earlier = run_.end();
    for (int distance = 0; distance != furthest_partner && earlier != run_.begin(); ++distance) {
      --earlier;
      const bool can_sink =
          std::none_of(std::next(earlier), run_.end(),
                       [&](const Candidate& between) { return between.must_follow(*earlier); });
      std::optional<KernelBody> body = can_rise || can_sink ? join(*earlier, later) : std::nullopt;
      if (body) {
        // A fold keeps its name when a map joins it.
        const bool is_as_later = body->skeleton == later.stage.body.skeleton;
        const Label& lesser = (is_as_later ? *earlier : later).stage.label;
        const Label& chief = (is_as_later ? later : *earlier).stage.label;
        Candidate joined(graph_, {std::move(*body), joined_label(lesser, chief)});
        const auto place = run_.erase(earlier);
        run_.insert(can_rise ? place : run_.end(), std::move(joined));
        return;
      }
      can_rise &= !later.must_follow(*earlier);
    }
    run_.push_back(std::move(later));
  }

  std::optional<KernelBody> join(const Candidate& earlier, const Candidate& later) {
    const auto is_pinned = [&](BufferId buffer) {
      return plan_.buffers[buffer].is_pinned && std::ranges::count(later.reads, buffer) != 0;
    };
    const std::size_t buffers =
        earlier.reads.size() + earlier.writes.size() + later.reads.size() + later.writes.size();
    if (earlier.size + later.size > largest_merged_kernel || buffers > most_merged_buffers ||
        std::ranges::any_of(earlier.writes, is_pinned))
      return std::nullopt;
    const bool is_consumer = overlap(later.reads, earlier.writes);
    if (!is_consumer && !overlap(later.reads, earlier.reads)) return std::nullopt;

    const KernelBody& first = earlier.stage.body;
    const KernelBody& second = later.stage.body;
    const auto are = [&](Skeleton a, Skeleton b) {
      return first.skeleton == a && second.skeleton == b;
    };
    if (are(Skeleton::Map, Skeleton::Map)) return with_map(first, &KernelBody::element, second);
    if ((are(Skeleton::Fold, Skeleton::Map) || are(Skeleton::FoldSegments, Skeleton::Map)) &&
        is_consumer)
      return with_map(first, &KernelBody::finish, second);
    if (are(Skeleton::Map, Skeleton::Fold)) return map_in_fold(first, second);
    if (are(Skeleton::Fold, Skeleton::Fold) && !is_consumer) return sibling_folds(first, second);
    return std::nullopt;
  }

  /// `consumer`, over `indices`, and with the values of `stores` for its loads of them.
  /// Nothing if it reads anything else that `producer` writes.
  std::optional<KernelBody> forwarded(const KernelBody& producer, const std::vector<Store>& stores,
                                      KernelBody consumer, const Values& indices) {
    const BufferIds written = buffers_written(producer);
    bool is_possible = true;
    Rewriter rewrite(graph_, graph_, at_host_values(graph_), [&](Value old, const Node& node) {
      if (node.kind != Kind::Load || std::ranges::count(written, node.immediate) == 0)
        return rewrite.copy(old, node);
      for (const Store& store : stores) {
        const bool is_only_element = graph_.integer(plan_.buffers[store.buffer].count) == 1;
        if (store.buffer == node.immediate && (store.offset == node.operands[0] || is_only_element))
          return store.value;
      }
      is_possible = false;
      return old;
    });
    for (std::size_t k = 0; k != indices.size(); ++k)
      rewrite.replace(consumer.indices[k], indices[k]);
    replace_values(consumer, std::ref(rewrite));
    return is_possible ? std::optional(std::move(consumer)) : std::nullopt;
  }

  std::optional<KernelBody> with_map(KernelBody host, Function KernelBody::* last,
                                     const KernelBody& map) {
    if (host.extents[0] != map.extents[0]) return std::nullopt;
    const auto moved = forwarded(host, (host.*last).stores, map, {host.indices[0]});
    if (!moved) return std::nullopt;
    append((host.*last).stores, moved->element.stores);
    return host;
  }

  std::optional<KernelBody> map_in_fold(const KernelBody& map, const KernelBody& fold) {
    const auto reads_map = [&](const Function& function) {
      return overlap(buffers_read(graph_, KernelBody{.element = function}), buffers_written(map));
    };
    if (graph_.integer(fold.extents[0]) != 1 || fold.extents[1] != map.extents[0] ||
        reads_map(fold.combine) || reads_map(fold.finish))
      return std::nullopt;
    auto moved = forwarded(map, map.element.stores, fold, {fold.indices[0], map.indices[0]});
    if (moved) append(moved->element.stores, map.element.stores);
    return moved;
  }

  std::optional<KernelBody> sibling_folds(KernelBody first, const KernelBody& second) {
    if (first.extents != second.extents || first.folds_innermost != second.folds_innermost)
      return std::nullopt;
    add_side_by_side(first, *forwarded(first, {}, second, first.indices));
    return first;
  }

  Plan& plan_;
  Graph& graph_;
  std::list<Candidate> run_; ///< The stages since the last step that none may pass.
};

} // namespace

void merge_stages(Plan& plan) { plan.steps = Merger(plan).merged(std::move(plan.steps)); }

} // namespace weft::compiler
