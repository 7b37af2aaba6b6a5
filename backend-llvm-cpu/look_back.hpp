// How a tile learns the total of the tiles before it, while they may still be running.
//
// The tiles' totals form a Fenwick tree: tile t posts the total of the 2^k tiles that end with it,
// for the greatest 2^k that divides t + 1, and a prefix is the sum of a few such nodes. A tile
// waits only for totals, never for another's prefix, and the bracketing is the same on every run.
//
// Under a weak memory order it still needs no fence: each word of a node carries its own flag, and
// tiles share nothing else. A scan or a filter that overwrote its operand would break that.
#pragma once

#include "backend-llvm-cpu/skeletons.hpp"
#include "jit/skeleton/mailboxes.hpp"

namespace weft::cpu {

class LookBack {
public:
  /// Adds the words that the constructor reads, and shares out the tiles, to be taken in order.
  static Division prepare(Launcher& launcher, std::int64_t tile_size);

  explicit LookBack(jit::KernelEmitter& kernel);

  [[nodiscard]] jit::Reg tile_size() const { return tile_size_; }
  /// Posts a tile's total, and returns that of the tiles before it, if there are any.
  jit::Regs exchange(jit::Reg tile, const jit::Regs& total);

private:
  jit::Regs await_node(jit::Reg tile);
  void post_node(jit::Reg tile, const jit::Regs& total);

  jit::KernelEmitter& kernel_;
  jit::Builder& b_;
  jit::Reg tile_size_;
  jit::Mailboxes tree_;
};

} // namespace weft::cpu
