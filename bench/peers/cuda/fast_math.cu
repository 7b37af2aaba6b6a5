// Plain CUDA that is compiled with --use_fast_math.
#include "cuda/gpu.cuh"
#include "formulas.hpp"

using namespace peer;

namespace {

__global__ void black_scholes_kernel(std::int64_t n, Market market,
                                     const float4* __restrict__ spots,
                                     const float4* __restrict__ strikes,
                                     const float4* __restrict__ terms, float4* __restrict__ calls,
                                     float4* __restrict__ puts) {
  const std::int64_t i = thread_index();
  if (i >= n) return;
  const float4 spot = spots[i];
  const float4 strike = strikes[i];
  const float4 years = terms[i];
  float4 call;
  float4 put;
  price_option(market, spot.x, strike.x, years.x, call.x, put.x);
  price_option(market, spot.y, strike.y, years.y, call.y, put.y);
  price_option(market, spot.z, strike.z, years.z, call.z, put.z);
  price_option(market, spot.w, strike.w, years.w, call.w, put.w);
  calls[i] = call;
  puts[i] = put;
}

Timed black_scholes(Job& job) {
  const std::int64_t n = job.extent(0) / 4;
  const Market market{job.parameter<float>(0), job.parameter<float>(1)};
  const auto* spot = job.input<float4>(0);
  const auto* strike = job.input<float4>(1);
  const auto* years = job.input<float4>(2);
  auto* call = job.output<float4>(n);
  auto* put = job.output<float4>(n);
  return [=] {
    black_scholes_kernel<<<blocks_for(n), block_size>>>(n, market, spot, strike, years, call, put);
  };
}

/// Every thread of the block gets the result.
template <class Combine>
__device__ float across_block(float value, float (&shares)[warps_per_block], Combine combine) {
  for (int distance = warp_size / 2; distance != 0; distance /= 2)
    value = combine(value, __shfl_xor_sync(~0U, value, distance));
  if (threadIdx.x % warp_size == 0) shares[threadIdx.x / warp_size] = value;
  __syncthreads();
  value = shares[0];
  for (int warp = 1; warp < warps_per_block; ++warp) value = combine(value, shares[warp]);
  return value;
}

/// A block holds a row in registers, so it reads the row once.
constexpr int softmax_fours = 4;
constexpr int softmax_width = 4 * softmax_fours * block_size;

__global__ void __launch_bounds__(block_size)
    softmax_kernel(const float4* __restrict__ in, float4* __restrict__ out) {
  __shared__ float maxima[warps_per_block];
  __shared__ float totals[warps_per_block];
  const std::int64_t first = std::int64_t{blockIdx.x} * (softmax_width / 4) + threadIdx.x;
  float4 own[softmax_fours];
  for (int k = 0; k < softmax_fours; ++k) own[k] = in[first + k * block_size];

  float most = own[0].x;
  for (const float4& x : own) most = fmaxf(most, fmaxf(fmaxf(x.x, x.y), fmaxf(x.z, x.w)));
  most = across_block(most, maxima, [](float a, float b) { return fmaxf(a, b); });

  float total = 0;
  for (float4& x : own) {
    x = {expf(x.x - most), expf(x.y - most), expf(x.z - most), expf(x.w - most)};
    total += (x.x + x.y) + (x.z + x.w);
  }
  const float scale = 1 / across_block(total, totals, [](float a, float b) { return a + b; });

  for (int k = 0; k < softmax_fours; ++k) {
    const float4 x = own[k];
    out[first + k * block_size] = {x.x * scale, x.y * scale, x.z * scale, x.w * scale};
  }
}

Timed softmax(Job& job) {
  if (job.extent(0, 1) != softmax_width) throw std::invalid_argument("the rows' width is wrong");
  const auto rows = static_cast<unsigned>(job.extent(0, 0));
  const auto* in = job.input<float4>(0);
  auto* out = job.output<float4>(std::size_t{rows} * (softmax_width / 4));
  return [=] { softmax_kernel<<<rows, block_size>>>(in, out); };
}

__global__ void mandelbrot_kernel(int side, float pixel, int limit, int* __restrict__ out) {
  const int column = blockIdx.x * blockDim.x + threadIdx.x;
  const int row = blockIdx.y * blockDim.y + threadIdx.y;
  if (row < side && column < side)
    out[std::int64_t{row} * side + column] = escape_time(row, column, pixel, limit);
}

Timed mandelbrot(Job& job) {
  const auto side = job.parameter<int>(0);
  const auto limit = job.parameter<int>(1);
  const float pixel = 3.0F / static_cast<float>(side);
  auto* out = job.output<int>(std::int64_t{side} * side);
  // A warp takes 8 x 4 pixels, which escape at more nearly the same step than a row of 32 do.
  const dim3 block(8, 16);
  const dim3 grid((side + block.x - 1) / block.x, (side + block.y - 1) / block.y);
  return [=] { mandelbrot_kernel<<<grid, block>>>(side, pixel, limit, out); };
}

struct Bodies {
  const float *x, *y, *z, *mass;
};

/// Each lane holds several bodies, so that one read of shared memory feeds that many pulls. The
/// warps of a block hold the same bodies and share out the others, so that there are enough blocks.
constexpr int bodies_per_lane = 4;
constexpr int bodies_per_block = warp_size * bodies_per_lane;

__device__ float4 body_or_nothing(Bodies bodies, int i, int n) {
  return i < n ? float4{bodies.x[i], bodies.y[i], bodies.z[i], bodies.mass[i]} : float4{};
}

__device__ void add_pull(float3& total, float4 on, float4 from, float softening) {
  const float dx = from.x - on.x;
  const float dy = from.y - on.y;
  const float dz = from.z - on.z;
  const float inverse = rsqrtf(fmaf(dx, dx, fmaf(dy, dy, fmaf(dz, dz, softening))));
  const float scale = from.w * inverse * inverse * inverse;
  total = {total.x + dx * scale, total.y + dy * scale, total.z + dz * scale};
}

__global__ void __launch_bounds__(block_size)
    n_body_kernel(int n, float softening, Bodies bodies, float* out_x, float* out_y, float* out_z) {
  __shared__ float4 tiles[warps_per_block][warp_size];
  __shared__ float3 shares[warps_per_block][bodies_per_block];
  const int lane = threadIdx.x % warp_size;
  const int warp = threadIdx.x / warp_size;
  const int first = blockIdx.x * bodies_per_block;
  float4 own[bodies_per_lane];
  float3 totals[bodies_per_lane] = {};
  for (int k = 0; k < bodies_per_lane; ++k)
    own[k] = body_or_nothing(bodies, first + k * warp_size + lane, n);

  for (int start = warp * warp_size; start < n; start += block_size) {
    tiles[warp][lane] = body_or_nothing(bodies, start + lane, n);
    __syncwarp();
#pragma unroll 8
    for (int j = 0; j < warp_size; ++j)
      for (int k = 0; k < bodies_per_lane; ++k)
        add_pull(totals[k], own[k], tiles[warp][j], softening);
    __syncwarp();
  }

  for (int k = 0; k < bodies_per_lane; ++k) shares[warp][k * warp_size + lane] = totals[k];
  __syncthreads();
  const int i = first + threadIdx.x;
  if (threadIdx.x >= bodies_per_block || i >= n) return;
  float3 total{};
  for (const auto& share : shares) {
    const float3 part = share[threadIdx.x];
    total = {total.x + part.x, total.y + part.y, total.z + part.z};
  }
  out_x[i] = total.x;
  out_y[i] = total.y;
  out_z[i] = total.z;
}

Timed n_body(Job& job) {
  const auto n = static_cast<int>(job.extent(0));
  const auto softening = job.parameter<float>(0);
  const Bodies bodies{job.input<float>(0), job.input<float>(1), job.input<float>(2),
                      job.input<float>(3)};
  auto* x = job.output<float>(n);
  auto* y = job.output<float>(n);
  auto* z = job.output<float>(n);
  const int blocks = (n + bodies_per_block - 1) / bodies_per_block;
  return [=] { n_body_kernel<<<blocks, block_size>>>(n, softening, bodies, x, y, z); };
}

} // namespace

const PeerLibrary* peer_library() {
  return Library<Gpu>::of({
      {"black-scholes", "CUDA", no_target, black_scholes},
      {"softmax", "CUDA", no_target, softmax},
      {"mandelbrot", "CUDA", no_target, mandelbrot},
      {"n-body", "CUDA", 0.95, n_body},
  });
}
