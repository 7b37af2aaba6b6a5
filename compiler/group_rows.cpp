// Lets a fold over an outer product, such as a matrix product or all the distances between two sets
// of points, take several rows at once.
//
// Rows that differ only in their last index are folded side by side, as the leaves of one wider
// element. What does not depend on that index is then one node, so it is loaded and computed once.
// A last group that is not full repeats its last row. Each size of group is an alternative to the
// next, and the back end takes the first that wastes little.
#include <algorithm>

#include "compiler/passes.hpp"
#include "compiler/walk.hpp"

namespace weft::compiler {
namespace {

/// A wider element would not stay in registers.
constexpr std::size_t largest_grouped_kernel = 64;

class Grouper {
public:
  Grouper(Graph& graph, const KernelBody& fold) : graph_(graph), fold_(fold) {}

  /// The extents that the rows run over, if they make an outer product.
  [[nodiscard]] std::optional<Values> find_product() const {
    if (!fold_.folds_innermost || fold_.element.results.size() != 1 ||
        !fold_.element.stores.empty() || size_of(graph_, fold_) > largest_grouped_kernel)
      return std::nullopt;
    const Values values = device_cone(graph_, fold_.element.results, LoopBodies::Skip);
    for (const Value value : values) {
      const Node& node = graph_[value];
      if (node.kind != Kind::Unravel || node.operands[0] != fold_.indices[0]) continue;
      Values extents(node.operands.begin() + 1, node.operands.end());
      const Values index = graph_.unravel(fold_.indices[0], extents);
      const auto is_read_without = [&](Value ignored) {
        return std::ranges::any_of(values, [&](Value v) { return is_row_without(v, ignored); });
      };
      if (graph_.product(extents) == fold_.extents[0] && is_read_without(index.back()) &&
          is_read_without(index.end()[-2]))
        return extents;
    }
    return std::nullopt;
  }

  [[nodiscard]] KernelBody in_groups(const Values& extents, std::int64_t size) const {
    const Value count = extents.back();
    Values of_groups = extents;
    of_groups.back() = graph_.apply(Op::Div, graph_.apply(Op::Add, count, graph_.index(size - 1)),
                                    graph_.index(size));
    const Value group = graph_.fresh(Kind::Variable, Type::I64);
    KernelBody grouped{Skeleton::Fold,
                       {graph_.product(of_groups), fold_.extents[1], count},
                       {group, fold_.indices[1]}};
    grouped.rows_at_once = static_cast<int>(size);

    Values index = graph_.unravel(group, of_groups);
    const Value first = graph_.apply(Op::Mul, index.back(), graph_.index(size));
    for (std::int64_t k = 0; k != size; ++k) {
      index.back() = graph_.apply(Op::Min, graph_.apply(Op::Add, first, graph_.index(k)),
                                  graph_.apply(Op::Sub, count, graph_.index(1)));
      add_side_by_side(grouped, at_row(graph_.ravel(index, extents)));
    }
    return grouped;
  }

private:
  /// Whether it is a load that runs along a row, and is the same whatever `ignored` is.
  [[nodiscard]] bool is_row_without(Value value, Value ignored) const {
    if (graph_[value].kind != Kind::Load) return false;
    const Values used = cone(graph_, {&value, 1}, LoopBodies::Skip,
                             [&](Value each) { return graph_[each].kind != Kind::Unravel; });
    return std::ranges::binary_search(used, fold_.indices[1]) &&
           !std::ranges::binary_search(used, fold_.indices[0]) &&
           !std::ranges::binary_search(device_cone(graph_, {&value, 1}, LoopBodies::Skip), ignored);
  }

  /// The fold for one row, with parameters of its own.
  [[nodiscard]] KernelBody at_row(Value row) const {
    KernelBody copy = fold_;
    Rewriter rewrite(graph_, graph_, at_host_values(graph_));
    rewrite.replace(fold_.indices[0], row);
    for (const Function* function : KernelBody::functions(fold_))
      for (const Value parameter : function->parameters)
        rewrite.replace(parameter, graph_.fresh(Kind::Variable, graph_.type(parameter)));
    replace_values(copy, std::ref(rewrite));
    return copy;
  }

  Graph& graph_;
  const KernelBody& fold_;
};

} // namespace

void group_rows(Plan& plan) {
  for_each_step(plan.steps, [&](Step& step) {
    auto* stage = std::get_if<Stage>(&step);
    if (stage == nullptr || stage->body.skeleton != Skeleton::Fold) return;
    const KernelBody fold = stage->body;
    const auto has_loop = [&](Value value) { return plan.graph.traits(value).has_loop; };
    for (const Function* function : KernelBody::functions(fold))
      if (std::ranges::any_of(function->outputs(), has_loop)) return;
    const Grouper grouper(plan.graph, fold);
    const std::optional<Values> extents = grouper.find_product();
    if (!extents) return;
    for (const int size : {4, 5}) {
      Stage narrower{std::move(stage->body), {}, std::move(stage->otherwise)};
      stage->body = grouper.in_groups(*extents, size);
      stage->otherwise = {std::move(narrower)};
    }
  });
}

} // namespace weft::compiler
