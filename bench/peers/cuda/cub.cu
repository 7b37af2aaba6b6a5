// The peers from CUB.
#include <cub/device/device_histogram.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>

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

Timed sum(Job& job) {
  const auto n = static_cast<int>(job.extent(0));
  const auto* x = job.input<float>(0);
  auto* out = job.output<float>(1);
  return with_scratch(job, [=](void* scratch, std::size_t& bytes) {
    return cub::DeviceReduce::Sum(scratch, bytes, x, out, n);
  });
}

struct Square {
  __device__ float operator()(float x) const { return x * x; }
};

/// The four calls are queued one behind the other, with one wait.
Timed statistics(Job& job) {
  const auto n = static_cast<int>(job.extent(0));
  const auto* x = job.input<float>(0);
  auto* least = job.output<float>(1);
  auto* most = job.output<float>(1);
  auto* total = job.output<float>(1);
  auto* squares = job.output<float>(1);
  const std::vector<Timed> calls{
      with_scratch(job,
                   [=](void* scratch, std::size_t& bytes) {
                     return cub::DeviceReduce::Min(scratch, bytes, x, least, n);
                   }),
      with_scratch(job,
                   [=](void* scratch, std::size_t& bytes) {
                     return cub::DeviceReduce::Max(scratch, bytes, x, most, n);
                   }),
      with_scratch(job,
                   [=](void* scratch, std::size_t& bytes) {
                     return cub::DeviceReduce::Sum(scratch, bytes, x, total, n);
                   }),
      with_scratch(job,
                   [=](void* scratch, std::size_t& bytes) {
                     return cub::DeviceReduce::TransformReduce(scratch, bytes, x, squares, n,
                                                               cuda::std::plus<>{}, Square{}, 0.0F);
                   }),
  };
  return [=] {
    for (const Timed& call : calls) call();
  };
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

Timed scan(Job& job) {
  const auto n = static_cast<int>(job.extent(0));
  const auto* x = job.input<int>(0);
  auto* out = job.output<int>(n);
  return with_scratch(job, [=](void* scratch, std::size_t& bytes) {
    return cub::DeviceScan::InclusiveSum(scratch, bytes, x, out, n);
  });
}

struct IsPositive {
  __device__ bool operator()(float x) const { return x > 0; }
};

/// The count stays on the device until the check, though Weft must fetch its own.
Timed filter(Job& job) {
  const auto n = static_cast<int>(job.extent(0));
  const auto* x = job.input<float>(0);
  auto* out = job.output<float>(n);
  auto* kept = job.scratch<int>(1);
  job.before_check([&job, kept] {
    int count = 0;
    check(cudaMemcpy(&count, kept, sizeof count, cudaMemcpyDeviceToHost));
    job.shorten_output(0, count * sizeof(float));
  });
  return with_scratch(job, [=](void* scratch, std::size_t& bytes) {
    return cub::DeviceSelect::If(scratch, bytes, x, out, kept, n, IsPositive{});
  });
}

Timed sort(Job& job) {
  const auto n = static_cast<int>(job.extent(0));
  const auto* keys = job.input<std::uint32_t>(0);
  auto* out = job.output<std::uint32_t>(n);
  return with_scratch(job, [=](void* scratch, std::size_t& bytes) {
    return cub::DeviceRadixSort::SortKeys(scratch, bytes, keys, out, n);
  });
}

} // namespace

const PeerLibrary* peer_library() {
  return Library<Gpu>::of({
      {"sum", "CUB", 0.93, sum},
      {"statistics", "4 CUB calls", 3.0, statistics},
      {"histogram", "CUB", 1.3, histogram},
      {"histogram-skewed", "CUB", 1.3, histogram},
      {"scan", "CUB", 0.95, scan},
      {"filter", "CUB", 0.9, filter},
      {"sort", "CUB", 0.9, sort},
  });
}
