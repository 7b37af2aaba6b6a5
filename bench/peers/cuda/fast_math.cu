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

} // namespace

const PeerLibrary* peer_library() {
  return Library<Gpu>::of({
      {"black-scholes", "CUDA", no_target, black_scholes},
      {"mandelbrot", "CUDA", no_target, mandelbrot},
  });
}
