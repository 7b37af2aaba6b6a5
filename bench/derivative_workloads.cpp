// The first four are GradBench's, at about its largest sizes and in doubles.
#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <stdexcept>
#include <tuple>

#include <weft/weft.hpp>

#include "arrays.hpp"
#include "derivatives.hpp"

using namespace weft;

namespace bench {
namespace {

using std::int64_t;
using Reals = Acc<Vector<double>>;
using Table = Acc<Matrix<double>>;
using Grid = Acc<Matrix<float>>;

template <class... A>
Columns columns_in(const std::tuple<A...>& arrays) {
  return std::apply([](const A&... each) { return columns_of(each...); }, arrays);
}

/// Of a function of one array, or of a tuple of them.
template <class F, class X>
Trial with_gradient(F f, const X& x, Trial trial) {
  trial.value = [=](const Backend& on) { return columns_of(run(on, f(x))); };
  trial.program = [=](const Backend& on) {
    const auto [value, gradient] = value_and_grad(f)(x);
    const auto all = std::tuple_cat(std::tuple{value}, std::tuple(gradient));
    return columns_in(std::apply([&](const auto&... each) { return run(on, each...); }, all));
  };
  return trial;
}

/// Along the last axis.
template <class A>
auto log_sum_exp(const A& x) {
  const auto top = stop_gradient(maximum(x));
  if constexpr (A::rank == 1) {
    return top + log(sum(exp(x - top)));
  } else {
    return top + log(sum(exp(x - replicate(top, all, x.extent(1)))));
  }
}

Trial lse(Inputs& inputs) {
  const auto x = uniform<double>(scaled(1'280'000, inputs.scale), 0, 1);
  return with_gradient(
      log_sum_exp<Reals>, use(x),
      {.inputs = columns_of(x), .tolerances = {{1e-9}, {1e-15}}, .cost_limit = 2.5});
}

Trial llsq(Inputs& inputs) {
  const int64_t n = scaled(16392, inputs.scale);
  const auto x = uniform<double>(128, 0, 1);
  const auto error = [n](Reals c) {
    const Reals t = -1 + iota<double>(shape(n)) * 2 / static_cast<double>(n - 1);
    const Reals fitted = sum(generate(
        shape(n, c.size()), [&](Index i, Index j) { return c(j) * pow(t(i), cast<double>(j)); }));
    return 0.5 * sum(pow(cast<double>(t > 0) - cast<double>(t < 0) - fitted, 2));
  };
  return with_gradient(error, use(x),
                       {.inputs = columns_of(x),
                        .parameters = {static_cast<double>(n)},
                        .tolerances = {{1e-5}},
                        .cost_limit = 2.5});
}

/// Without the constant terms. Each `l` has the entries below a diagonal, by columns.
Acc<Scalar<double>> mixture_likelihood(const Table& points, const Reals& alpha, const Table& mu,
                                       const Table& q, const Table& l) {
  const auto [n, d] = points.shape();
  const Index k = alpha.size();
  const auto factors = generate(shape(k, d, d), [&, d = d](Index c, Index i, Index j) {
    return cond(j < i, l(c, j * (2 * d - j - 1) / 2 + i - j - 1), cond(i == j, exp(q(c, i)), 0));
  });
  const auto centred = replicate(points, k, all, all) - replicate(mu, all, n, all);
  const auto scaled = einsum<"kij,knj->kni">(factors, centred);
  const Table beta = alpha + sum(q) - 0.5 * transpose(sum(scaled * scaled));
  return sum(log_sum_exp(beta)) - n * log_sum_exp(alpha) - 0.5 * sum_all(factors * factors);
}

Trial gmm(Inputs& inputs) {
  const int64_t d = scaled(64, std::cbrt(inputs.scale));
  const int64_t k = scaled(100, std::cbrt(inputs.scale));
  const auto points = random_array<double>(-2, 2, scaled(1000, std::cbrt(inputs.scale)), d);
  const auto alpha = uniform<double>(k, -2, 2);
  const auto mu = random_array<double>(0, 1, k, d);
  const auto q = random_array<double>(-2, 2, k, d);
  const auto l = random_array<double>(-2, 2, k, d * (d - 1) / 2);
  const auto likelihood = [=](auto parameters) {
    return std::apply([&](const auto&... each) { return mixture_likelihood(points, each...); },
                      parameters);
  };
  return with_gradient(
      likelihood, std::tuple{use(alpha), use(mu), use(q), use(l)},
      {.inputs = columns_of(points, alpha, mu, q, l), .tolerances = {{1e-4}}, .cost_limit = 3.5});
}

/// Newton's step: the gradient over the Hessian's diagonal.
Trial kmeans(Inputs& inputs) {
  const auto points =
      random_array<double>(0, 1, scaled(10000, std::sqrt(inputs.scale)), int64_t{16});
  const int64_t k = points.extent(0) / 10 + 1;
  const Matrix<double> centroids = run(backend("cpu"), drop<0>(points.extent(0) - k, points));
  const auto cost = [=](Table c) {
    const auto differences = replicate(points, all, c.extent(0), all) - c;
    return sum(minimum(sum(differences * differences)));
  };
  return {.inputs = columns_of(points, centroids),
          .tolerances = {{1e-9}},
          .program =
              [=](const Backend& on) {
                const auto [slope, curvature] =
                    jvp(grad(cost), centroids, fill(shape(centroids), 1.0));
                return columns_of(run(on, slope / curvature));
              },
          .value = [=](const Backend& on) { return columns_of(run(on, cost(centroids))); }};
}

Trial stencil_steps(Inputs& inputs) {
  constexpr int steps = 200;
  const int64_t side = scaled(1024, std::sqrt(inputs.scale));
  const auto start = random_array(0, 1, side, side);
  const auto blur = [](auto w) {
    return 0.2F * (w(0, 0) + w(-1, 0) + w(1, 0) + w(0, -1) + w(0, 1));
  };
  const auto loss = [=](Grid u) {
    const Grid last =
        aiterate(steps, [&](Grid v) { return tanh(stencil(blur, boundary::clamp, v)); }, u);
    return mean_all(last * last) * static_cast<float>(side);
  };
  return with_gradient(loss, use(start),
                       {.inputs = columns_of(start),
                        .parameters = {steps},
                        .tolerances = {{1e-3}, {2e-9 * 1024 / static_cast<double>(side)}},
                        .cost_limit = 4});
}

Trial pair_energy(Inputs& inputs) {
  const auto points = random_array(
      0, 1, scaled(inputs.is_for_gpu ? 8192 : 4096, std::sqrt(inputs.scale)), int64_t{3});
  const auto energy = [](Grid x) {
    const Index n = x.extent(0);
    const auto apart = replicate(x, all, n, all) - x;
    return mean(sum(1 / sqrt(sum(apart * apart) + 0.01F)));
  };
  return with_gradient(
      energy, use(points),
      {.inputs = columns_of(points), .tolerances = {{0.1}, {1e-3}}, .cost_limit = 3.5});
}

/// The loss and the gradients of 784, 512, 512 and 10 units.
Trial perceptron(Inputs& inputs) {
  const int64_t batch = scaled(inputs.is_for_gpu ? 4096 : 1024, std::cbrt(inputs.scale));
  const int64_t pixels = scaled(784, std::cbrt(inputs.scale));
  const int64_t width = scaled(512, std::cbrt(inputs.scale));
  constexpr int64_t classes = 10;
  const auto images = random_array(0, 1, batch, pixels);
  const auto labels = uniform<int>(batch, 0, classes);
  const auto weights = [](auto... extents) { return random_array(-0.05, 0.05, extents...); };
  const std::tuple parameters{weights(pixels, width),  weights(width),
                              weights(width, width),   weights(width),
                              weights(width, classes), weights(classes)};
  const auto loss = [=](auto all_of_them) {
    const auto& [w1, b1, w2, b2, w3, b3] = all_of_them;
    const Grid hidden = max(matmul(max(matmul(images, w1) + b1, 0), w2) + b2, 0);
    const Grid scores = matmul(hidden, w3) + b3;
    return mean(log_sum_exp(scores) -
                imap([&](Index i, Exp<int> label) { return scores(i, label); }, labels));
  };
  return with_gradient(
      loss, std::apply([](const auto&... each) { return std::tuple{use(each)...}; }, parameters),
      {.inputs = columns_in(std::tuple_cat(std::tuple{images, labels}, parameters)),
       .tolerances = {{1e-5}},
       .cost_limit = 3.5});
}

/// It is here for its memory, and has no peer. The trips take u to u / (1 + trips u).
Trial long_loop(Inputs& inputs) {
  const int64_t trips = scaled(10000, std::sqrt(inputs.scale));
  const auto start = uniform<double>(scaled(1 << 20, inputs.scale), 0, 1e-4);
  const auto total = [=](Reals u) {
    return sum(aiterate(trips, [](Reals v) { return v / (1 + v); }, u));
  };
  Trial trial = with_gradient(total, use(start), {});
  trial.program = [=](const Backend& on) {
    const auto [value, gradient] = value_and_grad(total)(start);
    const auto [y, slopes, error] =
        run(on, value, gradient,
            maximum(abs(gradient * pow(1 + use(start) * static_cast<double>(trips), 2) - 1)));
    if (!(error() < 1e-9)) throw std::runtime_error("the slopes are not those of the closed form");
    return columns_of(y, slopes);
  };
  return trial;
}

} // namespace

std::span<const Workload> derivative_workloads() {
  static constexpr Mean gradients{"the derivatives", 1.5, true};
  static constexpr auto table = std::to_array<Workload>({
      {"grad-lse", lse, &gradients},
      {"grad-llsq", llsq, &gradients},
      {"grad-gmm", gmm, &gradients},
      {"grad-kmeans", kmeans, &gradients},
      {"grad-stencil", stencil_steps, &gradients},
      {"grad-pairs", pair_energy, &gradients},
      {"grad-perceptron", perceptron, &gradients},
      {"grad-long-loop", long_loop},
  });
  return table;
}

} // namespace bench
