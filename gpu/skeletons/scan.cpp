// Scan. Each warp scans its part of a tile into shared memory, in rounds of a strip for each
// thread. It then learns the total of all before it (tile_prefix.hpp), and finishes with
// neighbouring threads on neighbouring pieces, so that stores are wide and coalesce.
//
// Tiles are large: while a block looks back it moves nothing, so what the blocks hold between them
// must keep the memory busy for that long.
#include "gpu/skeletons/staging.hpp"
#include "gpu/skeletons/tile_prefix.hpp"
#include "gpu/skeletons/warp.hpp"
#include "jit/skeleton/reduce.hpp"

namespace weft::gpu {

using namespace jit;

namespace {

class ScanWriter {
public:
  ScanWriter(KernelEmitter& kernel, Thread& thread, TilePrefix& tile, int lanes)
      : kernel_(kernel), thread_(thread), b_(kernel.builder()), lanes_(lanes), tile_(tile),
        first_(tile_.warp_first()), limit_(tile_.warp_limit()),
        in_warp_(b_.cast(Type::I32, thread.in_warp())),
        staged_(thread, kernel.leaves(), tile_.tile_size(), lanes) {}

  void write() {
    // With one lane there is one round, and the element stays in its thread.
    const Vars own(kernel_.identities(lanes_));
    const Vars total(kernel_.identities(1));
    b_.for_(first_, limit_, like(first_, thread_.warp_size() * lanes_), [&](Reg round) {
      own.set(scan_round(round, total.get()));
      if (lanes_ > 1) staged_.store(round + in_warp_ * lanes_, own.get());
      total.set(thread_.shuffle(lane_of(own.get(), lanes_ - 1), b_.index(thread_.warp_size() - 1)));
    });

    tile_.exchange(total.get(), [&](const Regs& before) { finish(before, own.get()); });
  }

private:
  void finish(const Regs& before, const Regs& own) {
    const Reg follows = (tile_.tile_begin() > 0) | (first_ > 0);
    const int piece = staged_.piece();
    b_.for_(first_ + in_warp_ * piece, limit_, like(first_, thread_.warp_size() * piece),
            [&](Reg at) {
              const Strip strip = strip_in_tile(at, piece);
              const Regs values = lanes_ > 1 ? staged_.load(at, piece) : own;
              kernel_.visit(kernel_.body<compiler::Scan>().finish, strip,
                            after(before, follows, strip, values));
            });
  }

  Strip strip_in_tile(Reg at, int lanes) {
    const Reg count = lanes == 1 ? like(at, 1) : min(limit_ - at, lanes);
    return {{tile_.tile_begin() + b_.cast(Type::I64, at)}, 0, lanes, count};
  }

  /// A strip's values after `prefix`, which with a monoid always exists.
  Regs after(const Regs& prefix, Reg exists, const Strip& strip, const Regs& values) {
    const Reg mask =
        kernel_.monoids() ? b_.boolean(true) : exists & b_.first_lanes(strip.count, strip.lanes);
    return prefixed(kernel_, mask, prefix, values);
  }

  /// The thread's strip, scanned from the start of the warp's part.
  Regs scan_round(Reg round, const Regs& earlier_rounds) {
    const Reg at = round + in_warp_ * lanes_;
    const Reg is_real = at < limit_;
    const Strip strip = strip_in_tile(at, lanes_);
    const Vars own(kernel_.identities(lanes_));
    b_.if_(is_real, [&] { own.set(scan_lanes(kernel_, kernel_.elements(strip), strip.count)); });

    // Only a whole strip has another after it, so only its total matters.
    const Reg is_whole = kernel_.monoids() ? b_.boolean(true) : at + lanes_ <= limit_;
    const Reg is_later = kernel_.monoids() ? b_.boolean(true) : round > first_;
    const Regs up_to_own = prefixed(
        kernel_, is_later & is_whole, earlier_rounds,
        scan_warp(combiner_of(kernel_), thread_, lane_of(own.get(), lanes_ - 1), is_whole));
    const Regs before =
        b_.select(in_warp_ > 0, thread_.shuffle(up_to_own, in_warp_ - 1), earlier_rounds);
    return after(before, is_real & (at > first_), strip, own.get());
  }

  KernelEmitter& kernel_;
  Thread& thread_;
  Builder& b_;
  int lanes_;
  TilePrefix& tile_;
  Reg first_;
  Reg limit_;
  Reg in_warp_;
  Staging staged_;
};

} // namespace

void write_scan(EntryWriter& writer) {
  write_in_tiles(writer, "scan", 0, [&](KernelEmitter& kernel, Thread& thread, TilePrefix& tile) {
    ScanWriter(kernel, thread, tile, writer.lanes()).write();
  });
}

void run_scan(Launcher& launcher) { run_in_tiles(launcher, {}); }

} // namespace weft::gpu
