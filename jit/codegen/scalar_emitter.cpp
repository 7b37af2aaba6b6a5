// Values are emitted on demand, once each, with what jit/codegen/lanes.hpp can tell of their
// pattern.
#include "jit/codegen/scalar_emitter.hpp"

#include <algorithm>
#include <bit>
#include <cstddef>

#include "compiler/graph/walk.hpp"
#include "jit/codegen/abi.hpp"

namespace weft::jit {
namespace {

using compiler::GraphNode;
using compiler::Kind;

} // namespace

ScalarEmitter::Scope::~Scope() {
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

std::optional<Reg> ScalarEmitter::assume_uniform(Value comparison, Reg count) {
  const GraphNode& node = graph_[comparison];
  const Lanes a = classify(node.operands[0]);
  const Lanes b = classify(node.operands[1]);
  const bool is_bounds_check = node.is(Op::InBounds);
  if (!a.is_affine() || !b.is_affine() || a.stride == b.stride ||
      !ir::is_signed_integer(a.reg.type) || (is_bounds_check && b.stride != 0))
    return std::nullopt;

  // Values that do not wrap cross at most once, so the lanes at the two ends tell.
  Reg is_uniform = builder_.boolean(true);
  const auto last_lane = [&](const Lanes& value) {
    const Reg last = value.reg + builder_.cast(value.reg.type, count - 1) * value.stride;
    // A narrow index has room to spare.
    if (value.stride != 0 && last.type != Type::I32)
      is_uniform = is_uniform & (value.stride > 0 ? value.reg < last : last < value.reg);
    return last;
  };
  const Reg last_a = last_lane(a);
  const Reg last_b = last_lane(b);
  if (node.is(Op::Eq) || node.is(Op::Ne)) {
    bind(comparison, {builder_.boolean(node.is(Op::Ne))});
    return is_uniform &
           (((a.reg < b.reg) & (last_a < last_b)) | ((b.reg < a.reg) & (last_b < last_a)));
  }
  const Op op = is_bounds_check ? Op::Lt : node.op;
  is_uniform = is_uniform & (binary(op, a.reg, b.reg) == binary(op, last_a, last_b));
  if (is_bounds_check) is_uniform = is_uniform & ((a.reg ^ last_a) >= 0);
  bind(comparison, {binary(node.op, a.reg, b.reg)});
  return is_uniform;
}

void ScalarEmitter::prefetch(Value load, int bytes_ahead) {
  constexpr int cache_line = 64;
  const GraphNode& node = graph_[load];
  const Lanes offset = classify(node.operands[0]);
  if (offset.stride == 0 || std::abs(offset.stride) > widest_shuffled_stride) return;
  const int bytes = ir::bytes_of(node.type);
  const int direction = offset.stride > 0 ? 1 : -1;
  for (int k = 0; k < lanes_ * std::abs(offset.stride); k += cache_line / bytes)
    builder_.prefetch(inputs_.buffers[node.immediate] + offset.reg +
                      (k + bytes_ahead / bytes) * direction);
}

Reg ScalarEmitter::quotient(Reg a, Value divisor) {
  const Reg by = builder_.cast(a.type, evaluate(divisor, builder_.boolean(true)));
  divisor = graph_.without_exact_casts(divisor);
  const auto reciprocal = inputs_.reciprocals.find(graph_[divisor].immediate);
  if (graph_[divisor].kind != Kind::Argument || reciprocal == inputs_.reciprocals.end() ||
      ir::bytes_of(a.type) < 4)
    return a / by;
  return builder_.divide(a, by, reciprocal->second);
}

Regs ScalarEmitter::call(const compiler::Function& function, Reg mask) {
  for (const auto& part : {function.keep, function.target})
    if (part) evaluate(*part, mask);
  const Regs results = evaluate(function.results, mask);
  for (const compiler::Store& store : function.stores)
    evaluate({store.keep, store.offset, store.value}, mask);
  if (const auto& failure = function.failure)
    report(*failure, mask & evaluate(failure->failed, mask), mask);
  for (std::span stores = function.stores; !stores.empty();)
    stores = stores.subspan(emit_stores(stores, mask));
  return results;
}

Lanes ScalarEmitter::emit(const GraphNode& node, Reg mask) {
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

Lanes ScalarEmitter::emit_apply(const GraphNode& node) {
  if (node.op == Op::Select) {
    if (const auto decided = Builder::known((*this)[node.operands[0]].reg))
      return (*this)[node.operands[*decided != 0 ? 1 : 2]];
  }
  std::vector<Lanes> operands;
  for (const Value operand : node.operands) operands.push_back((*this)[operand]);
  if (const auto affine = affine_result(node, operands)) return *affine;

  Regs spread_out;
  for (const Lanes& operand : operands) spread_out.push_back(spread(operand));
  const Reg result = compute(node, spread_out);
  if (const auto& reload = operands[0].reload; reload && node.is(Op::Cast)) {
    return {.reg = result, .reload = [&b = builder_, reload, type = node.type](int lane) {
              return b.cast(type, reload(lane));
            }};
  }
  if (result.lanes != 1) return {result, 0, 0, split_result(node, operands, lanes_)};
  const bool is_integer = ir::is_integer(operands.front().reg.type);
  return {result, 0, is_integer ? zero_bits_of(node.op, operands.front(), operands.back()) : 0};
}

Reg ScalarEmitter::compute(const GraphNode& node, const Regs& operands) {
  if (node.op == Op::Cast) return builder_.cast(node.type, operands[0]);
  if (node.op == Op::BitCast) return builder_.bit_cast(node.type, operands[0]);
  if (const auto divided = divide_positions(node)) return *divided;
  if (node.op == Op::Rem)
    return operands[0] - quotient(operands[0], node.operands[1]) * operands[1];
  if (node.op == Op::Div && ir::is_integer(node.type))
    return quotient(operands[0], node.operands[1]);
  return builder_.apply(node.op, operands);
}

/// Where rows are too short to split, the first lane and the lanes' offsets are divided apart. The
/// latter is the same for every strip, and so leaves the loop.
std::optional<Reg> ScalarEmitter::divide_positions(const GraphNode& node) {
  if ((node.op != Op::Div && node.op != Op::Rem) || node.type != Type::U32 ||
      builder_.dialect().is_simt)
    return std::nullopt;
  const GraphNode& cast = graph_[node.operands[0]];
  if (!cast.is(Op::Cast) || !is_known(cast.operands[0])) return std::nullopt;
  const Lanes& position = (*this)[cast.operands[0]];
  const Lanes& divisor = (*this)[node.operands[1]];
  if (!position.is_position || position.reg.type != Type::I32 || lanes_ == 1 ||
      !divisor.is_uniform() || Builder::known(divisor.reg))
    return std::nullopt;

  const Reg first = builder_.cast(Type::U32, position.reg);
  const Reg offsets = builder_.iota(Type::U32, lanes_);
  const Reg first_quotient = quotient(first, node.operands[1]);
  const Reg offset_quotients = quotient(offsets, node.operands[1]);
  const Reg rest =
      (first - first_quotient * divisor.reg) + (offsets - offset_quotients * divisor.reg);
  if (node.op == Op::Rem) return min(rest, rest - divisor.reg);
  return first_quotient + offset_quotients + builder_.cast(Type::U32, rest >= divisor.reg);
}

Lanes ScalarEmitter::emit_load(const GraphNode& node, Reg mask) {
  const AccessMode access{.alignment = inputs_.are_buffers_aligned ? 1 << most_zero_bits : 1,
                          .is_constant = !inputs_.is_reread[node.immediate],
                          .base_alignment = inputs_.buffer_alignment};
  const Pointer buffer = inputs_.buffers[node.immediate];
  const Lanes& offset = (*this)[node.operands[0]];
  const Reg valid = mask & spread((*this)[node.operands[1]]);
  return {.reg = load_lanes(buffer, offset, valid, lanes_, access),
          .reload = reloader(buffer, offset, valid, access)};
}

std::size_t ScalarEmitter::emit_stores(std::span<const compiler::Store> stores, Reg mask) {
  const compiler::Store& store = stores.front();
  Regs values;
  for (const auto& [buffer, offset, value, keep] : stores) {
    const GraphNode& sum = graph_[offset];
    const bool is_next = buffer == store.buffer && keep == store.keep && sum.is(Op::Add) &&
                         sum.operands[0] == store.offset &&
                         graph_.integer(sum.operands[1]) == std::ssize(values);
    if (!values.empty() && !is_next) break;
    values.push_back(builder_.splat(spread((*this)[value]), lanes_));
  }
  const AccessMode aligned{.alignment = 1 << most_zero_bits,
                           .is_streaming =
                               inputs_.streams_stores && !inputs_.is_reread[store.buffer],
                           .base_alignment = inputs_.buffer_alignment};
  const AccessMode access = inputs_.buffer_alignment > 1 ? aligned : AccessMode{};
  const Pointer buffer = inputs_.buffers[store.buffer];
  const Reg kept = mask & spread((*this)[store.keep]);
  if (values.size() == 1) {
    store_lanes(buffer, (*this)[store.offset], values.front(), kept, access);
  } else {
    store_interleaved(buffer, (*this)[store.offset], values, kept, access);
  }
  return values.size();
}

void ScalarEmitter::report(const compiler::Failure& failure, Reg failed, Reg mask) {
  const auto write_record = [&] {
    const Scope scope(*this);
    Values fields{failure.site};
    fields.insert(fields.end(), failure.details.begin(), failure.details.end());
    const Reg first_failed = builder_.apply(Op::TrailingZeros, {builder_.mask_bits(failed)});
    static_assert(offsetof(FailureLatch, record) == 8 && offsetof(FailureLatch, own) == 16 &&
                  offsetof(FailureRecord, details) == 8);
    const Pointer record = builder_.dialect().keeps_record_in_latch
                               ? inputs_.latch + 2
                               : builder_.pointer(Type::I64, builder_.load(inputs_.latch + 1));
    std::int64_t next = 0;
    for (const Reg field : evaluate(fields, mask))
      builder_.store(record + next++, builder_.cast(Type::I64, builder_.lane(field, first_failed)));
  };
  const auto claim = [&] {
    const Pointer is_claimed = inputs_.latch.as(Type::U32);
    const Reg unclaimed = builder_.integer(Type::U32, 0);
    builder_.if_(builder_.load(is_claimed, 1, {.is_atomic = true}) == unclaimed, [&] {
      builder_.if_(builder_.compare_and_swap(is_claimed, unclaimed, unclaimed + 1) == unclaimed,
                   write_record);
    });
  };
  builder_.if_(builder_.any(failed), claim, {}, Builder::Odds::Unlikely);
}

} // namespace weft::jit
