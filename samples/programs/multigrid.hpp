// The MG kernel of the NAS Parallel Benchmarks: V-cycles for Poisson's equation on a periodic grid.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <tuple>
#include <vector>

#include <weft/weft.hpp>

namespace multigrid {

using namespace weft;

using Grid = Acc<Array<double, 3>>;

/// Of a point itself, and of its neighbours across a face, an edge and a corner.
using Weights = std::array<double, 4>;
constexpr Weights laplacian{-8.0 / 3, 0, 1.0 / 6, 1.0 / 12};
constexpr Weights smoother{-3.0 / 8, 1.0 / 32, -1.0 / 64, 0};
constexpr Weights average{1.0 / 2, 1.0 / 4, 1.0 / 8, 1.0 / 16};

inline Grid convolve(const Weights& weights, const Grid& grid) {
  const auto weighted_sum = [&](auto window) {
    const auto plane = [&](int x) {
      const auto at = [&](int z, int y) { return window(z, y, x); };
      const std::array rings{at(0, 0), at(-1, 0) + at(1, 0) + at(0, -1) + at(0, 1),
                             at(-1, -1) + at(-1, 1) + at(1, -1) + at(1, 1)};
      Exp<double> total = 0;
      for (int k = 0; k != 3; ++k)
        if (const double weight = weights[k + x * x]; weight != 0) total += weight * rings[k];
      return total;
    };
    return plane(-1) + plane(0) + plane(1);
  };
  return stencil(weighted_sum, boundary::wrap, grid);
}

/// The coarse grid lies on the odd points of the fine one.
inline Grid coarsen(const Grid& fine) {
  const auto odd = range(1, fine.extent(0), 2);
  return slice(convolve(average, fine), odd, odd, odd);
}

/// Along each axis, a fine point lies between two coarse ones, which coincide if it is odd.
inline Grid refine(const Grid& coarse) {
  const Index n = coarse.extent(0);
  const auto between = [&](Index i, auto at) {
    return (at(cond(i == 0, n - 1, (i - 1) / 2)) + at(i / 2)) / 2;
  };
  return generate(shape(2 * n, 2 * n, 2 * n), [&](Index i, Index j, Index k) {
    return between(k, [&](Index x) {
      return between(j,
                     [&](Index y) { return between(i, [&](Index z) { return coarse(z, y, x); }); });
    });
  });
}

/// The correction that one V-cycle finds for a residual of side `n`.
inline Grid correction(const Grid& residual, int n) {
  if (n == 2) return convolve(smoother, residual);
  const Grid rough = refine(correction(coarsen(residual), n / 2));
  return rough + convolve(smoother, residual - convolve(laplacian, rough));
}

/// The root mean square of the residual after some cycles. The side `n` is a power of two.
inline Acc<Scalar<double>> solve(const Grid& charges, int n, int cycles) {
  const auto cycle = [&](auto state) {
    const auto [potential, residual] = state;
    const Grid better = potential + correction(residual, n);
    return std::tuple{better, charges - convolve(laplacian, better)};
  };
  const Grid residual =
      std::get<1>(aiterate(cycles, cycle, std::tuple{fill(shape(charges), 0.0), charges}));
  return sqrt(sum_all(residual * residual) / charges.size());
}

/// The benchmark's input: -1 at the ten cells with the least draws, and +1 at the ten greatest.
inline Array<double, 3> charges(std::int64_t n) {
  std::vector<std::uint64_t> draws(n * n * n);
  std::uint64_t state = 314159265;
  for (std::uint64_t& draw : draws) draw = state = state * 1220703125 % (1ULL << 46);

  std::array<std::uint64_t, 10> least{};
  std::array<std::uint64_t, 10> greatest{};
  std::ranges::partial_sort_copy(draws, least);
  std::ranges::partial_sort_copy(draws, greatest, std::greater{});
  std::vector<double> cells(draws.size());
  std::ranges::transform(draws, cells.begin(), [&](std::uint64_t draw) {
    return int{draw >= greatest.back()} - int{draw <= least.back()};
  });
  return {{n, n, n}, cells};
}

} // namespace multigrid
