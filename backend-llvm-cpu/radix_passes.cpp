// The kernels of the radix sort (radix_sort.cpp). Only the first calls the element. Keys are turned
// into digits a vector at a time, and then counted or moved one by one.
#include "backend-llvm-cpu/radix_sort.hpp"
#include "backend-llvm-cpu/skeletons.hpp"
#include "jit/skeleton/sorting.hpp"

namespace weft::cpu {

using namespace jit;

namespace {

/// Of a pass in cache. Its counts, and a line for each, stay in the first level.
constexpr int widest_digit = 11;
constexpr int batch = 256;

class PassWriter {
public:
  PassWriter(KernelEmitter& kernel, int lanes, Task task)
      : kernel_(kernel), b_(kernel.builder()), lanes_(lanes), task_(task),
        words_(kernel.read_words<SortWords<Reg>>()),
        ordinal_(ir::unsigned_of(kernel.targets().front().element)) {}

  /// A leaf that is an array already is left where it is.
  void stage() {
    const Pointers to = leaves_at(words_.to);
    const compiler::Values& leaves = kernel_.element().results;
    b_.if_(task_.begin == 0, [&] {
      for (int k = 0; k != std::ssize(leaves); ++k)
        b_.store(b_.pointer(Type::I64, words_.from) + k,
                 b_.address(kernel_.buffer_behind(leaves[k]).value_or(to[k])));
    });
    b_.for_(task_.begin, task_.end, b_.index(lanes_), [&](Reg at) {
      kernel_.visit(kernel_.element(), strip_at({at}, 0, lanes_, task_.end), {},
                    [&](const StripResults& each) {
                      for (std::size_t k = 0; k != leaves.size(); ++k)
                        if (!kernel_.buffer_behind(leaves[k]))
                          b_.store_masked(to[k] + at, b_.splat(each.values[k], lanes_), each.mask);
                    });
    });
  }

  void find_bounds() {
    for_each_chunk([&](Reg chunk, Reg begin, Reg end) {
      const auto [least, greatest] = bounds_of(leaves_at(words_.from).front(), begin, end);
      store_each({table(Type::U64), table(Type::U64) + 1}, chunk * 2,
                 {b_.cast(Type::U64, least), b_.cast(Type::U64, greatest)});
    });
  }

  void count_digits() {
    for_each_chunk([&](Reg chunk, Reg begin, Reg end) {
      count(leaves_at(words_.from).front(), begin, end, split_digit(),
            table(Type::I64) + chunk * words_.digits, words_.digits);
    });
  }

  void split() {
    constexpr int bytes_ahead = 64;
    const Pointers from = leaves_at(words_.from);
    const Pointers to = leaves_at(words_.to);
    for_each_chunk([&](Reg chunk, Reg begin, Reg end) {
      const Pointer cursors = table(Type::I64) + chunk * words_.digits;
      for_each_digit(from.front(), begin, end, split_digit(), [&](Reg at, Reg digit) {
        const Reg place =
            take_next(cursors + b_.load(b_.pointer(Type::U16, words_.bucket_of) + digit));
        store_each(to, place, load_each(from, at));
        // The processor does not follow this many streams by itself.
        for (const Pointer leaf : to)
          b_.prefetch(leaf + place + bytes_ahead / ir::bytes_of(leaf.element));
      });
    });
  }

  void finish() {
    b_.for_(task_.begin, task_.end, [&](Reg range) {
      const Reg begin = b_.load(table(Type::I64) + range * 2);
      sort_in_cache(begin, b_.load(table(Type::I64) + range * 2 + 1) - begin);
    });
  }

  void copy_to_targets() {
    copy(leaves_at(words_.from), kernel_.targets(), words_.begin + task_.begin,
         words_.begin + task_.end);
  }

private:
  /// (ordinal - least) >> shift & mask
  struct Digit {
    Reg least;
    Reg shift;
    Reg mask;
  };

  Digit split_digit() { return {b_.cast(ordinal_, words_.least), words_.shift, words_.digits - 1}; }
  Pointer table(Type type) { return b_.pointer(type, words_.table); }

  Pointers leaves_at(Reg addresses) {
    Pointers leaves;
    for (const Pointer target : kernel_.targets())
      leaves.push_back(b_.pointer(target.element,
                                  b_.load(b_.pointer(Type::I64, addresses) + std::ssize(leaves))));
    return leaves;
  }

  void for_each_chunk(const std::function<void(Reg chunk, Reg begin, Reg end)>& body) {
    b_.for_(task_.begin, task_.end, [&](Reg chunk) {
      const Reg begin = words_.begin + chunk * words_.chunk;
      body(chunk, begin, min(begin + words_.chunk, words_.end));
    });
  }

  /// Calls `body` on whole strips, and then on single elements.
  void for_each_strip(Reg begin, Reg end, const std::function<void(Reg at, int lanes)>& body) {
    const Reg whole_end = begin + ((end - begin) & -lanes_);
    b_.for_(begin, whole_end, b_.index(lanes_), [&](Reg at) { body(at, lanes_); });
    b_.for_(whole_end, end, [&](Reg at) { body(at, 1); });
  }

  void copy(const Pointers& from, const Pointers& to, Reg begin, Reg end) {
    for_each_strip(begin, end,
                   [&](Reg at, int lanes) { store_each(to, at, load_each(from, at, lanes)); });
  }

  std::pair<Reg, Reg> bounds_of(Pointer keys, Reg begin, Reg end) {
    const Var low(b_.splat(b_.integer(ordinal_, -1), lanes_));
    const Var high(b_.splat(b_.integer(ordinal_, 0), lanes_));
    for_each_strip(begin, end, [&](Reg at, int lanes) {
      const Reg ordinal = ordinal_of(b_.load(keys + at, lanes));
      low.set(min(low.get(), ordinal));
      high.set(max(high.get(), ordinal));
    });
    const auto across = [&](Op op, Reg vector) {
      for (int half = lanes_ / 2; half != 0; half /= 2)
        vector =
            binary(op, vector, b_.shuffle(vector, vector, lanes_, [&](int k) { return k ^ half; }));
      return b_.lane(vector, b_.index(0));
    };
    return {across(Op::Min, low.get()), across(Op::Max, high.get())};
  }

  /// The digits of a batch go through memory, which is quicker than taking them out of vectors.
  void for_each_digit(Pointer keys, Reg begin, Reg end, Digit digit,
                      const std::function<void(Reg at, Reg digit)>& body) {
    constexpr int unrolled = 4;
    const Pointer digits = b_.stack_array(Type::U16, batch);
    b_.for_(begin, end, b_.index(batch), [&](Reg first) {
      const Reg count = min(end - first, batch);
      for_each_strip(b_.index(0), count, [&](Reg k, int lanes) {
        b_.prefetch((keys + first + k).as(Type::U8) + prefetch_distance);
        const Reg distance = ordinal_of(b_.load(keys + first + k, lanes)) - digit.least;
        b_.store(digits + k, b_.cast(Type::U16, distance >> b_.cast(ordinal_, digit.shift)) &
                                 b_.cast(Type::U16, digit.mask));
      });
      const auto take = [&](Reg k) { body(first + k, b_.load(digits + k)); };
      b_.for_(b_.index(0), count & -unrolled, b_.index(unrolled), [&](Reg k) {
        for (int step = 0; step != unrolled; ++step) take(k + step);
      });
      b_.for_(count & -unrolled, count, take);
    });
  }

  Pointers either(Reg condition, Pointers chosen, const Pointers& others) {
    for (std::size_t k = 0; k != chosen.size(); ++k)
      chosen[k] = b_.pointer(chosen[k].element,
                             b_.select(condition, b_.address(chosen[k]), b_.address(others[k])));
    return chosen;
  }

  Reg take_next(Pointer cursor) {
    const Reg place = b_.load(cursor);
    b_.store(cursor, place + 1);
    return place;
  }

  void count(Pointer keys, Reg begin, Reg end, Digit digit, Pointer counts, Reg digits) {
    for_each_strip(b_.index(0), digits, [&](Reg at, int lanes) {
      b_.store(counts + at, b_.splat(b_.integer(counts.element, 0), lanes));
    });
    for_each_digit(keys, begin, end, digit, [&](Reg /*at*/, Reg own) { take_next(counts + own); });
  }

  /// From the lowest digit up, over just the bits in which the range's keys differ.
  void sort_in_cache(Reg begin, Reg size) {
    const Pointers source = advanced(leaves_at(words_.from), begin);
    const Pointers spare = advanced(leaves_at(words_.spare), task_.worker * words_.capacity * 2);
    const std::pair<Reg, Reg> bounds = bounds_of(source.front(), b_.index(0), size);
    const auto width_of = [&](Reg x) {
      return b_.index(64) - b_.apply(Op::LeadingZeros, {b_.cast(Type::I64, x)});
    };
    const Reg bits = width_of(bounds.second - bounds.first);
    const Reg widest = max(min(width_of(size) - 1, widest_digit), 1);
    const Reg passes = (bits + widest - 1) / widest;
    const Reg width = (bits + passes - 1) / max(passes, 1);
    const Reg digits = b_.index(1) << width;
    // The source may be the targets, so a single pass cannot write there.
    const Pointers targets = advanced(kernel_.targets(), begin);
    const auto before = [&](Reg pass) {
      return either(pass == 0, source,
                    either((pass == passes) & (passes > 1), targets,
                           advanced(spare, (pass & 1) * words_.capacity)));
    };
    const Pointer cursors = b_.stack_array(Type::U32, 1 << widest_digit);
    b_.for_(b_.index(0), passes, [&](Reg pass) {
      const Pointers from = before(pass);
      const Pointers to = before(pass + 1);
      const Digit digit{bounds.first, pass * width, digits - 1};
      count(from.front(), b_.index(0), size, digit, cursors, digits);
      const Var total(b_.integer(Type::U32, 0));
      b_.for_(b_.index(0), digits, [&](Reg each) {
        const Reg own = b_.load(cursors + each);
        b_.store(cursors + each, total.get());
        total.set(total.get() + own);
      });
      for_each_digit(from.front(), b_.index(0), size, digit, [&](Reg at, Reg own) {
        store_each(to, take_next(cursors + own), load_each(from, at));
      });
    });
    b_.if_(passes < 2, [&] { copy(before(passes), targets, b_.index(0), size); });
  }

  KernelEmitter& kernel_;
  Builder& b_;
  int lanes_;
  Task task_;
  SortWords<Reg> words_;
  Type ordinal_;
};

} // namespace

void write_radix_sort(EntryWriter& writer) {
  const auto add_entry = [&](const char* name, void (PassWriter::*write)()) {
    writer.add(name, [&](KernelEmitter& kernel, Task task) {
      (PassWriter(kernel, writer.lanes(), task).*write)();
    });
  };
  add_entry("stage_elements", &PassWriter::stage);
  add_entry("find_bounds", &PassWriter::find_bounds);
  add_entry("count_digits", &PassWriter::count_digits);
  add_entry("split", &PassWriter::split);
  add_entry("finish", &PassWriter::finish);
  add_entry("copy", &PassWriter::copy_to_targets);
}

} // namespace weft::cpu
