#include "gpu/product_schedule.hpp"

#include <algorithm>

#include <boost/container/static_vector.hpp>

namespace weft::gpu {
namespace {

using ir::Type;
using jit::divide_up;

struct Candidate {
  ProductShape shape;
  double speed; ///< Of a multiprocessor, beside that of the largest tile.
};
using Candidates = boost::container::static_vector<Candidate, 8>;

/// Each thread reads at least one strip of each factor for each stage.
ProductShape tile_of(int rows, int columns, int least_depth, int lanes, bool uses_matrix_unit,
                     const Geometry& geometry) {
  const int depth = std::max(least_depth, geometry.block_size * lanes / std::min(rows, columns));
  return {static_cast<std::uint16_t>(rows), static_cast<std::uint16_t>(columns),
          static_cast<std::uint8_t>(depth), static_cast<std::uint8_t>(lanes), uses_matrix_unit};
}

/// Of two stages with their padding, whichever way the factors lie.
std::int64_t most_staged_bytes(const jit::KernelTraits& traits, ProductShape shape) {
  const int padding = std::max<int>(shape.lanes, 4);
  if (!shape.uses_matrix_unit)
    return 2 * traits.product.factor_bytes * (std::max(shape.rows, shape.columns) + padding) *
           shape.depth;
  return 2 * ir::bytes_of(*traits.product.multiplied) * (shape.rows + shape.columns) *
         (shape.depth + padding);
}

Candidates candidates_for(const jit::KernelTraits& traits, const Geometry& geometry) {
  Candidates candidates;
  const std::optional<Type> type = traits.product.multiplied;
  if ((type == Type::F16 && geometry.multiplies_halves) ||
      (type == Type::F64 && geometry.multiplies_doubles)) {
    const MatrixUnit unit(geometry.warp_size, *type);
    const int lanes = 16 / ir::bytes_of(*type);
    const double speed = type == Type::F16 ? 7 : 2;
    const auto add = [&](int down, int across, double share) {
      candidates.push_back(
          {tile_of(down * unit.rows, across * unit.columns,
                   (type == Type::F16 ? 4 : 8) * unit.terms, lanes, true, geometry),
           speed * share});
    };
    if (type == Type::F16) add(8, 16, 1.1);
    add(8, 8, 1);
    add(4, 4, 0.6);
  }
  const int side = threads_on_side(geometry);
  const int lanes = std::min(16 / traits.product.widest_value, 4);
  const auto add = [&](int down, int across, double speed) {
    // Totals take at most half of a thread's registers.
    if (down * across * traits.leaf_bytes <= 256 &&
        (down * across <= 16 || traits.product.factor_bytes <= 16))
      candidates.push_back(
          {tile_of(down * side, across * side,
                   down * across == 64 && traits.product.factor_bytes <= 8 ? 16 : 8, lanes, false,
                   geometry),
           speed});
  };
  add(8, 8, 1);
  add(8, 4, 0.85);
  add(4, 8, 0.85);
  if (traits.product.factor_bytes <= 32) add(4, 4, 0.65);
  add(2, 2, 0.3);
  const auto is_too_large = [&](const Candidate& each) {
    return most_staged_bytes(traits, each.shape) > geometry.most_shared_bytes;
  };
  // The smallest stays, as even a kernel that suits no launch has a source to show.
  candidates.erase(std::remove_if(candidates.begin(), candidates.end() - 1, is_too_large),
                   candidates.end() - 1);
  return candidates;
}

std::int64_t tiles_in(ProductSizes sizes, ProductShape shape) {
  return divide_up(sizes.rows, shape.rows) * divide_up(sizes.columns, shape.columns) * sizes.planes;
}

} // namespace

int threads_on_side(const Geometry& geometry) {
  const int side = 1 << (bits_to_hold(geometry.block_size) / 2);
  ir::ensure(side * side == geometry.block_size, "a block's threads form a square");
  return side;
}

bool suits_contraction(const jit::KernelTraits& traits, ProductSizes sizes,
                       const Geometry& geometry) {
  const int least = std::max(threads_on_side(geometry) / 2, 4);
  return jit::repays_tiles(traits.product, sizes, least) &&
         most_staged_bytes(traits, candidates_for(traits, geometry).back().shape) <=
             geometry.most_shared_bytes;
}

jit::Chunks<std::int64_t> chunk_product(ProductSizes sizes, ProductShape shape,
                                        const Geometry& geometry) {
  constexpr std::int64_t shortest_chunk = 128;
  const std::int64_t wanted =
      std::min(2 * geometry.multiprocessors / tiles_in(sizes, shape), sizes.terms / shortest_chunk);
  // Two chunks gain less than their second launch costs.
  return jit::cut_into_chunks(sizes.terms, wanted > 2 ? wanted : 1, shape.depth);
}

bool fills_tiles(ProductSizes sizes, ProductShape shape) {
  return sizes.rows % shape.rows == 0 && sizes.columns % shape.columns == 0 &&
         sizes.terms % shape.depth == 0;
}

ProductShape shape_product(const jit::KernelTraits& traits, ProductSizes sizes,
                           const Geometry& geometry) {
  for (std::int64_t* extent : {&sizes.rows, &sizes.columns, &sizes.planes, &sizes.terms})
    *extent = std::max<std::int64_t>(*extent, 1);
  // In terms, for one multiprocessor.
  constexpr double launch_cost = 600'000;
  constexpr double chunk_total_cost = 48;
  const auto time_of = [&](const Candidate& candidate) {
    const ProductShape shape = candidate.shape;
    const auto [length, count] = chunk_product(sizes, shape, geometry);
    const auto waves =
        static_cast<double>(divide_up(tiles_in(sizes, shape) * count, geometry.multiprocessors));
    const double work =
        static_cast<double>(length) / candidate.speed + (count > 1 ? chunk_total_cost : 0);
    return waves * shape.rows * shape.columns * work + (count > 1 ? launch_cost : 0);
  };
  ProductShape shape = std::ranges::min(candidates_for(traits, geometry), {}, time_of).shape;
  const auto [length, count] = chunk_product(sizes, shape, geometry);
  shape.is_whole = fills_tiles(sizes, shape);
  shape.is_chunked = count > 1;
  shape.has_runs = traits.product.has_float_sums && !shape.uses_matrix_unit && length > shape.run();
  return shape;
}

LaunchBounds bound_product(const jit::KernelTraits& traits, ProductShape shape,
                           const Geometry& geometry) {
  const std::int64_t total_bytes =
      traits.leaf_bytes * shape.rows * shape.columns / geometry.block_size;
  if (total_bytes > 256) return {geometry.block_size, 1};
  return {geometry.block_size, total_bytes > 64 ? 2 : 3};
}

} // namespace weft::gpu
