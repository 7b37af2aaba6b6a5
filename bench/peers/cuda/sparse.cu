// Plain CUDA for a sparse matrix times a vector.
#include "cuda/gpu.cuh"

using namespace peer;

namespace {

/// Neighbouring threads share a row, so their reads coalesce. This many suit rows of about 16.
constexpr int threads_per_row = 8;

__global__ void sparse_product_kernel(std::int64_t rows, const int* __restrict__ offsets,
                                      const int* __restrict__ columns,
                                      const float* __restrict__ values, const float* __restrict__ x,
                                      float* __restrict__ out) {
  const std::int64_t row = thread_index() / threads_per_row;
  const int part = threadIdx.x % threads_per_row;
  float total = 0;
  if (row < rows) {
    // The matrix is read once, so it streams past the cache and leaves that to `x`.
    for (int k = offsets[row] + part; k < offsets[row + 1]; k += threads_per_row)
      total += __ldcs(values + k) * x[__ldcs(columns + k)];
  }
  for (int distance = threads_per_row / 2; distance != 0; distance /= 2)
    total += __shfl_down_sync(~0U, total, distance, threads_per_row);
  if (row < rows && part == 0) out[row] = total;
}

Timed sparse_product(Job& job) {
  const std::int64_t rows = job.extent(0) - 1;
  const auto* offsets = job.input<int>(0);
  const auto* columns = job.input<int>(1);
  const auto* values = job.input<float>(2);
  const auto* x = job.input<float>(3);
  auto* out = job.output<float>(rows);
  const unsigned blocks = blocks_for(rows * threads_per_row);
  return [=] {
    sparse_product_kernel<<<blocks, block_size>>>(rows, offsets, columns, values, x, out);
  };
}

} // namespace

const PeerLibrary* peer_library() {
  return Library<Gpu>::of({{"csr", "CUDA", no_target, sparse_product}});
}
