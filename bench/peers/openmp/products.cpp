// Plain loops with no target. They check the results where PyTorch and JAX are not installed.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <numeric>
#include <vector>

#include "openmp/host.hpp"

using namespace peer;

namespace {

using std::int64_t;

Timed min_plus(Job& job) {
  const int64_t n = job.extent(0);
  const auto* a = job.input<float>(0);
  const auto* b = job.input<float>(1);
  auto* out = job.output<float>(n * n);
  return [=] {
#pragma omp parallel for
    for (int64_t i = 0; i < n; ++i) {
      float* row = out + i * n;
      for (int64_t j = 0; j != n; ++j) row[j] = a[i * n] + b[j];
      for (int64_t k = 1; k != n; ++k)
        for (int64_t j = 0; j != n; ++j) row[j] = std::min(row[j], a[i * n + k] + b[k * n + j]);
    }
  };
}

Timed attention(Job& job) {
  constexpr int width = 64;
  const int64_t n = job.extent(0);
  const auto* q = job.input<float>(0);
  const auto* k = job.input<float>(1);
  const auto* v = job.input<float>(2);
  auto* out = job.output<float>(n * width);
  return [=] {
#pragma omp parallel for
    for (int64_t i = 0; i < n; ++i) {
      std::vector<float> weights(n);
      for (int64_t j = 0; j != n; ++j)
        weights[j] =
            std::inner_product(q + i * width, q + (i + 1) * width, k + j * width, 0.0F) / 8;
      const float greatest = std::ranges::max(weights);
      for (float& weight : weights) weight = std::exp(weight - greatest);
      const float total = std::reduce(weights.begin(), weights.end());
      std::fill_n(out + i * width, width, 0.0F);
      for (int64_t j = 0; j != n; ++j)
        for (int c = 0; c != width; ++c)
          out[i * width + c] += weights[j] / total * v[j * width + c];
    }
  };
}

/// Adds to an image another that is moved and scaled, as far as the two overlap.
void add_moved(float* to, const float* from, int64_t n, int64_t down, int64_t across, float scale) {
  for (int64_t y = std::max<int64_t>(-down, 0); y < std::min(n, n - down); ++y)
    for (int64_t x = std::max<int64_t>(-across, 0); x < std::min(n, n - across); ++x)
      to[y * n + x] += scale * from[(y + down) * n + x + across];
}

Timed convolution(Job& job) {
  const int64_t channels = job.extent(0, 1);
  const int64_t planes = job.extent(0, 0) * channels;
  const int64_t n = job.extent(0, 2);
  const auto* images = job.input<float>(0);
  const auto* weights = job.input<float>(1);
  auto* out = job.output<float>(planes * n * n);
  return [=] {
#pragma omp parallel for
    for (int64_t plane = 0; plane < planes; ++plane) {
      std::fill_n(out + plane * n * n, n * n, 0.0F);
      for (int64_t k = 0; k != 9 * channels; ++k) {
        add_moved(out + plane * n * n, images + (plane - plane % channels + k / 9) * n * n, n,
                  k / 3 % 3 - 1, k % 3 - 1, weights[plane % channels * 9 * channels + k]);
      }
    }
  };
}

Timed top_k(Job& job) {
  constexpr int64_t count = 16;
  const int64_t rows = job.extent(0, 0);
  const int64_t length = job.extent(0, 1);
  const auto* keys = job.input<float>(0);
  auto* out = job.output<float>(rows * count);
  return [=] {
#pragma omp parallel for
    for (int64_t i = 0; i < rows; ++i)
      std::partial_sort_copy(keys + i * length, keys + (i + 1) * length, out + i * count,
                             out + (i + 1) * count, std::greater{});
  };
}

} // namespace

const PeerLibrary* peer_library() {
  return Library<Host>::of({
      {"min-plus", "OpenMP", no_target, min_plus},
      {"attention", "OpenMP", no_target, attention},
      {"convolution", "OpenMP", no_target, convolution},
      {"top-k", "OpenMP", no_target, top_k},
  });
}
