// Sorts short rows in shared memory, several to a block. Their tickets go through a network
// (jit/skeleton/sorting.hpp), and each ticket then calls the element again, which is still in
// cache.
#include "gpu/skeletons/skeletons.hpp"
#include "jit/skeleton/sorting.hpp"

namespace weft::gpu {

using namespace jit;

namespace {

/// How many elements a thread has in flight.
constexpr int unrolled = 4;

template <class Word>
struct RowTile {
  Word row_bits;
  Word slots; ///< Of a block: whole rows, and at least a group for each thread.
  Word rows;
};

/// A gap after each group keeps a warp's accesses in different banks.
template <class Word>
Word padded(Word slot) {
  return slot + (slot >> group_bits);
}

class RowsWriter {
public:
  RowsWriter(KernelEmitter& kernel, Thread& thread)
      : kernel_(kernel), thread_(thread), b_(kernel.builder()),
        tile_(kernel.read_words<RowTile<Reg>>()), key_(kernel.targets().front().element),
        tickets_(thread.shared_arrays(Types(ticket_words(ir::bytes_of(key_)), Type::I64),
                                      padded(tile_.slots))) {}

  void write() {
    for_each_slot(
        [&](const Slot& slot) { return element_at(slot.row_start, slot.column); },
        [&](const Slot& slot, const Regs& leaves) {
          store_each(
              tickets_, padded(slot.number),
              ticket_of(b_.select(slot.is_real, leaves.front(), last_key(b_, key_)), slot.column));
        });
    thread_.barrier();
    Network{narrow(tile_.row_bits), [&](Reg at) { return load_each(tickets_, padded(at)); },
            [&](Reg at, const Regs& ticket) { store_each(tickets_, padded(at), ticket); },
            [&](const auto& body) {
              for_each_share(narrow(tile_.slots) >> group_bits, 1, body);
              thread_.barrier();
            }}
        .sort();
    for_each_slot(
        [&](const Slot& slot) {
          return element_at(slot.row_start, column_of(load_each(tickets_, padded(slot.number))));
        },
        [&](const Slot& slot, const Regs& leaves) {
          b_.if_(slot.is_real,
                 [&] { store_each(kernel_.targets(), slot.row_start + slot.column, leaves); });
        });
  }

private:
  struct Slot {
    Reg number;
    Reg row_start;
    Reg column;
    Reg is_real;
  };

  [[nodiscard]] Reg length() const { return kernel_.extents<SortExtents>().length; }

  void for_each_share(Reg count, int each, const std::function<void(Reg)>& body) {
    b_.for_(narrow(thread_.in_block()), count, like(count, each * thread_.block_size()), body);
  }

  /// Padding repeats a real element, so that the loads need no branch, and are in flight together.
  Regs element_at(Reg row_start, Reg column) {
    return kernel_
        .call_at(kernel_.element(), row_start + min(column, length() - 1), b_.boolean(true))
        .values;
  }

  void for_each_slot(const std::function<Regs(const Slot&)>& fetch,
                     const std::function<void(const Slot&, const Regs&)>& use) {
    const Reg bits = narrow(tile_.row_bits);
    for_each_share(narrow(tile_.slots), unrolled, [&](Reg first) {
      std::vector<std::pair<Slot, Regs>> fetched;
      for (int k = 0; k != unrolled; ++k) {
        const Reg number = first + k * thread_.block_size();
        const Reg row =
            thread_.block() * (tile_.slots >> tile_.row_bits) + b_.cast(Type::I64, number >> bits);
        const Reg column = b_.cast(Type::I64, number & ((like(bits, 1) << bits) - 1));
        const Slot slot{number, min(row, tile_.rows - 1) * length(), column,
                        (row < tile_.rows) & (column < length())};
        fetched.emplace_back(slot, fetch(slot));
      }
      for (const auto& [slot, leaves] : fetched) use(slot, leaves);
    });
  }

  KernelEmitter& kernel_;
  Thread& thread_;
  Builder& b_;
  RowTile<Reg> tile_;
  Type key_;
  Pointers tickets_;
};

} // namespace

void write_short_sort(EntryWriter& writer) {
  writer.add("sort_short_rows", word_count<RowTile>,
             [](KernelEmitter& kernel, Thread& thread) { RowsWriter(kernel, thread).write(); });
}

void run_short_sort(Launcher& launcher) {
  const Call& call = launcher.call;
  const int block_size = launcher.gpu.geometry().block_size;
  const auto [size, length] = std::get<SortSizes>(call.sizes);
  const std::int64_t row_bits = std::max<std::int64_t>(bits_to_hold(length), group_bits);
  const RowTile<std::int64_t> tile{row_bits, std::max(1 << row_bits, block_size << group_bits),
                                   size / length};
  append_words(call.words, tile);
  launcher.run(
      0, {divide_up(tile.rows, tile.slots >> row_bits), block_size,
          padded(tile.slots) * ticket_words(call.traits.key_bytes) * ir::bytes_of(Type::I64)});
}

} // namespace weft::gpu
