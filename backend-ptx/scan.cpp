// Scan, in one pass with look-back (after Merrill and Garland). A block draws its tile's number
// from a counter, so every tile before it has started. Each thread scans a strip, each warp its
// threads, and the first warp the block.
//
// The block then looks back through a tree of totals with a warp's width of children to a node. A
// warp for each level adds up the tile's earlier siblings there, one to a thread, and a last child
// posts its parent's total. Unlike a chain of prefixes, this brackets alike on every run, and
// pairwise.
#include <bit>

#include "backend-ptx/skeletons.hpp"
#include "backend-ptx/warp.hpp"
#include "jit/mailboxes.hpp"
#include "jit/reduce.hpp"

namespace weft::ptx {

using namespace jit;

namespace {

/// For each shared array; the most warps that a block has, and levels that the tree has.
constexpr std::int64_t shared_slots = 32;

std::int64_t staged_slots(int block_size, int lanes) {
  return lanes == 1 ? 0 : std::int64_t{block_size} * (lanes + 1);
}

class ScanWriter {
public:
  ScanWriter(KernelEmitter& kernel, Thread& thread, int lanes)
      : kernel_(kernel), thread_(thread), b_(kernel.builder()), lanes_(lanes),
        size_(kernel.extent(0)), tiles_(kernel.read_words<Reg>()),
        counter_(kernel.read_buffer(Type::U64)), tree_(counter_ + 1, kernel.leaves()),
        ticket_(thread.shared_arrays({Type::U64}, b_.index(shared_slots)).front()),
        by_warp_(thread.shared_arrays(kernel.leaves(), b_.index(shared_slots))),
        by_level_(thread.shared_arrays(kernel.leaves(), b_.index(shared_slots))),
        staged_(thread.shared_arrays(kernel.leaves(),
                                     b_.index(staged_slots(thread.block_size(), lanes)))) {}

  void write() {
    const Reg tile = draw_ticket();
    const Reg at = (tile * thread_.block_size() + thread_.in_block()) * lanes_;
    const Reg is_real = at < size_;
    const Strip strip = strip_at({at}, 0, lanes_, size_);
    const Vars own(kernel_.identities(lanes_));
    b_.if_(is_real, [&] { own.set(scan_lanes(kernel_, kernel_.elements(strip), strip.count)); });

    // Only a whole strip has another after it, so only its total matters.
    const Regs up_to_own = scan_warp(combiner_of(kernel_), thread_, lane_of(own.get(), lanes_ - 1),
                                     at + lanes_ <= size_);
    const Reg follows_thread =
        (thread_.in_warp() > 0) &
        (kernel_.monoids() ? b_.boolean(true) : b_.first_lanes(strip.count, lanes_) & is_real);
    const Regs in_warp = prefixed(kernel_, follows_thread,
                                  thread_.shuffle(up_to_own, thread_.in_warp() - 1), own.get());
    if (lanes_ > 1)
      store_each(staged_, b_.cast(Type::I32, thread_.in_block()) * (lanes_ + 1), in_warp);
    const Reg warp = thread_.warp_in_block();
    b_.if_(thread_.in_warp() == thread_.warp_size() - 1,
           [&] { store_each(by_warp_, warp, up_to_own); });
    thread_.barrier();
    const Vars subtree(kernel_.identities(1));
    b_.if_(warp == 0, [&] { subtree.set(scan_warp_totals(tile)); });
    look_back(tile, subtree);
    thread_.barrier();
    b_.if_(posts(tile, b_.index(2)), [&] { post_upper_levels(tile, subtree); });

    // Neighbouring threads finish neighbouring elements, so that even a filter's stores coalesce.
    const Reg follows_warp = kernel_.monoids() ? b_.boolean(true) : (tile > 0) | (warp > 0);
    const Reg tile_begin = tile * (thread_.block_size() * lanes_);
    const Regs before_warp =
        prefix_of_warp(tile, tile_begin + warp * (thread_.warp_size() * lanes_) < size_);
    const Reg first = b_.cast(Type::I32, warp * (thread_.warp_size() * lanes_) + thread_.in_warp());
    const Reg limit =
        b_.cast(Type::I32, min(size_ - tile_begin, (warp + 1) * (thread_.warp_size() * lanes_)));
    b_.for_(first, limit, like(first, thread_.warp_size()), [&](Reg k) {
      const Reg strips_before = k >> std::countr_zero(static_cast<unsigned>(lanes_));
      const Regs values = lanes_ == 1 ? in_warp : load_each(staged_, k + strips_before);
      kernel_.visit(kernel_.body().finish,
                    strip_at({tile_begin + b_.cast(Type::I64, k)}, 0, 1, size_),
                    prefixed(kernel_, follows_warp, before_warp, values));
    });
  }

private:
  Reg draw_ticket() {
    b_.if_(thread_.in_block() == 0,
           [&] { b_.store(ticket_, b_.atomic(Op::Add, counter_, b_.integer(Type::U64, 1))); });
    thread_.barrier();
    return b_.cast(Type::I64, b_.load(ticket_));
  }

  /// Replaces each warp's total by that of the tile's warps before it, and returns the tile's.
  Regs scan_warp_totals(Reg tile) {
    const Reg warp = thread_.in_warp();
    const Reg exists = warp < thread_.warps_per_block();
    const Reg end = (tile * thread_.warps_per_block() + warp + 1) * (thread_.warp_size() * lanes_);
    const Regs totals = load_each(by_warp_, min(warp, thread_.warps_per_block() - 1));
    const Regs up_to_own =
        scan_warp(combiner_of(kernel_), thread_, totals, exists & (end <= size_));
    const Regs total = thread_.shuffle(up_to_own, b_.index(thread_.warps_per_block() - 1));
    b_.if_(posts(tile, b_.index(0)), [&] { tree_.post(tile, total); });
    const Regs before = thread_.shuffle(up_to_own, warp - 1);
    thread_.sync_warp();
    b_.if_(exists, [&] { store_each(by_warp_, warp, before); });
    return total;
  }

  [[nodiscard]] int child_bits() const {
    return std::countr_zero(static_cast<unsigned>(thread_.warp_size()));
  }
  [[nodiscard]] Reg ancestor(Reg tile, Reg level) const { return tile >> level * child_bits(); }
  [[nodiscard]] Reg earlier_siblings(Reg tile, Reg level) const {
    return ancestor(tile, level) & (thread_.warp_size() - 1);
  }

  /// Whether this thread posts the tile's ancestor: the tile is its last, and some tile follows.
  Reg posts(Reg tile, Reg level) {
    const Reg ends_node = ancestor(tile + 1, level) != ancestor(tile, level);
    return (thread_.in_block() == 0) & ends_node & (tile + 1 < tiles_);
  }

  Reg box_of(Reg tile, Reg level) {
    const Var box(ancestor(tile, level));
    b_.for_(b_.index(0), level,
            [&](Reg lower) { box.set(box.get() + ancestor(tiles_ - 1, lower) + 1); });
    return box.get();
  }

  void for_each_level(Reg tile, Reg first, int step, const std::function<void(Reg)>& body) {
    const Var level(first);
    b_.while_([&] { return ancestor(tile, level.get()) > 0; },
              [&] {
                body(level.get());
                level.set(level.get() + step);
              });
  }

  void post_parent(Reg tile, Reg level, const Vars& subtree) {
    b_.if_(posts(tile, level + 1), [&] {
      subtree.set(kernel_.combine(load_each(by_level_, level), subtree.get()));
      tree_.post(box_of(tile, level + 1), subtree.get());
    });
  }

  void look_back(Reg tile, const Vars& subtree) {
    for_each_level(tile, thread_.warp_in_block(), thread_.warps_per_block(), [&](Reg level) {
      const Reg earlier = earlier_siblings(tile, level);
      const Reg is_earlier = thread_.in_warp() < earlier;
      const Vars sibling(kernel_.identities(1));
      b_.if_(is_earlier,
             [&] { sibling.set(tree_.await(box_of(tile, level) - earlier + thread_.in_warp())); });
      const Regs total = reduce_warp(kernel_, thread_, sibling.get(),
                                     kernel_.monoids() ? b_.boolean(true) : is_earlier);
      b_.if_(thread_.in_warp() == 0, [&] { store_each(by_level_, level, total); });
      // At once: if it waited for the upper levels, each group of tiles would wait for the last.
      b_.if_(level == 0, [&] { post_parent(tile, level, subtree); });
    });
  }

  void post_upper_levels(Reg tile, const Vars& subtree) {
    for_each_level(tile, b_.index(1), 1, [&](Reg level) { post_parent(tile, level, subtree); });
  }

  /// The total of all that comes before this warp, if it has elements and something does.
  Regs prefix_of_warp(Reg tile, Reg has_elements) {
    const Reg warp = thread_.warp_in_block();
    const Var has_prefix(warp > 0);
    const Vars prefix(
        b_.select(has_prefix.get(), load_each(by_warp_, warp), kernel_.identities(1)));
    for_each_level(tile, b_.index(0), 1, [&](Reg level) {
      b_.if_(has_elements & (earlier_siblings(tile, level) > 0), [&] {
        const Regs earlier = load_each(by_level_, level);
        prefix.set(b_.select(has_prefix.get(),
                             kernel_.combine(earlier, prefix.get(), has_prefix.get()), earlier));
        has_prefix.set(b_.boolean(true));
      });
    });
    return prefix.get();
  }

  KernelEmitter& kernel_;
  Thread& thread_;
  Builder& b_;
  int lanes_;
  Reg size_;
  Reg tiles_;
  Pointer counter_;
  Mailboxes tree_;
  Pointer ticket_;
  Pointers by_warp_;
  Pointers by_level_; ///< The total of the earlier siblings.
  Pointers staged_;   ///< Each warp's own scan, with a gap after each strip against bank conflicts.
};

} // namespace

void write_scan(EntryWriter& writer) {
  writer.add("scan", 2, [&](KernelEmitter& kernel, Thread& thread) {
    ScanWriter(kernel, thread, writer.lanes()).write();
  });
}

void run_scan(Launcher& launcher) {
  const Call& call = launcher.call;
  Grid grid = launcher.thread_per_strip();
  grid.shared_bytes = shared_slots * ir::bytes_of(Type::U64) +
                      (2 * shared_slots + staged_slots(grid.block_size, launcher.lanes())) *
                          call.profile.leaf_bytes;
  std::int64_t nodes = 1;
  for (std::int64_t level = grid.blocks; level > 1;
       level = divide_up(level, launcher.gpu.geometry().warp_size))
    nodes += level;
  const std::int64_t words = 1 + nodes * Mailboxes::words_each(call.kernel.leaves());
  append_words(call.words, grid.blocks);
  launcher.gpu.clear(launcher.add_buffer(Type::U64, words), ir::bytes_for(Type::U64, words));
  launcher.run(0, grid);
}

} // namespace weft::ptx
