#include "jit/skeleton/kernel_traits.hpp"

#include <algorithm>

#include "compiler/graph/walk.hpp"
#include "jit/codegen/lanes.hpp"

namespace weft::jit {
namespace {

using compiler::Kind;

std::int64_t cost_of(const compiler::GraphNode& node) {
  constexpr std::int64_t loop = 2000;
  constexpr std::int64_t library_call = 20;
  if (node.kind == Kind::Loop) return loop;
  if (node.kind == Kind::Load) return 2;
  if (node.kind != Kind::Apply) return 0;
  return ir::is_library_call(node.op) ? library_call : 1;
}

/// Whether the offset's last indices are constants, in extents that are too.
bool is_widely_strided(const compiler::Graph& graph, compiler::Value offset) {
  const compiler::GraphNode& node = graph[offset];
  const std::size_t rank = node.kind == Kind::Ravel ? node.operands.size() / 2 : 0;
  std::int64_t stride = 1;
  for (std::size_t axis = rank; axis > 1 && graph.integer(node.operands[axis - 1]); --axis)
    stride *= graph.integer(node.operands[rank + axis - 1]).value_or(0);
  return stride > widest_shuffled_stride;
}

bool walks_stretches(const compiler::Kernel& kernel) {
  struct Dependence {
    bool on_index = false;
    bool on_data = false;
    bool on_trip = false; ///< Of a loop whose bounds depend on data.
  };
  constexpr std::int64_t most_work_for_load = 4;
  std::vector<Dependence> found(kernel.graph.size());
  std::int64_t spare_work = 0;
  for (std::size_t k = 0; k != found.size(); ++k) {
    const auto value = static_cast<compiler::Value>(k);
    const compiler::GraphNode& node = kernel.graph[value];
    Dependence& own = found[k];
    if (const auto range = kernel.ranges.find(value); range != kernel.ranges.end()) {
      own = {true, false,
             found[position(range->second.first)].on_data ||
                 found[position(range->second.limit)].on_data};
    }
    if (node.kind == Kind::Loop) continue;
    for (const compiler::Value operand : node.operands) {
      const Dependence& other = found[position(operand)];
      own = {own.on_index || other.on_index, own.on_data || other.on_data,
             own.on_trip || other.on_trip};
    }
    own.on_data |= node.kind == Kind::Load && own.on_index;
    if (own.on_trip && node.kind == Kind::Load) spare_work += most_work_for_load;
    if (own.on_trip && node.kind == Kind::Apply && ir::is_float(node.type))
      spare_work -= cost_of(node);
  }
  return spare_work > 0;
}

ProductTraits product_traits(const compiler::Graph& graph, const compiler::Contraction& body) {
  const compiler::Values& left = body.left.element.results;
  const compiler::Values& right = body.right.element.results;
  ProductTraits traits{body.left.runs_along_terms, body.right.runs_along_terms};
  for (const compiler::Value value : body.term.parameters)
    traits.factor_bytes += ir::bytes_of(graph.type(value));
  for (const compiler::Value value :
       device_cone(graph, body.term.results, compiler::LoopBodies::Skip))
    traits.widest_value = std::max(traits.widest_value, ir::bytes_of(graph.type(value)));
  for (const auto& [monoid, keeps_left] : body.combine.algebra.leaves)
    traits.has_float_sums |= monoid && monoid->op == Op::Add && monoid->type == Type::F32;

  const compiler::GraphNode& term = graph[body.term.results.front()];
  if (body.term.results.size() != 1 || left.size() != 1 || right.size() != 1 ||
      !term.is(Op::FusableMul) ||
      !std::ranges::is_permutation(term.operands, body.term.parameters) ||
      body.combine.algebra.leaves.front().monoid.value_or(ir::Monoid{}).op != Op::Add)
    return traits;
  const bool has_halves =
      graph.is_widened_half(left.front()) && graph.is_widened_half(right.front());
  traits.multiplied = has_halves ? Type::F16 : term.type;
  return traits;
}

} // namespace

KernelTraits traits_of(const compiler::Kernel& kernel) {
  const compiler::KernelBody& body = kernel.body;
  const auto combines = combines_of(body);
  KernelTraits traits{.skeleton = skeleton_of(body),
                      .has_monoids =
                          combines.size() != 1 || combines.front()->algebra.monoids().has_value(),
                      .nodes = static_cast<std::int64_t>(kernel.graph.size())};
  if (const auto* fold = std::get_if<compiler::Fold>(&body)) {
    traits.folds_innermost = fold->is_innermost;
    traits.rows_at_once = fold->rows_at_once;
  }
  if (const auto* contraction = std::get_if<compiler::Contraction>(&body))
    traits.product = product_traits(kernel.graph, *contraction);
  if (traits.skeleton == compiler::Skeleton::Sort || traits.skeleton == compiler::Skeleton::Fourier)
    traits.key_bytes = ir::bytes_of(kernel.graph.type(functions_of(body).front()->results.front()));
  if (const auto* permute = std::get_if<compiler::Permute>(&body)) {
    traits.update = update_kind(kernel);
    traits.merges_partial_results =
        traits.update != UpdateKind::Overwrite && !permute->is_one_by_one;
  }
  if (const auto* map = std::get_if<compiler::Map>(&body))
    traits.updates_in_place = !map->updated.empty();
  if (const auto* recur = std::get_if<compiler::Recur>(&body)) {
    for (const compiler::RecurPass& pass : recur->passes)
      for (const Type type :
           kernel.types_of(compiler::joined(pass.step.parameters, pass.step.results)))
        traits.step_bytes += ir::bytes_of(type);
    for (const Type type : kernel.types_of(recur->handed_values()))
      traits.handed_bytes += ir::bytes_of(type);
  }
  const auto note_data = [&](Type type) {
    traits.widest_data = std::max(traits.widest_data, ir::bytes_of(type));
  };
  for (std::size_t k = 0; k != kernel.graph.size(); ++k) {
    const compiler::GraphNode& node = kernel.graph[static_cast<compiler::Value>(k)];
    traits.cost += cost_of(node);
    traits.has_loop |= node.kind == Kind::Loop;
    if (node.kind == Kind::Load || ir::is_float(node.type)) note_data(node.type);
    if (node.kind != Kind::Load) continue;
    traits.widest_load = std::max(traits.widest_load, ir::bytes_of(node.type));
    traits.strided_accesses += is_widely_strided(kernel.graph, node.operands[0]) ? 1 : 0;
  }
  traits.walks_stretches = traits.has_loop && walks_stretches(kernel);
  const auto* compact = std::get_if<compiler::Compact>(&body);
  for (const Type leaf : kernel.leaves) {
    if (compact == nullptr) note_data(leaf);
    traits.leaf_count += 1;
    traits.leaf_bytes += ir::bytes_of(leaf);
  }
  for (const compiler::BufferId target :
       compact != nullptr ? compact->targets : compiler::Targets(targets_of(body))) {
    note_data(kernel.buffers[target]);
    traits.target_bytes += ir::bytes_of(kernel.buffers[target]);
    traits.widest_target = std::max(traits.widest_target, ir::bytes_of(kernel.buffers[target]));
  }
  traits.stored_bytes = traits.target_bytes;
  traits.has_wide_sums =
      traits.skeleton == compiler::Skeleton::Permute && traits.leaf_bytes > traits.target_bytes;
  for (const compiler::Function* function : functions_of(body)) {
    for (const compiler::Store& store : function->stores) {
      note_data(kernel.buffers[store.buffer]);
      traits.strided_accesses += is_widely_strided(kernel.graph, store.offset) ? 1 : 0;
      traits.stored_bytes += ir::bytes_of(kernel.buffers[store.buffer]);
    }
  }
  return traits;
}

} // namespace weft::jit
