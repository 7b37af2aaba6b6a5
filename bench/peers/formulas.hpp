// The scalar code that the OpenMP and the CUDA peers share.
#pragma once

#include <cmath>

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

} // namespace peer
