// The schedule of a thin contraction, such as the distances from many points to a few centres, and
// of a fold over an outer product that is no contraction. Lanes run along the terms.
//
// Rows that differ only in their last index are folded side by side, as the leaves of one wider
// element. What does not depend on that index is then one node, so it is loaded and computed once.
// A last group that is not full repeats its last row. Each size of group is an alternative to the
// next, and the back end takes the first that wastes little.
#include <algorithm>

#include "compiler/graph/walk.hpp"
#include "compiler/passes.hpp"

namespace weft::compiler {
namespace {

/// A wider element would not stay in registers.
constexpr std::size_t largest_grouped_kernel = 64;

bool can_group(const Graph& graph, const Fold& fold) {
  const auto has_loop = [&](const Function* function) {
    return std::ranges::any_of(function->outputs(),
                               [&](Value value) { return graph.traits(value).has_loop; });
  };
  const KernelBody body = fold;
  return fold.is_innermost && fold.rows.shape.size() >= 2 && fold.element.results.size() == 1 &&
         fold.element.stores.empty() && size_of(graph, body) <= largest_grouped_kernel &&
         std::ranges::none_of(functions_of(body), has_loop);
}

/// Whether each of the rows' last two axes is ignored by some load that runs along a row.
bool is_outer_product(Graph& graph, const Fold& fold) {
  const auto accesses = Accesses(graph, {fold.rows, fold.columns}).of_loads(fold.element.results);
  const Values axes = fold.rows.axes(graph);
  return std::all_of(axes.end() - 2, axes.end(), [&](Value ignored) {
    return std::ranges::any_of(accesses, [&](const ir::Access& access) {
      return depends_on(access, term_of(fold.columns.index)) &&
             !depends_on(access, term_of(ignored));
    });
  });
}

/// The fold for one row, with parameters of its own.
Fold at_row(Graph& graph, const Fold& fold, Value row) {
  KernelBody copy = fold;
  Rewriter rewrite(graph, graph, at_host_values(graph));
  rewrite.replace(fold.rows.index, row);
  for (const Function* function : functions_of(copy))
    for (const Value parameter : function->parameters)
      rewrite.replace(parameter, graph.variable(graph.type(parameter)));
  replace_code(copy, std::ref(rewrite));
  return std::get<Fold>(std::move(copy));
}

Fold in_groups(Graph& graph, const Fold& fold, int size) {
  const Value count = fold.rows.shape.back();
  Values groups = fold.rows.shape;
  groups.back() =
      graph.apply(Op::Div, graph.apply(Op::Add, count, graph.index(size - 1)), graph.index(size));
  Fold grouped{Dimension::over(graph, groups), fold.columns, Extent{count}};
  grouped.rows_at_once = size;

  Values index = grouped.rows.axes(graph);
  const Value first = graph.apply(Op::Mul, index.back(), graph.index(size));
  for (int k = 0; k != size; ++k) {
    index.back() = graph.apply(Op::Min, graph.apply(Op::Add, first, graph.index(k)),
                               graph.apply(Op::Sub, count, graph.index(1)));
    add_side_by_side(grouped, at_row(graph, fold, graph.ravel(index, fold.rows.shape)));
  }
  return grouped;
}

} // namespace

void group_rows(Plan& plan) {
  for (Step& step : plan.steps) {
    auto* stage = std::get_if<Stage>(&step);
    if (stage != nullptr && std::holds_alternative<Contraction>(stage->body))
      stage = &stage->otherwise.front();
    if (stage == nullptr || !std::holds_alternative<Fold>(stage->body)) continue;
    const Fold fold = std::get<Fold>(stage->body);
    if (!can_group(plan.graph, fold) || !is_outer_product(plan.graph, fold)) continue;
    for (const int size : {4, 5}) {
      Stage narrower{std::move(stage->body), {}, std::move(stage->otherwise)};
      stage->body = in_groups(plan.graph, fold, size);
      stage->otherwise = {std::move(narrower)};
    }
  }
}

} // namespace weft::compiler
