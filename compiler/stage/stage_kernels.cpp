// The stage for each parallel primitive.
//
// A stage's dimensions keep their shapes, and its code is lowered at their axes. Where a read
// ravels those again the two cancel, so most kernels never divide.
#include <algorithm>

#include "compiler/stage/shapes.hpp"
#include "compiler/stage/stager.hpp"
#include "dsl/src/ir/notation.hpp"

namespace weft::compiler {

/// What is not kept is not needed, so it must not fail.
Value Stager::needed_only_if(Value keep, Value value) {
  const Traits traits = graph_.traits(value);
  if (!traits.is_fallible && !traits.has_loop) return value;
  return graph_.select(keep, value, graph_.constant(graph_.type(value), 0));
}

std::vector<Store> Stager::stores(const StoredArray& stored, Value offset, const Values& leaves,
                                  Value keep) {
  std::vector<Store> list;
  for (std::size_t leaf = 0; leaf != leaves.size(); ++leaf)
    list.push_back({stored.leaves[leaf], offset, needed_only_if(keep, leaves[leaf]), keep});
  return list;
}

void Stager::add_stage(const Lowering& code, KernelBody body, std::string_view reason) {
  if (reason.empty()) reason = reason_for(placements_.of.at(&code.operation()));
  for (const BufferId written : buffers_written(body)) {
    BufferInfo& buffer = plan_.buffers[written];
    if (!buffer.reason.empty()) continue;
    buffer.maker = code.label().root;
    buffer.reason = reason;
  }
  follow_reshapes(graph_, body);
  plan_.steps.emplace_back(Stage{std::move(body), code.label()});
}

StoredArray Stager::store_scalar(const Lowering& code, const Values& leaves,
                                 std::string_view reason) {
  StoredArray stored;
  for (const Value leaf : leaves)
    stored.leaves.push_back(plan_.add_buffer(graph_.type(leaf), graph_.index(1)));
  Map map{Dimension::over(graph_, {})};
  map.element.stores = stores(stored, map.positions.index, leaves, graph_.boolean(true));
  add_stage(code, std::move(map), reason);
  return stored;
}

Map Stager::map_over(Lowering& code, const ir::Generate& form, const StoredArray& stored) {
  Map map{Dimension::over(graph_, stored.extents)};
  const Values element = code.lower(form.element, form.space.index, map.positions.axes(graph_));
  map.element.stores = stores(stored, map.positions.index, element, graph_.boolean(true));
  return map;
}

/// The buffer that a map's store would only copy.
std::optional<BufferId> Stager::copied_buffer(const Store& store, Value size) const {
  const GraphNode& value = graph_[store.value];
  if (value.kind != Kind::Load || graph_.integer(value.operands[1]) != 1) return std::nullopt;
  const BufferInfo& source = plan_.buffers[value.immediate];
  const bool is_same_place = value.operands[0] == store.offset ||
                             (graph_.integer(size) == 1 && graph_.integer(value.operands[0]) == 0);
  if (!is_same_place || (source.count != size && !source.is_oversized)) return std::nullopt;
  return value.immediate;
}

/// If the table is too large, its stage is empty, and a reader computes the elements that it needs.
void Stager::store_if_smaller(const ir::Node& table, Value most_elements) {
  const auto& form = std::get<ir::Generate>(table.form);
  Values extents = on_host(table, form.space.extents);
  const Value is_smaller = graph_.apply(Op::Le, graph_.product(extents), most_elements);
  extents.front() = graph_.select(is_smaller, extents.front(), graph_.index(0));
  const StoredArray stored = allocate(table, extents);
  Lowering code(environment_, table);
  add_stage(code, map_over(code, form, stored));
  environment_.tables[&table] = {graph_.decided(is_smaller), stored};
}

void Stager::stage(const ir::Node& array, const ir::Generate& form) {
  const Values extents = on_host(array, form.space.extents);
  if (const auto tables = placements_.tables.find(&array); tables != placements_.tables.end())
    for (const ir::Node* table : tables->second)
      store_if_smaller(*table, table == &array ? graph_.index(largest_shared_table)
                                               : graph_.product(extents));
  const Placement placement = placements_.of.at(&array);
  if (placement == Placement::Fused || placement == Placement::IfSmaller) return;

  StoredArray stored = allocate(array, extents);
  Lowering code(environment_, array);
  Map map = map_over(code, form, stored);
  for (std::size_t leaf = 0; leaf != stored.leaves.size(); ++leaf) {
    if (const auto source = copied_buffer(map.element.stores[leaf], map.positions.extent))
      stored.leaves[leaf] = *source;
    plan_.buffers[stored.leaves[leaf]].is_pinned |= form.must_store;
  }
  const auto is_on_host = [&](const Store& store) { return graph_.traits(store.value).is_host; };
  if (extents.empty() && !form.must_store && std::ranges::all_of(map.element.stores, is_on_host)) {
    for (const Store& store : map.element.stores) stored.on_host.push_back(checked(store.value));
  }
  add_stage(code, std::move(map));
  environment_.stored[&array] = std::move(stored);
}

void Stager::stage(const ir::Node& array, const ir::Fold& form) {
  Values extents = on_host(array, form.space.extents);
  const Value length = extents[form.axis];
  extents.erase(extents.begin() + form.axis);
  const StoredArray stored = allocate(array, extents);

  Lowering code(environment_, array);
  Fold fold{Dimension::over(graph_, extents), Dimension::over(graph_, {length})};
  fold.is_innermost = form.axis == std::ssize(extents);
  Values index = fold.rows.axes(graph_);
  index.insert(index.begin() + form.axis, fold.columns.index);
  fold.element.results = code.lower(form.element, form.space.index, index);
  fold.combine = code.combine(form.combine);
  fold.finish.parameters = code.variables_like(form.element);
  const Values result =
      code.seeded(form.combine, form.seed, false, graph_.apply(Op::Lt, graph_.index(0), length),
                  fold.finish.parameters);
  fold.finish.stores = stores(stored, fold.rows.index, result, graph_.boolean(true));
  add_stage(code, std::move(fold));
  environment_.stored[&array] = stored;
}

void Stager::stage(const ir::Node& array, const ir::FoldSegments& form) {
  const Values size = on_host(array, form.space.extents);
  const StoredArray stored = allocate(array, on_host(array, form.segments.extents));

  Lowering code(environment_, array);
  FoldSegments fold{Dimension::over(graph_, stored.extents), Dimension::over(graph_, size)};
  fold.element.results = code.lower(form.element, form.space.index, {fold.positions.index});
  fold.bounds.results =
      code.lower({form.first, form.limit}, form.segments.index, fold.segments.axes(graph_));
  fold.combine = code.combine(form.combine);
  const Value has_elements = graph_.variable(Type::Bool);
  const Values total = code.variables_like(form.element);
  fold.finish.parameters = joined({has_elements}, total);
  const Values result =
      code.seeded(form.combine, form.seed, form.seeds_on_right, has_elements, total);
  fold.finish.stores = stores(stored, fold.segments.index, result, graph_.boolean(true));
  add_stage(code, std::move(fold));
  environment_.stored[&array] = stored;
}

void Stager::stage(const ir::Node& array, const ir::Sort& form) {
  const StoredArray stored = allocate(array, on_host(array, form.space.extents));
  Lowering code(environment_, array);
  Sort sort{Dimension::over(graph_, stored.extents), {stored.extents.back()}, {}, stored.leaves};
  sort.element.results = code.lower(form.element, form.space.index, sort.positions.axes(graph_));
  add_stage(code, std::move(sort));
  environment_.stored[&array] = stored;
}

void Stager::stage(const ir::Node& array, const ir::Fourier& form) {
  const StoredArray stored = allocate(array, on_host(array, form.space.extents));
  Values rows = stored.extents;
  rows.erase(rows.begin() + form.axis);
  Fourier fourier{Dimension::over(graph_, rows),
                  Dimension::over(graph_, {stored.extents[form.axis]}),
                  {graph_.product(std::span(rows).subspan(form.axis))}};
  Values index = fourier.rows.axes(graph_);
  index.insert(index.begin() + form.axis, fourier.columns.index);
  Lowering code(environment_, array);
  fourier.element.results = code.lower(form.element, form.space.index, index);
  fourier.finish.parameters = code.variables_like(form.element);
  fourier.finish.stores = stores(stored, graph_.ravel(index, stored.extents),
                                 fourier.finish.parameters, graph_.boolean(true));
  add_stage(code, std::move(fourier));
  environment_.stored[&array] = stored;
}

void Stager::stage(const ir::Node& array, const ir::Spread& form) {
  Map map{Dimension::over(graph_, on_host(array, form.space.extents))};
  const StoredArray stored = allocate(array, on_host(array, form.extents));
  Lowering code(environment_, array);
  const Values parts = code.lower(detail::joined(form.positions, form.elements), form.space.index,
                                  map.positions.axes(graph_));
  const std::size_t count = form.positions.size();
  for (std::size_t leaf = 0; leaf != stored.leaves.size(); ++leaf) {
    for (std::size_t k = 0; k != count; ++k) {
      map.element.stores.push_back({stored.leaves[leaf], parts[k],
                                    parts[count + k * stored.leaves.size() + leaf],
                                    graph_.boolean(true)});
    }
  }
  add_stage(code, std::move(map));
  environment_.stored[&array] = stored;
}

std::vector<StoredArray>& Stager::allocate(const ir::Node& array,
                                           const std::vector<ir::Scan::Output>& outputs) {
  std::vector<StoredArray> parts;
  for (const ir::Scan::Output& output : outputs) {
    StoredArray& part = parts.emplace_back(StoredArray{on_host(array, output.extents), {}});
    for (const ir::Expr& leaf : output.element)
      part.leaves.push_back(plan_.add_buffer(leaf->type(), graph_.product(part.extents)));
  }
  return parts_[&array] = std::move(parts);
}

Function Stager::store_outputs(Lowering& code, const std::vector<ir::Scan::Output>& outputs,
                               const ir::Exprs& parameters, const ir::Space& space,
                               const Values& index) {
  Function function{code.variables_like(parameters)};
  for (std::size_t k = 0; k != outputs.size(); ++k) {
    const auto& [extents, keep, target, leaves] = outputs[k];
    Values element =
        code.lower(detail::joined(leaves, {keep, target}), detail::joined(space.index, parameters),
                   joined(index, function.parameters));
    const Value offset = take_last(element);
    const Value is_kept = take_last(element);
    append(function.stores, stores(parts_.at(&code.operation())[k], offset, element, is_kept));
  }
  return function;
}

void Stager::stage(const ir::Node& array, const ir::Scan& form) {
  Scan scan{Dimension::over(graph_, on_host(array, form.space.extents))};
  allocate(array, form.outputs);
  Lowering code(environment_, array);
  scan.element.results = code.lower(form.element, form.space.index, {scan.positions.index});
  scan.combine = code.combine(form.combine);
  scan.finish = store_outputs(code, form.outputs, form.prefix, form.space, {scan.positions.index});
  add_stage(code, std::move(scan));
}

void Stager::stage(const ir::Node& array, const ir::Recur& form) {
  Values extents = on_host(array, form.space.extents);
  const Value length = extents[form.axis];
  extents.erase(extents.begin() + form.axis);
  Recur recur{Dimension::over(graph_, extents),
              Dimension::over(graph_, {length}),
              {graph_.product(std::span(extents).subspan(form.axis))}};
  RecurPass& pass = recur.passes.emplace_back(RecurPass{.is_backward = form.is_backward});
  StoredArray last{extents, {}};
  for (const ir::Expr& leaf : form.initial)
    last.leaves.push_back(plan_.add_buffer(leaf->type(), recur.rows.extent));
  allocate(array, form.outputs).push_back(last);

  Lowering code(environment_, array);
  Values index = recur.rows.axes(graph_);
  index.insert(index.begin() + form.axis, recur.columns.index);
  pass.element.results = code.lower(form.element, form.space.index, index);
  pass.start.results = code.lower(form.initial, form.space.index, index);
  const ir::Exprs operands = detail::joined<ir::Expr>(form.step.state, form.step.element);
  pass.step.parameters = code.variables_like(operands);
  pass.step.results =
      code.lower(detail::joined(form.step.next, form.step.emitted),
                 detail::joined(form.space.index, operands), joined(index, pass.step.parameters));
  pass.output = store_outputs(code, form.outputs, form.emitted, form.space, index);
  pass.finish.parameters = code.variables_like(form.initial);
  pass.finish.stores = stores(last, recur.rows.index, pass.finish.parameters, graph_.boolean(true));
  add_stage(code, std::move(recur));
}

void Stager::stage(const ir::Node& array, const ir::Compact& form) {
  Compact compact{Dimension::over(graph_, on_host(array, form.space.extents))};
  Lowering code(environment_, array);
  ir::Exprs parts = form.element;
  parts.push_back(form.keep);
  Values& results = compact.element.results =
      code.lower(parts, form.space.index, {compact.positions.index});
  const Value keep = take_last(results);
  compact.element.keep = keep;
  for (Value& leaf : results) {
    leaf = needed_only_if(keep, leaf);
    compact.targets.push_back(plan_.add_buffer(graph_.type(leaf), compact.positions.extent));
    plan_.buffers.back().is_oversized = true;
  }
  compact.count.push_back(plan_.add_buffer(Type::I64, graph_.index(1)));
  compact.combine = combine_by(graph_, Op::Add, Type::I64);
  parts_[&array] = {{compact.positions.shape, compact.targets}, {{}, compact.count}};
  add_stage(code, std::move(compact));
}

} // namespace weft::compiler
