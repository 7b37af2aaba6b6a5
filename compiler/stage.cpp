// Visits the arrays from producers to consumers. Each one's extents are brought to the host and
// checked there, fused or not. Each stored one gets buffers and a stage that fills them.
//
// A stage runs over flat positions, and unravels them into the array's index. Where its reads
// ravel that index again the two cancel, so most kernels never divide.
#include <algorithm>
#include <unordered_set>

#include "compiler/lower.hpp"
#include "compiler/passes.hpp"
#include "compiler/strict.hpp"
#include "compiler/walk.hpp"

namespace weft::compiler {
namespace {

Values joined(Values front, const Values& back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

class Stager {
public:
  Stager(const ir::Program& program, const Placements& placements,
         const std::vector<bool>& is_promoted, Plan& plan)
      : program_(program), placements_(placements), plan_(plan), graph_(plan.graph),
        lowering_(program, is_promoted, plan) {}

  void stage_all() {
    for (const ir::Handle& parameter : program_.parameters()) add_input(*parameter);
    for (const ir::Node* node : program_.nodes()) {
      if (!node->is_array() || node->is_nested) continue;
      std::visit([&](const auto& form) { stage(*node, form); }, node->form);
    }
    for (const ir::ArrayExpr& result : program_.results())
      plan_.results.push_back(lowering_.stored(*result));
  }

private:
  // Inputs.

  void add_input(const ir::Node& node) {
    const std::uint32_t binding = program_.binding(node);
    if (!node.is_array()) {
      plan_.scalar_inputs.push_back({binding, graph_.fresh(Kind::Symbol, node.type())});
      lowering_.define(node, plan_.scalar_inputs.back().symbol);
      return;
    }
    if (binding == plan_.array_inputs.size()) {
      Values extents;
      for (int axis = 0; axis != node.signature.rank; ++axis)
        extents.push_back(graph_.fresh(Kind::Symbol, Type::I64));
      plan_.array_inputs.push_back({binding, allocate(node, extents)});
    }
    lowering_.define(node, plan_.array_inputs[binding].array);
  }

  BufferId add_buffer(Type type, Value count) {
    plan_.buffers.push_back({type, count});
    return static_cast<BufferId>(plan_.buffers.size() - 1);
  }

  StoredArray allocate(const ir::Node& array, const Values& extents) {
    StoredArray stored{extents, {}};
    for (const Type type : array.signature.leaves)
      stored.leaves.push_back(add_buffer(type, graph_.product(extents)));
    return stored;
  }

  // Extents.

  Values on_host(const ir::Node& array, const ir::Exprs& exprs) {
    Values values;
    for (const ir::Expr& expr : exprs) {
      Value value = lowering_.lower(array.origin, {expr}).front();
      if (!graph_.traits(value).is_host) value = fetch(array, value);
      values.push_back(checked(value));
      lowering_.define(*expr, values.back());
    }
    return values;
  }

  /// Brings to the host a value that depends on data.
  Value fetch(const ir::Node& array, Value value) {
    const auto is_scalar_load = [&](const Node& node) {
      return node.kind == Kind::Load && !ir::is_float(node.type) &&
             graph_.integer(node.operands[0]) == 0 && graph_.integer(node.operands[1]) == 1;
    };
    Rewriter read_loads(graph_, graph_, [&](Value old) -> std::optional<Value> {
      if (is_scalar_load(graph_[old])) return read_scalar(graph_[old].immediate);
      return graph_.traits(old).is_host ? std::optional(old) : std::nullopt;
    });
    const auto needs_kernel = [&](Value part) {
      const Node& node = graph_[part];
      const bool is_arithmetic = node.kind == Kind::Apply || node.kind == Kind::Require;
      return !is_scalar_load(node) && (!is_arithmetic || ir::is_float(node.type));
    };
    const auto is_on_device = [&](Value part) {
      return !graph_.traits(part).is_host || ir::is_float(graph_.type(part));
    };
    if (std::ranges::none_of(cone(graph_, {&value, 1}, LoopBodies::Skip, is_on_device),
                             needs_kernel))
      return read_loads(value);

    const BufferId buffer = add_buffer(graph_.type(value), graph_.index(1));
    KernelBody body = over(Skeleton::Map, {graph_.index(1)});
    body.element.stores = {{buffer, body.indices[0], value, graph_.boolean(true)}};
    add_stage(array, std::move(body), "the host needs it for a shape");
    return read_scalar(buffer);
  }

  Value read_scalar(BufferId buffer) {
    const auto [entry, is_new] = scalars_read_.try_emplace(buffer);
    if (is_new) {
      entry->second = graph_.fresh(Kind::Symbol, plan_.buffers[buffer].type);
      plan_.steps.emplace_back(ReadScalar{buffer, entry->second});
    }
    return entry->second;
  }

  /// Throws on the host if `value` fails, so that kernels need not check it again.
  Value checked(Value value) {
    if (!graph_.traits(value).is_fallible) return value;
    Function function{.results = {value}};
    make_strict(graph_, function);
    if (function.failure && checks_made_.insert(function.failure->failed).second)
      plan_.steps.emplace_back(Check{*function.failure});
    return function.results.front();
  }

  // Stages.

  KernelBody over(Skeleton skeleton, const Values& extents) {
    KernelBody body{skeleton, extents};
    for (std::size_t k = 0; k != extents.size(); ++k)
      body.indices.push_back(graph_.fresh(Kind::Variable, Type::I64));
    return body;
  }

  Values variables_for(const ir::Node& array) {
    Values variables;
    for (const Type type : array.signature.leaves)
      variables.push_back(graph_.fresh(Kind::Variable, type));
    return variables;
  }

  Function combining(const ir::Node& array, const ir::Combiner& combiner) {
    const Values left = variables_for(array);
    const Values right = variables_for(array);
    return {joined(left, right), lowering_.combine(array.origin, combiner, left, right)};
  }

  std::vector<Store> stores(const StoredArray& stored, Value offset, const Values& leaves) {
    std::vector<Store> list;
    for (std::size_t leaf = 0; leaf != leaves.size(); ++leaf)
      list.push_back({stored.leaves[leaf], offset, leaves[leaf], graph_.boolean(true)});
    return list;
  }

  void add_stage(const ir::Node& array, KernelBody body, std::string_view reason) {
    plan_.steps.emplace_back(
        Stage{std::move(body),
              {ir::attribute(array.origin), lowering_.take_fused(), std::string(reason)}});
  }

  void add_stage(const ir::Node& array, KernelBody body) {
    add_stage(array, std::move(body), reason_for(placements_.at(&array)));
  }

  KernelBody map_over(const ir::Node& array, const ir::Generate& form, const StoredArray& stored) {
    KernelBody body = over(Skeleton::Map, {graph_.product(stored.extents)});
    const Value at = body.indices[0];
    body.element.stores = stores(stored, at,
                                 lowering_.lower(array.origin, form.element, form.space.index,
                                                 graph_.unravel(at, stored.extents)));
    return body;
  }

  /// The buffer that a map's store would only copy.
  [[nodiscard]] std::optional<BufferId> copied_buffer(const Store& store, Value size) const {
    const Node& value = graph_[store.value];
    if (value.kind != Kind::Load || value.operands[0] != store.offset ||
        graph_.integer(value.operands[1]) != 1 || plan_.buffers[value.immediate].count != size)
      return std::nullopt;
    return value.immediate;
  }

  void stage(const ir::Node& array, const ir::Generate& form) {
    const Values extents = on_host(array, form.space.extents);
    if (placements_.at(&array) == Placement::Fused) return;
    StoredArray stored = allocate(array, extents);
    KernelBody body = map_over(array, form, stored);
    for (std::size_t leaf = 0; leaf != stored.leaves.size(); ++leaf) {
      if (const auto source = copied_buffer(body.element.stores[leaf], body.extents[0]))
        stored.leaves[leaf] = *source;
      plan_.buffers[stored.leaves[leaf]].is_pinned |= form.must_store;
    }
    add_stage(array, std::move(body));
    lowering_.define(array, std::move(stored));
  }

  void stage(const ir::Node& array, const ir::Fold& form) {
    Values extents = on_host(array, form.space.extents);
    const Value length = extents[form.axis];
    extents.erase(extents.begin() + form.axis);
    StoredArray stored = allocate(array, extents);

    KernelBody body = over(Skeleton::Fold, {graph_.product(extents), length});
    body.folds_innermost = form.axis == std::ssize(extents);
    const Value row = body.indices[0];
    Values index = graph_.unravel(row, extents);
    index.insert(index.begin() + form.axis, body.indices[1]);
    body.element.results = lowering_.lower(array.origin, form.element, form.space.index, index);
    body.combine = combining(array, form.combine);
    body.finish.parameters = variables_for(array);
    body.finish.stores =
        stores(stored, row, lowering_.seeded(array, length, body.finish.parameters));
    add_stage(array, std::move(body));
    lowering_.define(array, std::move(stored));
  }

  void stage(const ir::Node& array, const ir::Permute& form) {
    const Values bins = on_host(array, form.defaults.space.extents);
    const Values extents = on_host(array, form.space.extents);
    StoredArray stored = allocate(array, bins);
    add_stage(array, map_over(array, form.defaults, stored), "it holds the defaults");

    KernelBody body = over(Skeleton::Permute, {graph_.product(extents)});
    body.extents.push_back(graph_.product(bins));
    ir::Exprs parts = form.target;
    parts.push_back(form.keep);
    parts.insert(parts.end(), form.element.begin(), form.element.end());
    const Values lowered = lowering_.lower(array.origin, parts, form.space.index,
                                           graph_.unravel(body.indices[0], extents));
    const auto keep = lowered.begin() + std::ssize(bins);
    const Values target(lowered.begin(), keep);
    const Value inside = lowering_.in_bounds(target, bins);
    const Value lands = lowering_.require_inside({ir::target_outside, ir::attribute(array.origin)},
                                                 inside, inside, target, bins);
    const Value kept = graph_.select(*keep, lands, graph_.boolean(false));
    const Value offset = graph_.select(*keep, graph_.ravel(target, bins), graph_.index(0));
    body.element.results = joined({kept, offset}, Values(keep + 1, lowered.end()));
    body.combine = combining(array, form.combine);
    body.targets = stored.leaves;
    add_stage(array, std::move(body));
    lowering_.define(array, std::move(stored));
  }

  void stage(const ir::Node& array, const ir::Input& /*form*/) { add_input(array); }
  void stage(const ir::Node& /*array*/, const auto& /*a parameter, which is bound already*/) {}

  const ir::Program& program_;
  const Placements& placements_;
  Plan& plan_;
  Graph& graph_;
  Lowering lowering_;
  std::unordered_map<BufferId, Value> scalars_read_;
  std::unordered_set<Value> checks_made_;
};

} // namespace

Plan stage_arrays(const ir::Program& program, const Placements& placements,
                  const std::vector<bool>& is_promoted) {
  Plan plan;
  Stager(program, placements, is_promoted, plan).stage_all();
  return plan;
}

} // namespace weft::compiler
