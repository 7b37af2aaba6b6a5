// The peers that are bound by arithmetic.
#include <cmath>
#include <cstdint>

#include "formulas.hpp"
#include "openmp/host.hpp"

using namespace peer;

namespace {

Timed black_scholes(Job& job) {
  const std::int64_t n = job.extent(0);
  const Market market{job.parameter<float>(0), job.parameter<float>(1)};
  const auto* spot = job.input<float>(0);
  const auto* strike = job.input<float>(1);
  const auto* years = job.input<float>(2);
  auto* call = job.output<float>(n);
  auto* put = job.output<float>(n);
  return [=] {
#pragma omp parallel for simd firstprivate(market, spot, strike, years, call, put)
    for (std::int64_t i = 0; i < n; ++i)
      price_option(market, spot[i], strike[i], years[i], call[i], put[i]);
  };
}

/// A row stays in the cache over its three passes.
Timed softmax(Job& job) {
  const std::int64_t rows = job.extent(0, 0);
  const std::int64_t width = job.extent(0, 1);
  const auto* in = job.input<float>(0);
  auto* out = job.output<float>(rows * width);
  return [=] {
#pragma omp parallel for firstprivate(width)
    for (std::int64_t i = 0; i < rows; ++i) {
      const float* __restrict row = in + i * width;
      float* __restrict result = out + i * width;
      float most = row[0];
      for (std::int64_t j = 0; j < width; ++j) most = std::fmax(most, row[j]);
      float total = 0;
      for (std::int64_t j = 0; j < width; ++j) total += result[j] = std::exp(row[j] - most);
      const float scale = 1 / total;
      for (std::int64_t j = 0; j < width; ++j) result[j] *= scale;
    }
  };
}

Timed mandelbrot(Job& job) {
  const auto side = job.parameter<std::int64_t>(0);
  const auto limit = job.parameter<int>(1);
  const float pixel = 3.0F / static_cast<float>(side);
  auto* out = job.output<int>(side * side);
  return [=] {
#pragma omp parallel for schedule(dynamic)
    for (int row = 0; row < side; ++row)
      for (int column = 0; column < side; ++column)
        out[row * side + column] = escape_time(row, column, pixel, limit);
  };
}

Timed n_body(Job& job) {
  const std::int64_t n = job.extent(0);
  const auto softening = job.parameter<float>(0);
  const auto* x = job.input<float>(0);
  const auto* y = job.input<float>(1);
  const auto* z = job.input<float>(2);
  const auto* mass = job.input<float>(3);
  auto* out_x = job.output<float>(n);
  auto* out_y = job.output<float>(n);
  auto* out_z = job.output<float>(n);
  return [=] {
#pragma omp parallel for firstprivate(softening, x, y, z, mass)
    for (std::int64_t i = 0; i < n; ++i) {
      float ax = 0;
      float ay = 0;
      float az = 0;
      for (std::int64_t j = 0; j < n; ++j) {
        const float dx = x[j] - x[i];
        const float dy = y[j] - y[i];
        const float dz = z[j] - z[i];
        const float inverse = 1 / std::sqrt(dx * dx + dy * dy + dz * dz + softening);
        const float scale = mass[j] * inverse * inverse * inverse;
        ax += dx * scale;
        ay += dy * scale;
        az += dz * scale;
      }
      out_x[i] = ax;
      out_y[i] = ay;
      out_z[i] = az;
    }
  };
}

} // namespace

const PeerLibrary* peer_library() {
  return Library<Host>::of({
      {"black-scholes", "OpenMP", 1.0, black_scholes},
      {"softmax", "OpenMP", no_target, softmax},
      {"mandelbrot", "OpenMP", 6.0, mandelbrot},
      {"n-body", "OpenMP", 0.9, n_body},
  });
}
