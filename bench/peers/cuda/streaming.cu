// Plain CUDA, with 16-byte accesses: a thread takes four elements, and `n` counts such fours.
#include "cuda/gpu.cuh"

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

} // namespace

const PeerLibrary* peer_library() {
  return Library<Gpu>::of({
      {"copy", "cudaMemcpy", no_target, copy},
      {"saxpy", "CUDA", 0.95, saxpy},
      {"gather", "CUDA", 0.95, gather},
  });
}
