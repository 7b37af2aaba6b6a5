// One pass of a Fourier transform (jit/skeleton/fourier_plan.hpp). Each lane has a short transform
// of its own, so the butterflies need no shuffles, whatever the length. Where a transform's
// elements are neighbours in memory, they are transposed on the way in or out.
//
// The stages work in place, depth first, so that all but the first find their elements in the
// first-level cache. The last writes to a second buffer, in the right order.
#include "backend-llvm-cpu/skeletons.hpp"
#include "jit/skeleton/fourier_ends.hpp"
#include "jit/skeleton/transpose.hpp"

namespace weft::cpu {

using namespace jit;

namespace {

/// A larger butterfly would not stay in the registers.
constexpr int largest_radix = 10;

std::int64_t side_by_side(const FourierPass& pass) {
  return pass.done == 1 ? pass.transforms() : pass.done;
}

/// How a pass's transforms are dealt to the lanes.
struct Dealing {
  Dealing(FourierShape shape, const FourierPass& pass, int lanes)
      : has_lanes_in_row(shape.way == FourierShape::Way::AlongRows && pass.transforms() > 1),
        span(has_lanes_in_row ? side_by_side(pass) : 1), strips_in_span(divide_up(span, lanes)),
        strips_in_row(pass.transforms() / span * strips_in_span) {}

  bool has_lanes_in_row; ///< Otherwise each lane has a row.
  std::int64_t span;     ///< How many transforms have their results side by side.
  std::int64_t strips_in_span;
  std::int64_t strips_in_row;
};

/// In floats, for one buffer: a vector of each part for each element, and some padding.
std::int64_t buffer_size(int length, int lanes) {
  return 2 * lanes * (round_up(length, lanes) + 2 * 16);
}
/// The two buffers, and the roots of unity.
std::int64_t worker_room(int length, int lanes) {
  return 2 * buffer_size(length, lanes) + 2 * round_up(length, 16);
}

class PassWriter {
public:
  PassWriter(KernelEmitter& kernel, FourierShape shape, FourierPass pass, int lanes, Task task)
      : b_(kernel.builder()), pass_(pass), lanes_(lanes), task_(task), dealing_(shape, pass, lanes),
        is_along_rows_(shape.way == FourierShape::Way::AlongRows),
        radices_(split_length(pass.length, largest_radix)), room_(kernel.read_words<Reg>()),
        ends_(kernel, shape, pass),
        work_(b_.pointer(ends_.type(), room_) + task.worker * worker_room(pass.length, lanes)),
        ordered_(work_ + buffer_size(pass.length, lanes)),
        roots_(ordered_ + buffer_size(pass.length, lanes)) {}

  void write() {
    for_each_strip([&](Reg first) {
      const auto [real, imaginary] =
          unit_root(ends_.type(), first + b_.iota(Type::I64, lanes_), pass_.length);
      b_.store(roots_ + first, real);
      b_.store(imaginary_roots() + first, imaginary);
    });
    b_.for_(task_.begin, task_.end, [&](Reg number) {
      const Item item = item_at(number);
      is_along_rows_ && !dealing_.has_lanes_in_row ? load_transposed(item) : load(item);
      transform(0, work_, pass_.length, ordered_, 1);
      is_along_rows_&& pass_.done == 1 ? store_transposed(item) : store(item);
    });
  }

private:
  /// The first lane's transform, and how many lanes have one.
  struct Item {
    Reg row;
    Reg j;
    Reg k;
    Reg count;
  };

  Item item_at(Reg number) {
    if (!dealing_.has_lanes_in_row) {
      const Reg strips = (ends_.rows() + (lanes_ - 1)) / lanes_;
      const Reg row = number % strips * lanes_;
      return {row, number / strips, number / strips % pass_.done, min(ends_.rows() - row, lanes_)};
    }
    const Reg strip = number % dealing_.strips_in_row;
    const Reg in_span = strip % dealing_.strips_in_span * lanes_;
    return {
        number / dealing_.strips_in_row, strip / dealing_.strips_in_span * dealing_.span + in_span,
        pass_.done == 1 ? b_.index(0) : in_span, min(b_.index(dealing_.span) - in_span, lanes_)};
  }

  void for_each_strip(const std::function<void(Reg)>& body) {
    b_.for_(b_.index(0), b_.index(pass_.length), b_.index(lanes_), body);
  }
  [[nodiscard]] Pointer imaginary_roots() const { return roots_ + round_up(pass_.length, 16); }

  [[nodiscard]] std::int64_t slot() const { return std::int64_t{2} * lanes_; }
  Complex get(Pointer at) { return {b_.load(at, lanes_), b_.load(at + lanes_, lanes_)}; }
  void put(Pointer at, Complex value) {
    b_.store(at, value.real);
    b_.store(at + lanes_, value.imaginary);
  }

  /// A slot lies between the parts that the first stage makes, so that they are in other cache
  /// sets.
  Pointer work_slot(Reg element) {
    return work_ +
           (element + natural_quotient(element, b_.index(pass_.length / radices_.front()))) *
               slot();
  }

  /// Where a lane's elements wait to be transposed, strip after strip.
  [[nodiscard]] Pointer lane_strip(Pointer buffer, Reg lane, Reg first) const {
    return buffer + (lane * (round_up(pass_.length, lanes_) + lanes_) + first) * 2;
  }

  void load(const Item& item) {
    const Reg k = item.k + b_.iota(Type::I64, dealing_.has_lanes_in_row ? lanes_ : 1);
    b_.for_(b_.index(0), b_.index(pass_.length), [&](Reg r) {
      const Complex value =
          ends_.load(ends_.strip(item.row, item.j + r * pass_.transforms(), lanes_, item.count));
      const std::int64_t whole = pass_.done * pass_.length;
      const auto narrow = [&](Reg x) { return whole <= INT32_MAX / 2 ? b_.cast(Type::I32, x) : x; };
      put(work_slot(r),
          pass_.done == 1 ? value : value * unit_root(ends_.type(), narrow(r) * narrow(k), whole));
    });
  }

  void store(const Item& item) {
    b_.for_(b_.index(0), b_.index(pass_.length), [&](Reg r) {
      const Reg column = (item.j - item.k) * pass_.length + item.k + r * pass_.done;
      ends_.store(ends_.strip(item.row, column, lanes_, item.count), get(ordered_ + r * slot()));
    });
  }

  /// For each square of lanes, moves the vectors at `from` to those at `to`.
  void transpose(const std::function<Pointer(Reg, int)>& from,
                 const std::function<Pointer(Reg, int)>& to) {
    for_each_strip([&](Reg first) {
      b_.for_(b_.index(0), b_.index(slot()), b_.index(lanes_), [&](Reg part) {
        Regs square;
        for (int k = 0; k != lanes_; ++k) square.push_back(b_.load(from(first, k) + part, lanes_));
        square = transposed(std::move(square));
        for (int k = 0; k != lanes_; ++k) b_.store(to(first, k) + part, square[k]);
      });
    });
  }

  Reg left_from(Reg first) {
    return pass_.length % lanes_ == 0 ? b_.index(lanes_)
                                      : min(b_.index(pass_.length) - first, lanes_);
  }

  /// Lanes with no row repeat the last.
  void load_transposed(const Item& item) {
    b_.for_(b_.index(0), b_.index(lanes_), [&](Reg lane) {
      for_each_strip([&](Reg first) {
        put(lane_strip(ordered_, lane, first),
            ends_.load(ends_.strip(item.row + min(lane, item.count - 1), first, lanes_,
                                   left_from(first))));
      });
    });
    transpose([&](Reg first, int k) { return lane_strip(ordered_, b_.index(k), first); },
              [&](Reg first, int k) { return work_slot(first + k); });
  }

  void store_transposed(const Item& item) {
    transpose([&](Reg first, int k) { return ordered_ + (first + k) * slot(); },
              [&](Reg first, int k) { return lane_strip(work_, b_.index(k), first); });
    b_.for_(b_.index(0), item.count, [&](Reg lane) {
      const Reg row = dealing_.has_lanes_in_row ? item.row : item.row + lane;
      const Reg start = dealing_.has_lanes_in_row ? (item.j + lane) * pass_.length : b_.index(0);
      for_each_strip([&](Reg first) {
        ends_.store(ends_.strip(row, start + first, lanes_, left_from(first)),
                    get(lane_strip(work_, lane, first)));
      });
    });
  }

  /// Of `size` elements from `part` on. The results go to every `step`-th slot from `results`.
  void transform(std::size_t stage, Pointer part, int size, Pointer results, int step) {
    const int radix = radices_[stage];
    const int rest = size / radix;
    const std::int64_t pitch = (stage == 0 ? rest + 1 : rest) * slot();
    const auto butterfly_at = [&](Pointer first) {
      Complexes values;
      for (int r = 0; r != radix; ++r) values.push_back(get(first + r * pitch));
      return butterfly(values);
    };
    if (rest == 1) {
      const Complexes values = butterfly_at(part);
      for (int r = 0; r != radix; ++r) put(results + r * step * slot(), values[r]);
      return;
    }
    b_.for_(b_.index(0), b_.index(rest), [&](Reg k) {
      const Pointer first = part + k * slot();
      const Complexes values = butterfly_at(first);
      put(first, values[0]);
      for (int r = 1; r != radix; ++r) {
        const Reg root = k * (r * step);
        put(first + r * pitch,
            values[r] * Complex{b_.load(roots_ + root), b_.load(imaginary_roots() + root)});
      }
    });
    b_.for_(b_.index(0), b_.index(radix), [&](Reg r) {
      transform(stage + 1, part + r * pitch, rest, results + r * (step * slot()), step * radix);
    });
  }

  Builder& b_;
  FourierPass pass_;
  int lanes_;
  Task task_;
  Dealing dealing_;
  bool is_along_rows_;
  Factors radices_;
  Reg room_;
  FourierEnds ends_;
  Pointer work_;
  Pointer ordered_;
  Pointer roots_;
};

} // namespace

void write_fourier(EntryWriter& writer) {
  const auto shape = writer.shape().as<FourierShape>();
  for (const FourierPass& pass : passes_of(shape)) {
    writer.add("fourier_pass_" + std::to_string(writer.names().size()),
               [&](KernelEmitter& kernel, Task task) {
                 PassWriter(kernel, shape, pass, writer.lanes(), task).write();
               });
  }
}

void run_fourier(Launcher& launcher) {
  constexpr int cost_of_element = 40;
  const Call& call = launcher.call;
  const auto shape = call.variant.shape.as<FourierShape>();
  const int lanes = launcher.lanes();
  launcher.add_buffer(Type::U8, launcher.machine.threads * call.traits.key_bytes *
                                    worker_room(passes_of(shape).front().length, lanes));
  for_each_pass(call, launcher, [&](std::size_t entry, const FourierPass& pass, std::int64_t rows) {
    const Dealing dealing(shape, pass, lanes);
    const std::int64_t items =
        (dealing.has_lanes_in_row ? rows : divide_up(rows, lanes)) * dealing.strips_in_row;
    launcher.run(entry, divide(items, std::int64_t{pass.length} * lanes * cost_of_element, 1,
                               launcher.machine));
  });
}

} // namespace weft::cpu
