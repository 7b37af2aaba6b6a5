// Each round swaps the two off-diagonal blocks of every square of twice its size.
#include "jit/skeleton/transpose.hpp"

namespace weft::jit {

Regs transposed(Regs rows) {
  Builder& b = *rows.front().builder;
  const auto count = static_cast<int>(rows.size());
  for (int size = 1; size != count; size *= 2) {
    for (int upper = 0; upper != count; ++upper) {
      if ((upper & size) != 0) continue;
      const Reg one = rows[upper];
      const Reg other = rows[upper + size];
      rows[upper] = b.shuffle(one, other, count,
                              [&](int k) { return (k & size) != 0 ? count + k - size : k; });
      rows[upper + size] = b.shuffle(one, other, count,
                                     [&](int k) { return (k & size) != 0 ? count + k : k + size; });
    }
  }
  return rows;
}

} // namespace weft::jit
