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
compiler::Function staged_function(const compiler::Kernel& kernel, const compiler::Factor& factor, ProductShape shape) {
  compiler::Function function = factor.element;
  compiler::Value& value = function.results.front();
  if (shape.uses_matrix_unit && kernel.graph.type(value) == Type::F32) value = kernel.graph[value].operands[0];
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
      : kernel_(kernel), b_(kernel.builder()), shape_(shape), side_(side), function_(std::move(function)),
        first_line_(first_line), layout_(shape, side.factor, side.axis == RowAxis ? shape.rows : shape.columns),
        types_(kernel.types_of(function_.results)), shared_(thread.shared_arrays(types_, b_.index(2 * layout_.size))) {
    const bool along_terms = side.factor.runs_along_terms;
    const int strips_in_run = (along_terms ? shape.depth : layout_.lines) / shape.lanes;
    const Reg in_block = b_.cast(Type::I32, thread.in_block());
    for (int first = 0; first != layout_.lines * shape.depth / shape.lanes; first += thread.block_size()) {
      const Reg outer = in_block / strips_in_run + first / strips_in_run;
      const Reg inner = (in_block % strips_in_run + first % strips_in_run) * shape.lanes;
      strips_.push_back({along_terms ? outer : inner, along_terms ? inner : outer, Vars(zeros(b_, types_, shape.lanes))});
    }
  }

  void fetch(Reg plane, Reg first_term, Reg term_limit) {
    for (const auto& [own_line, own_term, values] : strips_) {
      const Reg line = first_line_ + b_.cast(Type::I64, own_line);
      const Reg term = first_term + b_.cast(Type::I64, own_term);
      Strip strip = side_.strip(line, plane, term, shape_.lanes, side_.lines, term_limit);
      if (shape_.is_whole) strip.count = b_.index(shape_.lanes);
      const Vars& held = values;
      b_.if_(b_.boolean(shape_.is_whole) | ((line < side_.lines) & (term < term_limit)),
             [&] { held.set(kernel_.results(function_, strip)); },
             [&] { held.set(zeros(b_, types_, shape_.lanes)); }, Builder::Odds::Likely);
    }
  }

  void put(Reg half) {
    const Pointers to = staged(half).values;
    for (const auto& [line, term, values] : strips_) {
      const Regs held = values.get();
      if (layout_.runs_along_terms == side_.factor.runs_along_terms) {
        store_each(to, layout_.place(line, term), held, {.alignment = shape_.lanes});
        continue;
      }
      for (std::size_t value = 0; value != held.size(); ++value)
        for (int k = 0; k != shape_.lanes; ++k)
          b_.store(to[value] + layout_.place(line, term) + layout_.place(0, k), b_.lane(held[value], b_.index(k)));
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
    const auto start = [&](Reg extent, int size) { return digit(natural_quotient(extent + (size - 1), b_.index(size))) * size; };
    column_ = start(extents_.columns, shape_.columns);
    row_ = start(extents_.rows, shape_.rows);
    chunk_ = shape_.is_chunked ? digit(chunks_.count) : b_.index(0);
    plane_ = b_.cast(Type::I64, rest);
  }

  void write() {
    // They are too many for the registers, and seldom used.
    std::vector<Pointers> earlier;
    for_each_total([&](const Vars& total) {
      Pointers& own = earlier.emplace_back();
      for (const Reg leaf : total.get()) own.push_back(b_.stack_array(leaf.type, leaf.lanes));
      store_each(own, b_.index(0), total.get(), in_memory);
    });
    const auto add_earlier = [&](bool is_last) {
      auto own = earlier.begin();
      for_each_total([&](const Vars& total) {
        const int lanes = total.get().front().lanes;
        const Regs sum = kernel_.combine(load_each(*own, b_.index(0), lanes, in_memory), total.get());
        if (!is_last) store_each(*own, b_.index(0), sum, in_memory);
        total.set(is_last ? sum : kernel_.identities(lanes));
        ++own;
      });
    };
    add_terms([&] { add_earlier(false); });
    add_earlier(true);
    finish();
  }

private:
  static constexpr AccessMode in_memory{.alignment = 4, .is_opaque = true};

  /// Only if the terms are taken in runs.
  void for_each_total(const std::function<void(const Vars&)>& body) const {
    if (!shape_.has_runs) return;
    for (const auto& row : tile_->totals) std::ranges::for_each(row, body);
  }

  void add_terms(const Builder::Body& end_run) {
    const auto stager = [&](const ProductSide& side, Reg first) {
      return Stager(kernel_, thread_, shape_, side, staged_function(writer_.kernel(), side.factor, shape_), first);
    };
    Stager left = stager(sides_of(kernel_)[0], row_);
    Stager right = stager(sides_of(kernel_)[1], column_);
    const Reg first = chunk_ * chunks_.length;
    const Reg limit = min(first + chunks_.length, extents_.terms);
    const Reg count = b_.cast(Type::I32, limit - first);
    const Var half(like(count, 0));
    b_.for_(like(count, 0), count + shape_.depth, like(count, shape_.depth), [&](Reg next) {
      b_.if_(next < count, [&] {
        for (Stager* each : {&left, &right}) each->fetch(plane_, first + b_.cast(Type::I64, next), limit);
      });
      b_.if_(next != 0, [&] {
        const Reg depth = like(count, shape_.depth);
        tile_->add(left.staged(half.get()), right.staged(half.get()), shape_.is_whole ? depth : min(count - next + depth, depth));
        b_.if_(b_.boolean(shape_.has_runs) & ((next & (product_run - 1)) == 0), end_run, {}, Builder::Odds::Unlikely);
      });
      half.set(half.get() ^ 1);
      for (Stager* each : {&left, &right}) each->put(half.get());
      thread_.barrier();
    });
  }

  /// A loop, so that there are few copies of `finish`. Each trip moves the thread's rows up by one.
  void finish() {
    const auto& totals = tile_->totals;
    b_.for_(b_.integer(Type::I32, 0), b_.integer(Type::I32, std::ssize(totals)), [&](Reg number) {
      const Reg row = row_ + b_.cast(Type::I64, tile_->row(number));
      for (int strip = 0; strip != std::ssize(totals.front()); ++strip)
        finish_strip(row, column_ + b_.cast(Type::I64, tile_->column(strip)), totals.front()[strip].get());
      for (std::size_t later = 1; later != totals.size(); ++later)
        for (std::size_t strip = 0; strip != totals[later].size(); ++strip)
          totals[later - 1][strip].set(totals[later][strip].get());
    });
  }

  void finish_strip(Reg row, Reg column, const Regs& totals) {
    const int lanes = totals.front().lanes;
    Strip strip = strip_at({row, column, plane_}, ColumnAxis, lanes, extents_.columns);
    if (shape_.is_whole) strip.count = b_.index(lanes);
    b_.if_(b_.boolean(shape_.is_whole) | ((row < extents_.rows) & (column < extents_.columns)), [&] {
      if (!shape_.is_chunked) {
        kernel_.visit(kernel_.body<compiler::Contraction>().finish, strip, totals);
        return;
      }
      const Reg place = place_of_total(extents_, chunk_, plane_, row, column);
      for (std::size_t leaf = 0; leaf != totals.size(); ++leaf) {
        b_.store_masked(chunk_totals_[leaf] + place, totals[leaf], b_.first_lanes(strip.count, lanes),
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

/// A block has a warp's width of totals. Each warp adds some of their chunks, and the first adds those.
void combine_chunks(KernelEmitter& kernel, Thread& thread) {
  Builder& b = kernel.builder();
  const auto extents = kernel.extents<ProductExtents>();
  const Reg chunks = kernel.read_words<Chunks<Reg>>().count;
  const Pointers chunk_totals = kernel.read_leaf_buffers();
  const Pointers by_thread = thread.shared_arrays(kernel.leaves(), b.index(thread.block_size()));
  const Reg size = extents.planes * extents.rows * extents.columns;
  const Reg own = thread.block() * thread.warp_size() + thread.in_warp();
  const Vars total(kernel.identities(1));
  b.for_(thread.warp_in_block() * size + min(own, size - 1), chunks * size, size * thread.warps_per_block(),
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
                 strip_at({row - plane * extents.rows, own - row * extents.columns, plane}, ColumnAxis, 1, extents.columns), sum);
  });
}

std::int64_t shared_bytes_for(const compiler::Kernel& kernel, ProductShape shape) {
  const auto bytes_for = [&](const compiler::Factor& factor, int lines) {
    std::int64_t bytes = 0;
    for (const Type type : kernel.types_of(staged_function(kernel, factor, shape).results)) bytes += ir::bytes_of(type);
    return 2 * bytes * FactorLayout(shape, factor, lines).size;
  };
  const auto& body = std::get<compiler::Contraction>(kernel.body);
  return bytes_for(body.left, shape.rows) + bytes_for(body.right, shape.columns);
}

} // namespace

void write_contraction(EntryWriter& writer) {
  const auto shape = writer.shape().as<ProductShape>();
  const std::size_t words = word_count<Chunks> + writer.kernel().leaves.size();
  writer.add("contract", words, bound_product(traits_of(writer.kernel()), shape, writer.geometry()),
             [&](KernelEmitter& kernel, Thread& thread) { TileWriter(writer, kernel, thread).write(); });
  if (shape.is_chunked) writer.add("combine_chunks", words, combine_chunks);
}

void run_contraction(Launcher& launcher) {
  const Call& call = launcher.call;
  const Geometry& geometry = launcher.gpu.geometry();
  const auto sizes = std::get<ProductSizes>(call.sizes);
  const auto shape = call.variant.shape.as<ProductShape>();
  const Chunks<std::int64_t> chunks = chunk_product(sizes, shape, geometry);
  const std::int64_t size = sizes.planes * sizes.rows * sizes.columns;
  append_words(call.words, chunks);
  launcher.add_leaf_buffers(call.kernel, shape.is_chunked ? chunks.count * size : 0);
  const std::int64_t tiles = divide_up(sizes.rows, shape.rows) * divide_up(sizes.columns, shape.columns);
  launcher.run(TileEntry, {tiles * sizes.planes * chunks.count, geometry.block_size, shared_bytes_for(call.kernel, shape)});
  if (shape.is_chunked)
    launcher.run(ChunksEntry, {divide_up(size, geometry.warp_size), geometry.block_size, geometry.block_size * call.traits.leaf_bytes});
}

} // namespace weft::gpu
