// Each load of the array is traced back to the axes that it depends on. Loads with the same axes
// form a part, which one map over those axes stores. A load's failures are not stored: the reader
// still finds them from the index, so they count only where the value is used.
#include "compiler/optimise/save_parts.hpp"

#include <algorithm>

#include "compiler/graph/strict.hpp"
#include "compiler/graph/walk.hpp"

namespace weft::compiler {
namespace {

using BufferIds = std::vector<BufferId>;

/// Each takes a buffer.
constexpr std::size_t most_loads = 16;

Values loads_of(const Graph& graph, const Function& function, const BufferIds& buffers) {
  Values loads = device_cone(graph, function.outputs(), LoopBodies::Enter);
  std::erase_if(loads, [&](Value value) { return !is_load_of(graph[value], buffers); });
  return loads;
}

/// Those axes of `space` that `load` depends on. None if it needs another variable, a loop or one
/// of the `forbidden` buffers.
std::optional<ArrayPart> part_of(const Graph& graph, Value load, const ArrayPart& space,
                                 const BufferIds& forbidden) {
  if (graph.traits(load).has_loop) return std::nullopt;
  Values met;
  const auto is_inner = [&](Value value) {
    if (graph.traits(value).is_host) return false;
    if (std::ranges::count(space.axes, value) == 0) return true;
    met.push_back(value);
    return false;
  };
  for (const Value value : cone(graph, graph[load].operands_from(0), LoopBodies::Enter, is_inner))
    if (graph[value].kind == Kind::Variable || is_load_of(graph[value], forbidden))
      return std::nullopt;
  ArrayPart part;
  for (std::size_t k = 0; k != space.axes.size(); ++k) {
    if (std::ranges::count(met, space.axes[k]) == 0) continue;
    part.axes.push_back(space.axes[k]);
    part.extents.push_back(space.extents[k]);
  }
  return part;
}

} // namespace

std::optional<std::vector<ArrayPart>> find_parts(Graph& graph, const Stage& reader,
                                                 const Stage& copy, const BufferIds& unready) {
  const BufferIds array = buffers_read(graph, copy.body);
  const std::vector<const Function*> functions = functions_of(reader.body);
  const auto reads_array = [&](const Function* each) {
    return !loads_of(graph, *each, array).empty();
  };
  const Values loads = loads_of(graph, *functions.front(), array);
  if (!reader.otherwise.empty() || reader.starts_update || loads.empty() ||
      loads.size() > most_loads || std::any_of(functions.begin() + 1, functions.end(), reads_array))
    return std::nullopt;

  ArrayPart space;
  for (const Dimension& dimension : dimensions_of(reader.body)) {
    append(space.axes, dimension.axes(graph));
    append(space.extents, dimension.shape);
  }
  const std::size_t rank = dimensions_of(copy.body).front().shape.size();
  BufferIds forbidden = unready;
  append(forbidden, array);
  std::vector<ArrayPart> parts;
  for (const Value load : loads) {
    const std::optional<ArrayPart> part = part_of(graph, load, space, forbidden);
    if (!part || part->axes.size() >= rank) return std::nullopt;
    const auto same = std::ranges::find(parts, part->axes, &ArrayPart::axes);
    (same != parts.end() ? *same : parts.emplace_back(*part)).loads.push_back(load);
  }
  // Single elements go with another part, which saves a launch.
  const auto single = std::ranges::find(parts, Values(), &ArrayPart::axes);
  if (single != parts.end() && parts.size() > 1) {
    const Values singles = single->loads;
    parts.erase(single);
    append(parts.front().loads, singles);
  }
  return parts;
}

std::vector<Stage> save_parts(Plan& plan, Stage& reader, const Stage& copy,
                              const std::vector<ArrayPart>& parts) {
  Graph& graph = plan.graph;
  const Value zero = graph.index(0);
  const Value size = dimensions_of(copy.body).front().extent;
  Value is_small = graph.boolean(true);
  for (const ArrayPart& part : parts)
    is_small =
        graph.apply(Op::And, is_small, graph.apply(Op::Le, graph.product(part.extents), size));
  const Value is_saved = graph.decided(is_small);
  // If the reader has no positions, what it would read may not exist.
  Value is_needed = is_small;
  for (const Dimension& dimension : dimensions_of(reader.body))
    is_needed = graph.apply(Op::And, is_needed, graph.apply(Op::Lt, zero, dimension.extent));

  std::vector<Stage> stages;
  Rewriter rewrite(graph, graph, at_host_values(graph));
  for (const ArrayPart& part : parts) {
    Map map{Dimension::over(graph, part.extents)};
    map.positions.extent = graph.select(is_needed, map.positions.extent, zero);
    for (const Value load : part.loads) {
      Function strict{.results = {load}};
      make_strict(graph, strict);
      const Type type = graph.type(load);
      const BufferId buffer = plan.add_buffer(type, map.positions.extent, reader.label.root,
                                              "an update can then be made in place");
      const Values moved = substitute(graph, strict.results, part.axes, map.positions.axes(graph));
      map.element.stores.push_back(
          {buffer, map.positions.index, moved.front(), graph.boolean(true)});
      Value saved = graph.load(type, buffer, graph.ravel(part.axes, part.extents), is_saved);
      if (strict.failure) saved = with_failure(graph, saved, *strict.failure);
      rewrite.replace(load, graph.select(is_saved, saved, load));
    }
    stages.push_back({std::move(map), {reader.label.root}});
  }
  functions_in(reader.body).front()->replace_values(rewrite);
  for (const BufferId buffer : buffers_read(graph, copy.body))
    reader.spared.push_back({buffer, is_small});
  return stages;
}

} // namespace weft::compiler
