// Contraction, by packed factors and tiles of registers (after Goto and van de Geijn).
//
// A worker takes a block of the result through its terms, a run at a time. It packs the run's right
// factor for the whole block, which stays in the second-level cache, and then the left factor for a
// few rows at a time, which stays in the first. Each tile adds up the run in registers, and adds
// that to the block's totals. Rows are finished as soon as they have had their last run.
//
// Where one tile has all the rows, nothing would read the packed right factor twice. The tile then
// computes that factor as it goes, and adds the same terms in the same order.
//
// If the terms are cut into chunks, each has totals of its own, and a second entry combines them.
#include "backend-llvm-cpu/product_schedule.hpp"
#include "backend-llvm-cpu/skeletons.hpp"
#include "jit/skeleton/transpose.hpp"

namespace weft::cpu {

using namespace jit;

namespace {

enum Entries : std::uint8_t { BlockEntry, ChunksEntry };

/// Keeps rows off each other's cache sets, and has room for a whole last strip.
constexpr int padding = 16;

std::int64_t left_room(ProductShape shape) {
  return std::int64_t{shape.packed_rows()} * (shape.run + padding);
}

class ContractionWriter {
public:
  ContractionWriter(KernelEmitter& kernel, ProductShape shape, Task task)
      : kernel_(kernel), b_(kernel.builder()), shape_(shape), task_(task), sides_(sides_of(kernel)),
        extents_(kernel.extents<ProductExtents>()), block_(kernel.read_words<ProductBlock<Reg>>()),
        left_(read_room(sides_[0], b_.index(left_room(shape)))),
        right_(shape.packs_right ? read_room(sides_[1], block_.columns * shape.run) : Pointers{}),
        totals_(kernel.read_leaf_buffers()), down_((extents_.rows + block_.rows - 1) / block_.rows),
        across_((extents_.columns + block_.columns - 1) / block_.columns),
        pitch_((shape.is_chunked ? across_ * block_.columns : block_.columns) + padding) {}

  void take_blocks() {
    b_.for_(task_.begin, task_.end, [&](Reg item) {
      const Reg row = item / across_ % down_ * block_.rows;
      const Reg column = item % across_ * block_.columns;
      const Reg layer = item / (across_ * down_);
      const Reg first = layer % block_.chunks.count * block_.chunks.length;
      const Reg limit = min(first + block_.chunks.length, extents_.terms);
      const Pointers totals =
          advanced(totals_, shape_.is_chunked ? place_in_chunk(layer, row, column)
                                              : task_.worker * block_.held_rows * pitch_);
      b_.for_(first, limit, b_.index(shape_.run), [&](Reg term) {
        take_run({row, min(row + block_.rows, extents_.rows), column,
                  min(column + block_.columns, extents_.columns), layer / block_.chunks.count, term,
                  min(term + shape_.run, limit), term == first, totals});
      });
    });
  }

  /// Each item is a row of a plane.
  void combine_chunks() {
    b_.for_(task_.begin, task_.end, [&](Reg item) {
      const Reg row = item % extents_.rows;
      const Reg plane = item / extents_.rows;
      finish_row(row, plane, b_.index(0), extents_.columns, [&](Reg column) {
        const Vars total(kernel_.identities(shape_.lanes));
        b_.for_(plane * block_.chunks.count, (plane + 1) * block_.chunks.count, [&](Reg layer) {
          total.set(kernel_.combine(
              total.get(), load_each(totals_, place_in_chunk(layer, row, column), shape_.lanes)));
        });
        return total.get();
      });
    });
  }

private:
  struct Run {
    Reg row;
    Reg row_limit;
    Reg column;
    Reg column_limit;
    Reg plane;
    Reg term;
    Reg term_limit;
    Reg is_first;
    Pointers totals;
  };

  Pointers read_room(const ProductSide& side, Reg each) {
    Pointers buffers;
    for (const Type type : kernel_.types_of(side.factor.element.results))
      buffers.push_back(kernel_.read_buffer(type) + task_.worker * each);
    return buffers;
  }

  [[nodiscard]] Reg place_in_chunk(Reg layer, Reg row, Reg column) const {
    return (layer * down_ * block_.rows + row) * pitch_ + column;
  }

  [[nodiscard]] bool has_left_in_rows() const { return sides_[0].factor.runs_along_terms; }
  [[nodiscard]] int packed_rows() const {
    return has_left_in_rows() ? shape_.rows : shape_.packed_rows();
  }
  template <class Row, class Term>
  [[nodiscard]] auto place_in_left(Row row, Term term) const {
    return has_left_in_rows() ? row * (shape_.run + padding) + term : term * packed_rows() + row;
  }

  Regs factor_at(const ProductSide& side, const Run& run, Reg line, Reg term, int lanes) {
    Strip strip = side.strip(line, run.plane, term, lanes, side.lines, run.term_limit);
    strip.alignment = 1;
    return kernel_.results(side.factor.element, strip);
  }

  void take_run(const Run& run) {
    if (shape_.packs_right)
      sides_[1].factor.runs_along_terms ? pack_right_transposed(run) : pack_right(run);
    b_.for_(run.row, run.row_limit, b_.index(packed_rows()), [&](Reg first) {
      const Reg limit = min(first + packed_rows(), run.row_limit);
      pack_left(run, first, limit);
      b_.for_(first, limit, b_.index(shape_.rows), [&](Reg row) {
        const Reg is_held = (block_.held_rows == block_.rows) | b_.boolean(shape_.is_chunked);
        const Pointers totals =
            advanced(run.totals, b_.select(is_held, row - run.row, b_.index(0)) * pitch_);
        b_.for_(b_.index(0), run.column_limit - run.column, b_.index(shape_.columns()),
                [&](Reg column) {
                  prefetch_left(run, row + packed_rows(),
                                natural_quotient(column, b_.index(shape_.columns())));
                  add_tile(run, advanced(left_, place_in_left(row - first, b_.index(0))), column,
                           advanced(totals, column));
                });
        if (shape_.is_chunked) return;
        b_.if_(run.term_limit == extents_.terms, [&] {
          b_.for_(row, min(row + shape_.rows, limit), [&](Reg each) {
            finish_row(each, run.plane, run.column, run.column_limit, [&](Reg column) {
              return load_each(totals, (each - row) * pitch_ + (column - run.column), shape_.lanes);
            });
          });
        });
      });
    });
  }

  /// Rows past the end keep what they had. Their totals are never used.
  void pack_left(const Run& run, Reg first, Reg limit) {
    const int lanes = shape_.left_lanes;
    const auto pack = [&](Reg row, Reg term) {
      store_each(left_, place_in_left(row - first, term - run.term),
                 factor_at(sides_[0], run, row, term, lanes));
    };
    if (has_left_in_rows()) {
      b_.for_(first, limit, [&](Reg row) {
        b_.for_(run.term, run.term_limit, b_.index(lanes), [&](Reg term) { pack(row, term); });
      });
    } else {
      b_.for_(run.term, run.term_limit, [&](Reg term) {
        b_.for_(first, limit, b_.index(lanes), [&](Reg row) { pack(row, term); });
      });
    }
  }

  /// Each tile asks for a part of what the rows from `row` on will pack.
  void prefetch_left(const Run& run, Reg row, Reg tile) {
    const int lanes = shape_.left_lanes;
    b_.for_(b_.index(0), b_.index(has_left_in_rows() ? shape_.rows : lanes), [&](Reg k) {
      const Reg term = run.term + tile * lanes + (has_left_in_rows() ? b_.index(0) : k);
      const Reg line = has_left_in_rows() ? row + k : row;
      kernel_.prefetch(sides_[0].factor.element, sides_[0].strip(line, run.plane, term, lanes,
                                                                 extents_.rows, extents_.terms));
    });
  }

  /// Each tile's columns are contiguous, term after term.
  [[nodiscard]] Reg place_in_right(const Run& run, Reg column, Reg term) const {
    const Reg own = column - run.column;
    return (own & -shape_.columns()) * shape_.run + (term - run.term) * shape_.columns() +
           (own & (shape_.columns() - 1));
  }

  void pack_right(const Run& run) {
    constexpr int terms_ahead = 4;
    const int lanes = shape_.lanes;
    b_.for_(run.term, run.term_limit, [&](Reg term) {
      b_.for_(run.column, run.column_limit, b_.index(lanes), [&](Reg column) {
        kernel_.prefetch(sides_[1].factor.element,
                         sides_[1].strip(column, run.plane, term + terms_ahead, lanes,
                                         extents_.columns, extents_.terms));
        store_each(right_, place_in_right(run, column, term),
                   factor_at(sides_[1], run, column, term, lanes));
      });
    });
  }

  /// Squares of lanes are stored as they come, and then transposed where they are.
  void pack_right_transposed(const Run& run) {
    const int lanes = shape_.lanes;
    b_.for_(run.column, run.column_limit, b_.index(lanes), [&](Reg first) {
      b_.for_(first, min(first + lanes, run.column_limit), [&](Reg column) {
        b_.for_(run.term, run.term_limit, b_.index(lanes), [&](Reg term) {
          kernel_.prefetch(sides_[1].factor.element,
                           sides_[1].strip(column + 4, run.plane, term, lanes, extents_.columns,
                                           extents_.terms));
          store_each(right_, place_in_right(run, first, term + (column - first)),
                     factor_at(sides_[1], run, column, term, lanes));
        });
      });
      b_.for_(run.term, run.term_limit, b_.index(lanes), [&](Reg term) {
        for (const Pointer corner : advanced(right_, place_in_right(run, first, term))) {
          Regs square;
          for (int k = 0; k != lanes; ++k)
            square.push_back(b_.load(corner + k * shape_.columns(), lanes));
          square = transposed(std::move(square));
          for (int k = 0; k != lanes; ++k) b_.store(corner + k * shape_.columns(), square[k]);
        }
      });
    });
  }

  void for_each_total(const std::function<void(int number, Reg place)>& body) {
    for (int k = 0; k != shape_.rows * shape_.vectors; ++k)
      body(k, pitch_ * (k / shape_.vectors) + k % shape_.vectors * shape_.lanes);
  }

  /// Is given a term's number in its run, and the right factor in each of a tile's vectors.
  using TakeTerm = std::function<void(Reg term, const std::vector<Regs>& columns)>;

  void for_each_packed_term(const Run& run, Reg column, const TakeTerm& take) {
    const Pointers right = advanced(right_, column * shape_.run);
    b_.for_(b_.index(0), run.term_limit - run.term, [&](Reg term) {
      std::vector<Regs> columns;
      for (int vector = 0; vector != shape_.vectors; ++vector)
        columns.push_back(load_each(advanced(right, term * shape_.columns()),
                                    b_.index(vector * shape_.lanes), shape_.lanes));
      take(term, columns);
    });
  }

  /// Takes whole squares of lanes, and returns the first term that is left.
  Reg for_each_transposed_term(const Run& run, Reg column, const TakeTerm& take) {
    const int lanes = shape_.lanes;
    const Reg limit = run.term + ((run.term_limit - run.term) & -lanes);
    b_.for_(run.term, limit, b_.index(lanes), [&](Reg term) {
      std::vector<Regs> squares(sides_[1].factor.element.results.size());
      for (int k = 0; k != lanes; ++k) {
        const Regs line =
            factor_at(sides_[1], run, min(column + k, run.column_limit - 1), term, lanes);
        kernel_.prefetch(sides_[1].factor.element,
                         sides_[1].strip(column + (k + lanes), run.plane, term, lanes,
                                         extents_.columns, extents_.terms));
        for (std::size_t leaf = 0; leaf != line.size(); ++leaf) squares[leaf].push_back(line[leaf]);
      }
      for (Regs& square : squares) square = transposed(std::move(square));
      for (int k = 0; k != lanes; ++k) {
        Regs leaves;
        for (const Regs& square : squares) leaves.push_back(square[k]);
        take(term - run.term + k, {leaves});
      }
    });
    return limit;
  }

  /// A vector or a line past the end starts from the last column. Its totals are never used.
  void for_each_computed_term(const Run& run, Reg column, const TakeTerm& take) {
    const compiler::Factor& factor = sides_[1].factor;
    const Reg first =
        factor.runs_along_terms ? for_each_transposed_term(run, column, take) : run.term;
    b_.for_(first, run.term_limit, [&](Reg term) {
      const auto strip = [&](Reg line) {
        Strip own =
            strip_at({line, line, run.plane, term}, ColumnAxis, shape_.lanes, extents_.columns);
        own.alignment = 1;
        return own;
      };
      std::vector<Regs> columns;
      for (int ahead = 0; ahead != shape_.columns(); ahead += shape_.lanes) {
        kernel_.prefetch(factor.element, strip(column + (ahead + shape_.columns())));
        columns.push_back(
            kernel_.results(factor.element, strip(min(column + ahead, run.column_limit - 1))));
      }
      take(term - run.term, columns);
    });
  }

  /// `column` counts from the block's first.
  void add_tile(const Run& run, const Pointers& left, Reg column, const Pointers& totals) {
    std::vector<Vars> tile;
    for_each_total([&](int /*number*/, Reg place) {
      tile.emplace_back(kernel_.identities(shape_.lanes));
      for (const Pointer leaf : totals) b_.prefetch(leaf + place);
    });
    const auto take = [&](Reg term, const std::vector<Regs>& columns) {
      const Pointers at_term = advanced(left, place_in_left(b_.index(0), term));
      auto total = tile.begin();
      for (int row = 0; row != shape_.rows; ++row) {
        const Regs own =
            b_.splat(load_each(at_term, b_.index(place_in_left(row, 0))), shape_.lanes);
        for (const Regs& right : columns) {
          total->set(with_term(kernel_, total->get(), own, right));
          ++total;
        }
      }
    };
    shape_.packs_right ? for_each_packed_term(run, column, take)
                       : for_each_computed_term(run, run.column + column, take);
    b_.if_(!run.is_first, [&] {
      for_each_total([&](int number, Reg place) {
        tile[number].set(
            kernel_.combine(load_each(totals, place, shape_.lanes), tile[number].get()));
      });
    });
    for_each_total([&](int number, Reg place) { store_each(totals, place, tile[number].get()); });
  }

  void finish_row(Reg row, Reg plane, Reg first, Reg limit,
                  const std::function<Regs(Reg)>& total_at) {
    b_.for_(first, limit, b_.index(shape_.lanes), [&](Reg column) {
      kernel_.visit(kernel_.body<compiler::Contraction>().finish,
                    strip_at({row, column, plane}, ColumnAxis, shape_.lanes, limit),
                    total_at(column));
    });
  }

  KernelEmitter& kernel_;
  Builder& b_;
  ProductShape shape_;
  Task task_;
  std::array<ProductSide, 2> sides_;
  ProductExtents<Reg> extents_;
  ProductBlock<Reg> block_;
  Pointers left_;
  Pointers right_;
  Pointers totals_;
  Reg down_; ///< In blocks, as is `across_`.
  Reg across_;
  Reg pitch_; ///< Of the totals.
};

} // namespace

void write_contraction(EntryWriter& writer) {
  const auto shape = writer.shape().as<ProductShape>();
  writer.add("contract", [&](KernelEmitter& kernel, Task task) {
    ContractionWriter(kernel, shape, task).take_blocks();
  });
  if (!shape.is_chunked) return;
  writer.add("combine_chunks", [&](KernelEmitter& kernel, Task task) {
    ContractionWriter(kernel, shape, task).combine_chunks();
  });
}

void run_contraction(Launcher& launcher) {
  const Call& call = launcher.call;
  const auto sizes = std::get<ProductSizes>(call.sizes);
  const auto shape = call.variant.shape.as<ProductShape>();
  const auto block = block_product(call.traits, sizes, std::get<ProductSizes>(call.whole), shape,
                                   launcher.machine);
  const std::int64_t down = divide_up(sizes.rows, block.rows);
  const std::int64_t across = divide_up(sizes.columns, block.columns);
  const std::int64_t layers = sizes.planes * block.chunks.count;
  const Division blocks = divide_product(sizes, block, launcher.machine);

  append_words(call.words, block);
  const auto& body = std::get<compiler::Contraction>(call.kernel.body);
  for (const Type type : call.kernel.types_of(body.left.element.results))
    launcher.add_buffer(type, blocks.workers * left_room(shape));
  if (shape.packs_right) {
    for (const Type type : call.kernel.types_of(body.right.element.results))
      launcher.add_buffer(type, blocks.workers * block.columns * shape.run);
  }
  launcher.add_leaf_buffers(call.kernel,
                            shape.is_chunked
                                ? layers * down * block.rows * (across * block.columns + padding)
                                : blocks.workers * block.held_rows * (block.columns + padding));
  launcher.run(BlockEntry, blocks);
  if (shape.is_chunked)
    launcher.run(ChunksEntry, divide(sizes.planes * sizes.rows, sizes.columns * block.chunks.count,
                                     1, launcher.machine));
}

} // namespace weft::cpu
