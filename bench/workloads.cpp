#include "workloads.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <tuple>
#include <vector>

#include <weft/weft.hpp>

#include "random.hpp"

using namespace weft;

struct Body {
  float x;
  float y;
  float z;
  float mass;
};
WEFT_STRUCT(Body, x, y, z, mass);

namespace bench {
namespace {

/// For a float sum of `count` terms of either sign, whose total is near their count's square root.
/// The slack is for the peer, which may add them one by one.
Tolerance for_sum_of(std::int64_t count) {
  return {.absolute = 5e-4 * std::sqrt(static_cast<double>(count))};
}

Trial saxpy(Sizes sizes) {
  const float a = 2.5F;
  const auto x = uniform<float>(sizes.n, -1, 1);
  const auto y = uniform<float>(sizes.n, -1, 1);
  return {.inputs = columns_of(x, y),
          .parameters = {a},
          .bytes = 12 * sizes.n,
          .tolerance = {.absolute = 1e-6},
          .program = [=](const Backend& on) { return columns_of(run(on, a * use(x) + use(y))); }};
}

Trial dot(Sizes sizes) {
  const auto x = uniform<float>(sizes.n, -1, 1);
  const auto y = uniform<float>(sizes.n, -1, 1);
  return {.inputs = columns_of(x, y),
          .bytes = 8 * sizes.n,
          .tolerance = for_sum_of(sizes.n),
          .program = [=](const Backend& on) { return columns_of(run(on, sum(use(x) * use(y)))); }};
}

Trial yax(Sizes sizes) {
  const auto y = uniform<float>(sizes.side, -1, 1);
  const Matrix<float> a({sizes.side, sizes.side}, uniform_draws<float>(sizes.n, -1, 1));
  const auto x = uniform<float>(sizes.side, -1, 1);
  return {.inputs = columns_of(y, a, x),
          .bytes = 4 * (sizes.n + 2 * sizes.side),
          .tolerance = for_sum_of(sizes.n),
          .program = [=](const Backend& on) {
            return columns_of(run(on, sum(use(y) * sum(use(a) * use(x)))));
          }};
}

Exp<float> normal_cdf(const Exp<float>& x) { return 0.5 + 0.5 * erf(x * 0.70710678); }

Trial black_scholes(Sizes sizes) {
  const float rate = 0.02F;
  const float volatility = 0.3F;
  const auto call_and_put = [=](Exp<float> spot, Exp<float> strike, Exp<float> years) {
    const auto spread = volatility * sqrt(years);
    const auto d1 = (log(spot / strike) + rate * years) / spread + 0.5 * spread;
    const auto discounted = strike * exp(-rate * years);
    const auto call = spot * normal_cdf(d1) - discounted * normal_cdf(d1 - spread);
    return std::tuple{call, call - spot + discounted};
  };

  const std::int64_t n = sizes.n / 4;
  const auto spots = uniform<float>(n, 5, 30);
  const auto strikes = uniform<float>(n, 1, 100);
  const auto terms = uniform<float>(n, 0.25, 10);
  return {.inputs = columns_of(spots, strikes, terms),
          .parameters = {rate, volatility},
          .bytes = 20 * n,
          .tolerance = {.absolute = 1e-3},
          .program = [=](const Backend& on) {
            return columns_of(
                run(on, zip_with(call_and_put, use(spots), use(strikes), use(terms))));
          }};
}

Trial histogram_of(const Vector<int>& keys) {
  return {.inputs = columns_of(keys), .bytes = 4 * keys.size(), .program = [=](const Backend& on) {
            return columns_of(run(on, scatter(std::plus{}, use(keys), fill(shape(256), 0), 1)));
          }};
}

Trial even_histogram(Sizes sizes) { return histogram_of(uniform<int>(sizes.n, 0, 256)); }

/// Nine keys in ten are the same.
Trial skewed_histogram(Sizes sizes) {
  const auto key = [](double u) { return std::min(static_cast<int>(u * 2560), 255); };
  return histogram_of(Vector<int>(draws(sizes.n, key)));
}

Trial random_gather(Sizes sizes) {
  const std::int64_t n = sizes.n / 4;
  const auto indices = uniform<int>(n, 0, static_cast<double>(n));
  const auto values = uniform<float>(n, -1, 1);
  return {
      .inputs = columns_of(indices, values), .bytes = 12 * n, .program = [=](const Backend& on) {
        return columns_of(run(on, gather(use(indices), use(values))));
      }};
}

Exp<int> escape_time(const Exp<float>& cx, const Exp<float>& cy, int limit) {
  const auto stays = [&](auto state) {
    const auto [x, y, steps] = state;
    return steps < limit && x * x + y * y <= 4;
  };
  const auto step = [&](auto state) {
    const auto [x, y, steps] = state;
    return std::tuple{x * x - y * y + cx, 2 * x * y + cy, steps + 1};
  };
  return get<2>(while_loop(stays, step, std::tuple{0.0F, 0.0F, 0}));
}

Trial mandelbrot(Sizes sizes) {
  const std::int64_t side = sizes.side / 4;
  const int limit = 255;
  const float pixel = 3.0F / static_cast<float>(side);
  const auto shade = [=](Index row, Index column) {
    return escape_time(cast<float>(column) * pixel - 2, cast<float>(row) * pixel - 1.5, limit);
  };
  // At the set's edge, one rounding more or less changes the count. A coarse grid may have
  // a row's worth of such pixels.
  return {.parameters = {static_cast<double>(side), limit},
          .bytes = 4 * side * side,
          .tolerance = {.outliers = 0.005 + 1 / static_cast<double>(side)},
          .program = [=](const Backend& on) {
            return columns_of(run(on, generate(shape(side, side), shade)));
          }};
}

Trial scan(Sizes sizes) {
  const auto x = uniform<int>(sizes.n, -100, 100);
  return {.inputs = columns_of(x), .bytes = 8 * sizes.n, .program = [=](const Backend& on) {
            return columns_of(run(on, scanl1(std::plus{}, use(x))));
          }};
}

Trial filter_half(Sizes sizes) {
  const auto x = uniform<float>(sizes.n, -1, 1);
  const auto is_positive = [](Exp<float> each) { return each > 0; };
  return {.inputs = columns_of(x), .bytes = 6 * sizes.n, .program = [=](const Backend& on) {
            return columns_of(run(on, filter(is_positive, use(x))));
          }};
}

Trial five_point_stencil(Sizes sizes) {
  const Matrix<float> grid({sizes.side, sizes.side}, uniform_draws<float>(sizes.n, -1, 1));
  const auto blur = [](auto w) {
    return 0.2 * (w(0, 0) + w(-1, 0) + w(1, 0) + w(0, -1) + w(0, 1));
  };
  return {.inputs = columns_of(grid),
          .bytes = 8 * sizes.n,
          .tolerance = {.absolute = 1e-6},
          .program = [=](const Backend& on) {
            return columns_of(run(on, stencil(blur, boundary::clamp, use(grid))));
          }};
}

Acc<Vector<std::tuple<float, float, float>>> accelerations(Acc<Vector<Body>> bodies,
                                                           float softening) {
  const auto pull = [&](const Exp<Body>& on, const Exp<Body>& from) {
    const auto dx = from.x - on.x;
    const auto dy = from.y - on.y;
    const auto dz = from.z - on.z;
    const auto inverse = rsqrt(dx * dx + dy * dy + dz * dz + softening);
    const auto scale = from.mass * inverse * inverse * inverse;
    return std::tuple{dx * scale, dy * scale, dz * scale};
  };
  return map(
      [&](Exp<Body> p) { return the(sum(map([&](Exp<Body> q) { return pull(p, q); }, bodies))); },
      bodies);
}

Trial n_body(Sizes sizes) {
  const float softening = 0.01F;
  const auto coordinate = [&] { return uniform<float>(sizes.bodies, -1, 1); };
  const auto as_body = [](auto... field) { return Exp<Body>{field...}; };
  const Vector<Body> bodies =
      run(backend("interpreter"), zip_with(as_body, coordinate(), coordinate(), coordinate(),
                                           uniform<float>(sizes.bodies, 0, 1)));
  // The pulls do not cancel, so the totals grow with the count.
  return {.inputs = columns_of(bodies),
          .parameters = {softening},
          .bytes = 28 * sizes.bodies,
          .tolerance = {.absolute = 1e-4 * static_cast<double>(sizes.bodies)},
          .program = [=](const Backend& on) {
            return columns_of(run(on, accelerations(bodies, softening)));
          }};
}

/// Rows have 0 to 32 entries, in random columns.
Trial sparse_product(Sizes sizes) {
  const std::int64_t rows = sizes.n / 64;
  std::vector<int> ends{0};
  for (const int length : uniform_draws<int>(rows, 0, 33)) ends.push_back(ends.back() + length);
  const std::int64_t entries = ends.back();
  const Vector<int> offsets(ends);
  const auto columns = uniform<int>(entries, 0, static_cast<double>(rows));
  const auto values = uniform<float>(entries, -1, 1);
  const auto x = uniform<float>(rows, -1, 1);
  return {.inputs = columns_of(offsets, columns, values, x),
          .bytes = 8 * entries + 12 * rows,
          .tolerance = {.absolute = 1e-4},
          .program = [=](const Backend& on) {
            const auto products = use(values) * gather(use(columns), use(x));
            return columns_of(run(on, fold_seg_offsets(std::plus{}, 0, products, use(offsets))));
          }};
}

Trial sort_keys(Sizes sizes) {
  const auto keys = uniform<std::uint32_t>(sizes.n / 4, 0, 0x1p32);
  return {.inputs = columns_of(keys), .bytes = 8 * keys.size(), .program = [=](const Backend& on) {
            return columns_of(run(on, sort(use(keys))));
          }};
}

} // namespace

std::span<const Workload> workloads() {
  static constexpr auto table = std::to_array<Workload>({
      {"saxpy", saxpy},
      {"dot", dot},
      {"yax", yax},
      {"black-scholes", black_scholes},
      {"histogram", even_histogram},
      {"histogram-skewed", skewed_histogram},
      {"gather", random_gather},
      {"mandelbrot", mandelbrot},
      {"scan", scan},
      {"filter", filter_half},
      {"stencil", five_point_stencil},
      {"n-body", n_body},
      {"csr", sparse_product},
      {"sort", sort_keys},
  });
  return table;
}

Trial copy(Sizes sizes) {
  return {.inputs = columns_of(uniform<float>(sizes.n, -1, 1)), .bytes = 8 * sizes.n};
}

} // namespace bench
