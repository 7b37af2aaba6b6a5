// The scalar code that the OpenMP and the CUDA peers share.
#pragma once

#include <cmath>
#include <cstdint>

#ifdef __CUDACC__
#define PEER_SCALAR __device__ inline
#else
#define PEER_SCALAR inline
#endif

namespace peer {

struct Market {
  float rate;
  float volatility;
};

PEER_SCALAR float normal_cdf(float x) { return 0.5F + 0.5F * erff(x * 0.70710678F); }

PEER_SCALAR void price_option(Market market, float spot, float strike, float years, float& call,
                              float& put) {
  const float spread = market.volatility * sqrtf(years);
  const float d1 = (logf(spot / strike) + market.rate * years) / spread + 0.5F * spread;
  const float discounted = strike * expf(-market.rate * years);
  const float value = spot * normal_cdf(d1) - discounted * normal_cdf(d1 - spread);
  call = value;
  put = value - spot + discounted;
}

PEER_SCALAR int escape_time(int row, int column, float pixel, int limit) {
  const float cx = static_cast<float>(column) * pixel - 2.0F;
  const float cy = static_cast<float>(row) * pixel - 1.5F;
  float x = 0;
  float y = 0;
  int steps = 0;
  for (; steps < limit && x * x + y * y <= 4.0F; ++steps) {
    const float next_x = x * x - y * y + cx;
    y = 2.0F * x * y + cy;
    x = next_x;
  }
  return steps;
}

PEER_SCALAR float blur(float centre, float above, float below, float left, float right) {
  return 0.2F * (centre + above + below + left + right);
}

/// Tridiagonal systems, whose equation `k` is `a x[k - 1] + b x[k] + c x[k + 1] = d`.
struct Bands {
  const float *a, *b, *c, *d;
};

template <class Job>
Bands bands_of(Job& job) {
  const auto band = [&](int k) { return job.template input<float>(k); };
  return {band(0), band(1), band(2), band(3)};
}

PEER_SCALAR void record_history(std::int64_t n, const float* forcing, float* history) {
  float state = 0;
  for (std::int64_t i = 0; i < n; ++i) {
    state = 0.75F * state / (1 + state * state) + forcing[i];
    history[i] = state;
  }
}

struct Triple {
  float x, y, z;
};

PEER_SCALAR void add_force(Triple& total, Triple apart, float softening) {
  const float square = apart.x * apart.x + apart.y * apart.y + apart.z * apart.z + softening;
#ifdef __CUDACC__
  const float inverse = rsqrtf(square);
#else
  const float inverse = 1 / sqrtf(square);
#endif
  const float scale = inverse * inverse * inverse;
  total.x += apart.x * scale;
  total.y += apart.y * scale;
  total.z += apart.z * scale;
}

/// Entry `k`, in row-major order, of the product of two 3 x 3 matrices.
PEER_SCALAR float product_entry(const float* a, const float* b, int k) {
  const float* row = a + k / 3 * 3;
  const float* column = b + k % 3;
  return row[0] * column[0] + row[1] * column[3] + row[2] * column[6];
}

} // namespace peer
