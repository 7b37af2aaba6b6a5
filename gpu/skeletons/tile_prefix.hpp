// A scan or a compaction gives each block a tile, and each warp a part of that. This is how a warp
// learns the total of all that comes before its part: by looking back (look_back.cpp) where blocks
// may wait for each other, and otherwise from launches that come first (tile_totals.cpp).
#pragma once

#include <memory>

#include "gpu/skeletons/skeletons.hpp"

namespace weft::gpu {

class TilePrefix {
public:
  using Finish = std::function<void(const jit::Regs& before)>;

  virtual ~TilePrefix() = default;

  [[nodiscard]] jit::Reg tile_size() const { return span_ * thread_.warps_per_block(); }
  [[nodiscard]] jit::Reg tile_begin() const { return tile_ * tile_size(); }
  /// The warp's part of the tile, as 32-bit positions in it. It is short at the array's end.
  [[nodiscard]] jit::Reg warp_first() const { return narrow(thread_.warp_in_block() * span_); }
  [[nodiscard]] jit::Reg warp_limit() const {
    return min(narrow(min(size() - tile_begin(), tile_size())), warp_first() + narrow(span_));
  }

  /// Takes the warp's total, which matters only if its part is whole. `finish` gets the total
  /// before it, which exists unless it is the very first. The whole block must call, and passes a
  /// barrier. A launch that only finds the totals never calls `finish`.
  virtual void exchange(const jit::Regs& warp_total, const Finish& finish) = 0;

  /// Of each array that a block shares: one for each warp, and for each level of a tree.
  static std::int64_t shared_slots(int warps) { return std::max(warps, 16); }

protected:
  /// Reads the first two words.
  TilePrefix(jit::KernelEmitter& kernel, Thread& thread)
      : kernel_(kernel), thread_(thread), b_(kernel.builder()),
        tiles_(kernel.read_words<jit::Reg>()), span_(kernel.read_words<jit::Reg>()),
        tile_(thread.block()), by_warp_(shared_arrays(kernel.leaves())) {}

  [[nodiscard]] jit::Reg size() const { return kernel_.extents<jit::LineExtents>().size; }
  jit::Pointers shared_arrays(const ir::Types& types) {
    return thread_.shared_arrays(types, b_.index(shared_slots(thread_.warps_per_block())));
  }
  void share_warp_total(const jit::Regs& total) {
    b_.if_(thread_.in_warp() == 0, [&] { store_each(by_warp_, thread_.warp_in_block(), total); });
    thread_.barrier();
  }

  jit::KernelEmitter& kernel_;
  Thread& thread_;
  jit::Builder& b_;
  jit::Reg tiles_;
  jit::Reg span_; ///< Of a warp.
  jit::Reg tile_;
  jit::Pointers by_warp_;
};

/// A skeleton's work on one tile.
using TileBody = std::function<void(jit::KernelEmitter&, Thread&, TilePrefix&)>;

/// `words` counts the skeleton's own, which `body` reads.
void write_in_tiles(EntryWriter& writer, const std::string& name, std::size_t words,
                    const TileBody& body);
void run_in_tiles(Launcher& launcher, const jit::Words& own_words);

// The two ways, for those two functions alone. `grid` has a block for each tile.
void write_looking_back(EntryWriter& writer, const std::string& name, std::size_t words,
                        const TileBody& body);
void run_looking_back(Launcher& launcher, Grid grid, const jit::Words& own_words);
void write_with_tile_totals(EntryWriter& writer, const std::string& name, std::size_t words,
                            const TileBody& body);
void run_with_tile_totals(Launcher& launcher, Grid grid, const jit::Words& own_words);

} // namespace weft::gpu
