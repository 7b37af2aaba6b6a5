// Memory is fast only in order, so a stage follows what it reads. A load runs along whichever index
// the last of its own indices depends on.
//
//   a map that reads along another axis than it writes    goes in tiles of those two axes
//   a fold                                                goes along its rows or across them
//
// Tiles, and kernels of several passes a row, suit only some sizes. Each also gets the plain stages
// that do the same work, and the back end chooses at each launch.
#include <algorithm>

#include "compiler/passes.hpp"
#include "compiler/walk.hpp"

namespace weft::compiler {
namespace {

class Orderer {
public:
  explicit Orderer(Graph& graph) : graph_(graph) {}

  void order(Stage& stage) {
    if (stage.body.skeleton == Skeleton::Fold) orient(stage.body);
    if (stage.body.skeleton == Skeleton::Map) tile(stage);
    for (const KernelBody& phase : stage.body.phases)
      stage.otherwise.push_back({phase.skeleton == Skeleton::Map ? flat(phase) : phase, {}});
  }

private:
  [[nodiscard]] bool depends(std::span<const Value> roots, Value on) const {
    return std::ranges::binary_search(device_cone(graph_, roots, LoopBodies::Skip), on);
  }

  /// The index of each load of a matrix, or of an array of higher rank.
  [[nodiscard]] std::vector<std::span<const Value>> indices_read(const Function& function) const {
    std::vector<std::span<const Value>> indices;
    for (const Value value : device_cone(graph_, function.outputs(), LoopBodies::Skip)) {
      if (graph_[value].kind != Kind::Load) continue;
      const Node& offset = graph_[graph_[value].operands[0]];
      if (offset.kind == Kind::Ravel)
        indices.push_back(offset.operands_from(0).first(offset.operands.size() / 2));
    }
    return indices;
  }

  /// Whether a step in `inner` is a small one in memory, and a step in `outer` a large one.
  [[nodiscard]] bool runs_along(std::span<const Value> index, Value inner, Value outer) const {
    return depends(index.last(1), inner) && !depends(index.last(1), outer) && depends(index, outer);
  }

  void orient(KernelBody& fold) const {
    const auto indices = indices_read(fold.element);
    const auto count = [&](Value inner, Value outer) {
      return std::ranges::count_if(indices,
                                   [&](auto index) { return runs_along(index, inner, outer); });
    };
    const auto along = count(fold.indices[1], fold.indices[0]);
    const auto across = count(fold.indices[0], fold.indices[1]);
    if (along != across) fold.folds_innermost = along > across;
  }

  void tile(Stage& stage) {
    const KernelBody& map = stage.body;
    const auto indices = indices_read(map.element);
    if (indices.empty()) return;
    for (const Value value : device_cone(graph_, map.element.outputs(), LoopBodies::Skip)) {
      const Node& node = graph_[value];
      if (node.kind != Kind::Unravel || node.operands[0] != map.indices[0]) continue;
      const auto extents = node.operands_from(1);
      const Value column = graph_.unravel(map.indices[0], extents).back();
      if (graph_.product(extents) != map.extents[0] ||
          std::ranges::none_of(indices,
                               [&](auto index) { return runs_along(index, value, column); }))
        continue;
      stage.otherwise = {{map, {}}};
      stage.body = in_tiles(map, {extents.begin(), extents.end()}, node.immediate);
      return;
    }
  }

  /// The map with `axis` as its rows, the last axis as its columns, and the others as its planes.
  KernelBody in_tiles(KernelBody map, const Values& extents, std::size_t axis) {
    const auto place = static_cast<std::ptrdiff_t>(axis);
    Values others(extents.begin(), extents.end() - 1);
    others.erase(others.begin() + place);
    const Values tiled{fresh_index(), fresh_index(), fresh_index()};
    Values index = graph_.unravel(tiled[2], others);
    index.insert(index.begin() + place, tiled[0]);
    index.push_back(tiled[1]);

    rebind(map, {graph_.ravel(index, extents)});
    return {Skeleton::Tiles,
            {extents[axis], extents.back(), graph_.product(others)},
            tiled,
            map.element};
  }

  /// A map over rows and columns, as one over positions.
  KernelBody flat(KernelBody map) {
    const Value at = fresh_index();
    rebind(map, graph_.unravel(at, map.extents));
    return {Skeleton::Map, {graph_.product(map.extents)}, {at}, map.element};
  }

  Value fresh_index() { return graph_.fresh(Kind::Variable, Type::I64); }

  void rebind(KernelBody& map, const Values& indices) {
    const Values outputs = substitute(graph_, map.element.outputs(), map.indices, indices);
    auto next = outputs.begin();
    Function::for_each_output(map.element, [&](Value& output) { output = *next++; });
  }

  Graph& graph_;
};

} // namespace

void choose_orders(Plan& plan) {
  for_each_step(plan.steps, [&](Step& step) {
    if (auto* stage = std::get_if<Stage>(&step)) Orderer(plan.graph).order(*stage);
  });
}

} // namespace weft::compiler
