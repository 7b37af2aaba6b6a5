// A function is emitted twice for a strip: with no mask, for a whole strip inside one row in which
// every `Likely` holds, and with one, for the rest. The masked copy takes a strip a row at a time,
// so in both the row is uniform and the column consecutive. Skeletons thus see flat positions, and
// no tails or rows.
#include "jit/kernel_emitter.hpp"

#include <algorithm>
#include <bit>
#include <unordered_set>

#include "compiler/walk.hpp"

namespace weft::jit {

Strip strip_at(Regs indices, std::size_t axis, int lanes, Reg limit) {
  const Reg count = lanes == 1 ? like(limit, 1) : min(limit - indices[axis], lanes);
  return {std::move(indices), axis, lanes, count};
}

KernelEmitter::KernelEmitter(Builder& builder, const compiler::Kernel& kernel, Options options)
    : builder_(builder), kernel_(kernel), leaves_(kernel.leaves()),

      inputs_{builder.pointer(Type::I64, builder.word(latch_word)),
              {},
              {},
              options.are_buffers_aligned,
              options.streams_stores},
      next_word_(first_argument_word) {
  for (const Type type : kernel.arguments)
    inputs_.arguments.push_back(builder.word(next_word_++, type));
  for (const Type type : kernel.buffers) inputs_.buffers.push_back(read_buffer(type));
}

Pointers KernelEmitter::targets() const {
  Pointers buffers;
  for (const compiler::BufferId target : body().targets) buffers.push_back(inputs_.buffers[target]);
  return buffers;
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
  const int lane_bits = std::countr_zero(static_cast<unsigned>(strip.lanes));
  for (std::size_t k = 0; k != strip.indices.size(); ++k)
    bind(body().indices[k],
         k == strip.axis ? Lanes{strip.indices[k], 1, lane_bits} : Lanes{strip.indices[k]});
  for (std::size_t k = 0; k != parameters.size(); ++k)
    bind(function.parameters[k], {parameters[k]});
  if (!parameters.empty()) scalar.distrust_variables();
  if (const auto& split = kernel_.row_split; split && row) {
    bind(split->row, {row->row});
    bind(split->column, {row->column, 1, split->is_aligned ? lane_bits : 0});
  }
  return scalar;
}

/// The `Likely` values that can be told from the indices alone.
compiler::Values KernelEmitter::expectations(const compiler::Function& function) const {
  const compiler::Graph& graph = kernel_.graph;
  std::unordered_set<compiler::Value> from_indices(body().indices.begin(), body().indices.end());
  if (const auto& split = kernel_.row_split) from_indices.insert({split->row, split->column});
  compiler::Values found;
  for (const compiler::Value value : cone(graph, function.outputs(), compiler::LoopBodies::Enter)) {
    const compiler::Node& node = graph[value];
    const auto is_known = [&](compiler::Value operand) { return from_indices.contains(operand); };
    if (node.kind == compiler::Kind::Variable || node.kind == compiler::Kind::Load ||
        !std::ranges::all_of(node.operands, is_known))
      continue;
    from_indices.insert(value);
    if (node.is(Op::Likely)) found.push_back(value);
  }
  return found;
}

void KernelEmitter::visit(const compiler::Function& function, const Strip& strip,
                          const Regs& parameters, const Consumer& consume) {
  const Reg all = builder_.boolean(true);
  const auto call = [&](const std::optional<Row>& row, Reg mask, const compiler::Values& assumed) {
    ScalarEmitter scalar = bound(function, strip, parameters, row);
    for (const compiler::Value value : assumed) scalar.bind(value, {all});
    const Regs results = scalar.call(function, mask);
    if (consume) consume(results, mask);
  };
  const auto fast_or_else = [&](Reg is_whole, const std::optional<Row>& row,
                                const Builder::Body& otherwise) {
    const compiler::Values expected = expectations(function);
    ScalarEmitter scalar = bound(function, strip, parameters, row);
    Reg holds = all;
    for (const compiler::Value value : expected) holds = holds & scalar.evaluate(value, all);
    builder_.if_(
        is_whole & !builder_.any(!holds), [&] { call(row, all, expected); }, otherwise,
        Builder::Odds::Likely);
  };
  const Reg is_whole = strip.count == strip.lanes;
  const auto& split = kernel_.row_split;
  if (!split || !splits_rows(function)) {
    fast_or_else(is_whole, {},
                 [&] { call({}, builder_.first_lanes(strip.count, strip.lanes), {}); });
    return;
  }

  const Reg width = ScalarEmitter(builder_, kernel_.graph, inputs_, 1).evaluate(split->width, all);
  const Type natural = ir::unsigned_of(width.type);
  const Reg first = builder_.cast(width.type, strip.indices[strip.axis]);
  const Reg row =
      builder_.cast(width.type, builder_.cast(natural, first) / builder_.cast(natural, width));
  const Reg column = first - row * width;
  const auto row_by_row = [&] {
    const Reg count = builder_.cast(width.type, strip.count);
    const Var rows_done(like(row, 0));
    // `start` is the lane at which the row begins, so it is negative in the first.
    builder_.for_(like(column, 0) - column, count, width, [&](Reg start) {
      const Reg mask = builder_.first_lanes(min(start + width, count), strip.lanes) &
                       !builder_.first_lanes(max(start, 0), strip.lanes);
      call(Row{row + rows_done.get(), like(start, 0) - start}, mask, {});
      rows_done.set(rows_done.get() + 1);
    });
  };
  const bool stays_in_row = split->is_aligned || strip.lanes == 1;
  fast_or_else(is_whole & (stays_in_row ? all : column + strip.lanes <= width), Row{row, column},
               row_by_row);
}

Regs KernelEmitter::elements(const Strip& strip) {
  const Vars gathered(identities(strip.lanes));
  visit(body().element, strip, {}, [&](const Regs& results, Reg mask) {
    gathered.set(builder_.select(mask, results, gathered.get()));
  });
  return gathered.get();
}

Regs KernelEmitter::element_at(Reg position) {
  const Strip single{{position}, 0, 1, builder_.index(1)};
  return bound(body().element, single, {}, {}).call(body().element, builder_.boolean(true));
}

Regs KernelEmitter::combine(const Regs& left, const Regs& right, Reg mask) {
  Regs operands = left;
  operands.insert(operands.end(), right.begin(), right.end());
  const int lanes = std::max(mask.lanes, std::ranges::max(operands, {}, &Reg::lanes).lanes);
  const Strip unindexed{{}, 0, lanes, {}};
  return builder_.splat(bound(body().combine, unindexed, operands, {}).call(body().combine, mask),
                        lanes);
}

Regs KernelEmitter::identities(int lanes) {
  if (!monoids()) return zeros(builder_, leaves_, lanes);
  Regs values;
  for (const compiler::Monoid& monoid : *monoids())
    values.push_back(builder_.constant(monoid.type, monoid.identity));
  return builder_.splat(std::move(values), lanes);
}

} // namespace weft::jit
