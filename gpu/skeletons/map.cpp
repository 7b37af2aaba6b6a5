// Map: a thread for each strip, so that a warp's loads and stores are wide and contiguous.
//
// If neighbours share work on their columns, a block takes whole rows. It computes the shared
// values into shared memory, and then the elements from those.
#include "gpu/skeletons/skeletons.hpp"

namespace weft::gpu {

using namespace jit;

namespace {

void map_by_rows(KernelEmitter& kernel, Thread& thread, int lanes) {
  Builder& b = kernel.builder();
  const auto shape = kernel.read_words<RowBlock<Reg>>();
  const Reg own_row = narrow(thread.in_block()) >> narrow(shape.thread_bits);
  const Reg threads = b.integer(Type::I32, 1) << narrow(shape.thread_bits);
  const Reg first_column = (narrow(thread.in_block()) & (threads - 1)) * lanes;
  const Reg row = thread.block() * shape.rows + b.cast(Type::I64, own_row);
  const Reg has_row = (own_row < narrow(shape.rows)) & (row < shape.all_rows);

  Pointers shared = thread.shared_arrays(kernel.shared_types(), shape.rows * shape.pitch);
  for (Pointer& values : shared) values = values + own_row * narrow(shape.pitch);
  kernel.keep_shared_in(shared);
  const auto for_each_strip = [&](Reg width, const std::function<void(Reg)>& body) {
    b.if_(has_row, [&] { b.for_(first_column, narrow(width), threads * lanes, body); });
  };
  for_each_strip(kernel.shared_width(),
                 [&](Reg column) { kernel.compute_shared(row, column, lanes); });
  thread.barrier();
  for_each_strip(kernel.row_width(), [&](Reg column) { kernel.visit_in_row(row, column, lanes); });
}

} // namespace

void write_map(EntryWriter& writer) {
  if (writer.kernel().shared_columns) {
    writer.add("map_by_rows", word_count<RowBlock>, [&](KernelEmitter& kernel, Thread& thread) {
      map_by_rows(kernel, thread, writer.lanes());
    });
    return;
  }
  writer.add("map", 0, [&](KernelEmitter& kernel, Thread& thread) {
    const Reg at = thread.in_grid() * writer.lanes();
    const Reg size = kernel.extents<LineExtents>().size;
    kernel.builder().if_(at < size, [&] {
      kernel.visit(kernel.element(), strip_at({at}, 0, writer.lanes(), size));
    });
  });
}

void run_map(Launcher& launcher) {
  const Call& call = launcher.call;
  const auto& shared = call.code.shared_rows;
  if (!shared) {
    launcher.run(0, launcher.thread_per_strip(std::get<LineSizes>(call.sizes).size));
    return;
  }
  const auto argument = [&](std::size_t k) {
    return static_cast<std::int64_t>(call.words[first_argument_word + k]);
  };
  const Geometry& geometry = launcher.gpu.geometry();
  const auto shape =
      shape_row_block(std::get<LineSizes>(call.sizes).size, argument(shared->row_width),
                      argument(shared->width), shared->bytes, launcher.lanes(), geometry);
  append_words(call.words, shape);
  launcher.run(0,
               {divide_up(shape.all_rows, shape.rows), choose_block_size(Strategy::Map, geometry),
                shape.rows * shape.pitch * shared->bytes});
}

} // namespace weft::gpu
