// Merges stages that run over the same positions, so that they share one pass over memory.
//
//   a map and a map     if one reads the other at its own position, or they share an input
//   a fold, then a map  of its results: the map joins the fold's finish; so for segments
//   a scan, then a map  of one of its results: likewise, and so for a recurrence or a transform
//   two recurrences     if the second takes what the first emits: a row goes through both in turn
//   a map and a fold    of a vector of the map's size: the map joins the fold's element
//   a fold and a fold   that share an input: their leaves are combined side by side, unless that
//                       would make a plain fold of two contractions
//
// A read of what the earlier stage stores becomes the stored value, and the store stays until it
// is found dead. The merged stage takes the place of either, as the stages between them allow.
#include <algorithm>
#include <list>

#include "compiler/graph/walk.hpp"
#include "compiler/passes.hpp"
#include "compiler/stage/shapes.hpp"

namespace weft::compiler {
namespace {

constexpr int furthest_partner = 16;
constexpr std::size_t largest_merged_kernel = 1024;
constexpr std::size_t most_merged_buffers = 32;

using BufferIds = std::vector<BufferId>;

bool overlap(const BufferIds& a, const BufferIds& b) {
  return std::ranges::find_first_of(a, b) != a.end();
}

bool reads_in_loop(const Graph& graph, const KernelBody& body, BufferId buffer) {
  Values steps;
  for (const Function* function : functions_of(body)) {
    for (const Value value : device_cone(graph, function->outputs(), LoopBodies::Skip)) {
      if (graph[value].kind != Kind::Loop) continue;
      const LoopOperands loop = LoopOperands::decode(graph[value]);
      append(steps, joined(loop.next, {loop.test}));
    }
  }
  return std::ranges::any_of(device_cone(graph, steps, LoopBodies::Enter), [&](Value value) {
    return graph[value].kind == Kind::Load && graph[value].immediate == buffer;
  });
}

struct Candidate {
  Candidate(const Graph& graph, Stage merged)
      : stage(std::move(merged)), reads(buffers_read(graph, stage.body)),
        writes(buffers_written(stage.body)), size(size_of(graph, stage.body)),
        stays_alone(stage.starts_update || !targets_of(stage.body).empty()) {}

  [[nodiscard]] bool must_follow(const Candidate& earlier) const {
    return overlap(reads, earlier.writes) || overlap(writes, earlier.reads);
  }

  Stage stage;
  BufferIds reads;
  BufferIds writes;
  std::size_t size;
  bool stays_alone; ///< It is part of an update, which may yet be done in place.
};

class Merger {
public:
  explicit Merger(Plan& plan) : plan_(plan), graph_(plan.graph) {}

  void merge(std::vector<Stage>& stages) && {
    for (Stage& stage : stages) add(Candidate(graph_, std::move(stage)));
    stages.clear();
    for (Candidate& candidate : run_) stages.push_back(std::move(candidate.stage));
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
        const bool is_as_later = body->index() == later.stage.body.index();
        follow_reshapes(graph_, *body);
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
        std::ranges::any_of(earlier.writes, is_pinned) || earlier.stays_alone || later.stays_alone)
      return std::nullopt;
    const bool is_consumer = overlap(later.reads, earlier.writes);
    if (!is_consumer && !overlap(later.reads, earlier.reads)) return std::nullopt;

    using Joined = std::optional<KernelBody>;
    const BufferIds& written = earlier.writes;
    return std::visit(
        Overloaded{
            [&](Map first, const Map& map) -> Joined {
              return take_in(first.element, first.positions, written, map) ? Joined(first)
                                                                           : std::nullopt;
            },
            [&](Fold fold, const Map& map) -> Joined {
              return is_consumer && take_in(fold.finish, fold.rows, written, map) ? Joined(fold)
                                                                                  : std::nullopt;
            },
            [&](FoldSegments fold, const Map& map) -> Joined {
              return is_consumer && take_in(fold.finish, fold.segments, written, map)
                         ? Joined(fold)
                         : std::nullopt;
            },
            [&](Scan scan, const Map& map) -> Joined {
              return map_after(scan, scan.finish, later.reads, map) ? Joined(scan) : std::nullopt;
            },
            [&](Fourier fourier, const Map& map) -> Joined {
              return map_after(fourier, fourier.finish, later.reads, map) ? Joined(fourier)
                                                                          : std::nullopt;
            },
            [&](Recur recur, const Map& map) -> Joined {
              RecurPass& last = recur.passes.back();
              const bool joins = map_after(recur, last.output, later.reads, map) ||
                                 (is_consumer && take_in(last.finish, recur.rows, written, map));
              return joins ? Joined(recur) : std::nullopt;
            },
            [&](const Recur& first, const Recur& second) {
              return is_consumer ? in_two_passes(first, second) : std::nullopt;
            },
            [&](const Map& map, const Fold& fold) { return map_in_fold(map, written, fold); },
            [&](const Fold& first, const Fold& second) {
              return is_consumer ? std::nullopt : sibling_folds(first, second);
            },
            [](const auto&, const auto&) { return Joined(); },
        },
        earlier.stage.body, later.stage.body);
  }

  /// `consumer`, at `indices`, and with the values of `stores` for its loads of them. Nothing if it
  /// reads anything else that is `written`, or would run a stored value's loop inside one of its
  /// own.
  template <class Body>
  std::optional<Body> forwarded(const BufferIds& written, const std::vector<Store>& stores,
                                const Body& consumer, const Values& indices) {
    KernelBody moved = consumer;
    const auto is_repeated = [&](const Store& store) {
      return graph_.traits(store.value).has_loop && reads_in_loop(graph_, moved, store.buffer);
    };
    if (std::ranges::any_of(stores, is_repeated)) return std::nullopt;
    bool is_possible = true;
    Rewriter rewrite(graph_, graph_, at_host_values(graph_), [&](Value old, const GraphNode& node) {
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
    const Values own = indices_of(moved);
    for (std::size_t k = 0; k != indices.size(); ++k) rewrite.replace(own[k], indices[k]);
    replace_code(moved, std::ref(rewrite));
    return is_possible ? std::optional(std::get<Body>(std::move(moved))) : std::nullopt;
  }

  /// Adds the map to a function that is called at each index of `over`, if it can.
  bool take_in(Function& function, const Dimension& over, const BufferIds& written,
               const Map& map) {
    if (over.extent != map.positions.extent) return false;
    const auto moved = forwarded(written, function.stores, map, {over.index});
    if (moved) append(function.stores, moved->element.stores);
    return moved.has_value();
  }

  /// If a function of `body` stores an output at every position, a map of that can join it. An
  /// output with several stores, as for a short axis, is filled by none of them alone.
  bool map_after(const KernelBody& body, Function& function, const BufferIds& reads,
                 const Map& map) {
    std::vector<Store> whole = function.stores;
    std::erase_if(whole, [&](const Store& store) {
      return graph_.integer(store.keep) != 1 || std::ranges::count(reads, store.buffer) == 0 ||
             plan_.buffers[store.buffer].count != map.positions.extent ||
             std::ranges::count(function.stores, store.buffer, &Store::buffer) != 1;
    });
    if (whole.empty()) return false;
    const auto moved = forwarded(buffers_written(body), whole, map, {whole.front().offset});
    if (moved) append(function.stores, moved->element.stores);
    return moved.has_value();
  }

  std::optional<KernelBody> map_in_fold(const Map& map, const BufferIds& written,
                                        const Fold& fold) {
    const auto reads_map = [&](const Function& function) {
      return overlap(buffers_read(graph_, function), written);
    };
    if (graph_.integer(fold.rows.extent) != 1 || fold.columns.extent != map.positions.extent ||
        reads_map(fold.combine.function) || reads_map(fold.finish))
      return std::nullopt;
    auto moved =
        forwarded(written, map.element.stores, fold, {fold.rows.index, map.positions.index});
    if (moved) append(moved->element.stores, map.element.stores);
    return moved;
  }

  std::optional<KernelBody> in_two_passes(Recur first, const Recur& second) {
    if (first.passes.size() + second.passes.size() != 2 || extents_of(first) != extents_of(second))
      return std::nullopt;
    RecurPass& producer = first.passes.front();
    std::vector<Store> emitted = producer.output.stores;
    std::erase_if(emitted, [&](const Store& store) { return graph_.integer(store.keep) != 1; });
    auto moved = forwarded(buffers_written(first), emitted, second, indices_of(first));
    if (!moved) return std::nullopt;

    // What is emitted goes from step to step, and no other code may need it.
    RecurPass& consumer = moved->passes.front();
    const Values& outputs = producer.output.parameters;
    const Values steps(producer.step.results.end() - std::ssize(outputs),
                       producer.step.results.end());
    Values& elements = consumer.element.results;
    Values& operands = consumer.step.parameters;
    const auto states = std::ssize(consumer.start.results);
    for (auto k = std::ssize(elements); k-- != 0;) {
      const auto source = std::ranges::find(outputs, elements[k]);
      if (source == outputs.end()) continue;
      producer.step.results.push_back(steps[source - outputs.begin()]);
      std::rotate(operands.begin() + states + k, operands.begin() + states + k + 1, operands.end());
      elements.erase(elements.begin() + k);
      ++first.handed_on;
    }
    const KernelBody rest = *moved;
    for (const Function* function : functions_of(rest))
      if (std::ranges::any_of(device_cone(graph_, function->outputs(), LoopBodies::Enter),
                              [&](Value value) { return std::ranges::count(outputs, value) != 0; }))
        return std::nullopt;
    first.passes.push_back(consumer);
    return first;
  }

  std::optional<KernelBody> sibling_folds(Fold first, const Fold& second) {
    if (first.rows.extent != second.rows.extent || first.columns.extent != second.columns.extent ||
        first.is_innermost != second.is_innermost)
      return std::nullopt;
    const bool are_contractions = is_contraction(plan_, first) && is_contraction(plan_, second);
    if (const auto moved = forwarded({}, {}, second, {first.rows.index, first.columns.index}))
      add_side_by_side(first, *moved);
    if (are_contractions && !is_contraction(plan_, first)) return std::nullopt;
    return first;
  }

  Plan& plan_;
  Graph& graph_;
  std::list<Candidate> run_;
};

} // namespace

void merge_stages(Plan& plan) {
  change_runs(plan, [&](std::vector<Stage>& run) { Merger(plan).merge(run); });
}

} // namespace weft::compiler
