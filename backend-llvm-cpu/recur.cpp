// Recur: an item of work is a tile of rows, which goes through all the columns.
//
// With few rows, each is a plain loop (jit/skeleton/recur.hpp). Otherwise each lane has a row.
// Where rows lie side by side, a step loads and stores whole vectors, and the tile's states wait in
// the first-level cache. Where each row is contiguous, a block of columns is read along the rows
// into a buffer, and transposed in registers; what the steps emit goes back the same way.
//
// What one pass hands on to a second waits in memory of the worker's own, and so stays in its
// cache.
#include "jit/skeleton/recur.hpp"
#include "backend-llvm-cpu/skeletons.hpp"
#include "jit/skeleton/transpose.hpp"

namespace weft::cpu {

using namespace jit;

namespace {

constexpr int columns_ahead = 8;
constexpr int block_columns = 32;

/// Emits `body` for a whole strip, and again for a short one.
void whole_or_short(Strip strip, const std::function<void(const Strip&)>& body) {
  Builder& b = *strip.count.builder;
  Strip whole = strip;
  whole.count = like(strip.count, strip.lanes);
  strip.is_short = true;
  b.if_(
      strip.count == strip.lanes, [&] { body(whole); }, [&] { body(strip); },
      Builder::Odds::Likely);
}

class RecurWriter {
public:
  RecurWriter(RecurSteps& steps, Reg pitch, int lanes)
      : steps_(steps), kernel_(steps.kernel), b_(kernel_.builder()), recur_(steps.pass),
        lanes_(lanes), rows_(kernel_.extents<RecurExtents>().rows),
        length_(kernel_.extents<RecurExtents>().length), pitch_(pitch) {}

  void across_rows(Reg first, Reg limit, std::int64_t most_rows) {
    const Pointers states = buffers_for(recur_.start.results, most_rows);
    const auto for_each_strip = [&](Reg column,
                                    const std::function<void(const Strip&, Reg)>& body) {
      b_.for_(first, limit, b_.index(lanes_),
              [&](Reg row) { body(strip_at({row, column}, 0, lanes_, rows_), row - first); });
    };
    for_each_strip(b_.index(0), [&](const Strip& strip, Reg k) {
      store_each(states, k, kernel_.results(recur_.start, strip));
    });
    b_.for_(b_.index(0), length_, [&](Reg done) {
      const Reg column = recur_.is_backward ? length_ - 1 - done : done;
      for_each_strip(column, [&](const Strip& any, Reg k) {
        Strip ahead = any;
        ahead.indices.back() = column + (recur_.is_backward ? -columns_ahead : columns_ahead);
        kernel_.prefetch(ahead);
        whole_or_short(any, [&](const Strip& strip) {
          Regs state = load_each(states, k, lanes_);
          const Regs emitted =
              steps_.take(strip, state, kernel_.results(recur_.element, strip), column * pitch_ + k,
                          b_.first_lanes(strip.count, lanes_));
          store_each(states, k, state);
          kernel_.visit(recur_.output, strip, emitted);
        });
      });
    });
    for_each_strip(b_.index(0), [&](const Strip& strip, Reg k) {
      kernel_.visit(recur_.finish, strip, load_each(states, k, lanes_));
    });
  }

  void in_tiles(Reg first, Reg limit) {
    const Block elements = block_for(recur_.element.results);
    const Block outputs = block_for(recur_.output.parameters);
    const Strip rows = strip_at({first}, 0, lanes_, rows_);
    const Vars states(kernel_.results(recur_.start, rows));
    const Reg blocks = (length_ + (block_columns - 1)) / block_columns;
    b_.for_(b_.index(0), blocks, [&](Reg done) {
      const Reg begin = (recur_.is_backward ? blocks - 1 - done : done) * block_columns;
      const Reg count = min(length_ - begin, block_columns);
      const auto along_rows = [&](const std::function<void(const Strip&, Reg place)>& body) {
        b_.for_(first, limit, [&](Reg row) {
          b_.for_(b_.index(0), count, b_.index(lanes_), [&](Reg k) {
            body(strip_at({row, begin + k}, 1, lanes_, length_), (row - first) * block_columns + k);
          });
        });
      };
      along_rows([&](const Strip& strip, Reg place) {
        Strip ahead = strip;
        ahead.indices.back() =
            strip.indices.back() + (recur_.is_backward ? -block_columns : block_columns);
        kernel_.prefetch(ahead);
        store_each(elements.by_rows, place, kernel_.results(recur_.element, strip));
      });
      transpose(elements, count, true);
      b_.for_(b_.index(0), count, [&](Reg steps) {
        const Reg column = recur_.is_backward ? count - 1 - steps : steps;
        const Reg place = column * lanes_;
        Regs state = states.get();
        store_each(outputs.by_columns, place,
                   steps_.take(rows, state, load_each(elements.by_columns, place, lanes_),
                               (begin + column) * lanes_, b_.boolean(true)));
        states.set(state);
      });
      if (recur_.output.outputs().empty()) return;
      transpose(outputs, count, false);
      along_rows([&](const Strip& strip, Reg place) {
        kernel_.visit(recur_.output, strip, load_each(outputs.by_rows, place, lanes_));
      });
    });
    kernel_.visit(recur_.finish, rows, states.get());
  }

private:
  /// A block of `lanes_` rows, in both orders.
  struct Block {
    Pointers by_rows;
    Pointers by_columns;
  };

  Pointers buffers_for(const compiler::Values& values, std::int64_t count) {
    Pointers buffers;
    for (const Type type : kernel_.types_of(values)) buffers.push_back(b_.stack_array(type, count));
    return buffers;
  }

  /// It starts as zeros, since the lanes that are not real are transposed with the rest.
  Block block_for(const compiler::Values& values) {
    const int size = lanes_ * block_columns;
    Block block{buffers_for(values, size), buffers_for(values, size)};
    b_.if_(((rows_ | length_) & (lanes_ - 1)) != 0, [&] {
      b_.for_(b_.index(0), b_.index(size), b_.index(lanes_), [&](Reg k) {
        for (const Pointers* buffers : {&block.by_rows, &block.by_columns})
          store_each(*buffers, k, zeros(b_, kernel_.types_of(values), lanes_));
      });
    });
    return block;
  }

  void transpose(const Block& block, Reg count, bool is_to_columns) {
    b_.for_(b_.index(0), count, b_.index(lanes_), [&](Reg column) {
      for (std::size_t leaf = 0; leaf != block.by_rows.size(); ++leaf) {
        const auto line = [&](bool is_column, int k) {
          return is_column ? block.by_columns[leaf] + (column + k) * lanes_
                           : block.by_rows[leaf] + (column + k * block_columns);
        };
        Regs lines;
        for (int k = 0; k != lanes_; ++k) lines.push_back(b_.load(line(!is_to_columns, k), lanes_));
        lines = transposed(std::move(lines));
        for (int k = 0; k != lanes_; ++k) b_.store(line(is_to_columns, k), lines[k]);
      }
    });
  }

  RecurSteps& steps_;
  KernelEmitter& kernel_;
  Builder& b_;
  const compiler::RecurPass& recur_;
  int lanes_;
  Reg rows_;
  Reg length_;
  Reg pitch_;
};

} // namespace

void write_recur(EntryWriter& writer) {
  writer.add("recur", [&](KernelEmitter& kernel, Task task) {
    const auto tile = kernel.read_words<Reg>();
    const auto pitch = kernel.read_words<Reg>();
    const Handover handover(kernel, task.worker * pitch * kernel.extents<RecurExtents>().length,
                            pitch);
    const int lanes = writer.lanes();
    kernel.builder().for_(task.begin, task.end, tile, [&](Reg first) {
      const Reg limit = min(first + tile, task.end);
      for (const compiler::RecurPass& pass : kernel.body<compiler::Recur>().passes) {
        RecurSteps steps(kernel, pass, handover);
        if (writer.strategy() == Strategy::RecurAlongRows) {
          steps.along_row(first, lanes);
        } else if (writer.strategy() == Strategy::RecurInTiles) {
          RecurWriter(steps, pitch, lanes).in_tiles(first, limit);
        } else {
          RecurWriter(steps, pitch, lanes)
              .across_rows(first, limit, widest_recur_tile(traits_of(writer.kernel()), lanes));
        }
      }
    });
  });
}

void run_recur(Launcher& launcher) {
  const Call& call = launcher.call;
  const auto sizes = std::get<RecurSizes>(call.sizes);
  const std::int64_t tile =
      recur_tile(call.traits, sizes, launcher.strategy(), launcher.lanes(), launcher.machine);
  const std::int64_t pitch =
      launcher.strategy() == Strategy::RecurInTiles ? tile : std::min(tile, sizes.rows);
  // A step waits for the one before, so it costs several times its operations.
  const std::int64_t cost = (sizes.length + 1) * call.traits.cost * (tile == 1 ? 8 : 2);
  const Division division = divide(sizes.rows, cost, tile, launcher.machine);
  call.words.push_back(tile);
  call.words.push_back(pitch);
  launcher.add_handover_buffers(call.kernel, division.workers * pitch * sizes.length);
  launcher.run(0, division);
}

} // namespace weft::cpu
