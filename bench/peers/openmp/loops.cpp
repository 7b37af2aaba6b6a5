// The peers of loop_workloads.cpp.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <stdexcept>

#include <immintrin.h>

#include "formulas.hpp"
#include "openmp/host.hpp"

using namespace peer;

namespace {

using std::int64_t;

/// Columns are independent, so each thread takes a strip, and the threads never meet.
Timed row_updates(Job& job) {
  const int64_t side = job.extent(0);
  const auto* in = job.input<float>(0);
  auto* out = job.output<float>(side * side);
  return [=] {
#pragma omp parallel firstprivate(side, in, out)
    {
      const int64_t first = side * omp_get_thread_num() / omp_get_num_threads();
      const int64_t limit = side * (omp_get_thread_num() + 1) / omp_get_num_threads();
      std::copy(in + first, in + limit, out + first);
      for (int64_t row = side; row < side * side; row += side) {
#pragma omp simd
        for (int64_t i = row + first; i < row + limit; ++i) out[i] = in[i] + 0.5F * out[i - side];
      }
    }
  };
}

/// Solves `width` systems that lie side by side, one in each lane. In the bands and in `x`, an
/// equation is `stride` after the one before. `upper` has room for `unknowns * width`.
void solve_strip(Bands bands, int64_t unknowns, int64_t width, int64_t stride, float* upper,
                 float* x) {
  for (int64_t j = 0; j < width; ++j) {
    upper[j] = bands.c[j] / bands.b[j];
    x[j] = bands.d[j] / bands.b[j];
  }
  for (int64_t k = 1; k < unknowns; ++k) {
#pragma omp simd
    for (int64_t j = 0; j < width; ++j) {
      const int64_t i = k * stride + j;
      const float scale = 1 / (bands.b[i] - bands.a[i] * upper[(k - 1) * width + j]);
      upper[k * width + j] = bands.c[i] * scale;
      x[i] = (bands.d[i] - bands.a[i] * x[i - stride]) * scale;
    }
  }
  for (int64_t k = unknowns - 2; k >= 0; --k) {
#pragma omp simd
    for (int64_t j = 0; j < width; ++j)
      x[k * stride + j] -= upper[k * width + j] * x[(k + 1) * stride + j];
  }
}

Timed tridiagonal_columns(Job& job) {
  const int64_t unknowns = job.extent(0, 0);
  const int64_t systems = job.extent(0, 1);
  const int64_t width = std::clamp<int64_t>(systems / omp_get_max_threads() / 16 * 16, 16, 1024);
  const Bands bands = bands_of(job);
  auto* x = job.output<float>(unknowns * systems);
  auto* scratch = job.scratch<float>(omp_get_max_threads() * unknowns * width);
  return [=] {
#pragma omp parallel for
    for (int64_t j = 0; j < systems; j += width) {
      solve_strip({bands.a + j, bands.b + j, bands.c + j, bands.d + j}, unknowns,
                  std::min(width, systems - j), systems,
                  scratch + omp_get_thread_num() * unknowns * width, x + j);
    }
  };
}

/// Both extents are multiples of 4.
float* transpose(const float* from, int64_t rows, int64_t columns, float* to) {
  for (int64_t i = 0; i < rows; i += 4) {
    for (int64_t j = 0; j < columns; j += 4) {
      const auto load = [&](int k) { return _mm_loadu_ps(from + (i + k) * columns + j); };
      const auto store = [&](int k, __m128 four) { _mm_storeu_ps(to + (j + k) * rows + i, four); };
      const __m128 top_left = _mm_unpacklo_ps(load(0), load(1));
      const __m128 top_right = _mm_unpackhi_ps(load(0), load(1));
      const __m128 bottom_left = _mm_unpacklo_ps(load(2), load(3));
      const __m128 bottom_right = _mm_unpackhi_ps(load(2), load(3));
      store(0, _mm_movelh_ps(top_left, bottom_left));
      store(1, _mm_movehl_ps(bottom_left, top_left));
      store(2, _mm_movelh_ps(top_right, bottom_right));
      store(3, _mm_movehl_ps(bottom_right, top_right));
    }
  }
  return to;
}

/// Sixteen systems at a time are transposed in the cache, so that they too are solved in lanes.
Timed tridiagonal_rows(Job& job) {
  constexpr int64_t width = 16;
  const int64_t systems = job.extent(0, 0);
  const int64_t unknowns = job.extent(0, 1);
  if (systems % width != 0 || unknowns % width != 0)
    throw std::invalid_argument("the extents must be multiples of 16");
  const int64_t size = width * unknowns;
  const Bands bands = bands_of(job);
  auto* x = job.output<float>(systems * unknowns);
  auto* scratch = job.scratch<float>(6 * size * omp_get_max_threads());
  return [=] {
#pragma omp parallel for
    for (int64_t first = 0; first < systems * unknowns; first += size) {
      const auto tile = [&](int k) { return scratch + (6 * omp_get_thread_num() + k) * size; };
      const auto turned = [&](const float* band, int k) {
        return transpose(band + first, width, unknowns, tile(k));
      };
      solve_strip({turned(bands.a, 0), turned(bands.b, 1), turned(bands.c, 2), turned(bands.d, 3)},
                  unknowns, width, width, tile(4), tile(5));
      transpose(tile(5), unknowns, width, x + first);
    }
  };
}

Timed recurrence(Job& job) {
  const int64_t n = job.extent(0);
  const auto* forcing = job.input<float>(0);
  auto* history = job.output<float>(n);
  return [=] { record_history(n, forcing, history); };
}

void blur_row(const float* grid, int64_t side, int64_t i, float* __restrict out) {
  const float* row = grid + i * side;
  const float* above = i == 0 ? row : row - side;
  const float* below = i == side - 1 ? row : row + side;
  const int64_t last = side - 1;
  out[0] = blur(row[0], above[0], below[0], row[0], row[1]);
  for (int64_t j = 1; j < last; ++j)
    out[j] = blur(row[j], above[j], below[j], row[j - 1], row[j + 1]);
  out[last] = blur(row[last], above[last], below[last], row[last - 1], row[last]);
}

Timed counted_trips(Job& job) {
  const int64_t side = job.extent(0);
  const auto trips = job.parameter<int>(0);
  const auto* start = job.input<float>(0);
  auto* out = job.output<float>(side * side);
  auto* spare = job.scratch<float>(side * side);
  return [=] {
#pragma omp parallel
    {
      const float* from = start;
      for (int left = trips; left != 0; --left) {
        float* to = left % 2 == 1 ? out : spare;
#pragma omp for
        for (int64_t i = 0; i < side; ++i) blur_row(from, side, i, to + i * side);
        from = to;
      }
    }
  };
}

/// A trip is too short to share among threads.
Timed tested_trips(Job& job) {
  const int64_t n = job.extent(0);
  const auto decay = job.parameter<float>(0);
  const auto limit = job.parameter<float>(1);
  const auto* start = job.input<float>(0);
  auto* x = job.output<float>(n);
  return [=] {
    std::copy_n(start, n, x);
    for (float most = *std::max_element(x, x + n); most > limit;) {
      most = 0;
#pragma omp simd reduction(max : most)
      for (int64_t i = 0; i < n; ++i) most = std::fmax(most, x[i] *= decay);
    }
  };
}

/// The coordinates are first parted, so that the inner loop reads whole vectors.
Timed pair_forces(Job& job) {
  const int64_t n = job.extent(0);
  const auto softening = job.parameter<float>(0);
  const auto* points = job.input<Triple>(0);
  auto* out = job.output<Triple>(n);
  auto* x = job.scratch<float>(n);
  auto* y = job.scratch<float>(n);
  auto* z = job.scratch<float>(n);
  return [=] {
    for (int64_t i = 0; i < n; ++i) {
      x[i] = points[i].x;
      y[i] = points[i].y;
      z[i] = points[i].z;
    }
#pragma omp parallel for firstprivate(n, softening, x, y, z)
    for (int64_t i = 0; i < n; ++i) {
      Triple total{};
      for (int64_t j = 0; j < n; ++j)
        add_force(total, {x[j] - x[i], y[j] - y[i], z[j] - z[i]}, softening);
      out[i] = total;
    }
  };
}

Timed small_products(Job& job) {
  const int64_t size = 9 * job.extent(0);
  const auto* a = job.input<float>(0);
  const auto* b = job.input<float>(1);
  auto* out = job.output<float>(size);
  return [=] {
#pragma omp parallel for simd firstprivate(a, b, out)
    for (int64_t first = 0; first < size; first += 9) {
#pragma GCC unroll 9
      for (int k = 0; k < 9; ++k) out[first + k] = product_entry(a + first, b + first, k);
    }
  };
}

} // namespace

// Where JAX can run a workload, it has the target, if there is one.
const PeerLibrary* peer_library() {
  return Library<Host>::of({
      {"row-updates", "OpenMP", no_target, row_updates},
      {"tridiagonal-columns", "OpenMP", 0.9, tridiagonal_columns},
      {"tridiagonal-rows", "OpenMP", 0.9, tridiagonal_rows},
      {"recurrence", "plain loop", 0.8, recurrence},
      {"counted-trips", "OpenMP", no_target, counted_trips},
      {"tested-trips", "plain loop", no_target, tested_trips},
      {"pair-forces", "OpenMP", 0.9, pair_forces},
      {"3x3-products", "OpenMP", 0.9, small_products},
  });
}
