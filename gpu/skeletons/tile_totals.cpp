// A tile's prefix, on a device whose blocks may not wait for each other: reduce, and then scan.
//
// A first launch goes through each tile only as far as its total. One block then turns the totals
// into a Fenwick tree. The last launch goes through the tiles again, and adds one node of that tree
// for each set bit of the tile's number. So the bracketing is pairwise, and alike on every run.
#include "gpu/skeletons/tile_prefix.hpp"

namespace weft::gpu {

using namespace jit;

namespace {

enum Entries : std::uint8_t { TotalsEntry, TreeEntry, FinishEntry };

class TileTotals final : public TilePrefix {
public:
  TileTotals(KernelEmitter& kernel, Thread& thread, bool are_known)
      : TilePrefix(kernel, thread), nodes_(kernel.read_leaf_buffers()), are_known_(are_known) {}

  void exchange(const Regs& warp_total, const Finish& finish) override {
    share_warp_total(warp_total);
    b_.if_(thread_.in_block() == 0, [&] {
      const Regs total = scan_warp_totals();
      if (are_known_) {
        store_each(by_warp_, b_.index(0), prefix_of_tile());
      } else {
        store_each(nodes_, tile_, total);
      }
    });
    if (!are_known_) return;
    thread_.barrier();
    const Reg warp = thread_.warp_in_block();
    const Reg has_both = (tile_ > 0) & (warp > 0) & (warp_first() < warp_limit());
    const Regs own = load_each(by_warp_, warp);
    finish(
        b_.select(has_both, kernel_.combine(load_each(by_warp_, b_.index(0)), own, has_both), own));
  }

  /// Node `k` comes to hold as many totals as the lowest set bit of `k + 1` says.
  void build_tree() {
    const Reg count = tiles_ - 1;
    const Var half(b_.index(1));
    b_.while_([&] { return half.get() * 2 <= count; },
              [&] {
                const Reg width = half.get() * 2;
                b_.for_((thread_.in_block() + 1) * width - 1, count, width * thread_.block_size(),
                        [&](Reg node) {
                          store_each(nodes_, node,
                                     kernel_.combine(load_each(nodes_, node - half.get()),
                                                     load_each(nodes_, node)));
                        });
                thread_.barrier();
                half.set(width);
              });
  }

private:
  /// Replaces each later warp's total by that of the tile's warps before it. The result is the
  /// tile's total, if the tile is whole.
  Regs scan_warp_totals() {
    const Vars total(load_each(by_warp_, b_.index(0)));
    b_.for_(b_.index(1), b_.index(thread_.warps_per_block()), [&](Reg warp) {
      const Regs own = load_each(by_warp_, warp);
      store_each(by_warp_, warp, total.get());
      b_.if_(tile_begin() + (warp + 1) * span_ <= size(),
             [&] { total.set(kernel_.combine(total.get(), own)); });
    });
    return total.get();
  }

  Regs prefix_of_tile() {
    const Vars prefix(kernel_.identities(1));
    b_.if_(tile_ > 0, [&] {
      prefix.set(load_each(nodes_, tile_ - 1));
      const Var rest(tile_ & (tile_ - 1));
      b_.while_([&] { return rest.get() > 0; },
                [&] {
                  prefix.set(kernel_.combine(load_each(nodes_, rest.get() - 1), prefix.get()));
                  rest.set(rest.get() & (rest.get() - 1));
                });
    });
    return prefix.get();
  }

  Pointers nodes_; ///< One for each tile but the last.
  bool are_known_;
};

} // namespace

void write_with_tile_totals(EntryWriter& writer, const std::string& name, std::size_t words,
                            const TileBody& body) {
  words += writer.kernel().leaves.size();
  const auto pass = [&](bool are_known) {
    return [&body, are_known](KernelEmitter& kernel, Thread& thread) {
      TileTotals totals(kernel, thread, are_known);
      body(kernel, thread, totals);
    };
  };
  writer.add(name + "_totals", words, pass(false));
  writer.add(name + "_tree", words, [](KernelEmitter& kernel, Thread& thread) {
    TileTotals(kernel, thread, true).build_tree();
  });
  writer.add(name, words, pass(true));
}

void run_with_tile_totals(Launcher& launcher, Grid grid, const Words& own_words) {
  const Call& call = launcher.call;
  const std::int64_t nodes = grid.blocks - 1;
  launcher.add_leaf_buffers(call.kernel, nodes);
  call.words.insert(call.words.end(), own_words.begin(), own_words.end());
  if (nodes > 0) launcher.run(TotalsEntry, {nodes, grid.block_size, grid.shared_bytes});
  if (nodes > 1) launcher.run(TreeEntry, {1, grid.block_size});
  launcher.run(FinishEntry, grid);
}

} // namespace weft::gpu
