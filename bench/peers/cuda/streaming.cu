// Plain CUDA, with 16-byte accesses: a thread takes four elements, and `n` counts such fours.
#include "cuda/gpu.cuh"
#include "formulas.hpp"

using namespace peer;

namespace {

Timed copy(Job& job) {
  const std::int64_t n = job.extent(0) / 4;
  const auto* x = job.input<float4>(0);
  auto* out = job.output<float4>(n);
  return [=] { check(cudaMemcpyAsync(out, x, n * sizeof(float4), cudaMemcpyDeviceToDevice)); };
}

__global__ void saxpy_kernel(std::int64_t n, float a, const float4* __restrict__ xs,
                             const float4* __restrict__ ys, float4* __restrict__ out) {
  const std::int64_t i = thread_index();
  if (i >= n) return;
  const float4 x = xs[i];
  const float4 y = ys[i];
  out[i] = {a * x.x + y.x, a * x.y + y.y, a * x.z + y.z, a * x.w + y.w};
}

Timed saxpy(Job& job) {
  const std::int64_t n = job.extent(0) / 4;
  const auto a = job.parameter<float>(0);
  const auto* x = job.input<float4>(0);
  const auto* y = job.input<float4>(1);
  auto* out = job.output<float4>(n);
  return [=] { saxpy_kernel<<<blocks_for(n), block_size>>>(n, a, x, y, out); };
}

__global__ void gather_kernel(std::int64_t n, const int4* __restrict__ indices,
                              const float* __restrict__ values, float4* __restrict__ out) {
  const std::int64_t i = thread_index();
  if (i >= n) return;
  const int4 from = indices[i];
  out[i] = {values[from.x], values[from.y], values[from.z], values[from.w]};
}

Timed gather(Job& job) {
  const std::int64_t n = job.extent(0) / 4;
  const auto* indices = job.input<int4>(0);
  const auto* values = job.input<float>(1);
  auto* out = job.output<float4>(n);
  return [=] { gather_kernel<<<blocks_for(n), block_size>>>(n, indices, values, out); };
}

__global__ void scatter_kernel(std::int64_t n, const int4* __restrict__ indices,
                               const float4* __restrict__ values, float* __restrict__ out) {
  const std::int64_t i = thread_index();
  if (i >= n) return;
  const int4 to = __ldcs(indices + i);
  const float4 value = __ldcs(values + i);
  out[to.x] = value.x;
  out[to.y] = value.y;
  out[to.z] = value.z;
  out[to.w] = value.w;
}

/// The indices are a permutation, so it writes no defaults, though Weft must.
Timed scatter(Job& job) {
  const std::int64_t n = job.extent(0) / 4;
  const auto* indices = job.input<int4>(0);
  const auto* values = job.input<float4>(1);
  auto* out = job.output<float>(4 * n);
  return [=] { scatter_kernel<<<blocks_for(n), block_size>>>(n, indices, values, out); };
}

__global__ void histogram_kernel(std::int64_t n, const int4* __restrict__ keys,
                                 int* __restrict__ bins) {
  const std::int64_t i = thread_index();
  if (i >= n) return;
  // The keys are read once, so they stream past the cache and leave that to the bins.
  const int4 key = __ldcs(keys + i);
  atomicAdd(bins + key.x, 1);
  atomicAdd(bins + key.y, 1);
  atomicAdd(bins + key.z, 1);
  atomicAdd(bins + key.w, 1);
}

Timed large_histogram(Job& job) {
  const std::int64_t n = job.extent(0) / 4;
  const auto bin_count = job.parameter<std::size_t>(0);
  const auto* keys = job.input<int4>(0);
  auto* bins = job.output<int>(bin_count);
  return [=] {
    check(cudaMemsetAsync(bins, 0, bin_count * sizeof(int)));
    histogram_kernel<<<blocks_for(n), block_size>>>(n, keys, bins);
  };
}

/// A thread walks down this many rows, and keeps the last two in registers.
constexpr int stencil_rows = 4;

__global__ void stencil_kernel(int rows, int n, const float4* __restrict__ grid,
                               float4* __restrict__ out) {
  const int column = blockIdx.x * block_size + threadIdx.x;
  if (column >= n) return;
  const int first = blockIdx.y * stencil_rows;
  const auto at = [&](int row) { return std::int64_t{min(max(row, 0), rows - 1)} * n + column; };
  float4 above = grid[at(first - 1)];
  float4 centre = grid[at(first)];
#pragma unroll
  for (int step = 0; step < stencil_rows; ++step) {
    const std::int64_t here = at(first + step);
    const float4 below = grid[at(first + step + 1)];
    const float left = column == 0 ? centre.x : grid[here - 1].w;
    const float right = column == n - 1 ? centre.w : grid[here + 1].x;
    out[here] = {blur(centre.x, above.x, below.x, left, centre.y),
                 blur(centre.y, above.y, below.y, centre.x, centre.z),
                 blur(centre.z, above.z, below.z, centre.y, centre.w),
                 blur(centre.w, above.w, below.w, centre.z, right)};
    above = centre;
    centre = below;
  }
}

Timed stencil(Job& job) {
  const auto rows = static_cast<int>(job.extent(0, 0));
  const auto n = static_cast<int>(job.extent(0, 1) / 4);
  const auto* grid = job.input<float4>(0);
  auto* out = job.output<float4>(std::int64_t{rows} * n);
  const dim3 blocks(blocks_for(n), rows / stencil_rows);
  return [=] { stencil_kernel<<<blocks, block_size>>>(rows, n, grid, out); };
}

} // namespace

const PeerLibrary* peer_library() {
  return Library<Gpu>::of({
      {"copy", "cudaMemcpy", no_target, copy},
      {"saxpy", "CUDA", 0.95, saxpy},
      {"gather", "CUDA", 0.95, gather},
      {"scatter", "CUDA", 0.95, scatter},
      {"histogram-large", "CUDA atomics", 1.0, large_histogram},
      {"stencil", "CUDA", no_target, stencil},
  });
}
