// One pass of a Fourier transform (jit/skeleton/fourier_plan.hpp). A block has a few short
// transforms, and takes them through Stockham's stages. Each thread makes its butterflies in
// registers. The first stage reads global memory and the last writes it, and shared memory lies
// between the others.
//
// A stage deals its butterflies to the threads in whichever order makes its accesses contiguous.
#include <bit>

#include "gpu/fourier_schedule.hpp"
#include "gpu/skeletons/skeletons.hpp"
#include "jit/skeleton/fourier_ends.hpp"

namespace weft::gpu {

using namespace jit;

namespace {

/// A block's transforms, and their places in shared memory.
struct Tile {
  Tile(const FourierPass& pass, int part_bytes, int block_size)
      : share(fourier_share(part_bytes)), radices(split_length(pass.length, share)),
        count(std::max(block_size * share / pass.length, 1)),
        pitch((pass.length + pass.length / share) | 1) {
    // Those that lie side by side in memory should start on a sector.
    if (count > share / 2) count -= count % (share / 2);
  }

  /// In parts. A gap after every few elements keeps a warp's accesses in different banks.
  [[nodiscard]] Reg place(Reg transform, Reg element) const {
    return (transform * pitch + element +
            (element >> std::countr_zero(static_cast<unsigned>(share)))) *
           2;
  }
  [[nodiscard]] std::int64_t size() const {
    return radices.size() == 1 ? 0 : round_up(2 * count * pitch, 16);
  }

  int share;
  Factors radices;
  int count;
  int pitch;
};

class PassWriter {
public:
  PassWriter(KernelEmitter& kernel, Thread& thread, FourierShape shape, FourierPass pass)
      : thread_(thread), b_(kernel.builder()), pass_(pass),
        is_along_rows_(shape.way == FourierShape::Way::AlongRows), ends_(kernel, shape, pass),
        tile_(pass, ir::bytes_of(ends_.type()), thread.block_size()),
        shared_(thread.shared_arrays({ends_.type()}, b_.index(tile_.size())).front()) {}

  void write() {
    int done = 1;
    for (const int radix : tile_.radices) {
      stage(radix, done);
      done *= radix;
    }
  }

private:
  /// One of a thread's butterflies. A thread with none to make repeats another's.
  struct Butterfly {
    Reg transform;
    Reg j;
    Reg is_real;
    Complexes values = {};
  };

  /// One of the block's transforms, as the pass knows it.
  struct Place {
    Reg row;
    Reg j;
    Reg k;
    Reg is_real;
  };

  static Reg remainder(Reg a, std::int64_t divisor) {
    return a - natural_quotient(a, like(a, divisor)) * divisor;
  }

  Place place_of(Reg transform) {
    if (is_along_rows_) {
      const Reg total = ends_.rows() * pass_.transforms();
      const Reg number = thread_.block() * tile_.count + wide(transform);
      const Reg inside = min(number, total - 1);
      const Reg j = remainder(inside, pass_.transforms());
      return {natural_quotient(inside, b_.index(pass_.transforms())), j, remainder(j, pass_.done),
              number < total};
    }
    const Reg blocks_across = b_.cast(
        Type::U32, natural_quotient(ends_.rows() + (tile_.count - 1), b_.index(tile_.count)));
    const Reg block = b_.cast(Type::U32, thread_.block());
    const Reg j = wide(block / blocks_across);
    const Reg row = wide(block % blocks_across) * tile_.count + wide(transform);
    return {min(row, ends_.rows() - 1), j, remainder(j, pass_.done), row < ends_.rows()};
  }

  std::vector<Butterfly> deal(int radix, bool is_across) {
    const int each = pass_.length / radix;
    const int total = tile_.count * each;
    std::vector<Butterfly> own;
    for (int first = 0; first < total; first += thread_.block_size()) {
      const Reg number = b_.cast(Type::U32, thread_.in_block()) + first;
      const bool are_all_real = first + thread_.block_size() <= total;
      const Reg inside = are_all_real ? number : min(number, total - 1);
      own.push_back({b_.cast(Type::I32, is_across ? inside % tile_.count : inside / each),
                     b_.cast(Type::I32, is_across ? inside / tile_.count : inside % each),
                     b_.boolean(are_all_real) | (number < total)});
    }
    return own;
  }

  void stage(int radix, int done) {
    const bool is_first = done == 1;
    const bool is_last = done * radix == pass_.length;
    const bool reads_across = !is_along_rows_ || pass_.transforms() > 1;
    const bool writes_across = !is_along_rows_ || pass_.done > 1;
    std::vector<Butterfly> own = deal(radix, is_first ? reads_across : is_last && writes_across);
    const int stride = pass_.length / radix;
    for (Butterfly& each : own)
      for (int r = 0; r != radix; ++r)
        each.values.push_back(is_first ? load(each.transform, each.j + r * stride)
                                       : get(each.transform, each.j + r * stride));
    if (!is_first && !is_last) thread_.barrier();

    for (Butterfly& each : own) {
      const Reg k = b_.cast(Type::I32, b_.cast(Type::U32, each.j) % done);
      is_first ? turn_for_pass(each, stride) : turn(each.values, k, done * radix);
      each.values = butterfly(each.values);
      const Reg first = (each.j - k) * radix + k;
      const Place place = place_of(each.transform);
      b_.if_(is_last ? each.is_real & place.is_real : each.is_real, [&] {
        for (int r = 0; r != radix; ++r)
          is_last ? store(place, first + r * done, each.values[r])
                  : put(each.transform, first + r * done, each.values[r]);
      });
    }
    if (!is_last) thread_.barrier();
  }

  Complex load(Reg transform, Reg element) {
    const Place place = place_of(transform);
    return ends_.load(
        ends_.strip(place.row, place.j + wide(element) * pass_.transforms(), 1, b_.index(1)));
  }

  void store(const Place& place, Reg element, Complex value) {
    const Reg column = (place.j - place.k) * pass_.length + place.k + wide(element) * pass_.done;
    ends_.store(ends_.strip(place.row, column, 1, b_.index(1)), value);
  }

  Complex get(Reg transform, Reg element) {
    const Reg pair = b_.load(shared_ + tile_.place(transform, element), 2, {.alignment = 2});
    return {b_.lane(pair, b_.index(0)), b_.lane(pair, b_.index(1))};
  }

  void put(Reg transform, Reg element, Complex value) {
    b_.store(shared_ + tile_.place(transform, element),
             b_.with_lane(b_.splat(value.real, 2), 1, value.imaginary), {.alignment = 2});
  }

  /// Turns value `r` by `r step / whole`. Only powers of two take a series; the others are
  /// products.
  void turn(Complexes& values, Reg step, std::int64_t whole) {
    Complexes roots(values.size());
    for (std::size_t r = 1; r != values.size(); ++r) {
      const std::size_t highest = std::bit_floor(r);
      roots[r] = r == highest ? unit_root(ends_.type(), step * r, whole)
                              : roots[highest] * roots[r - highest];
      values[r] = values[r] * roots[r];
    }
  }

  void turn_for_pass(Butterfly& each, int stride) {
    if (pass_.done == 1) return;
    const Reg k = place_of(each.transform).k;
    for (int r = 0; r != std::ssize(each.values); ++r)
      each.values[r] = each.values[r] * unit_root(ends_.type(), k * wide(each.j + r * stride),
                                                  pass_.done * pass_.length);
  }

  Thread& thread_;
  Builder& b_;
  FourierPass pass_;
  bool is_along_rows_;
  FourierEnds ends_;
  Tile tile_;
  Pointer shared_;
};

} // namespace

void write_fourier(EntryWriter& writer) {
  const auto shape = writer.shape().as<FourierShape>();
  for (const FourierPass& pass : passes_of(shape)) {
    writer.add("fourier_pass_" + std::to_string(writer.names().size()), word_count<FourierWords>,
               [&](KernelEmitter& kernel, Thread& thread) {
                 PassWriter(kernel, thread, shape, pass).write();
               });
  }
}

void run_fourier(Launcher& launcher) {
  const Call& call = launcher.call;
  const int block_size = launcher.gpu.geometry().block_size;
  const bool is_along_rows =
      call.variant.shape.as<FourierShape>().way == FourierShape::Way::AlongRows;
  for_each_pass(call, launcher, [&](std::size_t entry, const FourierPass& pass, std::int64_t rows) {
    const Tile tile(pass, call.traits.key_bytes, block_size);
    const std::int64_t blocks = is_along_rows ? divide_up(rows * pass.transforms(), tile.count)
                                              : divide_up(rows, tile.count) * pass.transforms();
    launcher.run(entry, {blocks, block_size, tile.size() * call.traits.key_bytes});
  });
}

} // namespace weft::gpu
