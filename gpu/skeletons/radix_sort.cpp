// A radix sort of long rows, which reads the keys once for each byte (after Adinets and Merrill).
//
// A first launch counts all the bytes of each row's keys. Each further one moves the elements by
// one byte. A block draws a tile, ranks its keys within each warp, and posts how many it has of
// each digit. It looks back through the earlier tiles' posts for where its own share of each digit
// goes. The tile is put in order in shared memory, so that each share goes out as one contiguous
// run.
//
// Where blocks may not wait for each other, two more launches come before each pass: one counts
// each tile's digits, and one sums those counts down the tiles. A tile then finds its places
// posted.
#include <bit>
#include <utility>

#include "gpu/skeletons/skeletons.hpp"
#include "gpu/skeletons/warp.hpp"
#include "gpu/sort_schedule.hpp"
#include "jit/skeleton/sorting.hpp"

namespace weft::gpu {

using namespace jit;

namespace {

enum Entries : std::uint8_t { CountEntry, PlaceEntry, CountTilesEntry, SumTilesEntry };

template <class Word>
struct Sweep {
  Word pass;
  Word spans; ///< Of a row, while counting; and then its tiles.
  Word span;
};

Type post_type(RadixShape shape) { return shape.has_wide_posts ? Type::U64 : Type::U32; }

/// What the two kernels have in common.
class SortWriter {
protected:
  SortWriter(KernelEmitter& kernel, Thread& thread, RadixShape shape)
      : kernel_(kernel), thread_(thread), shape_(shape), b_(kernel.builder()),
        length_(kernel.extents<SortExtents>().length), key_(kernel.targets().front().element),
        in_block_(narrow(thread.in_block())) {
    for (const Pointer target : kernel.targets())
      others_.push_back(kernel.read_buffer(target.element));
    counts_ = kernel.read_buffer(Type::I64);
    posts_ = kernel.read_words<Reg>();
    sweep_ = kernel.read_words<Sweep<Reg>>();
  }

  [[nodiscard]] int passes() const { return ir::bytes_of(key_); }
  Pointer shared_array(Type type, std::int64_t count) {
    return thread_.shared_arrays({type}, b_.index(count)).front();
  }

  void for_each_of(int count, const std::function<void(Reg)>& body) {
    if (count == thread_.block_size()) {
      body(in_block_);
      return;
    }
    b_.for_(in_block_, like(in_block_, count), like(in_block_, thread_.block_size()), body);
  }

  Pointer chosen(Reg condition, Pointer if_true, Pointer if_false) {
    return b_.pointer(if_true.element,
                      b_.select(condition, b_.address(if_true), b_.address(if_false)));
  }

  /// Passes write the targets and the other buffers in turn, and the last writes the targets.
  Pointer written_by(Reg pass, std::size_t leaf) {
    return chosen(((pass ^ passes()) & 1) != 0, kernel_.targets()[leaf], others_[leaf]);
  }

  /// A leaf that is an array already is not copied for the first pass.
  [[nodiscard]] std::optional<Pointer> given(std::size_t leaf) const {
    return kernel_.buffer_behind(kernel_.element().results[leaf]);
  }

  /// The row, and the number within it.
  std::pair<Reg, Reg> split(Reg number) {
    const Reg row = wide(b_.cast(Type::U32, number) / b_.cast(Type::U32, sweep_.spans));
    return {row, number - row * sweep_.spans};
  }

  [[nodiscard]] int tile_size() const { return shape_.block_size * shape_.rounds; }

  Reg digit_of(Reg key) {
    const Reg ordinal = ordinal_of(key);
    const Reg shift =
        b_.cast(ordinal.type, sweep_.pass * digit_bits) & (ir::width_of(ordinal.type) - 1);
    return narrow(b_.cast(Type::U8, ordinal >> shift));
  }

  Pointer post_of(Reg tile, Reg digit) {
    return b_.pointer(post_type(shape_), posts_) + tile * digit_count + digit;
  }

  /// Where this pass finds a leaf.
  Pointer source_of(std::size_t leaf) {
    const Pointer from = written_by(sweep_.pass - 1, leaf);
    const std::optional<Pointer> own = given(leaf);
    return own ? chosen(sweep_.pass == 0, *own, from) : from;
  }

  /// How often each digit of this pass comes in the row.
  Pointer totals_of(Reg row) {
    return counts_ + ((row * passes() + sweep_.pass) * digit_count + passes());
  }

  KernelEmitter& kernel_;
  Thread& thread_;
  RadixShape shape_;
  Builder& b_;
  Reg length_;
  Type key_;
  Reg in_block_;
  Pointers others_;
  Pointer counts_; ///< A ticket counter for each pass, and then (rows, passes, digits).
  Reg posts_;      ///< The address of (tiles, digits).
  Sweep<Reg> sweep_;
};

class CountWriter : SortWriter {
public:
  CountWriter(KernelEmitter& kernel, Thread& thread, RadixShape shape)
      : SortWriter(kernel, thread, shape) {}

  void write() {
    const Pointer own = shared_array(Type::I32, passes() * digit_count);
    for_each_of(passes() * digit_count, [&](Reg at) { b_.store(own + at, like(at, 0)); });
    thread_.barrier();
    const auto [row, number] = split(thread_.block());
    const Reg begin = row * length_ + number * sweep_.span;
    const Reg end = min(begin + sweep_.span, (row + 1) * length_);
    b_.for_(begin + thread_.in_block(), end, b_.index(unrolled * thread_.block_size()),
            [&](Reg first) { count(own, first, end); });
    thread_.barrier();
    const Pointer totals = counts_ + (row * (passes() * digit_count) + passes());
    for_each_of(passes() * digit_count, [&](Reg at) {
      const Reg count = b_.load(own + at);
      b_.if_(count != 0, [&] { b_.atomic(Op::Add, totals + at, wide(count)); });
    });
  }

private:
  static constexpr int unrolled = 4;

  /// Past the end the last element stands in, so that the loads need no branch.
  void count(Pointer own, Reg first, Reg end) {
    std::vector<Regs> elements;
    for (int k = 0; k != unrolled; ++k)
      elements.push_back(kernel_
                             .call_at(kernel_.element(),
                                      min(first + k * thread_.block_size(), end - 1),
                                      b_.boolean(true))
                             .values);
    for (int k = 0; k != unrolled; ++k) {
      const Reg at = first + k * thread_.block_size();
      b_.if_(at < end, [&] {
        for (std::size_t leaf = 0; leaf != others_.size(); ++leaf)
          if (!given(leaf)) b_.store(written_by(b_.index(-1), leaf) + at, elements[k][leaf]);
        const Reg ordinal = ordinal_of(elements[k].front());
        for (int pass = 0; pass != passes(); ++pass) {
          const Reg digit = narrow(b_.cast(Type::U8, ordinal >> (pass * digit_bits)));
          b_.atomic(Op::Add, own + digit + pass * digit_count, like(digit, 1));
        }
      });
    }
  }
};

/// The two launches that stand in for looking back.
class PostWriter : SortWriter {
public:
  PostWriter(KernelEmitter& kernel, Thread& thread, RadixShape shape)
      : SortWriter(kernel, thread, shape) {}

  void count_tile() {
    const Pointer own = shared_array(Type::I32, digit_count);
    for_each_of(digit_count, [&](Reg digit) { b_.store(own + digit, like(digit, 0)); });
    thread_.barrier();
    const auto [row, number] = split(thread_.block());
    const Pointer keys = source_of(0) + row * length_;
    b_.for_(number * tile_size() + thread_.in_block(), min((number + 1) * tile_size(), length_),
            b_.index(thread_.block_size()), [&](Reg at) {
              b_.atomic(Op::Add, own + digit_of(b_.load(keys + at)), like(in_block_, 1));
            });
    thread_.barrier();
    for_each_of(digit_count, [&](Reg digit) {
      b_.store(post_of(thread_.block(), digit), b_.cast(post_type(shape_), b_.load(own + digit)));
    });
  }

  /// A block takes a row, and replaces each count by where that share goes.
  void sum_tiles() {
    const Reg row = thread_.block();
    for_each_of(digit_count, [&](Reg digit) {
      const Var start(b_.index(0));
      b_.for_(like(digit, 0), digit,
              [&](Reg lower) { start.set(start.get() + b_.load(totals_of(row) + lower)); });
      b_.for_(row * sweep_.spans, (row + 1) * sweep_.spans, [&](Reg tile) {
        const Reg count = wide(b_.load(post_of(tile, digit)));
        b_.store(post_of(tile, digit), b_.cast(post_type(shape_), start.get()));
        start.set(start.get() + count);
      });
    });
  }
};

class PlaceWriter : SortWriter {
public:
  PlaceWriter(KernelEmitter& kernel, Thread& thread, RadixShape shape, int leaf_bytes,
              bool looks_back)
      : SortWriter(kernel, thread, shape), looks_back_(looks_back),
        pitch_(ir::bytes_of(ranking_word(thread.warp_size())) / 2),
        bases_(shared_array(Type::I64, digit_count)),
        own_counts_(shared_array(Type::I32, digit_count)),
        groups_(shared_array(Type::I64, digit_count)),
        partial_(shared_array(Type::I64, digit_count)),
        by_warp_(shared_array(Type::I32, pitch_ * digit_count * thread.warps_per_block())),
        ordered_(shared_array(Type::U8, tile_size() * leaf_bytes)),
        of_warp_(by_warp_ + narrow(thread.warp_in_block()) * (pitch_ * digit_count)) {}

  void write() {
    draw_tile();
    const Regs keys = load_leaf(0);
    Regs places = rank_in_warp(keys);
    thread_.barrier();
    find_starts();
    for (Reg& place : places) place = b_.load(of_warp_ + (place & 0xffff) * pitch_) + (place >> 16);
    put_in_order(keys, places);
    for_each_of(digit_count, [&](Reg digit) {
      looks_back_ ? look_back(digit) : settle(digit, wide(b_.load(post_of(tile_, digit))));
    });
    thread_.barrier();

    Regs digits;
    for (int round = 0; round != shape_.rounds; ++round)
      digits.push_back(digit_of(ordered_at(key_, round)));
    write_leaf(0, digits);
    for (std::size_t leaf = 1; leaf != others_.size(); ++leaf) {
      const Regs values = load_leaf(leaf);
      thread_.barrier();
      put_in_order(values, places);
      thread_.barrier();
      write_leaf(leaf, digits);
    }
  }

private:
  /// Every tile before the one that a block draws has started.
  void draw_tile() {
    b_.if_(b_.boolean(looks_back_) & (in_block_ == 0),
           [&] { b_.store(groups_, b_.atomic(Op::Add, counts_ + sweep_.pass, b_.index(1))); });
    for_each_of(pitch_ * digit_count * thread_.warps_per_block(),
                [&](Reg at) { b_.store(by_warp_ + at, like(at, 0)); });
    thread_.barrier();
    tile_ = looks_back_ ? b_.load(groups_) : thread_.block();
    std::tie(row_, number_) = split(tile_);
    count_ = narrow(min(length_ - number_ * tile_size(), tile_size()));
  }

  /// A warp has a stretch of the tile. What pads a row's last tile sorts last, and is not written.
  Regs load_leaf(std::size_t leaf) {
    const Reg first =
        narrow(thread_.warp_in_block() * (thread_.warp_size() * shape_.rounds) + thread_.in_warp());
    const Pointer from = source_of(leaf) + (row_ * length_ + number_ * tile_size()) + first;
    Regs values;
    for (int round = 0; round != shape_.rounds; ++round) {
      const int step = round * thread_.warp_size();
      const Var value(last_key(b_, from.element));
      b_.if_(count_ - first > step, [&] { value.set(b_.load(from + step)); });
      values.push_back(value.get());
    }
    return values;
  }

  /// For each key, its digit and, above that, its rank among the warp's keys with that digit. A
  /// warp has two words for each digit: its count so far, and a bit for each thread that has it
  /// now.
  Regs rank_in_warp(const Regs& keys) {
    const Type word = ranking_word(thread_.warp_size());
    const Reg in_warp = narrow(thread_.in_warp());
    const Reg own_bit = b_.integer(word, 1) << b_.cast(word, in_warp);
    Regs ranked;
    for (const Reg key : keys) {
      const Reg digit = digit_of(key);
      const Pointer words = (of_warp_ + digit * pitch_).as(word);
      // Not every device has wider atomics than this.
      b_.atomic(Op::Or, (words + 1).as(Type::I32) + (in_warp >> 5),
                like(in_warp, 1) << (in_warp & 31));
      thread_.sync_warp();
      const Reg pair = b_.load(words, 2, {.alignment = 2});
      const Reg seen = b_.lane(pair, b_.index(0));
      const Reg peers = b_.lane(pair, b_.index(1));
      thread_.sync_warp();
      const Reg rank = seen + b_.apply(Op::Popcount, {peers & (own_bit - 1)});
      b_.if_((peers & (like(own_bit, 0) - own_bit)) == own_bit, [&] {
        b_.store(words, b_.with_lane(b_.splat(like(rank, 0), 2), 0, rank + 1), {.alignment = 2});
      });
      thread_.sync_warp();
      ranked.push_back(digit | narrow(rank) << 16);
    }
    return ranked;
  }

  /// Tags grow from pass to pass, so the posts are cleared only once.
  Reg tag(bool is_prefix) {
    return b_.cast(post_type(shape_), sweep_.pass * 2 + (is_prefix ? 2 : 1));
  }
  void post(Reg digit, Reg count, bool is_prefix) {
    if (!looks_back_) return;
    b_.store(post_of(tile_, digit),
             b_.cast(post_type(shape_), count) << post_tag_bits | tag(is_prefix),
             {.is_atomic = true});
  }

  /// Gives `use` each digit, and the sum of `count_of` for those before it.
  void sum_over_digits(const std::function<Reg(Reg)>& count_of,
                       const std::function<void(Reg, Reg)>& use) {
    const int warp_bits = std::countr_zero(static_cast<unsigned>(thread_.warp_size()));
    Type type = Type::I32;
    for_each_of(digit_count, [&](Reg digit) {
      const Reg count = count_of(digit);
      type = count.type;
      const Reg up_to_own = sum_up_to_own(thread_, count);
      b_.store(partial_.as(type) + digit, up_to_own - count);
      b_.if_(thread_.in_warp() == thread_.warp_size() - 1,
             [&] { b_.store(groups_.as(type) + (digit >> warp_bits), up_to_own); });
    });
    thread_.barrier();
    const Var summed(like(in_block_, 0));
    const Var sum(b_.integer(type, 0));
    for_each_of(digit_count, [&](Reg digit) {
      b_.for_(summed.get(), digit >> warp_bits,
              [&](Reg group) { sum.set(sum.get() + b_.load(groups_.as(type) + group)); });
      summed.set(digit >> warp_bits);
      use(digit, sum.get() + b_.load(partial_.as(type) + digit));
    });
    thread_.barrier();
  }

  /// Posts the tile's counts, and turns the warps' counts into their places in the ordered tile. A
  /// row's first tile finds where each digit starts in the row.
  void find_starts() {
    const auto count_of = [&](Reg digit, int warp) {
      return by_warp_ + digit * pitch_ + warp * pitch_ * digit_count;
    };
    sum_over_digits(
        [&](Reg digit) {
          Reg total = like(digit, 0);
          for (int warp = 0; warp != thread_.warps_per_block(); ++warp)
            total = total + b_.load(count_of(digit, warp));
          b_.store(own_counts_ + digit, total);
          b_.if_(number_ != 0, [&] { post(digit, total, false); });
          return total;
        },
        [&](Reg digit, Reg place) {
          b_.store(bases_ + digit, b_.index(0) - wide(place));
          for (int warp = 0; warp != thread_.warps_per_block(); ++warp)
            b_.store(count_of(digit, warp),
                     std::exchange(place, place + b_.load(count_of(digit, warp))));
        });
    b_.if_(b_.boolean(looks_back_) & (number_ == 0), [&] {
      sum_over_digits([&](Reg digit) { return b_.load(totals_of(row_) + digit); },
                      [&](Reg digit, Reg start) { settle(digit, start); });
    });
  }

  /// `start` is where the tile's share of the digit goes in the row.
  void settle(Reg digit, Reg start) {
    post(digit, start + wide(b_.load(own_counts_ + digit)), true);
    b_.store(bases_ + digit, b_.load(bases_ + digit) + row_ * length_ + start);
  }

  void look_back(Reg digit) {
    b_.if_(number_ != 0, [&] {
      const Var earlier(tile_ - 1);
      const Var start(like(tag(false), 0));
      b_.while_(
          [&] {
            const Reg word = b_.load(post_of(earlier.get(), digit), 1, {.is_atomic = true});
            const Reg own_tag = word & ((1 << post_tag_bits) - 1);
            const Reg is_posted = own_tag >= tag(false);
            start.set(start.get() + b_.select(is_posted, word >> post_tag_bits, like(word, 0)));
            earlier.set(earlier.get() - wide(is_posted));
            return own_tag != tag(true);
          },
          {});
      settle(digit, wide(start.get()));
    });
  }

  void put_in_order(const Regs& values, const Regs& places) {
    for (std::size_t k = 0; k != values.size(); ++k)
      b_.store(ordered_.as(values[k].type) + places[k], values[k]);
  }

  Reg ordered_at(Type type, int round) {
    return b_.load(ordered_.as(type) + in_block_ + round * thread_.block_size());
  }

  void write_leaf(std::size_t leaf, const Regs& digits) {
    const Pointer to = written_by(sweep_.pass, leaf) + in_block_;
    for (int round = 0; round != shape_.rounds; ++round) {
      const int step = round * thread_.block_size();
      const Reg value = ordered_at(to.element, round);
      const Reg base = b_.load(bases_ + digits[round]);
      b_.if_(count_ - in_block_ > step, [&] { b_.store(to + base + step, value); });
    }
  }

  bool looks_back_;
  int pitch_;          ///< Of a warp's table, from one digit to the next.
  Pointer bases_;      ///< For each digit: from a place in the ordered tile to one in the result.
  Pointer own_counts_; ///< Of the tile.
  Pointer groups_;     ///< The total of each warp's width of digits.
  Pointer partial_;    ///< For each digit, the sum before it in its group.
  Pointer by_warp_;
  Pointer ordered_; ///< The tile, one leaf at a time.
  Pointer of_warp_;
  Reg tile_;
  Reg row_;
  Reg number_; ///< In the row.
  Reg count_;
};

} // namespace

void write_radix_sort(EntryWriter& writer) {
  const std::size_t words = targets_of(writer.kernel().body).size() + 2 + word_count<Sweep>;
  const auto shape = writer.shape().as<RadixShape>();
  const bool looks_back = writer.geometry().has_forward_progress;
  const LaunchBounds plain{writer.geometry().block_size, 0};
  writer.add("count_digits", words, plain, [&](KernelEmitter& kernel, Thread& thread) {
    CountWriter(kernel, thread, shape).write();
  });
  writer.add(
      "place_elements", words, {shape.block_size, 2}, [&](KernelEmitter& kernel, Thread& thread) {
        PlaceWriter(kernel, thread, shape, traits_of(writer.kernel()).widest_target, looks_back)
            .write();
      });
  if (looks_back) return;
  writer.add("count_tiles", words, plain, [&](KernelEmitter& kernel, Thread& thread) {
    PostWriter(kernel, thread, shape).count_tile();
  });
  writer.add("sum_tiles", words, plain, [&](KernelEmitter& kernel, Thread& thread) {
    PostWriter(kernel, thread, shape).sum_tiles();
  });
}

void run_radix_sort(Launcher& launcher) {
  const Call& call = launcher.call;
  const Geometry& geometry = launcher.gpu.geometry();
  const auto shape = call.variant.shape.as<RadixShape>();
  const auto [size, length] = std::get<SortSizes>(call.sizes);
  const int passes = call.traits.key_bytes;
  const int block_size = shape.block_size;
  const std::int64_t rows = size / length;
  const std::int64_t tile = std::int64_t{block_size} * shape.rounds;
  const std::int64_t tiles = divide_up(length, tile);
  for (const compiler::BufferId target : targets_of(call.kernel.body))
    launcher.add_buffer(call.kernel.buffers[target], size);
  const auto add_zeros = [&](Type type, std::int64_t count) {
    launcher.clear(launcher.add_buffer(type, count), ir::bytes_for(type, count));
  };
  add_zeros(Type::I64, passes + rows * passes * digit_count);
  add_zeros(post_type(shape), rows * tiles * digit_count);
  const auto run = [&](Entries entry, Sweep<std::int64_t> sweep, Grid grid) {
    with_words(call.words, sweep, [&] { launcher.run(entry, grid); });
  };
  const std::int64_t span = round_up(divide_up(size, geometry.resident_blocks()), tile);
  const std::int64_t spans = divide_up(length, span);
  const std::int64_t count_bytes = digit_count * ir::bytes_of(Type::I32);
  run(CountEntry, {0, spans, span}, {rows * spans, geometry.block_size, passes * count_bytes});
  for (int pass = 0; pass != passes; ++pass) {
    const Sweep<std::int64_t> sweep{pass, tiles, tile};
    if (!geometry.has_forward_progress) {
      run(CountTilesEntry, sweep, {rows * tiles, geometry.block_size, count_bytes});
      run(SumTilesEntry, sweep, {rows, geometry.block_size});
    }
    run(PlaceEntry, sweep,
        {rows * tiles, block_size, shared_bytes_for(shape, call.traits, geometry)});
  }
}

} // namespace weft::gpu
