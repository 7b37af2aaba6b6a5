// Fold: each level cuts the rows into chunks and leaves one total for each, until a row is a single
// chunk and can be finished. The first level reads the elements, and later ones the totals. No
// thread adds more than a short run in sequence, so errors grow as in a pairwise sum, and nothing
// depends on timing, so results repeat.
//
// Along rows, a warp takes a contiguous span. With a commutative monoid its threads keep their own
// totals until the span ends; otherwise the warp reduces each step in order, by shuffles. The
// warps of a group then meet in shared memory. Across rows, a thread walks a strip of rows.
#include "backend-ptx/skeletons.hpp"
#include "backend-ptx/warp.hpp"
#include "jit/reduce.hpp"

namespace weft::ptx {

using namespace jit;

namespace {

enum class Source : std::uint8_t { Elements, Totals };

/// For each leaf; the most warps that a block has.
constexpr std::int64_t shared_slots = 32;

class FoldWriter {
public:
  FoldWriter(KernelEmitter& kernel, Thread& thread, int lanes, Source source)
      : kernel_(kernel), thread_(thread), b_(kernel.builder()), lanes_(lanes), source_(source),
        rows_(kernel.extent(0)), level_(kernel.read_words<FoldLevel<Reg>>()),
        earlier_(kernel.read_leaf_buffers()), partials_(kernel.read_leaf_buffers()) {}

  void along_rows() {
    const Reg warp = thread_.warp_in_block();
    const Reg group_size = b_.index(1) << level_.group;
    const Reg item = (thread_.block() * thread_.warps_per_block() + warp) >> level_.group;
    const Reg row = quotient(item, level_.chunks);
    const Reg member = warp & (group_size - 1);
    const Reg begin = (((item - row * level_.chunks) << level_.group) + member) * level_.span;
    const Reg end = b_.select(row < rows_, min(begin + level_.span, level_.length), begin);
    const Vars total(kernel_.monoids() ? fold_span_freely(row, begin, end)
                                       : fold_span_in_order(row, begin, end));

    const Pointers totals = thread_.shared_arrays(kernel_.leaves(), b_.index(shared_slots));
    const Reg leads_warp = thread_.in_warp() == 0;
    b_.if_(leads_warp, [&] { store_each(totals, warp, total.get()); });
    thread_.barrier();
    b_.if_(leads_warp & (member == 0) & (row < rows_), [&] {
      b_.for_(b_.index(1), group_size, [&](Reg other) {
        b_.if_(begin + other * level_.span < level_.length,
               [&] { total.set(kernel_.combine(total.get(), load_each(totals, warp + other))); });
      });
      deliver(kernel_, strip_at({row}, 0, 1, rows_), total.get(), level_.chunks == 1, partials_,
              item);
    });
  }

  void across_rows() {
    const Reg strips = quotient(rows_ + (lanes_ - 1), b_.index(lanes_));
    const Reg chunk = quotient(thread_.in_grid(), strips);
    const Reg row = (thread_.in_grid() - chunk * strips) * lanes_;
    b_.if_(chunk < level_.chunks, [&] {
      const Reg begin = chunk * level_.span;
      const Accumulator total(kernel_, lanes_);
      b_.for_(begin, min(begin + level_.span, level_.length), [&](Reg at) {
        const Strip strip = strip_at({row, at}, 0, lanes_, rows_);
        const Regs values = source_ == Source::Elements
                                ? kernel_.elements(strip)
                                : load_partials(earlier_, at * rows_ + row, strip);
        total.add(values, b_.first_lanes(strip.count, lanes_));
      });
      deliver(kernel_, strip_at({row}, 0, lanes_, rows_), total.total(), level_.chunks == 1,
              partials_, chunk * rows_ + row);
    });
  }

private:
  Reg quotient(Reg a, Reg b) {
    return b_.cast(Type::I64, b_.cast(Type::U64, a) / b_.cast(Type::U64, b));
  }

  /// A strip along a row, with the monoid's identity in the lanes past its end.
  Regs values_of(const Strip& strip) {
    if (source_ == Source::Elements) return kernel_.elements(strip);
    const Reg position = strip.indices[0] * level_.length + strip.indices[1];
    return b_.select(b_.first_lanes(strip.count, lanes_), load_partials(earlier_, position, strip),
                     kernel_.identities(lanes_));
  }

  Regs fold_span_freely(Reg row, Reg begin, Reg end) {
    const Accumulator own(kernel_, 1);
    const Reg step = b_.index(std::int64_t{lanes_} * thread_.warp_size());
    b_.for_(begin + thread_.in_warp() * lanes_, end, step, [&](Reg at) {
      const Strip strip = strip_at({row, at}, 1, lanes_, end);
      own.add(reduce_lanes(kernel_, values_of(strip), strip.count), b_.boolean(true));
    });
    return reduce_warp(kernel_, thread_, own.total(), b_.boolean(true));
  }

  Regs fold_span_in_order(Reg row, Reg begin, Reg end) {
    const Accumulator span(kernel_, 1);
    b_.for_(begin, end, b_.index(std::int64_t{lanes_} * thread_.warp_size()), [&](Reg first) {
      const Reg at = first + thread_.in_warp() * lanes_;
      const Vars own(kernel_.identities(1));
      b_.if_(at < end, [&] {
        const Strip strip = strip_at({row, at}, 1, lanes_, end);
        own.set(reduce_lanes(kernel_, values_of(strip), strip.count));
      });
      span.add(reduce_warp(kernel_, thread_, own.get(), at < end), thread_.in_warp() == 0);
    });
    return span.total();
  }

  KernelEmitter& kernel_;
  Thread& thread_;
  Builder& b_;
  int lanes_;
  Source source_;
  Reg rows_;
  FoldLevel<Reg> level_;
  Pointers earlier_;
  Pointers partials_;
};

} // namespace

void write_fold(EntryWriter& writer) {
  const std::size_t words = word_count<FoldLevel> + 2 * writer.kernel().leaves().size();
  for (const Source source : {Source::Elements, Source::Totals}) {
    const char* name = source == Source::Elements ? "fold_elements" : "fold_totals";
    writer.add(name, words, [&](KernelEmitter& kernel, Thread& thread) {
      FoldWriter fold(kernel, thread, writer.lanes(), source);
      if (writer.strategy() == Strategy::FoldAlongRows) {
        fold.along_rows();
      } else {
        fold.across_rows();
      }
    });
  }
}

void run_fold(Launcher& launcher) {
  const Call& call = launcher.call;
  const Geometry& geometry = launcher.gpu.geometry();
  const std::size_t common_words = call.words.size();
  Words earlier(call.profile.leaf_count);
  Sizes sizes = call.sizes;
  for (Source source = Source::Elements;; source = Source::Totals) {
    const auto level = shape_fold(sizes, launcher.strategy(), launcher.lanes(), geometry);
    call.words.resize(common_words);
    append_words(call.words, level);
    call.words.insert(call.words.end(), earlier.begin(), earlier.end());
    launcher.add_leaf_buffers(call.kernel, level.chunks > 1 ? sizes.first * level.chunks : 0);
    Grid grid = fold_grid(sizes.first, level, launcher.strategy(), launcher.lanes(), geometry);
    grid.shared_bytes = shared_slots * call.profile.leaf_bytes;
    launcher.run(static_cast<std::size_t>(source), grid);
    if (level.chunks == 1) return;
    earlier.assign(call.words.end() - call.profile.leaf_count, call.words.end());
    sizes.second = level.chunks;
  }
}

} // namespace weft::ptx
