// Permute: each thread computes a strip of targets and values, and applies them atomically.
//
// When the bins fit in shared memory, only as many blocks run as the device holds at once. Each
// strides over the input, updating its own bins, and adds them to the result at the end. Bins are
// copied for the threads of a warp, so that a skewed input is no slower than an even one. Without
// monoids, each copy has a lock, which also says whether the copy holds anything yet.
//
// Where a lock could hang, elements that need one are stored instead, a slab at a time, and linked
// into a queue that their bin picks. A second launch gives each queue to one thread.
//
// jit/skeleton/wide_totals.hpp keeps sums of floats accurate; copies in shared memory spill.
#include "gpu/skeletons/skeletons.hpp"
#include "jit/skeleton/reduce.hpp"
#include "jit/skeleton/update.hpp"
#include "jit/skeleton/wide_totals.hpp"

namespace weft::gpu {

using namespace jit;

namespace {

enum Entries : std::uint8_t { UpdateEntry, ClearEntry, SettleEntry, SampleEntry };

/// The state of a copy's lock once the copy has a value.
constexpr int is_filled = 2;

void for_each_element(KernelEmitter& kernel, Reg at, int lanes,
                      const std::function<void(Reg, const Regs&)>& update) {
  Builder& b = kernel.builder();
  const Strip strip = strip_at({at}, 0, lanes, kernel.extents<BinExtents>().size);
  kernel.visit(kernel.element(), strip, {}, [&](const StripResults& visited) {
    const Reg keep = b.splat(visited.kept, lanes);
    Regs parts = visited.values;
    parts.insert(parts.begin(), visited.target);
    parts = b.splat(parts, lanes);
    b.for_each_lane(keep, parts, true,
                    [&](const Regs& lane) { update(lane[0], Regs(lane.begin() + 1, lane.end())); });
  });
}

Types types_of(const Pointers& buffers) {
  Types types;
  for (const Pointer& buffer : buffers) types.push_back(buffer.element);
  return types;
}

class SharedWriter {
public:
  SharedWriter(KernelEmitter& kernel, Thread& thread, UpdateKind kind)
      : kernel_(kernel), thread_(thread), b_(kernel.builder()), kind_(kind), totals_(kernel),
        global_locks_(kernel.read_buffer(Type::U32)), shape_(kernel.read_words<SharedBins<Reg>>()),
        bins_(thread.shared_arrays(types_of(kernel.targets()), shape_.slots)),
        locks_(thread.shared_arrays({Type::U32}, shape_.slots).front()),
        last_copy_((b_.index(1) << shape_.copy_bits) - 1) {}

  void write(int lanes) {
    for_each_of(shape_.slots, [&](Reg slot) { clear(slot); });
    thread_.barrier();
    // Narrow arithmetic, as this is the innermost loop and shared addresses have 32 bits.
    const Reg own_copy = b_.cast(Type::I32, thread_.in_warp() & last_copy_);
    const Reg copies = b_.cast(Type::I32, last_copy_ + 1);
    const SpillDice dice(thread_.in_grid());
    const Reg step = shape_.blocks * (std::int64_t{thread_.block_size()} * lanes);
    b_.for_(thread_.in_grid() * lanes, kernel_.extents<BinExtents>().size, step, [&](Reg at) {
      for_each_element(kernel_, at, lanes, [&](Reg bin, const Regs& values) {
        const Reg slot = b_.cast(Type::I32, bin) * copies + own_copy;
        update(slot, values);
        b_.if_(totals_.slots() != 0, [&] {
          b_.if_(
              dice.roll() == 0, [&] { totals_.spill(bin, bins_, slot); }, {},
              Builder::Odds::Unlikely);
        });
      });
    });
    thread_.barrier();
    for_each_of(kernel_.extents<BinExtents>().bins, [&](Reg bin) { merge(bin); });
  }

private:
  void for_each_of(Reg count, const std::function<void(Reg)>& body) {
    b_.for_(thread_.in_block(), count, b_.index(thread_.block_size()), body);
  }

  void clear(Reg slot) {
    if (kernel_.monoids()) {
      const Regs identities = kernel_.identities(1);
      for (std::size_t leaf = 0; leaf != bins_.size(); ++leaf)
        b_.store(bins_[leaf] + slot, b_.cast(bins_[leaf].element, identities[leaf]));
    } else {
      b_.store(locks_ + slot, b_.integer(Type::U32, 0));
    }
  }

  void update(Reg slot, const Regs& values) {
    if (kernel_.monoids()) {
      update_shared(kernel_, kind_, bins_, slot, values, locks_);
      return;
    }
    with_lock(locks_ + slot, [&](Reg state) {
      const AccessMode shared{.is_atomic = true};
      const Vars updated(values);
      b_.if_(state == is_filled,
             [&] { updated.set(kernel_.combine(values, load_each(bins_, slot, 1, shared))); });
      store_each(bins_, slot, updated.get(), shared);
      return like(state, is_filled);
    });
  }

  void merge(Reg bin) {
    const Accumulator total(kernel_, 1);
    const Var has_any(b_.boolean(false));
    b_.for_(b_.index(0), last_copy_ + 1, [&](Reg k) {
      // Each thread starts at another copy, so that they use different banks.
      const Reg slot = (bin << shape_.copy_bits) + ((bin + k) & last_copy_);
      const Regs values = kernel_.widened(load_each(bins_, slot));
      b_.if_(holds_something(slot, values), [&] {
        total.add(values, b_.boolean(true));
        has_any.set(b_.boolean(true));
      });
    });
    b_.if_(has_any.get(), [&] {
      totals_.at_bin(bin, [&](const Pointers& bins, Reg at) {
        update_shared(kernel_, kind_, bins, at, total.total(), global_locks_);
      });
    });
  }

  Reg holds_something(Reg slot, const Regs& values) {
    if (!kernel_.monoids()) return b_.load(locks_ + slot) == is_filled;
    const Regs identities = kernel_.identities(1);
    Reg differs = b_.boolean(false);
    for (std::size_t leaf = 0; leaf != values.size(); ++leaf)
      differs = differs | (b_.bits_of(values[leaf]) != b_.bits_of(identities[leaf]));
    return differs;
  }

  KernelEmitter& kernel_;
  Thread& thread_;
  Builder& b_;
  UpdateKind kind_;
  WideTotals totals_;
  Pointer global_locks_;
  SharedBins<Reg> shape_;
  Pointers bins_;
  Pointer locks_;
  Reg last_copy_;
};

void update_globally(KernelEmitter& kernel, const Thread& thread, UpdateKind kind, int lanes) {
  WideTotals totals(kernel);
  const Pointer locks = kernel.read_buffer(Type::U32);
  const Reg first = thread.in_grid() * lanes;
  kernel.builder().if_(first < kernel.extents<BinExtents>().size, [&] {
    for_each_element(kernel, first, lanes, [&](Reg bin, const Regs& values) {
      totals.at_bin(bin, [&](const Pointers& bins, Reg at) {
        update_shared(kernel, kind, bins, at, values, locks);
      });
    });
  });
}

template <class Word>
struct Slab {
  Word first;
  Word count;
  Word queues; ///< A power of two.
};

/// A link is an element's number in the slab and 1, or 0 for none.
class QueueWriter {
public:
  QueueWriter(KernelEmitter& kernel, const Thread& thread)
      : kernel_(kernel), b_(kernel.builder()), own_(thread.in_grid()),
        heads_(kernel.read_buffer(Type::U32)), links_(kernel.read_buffer(Type::U32)),
        bins_(kernel.read_buffer(Type::I64)), values_(kernel.read_leaf_buffers()),
        slab_(kernel.read_words<Slab<Reg>>()) {}

  void fill() {
    b_.if_(own_ < slab_.count, [&] {
      for_each_element(kernel_, slab_.first + own_, 1, [&](Reg bin, const Regs& values) {
        b_.store(bins_ + own_, bin);
        store_each(values_, own_, values);
        b_.store(links_ + own_,
                 b_.exchange(heads_ + (bin & (slab_.queues - 1)), b_.cast(Type::U32, own_ + 1)));
      });
    });
  }

  void empty() {
    b_.if_(own_ < slab_.queues, [&] {
      const Var link(b_.load(heads_ + own_));
      b_.store(heads_ + own_, b_.integer(Type::U32, 0));
      b_.while_([&] { return link.get() != 0; },
                [&] {
                  const Reg element = wide(link.get()) - 1;
                  const Reg bin = b_.load(bins_ + element);
                  const Pointers targets = kernel_.targets();
                  store_each(targets, bin,
                             kernel_.combine(load_each(values_, element), load_each(targets, bin)));
                  link.set(b_.load(links_ + element));
                });
    });
  }

private:
  KernelEmitter& kernel_;
  Builder& b_;
  Reg own_;
  Pointer heads_;
  Pointer links_;
  Pointer bins_;
  Pointers values_;
  Slab<Reg> slab_;
};

} // namespace

void write_queued_permute(EntryWriter& writer) {
  const std::size_t words = 3 + writer.kernel().leaves.size() + word_count<Slab>;
  writer.add("fill_queues", words,
             [](KernelEmitter& kernel, Thread& thread) { QueueWriter(kernel, thread).fill(); });
  writer.add("empty_queues", words,
             [](KernelEmitter& kernel, Thread& thread) { QueueWriter(kernel, thread).empty(); });
}

void run_queued_permute(Launcher& launcher) {
  const Call& call = launcher.call;
  const Geometry& geometry = launcher.gpu.geometry();
  const auto [size, bins] = std::get<BinSizes>(call.sizes);
  const std::int64_t longest =
      std::min(size, 64 * geometry.resident_blocks() * geometry.block_size);
  const std::int64_t queues = std::int64_t{1} << bits_to_hold(std::min(longest, bins));
  launcher.clear(launcher.add_buffer(Type::U32, queues), ir::bytes_for(Type::U32, queues));
  launcher.add_buffer(Type::U32, longest);
  launcher.add_buffer(Type::I64, longest);
  launcher.add_leaf_buffers(call.kernel, longest);
  for (std::int64_t first = 0; first < size; first += longest) {
    const Slab<std::int64_t> slab{first, std::min(longest, size - first), queues};
    with_words(call.words, slab, [&] {
      launcher.run(0, launcher.thread_per_strip(slab.count));
      launcher.run(1, launcher.thread_per_strip(queues));
    });
  }
}

void write_permute(EntryWriter& writer) {
  const UpdateKind kind = update_kind(writer.kernel());
  const bool is_shared = writer.strategy() == Strategy::PermuteShared;
  const std::size_t words =
      totals_word_count(writer.kernel()) + 1 + (is_shared ? word_count<SharedBins> : 0);
  writer.add("permute", words, [&](KernelEmitter& kernel, Thread& thread) {
    if (is_shared) {
      SharedWriter(kernel, thread, kind).write(writer.lanes());
    } else {
      update_globally(kernel, thread, kind, writer.lanes());
    }
  });
  if (!traits_of(writer.kernel()).has_wide_sums) return;
  const auto add_pass = [&](const char* name, auto pass, auto count) {
    writer.add(name, words, [&](KernelEmitter& kernel, Thread& thread) {
      WideTotals totals(kernel);
      const Reg item = thread.in_grid();
      kernel.builder().if_(item < (totals.*count)(), [&] { (totals.*pass)(item); });
    });
  };
  add_pass("permute_clear", &WideTotals::clear, &WideTotals::slots);
  add_pass("permute_settle", &WideTotals::settle, &WideTotals::slots);
  if (!is_shared) add_pass("permute_sample", &WideTotals::sample, &WideTotals::samples);
}

void run_permute(Launcher& launcher) {
  const Call& call = launcher.call;
  const auto sizes = std::get<BinSizes>(call.sizes);
  const Geometry& geometry = launcher.gpu.geometry();
  const bool is_shared = launcher.strategy() == Strategy::PermuteShared;
  const auto shape = shape_shared_bins(call.traits, sizes, launcher.lanes(), geometry);
  TotalsShape<std::int64_t> totals{};
  if (call.traits.has_wide_sums) {
    totals = shape_wide_totals(sizes, launcher.strategy(), shape);
    prepare_totals(launcher, call, totals);
  }
  const bool needs_locks = call.traits.update == UpdateKind::Locked;
  if (void* locks = launcher.add_buffer(Type::U32, needs_locks ? lock_count : 0))
    launcher.clear(locks, ir::bytes_for(Type::U32, lock_count));
  const int block_size = choose_block_size(launcher.strategy(), geometry);
  Grid grid = launcher.thread_per_strip(sizes.size);
  if (is_shared) {
    append_words(call.words, shape);
    grid = {shape.blocks, block_size, shape.slots * shared_bin_bytes(call.traits)};
  }

  const auto run_pass = [&](Entries entry, std::int64_t items) {
    if (items != 0) launcher.run(entry, {divide_up(items, block_size), block_size});
  };
  run_pass(ClearEntry, totals.slots);
  run_pass(SampleEntry, totals.samples);
  launcher.run(UpdateEntry, grid);
  run_pass(SettleEntry, totals.slots);
}

} // namespace weft::gpu
