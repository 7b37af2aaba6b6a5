// A softmax folds each row for its maximum, folds it again for a sum, and maps it with both. As
// three kernels, those read the matrix from memory three times. Yet no row needs anything of
// another, so one kernel can take a row through them all while it is in a cache.
//
// Such a kernel is made of a run of stages over the same rows, in which each reads what an earlier
// one stored only at its own row or its own element. An element that was stored for a later stage
// is computed again there, which leaves its store dead.
#include <algorithm>

#include "compiler/passes.hpp"
#include "compiler/walk.hpp"

namespace weft::compiler {
namespace {

constexpr std::size_t most_phases = 8;
constexpr std::size_t largest_kernel = 1024;
constexpr std::size_t most_buffers = 32;

bool folds_rows(const Graph& graph, const Step& step) {
  const auto* stage = std::get_if<Stage>(&step);
  return stage != nullptr && stage->body.skeleton == Skeleton::Fold &&
         stage->body.folds_innermost && graph.integer(stage->body.extents[0]) != 1;
}

/// The phases over the rows of one fold.
class RowKernel {
public:
  RowKernel(Plan& plan, const KernelBody& fold)
      : plan_(plan), graph_(plan.graph), body_{Skeleton::Rows, fold.extents, fold.indices},
        row_(fold.indices[0]), at_(graph_.ravel(fold.indices, fold.extents)) {}

  [[nodiscard]] bool covers(const Step& step) const {
    if (folds_rows(graph_, step)) return std::get<Stage>(step).body.extents == body_.extents;
    const auto* stage = std::get_if<Stage>(&step);
    return stage != nullptr && stage->body.skeleton == Skeleton::Map &&
           stage->body.extents[0] == graph_.product(body_.extents);
  }

  /// Adds a stage that it covers, unless that reads beyond its row or makes the kernel too large.
  bool add(KernelBody phase) {
    const std::vector<BufferId> written = buffers_written(body_);
    bool stays_in_row = true;
    bool uses_earlier = false;
    Rewriter rewrite(graph_, graph_, at_host_values(graph_), [&](Value old, const Node& node) {
      if (node.kind == Kind::Unravel) return unravelled(node);
      if (node.kind != Kind::Load || std::ranges::count(written, node.immediate) == 0)
        return rewrite.copy(old, node);
      const Store& store = store_to(node.immediate);
      uses_earlier = true;
      stays_in_row &= store.offset == node.operands[0] && !plan_.buffers[store.buffer].is_pinned;
      const bool computes_again = store.offset == at_ && !graph_.traits(store.value).has_loop;
      return computes_again ? store.value : graph_.make(node);
    });
    const Values indices = phase.skeleton == Skeleton::Map ? Values{at_} : body_.indices;
    for (std::size_t k = 0; k != indices.size(); ++k) rewrite.replace(phase.indices[k], indices[k]);
    replace_values(phase, std::ref(rewrite));
    phase.extents = body_.extents;
    phase.indices = body_.indices;

    body_.phases.push_back(std::move(phase));
    if (!stays_in_row || is_too_large()) {
      body_.phases.pop_back();
      return false;
    }
    if (uses_earlier) useful_phases_ = body_.phases.size();
    return true;
  }

  /// Up to the last phase that uses an earlier one's results; so there may be none.
  KernelBody finish() && {
    body_.phases.resize(useful_phases_);
    return std::move(body_);
  }

private:
  [[nodiscard]] bool is_too_large() const {
    return body_.phases.size() > most_phases || size_of(graph_, body_) > largest_kernel ||
           buffers_read(graph_, body_).size() + buffers_written(body_).size() > most_buffers;
  }

  [[nodiscard]] const Store& store_to(BufferId buffer) const {
    for (const Function* function : KernelBody::functions(body_)) {
      const auto store = std::ranges::find(function->stores, buffer, &Store::buffer);
      if (store != function->stores.end()) return *store;
    }
    ir::internal_error("a buffer that is written has no store");
  }

  /// A map of rank 3 or more has its outer indices from the row.
  Value unravelled(const Node& node) {
    const auto extents = node.operands_from(1);
    if (node.operands[0] != at_ || extents.back() != body_.extents[1]) return graph_.make(node);
    const auto outer = extents.first(extents.size() - 1);
    return node.immediate == outer.size() ? body_.indices[1]
                                          : graph_.unravel(row_, outer)[node.immediate];
  }

  const Plan& plan_;
  Graph& graph_;
  KernelBody body_;
  Value row_;
  Value at_;
  std::size_t useful_phases_ = 0;
};

/// The kernel that stands for the steps from `first`; it has no phases if there is none.
KernelBody row_kernel_from(Plan& plan, Steps::iterator first, Steps::iterator end) {
  const auto last = first + std::min<std::ptrdiff_t>(most_phases, end - first);
  const auto fold =
      std::find_if(first, last, [&](const Step& step) { return folds_rows(plan.graph, step); });
  if (fold == last) return {};
  RowKernel kernel(plan, std::get<Stage>(*fold).body);
  auto step = first;
  while (step != last && kernel.covers(*step) && kernel.add(std::get<Stage>(*step).body)) ++step;
  KernelBody body = std::move(kernel).finish();
  return fold - first < std::ssize(body.phases) ? body : KernelBody{};
}

void fuse_rows(Plan& plan, Steps& steps) {
  Steps fused;
  for (auto step = steps.begin(); step != steps.end();) {
    KernelBody body = row_kernel_from(plan, step, steps.end());
    if (body.phases.empty()) {
      for (Steps* block : blocks_in(*step)) fuse_rows(plan, *block);
      fused.push_back(std::move(*step++));
      continue;
    }
    Label label = std::get<Stage>(*step).label;
    for (const auto last = step + std::ssize(body.phases); ++step != last;)
      label = joined_label(std::move(label), std::get<Stage>(*step).label);
    fused.emplace_back(Stage{std::move(body), std::move(label)});
  }
  steps = std::move(fused);
}

} // namespace

void fuse_rows(Plan& plan) { fuse_rows(plan, plan.steps); }

} // namespace weft::compiler
