// Sorts short rows, one in each lane. Their elements are put aside, their tickets go through a
// network (jit/skeleton/sorting.hpp), and each ticket then fetches its element.
#include <bit>

#include "backend-llvm-cpu/skeletons.hpp"
#include "jit/skeleton/sorting.hpp"

namespace weft::cpu {

using namespace jit;

namespace {

/// A ticket of one word is held as a double, since more of a processor's units can compare those.
Type word_type(int key_bytes) { return ticket_words(key_bytes) == 1 ? Type::F64 : Type::I64; }

class RowsWriter {
public:
  RowsWriter(KernelEmitter& kernel, int lanes, Reg worker)
      : kernel_(kernel), b_(kernel.builder()), lanes_(lanes),
        length_(kernel.extents<SortExtents>().length), row_bits_(kernel.read_words<Reg>()),
        slots_(b_.index(1) << row_bits_), key_(kernel.targets().front().element) {
    const Reg own = worker * slots_ * lanes;
    for (int word = 0; word != ticket_words(ir::bytes_of(key_)); ++word)
      tickets_.push_back(kernel.read_buffer(word_type(ir::bytes_of(key_))) + own);
    for (const Pointer target : kernel.targets())
      aside_.push_back(kernel.read_buffer(target.element) + own);
  }

  /// Those from position `first` on.
  void sort_rows(Reg first) {
    const Reg rows = min((kernel_.extents<SortExtents>().size - first) / length_, lanes_);
    b_.for_(b_.index(0), rows, [&](Reg row) { take_in(row, first + row * length_); });
    b_.for_(length_, slots_, [&](Reg column) {
      store_each(tickets_, column * lanes_,
                 b_.splat(own_ticket(last_key(b_, key_), column), lanes_));
    });
    const auto place = [&](Reg position) { return b_.cast(Type::I64, position) * lanes_; };
    Network{b_.cast(Type::I32, row_bits_),
            [&](Reg at) { return load_each(tickets_, place(at), lanes_); },
            [&](Reg at, const Regs& ticket) { store_each(tickets_, place(at), ticket); },
            [&](const auto& body) {
              b_.for_(b_.integer(Type::I32, 0), b_.cast(Type::I32, slots_ >> group_bits), body);
            }}
        .sort();
    b_.for_(b_.index(0), rows, [&](Reg row) {
      b_.for_(b_.index(0), length_, [&](Reg column) {
        const Reg source =
            column_of({b_.bit_cast(Type::I64, b_.load(tickets_.back() + (column * lanes_ + row)))});
        store_each(kernel_.targets(), first + row * length_ + column,
                   load_each(aside_, row * slots_ + source));
      });
    });
  }

private:
  Regs own_ticket(Reg key, Reg column) {
    constexpr std::int64_t normal_exponent = std::int64_t{1} << 62;
    const Regs ticket = ticket_of(key, column);
    return ticket.size() == 1 ? Regs{b_.bit_cast(Type::F64, ticket.front() | normal_exponent)}
                              : ticket;
  }

  /// A last strip may fill slots past the row's end, which the padding then overwrites.
  void take_in(Reg row, Reg start) {
    b_.for_(b_.index(0), length_, b_.index(lanes_), [&](Reg column) {
      Strip strip = strip_at({start + column}, 0, lanes_, start + length_);
      strip.alignment = 1;
      const Regs leaves = kernel_.results(kernel_.element(), strip);
      store_each(aside_, row * slots_ + column, leaves);
      const Regs tickets = own_ticket(leaves.front(), column + b_.iota(Type::I64, lanes_));
      for (std::size_t word = 0; word != tickets.size(); ++word)
        for (int k = 0; k != lanes_; ++k)
          b_.store(tickets_[word] + (column * lanes_ + row) + k * lanes_,
                   b_.lane(tickets[word], b_.index(k)));
    });
  }

  KernelEmitter& kernel_;
  Builder& b_;
  int lanes_;
  Reg length_;
  Reg row_bits_;
  Reg slots_; ///< For each row.
  Type key_;
  Pointers tickets_;
  Pointers aside_;
};

} // namespace

void write_short_sort(EntryWriter& writer) {
  writer.add("sort_short_rows", [&](KernelEmitter& kernel, Task task) {
    RowsWriter rows(kernel, writer.lanes(), task.worker);
    kernel.builder().for_(task.begin, task.end, [&](Reg item) {
      rows.sort_rows(item * writer.lanes() * kernel.extents<SortExtents>().length);
    });
  });
}

void run_short_sort(Launcher& launcher) {
  const Call& call = launcher.call;
  const auto [size, length] = std::get<SortSizes>(call.sizes);
  const std::int64_t row_bits =
      std::max<std::int64_t>(std::bit_width(static_cast<std::uint64_t>(length - 1)), group_bits);
  const std::int64_t slots = std::int64_t{launcher.lanes()} << row_bits;
  const Division division =
      divide(divide_up(size, length * launcher.lanes()),
             slots * (call.traits.cost + row_bits * row_bits), 1, launcher.machine);
  append_words(call.words, row_bits);
  for (int word = 0; word != ticket_words(call.traits.key_bytes); ++word)
    launcher.add_buffer(word_type(call.traits.key_bytes), division.workers * slots);
  for (const compiler::BufferId target : targets_of(call.kernel.body))
    launcher.add_buffer(call.kernel.buffers[target], division.workers * slots);
  launcher.run(0, division);
}

} // namespace weft::cpu
