#include <algorithm>
#include <array>
#include <cmath>
#include <tuple>

#include <weft/weft.hpp>

#include "arrays.hpp"
#include "loops.hpp"

using namespace weft;

namespace bench {
namespace {

using std::int64_t;
using Grid = Acc<Matrix<float>>;

Trial row_updates(Inputs& inputs) {
  const int64_t side = scaled(2048, std::sqrt(inputs.scale));
  const auto matrix = random_array(-1, 1, side, side);
  const auto update = [](Index k, Grid a) {
    return a.at(k, all).set(slice(a, k, all) + 0.5 * slice(a, k - 1, all));
  };
  return {.inputs = columns_of(matrix),
          .bytes = 8 * matrix.size(),
          .tolerances = {{.absolute = 1e-6}},
          .program = [=](const Backend& on) {
            return columns_of(run(on, afor(1, side, update, matrix)));
          }};
}

/// Thomas's algorithm. Equation `k` along the axis is `a x[k - 1] + b x[k] + c x[k + 1] = d`.
template <int Axis>
Grid solve_tridiagonal(Grid a, Grid b, Grid c, Grid d) {
  const auto eliminate = [](auto before, auto equation) {
    const auto [last_upper, last_right] = before;
    const auto [lower, diagonal, upper, right] = equation;
    const auto scale = 1 / (diagonal - lower * last_upper);
    const std::tuple reduced{upper * scale, (right - lower * last_right) * scale};
    return std::tuple{reduced, reduced};
  };
  const auto substitute = [](auto next, auto equation) {
    const auto [upper, right] = equation;
    const auto x = right - upper * next;
    return std::tuple{x, x};
  };
  const auto reduced = std::get<1>(recur<Axis>(eliminate, std::tuple{0.0F, 0.0F}, zip(a, b, c, d)));
  return std::get<1>(recur_back<Axis>(substitute, 0.0F, reduced));
}

/// The diagonal dominates, so no pivoting is needed. Both extents are multiples of 16.
template <int Axis>
Trial tridiagonal(Inputs& inputs) {
  const int64_t unknowns = 16 * scaled(32, std::sqrt(inputs.scale));
  const int64_t systems = 16 * scaled(inputs.is_for_gpu ? 4096 : 256, std::sqrt(inputs.scale));
  const auto band = [&](double low, double high) {
    return Axis == 0 ? random_array(low, high, unknowns, systems)
                     : random_array(low, high, systems, unknowns);
  };
  const auto a = band(-1, 1);
  const auto b = band(3, 5);
  const auto c = band(-1, 1);
  const auto d = band(-1, 1);
  return {.inputs = columns_of(a, b, c, d),
          .bytes = 20 * d.size(),
          .tolerances = {{.absolute = 1e-5}},
          .program = [=](const Backend& on) {
            return columns_of(run(on, solve_tridiagonal<Axis>(a, b, c, d)));
          }};
}

/// The step's slope is under 1, so differences in rounding fade.
Trial recurrence(Inputs& inputs) {
  const auto forcing = uniform<float>(scaled(20000, inputs.scale), -1, 1);
  const auto step = [](Exp<float> state, Exp<float> force) {
    const auto next = 0.75 * state / (1 + state * state) + force;
    return std::tuple{next, next};
  };
  return {.inputs = columns_of(forcing),
          .bytes = 8 * forcing.size(),
          .tolerances = {{.absolute = 1e-5}},
          .program = [=](const Backend& on) {
            return columns_of(run(on, std::get<1>(recur(step, 0.0F, forcing))));
          }};
}

Trial counted_trips(Inputs& inputs) {
  const int64_t side = scaled(256, std::cbrt(inputs.scale));
  const int64_t trips = scaled(1000, std::cbrt(inputs.scale));
  const auto start = random_array(-1, 1, side, side);
  const auto blur = [](auto w) {
    return 0.2 * (w(0, 0) + w(-1, 0) + w(1, 0) + w(0, -1) + w(0, 1));
  };
  const auto step = [=](Grid grid) { return stencil(blur, boundary::clamp, grid); };
  return {.inputs = columns_of(start),
          .parameters = {static_cast<double>(trips)},
          .bytes = 8 * start.size() * trips,
          .tolerances = {{.absolute = 1e-6}},
          .program = [=](const Backend& on) {
            return columns_of(run(on, aiterate(trips, step, start)));
          }};
}

/// A vector decays until its greatest element is under a limit. The limit lies halfway between two
/// trips, so rounding does not change their count.
Trial tested_trips(Inputs& inputs) {
  const int64_t trips = scaled(1000, std::sqrt(inputs.scale));
  const auto start = uniform<float>(scaled(4096, std::sqrt(inputs.scale)), 0, 1);
  const float decay = 0.99F;
  const float limit = std::ranges::max(start.span()) * std::pow(decay, trips - 0.5F);
  const auto goes_on = [=](auto x) { return maximum(x) > limit; };
  const auto step = [=](auto x) { return decay * x; };
  return {.inputs = columns_of(start),
          .parameters = {decay, limit},
          .bytes = 8 * start.size() * trips,
          .tolerances = {{.absolute = 1e-3 * limit}},
          .program = [=](const Backend& on) {
            return columns_of(run(on, awhile(goes_on, step, start)));
          }};
}

Grid forces(Grid points, float softening) {
  const Index n = points.extent(0);
  const auto apart = replicate(points, n, all, all) - replicate(points, all, n, all);
  const auto inverse = rsqrt(sum(apart * apart) + softening);
  return sum<1>(apart * replicate(inverse * inverse * inverse, all, all, 3));
}

Trial pair_forces(Inputs& inputs) {
  const float softening = 0.01F;
  const int64_t n = inputs.side / 2;
  const auto points = random_array(-1, 1, n, 3);
  // The forces do not cancel, so the totals grow with the count.
  return {
      .inputs = columns_of(points),
      .parameters = {softening},
      .bytes = 24 * n,
      .tolerances = {{.absolute = 1e-4 * static_cast<double>(n)}},
      .program = [=](const Backend& on) { return columns_of(run(on, forces(points, softening))); }};
}

Acc<Array<float, 3>> products(Acc<Array<float, 3>> a, Acc<Array<float, 3>> b) {
  const auto term = [&](Index p, Index i, Index j, Index k) { return a(p, i, k) * b(p, k, j); };
  return sum(generate(shape(a.extent(0), 3, 3, 3), term));
}

Trial small_products(Inputs& inputs) {
  const auto a = front_of(inputs.reals(), inputs.n / 64, 3, 3);
  const auto b = front_of(inputs.reals(1), inputs.n / 64, 3, 3);
  return {.inputs = columns_of(a, b),
          .bytes = 12 * a.size(),
          .tolerances = {{.absolute = 1e-6}},
          .program = [=](const Backend& on) { return columns_of(run(on, products(a, b))); }};
}

} // namespace

std::span<const Workload> loop_workloads() {
  static constexpr auto table = std::to_array<Workload>({
      {"row-updates", row_updates},
      {"tridiagonal-columns", tridiagonal<0>},
      {"tridiagonal-rows", tridiagonal<1>},
      {"recurrence", recurrence},
      {"counted-trips", counted_trips},
      {"tested-trips", tested_trips},
      {"pair-forces", pair_forces},
      {"3x3-products", small_products},
  });
  return table;
}

} // namespace bench
