// Each value is uniform, affine or varying. Indices start out affine and stay so under exact
// arithmetic, so a load is a broadcast, a plain vector load, or only if need be a gather.
#include "jit/scalar_emitter.hpp"

#include <algorithm>
#include <bit>
#include <cstddef>

#include "compiler/walk.hpp"
#include "jit/abi.hpp"

namespace weft::jit {
namespace {

using compiler::Kind;
using compiler::Node;

constexpr int most_zero_bits = 16;
constexpr std::int64_t largest_stride = 1 << 12;

/// The stride of the result of an operation on affine operands, if that is affine too.
std::optional<std::int64_t> stride_of(const Node& node, const Lanes& a, const Lanes& b) {
  if (!ir::is_integer(node.type) || !ir::is_integer(a.reg.type)) return std::nullopt;
  // Wrapping at 64 bits does no harm, since no wider type can tell.
  // In narrow or unsigned types, a lane outside the mask could wrap the base.
  const bool is_exact_word = node.immediate == compiler::exact && node.type == Type::I32;
  if (!is_exact_word && ir::bytes_of(node.type) < 8) return std::nullopt;
  const std::int64_t factor = Builder::known(b.reg).value_or(INT64_MAX);
  const bool is_small = b.stride == 0 && -largest_stride <= factor && factor <= largest_stride;
  switch (node.op) {
    case Op::Add: return a.stride + b.stride;
    case Op::Sub: return a.stride - b.stride;
    case Op::Neg: return -a.stride;
    case Op::Mul: return is_small ? std::optional(a.stride * factor) : std::nullopt;
    case Op::Cast: return a.stride;
    default: return std::nullopt;
  }
}

int zero_bits_of(Op op, const Lanes& a, const Lanes& b) {
  switch (op) {
    case Op::Add:
    case Op::Sub: return std::min(a.zero_bits, b.zero_bits);
    case Op::Mul: return std::min(a.zero_bits + b.zero_bits, most_zero_bits);
    case Op::And: return std::max(a.zero_bits, b.zero_bits);
    case Op::Neg:
    case Op::Cast: return a.zero_bits;
    default: return 0;
  }
}

/// The lowest of the consecutive elements that `offset` runs over, upwards or downwards.
Lanes lowest_of(const Lanes& offset, int lanes) {
  return offset.stride > 0 ? offset : Lanes{offset.reg - (lanes - 1), 1};
}

} // namespace

ScalarEmitter::Block::~Block() {
  for (Values& emitted = emitter_.emitted_; emitted.size() != known_; emitted.pop_back())
    emitter_.values_[position(emitted.back())].reset();
}

void ScalarEmitter::bind(Value variable, Lanes value) {
  if (lanes_ == 1) value.stride = 0;
  values_[position(variable)] = value;
  emitted_.push_back(variable);
}

const Lanes& ScalarEmitter::operator[](Value value) const {
  const std::optional<Lanes>& known = values_[position(value)];
  if (!known) ir::internal_error("a value is used before it is emitted");
  return *known;
}

Reg ScalarEmitter::spread(const Lanes& value) {
  if (value.stride == 0) return value.reg;
  return value.reg + builder_.iota(value.reg.type, lanes_, value.stride);
}

Regs ScalarEmitter::evaluate(const Values& roots, Reg mask) {
  const auto is_missing = [&](Value value) { return !is_known(value); };
  for (const Value value : cone(graph_, roots, compiler::LoopBodies::Skip, is_missing)) {
    if (is_known(value)) continue; // A loop has emitted it as one of its invariants.
    if (graph_[value].kind == Kind::Loop) {
      emit_loop(value, mask);
    } else {
      bind(value, emit(graph_[value], mask));
    }
  }
  Regs regs;
  for (const Value root : roots) regs.push_back(spread((*this)[root]));
  return regs;
}

Lanes ScalarEmitter::classify(Value value) {
  evaluate(value, builder_.boolean(true));
  return (*this)[value];
}

std::optional<Reg> ScalarEmitter::assume_uniform(Value comparison) {
  const Node& node = graph_[comparison];
  const Lanes a = classify(node.operands[0]);
  const Lanes b = classify(node.operands[1]);
  const bool is_bounds_check = node.is(Op::InBounds);
  if (!a.is_affine() || !b.is_affine() || a.stride == b.stride ||
      !ir::is_signed_integer(a.reg.type) || (is_bounds_check && b.stride != 0))
    return std::nullopt;

  // Values that do not wrap cross at most once, so the lanes at the two ends tell.
  Reg is_uniform = builder_.boolean(true);
  const auto last_lane = [&](const Lanes& value) {
    const Reg last = value.reg + value.stride * (lanes_ - 1);
    if (value.stride != 0)
      is_uniform = is_uniform & (value.stride > 0 ? value.reg < last : last < value.reg);
    return last;
  };
  const Reg last_a = last_lane(a);
  const Reg last_b = last_lane(b);
  const Op op = is_bounds_check ? Op::Lt : node.op;
  is_uniform = is_uniform & (binary(op, a.reg, b.reg) == binary(op, last_a, last_b));
  if (is_bounds_check) is_uniform = is_uniform & ((a.reg ^ last_a) >= 0);
  bind(comparison, {binary(node.op, a.reg, b.reg)});
  return is_uniform;
}

void ScalarEmitter::prefetch(Value load) {
  constexpr int cache_line = 64;
  const Node& node = graph_[load];
  const Lanes offset = classify(node.operands[0]);
  if (std::abs(offset.stride) != 1) return;
  for (int k = 0; k < lanes_; k += cache_line / ir::bytes_of(node.type))
    builder_.prefetch(inputs_.buffers[node.immediate] + offset.reg + k * offset.stride);
}

Reg ScalarEmitter::quotient(Reg a, Value divisor) {
  const Reg by = builder_.cast(a.type, evaluate(divisor, builder_.boolean(true)));
  // Any cast of an argument is one that specialising has added, and keeps its value.
  while (graph_[divisor].is(Op::Cast)) divisor = graph_[divisor].operands[0];
  const auto reciprocal = inputs_.reciprocals.find(graph_[divisor].immediate);
  if (graph_[divisor].kind != Kind::Argument || reciprocal == inputs_.reciprocals.end() ||
      ir::bytes_of(a.type) < 4)
    return a / by;
  return builder_.divide(a, by, reciprocal->second);
}

Regs ScalarEmitter::call(const compiler::Function& function, Reg mask) {
  const Regs results = evaluate(function.results, mask);
  for (const compiler::Store& store : function.stores)
    evaluate({store.keep, store.offset, store.value}, mask);
  if (const auto& failure = function.failure)
    report(*failure, mask & evaluate(failure->failed, mask), mask);
  for (const compiler::Store& store : function.stores) emit_store(store, mask);
  return results;
}

Lanes ScalarEmitter::emit(const Node& node, Reg mask) {
  switch (node.kind) {
    case Kind::Constant:
      return {builder_.constant(node.type, node.immediate), 0,
              std::min(std::countr_zero(node.immediate), most_zero_bits)};
    case Kind::Argument: return {inputs_.arguments[node.immediate]};
    case Kind::Apply: return emit_apply(node);
    case Kind::Load: return emit_load(node, mask);
    case Kind::Project: return {loop_results_.at(node.operands[0])[node.immediate]};
    default: ir::internal_error("a kernel has an unbound variable, or was not specialised");
  }
}

Lanes ScalarEmitter::emit_apply(const Node& node) {
  if (node.op == Op::Select) {
    if (const auto decided = Builder::known((*this)[node.operands[0]].reg))
      return (*this)[node.operands[*decided != 0 ? 1 : 2]];
  }
  const Lanes& a = (*this)[node.operands.front()];
  const Lanes& b = (*this)[node.operands.back()];
  std::optional<std::int64_t> stride;
  if (a.is_affine() && b.is_affine() && node.op != Op::Select) stride = stride_of(node, a, b);
  if (stride && std::abs(*stride) > largest_stride) stride.reset();

  Regs operands;
  for (const Value operand : node.operands)
    operands.push_back(stride ? (*this)[operand].reg : spread((*this)[operand]));
  const auto result = [&] {
    if (node.op == Op::Cast) return builder_.cast(node.type, operands[0]);
    if (node.op == Op::BitCast) return builder_.bit_cast(node.type, operands[0]);
    if (node.op == Op::Div && ir::is_integer(node.type))
      return quotient(operands[0], node.operands[1]);
    if (node.op == Op::Rem)
      return operands[0] - quotient(operands[0], node.operands[1]) * operands[1];
    return builder_.apply(node.op, operands);
  }();
  const bool is_integer_scalar = result.lanes == 1 && ir::is_integer(a.reg.type);
  return {result, stride.value_or(0), is_integer_scalar ? zero_bits_of(node.op, a, b) : 0};
}

Lanes ScalarEmitter::emit_load(const Node& node, Reg mask) {
  const Pointer buffer = inputs_.buffers[node.immediate];
  const Lanes& offset = (*this)[node.operands[0]];
  const Reg valid = mask & spread((*this)[node.operands[1]]);
  const bool is_constant = !inputs_.is_reread[node.immediate];
  if (std::abs(offset.stride) != 1)
    return {builder_.gather(buffer, spread(offset), valid, {.is_constant = is_constant})};

  const auto in_memory_order = [&](Reg reg) {
    return offset.stride > 0 ? reg : builder_.reversed(reg);
  };
  const Lanes lowest = lowest_of(offset, lanes_);
  const Access access{.alignment = inputs_.are_buffers_aligned ? 1 << lowest.zero_bits : 1,
                      .is_constant = is_constant,
                      .base_alignment = inputs_.buffer_alignment};
  return {in_memory_order(
      builder_.load_masked(buffer, lowest.reg, in_memory_order(valid), lanes_, access))};
}

void ScalarEmitter::emit_store(const compiler::Store& store, Reg mask) {
  const Pointer buffer = inputs_.buffers[store.buffer];
  const Lanes& offset = (*this)[store.offset];
  const Reg keep = mask & spread((*this)[store.keep]);
  const Reg value = builder_.splat(spread((*this)[store.value]), lanes_);
  if (std::abs(offset.stride) != 1) {
    builder_.for_each_lane(keep, {spread(offset), value}, true,
                           [&](const Regs& lane) { builder_.store(buffer + lane[0], lane[1]); });
    return;
  }
  const auto in_memory_order = [&](Reg reg) {
    return offset.stride > 0 ? reg : builder_.reversed(reg);
  };
  const Lanes lowest = lowest_of(offset, lanes_);
  const Access aligned{.alignment = 1 << lowest.zero_bits,
                       .is_streaming = inputs_.streams_stores && !inputs_.is_reread[store.buffer],
                       .base_alignment = inputs_.buffer_alignment};
  builder_.store_masked(buffer + lowest.reg, in_memory_order(value), in_memory_order(keep),
                        inputs_.buffer_alignment > 1 ? aligned : Access{});
}

void ScalarEmitter::report(const compiler::Failure& failure, Reg failed, Reg mask) {
  const auto write_record = [&] {
    const Block block(*this);
    Values fields{failure.site};
    fields.insert(fields.end(), failure.details.begin(), failure.details.end());
    const Reg first_failed = builder_.apply(Op::TrailingZeros, {builder_.mask_bits(failed)});
    static_assert(offsetof(FailureLatch, record) == 8 && offsetof(FailureRecord, details) == 8);
    const Pointer record = builder_.pointer(Type::I64, builder_.load(inputs_.latch + 1));
    std::int64_t next = 0;
    for (const Reg field : evaluate(fields, mask))
      builder_.store(record + next++, builder_.cast(Type::I64, builder_.lane(field, first_failed)));
  };
  const auto claim = [&] {
    const Reg unclaimed = builder_.index(0);
    builder_.if_(builder_.load(inputs_.latch, 1, {.is_shared = true}) == unclaimed, [&] {
      builder_.if_(builder_.compare_and_swap(inputs_.latch, unclaimed, unclaimed + 1) == unclaimed,
                   write_record);
    });
  };
  builder_.if_(builder_.any(failed), claim, {}, Builder::Odds::Unlikely);
}

} // namespace weft::jit
