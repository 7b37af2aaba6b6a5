// The peers from FFTW, with measured plans. It gets interleaved numbers, as it prefers; converting
// to and from Weft's two arrays is not timed.
#include <array>
#include <cstdint>
#include <memory>

#include <fftw3.h>

#include "openmp/host.hpp"

using namespace peer;

namespace {

Timed fft(Job& job) {
  const std::array extents{static_cast<int>(job.extent(0, 0)), static_cast<int>(job.extent(0, 1))};
  const std::int64_t size = job.extent(0, 0) * job.extent(0, 1);
  auto* in = job.scratch<fftwf_complex>(size);
  auto* out = job.scratch<fftwf_complex>(size);
  fftwf_init_threads();
  fftwf_plan_with_nthreads(omp_get_max_threads());
  const std::shared_ptr<fftwf_plan_s> plan(
      job.parameter<bool>(0)
          ? fftwf_plan_dft(2, extents.data(), in, out, FFTW_FORWARD, FFTW_MEASURE)
          : fftwf_plan_many_dft(1, &extents[1], extents[0], in, nullptr, 1, extents[1], out,
                                nullptr, 1, extents[1], FFTW_FORWARD, FFTW_MEASURE),
      fftwf_destroy_plan);
  const std::array given{job.input<float>(0), job.input<float>(1)};
  const std::array results{job.output<float>(size), job.output<float>(size)};
  for (std::int64_t k = 0; k != 2 * size; ++k) in[k / 2][k % 2] = given[k % 2][k / 2];
  job.before_check([=] {
    for (std::int64_t k = 0; k != 2 * size; ++k) results[k % 2][k / 2] = out[k / 2][k % 2];
  });
  return [=] { fftwf_execute(plan.get()); };
}

} // namespace

const PeerLibrary* peer_library() {
  return Library<Host>::of({
      {"fft-1024", "FFTW", 0.7, fft},
      {"fft-1000", "FFTW", 0.6, fft},
      {"fft-square", "FFTW", 0.6, fft},
      {"fft-prime", "FFTW", 0.6, fft},
  });
}
