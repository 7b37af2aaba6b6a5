// Scan, in one pass over memory. Workers take tiles in order. Each scans its tile into a buffer
// that stays in its cache, learns the total of the tiles before, and finishes from the buffer.
//
// The tiles' totals form a Fenwick tree: tile t posts the total of the 2^k tiles that end with it,
// for the greatest 2^k that divides t + 1, and a prefix is the sum of a few such nodes. A tile
// waits only for totals, never for another's prefix, and the bracketing is the same on every run.
#include <cstring>

#include "backend-llvm-cpu/skeletons.hpp"
#include "jit/mailboxes.hpp"
#include "jit/reduce.hpp"

namespace weft::cpu {

using namespace jit;

namespace {

/// After this many looks, the thread that is awaited has probably lost its core.
constexpr std::int64_t patient_spins = 4096;

class ScanWriter {
public:
  ScanWriter(KernelEmitter& kernel, int lanes)
      : kernel_(kernel), b_(kernel.builder()), lanes_(lanes), size_(kernel.extent(0)),
        tile_size_(kernel.read_words<Reg>()), tree_(kernel.read_buffer(Type::U64), kernel.leaves()),
        buffers_(kernel.read_leaf_buffers()) {}

  void write(Task task) {
    b_.for_(task.begin, task.end, [&](Reg tile) {
      const Reg begin = tile * tile_size_;
      const Reg end = min(begin + tile_size_, size_);
      const Reg to_buffer = task.worker * min(tile_size_, size_ + lanes_) - begin;
      const Regs total = scan_runs(begin, end, to_buffer);
      b_.if_(end < size_, [&] { post_node(tile, total); });
      finish_runs(begin, end, to_buffer, tile > 0, prefix_of(tile));
    });
  }

private:
  void for_each_run(Reg begin, Reg end, const std::function<void(Reg, Reg)>& body) {
    b_.for_(begin, end, b_.index(scan_run),
            [&](Reg first) { body(first, min(first + scan_run, end)); });
  }

  /// Leaves each run's own scan in the buffer, and returns the tile's total.
  Regs scan_runs(Reg begin, Reg end, Reg to_buffer) {
    const Accumulator total(kernel_, 1);
    for_each_run(begin, end, [&](Reg first, Reg limit) {
      const Vars carry(kernel_.identities(1));
      b_.for_(first, limit, b_.index(lanes_), [&](Reg at) {
        const Strip strip = strip_at({at}, 0, lanes_, limit);
        const Regs own = scan_lanes(kernel_, kernel_.elements(strip), strip.count);
        const Reg has_carry =
            kernel_.monoids() ? b_.boolean(true) : (at > first) & real_lanes(strip);
        const Regs scanned = prefixed(kernel_, has_carry, carry.get(), own);
        store_each(buffers_, to_buffer + at, scanned);
        carry.set(lane_of(scanned, lanes_ - 1));
      });
      total.add(load_each(buffers_, to_buffer + limit - 1), b_.boolean(true));
    });
    return total.total();
  }

  void finish_runs(Reg begin, Reg end, Reg to_buffer, Reg has_prefix, const Regs& prefix) {
    const Accumulator earlier_runs(kernel_, 1);
    for_each_run(begin, end, [&](Reg first, Reg limit) {
      const Reg is_later = first > begin;
      const Regs base = b_.select(
          is_later, prefixed(kernel_, has_prefix & is_later, prefix, earlier_runs.total()), prefix);
      b_.for_(first, limit, b_.index(lanes_), [&](Reg at) {
        const Strip strip = strip_at({at}, 0, lanes_, limit);
        const Reg has_base =
            kernel_.monoids() ? b_.boolean(true) : (has_prefix | is_later) & real_lanes(strip);
        kernel_.visit(
            kernel_.body().finish, strip,
            prefixed(kernel_, has_base, base, load_each(buffers_, to_buffer + at, lanes_)));
      });
      earlier_runs.add(load_each(buffers_, to_buffer + limit - 1), b_.boolean(true));
    });
  }

  Reg real_lanes(const Strip& strip) { return b_.first_lanes(strip.count, lanes_); }

  Regs await_node(Reg tile) {
    const Var spins(b_.index(0));
    return tree_.await(tile, [&] {
      spins.set(spins.get() + 1);
      b_.if_(spins.get() > patient_spins,
             [&] { b_.call("sched_yield", Type::I32, {}, Builder::Effects::Any); });
    });
  }

  void post_node(Reg tile, const Regs& total) {
    const Vars node(total);
    b_.for_(b_.index(0), b_.apply(Op::TrailingZeros, {tile + 1}), [&](Reg level) {
      node.set(kernel_.combine(await_node(tile - (b_.index(1) << level)), node.get()));
    });
    tree_.post(tile, node.get());
  }

  Regs prefix_of(Reg tile) {
    const Vars prefix(kernel_.identities(1));
    const Var remaining(tile);
    b_.while_([&] { return remaining.get() > 0; },
              [&] {
                const Reg count = remaining.get();
                const Regs node = await_node(count - 1);
                prefix.set(b_.select(count == tile, node,
                                     kernel_.combine(node, prefix.get(), count != tile)));
                remaining.set(count & (count - 1));
              });
    return prefix.get();
  }

  KernelEmitter& kernel_;
  Builder& b_;
  int lanes_;
  Reg size_;
  Reg tile_size_;
  Mailboxes tree_;
  Pointers buffers_;
};

} // namespace

void write_scan(EntryWriter& writer) {
  writer.add("scan", [&](KernelEmitter& kernel, Task task) {
    ScanWriter(kernel, writer.lanes()).write(task);
  });
}

void run_scan(Launcher& launcher) {
  const Call& call = launcher.call;
  const std::int64_t tile_size = scan_tile(call.profile);
  Division tiles = divide(divide_up(call.sizes.first, tile_size), 2 * tile_size * call.profile.cost,
                          1, launcher.machine);
  tiles.grain = 1;
  const std::int64_t tree_words = (tiles.items - 1) * Mailboxes::words_each(call.kernel.leaves());
  append_words(call.words, tile_size);
  if (void* tree = launcher.add_buffer(Type::U64, tree_words))
    std::memset(tree, 0, ir::bytes_for(Type::U64, tree_words));
  launcher.add_leaf_buffers(
      call.kernel, tiles.workers * std::min(tile_size, call.sizes.first + launcher.lanes()));
  launcher.run(0, tiles);
}

} // namespace weft::cpu
