// The peers of loop_workloads.cpp, in plain CUDA.
#include "cuda/gpu.cuh"
#include "formulas.hpp"

using namespace peer;

namespace {

/// Columns are independent, so a thread takes one, and one launch makes all the updates.
__global__ void row_updates_kernel(std::int64_t side, const float* __restrict__ in,
                                   float* __restrict__ out) {
  const std::int64_t column = thread_index();
  if (column >= side) return;
  float above = 0;
  for (std::int64_t k = 0; k < side; ++k) {
    above = in[k * side + column] + 0.5F * above;
    out[k * side + column] = above;
  }
}

Timed row_updates(Job& job) {
  const std::int64_t side = job.extent(0);
  const auto* in = job.input<float>(0);
  auto* out = job.output<float>(side * side);
  return [=] { row_updates_kernel<<<blocks_for(side), block_size>>>(side, in, out); };
}

/// A thread for each system. Whichever axis the systems lie along, the reduced equations are kept
/// with the systems side by side, so that a warp's accesses to them coalesce.
template <int Axis>
__global__ void tridiagonal_kernel(std::int64_t systems, std::int64_t unknowns, Bands bands,
                                   float2* __restrict__ reduced, float* __restrict__ x) {
  const std::int64_t j = thread_index();
  if (j >= systems) return;
  const std::int64_t first = Axis == 0 ? j : j * unknowns;
  const std::int64_t stride = Axis == 0 ? systems : 1;
  float upper = 0;
  float right = 0;
#pragma unroll 8
  for (std::int64_t k = 0; k < unknowns; ++k) {
    const std::int64_t i = first + k * stride;
    const float lower = __ldg(bands.a + i);
    const float scale = 1 / (__ldg(bands.b + i) - lower * upper);
    upper = __ldg(bands.c + i) * scale;
    right = (__ldg(bands.d + i) - lower * right) * scale;
    reduced[k * systems + j] = make_float2(upper, right);
  }
  float next = 0;
#pragma unroll 8
  for (std::int64_t k = unknowns - 1; k >= 0; --k) {
    const float2 equation = reduced[k * systems + j];
    next = equation.y - equation.x * next;
    x[first + k * stride] = next;
  }
}

template <int Axis>
Timed tridiagonal(Job& job) {
  const std::int64_t unknowns = job.extent(0, Axis);
  const std::int64_t systems = job.extent(0, 1 - Axis);
  const Bands bands = bands_of(job);
  float2* reduced = job.scratch<float2>(systems * unknowns);
  float* x = job.output<float>(systems * unknowns);
  return [=] {
    tridiagonal_kernel<Axis>
        <<<blocks_for(systems), block_size>>>(systems, unknowns, bands, reduced, x);
  };
}

__global__ void recurrence_kernel(std::int64_t n, const float* __restrict__ forcing,
                                  float* __restrict__ history) {
  record_history(n, forcing, history);
}

Timed recurrence(Job& job) {
  const std::int64_t n = job.extent(0);
  const auto* forcing = job.input<float>(0);
  auto* history = job.output<float>(n);
  return [=] { recurrence_kernel<<<1, 1>>>(n, forcing, history); };
}

__global__ void blur_kernel(int side, const float* __restrict__ in, float* __restrict__ out) {
  const int i = static_cast<int>(thread_index());
  if (i >= side * side) return;
  const int row = i / side;
  const int column = i % side;
  out[i] = blur(in[i], in[row == 0 ? i : i - side], in[row == side - 1 ? i : i + side],
                in[column == 0 ? i : i - 1], in[column == side - 1 ? i : i + 1]);
}

/// A launch for each trip.
Timed counted_trips(Job& job) {
  const auto side = static_cast<int>(job.extent(0));
  const auto trips = job.parameter<int>(0);
  const auto* start = job.input<float>(0);
  auto* out = job.output<float>(side * side);
  auto* spare = job.scratch<float>(side * side);
  return [=] {
    const float* from = start;
    for (int left = trips; left != 0; --left) {
      float* to = left % 2 == 1 ? out : spare;
      blur_kernel<<<blocks_for(side * side), block_size>>>(side, from, to);
      from = to;
    }
  };
}

/// One block makes all the trips, so the host never sees the test.
__global__ void decay_kernel(int n, float decay, float limit, const float* __restrict__ start,
                             float* __restrict__ x) {
  float most = 0;
  for (int i = threadIdx.x; i < n; i += blockDim.x) most = fmaxf(most, x[i] = start[i]);
  while (__syncthreads_or(most > limit)) {
    most = 0;
    for (int i = threadIdx.x; i < n; i += blockDim.x) most = fmaxf(most, x[i] *= decay);
  }
}

Timed tested_trips(Job& job) {
  const auto n = static_cast<int>(job.extent(0));
  const auto decay = job.parameter<float>(0);
  const auto limit = job.parameter<float>(1);
  const auto* start = job.input<float>(0);
  auto* x = job.output<float>(n);
  return [=] { decay_kernel<<<1, 1024>>>(n, decay, limit, start, x); };
}

/// A warp for each point.
__global__ void pair_forces_kernel(std::int64_t n, float softening,
                                   const Triple* __restrict__ points, Triple* __restrict__ out) {
  const std::int64_t i = thread_index() / warp_size;
  if (i >= n) return;
  const int lane = threadIdx.x % warp_size;
  const Triple own = points[i];
  Triple total{};
  for (std::int64_t j = lane; j < n; j += warp_size) {
    const Triple other = points[j];
    add_force(total, {other.x - own.x, other.y - own.y, other.z - own.z}, softening);
  }
  total = {across_warp(total.x), across_warp(total.y), across_warp(total.z)};
  if (lane == 0) out[i] = total;
}

Timed pair_forces(Job& job) {
  const std::int64_t n = job.extent(0);
  const auto softening = job.parameter<float>(0);
  const auto* points = job.input<Triple>(0);
  auto* out = job.output<Triple>(n);
  return [=] {
    pair_forces_kernel<<<blocks_for(n * warp_size), block_size>>>(n, softening, points, out);
  };
}

/// A thread for each entry, so that the writes coalesce.
__global__ void products_kernel(int size, const float* __restrict__ a, const float* __restrict__ b,
                                float* __restrict__ out) {
  const int i = static_cast<int>(thread_index());
  if (i >= size) return;
  const int first = i / 9 * 9;
  out[i] = product_entry(a + first, b + first, i - first);
}

Timed small_products(Job& job) {
  const auto size = static_cast<int>(9 * job.extent(0));
  const auto* a = job.input<float>(0);
  const auto* b = job.input<float>(1);
  auto* out = job.output<float>(size);
  return [=] { products_kernel<<<blocks_for(size), block_size>>>(size, a, b, out); };
}

} // namespace

// Where JAX can run a workload, it has the target.
const PeerLibrary* peer_library() {
  return Library<Gpu>::of({
      {"row-updates", "CUDA", no_target, row_updates},
      {"tridiagonal-columns", "CUDA", 0.8, tridiagonal<0>},
      {"tridiagonal-rows", "CUDA", 0.8, tridiagonal<1>},
      {"recurrence", "CUDA", no_target, recurrence},
      {"counted-trips", "CUDA", no_target, counted_trips},
      {"tested-trips", "CUDA", no_target, tested_trips},
      {"pair-forces", "CUDA", no_target, pair_forces},
      {"3x3-products", "CUDA", no_target, small_products},
  });
}
