// Indices start out affine and stay so under exact arithmetic. A choice between two such indices,
// or a half of one, is split into affine parts, and later arithmetic is done on each part. A load
// is then a broadcast or a vector load for each part, and a gather only if there is no pattern.
// Where gathers are slow, indices that come from memory are read from there one at a time.
#include "jit/codegen/lanes.hpp"

#include <algorithm>

namespace weft::jit {
namespace {

using compiler::GraphNode;

constexpr std::int64_t largest_stride = 1 << 12;
constexpr int most_parts = 4;

/// Zero if it has no pattern.
int parts_of(const Lanes& value) {
  if (value.split) return parts_of(value.split->first) + parts_of(value.split->second);
  return value.is_affine() ? 1 : 0;
}

/// The even or the odd lanes of an affine value.
Lanes alternate(const Lanes& value, int first) {
  return {value.reg + first * value.stride, 2 * value.stride};
}

Reg alternate(Reg mask, int first) {
  if (mask.lanes == 1) return mask;
  return mask.builder->shuffle(mask, mask, mask.lanes / 2, [&](int k) { return 2 * k + first; });
}

Reg joined(const Split& split, Reg first, Reg second, int lanes) {
  Builder& builder = *first.builder;
  if (split.chooses_first) return builder.select(*split.chooses_first, first, second);
  const int half = lanes / 2;
  return builder.shuffle(builder.splat(first, half), builder.splat(second, half), lanes,
                         [&](int k) { return k / 2 + k % 2 * half; });
}

Lanes whole_of(const Split& split, int lanes) {
  const int each = split.chooses_first ? lanes : lanes / 2;
  const Reg reg = joined(split, spread(split.first, each), spread(split.second, each), lanes);
  return {reg.builder->splat(reg, lanes), 0, 0, std::make_shared<Split>(split)};
}

std::optional<std::int64_t> stride_of(const GraphNode& node, const Lanes& a, const Lanes& b) {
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
    case Op::Shr:
      // Unlike the others, a shift would bring a wrap into sight.
      if (!is_exact_word || !is_small || factor < 0 || factor > 12 || a.stride % (1 << factor) != 0)
        break;
      return a.stride >> factor;
    default: break;
  }
  return std::nullopt;
}

Reg applied(const GraphNode& node, Reg a, Reg b) {
  if (node.op == Op::Cast) return a.builder->cast(node.type, a);
  return a.builder->apply(node.op, node.op == Op::Neg ? Regs{a} : Regs{a, b});
}

std::optional<Lanes> patterned_result(const GraphNode& node, const Lanes& a, const Lanes& b,
                                      int lanes);

/// The operation on each part of whichever operand is split.
std::optional<Split> part_by_part(const GraphNode& node, const Lanes& a, const Lanes& b,
                                  int lanes) {
  const bool is_unary = node.operands.size() == 1;
  const Split& split = a.split ? *a.split : *b.split;
  const Lanes& other = a.split ? b : a;
  if (!is_unary && !other.is_affine()) return std::nullopt;
  const auto on_part = [&](const Lanes& part, int which) {
    const int each = split.chooses_first ? lanes : lanes / 2;
    if (is_unary) return patterned_result(node, part, part, each);
    const Lanes met = split.chooses_first ? other : alternate(other, which);
    return a.split ? patterned_result(node, part, met, each)
                   : patterned_result(node, met, part, each);
  };
  const auto first = on_part(split.first, 0);
  const auto second = on_part(split.second, 1);
  if (!first || !second) return std::nullopt;
  return Split{split.chooses_first, *first, *second};
}

std::optional<Split> split_of(const GraphNode& node, const Lanes& a, const Lanes& b, int lanes) {
  if (parts_of(a) == 0 || parts_of(b) == 0) return std::nullopt;
  if (node.op == Op::Min || node.op == Op::Max) {
    const Reg is_less = spread(a, lanes) < spread(b, lanes);
    return Split{node.op == Op::Min ? is_less : !is_less, a, b};
  }
  constexpr std::array linear{Op::Add, Op::Sub, Op::Neg, Op::Mul, Op::Cast, Op::Shr};
  if (std::ranges::count(linear, node.op) == 0) return std::nullopt;
  if (a.split || b.split) return part_by_part(node, a, b, lanes);
  const std::int64_t count = Builder::known(b.reg).value_or(0);
  if (node.op != Op::Shr || !b.is_uniform() || count < 1 || count > 2 || lanes < 4)
    return std::nullopt;
  const auto even = patterned_result(node, alternate(a, 0), b, lanes / 2);
  const auto odd = patterned_result(node, alternate(a, 1), b, lanes / 2);
  if (!even || !odd) return std::nullopt;
  return Split{{}, *even, *odd};
}

std::optional<Lanes> patterned_result(const GraphNode& node, const Lanes& a, const Lanes& b,
                                      int lanes) {
  if (a.is_uniform() && b.is_uniform()) return Lanes{applied(node, a.reg, b.reg)};
  if (auto affine = affine_result(node, std::array{a, b})) return affine;
  const auto split = split_of(node, a, b, lanes);
  return split ? std::optional(whole_of(*split, lanes)) : std::nullopt;
}

/// The lowest of the consecutive elements that `offset` runs over, upwards or downwards.
Lanes lowest_of(const Lanes& offset, int lanes) {
  return offset.stride > 0 ? offset : Lanes{offset.reg - (lanes - 1), 1};
}

Reg in_memory_order(const Lanes& offset, Reg reg) {
  return offset.stride > 0 ? reg : reg.builder->reversed(reg);
}

AccessMode aligned_as(const Lanes& lowest, AccessMode access) {
  access.alignment = std::min(access.alignment, 1 << lowest.zero_bits);
  return access;
}

/// Loads all that lies between the lanes too, and picks from that. The last load starts early, so
/// that it ends on the last element that is wanted.
Reg load_by_picking(Pointer first, int stride, int lanes, AccessMode access) {
  Builder& builder = *first.builder;
  access.alignment = 1;
  Reg picked = builder.splat(builder.constant(first.element, 0), lanes);
  for (int piece = 0; piece != stride; ++piece) {
    const int start = std::min(piece * lanes, (lanes - 1) * (stride - 1));
    picked = builder.shuffle(picked, builder.load(first + start, lanes, access), lanes, [&](int k) {
      return k * stride / lanes == piece ? lanes + k * stride - start : k;
    });
  }
  return picked;
}

/// For a CPU. Strips that are not whole are rare, so they get little code.
Reg load_strided(Pointer first, std::int64_t stride, Reg mask, int lanes, AccessMode access) {
  Builder& builder = *first.builder;
  const Var loaded(builder.splat(builder.constant(first.element, 0), lanes));
  if (mask.lanes != 1 && !is_true(mask)) {
    const Pointer staged = builder.stack_array(first.element, lanes);
    builder.store(staged, loaded.get());
    builder.for_each_lane(mask, {builder.iota(Type::I32, lanes)}, false, [&](const Regs& k) {
      builder.store(staged + k[0], builder.load(first + k[0] * stride));
    });
    return builder.load(staged, lanes);
  }
  builder.if_(builder.any(mask), [&] {
    if (stride <= std::min(widest_shuffled_stride, lanes)) {
      loaded.set(load_by_picking(first, static_cast<int>(stride), lanes, access));
      return;
    }
    for (int k = 0; k != lanes; ++k)
      loaded.set(builder.with_lane(loaded.get(), k, builder.load(first + k * stride, 1, access)));
  });
  return loaded.get();
}

/// For a processor whose masked stores are fast, as they are wherever gathers are.
void store_with_gaps(Pointer first, int stride, Reg value) {
  Builder& builder = *first.builder;
  const int lanes = value.lanes;
  for (int start = 0; start != stride * lanes; start += lanes) {
    builder.store_masked(
        first + start,
        builder.shuffle(value, value, lanes, [&](int k) { return (start + k) / stride; }),
        (builder.iota(Type::I32, lanes) + start) % stride == 0);
  }
}

/// Where the processor has no fast gather. Usually every index is valid.
Reg load_by_reloading(Pointer buffer, const Lanes& offset, Reg mask, int lanes, AccessMode access) {
  Builder& builder = *buffer.builder;
  const Var loaded(builder.splat(builder.constant(buffer.element, 0), lanes));
  const auto lane_by_lane = [&] {
    for (int k = 0; k != lanes; ++k)
      loaded.set(
          builder.with_lane(loaded.get(), k, builder.load(buffer + offset.reload(k), 1, access)));
  };
  builder.if_(
      builder.any(!mask), [&] { loaded.set(builder.gather(buffer, offset.reg, mask, access)); },
      lane_by_lane, Builder::Odds::Unlikely);
  return loaded.get();
}

} // namespace

Reg spread(const Lanes& value, int lanes) {
  if (value.stride == 0) return value.reg;
  return value.reg + value.reg.builder->iota(value.reg.type, lanes, value.stride);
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

std::optional<Lanes> affine_result(const GraphNode& node, std::span<const Lanes> operands) {
  const Lanes& a = operands[node.op == Op::Select ? 1 : 0];
  const Lanes& b = operands.back();
  if (!ir::is_integer(node.type) || !ir::is_integer(a.reg.type) ||
      !std::ranges::all_of(operands, &Lanes::is_affine) || (a.stride == 0 && b.stride == 0))
    return std::nullopt;
  if (node.op == Op::Select) {
    if (a.stride != b.stride) return std::nullopt;
    return Lanes{a.reg.builder->select(operands[0].reg, a.reg, b.reg), a.stride,
                 std::min(a.zero_bits, b.zero_bits)};
  }
  const auto stride = stride_of(node, a, b);
  if (!stride || std::abs(*stride) > largest_stride) return std::nullopt;
  const Reg base = applied(node, a.reg, b.reg);
  const bool is_narrow_sum = node.type == Type::I32 && (node.op == Op::Add || node.op == Op::Sub);
  return Lanes{is_narrow_sum ? Builder::unwrapped(base) : base, *stride,
               zero_bits_of(node.op, a, b)};
}

std::shared_ptr<const Split> split_result(const GraphNode& node, std::span<const Lanes> operands,
                                          int lanes) {
  const Lanes& a = operands[node.op == Op::Select ? 1 : 0];
  const Lanes& b = operands.back();
  // A GPU's thread reads its few lanes one by one in any case.
  if (!ir::is_integer(node.type) || !ir::is_integer(a.reg.type) || a.reg.builder->dialect().is_simt)
    return nullptr;
  // A choice between two single elements is as likely to be data as an index.
  if (a.is_uniform() && b.is_uniform()) return nullptr;
  const auto split = node.op == Op::Select ? Split{operands[0].reg, a, b} //
                                           : split_of(node, a, b, lanes);
  if (!split || parts_of(split->first) == 0 || parts_of(split->second) == 0 ||
      parts_of(split->first) + parts_of(split->second) > most_parts)
    return nullptr;
  return std::make_shared<Split>(*split);
}

Reg load_lanes(Pointer buffer, const Lanes& offset, Reg mask, int lanes, AccessMode access) {
  Builder& builder = *buffer.builder;
  if (const auto& split = offset.split) {
    const auto load_part = [&](const Lanes& part, int which) {
      if (const auto& chosen = split->chooses_first)
        return load_lanes(buffer, part, mask & (which == 0 ? *chosen : !*chosen), lanes, access);
      return load_lanes(buffer, part, alternate(mask, which), lanes / 2, access);
    };
    const Reg first = load_part(split->first, 0);
    return builder.splat(joined(*split, first, load_part(split->second, 1), lanes), lanes);
  }
  if (std::abs(offset.stride) == 1) {
    const Lanes lowest = lowest_of(offset, lanes);
    return in_memory_order(offset,
                           builder.load_masked(buffer, lowest.reg, in_memory_order(offset, mask),
                                               lanes, aligned_as(lowest, access)));
  }
  const AccessMode unaligned{.is_constant = access.is_constant};
  const bool is_shuffled =
      offset.stride <= widest_shuffled_stride && (mask.lanes == 1 || is_true(mask));
  if (offset.stride > 1 && !builder.dialect().is_simt &&
      (is_shuffled || (offset.stride > 2 && !builder.dialect().gathers_fast)))
    return load_strided(buffer + offset.reg, offset.stride, mask, lanes, unaligned);
  if (offset.reload && !builder.dialect().gathers_fast)
    return load_by_reloading(buffer, offset, mask, lanes, unaligned);
  return builder.gather(buffer, spread(offset, lanes), mask, unaligned);
}

std::function<Reg(int)> reloader(Pointer buffer, const Lanes& offset, Reg mask, AccessMode access) {
  if (buffer.builder->dialect().is_simt || offset.stride != 1 || !is_true(mask) ||
      !access.is_constant || !ir::is_integer(buffer.element))
    return {};
  // Opaque, or LLVM would take the lanes out of the vector after all.
  return
      [=](int k) { return buffer.builder->load(buffer + offset.reg + k, 1, {.is_opaque = true}); };
}

void store_lanes(Pointer buffer, const Lanes& offset, Reg value, Reg mask, AccessMode access) {
  Builder& builder = *buffer.builder;
  if (offset.stride > 1 && offset.stride <= widest_shuffled_stride && is_true(mask) &&
      builder.dialect().gathers_fast) {
    store_with_gaps(buffer + offset.reg, static_cast<int>(offset.stride), value);
    return;
  }
  if (std::abs(offset.stride) != 1) {
    builder.for_each_lane(mask, {spread(offset, value.lanes), value}, true,
                          [&](const Regs& lane) { builder.store(buffer + lane[0], lane[1]); });
    return;
  }
  const Lanes lowest = lowest_of(offset, value.lanes);
  builder.store_masked(buffer + lowest.reg, in_memory_order(offset, value),
                       in_memory_order(offset, mask), aligned_as(lowest, access));
}

void store_interleaved(Pointer buffer, const Lanes& offset, const Regs& values, Reg mask,
                       AccessMode access) {
  Builder& builder = *buffer.builder;
  const int count = static_cast<int>(values.size());
  const int lanes = values.front().lanes;
  // A GPU's shuffles only name registers.
  if (offset.stride != count || !is_true(mask) ||
      (count > widest_shuffled_stride && !builder.dialect().is_simt)) {
    Regs each = values;
    each.push_back(spread(offset, lanes));
    builder.for_each_lane(mask, each, builder.dialect().is_simt, [&](const Regs& lane) {
      for (int k = 0; k != count; ++k) builder.store(buffer + lane.back() + k, lane[k]);
    });
    return;
  }
  for (int first = 0; first != count * lanes; first += lanes) {
    Reg piece = values.front();
    for (int k = 0; k != count; ++k) {
      piece = builder.shuffle(piece, values[k], lanes, [&](int lane) {
        return (first + lane) % count == k ? lanes + (first + lane) / count : lane;
      });
    }
    builder.store(buffer + offset.reg + first, piece, aligned_as(offset, access));
  }
}

} // namespace weft::jit
