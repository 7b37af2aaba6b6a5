// What the sorts of all back ends share: the order of keys, and a network for short rows.
#pragma once

#include <functional>

#include "jit/codegen/builder.hpp"

namespace weft::jit {

/// An unsigned integer that orders as the key does. Keys keep their own bits, so that zeros and
/// NaNs come out as they went in.
Reg ordinal_of(Reg key);
/// One that sorts last, after any that is equal and came before it.
Reg last_key(Builder& builder, Type type);

/// A network sorts tickets: one or two `I64`s that order as keys do, and then as their columns do.
/// So it is stable. A column has 16 bits.
inline int ticket_words(int key_bytes) { return key_bytes < 8 ? 1 : 2; }
Regs ticket_of(Reg key, Reg column);
Reg column_of(const Regs& ticket);

/// A network takes eight tickets into registers at a time, so it needs as many.
inline constexpr int group_bits = 3;

/// Rows that lie end to end, each of 2 to the power of `row_bits` tickets. Positions are `I32`s.
struct Network {
  Reg row_bits;
  std::function<Regs(Reg position)> load;
  std::function<void(Reg position, const Regs& ticket)> store;
  /// Calls its argument with the number of each group. All are done before the next call starts.
  std::function<void(const std::function<void(Reg)>&)> for_each_group;

  void sort() const;
};

} // namespace weft::jit
