// Contraction. A block has a tile of the result in its threads' registers (product_tile.hpp), and
// takes the terms through shared memory, a stage at a time. There is room for two stages: threads
// ask for the next, work on this one while that is on its way, and then put it in the other half.
//
// If the terms are cut into chunks, each has totals of its own, and a second launch combines them.
#include "gpu/skeletons/product_tile.hpp"
#include "gpu/skeletons/skeletons.hpp"

namespace weft::gpu {

using namespace jit;

namespace {

enum Entries : std::uint8_t { TileEntry, ChunksEntry };

/// A matrix unit takes `Half`s as they are, and not widened.
compiler::Function staged_function(const compiler::Kernel& kernel, const compiler::Factor& factor,
                                   ProductShape shape) {
  compiler::Function function = factor.element;
  compiler::Value& value = function.results.front();
  if (shape.uses_matrix_unit && kernel.graph.type(value) == Type::F32)
    value = kernel.graph[value].operands[0];
  return function;
}

/// Where a chunk's total is kept.
Reg place_of_total(const ProductExtents<Reg>& extents, Reg chunk, Reg plane, Reg row, Reg column) {
  return ((chunk * extents.planes + plane) * extents.rows + row) * extents.columns + column;
}

/// Takes one factor from global memory to shared memory, by way of registers.
class Stager {
public:
  Stager(KernelEmitter& kernel, Thread& thread, ProductShape shape, const ProductSide& side,
         compiler::Function function, Reg first_line)
      : kernel_(kernel), b_(kernel.builder()), shape_(shape), side_(side),
        function_(std::move(function)), first_line_(first_line),
        layout_(shape, side.factor, side.axis == RowAxis ? shape.rows : shape.columns),
        types_(kernel.types_of(function_.results)),
        shared_(thread.shared_arrays(types_, b_.index(2 * layout_.size))) {
    const bool along_terms = side.factor.runs_along_terms;
    const int strips_in_run = (along_terms ? shape.depth : layout_.lines) / shape.lanes;
    const Reg in_block = b_.cast(Type::I32, thread.in_block());
    for (int first = 0; first != layout_.lines * shape.depth / shape.lanes;
         first += thread.block_size()) {
      const Reg outer = in_block / strips_in_run + first / strips_in_run;
      const Reg inner = (in_block % strips_in_run + first % strips_in_run) * shape.lanes;
      strips_.push_back({along_terms ? outer : inner, along_terms ? inner : outer,
                         Vars(as_held(zeros(b_, types_, shape.lanes)))});
    }
  }

  void fetch(Reg plane, Reg first_term, Reg term_limit) {
    for (const auto& [own_line, own_term, values] : strips_) {
      const Reg line = first_line_ + b_.cast(Type::I64, own_line);
      const Reg term = first_term + b_.cast(Type::I64, own_term);
      Strip strip = side_.strip(line, plane, term, shape_.lanes, side_.lines, term_limit);
      if (shape_.is_whole) strip.count = b_.index(shape_.lanes);
      const Vars& held = values;
      b_.if_(
          b_.boolean(shape_.is_whole) | ((line < side_.lines) & (term < term_limit)),
          [&] { held.set(as_held(kernel_.results(function_, strip))); },
          [&] { held.set(as_held(zeros(b_, types_, shape_.lanes))); }, Builder::Odds::Likely);
    }
  }

  void put(Reg half) {
    const Pointers to = staged(half).values;
    for (const auto& [line, term, values] : strips_) {
      const Regs held = values.get();
      if (layout_.runs_along_terms == side_.factor.runs_along_terms) {
        for (std::size_t k = 0; k != held.size(); ++k)
          b_.store((to[k] + layout_.place(line, term)).as(held[k].type), held[k],
                   {.alignment = held[k].lanes});
        continue;
      }
      for (std::size_t value = 0; value != held.size(); ++value)
        for (int k = 0; k != shape_.lanes; ++k)
          b_.store(to[value] + layout_.place(line, term) + layout_.place(0, k),
                   b_.lane(held[value], b_.index(k)));
    }
  }

  [[nodiscard]] StagedFactor staged(Reg half) const {
    StagedFactor factor{layout_, shared_};
    for (Pointer& values : factor.values) values = values + half * layout_.size;
    return factor;
  }

private:
  /// One of the thread's strips, and where it starts in the stage.
  struct Held {
    Reg line;
    Reg term;
    Vars values;
  };

  /// Taking `Half`s out of their words would wait for them to arrive.
  [[nodiscard]] Regs as_held(Regs values) const {
    if (shape_.uses_matrix_unit && types_.front() == Type::F16)
      values = {b_.repacked(Type::I32, values.front())};
    return values;
  }

  KernelEmitter& kernel_;
  Builder& b_;
  ProductShape shape_;
  ProductSide side_;
  compiler::Function function_;
  Reg first_line_;
  FactorLayout layout_;
  Types types_;
  Pointers shared_;
  std::vector<Held> strips_;
};

class TileWriter {
public:
  TileWriter(const EntryWriter& writer, KernelEmitter& kernel, Thread& thread)
      : writer_(writer), kernel_(kernel), thread_(thread), b_(kernel.builder()),
        shape_(writer.shape().as<ProductShape>()), extents_(kernel.extents<ProductExtents>()),
        chunks_(kernel.read_words<Chunks<Reg>>()), chunk_totals_(kernel.read_leaf_buffers()),
        tile_(make_tile(kernel, thread, shape_, writer.geometry())) {
    Reg rest = b_.cast(Type::U32, thread.block());
    const auto digit = [&](Reg count) {
      const Reg base = b_.cast(Type::U32, count);
      return b_.cast(Type::I64, std::exchange(rest, rest / base) % base);
    };
    const auto start = [&](Reg extent, int size) {
      return digit(natural_quotient(extent + (size - 1), b_.index(size))) * size;
    };
    column_ = start(extents_.columns, shape_.columns);
    row_ = start(extents_.rows, shape_.rows);
    chunk_ = shape_.is_chunked ? digit(chunks_.count) : b_.index(0);
    plane_ = b_.cast(Type::I64, rest);
  }

  void write() {
    const auto stager = [&](const ProductSide& side, Reg first) {
      return Stager(kernel_, thread_, shape_, side,
                    staged_function(writer_.kernel(), side.factor, shape_), first);
    };
    std::array stagers{stager(sides_of(kernel_)[0], row_), stager(sides_of(kernel_)[1], column_)};
    const Reg first = chunk_ * chunks_.length;
    const Reg count = b_.cast(Type::I32, min(chunks_.length, extents_.terms - first));
    if (shape_.has_runs) {
      add_in_runs(stagers, first, count);
    } else {
      add_terms(stagers, first, count);
    }
    finish();
  }

private:
  using Stagers = std::array<Stager, 2>;

  /// The totals of earlier runs are too many for the registers, so they stay on the stack.
  void add_in_runs(Stagers& stagers, Reg first, Reg count) {
    constexpr AccessMode aligned{.alignment = 4, .base_alignment = 16};
    Pointers stack;
    for (const Type leaf : kernel_.leaves())
      stack.push_back(b_.stack_array(leaf, shape_.rows * shape_.columns / thread_.block_size()));
    b_.for_(like(count, 0), count, like(count, shape_.run()), [&](Reg done) {
      for_each_total([&](const Vars& total, int /*place*/, int lanes) {
        total.set(kernel_.identities(lanes));
      });
      add_terms(stagers, first + b_.cast(Type::I64, done), min(count - done, shape_.run()));
      // LLVM cannot tell that this is zero, and so leaves them there.
      const Reg zero = (done >> 30) * aligned.alignment;
      b_.if_(done != 0, [&] {
        for_each_total([&](const Vars& total, int place, int lanes) {
          total.set(kernel_.combine(load_each(stack, zero + place, lanes, aligned), total.get()));
        });
      });
      for_each_total([&](const Vars& total, int place, int /*lanes*/) {
        store_each(stack, zero + place, total.get(), aligned);
      });
    });
  }

  void for_each_total(const std::function<void(const Vars&, int place, int lanes)>& body) const {
    int place = 0;
    for (const auto& row : tile_->totals) {
      for (const Vars& total : row) {
        const int lanes = total.get().front().lanes;
        body(total, std::exchange(place, place + lanes), lanes);
      }
    }
  }

  void add_terms(Stagers& stagers, Reg first, Reg count) {
    const Reg limit = first + b_.cast(Type::I64, count);
    const Reg depth = like(count, shape_.depth);
    const Var half(like(count, 0));
    b_.for_(like(count, 0), count + depth, depth, [&](Reg next) {
      b_.if_(next < count, [&] {
        for (Stager& each : stagers) each.fetch(plane_, first + b_.cast(Type::I64, next), limit);
      });
      b_.if_(next != 0, [&] {
        tile_->add(stagers[0].staged(half.get()), stagers[1].staged(half.get()),
                   shape_.is_whole ? depth : min(count - next + depth, depth));
      });
      half.set(half.get() ^ 1);
      for (Stager& each : stagers) each.put(half.get());
      thread_.barrier();
    });
  }

  /// A loop, so that there are few copies of `finish`. Each trip moves the thread's rows up by one.
  void finish() {
    const auto& totals = tile_->totals;
    b_.for_(b_.integer(Type::I32, 0), b_.integer(Type::I32, std::ssize(totals)), [&](Reg number) {
      const Reg row = row_ + b_.cast(Type::I64, tile_->row(number));
      for (int strip = 0; strip != std::ssize(totals.front()); ++strip)
        finish_strip(row, column_ + b_.cast(Type::I64, tile_->column(strip)),
                     totals.front()[strip].get());
      for (std::size_t later = 1; later != totals.size(); ++later)
        for (std::size_t strip = 0; strip != totals[later].size(); ++strip)
          totals[later - 1][strip].set(totals[later][strip].get());
    });
  }

  void finish_strip(Reg row, Reg column, const Regs& totals) {
    const int lanes = totals.front().lanes;
    Strip strip = strip_at({row, column, plane_}, ColumnAxis, lanes, extents_.columns);
    if (shape_.is_whole) strip.count = b_.index(lanes);
    b_.if_(b_.boolean(shape_.is_whole) | ((row < extents_.rows) & (column < extents_.columns)),
           [&] {
             if (!shape_.is_chunked) {
               kernel_.visit(kernel_.body<compiler::Contraction>().finish, strip, totals);
               return;
             }
             const Reg place = place_of_total(extents_, chunk_, plane_, row, column);
             for (std::size_t leaf = 0; leaf != totals.size(); ++leaf) {
               b_.store_masked(chunk_totals_[leaf] + place, totals[leaf],
                               b_.first_lanes(strip.count, lanes),
                               {.alignment = shape_.is_whole ? lanes : 1});
             }
           });
  }

  const EntryWriter& writer_;
  KernelEmitter& kernel_;
  Thread& thread_;
  Builder& b_;
  ProductShape shape_;
  ProductExtents<Reg> extents_;
  Chunks<Reg> chunks_;
  Pointers chunk_totals_;
  std::unique_ptr<ProductTile> tile_;
  Reg row_;
  Reg column_;
  Reg plane_;
  Reg chunk_;
};

/// A block has a warp's width of totals. Each warp adds some of their chunks, and the first adds
/// those.
void combine_chunks(KernelEmitter& kernel, Thread& thread) {
  Builder& b = kernel.builder();
  const auto extents = kernel.extents<ProductExtents>();
  const Reg chunks = kernel.read_words<Chunks<Reg>>().count;
  const Pointers chunk_totals = kernel.read_leaf_buffers();
  const Pointers by_thread = thread.shared_arrays(kernel.leaves(), b.index(thread.block_size()));
  const Reg size = extents.planes * extents.rows * extents.columns;
  const Reg own = thread.block() * thread.warp_size() + thread.in_warp();
  const Vars total(kernel.identities(1));
  b.for_(thread.warp_in_block() * size + min(own, size - 1), chunks * size,
         size * thread.warps_per_block(),
         [&](Reg at) { total.set(kernel.combine(total.get(), load_each(chunk_totals, at))); });
  store_each(by_thread, thread.in_block(), total.get());
  thread.barrier();
  b.if_((thread.warp_in_block() == 0) & (own < size), [&] {
    Regs sum = total.get();
    for (int warp = 1; warp != thread.warps_per_block(); ++warp)
      sum = kernel.combine(sum, load_each(by_thread, thread.in_warp() + warp * thread.warp_size()));
    const Reg row = natural_quotient(own, extents.columns);
    const Reg plane = natural_quotient(row, extents.rows);
    kernel.visit(kernel.body<compiler::Contraction>().finish,
                 strip_at({row - plane * extents.rows, own - row * extents.columns, plane},
                          ColumnAxis, 1, extents.columns),
                 sum);
  });
}

std::int64_t shared_bytes_for(const compiler::Kernel& kernel, ProductShape shape) {
  const auto bytes_for = [&](const compiler::Factor& factor, int lines) {
    std::int64_t bytes = 0;
    for (const Type type : kernel.types_of(staged_function(kernel, factor, shape).results))
      bytes += ir::bytes_of(type);
    return 2 * bytes * FactorLayout(shape, factor, lines).size;
  };
  const auto& body = std::get<compiler::Contraction>(kernel.body);
  return bytes_for(body.left, shape.rows) + bytes_for(body.right, shape.columns);
}

} // namespace

void write_contraction(EntryWriter& writer) {
  const auto shape = writer.shape().as<ProductShape>();
  const std::size_t words = word_count<Chunks> + writer.kernel().leaves.size();
  writer.add(
      "contract", words, bound_product(traits_of(writer.kernel()), shape, writer.geometry()),
      [&](KernelEmitter& kernel, Thread& thread) { TileWriter(writer, kernel, thread).write(); });
  if (shape.is_chunked) writer.add("combine_chunks", words, combine_chunks);
}

void run_contraction(Launcher& launcher) {
  const Call& call = launcher.call;
  const Geometry& geometry = launcher.gpu.geometry();
  const auto sizes = std::get<ProductSizes>(call.sizes);
  const auto shape = call.variant.shape.as<ProductShape>();
  const Chunks<std::int64_t> chunks =
      chunk_product(std::get<ProductSizes>(call.whole), shape, geometry);
  const std::int64_t size = sizes.planes * sizes.rows * sizes.columns;
  append_words(call.words, chunks);
  launcher.add_leaf_buffers(call.kernel, shape.is_chunked ? chunks.count * size : 0);
  const std::int64_t tiles =
      divide_up(sizes.rows, shape.rows) * divide_up(sizes.columns, shape.columns);
  launcher.run(TileEntry, {tiles * sizes.planes * chunks.count, geometry.block_size,
                           shared_bytes_for(call.kernel, shape)});
  if (shape.is_chunked)
    launcher.run(ChunksEntry, {divide_up(size, geometry.warp_size), geometry.block_size,
                               geometry.block_size * call.traits.leaf_bytes});
}

} // namespace weft::gpu
