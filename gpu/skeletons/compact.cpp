// Compact. Each warp gathers what its part of a tile keeps into shared memory, in rounds of a strip
// for each thread. It then learns how many were kept before it (tile_prefix.hpp), and copies them
// out as one contiguous run.
#include "gpu/skeletons/tile_prefix.hpp"
#include "gpu/skeletons/warp.hpp"
#include "jit/skeleton/reduce.hpp"

namespace weft::gpu {

using namespace jit;

namespace {

class CompactWriter {
public:
  CompactWriter(KernelEmitter& kernel, Thread& thread, TilePrefix& tile, int lanes)
      : kernel_(kernel), thread_(thread), b_(kernel.builder()), lanes_(lanes),
        room_(kernel.read_words<Reg>()), tile_(tile), first_(tile_.warp_first()),
        limit_(tile_.warp_limit()), in_warp_(b_.cast(Type::I32, thread.in_warp())),
        targets_(kernel.targets()), count_(targets_.back()) {
    targets_.pop_back();
    for (const Pointer& target : targets_) types_.push_back(target.element);
    staged_ = thread.shared_arrays(types_, tile_.tile_size());
  }

  void write() {
    // With one lane there is one round, and the element stays in its thread.
    const Var kept(like(first_, 0));
    const Vars own(nothing());
    const Var own_place(kept.get());
    b_.for_(first_, limit_, like(first_, thread_.warp_size() * lanes_), [&](Reg round) {
      own.set(results_at(round + in_warp_ * lanes_));
      const Reg count = count_lanes(own.get().front());
      const Reg up_to_own = kept.get() + sum_up_to_own(thread_, count);
      own_place.set(up_to_own - count);
      if (lanes_ > 1) store_kept(staged_, first_ + own_place.get(), own.get());
      kept.set(thread_.shuffle({up_to_own}, b_.index(thread_.warp_size() - 1)).front());
    });

    tile_.exchange({wide(kept.get())}, [&](const Regs& before) {
      copy_out(before.front(), kept.get(), own_place.get(), own.get());
    });
  }

private:
  void copy_out(Reg before, Reg kept, Reg own_place, const Regs& own) {
    const Reg total = wide(kept);
    for (Pointer& target : targets_) target = target + before;
    b_.if_(before + total <= room_, [&] {
      if (lanes_ == 1) {
        store_kept(targets_, own_place, own);
      } else {
        b_.for_(in_warp_, kept, like(first_, thread_.warp_size()),
                [&](Reg k) { store_each(targets_, k, load_each(staged_, first_ + k)); });
      }
    });
    const Reg has_last =
        tile_.tile_begin() + b_.cast(Type::I64, limit_) == kernel_.extents<LineExtents>().size;
    b_.if_(has_last & (first_ < limit_) & (in_warp_ == 0),
           [&] { b_.store(count_, before + total); });
  }

  Regs nothing() {
    Types results = types_;
    results.insert(results.begin(), Type::Bool);
    return zeros(b_, results, lanes_);
  }

  Regs results_at(Reg at) {
    const Vars results(nothing());
    b_.if_(at < limit_, [&] {
      const Reg count = lanes_ == 1 ? like(at, 1) : min(limit_ - at, lanes_);
      results.set(kernel_.kept_and_results(
          {{tile_.tile_begin() + b_.cast(Type::I64, at)}, 0, lanes_, count}));
    });
    return results.get();
  }

  Reg count_lanes(Reg keeps) {
    Reg count = b_.integer(Type::I32, 0);
    for (int k = 0; k != lanes_; ++k)
      count = count + b_.cast(Type::I32, b_.lane(keeps, b_.index(k)));
    return count;
  }

  void store_kept(const Pointers& to, Reg place, const Regs& results) {
    for (int k = 0; k != lanes_; ++k) {
      const Regs lane = lane_of(results, k);
      b_.if_(lane.front(), [&] { store_each(to, place, {lane.begin() + 1, lane.end()}); });
      place = place + b_.cast(Type::I32, lane.front());
    }
  }

  KernelEmitter& kernel_;
  Thread& thread_;
  Builder& b_;
  int lanes_;
  Reg room_;
  TilePrefix& tile_;
  Reg first_;
  Reg limit_;
  Reg in_warp_;
  Pointers targets_;
  Pointer count_;
  Types types_;
  Pointers staged_;
};

} // namespace

void write_compact(EntryWriter& writer) {
  write_in_tiles(writer, "compact", 1,
                 [&](KernelEmitter& kernel, Thread& thread, TilePrefix& tile) {
                   CompactWriter(kernel, thread, tile, writer.lanes()).write();
                 });
}

void run_compact(Launcher& launcher) {
  run_in_tiles(launcher, {static_cast<Bits>(launcher.call.room)});
}

} // namespace weft::gpu
