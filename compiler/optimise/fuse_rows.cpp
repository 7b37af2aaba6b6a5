// A softmax folds each row for its maximum, folds it again for a sum, and maps it with both. As
// three kernels, those read the matrix from memory three times. Yet no row needs anything of
// another, so one kernel can take a row through them all while it is in a cache.
//
// Such a kernel is made of a run of stages over the same rows, in which each reads what an earlier
// one stored only at its own row or its own element. An element that was stored for a later stage
// is computed again there, which leaves its store dead.
#include <algorithm>

#include "compiler/graph/walk.hpp"
#include "compiler/passes.hpp"

namespace weft::compiler {
namespace {

constexpr std::size_t most_passes = 8;
constexpr std::size_t largest_kernel = 1024;
constexpr std::size_t most_buffers = 32;

using Stages = std::vector<Stage>;

const Fold* fold_along_rows(const Graph& graph, const Stage& stage) {
  const auto* fold = std::get_if<Fold>(&stage.body);
  return fold != nullptr && fold->is_innermost && graph.integer(fold->rows.extent) != 1 ? fold
                                                                                        : nullptr;
}

/// The passes over the rows of one fold.
class RowKernel {
public:
  RowKernel(Plan& plan, const Fold& fold)
      : plan_(plan), graph_(plan.graph), body_{fold.rows, fold.columns},
        at_(graph_.ravel(indices_of(body_), extents_of(body_))) {}

  /// Adds a stage over the same rows, unless it reads beyond its row or makes the kernel too large.
  bool add(const Stage& stage) {
    const std::vector<BufferId> written = buffers_written(body_);
    bool stays_in_row = true;
    bool uses_earlier = false;
    Rewriter rewrite(graph_, graph_, at_host_values(graph_), [&](Value old, const GraphNode& node) {
      if (node.kind != Kind::Load || std::ranges::count(written, node.immediate) == 0)
        return rewrite.copy(old, node);
      const Store& store = store_to(node.immediate);
      uses_earlier = true;
      stays_in_row &= store.offset == node.operands[0] && !plan_.buffers[store.buffer].is_pinned;
      const bool computes_again = store.offset == at_ && !graph_.traits(store.value).has_loop;
      return computes_again ? store.value : graph_.make(node);
    });
    std::optional<RowPass> pass = pass_of(stage, rewrite);
    if (!pass) return false;
    for (Function* function : {&pass->element, &pass->combine.function, &pass->finish})
      function->replace_values(rewrite);
    body_.passes.push_back(std::move(*pass));
    if (!stays_in_row || is_too_large()) {
      body_.passes.pop_back();
      return false;
    }
    if (uses_earlier) useful_passes_ = body_.passes.size();
    return true;
  }

  /// Drops the trailing passes that use no earlier result, which may be all of them.
  RowPasses finish() && {
    body_.passes.resize(useful_passes_);
    return std::move(body_);
  }

private:
  /// The stage's functions, if it covers these rows. Tells `rewrite` what its indices become.
  std::optional<RowPass> pass_of(const Stage& stage, Rewriter& rewrite) {
    const auto& [rows, columns, passes] = body_;
    if (const Fold* fold = fold_along_rows(graph_, stage)) {
      if (fold->rows.extent != rows.extent || fold->columns.extent != columns.extent)
        return std::nullopt;
      rewrite.replace(fold->rows.index, rows.index);
      rewrite.replace(fold->columns.index, columns.index);
      return RowPass{fold->element, fold->combine, fold->finish};
    }
    const auto* map = std::get_if<Map>(&stage.body);
    if (map == nullptr || stage.starts_update ||
        map->positions.extent != graph_.product(extents_of(body_)))
      return std::nullopt;
    rewrite.replace(map->positions.index, at_);
    // The last axis is the column, and the others come from the row.
    if (Values shape = map->positions.shape;
        shape.size() > 2 && take_last(shape) == columns.extent) {
      const Values old = map->positions.axes(graph_);
      const Values axes = joined(graph_.unravel(rows.index, shape), {columns.index});
      for (std::size_t axis = 0; axis != axes.size(); ++axis)
        rewrite.replace(old[axis], axes[axis]);
    }
    return RowPass{map->element};
  }

  [[nodiscard]] bool is_too_large() const {
    const KernelBody body = body_;
    return body_.passes.size() > most_passes || size_of(graph_, body) > largest_kernel ||
           buffers_read(graph_, body).size() + buffers_written(body).size() > most_buffers;
  }

  [[nodiscard]] const Store& store_to(BufferId buffer) const {
    for (const RowPass& pass : body_.passes) {
      for (const Function* function : {&pass.element, &pass.finish}) {
        const auto store = std::ranges::find(function->stores, buffer, &Store::buffer);
        if (store != function->stores.end()) return *store;
      }
    }
    ir::internal_error("a buffer that is written has no store");
  }

  const Plan& plan_;
  Graph& graph_;
  RowPasses body_;
  Value at_;
  std::size_t useful_passes_ = 0;
};

/// The kernel that stands for the stages from `first`, if there is one.
std::optional<RowPasses> row_kernel_from(Plan& plan, Stages::iterator first, Stages::iterator end) {
  const auto last = first + std::min<std::ptrdiff_t>(most_passes, end - first);
  const auto fold = std::find_if(first, last, [&](const Stage& stage) {
    return fold_along_rows(plan.graph, stage) != nullptr;
  });
  if (fold == last) return std::nullopt;
  RowKernel kernel(plan, std::get<Fold>(fold->body));
  for (auto stage = first; stage != last && kernel.add(*stage);) ++stage;
  RowPasses body = std::move(kernel).finish();
  return fold - first < std::ssize(body.passes) ? std::optional(std::move(body)) : std::nullopt;
}

} // namespace

void fuse_rows(Plan& plan) {
  change_runs(plan, [&](Stages& run) {
    Stages fused;
    for (auto stage = run.begin(); stage != run.end();) {
      std::optional<RowPasses> body = row_kernel_from(plan, stage, run.end());
      if (!body) {
        fused.push_back(std::move(*stage++));
        continue;
      }
      Label label = stage->label;
      for (const auto last = stage + std::ssize(body->passes); ++stage != last;)
        label = joined_label(std::move(label), stage->label);
      fused.push_back({std::move(*body), std::move(label)});
    }
    run = std::move(fused);
  });
}

} // namespace weft::compiler
