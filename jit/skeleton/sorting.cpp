// The network is Batcher's bitonic sort. It sorts runs of eight, up and down in turn, and then
// merges runs in pairs. A merge halves its stride at each step, and takes three steps for each
// trip through memory. Its last trip may repeat a step, which changes nothing.
#include "jit/skeleton/sorting.hpp"

#include <array>
#include <span>
#include <utility>

namespace weft::jit {
namespace {

constexpr int column_bits = 16;

using Comparators = std::span<const std::pair<int, int>>;
constexpr auto sorting_eight = std::to_array<std::pair<int, int>>({{0, 1},
                                                                   {2, 3},
                                                                   {4, 5},
                                                                   {6, 7},
                                                                   {0, 2},
                                                                   {1, 3},
                                                                   {4, 6},
                                                                   {5, 7},
                                                                   {1, 2},
                                                                   {5, 6},
                                                                   {0, 4},
                                                                   {1, 5},
                                                                   {2, 6},
                                                                   {3, 7},
                                                                   {2, 4},
                                                                   {3, 5},
                                                                   {1, 2},
                                                                   {3, 4},
                                                                   {5, 6}});
constexpr auto merging_eight = std::to_array<std::pair<int, int>>({{0, 4},
                                                                   {1, 5},
                                                                   {2, 6},
                                                                   {3, 7},
                                                                   {0, 2},
                                                                   {1, 3},
                                                                   {4, 6},
                                                                   {5, 7},
                                                                   {0, 1},
                                                                   {2, 3},
                                                                   {4, 5},
                                                                   {6, 7}});

void put_in_order(Regs& a, Regs& b) {
  Reg swaps = b[0] < a[0];
  if (a.size() == 2) swaps = swaps | ((b[0] == a[0]) & (b[1] < a[1]));
  Builder& builder = *swaps.builder;
  const Regs lower = builder.select(swaps, b, a);
  b = builder.select(swaps, a, b);
  a = lower;
}

} // namespace

Reg ordinal_of(Reg key) {
  Builder& b = *key.builder;
  const Reg bits = b.bits_of(key);
  const int top = ir::width_of(bits.type) - 1;
  const Reg sign = b.constant(bits.type, Bits{1} << top);
  if (ir::is_signed_integer(key.type)) return bits ^ sign;
  if (!ir::is_float(key.type)) return bits;
  const Reg magnitude = bits & !sign;
  // Negating the magnitude, unlike flipping its bits, brings the two zeros together.
  return b.select(magnitude > b.constant(bits.type, ir::highest_bits(key.type)), like(bits, -1),
                  b.select(bits < sign, bits ^ sign, like(bits, 0) - bits));
}

Reg last_key(Builder& builder, Type type) {
  return builder.constant(type, ir::is_float(type) ? ir::all_ones(type) : ir::highest_bits(type));
}

Regs ticket_of(Reg key, Reg column) {
  Builder& b = *key.builder;
  const Reg ordinal = b.cast(Type::I64, ordinal_of(key));
  column = b.cast(Type::I64, column);
  if (ticket_words(ir::bytes_of(key.type)) == 1) return {ordinal << column_bits | column};
  return {ordinal ^ INT64_MIN, b.splat(column, ordinal.lanes)};
}

Reg column_of(const Regs& ticket) { return ticket.back() & ((1 << column_bits) - 1); }

void Network::sort() const {
  Builder& b = *row_bits.builder;
  const Reg one = like(row_bits, 1);
  // A run that is to descend is taken from its end.
  const auto take_groups = [&](Comparators comparators, Reg run_bits, Reg stride_bits) {
    const Reg stride = one << stride_bits;
    const Reg descending = b.select(run_bits < row_bits, one << run_bits, like(one, 0));
    for_each_group([&](Reg group) {
      const Reg lowest = (group & (like(one, 0) - stride)) << group_bits | (group & (stride - 1));
      const Reg descends = (lowest & descending) != 0;
      const Reg first = b.select(descends, lowest + stride * 7, lowest);
      const Reg step = b.select(descends, like(one, 0) - stride, stride);
      std::array<Regs, 8> tickets;
      for (int k = 0; k != 8; ++k) tickets[k] = load(first + step * k);
      for (const auto& [low, high] : comparators) put_in_order(tickets[low], tickets[high]);
      for (int k = 0; k != 8; ++k) store(first + step * k, tickets[k]);
    });
  };
  take_groups(sorting_eight, like(one, group_bits), like(one, 0));
  b.for_(like(one, group_bits + 1), row_bits + 1, [&](Reg run_bits) {
    b.for_(like(one, 0), run_bits, like(one, group_bits), [&](Reg done) {
      take_groups(merging_eight, run_bits, max(run_bits - done - group_bits, 0));
    });
  });
}

} // namespace weft::jit
