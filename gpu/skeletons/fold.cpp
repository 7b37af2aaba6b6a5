// Fold: each level cuts the rows into chunks and leaves one total for each, until a row is a single
// chunk and can be finished. The first level reads the elements, and later ones the totals. No
// thread adds more than a short run in sequence, so errors grow as in a pairwise sum, and nothing
// depends on timing, so results repeat.
//
// Along rows, a chunk goes to a group of warps (row_group.hpp). Across rows, a thread walks a strip
// of rows.
#include "gpu/skeletons/row_group.hpp"
#include "jit/skeleton/reduce.hpp"

namespace weft::gpu {

using namespace jit;

namespace {

enum class Operands : std::uint8_t { Elements, Totals };

class FoldWriter {
public:
  FoldWriter(KernelEmitter& kernel, Thread& thread, int lanes, Operands operands)
      : kernel_(kernel), thread_(thread), b_(kernel.builder()), lanes_(lanes), operands_(operands),
        rows_(kernel.extents<RowExtents>().rows), level_(kernel.read_words<FoldLevel<Reg>>()),
        earlier_(kernel.read_leaf_buffers()), partials_(kernel.read_leaf_buffers()) {}

  void along_rows() {
    const RowGroup group(thread_, rows_, level_);
    const auto deliver_chunk = [&](const Strip& row, const Regs& total) {
      deliver(kernel_, row, total, level_.chunks == 1, partials_, group.number());
    };
    if (operands_ == Operands::Elements) {
      group.fold(kernel_, lanes_, deliver_chunk);
    } else {
      group.fold(kernel_, lanes_, deliver_chunk,
                 [&](const Strip& strip) { return totals_of(strip); });
    }
  }

  void across_rows() {
    const Reg strips = natural_quotient(rows_ + (lanes_ - 1), b_.index(lanes_));
    const Reg chunk = natural_quotient(thread_.in_grid(), strips);
    const Reg row = (thread_.in_grid() - chunk * strips) * lanes_;
    b_.if_(chunk < level_.chunks, [&] {
      const Reg begin = chunk * level_.span;
      const Accumulator total(kernel_, lanes_);
      b_.for_(begin, min(begin + level_.span, level_.length), [&](Reg at) {
        const Strip strip = strip_at({row, at}, 0, lanes_, rows_);
        const Regs values = operands_ == Operands::Elements
                                ? kernel_.elements(strip)
                                : load_partials(earlier_, at * rows_ + row, strip);
        total.add(values, b_.first_lanes(strip.count, lanes_));
      });
      deliver(kernel_, strip_at({row}, 0, lanes_, rows_), total.total(), level_.chunks == 1,
              partials_, chunk * rows_ + row);
    });
  }

private:
  /// A strip along a row, with the monoid's identity in the lanes past its end.
  Regs totals_of(const Strip& strip) {
    const Reg position = strip.indices[0] * level_.length + b_.cast(Type::I64, strip.indices[1]);
    return b_.select(b_.first_lanes(strip.count, lanes_), load_partials(earlier_, position, strip),
                     kernel_.identities(lanes_));
  }

  KernelEmitter& kernel_;
  Thread& thread_;
  Builder& b_;
  int lanes_;
  Operands operands_;
  Reg rows_;
  FoldLevel<Reg> level_;
  Pointers earlier_;
  Pointers partials_;
};

} // namespace

void write_fold(EntryWriter& writer) {
  const std::size_t words = word_count<FoldLevel> + 2 * writer.kernel().leaves.size();
  for (const Operands operands : {Operands::Elements, Operands::Totals}) {
    const char* name = operands == Operands::Elements ? "fold_elements" : "fold_totals";
    writer.add(name, words, [&](KernelEmitter& kernel, Thread& thread) {
      FoldWriter fold(kernel, thread, writer.lanes(), operands);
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
  Words earlier(call.traits.leaf_count);
  const std::int64_t rows = std::get<RowSizes>(call.sizes).rows;
  auto sizes = std::get<RowSizes>(call.whole);
  for (Operands operands = Operands::Elements;; operands = Operands::Totals) {
    const auto level = shape_fold(sizes, launcher.strategy(), launcher.lanes(), geometry);
    call.words.resize(common_words);
    append_words(call.words, level);
    call.words.insert(call.words.end(), earlier.begin(), earlier.end());
    launcher.add_leaf_buffers(call.kernel, level.chunks > 1 ? rows * level.chunks : 0);
    Grid grid = fold_grid(rows, level, launcher.strategy(), launcher.lanes(), geometry);
    grid.shared_bytes = RowGroup::shared_slots(geometry.warps_per_block()) * call.traits.leaf_bytes;
    launcher.run(static_cast<std::size_t>(operands), grid);
    if (level.chunks == 1) return;
    earlier.assign(call.words.end() - call.traits.leaf_count, call.words.end());
    sizes.length = level.chunks;
  }
}

} // namespace weft::gpu
