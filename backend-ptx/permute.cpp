// Permute: each thread computes a strip of targets and values, and applies them atomically.
//
// When the bins fit in shared memory, only as many blocks run as the device holds at once. Each
// strides over the input, updating its own bins, and adds them to the result at the end. Bins are
// copied for the threads of a warp, so that a skewed input is no slower than an even one. Without
// monoids, each copy has a lock, which also says whether the copy holds anything yet.
#include "backend-ptx/skeletons.hpp"
#include "jit/reduce.hpp"
#include "jit/update.hpp"

namespace weft::ptx {

using namespace jit;

namespace {

/// The state of a copy's lock once the copy has a value.
constexpr int is_filled = 2;

void for_each_element(KernelEmitter& kernel, Reg at, int lanes,
                      const std::function<void(Reg, const Regs&)>& update) {
  Builder& b = kernel.builder();
  const Strip strip = strip_at({at}, 0, lanes, kernel.extent(0));
  kernel.visit(kernel.body().element, strip, {}, [&](const StripResults& visited) {
    const Regs& results = visited.values;
    const Reg keep = b.splat(visited.mask & results[0], lanes);
    const Regs parts = b.splat(Regs(results.begin() + 1, results.end()), lanes);
    b.for_each_lane(keep, parts, true,
                    [&](const Regs& lane) { update(lane[0], Regs(lane.begin() + 1, lane.end())); });
  });
}

class SharedWriter {
public:
  SharedWriter(KernelEmitter& kernel, Thread& thread, UpdateKind kind)
      : kernel_(kernel), thread_(thread), b_(kernel.builder()), kind_(kind),
        global_locks_(kernel.read_buffer(Type::U32)), shape_(kernel.read_words<SharedBins<Reg>>()),
        bins_(thread.shared_arrays(kernel.leaves(), shape_.slots)),
        locks_(thread.shared_arrays({Type::U32}, shape_.slots).front()),
        last_copy_((b_.index(1) << shape_.copy_bits) - 1) {}

  void write(int lanes) {
    for_each_of(shape_.slots, [&](Reg slot) { clear(slot); });
    thread_.barrier();
    // Narrow arithmetic, as this is the innermost loop and shared addresses have 32 bits.
    const Reg own_copy = b_.cast(Type::I32, thread_.in_warp() & last_copy_);
    const Reg copies = b_.cast(Type::I32, last_copy_ + 1);
    const Reg step = shape_.blocks * (std::int64_t{thread_.block_size()} * lanes);
    b_.for_(thread_.in_grid() * lanes, kernel_.extent(0), step, [&](Reg at) {
      for_each_element(kernel_, at, lanes, [&](Reg bin, const Regs& values) {
        update(b_.cast(Type::I32, bin) * copies + own_copy, values);
      });
    });
    thread_.barrier();
    for_each_of(kernel_.extent(1), [&](Reg bin) { merge(bin); });
  }

private:
  void for_each_of(Reg count, const std::function<void(Reg)>& body) {
    b_.for_(thread_.in_block(), count, b_.index(thread_.block_size()), body);
  }

  void clear(Reg slot) {
    if (kernel_.monoids()) {
      store_each(bins_, slot, kernel_.identities(1));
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
      const Access shared{.is_shared = true};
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
      const Regs values = load_each(bins_, slot);
      b_.if_(holds_something(slot, values), [&] {
        total.add(values, b_.boolean(true));
        has_any.set(b_.boolean(true));
      });
    });
    b_.if_(has_any.get(), [&] {
      update_shared(kernel_, kind_, kernel_.targets(), bin, total.total(), global_locks_);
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
  Pointer global_locks_;
  SharedBins<Reg> shape_;
  Pointers bins_;
  Pointer locks_;
  Reg last_copy_;
};

} // namespace

void write_permute(EntryWriter& writer) {
  const UpdateKind kind = update_kind(writer.kernel());
  if (writer.strategy() == Strategy::PermuteShared) {
    writer.add("permute", 1 + word_count<SharedBins>, [&](KernelEmitter& kernel, Thread& thread) {
      SharedWriter(kernel, thread, kind).write(writer.lanes());
    });
    return;
  }
  writer.add("permute", 1, [&](KernelEmitter& kernel, Thread& thread) {
    const Pointer locks = kernel.read_buffer(Type::U32);
    const Reg at = thread.in_grid() * writer.lanes();
    kernel.builder().if_(at < kernel.extent(0), [&] {
      for_each_element(kernel, at, writer.lanes(), [&](Reg bin, const Regs& values) {
        update_shared(kernel, kind, kernel.targets(), bin, values, locks);
      });
    });
  });
}

void run_permute(Launcher& launcher) {
  const Call& call = launcher.call;
  const bool needs_locks = call.traits.update == UpdateKind::Locked;
  if (void* locks = launcher.add_buffer(Type::U32, needs_locks ? lock_count : 0))
    launcher.gpu.clear(locks, ir::bytes_for(Type::U32, lock_count));
  if (launcher.strategy() == Strategy::PermuteGlobal) {
    launcher.run(0, launcher.thread_per_strip());
    return;
  }
  const Geometry& geometry = launcher.gpu.geometry();
  const auto shape = shape_shared_bins(call.traits, call.sizes, launcher.lanes(), geometry);
  append_words(call.words, shape);
  launcher.run(0, {shape.blocks, choose_block_size(Strategy::PermuteShared, geometry),
                   shape.slots * shared_bin_bytes(call.traits)});
}

} // namespace weft::ptx
