// The peers from CUB.
#include <cub/device/device_histogram.cuh>

#include "cuda/gpu.cuh"

using namespace peer;

namespace {

/// Calls `algorithm(scratch, bytes)` once with no scratch, which is how CUB is asked for its needs.
template <class Algorithm>
Timed with_scratch(Job& job, Algorithm algorithm) {
  std::size_t bytes = 0;
  check(algorithm(nullptr, bytes));
  void* scratch = job.scratch<std::byte>(bytes + 1); // Never null, even for no bytes.
  return [=]() mutable { check(algorithm(scratch, bytes)); };
}

Timed histogram(Job& job) {
  constexpr int bin_count = 256;
  const auto n = static_cast<int>(job.extent(0));
  const auto* keys = job.input<int>(0);
  auto* bins = job.output<int>(bin_count);
  return with_scratch(job, [=](void* scratch, std::size_t& bytes) {
    return cub::DeviceHistogram::HistogramEven(scratch, bytes, keys, bins, bin_count + 1, 0,
                                               bin_count, n);
  });
}

} // namespace

const PeerLibrary* peer_library() {
  return Library<Gpu>::of({
      {"histogram", "CUB", 1.3, histogram},
      {"histogram-skewed", "CUB", 1.3, histogram},
  });
}
