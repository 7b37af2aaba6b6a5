// Memory is fast only in order, so a stage follows what it reads. A load runs along whichever index
// the last axis of its access depends on.
//
//   a map that reads along another axis than it writes    goes in tiles of those two axes
//   a fold                                                goes along its rows or across them
//
// Tiles, and kernels of several passes a row, suit only some sizes. Each also gets the plain stages
// that do the same work, and the back end chooses at each launch.
#include <algorithm>

#include "compiler/graph/walk.hpp"
#include "compiler/passes.hpp"

namespace weft::compiler {
namespace {

/// Whether a step along one of `inner` is a small one in memory, and along `outer` a large one.
bool runs_along(const ir::Access& access, const Values& inner, const Values& outer) {
  const auto moves_last_axis = [&](Value axis) { return access.back().depends_on(term_of(axis)); };
  return std::ranges::any_of(inner, moves_last_axis) &&
         std::ranges::none_of(outer, moves_last_axis) &&
         std::ranges::any_of(outer, [&](Value axis) { return depends_on(access, term_of(axis)); });
}

void orient(Graph& graph, Fold& fold) {
  const auto accesses = Accesses(graph, {fold.rows, fold.columns}).of_loads(fold.element.outputs());
  const auto count = [&](const Dimension& inner, const Dimension& outer) {
    return std::ranges::count_if(accesses, [&](const ir::Access& access) {
      return runs_along(access, inner.axes(graph), outer.axes(graph));
    });
  };
  const auto along = count(fold.columns, fold.rows);
  const auto across = count(fold.rows, fold.columns);
  if (along != across) fold.is_innermost = along > across;
  if (!fold.is_innermost && !fold.rows.shape.empty()) fold.width = {fold.rows.shape.back()};
}

/// The map with `axis` as its rows, the last axis as its columns, and the others as its planes.
Tiles in_tiles(Graph& graph, const Map& map, std::ptrdiff_t axis) {
  const Values& shape = map.positions.shape;
  Values others(shape.begin(), shape.end() - 1);
  others.erase(others.begin() + axis);
  Tiles tiles{Dimension::over(graph, {shape[axis]}), Dimension::over(graph, {shape.back()}),
              Dimension::over(graph, others)};
  Values index = tiles.planes.axes(graph);
  index.insert(index.begin() + axis, tiles.rows.index);
  index.push_back(tiles.columns.index);
  tiles.element =
      substitute(graph, map.element, {map.positions.index}, {graph.ravel(index, shape)});
  return tiles;
}

void tile(Graph& graph, Stage& stage) {
  const Map& map = std::get<Map>(stage.body);
  if (map.positions.shape.size() < 2) return;
  const auto accesses = Accesses(graph, {map.positions}).of_loads(map.element.outputs());
  const Values axes = map.positions.axes(graph);
  for (std::ptrdiff_t axis = 0; axis + 1 != std::ssize(axes); ++axis) {
    if (std::ranges::none_of(accesses, [&](const ir::Access& access) {
          return runs_along(access, {axes[axis]}, {axes.back()});
        }))
      continue;
    stage.otherwise = {{map, {}}};
    stage.body = in_tiles(graph, map, axis);
    return;
  }
}

/// One pass as a kernel by itself.
KernelBody plain(Graph& graph, const RowPasses& body, const RowPass& pass) {
  const auto& [rows, columns, passes] = body;
  if (pass.is_fold()) return Fold{rows, columns, {}, pass.element, pass.combine, pass.finish};
  const Dimension positions = Dimension::over(graph, {rows.extent, columns.extent});
  return Map{positions,
             substitute(graph, pass.element, {rows.index, columns.index}, positions.axes(graph))};
}

} // namespace

void choose_orders(Plan& plan) {
  for (Step& step : plan.steps) {
    auto* stage = std::get_if<Stage>(&step);
    if (stage == nullptr) continue;
    if (auto* fold = std::get_if<Fold>(&stage->body)) orient(plan.graph, *fold);
    if (std::holds_alternative<Map>(stage->body)) tile(plan.graph, *stage);
    if (const auto* rows = std::get_if<RowPasses>(&stage->body))
      for (const RowPass& pass : rows->passes)
        stage->otherwise.push_back({plain(plan.graph, *rows, pass), {}});
  }
}

} // namespace weft::compiler
