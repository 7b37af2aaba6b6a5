#include "compiler/plan/skeletons.hpp"

#include <algorithm>

#include "compiler/graph/walk.hpp"
#include "dsl/src/ir/forms.hpp"
#include "dsl/src/ir/members.hpp"

namespace weft::compiler {
namespace {

/// Calls `visit` on each member that is no mere container of others.
template <class Field, class Visit>
void walk(Field& field, const Visit& visit) {
  using T = std::remove_const_t<Field>;
  if constexpr (std::same_as<T, KernelBody>) {
    std::visit(
        [&](auto& body) { ir::for_each_member(body, [&](auto& member) { walk(member, visit); }); },
        field);
  } else if constexpr (ir::OneOf<T, std::vector<RowPass>, std::vector<RecurPass>>) {
    for (auto& pass : field) ir::for_each_member(pass, [&](auto& member) { walk(member, visit); });
  } else if constexpr (std::same_as<T, Factor>) {
    ir::for_each_member(field, visit);
  } else if constexpr (std::same_as<T, std::optional<Extent>>) {
    if (field) visit(*field);
  } else if constexpr (std::same_as<T, Combine>) {
    visit(field);
    visit(field.function);
  } else {
    visit(field);
  }
}

/// `Part` is constant if the body is.
template <class Part, class Body>
std::vector<Part*> all(Body& body) {
  std::vector<Part*> parts;
  walk(body, [&]<class Field>(Field& field) {
    if constexpr (std::same_as<Field, Part>) parts.push_back(&field);
  });
  return parts;
}

std::vector<BufferId> without_repeats(std::vector<BufferId> buffers) {
  std::ranges::sort(buffers);
  buffers.erase(std::ranges::unique(buffers).begin(), buffers.end());
  return buffers;
}

} // namespace

Combine combine_by(Graph& graph, Op op, Type type) {
  const Values operands{graph.variable(type), graph.variable(type)};
  return {{.parameters = operands, .results = {graph.apply(op, operands[0], operands[1])}},
          {{{ir::monoid_of(op, type)}}}};
}

std::vector<Dimension> dimensions_of(const KernelBody& body) {
  std::vector<Dimension> dimensions;
  for (const Dimension* dimension : all<const Dimension>(body)) dimensions.push_back(*dimension);
  return dimensions;
}

std::vector<Dimension*> dimensions_in(KernelBody& body) { return all<Dimension>(body); }
std::vector<const Function*> functions_of(const KernelBody& body) {
  return all<const Function>(body);
}
std::vector<Function*> functions_in(KernelBody& body) { return all<Function>(body); }
std::vector<const Combine*> combines_of(const KernelBody& body) { return all<const Combine>(body); }

Values extents_of(const KernelBody& body) {
  Values extents;
  for (const Dimension* dimension : all<const Dimension>(body))
    extents.push_back(dimension->extent);
  for (const Extent* extent : all<const Extent>(body)) extents.push_back(extent->value);
  return extents;
}

Values indices_of(const KernelBody& body) {
  Values indices;
  for (const Dimension* dimension : all<const Dimension>(body)) indices.push_back(dimension->index);
  return indices;
}

std::vector<BufferId> targets_of(const KernelBody& body) {
  std::vector<BufferId> buffers;
  for (const Targets* targets : all<const Targets>(body)) append(buffers, *targets);
  return buffers;
}

Skeleton skeleton_of(const KernelBody& body) {
  const auto tag_of = []<class Body>(const Body& /*body*/) {
    constexpr auto place = static_cast<std::size_t>(Body::skeleton);
    static_assert(std::same_as<Body, std::variant_alternative_t<place, KernelBody>>,
                  "each body has a Skeleton of its own, in the order of KernelBody");
    return Body::skeleton;
  };
  return std::visit(tag_of, body);
}

std::string_view name_of(const KernelBody& body) {
  return std::visit([](const auto& each) { return each.name; }, body);
}

void replace_values(KernelBody& body, const ValueMap& replacement) {
  for (Dimension* dimension : all<Dimension>(body)) {
    dimension->extent = replacement(dimension->extent);
    for (Value& extent : dimension->shape) extent = replacement(extent);
  }
  for (Extent* extent : all<Extent>(body)) extent->value = replacement(extent->value);
  replace_code(body, replacement);
}

void replace_extents(KernelBody& body, const ValueMap& replacement) {
  for (Dimension* dimension : all<Dimension>(body))
    *dimension = {replacement(dimension->extent), dimension->index};
  for (Extent* extent : all<Extent>(body)) extent->value = replacement(extent->value);
}

void replace_code(KernelBody& body, const ValueMap& replacement) {
  for (Dimension* dimension : all<Dimension>(body))
    dimension->index = replacement(dimension->index);
  for (Function* function : all<Function>(body)) function->replace_values(replacement);
}

void replace_outputs(KernelBody& body, const std::function<BufferId(BufferId)>& replacement) {
  for (Function* function : all<Function>(body))
    for (Store& store : function->stores) store.buffer = replacement(store.buffer);
  for (Targets* targets : all<Targets>(body))
    for (BufferId& target : *targets) target = replacement(target);
}

void add_to_key(ir::Key& key, const KernelBody& body) {
  key.add(body.index(), all<const Function>(body).size(), extents_of(body).size());
  walk(body, Overloaded{
                 [&](const Dimension& dimension) { key.add(dimension.extent, dimension.index); },
                 [&](const Function& function) {
                   key.add(function.keep.has_value(), function.target.has_value(),
                           function.results.size(), function.stores.size());
                   key.add_lists(function.parameters, function.outputs());
                   for (const Store& store : function.stores) key.add(store.buffer);
                 },
                 [&](const Combine& combine) {
                   for (const auto& [monoid, keeps_left] : combine.algebra.leaves)
                     key.add(monoid.has_value(), monoid ? monoid->op : Op{}, keeps_left);
                 },
                 [&](const Targets& targets) { key.add_lists(targets); },
                 [&](const ir::OneOf<Extent, bool, int> auto& value) { key.add(value); },
             });
}

std::vector<BufferId> buffers_read(const Graph& graph, const Function& function) {
  std::vector<BufferId> buffers;
  for (const Value value : device_cone(graph, function.outputs(), LoopBodies::Enter))
    if (graph[value].kind == Kind::Load) buffers.push_back(graph[value].immediate);
  return without_repeats(std::move(buffers));
}

std::vector<BufferId> buffers_read(const Graph& graph, const KernelBody& body) {
  std::vector<BufferId> buffers = targets_of(body);
  for (const Function* function : functions_of(body))
    append(buffers, buffers_read(graph, *function));
  return without_repeats(std::move(buffers));
}

std::vector<BufferId> buffers_written(const KernelBody& body) {
  std::vector<BufferId> buffers = targets_of(body);
  for (const Function* function : functions_of(body))
    for (const Store& store : function->stores) buffers.push_back(store.buffer);
  return without_repeats(std::move(buffers));
}

std::size_t size_of(const Graph& graph, const KernelBody& body) {
  std::size_t size = 0;
  for (const Function* function : functions_of(body))
    size += device_cone(graph, function->outputs(), LoopBodies::Enter).size();
  return size;
}

void add_side_by_side(Fold& fold, const Fold& other) {
  const auto half = [](const Values& list) { return list.begin() + std::ssize(list) / 2; };
  Values& operands = fold.combine.function.parameters;
  const Values& more = other.combine.function.parameters;
  operands.insert(half(operands), more.begin(), half(more));
  operands.insert(operands.end(), half(more), more.end());
  append(fold.combine.function.results, other.combine.function.results);
  append(fold.combine.algebra.leaves, other.combine.algebra.leaves);
  append(fold.element.results, other.element.results);
  append(fold.element.stores, other.element.stores);
  append(fold.finish.parameters, other.finish.parameters);
  append(fold.finish.stores, other.finish.stores);
}

} // namespace weft::compiler
