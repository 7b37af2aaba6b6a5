#include "backend-llvm-cpu/product_schedule.hpp"

#include <algorithm>
#include <bit>

namespace weft::cpu {
namespace {

using jit::divide_up;
using jit::round_up;

/// What fetching and packing a factor's element costs, in terms.
constexpr std::int64_t packing_cost = 32;
constexpr std::int64_t tallest_block = 1024;
constexpr int tallest_tile = 12;
/// In nodes. A tile that transposes the right factor itself has a copy of its code for each lane.
constexpr std::int64_t largest_transposing_kernel = 100;

jit::Chunks<std::int64_t> chunks_of(ProductSizes sizes) {
  constexpr std::int64_t shortest_chunk = 1024;
  constexpr std::int64_t enough_totals = 1 << 18;
  const std::int64_t wanted =
      std::min({sizes.terms / shortest_chunk, std::int64_t{64},
                enough_totals / (sizes.rows * sizes.columns * sizes.planes)});
  return jit::cut_into_chunks(sizes.terms, wanted, 256);
}

/// A lower tile wastes less on a few rows, but loads more for each term.
int choose_rows(int most, std::int64_t rows) {
  const auto cost = [&](int own) { return round_up(rows, own) * (own + 1) / own; };
  return std::ranges::min({most, std::max(2 * most / 3, 1), std::max(most / 3, 1)}, {}, cost);
}

/// Of one term of a block. With few rows or columns, most of it is for the factors.
std::int64_t cost_of_term(std::int64_t rows, std::int64_t columns) {
  return rows * columns + packing_cost * (rows + columns);
}

int workers_for_product(ProductSizes sizes, Machine machine) {
  constexpr std::int64_t terms_in_operation = 4;
  return divide(cost_of_term(sizes.rows, sizes.columns) * sizes.planes,
                divide_up(sizes.terms, terms_in_operation), 1, machine)
      .workers;
}

} // namespace

bool suits_contraction(const jit::KernelTraits& traits, ProductSizes sizes) {
  return jit::repays_tiles(traits.product, sizes, 4);
}

ProductShape shape_product(const jit::KernelTraits& traits, ProductSizes sizes, Machine machine) {
  // Three quarters of the registers hold totals.
  const auto totals = static_cast<int>((machine.vector_bytes == 64 ? 24 : 12) / traits.leaf_count);
  const int widest = std::min(machine.vector_bytes / traits.product.widest_value, 16);
  const auto lanes = static_cast<int>(std::bit_ceil(
      static_cast<std::uint64_t>(std::clamp<std::int64_t>(sizes.columns, 2, widest))));
  const bool is_transposed = traits.product.right_runs_along_terms;
  const std::int64_t all_rows = round_up(std::max<std::int64_t>(sizes.rows, 1), 4);
  const bool packs_right = all_rows > std::min(totals, tallest_tile) ||
                           (is_transposed && traits.nodes > largest_transposing_kernel);
  // A square that is being transposed takes the registers of a second vector.
  const bool has_room_for_two =
      packs_right ? totals >= 6 : !is_transposed && totals >= 2 * all_rows;
  const int vectors = sizes.columns > lanes && has_room_for_two ? 2 : 1;
  const int rows = packs_right ? choose_rows(std::min(totals / vectors, tallest_tile), sizes.rows)
                               : static_cast<int>(all_rows);
  const auto byte = [](int number) { return static_cast<std::uint8_t>(number); };
  return {static_cast<std::uint16_t>(traits.product.factor_bytes <= 16 ? 256 : 128),
          byte(rows),
          byte(vectors),
          byte(lanes),
          byte(widest),
          suits_contraction(traits, sizes) && chunks_of(sizes).count > 1,
          packs_right};
}

ProductBlock<std::int64_t> block_product(const jit::KernelTraits& traits, ProductSizes sizes,
                                         ProductSizes whole, ProductShape shape, Machine machine) {
  const jit::Chunks<std::int64_t> chunks = chunks_of(whole);
  const int workers = workers_for_product(sizes, machine);
  // The packed right factor takes half of the second-level cache that such processors have at
  // least.
  const std::int64_t room = machine.vector_bytes == 64 ? 512 << 10 : 256 << 10;
  const std::int64_t widest = std::min<std::int64_t>(
      2 * room / (std::min<std::int64_t>(shape.run, sizes.terms) * traits.product.factor_bytes),
      1024);
  const std::int64_t fewest_across = divide_up(sizes.columns, widest);
  const std::int64_t fewest_down = divide_up(sizes.rows, tallest_block);

  // Large blocks pack less, and the workers should all finish together.
  ProductBlock<std::int64_t> best{};
  std::int64_t least_cost = INT64_MAX;
  for (std::int64_t across = fewest_across; across != fewest_across + workers; ++across) {
    const std::int64_t others = across * sizes.planes * chunks.count;
    const std::int64_t down = round_up(others * fewest_down, workers) / others;
    const std::int64_t rows = round_up(divide_up(sizes.rows, down), shape.rows);
    const std::int64_t columns = round_up(divide_up(sizes.columns, across), shape.columns());
    const std::int64_t cost = divide_up(others * down, workers) * cost_of_term(rows, columns);
    if (cost >= least_cost) continue;
    least_cost = cost;
    best = {rows, columns, sizes.terms > shape.run ? rows : shape.rows, chunks};
  }
  return best;
}

Division divide_product(ProductSizes sizes, ProductBlock<std::int64_t> block, Machine machine) {
  const std::int64_t blocks = divide_up(sizes.rows, block.rows) *
                              divide_up(sizes.columns, block.columns) * sizes.planes *
                              block.chunks.count;
  Division division =
      divide(blocks, cost_of_term(block.rows, block.columns) * block.chunks.length, 1, machine);
  division.workers = std::min(division.workers, workers_for_product(sizes, machine));
  return division;
}

} // namespace weft::cpu
