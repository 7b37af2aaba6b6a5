// The peers from cuFFT. It takes interleaved numbers; converting to and from Weft's two arrays is
// not timed.
#include <array>
#include <memory>
#include <string>

#include <cufft.h>

#include "cuda/gpu.cuh"

using namespace peer;

namespace {

void check(cufftResult status) {
  if (status != CUFFT_SUCCESS)
    throw std::runtime_error("cuFFT failed with status " + std::to_string(status));
}

/// Each step is in floats.
__global__ void copy_floats(float* to, int to_step, const float* from, int from_step,
                            std::int64_t count) {
  if (const std::int64_t k = thread_index(); k < count) to[k * to_step] = from[k * from_step];
}

Timed fft(Job& job) {
  const auto rows = static_cast<int>(job.extent(0, 0));
  const auto length = static_cast<int>(job.extent(0, 1));
  const std::int64_t size = std::int64_t{rows} * length;
  auto* in = job.scratch<cufftComplex>(size);
  auto* out = job.scratch<cufftComplex>(size);
  const std::array results{job.output<float>(size), job.output<float>(size)};
  for (int part = 0; part != 2; ++part)
    copy_floats<<<blocks_for(size), block_size>>>(&in->x + part, 2, job.input<float>(part), 1,
                                                  size);
  job.before_check([=] {
    for (int part = 0; part != 2; ++part)
      copy_floats<<<blocks_for(size), block_size>>>(results[part], 1, &out->x + part, 2, size);
  });
  cufftHandle made = 0;
  check(job.parameter<bool>(0) ? cufftPlan2d(&made, rows, length, CUFFT_C2C)
                               : cufftPlan1d(&made, length, CUFFT_C2C, rows));
  const std::shared_ptr<void> owner(nullptr, [made](void*) { cufftDestroy(made); });
  return [made, owner, in, out] { check(cufftExecC2C(made, in, out, CUFFT_FORWARD)); };
}

} // namespace

const PeerLibrary* peer_library() {
  return Library<Gpu>::of({
      {"fft-1024", "cuFFT", 0.8, fft},
      {"fft-1000", "cuFFT", 0.5, fft},
      {"fft-square", "cuFFT", 0.5, fft},
      {"fft-prime", "cuFFT", 0.5, fft},
  });
}
