// Permute: targets and values are computed a strip at a time, and applied lane by lane or, if the
// targets are neighbours, as one vector.
//
// When the bins are few beside the elements, each worker updates copies of its own with plain
// stores, and a last pass merges them into the result. Copies start as the monoid's identity or,
// where there is none, with a flag that says that they are empty.
#include <cstring>

#include "backend-llvm-cpu/skeletons.hpp"
#include "jit/reduce.hpp"
#include "jit/update.hpp"

namespace weft::cpu {

using namespace jit;

namespace {

enum Entries : std::uint8_t { UpdateEntry, ClearEntry, MergeEntry };

struct Updates {
  /// Takes a target and its values: one of each or, if `takes_vectors`, the first and a strip.
  std::function<void(Reg, const Regs&)> apply;
  std::function<Reg(int lanes)> lane_offsets; ///< Added to the targets.
  bool is_brief = false;                      ///< Its code is worth a copy for each lane.
  bool takes_vectors = false;
};

void for_each_element(const EntryWriter& writer, KernelEmitter& kernel, Task task,
                      const Updates& updates) {
  Builder& b = kernel.builder();
  const auto consume = [&](const StripResults& visited) {
    const int lanes = visited.lanes;
    const Reg mask = visited.mask;
    Regs results = visited.values;
    const Reg keep = mask & results[0];
    results[0] = updates.lane_offsets(lanes);
    const auto update_lane = [&](const Regs& lane) {
      updates.apply(lane[0] + lane[1], Regs(lane.begin() + 2, lane.end()));
    };
    const auto update_kept = [&] {
      b.for_each_lane(b.splat(keep, lanes), results, false, update_lane);
    };
    const auto update_strip = [&] {
      Regs strip = b.splat(results, lanes);
      for (const int k : {0, 1}) strip[k] = b.lane(strip[k], b.index(0));
      update_lane(strip);
    };
    const auto update_each = [&] {
      const Regs all = b.splat(results, lanes);
      const auto& reload_target = visited.patterns[1].reload;
      for (int k = 0; k != lanes; ++k) {
        Regs lane = lane_of(all, k);
        if (reload_target) lane[1] = reload_target(k);
        update_lane(lane);
      }
    };
    // Usually all are kept, and then the updates are straight-line code.
    if (is_true(mask) && updates.takes_vectors && visited.patterns[1].stride == 1) {
      b.if_(b.any(!keep), update_kept, update_strip);
    } else if (is_true(mask) && updates.is_brief) {
      b.if_(b.any(!keep), update_kept, update_each);
    } else {
      update_kept();
    }
  };
  kernel.walk(kernel.body().element, task.begin, task.end, writer.lanes(), writer.border_lanes(),
              consume);
}

void update_plainly(KernelEmitter& kernel, const Pointers& bins, Reg at, const Regs& values) {
  store_each(bins, at, kernel.combine(values, load_each(bins, at, values.front().lanes)));
}

class PrivateWriter {
public:
  PrivateWriter(KernelEmitter& kernel, int lanes)
      : kernel_(kernel), b_(kernel.builder()), lanes_(lanes),
        shape_(kernel.read_words<PrivateBins<Reg>>()), copies_(kernel.read_leaf_buffers()),
        is_filled_(kernel.read_buffer(Type::Bool)) {}

  void clear(Task task) {
    b_.for_(task.begin, task.end, b_.index(lanes_), [&](Reg at) {
      if (kernel_.monoids()) {
        store_each(copies_, at, kernel_.identities(lanes_));
      } else {
        b_.store(is_filled_ + at, b_.splat(b_.boolean(false), lanes_));
      }
    });
  }

  void update(const EntryWriter& writer, Task task) {
    const Reg step = b_.select(shape_.copies == 1, b_.index(0), shape_.stride);
    const Reg own = task.worker * shape_.copies * shape_.stride;
    const auto lane_offsets = [&](int lanes) {
      return own + (b_.iota(Type::I64, lanes) & (most_copies - 1)) * step;
    };
    const bool is_plain = kernel_.monoids().has_value();
    for_each_element(writer, kernel_, task,
                     {.apply = [&](Reg at, const Regs& values) { add_to_copy(at, values); },
                      .lane_offsets = lane_offsets,
                      .is_brief = is_plain,
                      .takes_vectors = is_plain});
  }

  void merge(Task task) {
    const int lanes = kernel_.monoids() ? lanes_ : 1;
    const Pointers result = kernel_.targets();
    b_.for_(task.begin, task.end, b_.index(lanes), [&](Reg bin) {
      const Reg mask = b_.first_lanes(min(task.end - bin, lanes), lanes);
      const Vars total(load_partials(result, bin, strip_at({bin}, 0, lanes, task.end)));
      b_.for_(bin, shape_.workers * shape_.copies * shape_.stride, shape_.stride, [&](Reg at) {
        b_.if_(kernel_.monoids() ? b_.boolean(true) : b_.load(is_filled_ + at),
               [&] { total.set(kernel_.combine(load_each(copies_, at, lanes), total.get())); });
      });
      const Regs totals = total.get();
      for (std::size_t leaf = 0; leaf != totals.size(); ++leaf)
        b_.store_masked(result[leaf] + bin, totals[leaf], mask);
    });
  }

private:
  void add_to_copy(Reg at, const Regs& values) {
    const auto fill = [&] {
      store_each(copies_, at, values);
      b_.store(is_filled_ + at, b_.boolean(true));
    };
    b_.if_(
        kernel_.monoids() ? b_.boolean(true) : b_.load(is_filled_ + at),
        [&] { update_plainly(kernel_, copies_, at, values); }, fill);
  }

  KernelEmitter& kernel_;
  Builder& b_;
  int lanes_;
  PrivateBins<Reg> shape_;
  Pointers copies_;
  Pointer is_filled_;
};

} // namespace

void write_permute(EntryWriter& writer) {
  const int lanes = writer.lanes();
  if (writer.strategy() == Strategy::PermutePrivate) {
    writer.add("permute",
               [&](KernelEmitter& k, Task task) { PrivateWriter(k, lanes).update(writer, task); });
    writer.add("permute_clear",
               [&](KernelEmitter& k, Task task) { PrivateWriter(k, lanes).clear(task); });
    writer.add("permute_merge",
               [&](KernelEmitter& k, Task task) { PrivateWriter(k, lanes).merge(task); });
    return;
  }
  const UpdateKind kind = update_kind(writer.kernel());
  writer.add("permute", [&](KernelEmitter& kernel, Task task) {
    const Pointer locks = kernel.read_buffer(Type::U32);
    const auto update = [&](Reg at, const Regs& values) {
      if (writer.strategy() == Strategy::PermuteAlone) {
        update_plainly(kernel, kernel.targets(), at, values);
      } else {
        update_shared(kernel, kind, kernel.targets(), at, values, locks);
      }
    };
    const bool is_alone = writer.strategy() == Strategy::PermuteAlone;
    for_each_element(writer, kernel, task,
                     {.apply = update,
                      .lane_offsets = [&](int /*lanes*/) { return kernel.builder().index(0); },
                      .is_brief = !is_alone && kind == UpdateKind::Overwrite,
                      .takes_vectors = is_alone});
  });
}

void run_permute(Launcher& launcher) {
  const Call& call = launcher.call;
  const Machine machine = launcher.machine;
  const Division elements = divide_permute(call.traits, call.sizes, launcher.lanes(), machine);
  if (launcher.strategy() != Strategy::PermutePrivate) {
    const bool locks =
        launcher.strategy() == Strategy::PermuteShared && call.traits.update == UpdateKind::Locked;
    if (void* table = launcher.add_buffer(Type::U32, locks ? lock_count : 0))
      std::memset(table, 0, ir::bytes_for(Type::U32, lock_count));
    launcher.run(UpdateEntry, elements);
    return;
  }
  const auto shape = shape_private_bins(call.traits, call.sizes, machine);
  const std::int64_t copies = shape.workers * shape.copies;
  const std::int64_t cost = call.traits.leaf_bytes;
  append_words(call.words, shape);
  launcher.add_leaf_buffers(call.kernel, copies * shape.stride);
  launcher.add_buffer(Type::Bool, call.traits.has_monoids ? 0 : copies * shape.stride);
  launcher.run(ClearEntry, divide(copies * shape.stride, cost, launcher.lanes(), machine));
  launcher.run(UpdateEntry, elements);
  launcher.run(MergeEntry, divide(call.sizes.second, copies * cost, launcher.lanes(), machine));
}

} // namespace weft::cpu
