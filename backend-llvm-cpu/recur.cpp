// Recur: an item of work is a tile of rows, which goes through all the columns.
//
// With few rows, each is a plain loop (jit/skeleton/recur.hpp). Otherwise each lane has a row.
// Where rows lie side by side, a step loads and stores whole vectors, and the tile's states wait in
// the first-level cache. Where each row is contiguous, a block of columns is read along the rows
// into a buffer, and transposed in registers; what the steps emit goes back the same way.
#include "jit/skeleton/recur.hpp"
#include "backend-llvm-cpu/skeletons.hpp"

namespace weft::cpu {

using namespace jit;

namespace {

constexpr int columns_ahead = 4;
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

/// Swaps blocks of 1, 2, 4, … lanes across the diagonal. The widest swaps only rename registers.
Regs transposed(Regs rows) {
  Builder& b = *rows.front().builder;
  const auto count = static_cast<int>(rows.size());
  for (int size = 1; size != count; size *= 2) {
    for (int upper = 0; upper != count; ++upper) {
      if ((upper & size) != 0) continue;
      const Reg one = rows[upper];
      const Reg other = rows[upper + size];
      rows[upper] = b.shuffle(one, other, count,
                              [&](int k) { return (k & size) != 0 ? count + k - size : k; });
      rows[upper + size] = b.shuffle(one, other, count,
                                     [&](int k) { return (k & size) != 0 ? count + k : k + size; });
    }
  }
  return rows;
}

class RecurWriter {
public:
  RecurWriter(KernelEmitter& kernel, int lanes)
      : kernel_(kernel), b_(kernel.builder()), recur_(kernel.body<compiler::Recur>()),
        lanes_(lanes), rows_(kernel.extents<RecurExtents>().rows),
        length_(kernel.extents<RecurExtents>().length) {}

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
              take_step(kernel_, strip, state, kernel_.results(recur_.element, strip));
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
        const Reg place = (recur_.is_backward ? count - 1 - steps : steps) * lanes_;
        Regs state = states.get();
        store_each(outputs.by_columns, place,
                   take_step(kernel_, rows, state, load_each(elements.by_columns, place, lanes_)));
        states.set(state);
      });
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

  KernelEmitter& kernel_;
  Builder& b_;
  const compiler::Recur& recur_;
  int lanes_;
  Reg rows_;
  Reg length_;
};

} // namespace

void write_recur(EntryWriter& writer) {
  writer.add("recur", [&](KernelEmitter& kernel, Task task) {
    const auto tile = kernel.read_words<Reg>();
    kernel.builder().for_(task.begin, task.end, tile, [&](Reg first) {
      const Reg limit = min(first + tile, task.end);
      if (writer.strategy() == Strategy::RecurAlongRows) {
        recur_along_row(kernel, first, writer.lanes());
      } else if (writer.strategy() == Strategy::RecurInTiles) {
        RecurWriter(kernel, writer.lanes()).in_tiles(first, limit);
      } else {
        RecurWriter(kernel, writer.lanes())
            .across_rows(first, limit,
                         widest_recur_tile(traits_of(writer.kernel()), writer.lanes()));
      }
    });
  });
}

void run_recur(Launcher& launcher) {
  const Call& call = launcher.call;
  const auto sizes = std::get<RecurSizes>(call.sizes);
  const std::int64_t tile =
      recur_tile(call.traits, sizes, launcher.strategy(), launcher.lanes(), launcher.machine);
  call.words.push_back(tile);
  // A step waits for the one before, so it costs several times its operations.
  const std::int64_t cost = (sizes.length + 1) * call.traits.cost * (tile == 1 ? 8 : 2);
  launcher.run(0, divide(sizes.rows, cost, tile, launcher.machine));
}

} // namespace weft::cpu
