// A function is emitted twice for a strip: with no mask, for a whole strip inside one row in which
// every `Likely` and `Shortcut` holds and no lane is on the other side of a border, and with one,
// for the rest. The masked copy takes a strip a row at a time, so in both the row is uniform and
// the column consecutive. Skeletons thus see flat positions, and no tails or rows.
#include "jit/codegen/kernel_emitter.hpp"

#include <algorithm>
#include <bit>
#include <unordered_set>

#include "compiler/graph/walk.hpp"

namespace weft::jit {

Strip strip_at(Regs indices, std::size_t axis, int lanes, Reg limit) {
  const Reg count = lanes == 1 ? like(limit, 1) : min(limit - indices[axis], lanes);
  return {std::move(indices), axis, lanes, count};
}

KernelEmitter::KernelEmitter(Builder& builder, const compiler::Kernel& kernel, Options options)
    : builder_(builder), kernel_(kernel), indices_(indices_of(kernel.body)),
      element_(functions_of(kernel.body).front()),
      inputs_{.latch = builder.pointer(Type::I64, builder.word(latch_word)),
              .are_buffers_aligned = options.are_buffers_aligned,
              .streams_stores = options.streams_stores,
              .buffer_alignment = options.buffer_alignment},
      next_word_(first_argument_word) {
  for (const Type type : kernel.arguments)
    inputs_.arguments.push_back(builder.word(next_word_++, type));
  for (const auto& [divisor, reciprocal] : kernel.reciprocals)
    inputs_.reciprocals[divisor] = inputs_.arguments[reciprocal];
  for (const Type type : kernel.buffers) inputs_.buffers.push_back(read_buffer(type));

  for (std::size_t k = 0; k != kernel.buffers.size(); ++k)
    inputs_.is_reread.push_back((options.aliased & bit_of_buffer(k)) != 0);
  if (const auto* map = std::get_if<compiler::Map>(&kernel.body))
    for (const compiler::BufferId buffer : map->updated) inputs_.is_reread[buffer] = true;
  if (const auto combines = combines_of(kernel.body); combines.size() == 1)
    combine_with(*combines.front());
  if (!std::holds_alternative<compiler::RowPasses>(kernel.body)) return;
  const auto read = buffers_read(kernel.graph, kernel.body);
  for (const compiler::BufferId buffer : buffers_written(kernel.body))
    inputs_.is_reread[buffer] = std::ranges::binary_search(read, buffer);
}

void KernelEmitter::combine_with(const compiler::Combine& combine) {
  combine_ = &combine.function;
  leaves_ = kernel_.types_of(combine.function.results);
  monoids_ = combine.algebra.monoids();
}

KernelEmitter KernelEmitter::for_pass(const compiler::RowPass& pass) const {
  KernelEmitter emitter = *this;
  emitter.element_ = &pass.element;
  emitter.combine_with(pass.combine);
  return emitter;
}

KernelEmitter KernelEmitter::for_pass(const compiler::RecurPass& pass) const {
  KernelEmitter emitter = *this;
  emitter.element_ = &pass.element;
  return emitter;
}

Pointers KernelEmitter::targets() const {
  Pointers buffers;
  for (const compiler::BufferId target : targets_of(kernel_.body))
    buffers.push_back(inputs_.buffers[target]);
  return buffers;
}

std::optional<Pointer> KernelEmitter::buffer_behind(compiler::Value value) const {
  const compiler::Graph& graph = kernel_.graph;
  const compiler::GraphNode& node = graph[value];
  if (node.kind != compiler::Kind::Load || node.operands[0] != indices_.front() ||
      graph.integer(node.operands[1]) != 1)
    return std::nullopt;
  return inputs_.buffers[node.immediate];
}

Pointers KernelEmitter::read_leaf_buffers() {
  Pointers buffers;
  for (const Type leaf : leaves_) buffers.push_back(read_buffer(leaf));
  return buffers;
}

bool KernelEmitter::splits_rows(const compiler::Function& function) const {
  const auto& split = kernel_.row_split;
  if (!split) return false;
  const compiler::Values used =
      cone(kernel_.graph, function.outputs(), compiler::LoopBodies::Enter);
  return std::ranges::binary_search(used, split->row) ||
         std::ranges::binary_search(used, split->column);
}

ScalarEmitter KernelEmitter::bound(const compiler::Function& function, const Strip& strip,
                                   const Regs& parameters, const std::optional<Row>& row) {
  ScalarEmitter scalar(builder_, kernel_.graph, inputs_, strip.lanes);
  const auto bind = [&](compiler::Value variable, Lanes value) {
    value.reg = builder_.cast(kernel_.graph.type(variable), value.reg);
    scalar.bind(variable, value);
  };
  const int lane_bits = std::countr_zero(static_cast<unsigned>(strip.alignment));
  for (std::size_t k = 0; k != strip.indices.size(); ++k)
    bind(indices_[k], k == strip.axis ? Lanes{strip.indices[k], 1, lane_bits, {}, true}
                                      : Lanes{strip.indices[k]});
  for (std::size_t k = 0; k != parameters.size(); ++k)
    bind(function.parameters[k], {parameters[k]});
  if (!parameters.empty() || std::holds_alternative<compiler::RowPasses>(kernel_.body))
    scalar.distrust_variables();
  for (const auto& [load, value] : supplied_) scalar.bind(load, {value});
  if (const auto& split = kernel_.row_split; split && row) {
    bind(split->row, {row->row});
    bind(split->column, strip.axis == split->axis
                            ? Lanes{row->column, 1, split->is_aligned ? lane_bits : 0}
                            : Lanes{row->column});
  }
  return scalar;
}

/// The function's values that can be computed from the indices alone, with no load; and the loads
/// whose offsets are such values.
compiler::Values KernelEmitter::index_only_values(const compiler::Function& function,
                                                  bool splits) const {
  const compiler::Graph& graph = kernel_.graph;
  std::unordered_set<compiler::Value> known(indices_.begin(), indices_.end());
  if (const auto& split = kernel_.row_split; split && splits)
    known.insert({split->row, split->column});

  compiler::Values found;
  for (const compiler::Value value : cone(graph, function.outputs(), compiler::LoopBodies::Enter)) {
    const compiler::GraphNode& node = graph[value];
    const auto is_known = [&](compiler::Value operand) { return known.contains(operand); };
    if (node.kind == compiler::Kind::Variable || !std::ranges::all_of(node.operands, is_known))
      continue;
    if (node.kind != compiler::Kind::Load) known.insert(value);
    found.push_back(value);
  }
  return found;
}

/// Tells `scalar` the fast path's assumptions, and emits the test of whether they hold for `count`
/// lanes. Comparisons are assumed uniform only in a function that has a hint or a guarded read. In
/// any other they may mark the ends of short rows, and would seldom be uniform.
KernelEmitter::FastPath KernelEmitter::assume_fast_path(ScalarEmitter& scalar,
                                                        const compiler::Function& function,
                                                        Reg count) const {
  const compiler::Graph& graph = kernel_.graph;
  const compiler::Values values = index_only_values(function, true);
  const auto is_hint = [&](compiler::Value value) {
    return graph[value].is(Op::Likely) || graph[value].is(Op::Shortcut);
  };
  const auto has_border = [&, probe = scalar](compiler::Value value) mutable {
    const compiler::GraphNode& node = graph[value];
    // A GPU's threads read lane by lane under a guard at little cost, and diverge at much.
    if (node.kind != compiler::Kind::Load || builder_.dialect().is_simt) return false;
    const Lanes offset = probe.classify(node.operands[0]);
    return !graph.integer(node.operands[1]) || !offset.is_affine();
  };
  const Reg all = builder_.boolean(true);
  FastPath fast{all};
  if (std::ranges::none_of(values, is_hint) && std::ranges::none_of(values, has_border))
    return fast;

  for (const compiler::Value value : values) {
    const compiler::GraphNode& node = graph[value];
    if (node.kind == compiler::Kind::Apply && ir::is_comparison(node.op)) {
      const auto is_uniform = scalar.assume_uniform(value, count);
      if (!is_uniform) continue;
      fast.holds = fast.holds & *is_uniform;
    } else if (is_hint(value) && !scalar.is_known(value)) {
      const Reg in_each_lane = scalar.evaluate(value, all);
      fast.holds = fast.holds & !builder_.any(!in_each_lane);
      fast.holds_for_all &= in_each_lane.lanes == 1;
      scalar.bind(value, {all});
    } else {
      continue;
    }
    fast.assumed.emplace_back(value, scalar.evaluate(value, all));
  }
  return fast;
}

compiler::Values KernelEmitter::loads_down_columns(int lanes) {
  // Only the strides matter. The code is dead, and any index that is not a constant will do.
  const Regs indices(indices_.size(), inputs_.arguments.front());
  ScalarEmitter down = bound(element(), {indices, 0, lanes, {}}, {}, {});
  ScalarEmitter along = bound(element(), {indices, 1, lanes, {}}, {}, {});
  compiler::Values found = index_only_values(element(), false);
  std::erase_if(found, [&](compiler::Value value) {
    const compiler::GraphNode& node = kernel_.graph[value];
    return node.kind != compiler::Kind::Load ||
           std::abs(down.classify(node.operands[0]).stride) != 1 ||
           along.classify(node.operands[0]).is_affine();
  });
  return found;
}

void KernelEmitter::prefetch(const compiler::Function& function, const Strip& strip,
                             int bytes_ahead) {
  ScalarEmitter scalar = bound(function, strip, {}, {});
  prefetch(scalar, index_only_values(function, false), bytes_ahead);
}

void KernelEmitter::prefetch(ScalarEmitter& scalar, const compiler::Values& values,
                             int bytes_ahead) {
  for (const compiler::Value value : values) {
    const compiler::GraphNode& node = kernel_.graph[value];
    if (node.kind == compiler::Kind::Load && node.immediate < kernel_.buffers.size())
      scalar.prefetch(value, bytes_ahead);
  }
}

Reg KernelEmitter::load(compiler::Value load, const Strip& strip) {
  const Var loaded(builder_.splat(builder_.constant(kernel_.graph.type(load), 0), strip.lanes));
  visit({.results = {load}}, strip, {},
        [&](const StripResults& results) { loaded.set(results.values[0]); });
  return loaded.get();
}

StripResults KernelEmitter::call(ScalarEmitter scalar, const compiler::Function& function, Reg mask,
                                 const Consumer& consume) {
  StripResults results{scalar.call(function, mask), mask, scalar.lanes()};
  if (function.keep) results.kept = mask & scalar.evaluate(*function.keep, mask);
  if (function.target) {
    results.target = scalar.evaluate(*function.target, mask);
    results.target_pattern = scalar.classify(*function.target);
  }
  if (consume) consume(results);
  return results;
}

void KernelEmitter::forgo_shortcuts(ScalarEmitter& scalar,
                                    const compiler::Function& function) const {
  for (const compiler::Value value : index_only_values(function, true))
    if (kernel_.graph[value].is(Op::Shortcut)) scalar.bind(value, {builder_.boolean(false)});
}

void KernelEmitter::call_masked(ScalarEmitter scalar, const compiler::Function& function, Reg mask,
                                const Consumer& consume) const {
  forgo_shortcuts(scalar, function);
  call(std::move(scalar), function, mask, consume);
}

void KernelEmitter::visit(const compiler::Function& function, const Strip& strip,
                          const Regs& parameters, const Consumer& consume) {
  const Reg all = builder_.boolean(true);
  const auto masked = [&](const std::optional<Row>& row, Reg mask) {
    call_masked(bound(function, strip, parameters, row), function, mask, consume);
  };
  const auto fast_or_else = [&](Reg is_whole, const std::optional<Row>& row,
                                const Builder::Body& otherwise) {
    ScalarEmitter scalar = bound(function, strip, parameters, row);
    const Reg is_fast = assume_fast_path(scalar, function, builder_.index(strip.lanes)).holds;
    builder_.if_(
        is_whole & is_fast, [&] { call(scalar, function, all, consume); }, otherwise,
        Builder::Odds::Likely);
  };

  const Reg is_whole = strip.is_short ? !all : strip.count == strip.lanes;
  const auto& split = kernel_.row_split;
  if (!split || !splits_rows(function)) {
    fast_or_else(is_whole, {}, [&] { masked({}, builder_.first_lanes(strip.count, strip.lanes)); });
    return;
  }

  const Reg width = row_width();
  const Row first = row_at(strip.indices[split->axis]);
  const Reg row = first.row;
  const Reg column = first.column;
  const auto row_by_row = [&] {
    const Reg count = builder_.cast(width.type, strip.count);
    const Var rows_done(like(row, 0));
    // `start` is the lane at which the row begins, so it is negative in the first.
    builder_.for_(like(column, 0) - column, count, width, [&](Reg start) {
      const Reg mask = builder_.first_lanes(min(start + width, count), strip.lanes) &
                       !builder_.first_lanes(max(start, 0), strip.lanes);
      masked(Row{row + rows_done.get(), like(start, 0) - start}, mask);
      rows_done.set(rows_done.get() + 1);
    });
  };
  if (split->is_aligned || strip.lanes == 1 || strip.axis != split->axis) {
    fast_or_else(is_whole, first,
                 [&] { masked(first, builder_.first_lanes(strip.count, strip.lanes)); });
  } else {
    fast_or_else(is_whole & (column + strip.lanes <= width), first, row_by_row);
  }
}

Regs KernelEmitter::results(const compiler::Function& function, const Strip& strip,
                            const Regs& parameters) {
  const Vars all(zeros(builder_, types_of(function.results), strip.lanes));
  visit(function, strip, parameters, [&](const StripResults& each) {
    all.set(builder_.select(each.mask, each.values, all.get()));
  });
  return all.get();
}

Regs KernelEmitter::elements(const Strip& strip) {
  const Vars all(identities(strip.lanes));
  visit(element(), strip, {}, [&](const StripResults& results) {
    all.set(builder_.select(results.mask, results.values, all.get()));
  });
  return all.get();
}

Regs KernelEmitter::kept_and_results(const Strip& strip) {
  Types types = kernel_.types_of(element().results);
  types.insert(types.begin(), Type::Bool);
  const Vars all(zeros(builder_, types, strip.lanes));
  visit(element(), strip, {}, [&](const StripResults& results) {
    Regs values = results.values;
    values.insert(values.begin(), results.kept);
    all.set(builder_.select(results.mask, values, all.get()));
  });
  return all.get();
}

StripResults KernelEmitter::call_at(const compiler::Function& function, Reg index, Reg mask) {
  ScalarEmitter scalar(builder_, kernel_.graph, inputs_, index.lanes);
  scalar.bind(indices_[0], {as_index(0, index)});
  StripResults results = call(std::move(scalar), function, mask);
  results.values = builder_.splat(results.values, index.lanes);
  return results;
}

Regs KernelEmitter::apply(const compiler::Function& function, const Regs& operands, Reg mask) {
  const int lanes = std::max(mask.lanes, std::ranges::max(operands, {}, &Reg::lanes).lanes);
  const Strip unindexed{{}, 0, lanes, {}};
  return builder_.splat(bound(function, unindexed, operands, {}).call(function, mask), lanes);
}

Regs KernelEmitter::combine(const Regs& left, const Regs& right, Reg mask) {
  Regs operands = left;
  operands.insert(operands.end(), right.begin(), right.end());
  return apply(*combine_, operands, mask);
}

Regs KernelEmitter::identities(int lanes) {
  if (!monoids()) return zeros(builder_, leaves_, lanes);
  Regs values;
  for (const ir::Monoid& monoid : *monoids())
    values.push_back(builder_.constant(monoid.type, monoid.identity));
  return builder_.splat(std::move(values), lanes);
}

} // namespace weft::jit
