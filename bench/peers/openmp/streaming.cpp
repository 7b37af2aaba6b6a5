// The peers that are bound by memory.
#include <algorithm>
#include <array>
#include <cstdint>

#include <xmmintrin.h>

#include "openmp/host.hpp"

using namespace peer;

namespace {

/// No rival but the yardstick, so it may use streaming stores, which do not read what they replace.
Timed copy(Job& job) {
  const std::int64_t n = job.extent(0);
  const auto* x = job.input<float>(0);
  auto* out = job.output<float>(n);
  return [=] {
#pragma omp parallel
    {
#pragma omp for nowait
      for (std::int64_t i = 0; i < n; i += 4) _mm_stream_ps(out + i, _mm_loadu_ps(x + i));
      _mm_sfence();
    }
  };
}

Timed saxpy(Job& job) {
  const std::int64_t n = job.extent(0);
  const auto a = job.parameter<float>(0);
  const auto* x = job.input<float>(0);
  const auto* y = job.input<float>(1);
  auto* out = job.output<float>(n);
  return [=] {
#pragma omp parallel for simd firstprivate(a, x, y, out)
    for (std::int64_t i = 0; i < n; ++i) out[i] = a * x[i] + y[i];
  };
}

// The reductions have no `simd` clause: with one, g++ 12 keeps the sums in memory.
Timed dot(Job& job) {
  const std::int64_t n = job.extent(0);
  const auto* x = job.input<float>(0);
  const auto* y = job.input<float>(1);
  auto* out = job.output<float>(1);
  return [=] {
    float total = 0;
#pragma omp parallel for reduction(+ : total)
    for (std::int64_t i = 0; i < n; ++i) total += x[i] * y[i];
    *out = total;
  };
}

Timed yax(Job& job) {
  const std::int64_t rows = job.extent(1, 0);
  const std::int64_t columns = job.extent(1, 1);
  const auto* y = job.input<float>(0);
  const auto* a = job.input<float>(1);
  const auto* x = job.input<float>(2);
  auto* out = job.output<float>(1);
  return [=] {
    float total = 0;
#pragma omp parallel for reduction(+ : total)
    for (std::int64_t i = 0; i < rows; ++i) {
      float row = 0;
      for (std::int64_t j = 0; j < columns; ++j) row += a[i * columns + j] * x[j];
      total += y[i] * row;
    }
    *out = total;
  };
}

Timed histogram(Job& job) {
  constexpr int bin_count = 256;
  const std::int64_t n = job.extent(0);
  const auto* keys = job.input<int>(0);
  auto* out = job.output<int>(bin_count);
  return [=] {
    std::fill_n(out, bin_count, 0);
#pragma omp parallel
    {
      std::array<int, bin_count> own{};
#pragma omp for nowait
      for (std::int64_t i = 0; i < n; ++i) ++own[keys[i]];
#pragma omp critical
      for (int bin = 0; bin != bin_count; ++bin) out[bin] += own[bin];
    }
  };
}

Timed gather(Job& job) {
  const std::int64_t n = job.extent(0);
  const auto* indices = job.input<int>(0);
  const auto* values = job.input<float>(1);
  auto* out = job.output<float>(n);
  return [=] {
#pragma omp parallel for
    for (std::int64_t i = 0; i < n; ++i) out[i] = values[indices[i]];
  };
}

} // namespace

const PeerLibrary* peer_library() {
  return Library<Host>::of({
      {"copy", "streaming stores", no_target, copy},
      {"saxpy", "OpenMP", 1.2, saxpy},
      {"dot", "OpenMP", 0.95, dot},
      {"yax", "OpenMP", 0.95, yax},
      {"histogram", "OpenMP", 1.0, histogram},
      {"histogram-skewed", "OpenMP", 2.0, histogram},
      {"gather", "OpenMP", 1.0, gather},
  });
}
