// Highway's vectorised quicksort. It is a library of its own, so that only it needs Highway.
#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include <hwy/contrib/sort/vqsort.h>

#include "openmp/host.hpp"

using namespace peer;

namespace {

constexpr int bucket_bits = 8;
constexpr int bucket_count = 1 << bucket_bits;
using PerBucket = std::array<std::int64_t, bucket_count>;

std::uint32_t bucket_of(std::uint32_t key) { return key >> (32 - bucket_bits); }

/// Where one thread's keys of each bucket go, given how many each thread has.
PerBucket places_of(int thread, const PerBucket* counts, int threads) {
  PerBucket places{};
  std::int64_t total = 0;
  for (int bucket = 0; bucket != bucket_count; ++bucket) {
    for (int other = 0; other != threads; ++other) {
      if (other == thread) places[bucket] = total;
      total += counts[other][bucket];
    }
  }
  return places;
}

/// vqsort has one thread, so the keys are first dealt into buckets by their top bits. That takes
/// the place of a copy, and leaves pieces that fit the cache. They are even since the keys are
/// uniform; other keys would be sorted too, but by fewer threads.
Timed sort(Job& job) {
  const std::int64_t n = job.extent(0);
  const auto* keys = job.input<std::uint32_t>(0);
  auto* out = job.output<std::uint32_t>(n);
  auto* counts = job.scratch<PerBucket>(omp_get_max_threads());
  return [=] {
#pragma omp parallel firstprivate(keys, out)
    {
      const int thread = omp_get_thread_num();
      const int threads = omp_get_num_threads();
      const std::int64_t first = n * thread / threads;
      const std::int64_t limit = n * (thread + 1) / threads;
      PerBucket own{};
      for (std::int64_t i = first; i < limit; ++i) ++own[bucket_of(keys[i])];
      counts[thread] = own;
#pragma omp barrier
      PerBucket next = places_of(thread, counts, threads);
      for (std::int64_t i = first; i < limit; ++i) {
        std::uint32_t* place = out + next[bucket_of(keys[i])]++;
        // The hardware does not follow so many streams.
        __builtin_prefetch(place + 16, 1);
        *place = keys[i];
      }
      const PerBucket starts = places_of(0, counts, threads);
      const hwy::Sorter sorter;
#pragma omp barrier
#pragma omp for schedule(dynamic) nowait
      for (int bucket = 0; bucket < bucket_count; ++bucket) {
        const std::int64_t end = bucket + 1 == bucket_count ? n : starts[bucket + 1];
        sorter(out + starts[bucket], end - starts[bucket], hwy::SortAscending());
      }
    }
  };
}

Timed sort_rows(Job& job) {
  const std::int64_t rows = job.extent(0, 0);
  const std::int64_t length = job.extent(0, 1);
  const auto* keys = job.input<float>(0);
  auto* out = job.output<float>(rows * length);
  return [=] {
#pragma omp parallel
    {
      const hwy::Sorter sorter;
#pragma omp for
      for (std::int64_t i = 0; i < rows; ++i) {
        std::copy_n(keys + i * length, length, out + i * length);
        sorter(out + i * length, length, hwy::SortAscending());
      }
    }
  };
}

/// On one thread, with each key's position in the low half of a word.
Timed argsort(Job& job) {
  const std::int64_t n = job.extent(0);
  const auto* keys = job.input<float>(0);
  auto* out = job.output<std::int64_t>(n);
  return [=] {
    for (std::int64_t i = 0; i != n; ++i) {
      const std::int64_t magnitude = std::bit_cast<std::int32_t>(keys[i]) & INT32_MAX;
      out[i] = (keys[i] < 0 ? -magnitude : magnitude) << 32 | i;
    }
    hwy::Sorter()(out, n, hwy::SortAscending());
    for (std::int64_t i = 0; i != n; ++i) out[i] &= UINT32_MAX;
  };
}

} // namespace

const PeerLibrary* peer_library() {
  return Library<Host>::of({
      {"sort", "OpenMP vqsort", 0.8, sort},
      {"sort-rows", "OpenMP vqsort", 0.8, sort_rows},
      {"argsort", "One vqsort", no_target, argsort},
  });
}
