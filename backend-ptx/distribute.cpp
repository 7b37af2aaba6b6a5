// Distribute: one pass of a radix sort, in three launches. Each block has a contiguous span of the
// input, and counts its digits. A warp for each digit then scans the blocks' counts. Last, each
// block goes through its span again, a tile at a time: warps rank their elements by ballots, the
// tile is put in order in shared memory, and so each digit's share goes out as one contiguous run.
#include <utility>

#include "backend-ptx/skeletons.hpp"
#include "backend-ptx/warp.hpp"

namespace weft::ptx {

using namespace jit;

namespace {

enum Entries : std::uint8_t { CountEntry, OffsetsEntry, PlaceEntry };

constexpr int digit_bits = 8;
constexpr std::int64_t digit_count = 1 << digit_bits;
/// How many elements of a tile each thread holds.
const int rounds = KNOB(DR, 8);

template <class Word>
struct Spans {
  Word length;
  Word count;
};

class DistributeWriter {
public:
  DistributeWriter(KernelEmitter& kernel, Thread& thread)
      : kernel_(kernel), thread_(thread), b_(kernel.builder()),
        spans_(kernel.read_words<Spans<Reg>>()), table_(kernel.read_buffer(Type::I64)),
        totals_(table_ + spans_.count * digit_count), begin_(thread.block() * spans_.length),
        end_(min(begin_ + spans_.length, kernel.extent(0))) {}

  void count_digits() {
    const Pointer counts = shared_array(Type::I32, digit_count);
    for_each_digit([&](Reg digit) { b_.store(counts + digit, b_.integer(Type::I32, 0)); });
    thread_.barrier();
    for_each_tile([&](Reg first) {
      for (const Regs& element : load_tile(first)) {
        b_.if_(element[0] < digit_count,
               [&] { b_.atomic(Op::Add, counts + element[0], like(element[0], 1)); });
      }
    });
    thread_.barrier();
    for_each_digit([&](Reg digit) {
      b_.store(table_entry(digit), b_.cast(Type::I64, b_.load(counts + digit)));
    });
  }

  /// Replaces each count by the sum of the same digit's in earlier spans.
  void find_offsets() {
    const Reg digit = thread_.block() * thread_.warps_per_block() + thread_.warp_in_block();
    const Pointer row = table_ + digit * spans_.count;
    const Reg total = sum_prefixes(row, row, spans_.count);
    b_.if_(thread_.in_warp() == 0, [&] { b_.store(totals_ + digit, total); });
  }

  void place_elements() {
    const Tile tile{shared_array(Type::I64, digit_count),
                    shared_array(Type::I32, digit_count),
                    shared_array(Type::I32, digit_count),
                    shared_array(Type::I32, digit_count * thread_.warps_per_block()),
                    shared_array(Type::U64, tile_size()),
                    shared_array(Type::U8, tile_size())};
    b_.if_(thread_.warp_in_block() == 0,
           [&] { sum_prefixes(totals_, tile.cursors, b_.index(digit_count)); });
    thread_.barrier();
    for_each_digit([&](Reg digit) {
      b_.store(tile.cursors + digit, b_.load(tile.cursors + digit) + b_.load(table_entry(digit)));
    });
    for_each_tile([&](Reg first) {
      const std::vector<Regs> elements = load_tile(first);
      write_tile(tile, elements, rank_tile(tile, elements), min(end_ - first, tile_size()));
    });
  }

  static std::int64_t shared_bytes(const Geometry& geometry) {
    return digit_count * (8 + 4 + 4 + 4 * geometry.warps_per_block()) +
           std::int64_t{geometry.block_size} * rounds * (8 + 1);
  }

private:
  /// Shared memory.
  struct Tile {
    Pointer cursors; ///< For each digit, its next place in the result,
    Pointer counts;  ///< how often the tile has it,
    Pointer starts;  ///< and its first place in the ordered tile.
    Pointer by_warp; ///< For each warp and digit: its count, and then that of the warps before.
    Pointer values;  ///< The ordered tile, one leaf at a time.
    Pointer digits;
  };

  [[nodiscard]] std::int64_t tile_size() const {
    return std::int64_t{thread_.block_size()} * rounds;
  }
  Pointer shared_array(Type type, std::int64_t count) {
    return thread_.shared_arrays({type}, b_.index(count)).front();
  }
  Pointer table_entry(Reg digit) { return table_ + (digit * spans_.count + thread_.block()); }

  void for_each_digit(const std::function<void(Reg)>& body) {
    b_.for_(thread_.in_block(), b_.index(digit_count), b_.index(thread_.block_size()), body);
  }

  void for_each_tile(const std::function<void(Reg)>& body) {
    b_.for_(begin_, end_, b_.index(tile_size()), body);
  }

  /// By one warp: `to` gets the exclusive sums of `from`. Returns the total.
  Reg sum_prefixes(Pointer from, Pointer to, Reg count) {
    const Var total(b_.constant(from.element, 0));
    b_.for_(b_.index(0), count, b_.index(thread_.warp_size()), [&](Reg first) {
      const Reg at = first + thread_.in_warp();
      const Var own(like(total.get(), 0));
      b_.if_(at < count, [&] { own.set(b_.load(from + at)); });
      const Reg up_to_own = total.get() + sum_up_to_own(thread_, own.get());
      b_.if_(at < count, [&] { b_.store(to + at, up_to_own - own.get()); });
      total.set(thread_.shuffle({up_to_own}, b_.index(thread_.warp_size() - 1))[0]);
    });
    return total.get();
  }

  /// This thread's elements. Past the end, the last element stands in, with a digit that is none:
  /// the loads then need no branch, and are all in flight at once.
  std::vector<Regs> load_tile(Reg first) {
    const Reg own_first =
        first + thread_.warp_in_block() * (thread_.warp_size() * rounds) + thread_.in_warp();
    std::vector<Regs> elements;
    for (int round = 0; round != rounds; ++round) {
      const Reg at = own_first + round * thread_.warp_size();

      Regs element = kernel_.call_at(kernel_.body().element, min(at, end_ - 1), b_.boolean(true));

      element[0] =
          b_.select(at < end_, b_.cast(Type::I32, element[0]), b_.integer(Type::I32, digit_count));
      elements.push_back(std::move(element));
    }
    return elements;
  }

  /// The threads of the warp that have the same digit as this one.
  Reg peers_of(Reg digit) {
    Reg peers = thread_.ballot(digit < digit_count);
    for (int bit = 0; bit != digit_bits; ++bit) {
      const Reg is_set = (digit & (1 << bit)) != 0;
      const Reg others = thread_.ballot(is_set);
      peers = peers & b_.select(is_set, others, !others);
    }
    return peers;
  }

  /// Each element's place in the ordered tile.
  Regs rank_tile(const Tile& tile, const std::vector<Regs>& elements) {
    const Pointer own_counts = tile.by_warp + thread_.warp_in_block() * digit_count;
    b_.for_(thread_.in_warp(), b_.index(digit_count), b_.index(thread_.warp_size()),
            [&](Reg digit) { b_.store(own_counts + digit, b_.integer(Type::I32, 0)); });
    const Reg threads_before =
        (b_.integer(Type::I32, 1) << b_.cast(Type::I32, thread_.in_warp())) - 1;
    Regs ranks;
    for (const Regs& element : elements) {
      const Reg peers = peers_of(element[0]);
      const Reg rank = b_.apply(Op::Popcount, {peers & threads_before});
      const Pointer count = own_counts + (element[0] & (digit_count - 1));
      thread_.sync_warp();
      const Reg seen = b_.load(count);
      thread_.sync_warp();
      b_.if_((rank == 0) & (element[0] < digit_count),
             [&] { b_.store(count, seen + b_.apply(Op::Popcount, {peers})); });
      ranks.push_back(seen + rank);
    }
    thread_.barrier();
    for_each_digit([&](Reg digit) {
      Reg total = b_.integer(Type::I32, 0);
      for (int warp = 0; warp != thread_.warps_per_block(); ++warp) {
        const Pointer count = tile.by_warp + digit + warp * digit_count;
        const Reg before = std::exchange(total, total + b_.load(count));
        b_.store(count, before);
      }
      b_.store(tile.counts + digit, total);
    });
    thread_.barrier();
    b_.if_(thread_.warp_in_block() == 0,
           [&] { sum_prefixes(tile.counts, tile.starts, b_.index(digit_count)); });
    thread_.barrier();
    for (std::size_t k = 0; k != ranks.size(); ++k) {
      const Reg digit = elements[k][0] & (digit_count - 1);
      ranks[k] = ranks[k] + b_.load(tile.starts + digit) + b_.load(own_counts + digit);
    }
    return ranks;
  }

  void write_tile(const Tile& tile, const std::vector<Regs>& elements, const Regs& ranks,
                  Reg count) {
    const Pointers targets = kernel_.targets();
    for (std::size_t leaf = 0; leaf != targets.size(); ++leaf) {
      const Pointer ordered = tile.values.as(targets[leaf].element);
      for (std::size_t k = 0; k != ranks.size(); ++k) {
        b_.if_(elements[k][0] < digit_count, [&] {
          b_.store(ordered + ranks[k], elements[k][1 + leaf]);
          if (leaf == 0) b_.store(tile.digits + ranks[k], b_.cast(Type::U8, elements[k][0]));
        });
      }
      thread_.barrier();
      b_.for_(thread_.in_block(), count, b_.index(thread_.block_size()), [&](Reg at) {
        const Reg digit = b_.load(tile.digits + at);
        const Reg place =
            b_.load(tile.cursors + digit) + at - b_.cast(Type::I64, b_.load(tile.starts + digit));
        // After a failure the digits may not be those that were counted.
        b_.store(targets[leaf] + min(place, kernel_.extent(0) - 1), b_.load(ordered + at));
      });
      thread_.barrier();
    }
    for_each_digit([&](Reg digit) {
      b_.store(tile.cursors + digit,
               b_.load(tile.cursors + digit) + b_.cast(Type::I64, b_.load(tile.counts + digit)));
    });
  }

  KernelEmitter& kernel_;
  Thread& thread_;
  Builder& b_;
  Spans<Reg> spans_;
  Pointer table_; ///< (digits, spans)
  Pointer totals_;
  Reg begin_;
  Reg end_;
};

} // namespace

void write_distribute(EntryWriter& writer) {
  const auto add_entry = [&](const char* name, void (DistributeWriter::*write)()) {
    writer.add(name, word_count<Spans> + 1, [&](KernelEmitter& kernel, Thread& thread) {
      (DistributeWriter(kernel, thread).*write)();
    });
  };
  add_entry("count_digits", &DistributeWriter::count_digits);
  add_entry("find_offsets", &DistributeWriter::find_offsets);
  add_entry("place_elements", &DistributeWriter::place_elements);
}

void run_distribute(Launcher& launcher) {
  const Call& call = launcher.call;
  const Geometry& geometry = launcher.gpu.geometry();
  const std::int64_t size = call.sizes.first;
  const std::int64_t length = round_up(divide_up(size, 2 * geometry.resident_blocks()),
                                       std::int64_t{geometry.block_size} * rounds);
  const Spans<std::int64_t> spans{length, divide_up(size, length)};
  append_words(call.words, spans);
  launcher.add_buffer(Type::I64, (spans.count + 1) * digit_count);
  launcher.run(CountEntry,
               {spans.count, geometry.block_size, digit_count * ir::bytes_of(Type::I32)});
  launcher.run(OffsetsEntry, {digit_count / geometry.warps_per_block(), geometry.block_size});
  launcher.run(PlaceEntry,
               {spans.count, geometry.block_size, DistributeWriter::shared_bytes(geometry)});
}

} // namespace weft::ptx
