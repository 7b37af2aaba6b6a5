// Scan, in one pass with look-back (after Merrill and Garland). A block draws its tile's number
// from a counter, so every tile before it has started. Each thread scans a strip, each warp its
// threads, and the first warp the block.
//
// That warp then looks back through a tree of totals with a warp's width of children to a node.
// At each level it adds up the earlier siblings, one to a thread, and the last child posts its
// parent's total. Unlike a chain of prefixes, this brackets alike on every run, and pairwise.
#include <bit>

#include "backend-ptx/skeletons.hpp"
#include "backend-ptx/warp.hpp"
#include "jit/mailboxes.hpp"
#include "jit/reduce.hpp"

namespace weft::ptx {

using namespace jit;

namespace {

/// For each shared array; the most warps that a block has.
constexpr std::int64_t shared_slots = 32;

class ScanWriter {
public:
  ScanWriter(KernelEmitter& kernel, Thread& thread, int lanes)
      : kernel_(kernel), thread_(thread), b_(kernel.builder()), lanes_(lanes),
        size_(kernel.extent(0)), tiles_(kernel.read_words<Reg>()),
        counter_(kernel.read_buffer(Type::U64)), tree_(counter_ + 1, kernel.leaves()),
        ticket_(thread.shared_arrays({Type::U64}, b_.index(shared_slots)).front()),
        by_warp_(thread.shared_arrays(kernel.leaves(), b_.index(shared_slots))) {}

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
    const Regs in_warp = thread_.shuffle(up_to_own, thread_.in_warp() - 1);
    const Reg warp = thread_.warp_in_block();
    b_.if_(thread_.in_warp() == thread_.warp_size() - 1,
           [&] { store_each(by_warp_, warp, up_to_own); });
    thread_.barrier();
    b_.if_(warp == 0, [&] { find_prefixes_of_warps(tile); });
    thread_.barrier();

    b_.if_(is_real, [&] {
      const Reg follows_warp = (tile > 0) | (warp > 0);
      const Reg follows_thread = thread_.in_warp() > 0;
      const Regs before_warp = load_each(by_warp_, warp);
      const Regs before = b_.select(
          follows_thread, prefixed(kernel_, follows_warp & follows_thread, before_warp, in_warp),
          before_warp);
      const Reg has_before =
          kernel_.monoids() ? b_.boolean(true)
                            : (follows_warp | follows_thread) & b_.first_lanes(strip.count, lanes_);
      kernel_.visit(kernel_.body().finish, strip, prefixed(kernel_, has_before, before, own.get()));
    });
  }

private:
  Reg draw_ticket() {
    b_.if_(thread_.in_block() == 0,
           [&] { b_.store(ticket_, b_.atomic(Op::Add, counter_, b_.integer(Type::U64, 1))); });
    thread_.barrier();
    return b_.cast(Type::I64, b_.load(ticket_));
  }

  /// Replaces each warp's total by the total of all that comes before the warp.
  void find_prefixes_of_warps(Reg tile) {
    const Reg warp = thread_.in_warp();
    const Reg exists = warp < thread_.warps_per_block();
    const Reg begin = (tile * thread_.warps_per_block() + warp) * (thread_.warp_size() * lanes_);
    const Reg is_whole = exists & (begin + thread_.warp_size() * lanes_ <= size_);
    const Regs totals = load_each(by_warp_, min(warp, thread_.warps_per_block() - 1));
    const Regs up_to_own = scan_warp(combiner_of(kernel_), thread_, totals, is_whole);
    const Regs in_tile = thread_.shuffle(up_to_own, warp - 1);
    const Regs total = thread_.shuffle(up_to_own, b_.index(thread_.warps_per_block() - 1));
    const Regs before_tile = thread_.shuffle(look_back(tile, total), b_.index(0));
    thread_.sync_warp();
    b_.if_(exists & (begin < size_), [&] {
      store_each(by_warp_, warp,
                 b_.select(warp > 0,
                           prefixed(kernel_, (tile > 0) & (warp > 0), before_tile, in_tile),
                           before_tile));
    });
  }

  /// In the warp's first thread, the total of the tiles before `tile`.
  Regs look_back(Reg tile, const Regs& total) {
    const int last_child = thread_.warp_size() - 1;
    const int child_bits = std::bit_width(static_cast<unsigned>(last_child));
    const Reg leads = thread_.in_warp() == 0;
    const Var posts(leads & (tile + 1 < tiles_));
    b_.if_(posts.get(), [&] { tree_.post(tile, total); });

    const Vars subtree(total);
    const Vars prefix(kernel_.identities(1));
    const Var has_prefix(b_.boolean(false));
    const Var node(tile);
    const Var level_begin(b_.index(0));
    const Var level_size(tiles_);
    const auto climb = [&] {
      const Reg earlier = node.get() & last_child;
      const Reg is_earlier = thread_.in_warp() < earlier;
      const Vars sibling(kernel_.identities(1));
      b_.if_(is_earlier, [&] {
        sibling.set(tree_.await(level_begin.get() + node.get() - earlier + thread_.in_warp()));
      });
      const Regs siblings = reduce_warp(kernel_, thread_, sibling.get(),
                                        kernel_.monoids() ? b_.boolean(true) : is_earlier);

      node.set(node.get() >> child_bits);
      level_begin.set(level_begin.get() + level_size.get());
      level_size.set((level_size.get() + last_child) >> child_bits);
      posts.set(posts.get() & (earlier == last_child));
      b_.if_(posts.get(), [&] {
        subtree.set(kernel_.combine(siblings, subtree.get()));
        tree_.post(level_begin.get() + node.get(), subtree.get());
      });
      b_.if_(leads & (earlier > 0), [&] {
        prefix.set(b_.select(has_prefix.get(),
                             kernel_.combine(siblings, prefix.get(), has_prefix.get()), siblings));
        has_prefix.set(b_.boolean(true));
      });
    };
    b_.while_([&] { return node.get() > 0; }, climb);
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
  grid.shared_bytes = shared_slots * (ir::bytes_of(Type::U64) + call.profile.leaf_bytes);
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
