// How a contraction is cut up on the GPU.
#pragma once

#include "gpu/schedule.hpp"
#include "jit/skeleton/product.hpp"

namespace weft::gpu {

/// A block's tile of the result.
struct ProductShape {
  std::uint16_t rows;
  std::uint16_t columns;
  std::uint8_t depth; ///< How many terms are in shared memory at once.
  std::uint8_t lanes; ///< Of the strips in which the factors are read.
  bool uses_matrix_unit;
  bool is_whole = false; ///< No tile passes an edge, in any direction.
  bool is_chunked = false;
  bool has_runs = false; ///< Totals leave the registers after each `run()` terms, for accuracy.

  [[nodiscard]] int run() const { return is_chunked ? 512 : 1024; }
};

bool suits_contraction(const jit::KernelTraits& traits, ProductSizes sizes,
                       const Geometry& geometry);
bool fills_tiles(ProductSizes sizes, ProductShape shape);
ProductShape shape_product(const jit::KernelTraits& traits, ProductSizes sizes,
                           const Geometry& geometry);
jit::Chunks<std::int64_t> chunk_product(ProductSizes sizes, ProductShape shape,
                                        const Geometry& geometry);
LaunchBounds bound_product(const jit::KernelTraits& traits, ProductShape shape,
                           const Geometry& geometry);

/// Without a matrix unit, a block's threads form a square with this many on a side.
int threads_on_side(const Geometry& geometry);

} // namespace weft::gpu
