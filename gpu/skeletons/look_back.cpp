// A tile's prefix in one pass, by looking back (after Merrill and Garland).
//
// A block draws its tile's number from a counter, so every tile before it has started. It looks
// back through a tree of totals with a warp's width of children to a node. A warp for each level
// adds up the tile's earlier siblings there, one to a thread, and a last child posts its parent's
// total. Unlike a chain of prefixes, this brackets alike on every run, and pairwise.
#include <bit>

#include "gpu/skeletons/tile_prefix.hpp"
#include "gpu/skeletons/warp.hpp"
#include "jit/skeleton/mailboxes.hpp"

namespace weft::gpu {

using namespace jit;

namespace {

class LookBack final : public TilePrefix {
public:
  LookBack(KernelEmitter& kernel, Thread& thread)
      : TilePrefix(kernel, thread), counter_(kernel.read_buffer(Type::U64)),
        tree_(counter_ + 1, kernel.leaves()), by_level_(shared_arrays(kernel.leaves())) {
    tile_ = draw_tile();
  }

  void exchange(const Regs& warp_total, const Finish& finish) override;

private:
  Reg draw_tile();
  Regs scan_warp_totals();
  [[nodiscard]] Reg ancestor(Reg tile, Reg level) const;
  [[nodiscard]] Reg earlier_siblings(Reg level) const;
  [[nodiscard]] Reg posts(Reg level) const;
  Reg box_of(Reg level);
  void for_each_level(Reg first, int step, const std::function<void(Reg)>& body);
  void post_parent(Reg level, const Vars& subtree);
  void total_earlier_siblings(const Vars& subtree);
  Regs prefix_of_warp();

  Pointer counter_;
  Mailboxes tree_;
  Pointers by_level_; ///< The total of the earlier siblings.
};

Reg LookBack::draw_tile() {
  const Pointer ticket = shared_arrays({Type::U32}).front();
  b_.if_(thread_.in_block() == 0, [&] {
    b_.store(ticket, b_.atomic(Op::Add, counter_.as(Type::U32), b_.integer(Type::U32, 1)));
  });
  thread_.barrier();
  return b_.cast(Type::I64, b_.load(ticket));
}

void LookBack::exchange(const Regs& warp_total, const Finish& finish) {
  share_warp_total(warp_total);
  const Vars subtree(kernel_.identities(1));
  b_.if_(thread_.warp_in_block() == 0, [&] { subtree.set(scan_warp_totals()); });
  total_earlier_siblings(subtree);
  thread_.barrier();
  b_.if_(posts(b_.index(2)),
         [&] { for_each_level(b_.index(1), 1, [&](Reg level) { post_parent(level, subtree); }); });
  finish(prefix_of_warp());
}

/// Replaces each warp's total by that of the tile's warps before it, and returns the tile's.
Regs LookBack::scan_warp_totals() {
  const Reg warp = thread_.in_warp();
  const Reg exists = warp < thread_.warps_per_block();
  const Reg is_whole = tile_begin() + (warp + 1) * span_ <= size();
  const Regs totals = load_each(by_warp_, min(warp, thread_.warps_per_block() - 1));
  const Regs up_to_own = scan_warp(combiner_of(kernel_), thread_, totals, exists & is_whole);
  const Regs total = thread_.shuffle(up_to_own, b_.index(thread_.warps_per_block() - 1));
  b_.if_(posts(b_.index(0)), [&] { tree_.post(tile_, total); });

  const Regs before = thread_.shuffle(up_to_own, warp - 1);
  thread_.sync_warp();
  b_.if_(exists, [&] { store_each(by_warp_, warp, before); });
  return total;
}

Reg LookBack::ancestor(Reg tile, Reg level) const {
  return tile >> level * std::countr_zero(static_cast<unsigned>(thread_.warp_size()));
}

Reg LookBack::earlier_siblings(Reg level) const {
  return ancestor(tile_, level) & (thread_.warp_size() - 1);
}

/// Whether this thread posts the tile's ancestor: the tile is its last, and some tile follows.
Reg LookBack::posts(Reg level) const {
  const Reg ends_node = ancestor(tile_ + 1, level) != ancestor(tile_, level);
  return (thread_.in_block() == 0) & ends_node & (tile_ + 1 < tiles_);
}

Reg LookBack::box_of(Reg level) {
  const Var box(ancestor(tile_, level));
  b_.for_(b_.index(0), level,
          [&](Reg lower) { box.set(box.get() + ancestor(tiles_ - 1, lower) + 1); });
  return box.get();
}

void LookBack::for_each_level(Reg first, int step, const std::function<void(Reg)>& body) {
  const Var level(first);
  b_.while_([&] { return ancestor(tile_, level.get()) > 0; },
            [&] {
              body(level.get());
              level.set(level.get() + step);
            });
}

void LookBack::post_parent(Reg level, const Vars& subtree) {
  b_.if_(posts(level + 1), [&] {
    subtree.set(kernel_.combine(load_each(by_level_, level), subtree.get()));
    tree_.post(box_of(level + 1), subtree.get());
  });
}

void LookBack::total_earlier_siblings(const Vars& subtree) {
  for_each_level(thread_.warp_in_block(), thread_.warps_per_block(), [&](Reg level) {
    const Reg earlier = earlier_siblings(level);
    const Reg is_earlier = thread_.in_warp() < earlier;
    const Vars sibling(kernel_.identities(1));
    b_.if_(is_earlier,
           [&] { sibling.set(tree_.await(box_of(level) - earlier + thread_.in_warp())); });
    const Regs total = reduce_warp(kernel_, thread_, sibling.get(),
                                   kernel_.monoids() ? b_.boolean(true) : is_earlier);
    b_.if_(thread_.in_warp() == 0, [&] { store_each(by_level_, level, total); });
    // At once: if it waited for the upper levels, each group of tiles would wait for the last.
    b_.if_(level == 0, [&] { post_parent(level, subtree); });
  });
}

Regs LookBack::prefix_of_warp() {
  const Reg warp = thread_.warp_in_block();
  const Reg has_elements = warp_first() < warp_limit();
  const Var has_prefix(warp > 0);
  const Vars prefix(b_.select(has_prefix.get(), load_each(by_warp_, warp), kernel_.identities(1)));
  for_each_level(b_.index(0), 1, [&](Reg level) {
    b_.if_(has_elements & (earlier_siblings(level) > 0), [&] {
      const Regs earlier = load_each(by_level_, level);
      prefix.set(b_.select(has_prefix.get(),
                           kernel_.combine(earlier, prefix.get(), has_prefix.get()), earlier));
      has_prefix.set(b_.boolean(true));
    });
  });
  return prefix.get();
}

} // namespace

void write_looking_back(EntryWriter& writer, const std::string& name, std::size_t words,
                        const TileBody& body) {
  writer.add(name, words + 1, [&](KernelEmitter& kernel, Thread& thread) {
    LookBack look_back(kernel, thread);
    body(kernel, thread, look_back);
  });
}

void run_looking_back(Launcher& launcher, Grid grid, const Words& own_words) {
  const Call& call = launcher.call;
  const int warp_size = launcher.gpu.geometry().warp_size;
  std::int64_t nodes = 1;
  for (std::int64_t level = grid.blocks; level > 1; level = divide_up(level, warp_size))
    nodes += level;
  const std::int64_t words = 1 + nodes * Mailboxes::words_each(call.kernel.leaves);
  launcher.clear(launcher.add_buffer(Type::U64, words), ir::bytes_for(Type::U64, words));
  call.words.insert(call.words.end(), own_words.begin(), own_words.end());
  launcher.run(0, grid);
}

} // namespace weft::gpu
