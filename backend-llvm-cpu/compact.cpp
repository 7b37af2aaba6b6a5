// Compact, in one pass over memory. Workers take tiles in order. Each gathers what its tile keeps
// into a buffer that stays in its cache, learns how many the tiles before kept, and copies it out.
//
// No branch depends on the data: every element is written, and the cursor moves on if it is kept.
#include "backend-llvm-cpu/look_back.hpp"

namespace weft::cpu {

using namespace jit;

namespace {

/// A vector of slack at each end of a worker's buffer.
template <class Word>
Word room_for(Word tile_size, int lanes) {
  return tile_size + 2 * lanes;
}

class CompactWriter {
public:
  CompactWriter(KernelEmitter& kernel, int lanes, bool streams)
      : kernel_(kernel), b_(kernel.builder()), lanes_(lanes), streams_(streams),
        size_(kernel.extent(0)), look_back_(kernel), targets_(kernel.targets()),
        count_(targets_.back()) {
    targets_.pop_back();
    for (const Pointer& target : targets_) buffers_.push_back(kernel.read_buffer(target.element));
  }

  void write(Task task) {
    const Reg tile_size = look_back_.tile_size();
    for (Pointer& buffer : buffers_)
      buffer = buffer + (task.worker * room_for(min(tile_size, size_), lanes_) + lanes_);
    b_.for_(task.begin, task.end, [&](Reg tile) {
      const Reg end = min((tile + 1) * tile_size, size_);
      const Reg kept = gather_kept(tile * tile_size, end);
      const Reg first = look_back_.exchange(tile, {kept}).front();
      copy_out(first, first + kept);
      b_.if_(end == size_, [&] { b_.store(count_, first + kept); });
    });
  }

private:
  Reg gather_kept(Reg begin, Reg end) {
    const Var cursor(b_.index(0));
    b_.for_(begin, end, b_.index(lanes_), [&](Reg at) {
      const Regs results = kernel_.results(strip_at({at}, 0, lanes_, end));
      const Reg keeps = b_.cast(Type::I64, b_.mask_bits(results.front()));
      for (int k = 0; k != lanes_; ++k) {
        for (std::size_t leaf = 0; leaf != buffers_.size(); ++leaf)
          b_.store(buffers_[leaf] + cursor.get(), b_.lane(results[1 + leaf], b_.index(k)));
        cursor.set(cursor.get() + (keeps >> k & 1));
      }
    });
    return cursor.get();
  }

  /// In vectors that are aligned in the result.
  void copy_out(Reg first, Reg limit) {
    b_.for_(first & -lanes_, limit, b_.index(lanes_), [&](Reg at) {
      const Regs values = load_each(buffers_, at - first, lanes_);
      const auto store_some = [&] {
        const Reg mask = b_.first_lanes(min(limit - at, lanes_), lanes_) &
                         !b_.first_lanes(max(first - at, 0), lanes_);
        for (std::size_t leaf = 0; leaf != values.size(); ++leaf)
          b_.store_masked(targets_[leaf] + at, values[leaf], mask);
      };
      const Access whole{.alignment = lanes_, .is_streaming = streams_};
      b_.if_((at >= first) & (at + lanes_ <= limit),
             [&] { store_each(targets_, at, values, whole); }, store_some, Builder::Odds::Likely);
    });
  }

  KernelEmitter& kernel_;
  Builder& b_;
  int lanes_;
  bool streams_;
  Reg size_;
  LookBack look_back_;
  Pointers targets_;
  Pointer count_;
  Pointers buffers_;
};

} // namespace

void write_compact(EntryWriter& writer) {
  writer.add("compact", [&](KernelEmitter& kernel, Task task) {
    CompactWriter(kernel, writer.lanes(), writer.strategy() == Strategy::Streaming).write(task);
  });
}

void run_compact(Launcher& launcher) {
  const Call& call = launcher.call;
  const std::int64_t tile_size = scan_tile(call.profile);
  const Division tiles = LookBack::prepare(launcher, tile_size);
  launcher.add_kept_buffers(call.kernel,
                            tiles.workers *
                                room_for(std::min(tile_size, call.sizes.first), launcher.lanes()));
  launcher.run(0, tiles);
}

} // namespace weft::cpu
