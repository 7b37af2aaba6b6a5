#include <algorithm>
#include <array>
#include <cmath>
#include <complex>

#include <weft/weft.hpp>

#include "arrays.hpp"
#include "products.hpp"

using namespace weft;

namespace bench {
namespace {

using std::int64_t;
using Grid = Acc<Matrix<float>>;

/// An extent of work that grows with its cube.
int64_t side(const Inputs& inputs, double on_gpu, double on_cpu) {
  return scaled(inputs.is_for_gpu ? on_gpu : on_cpu, std::cbrt(inputs.scale));
}

template <class Program>
auto timed(Program program) {
  return [=](const Backend& on) { return columns_of(run(on, program())); };
}

enum class Turned : std::uint8_t { Neither, Left, Right };

template <class T>
Trial product(int64_t rows, int64_t columns, int64_t terms, Turned turned = Turned::Neither) {
  const auto a = turned == Turned::Left ? random_array<T>(-1, 1, terms, rows)
                                        : random_array<T>(-1, 1, rows, terms);
  const auto b = turned == Turned::Right ? random_array<T>(-1, 1, columns, terms)
                                         : random_array<T>(-1, 1, terms, columns);
  const double roundings = std::is_same_v<T, Half> ? 4 : 100;
  return {.inputs = columns_of(a, b),
          .parameters = {turned == Turned::Left ? 1.0 : 0.0, turned == Turned::Right ? 1.0 : 0.0},
          .bytes = static_cast<int64_t>(sizeof(T)) * (a.size() + b.size() + rows * columns),
          .tolerances = {{.absolute =
                              roundings * std::numeric_limits<T>::epsilon() * std::sqrt(terms)}},
          .program = timed([=] {
            return matmul(turned == Turned::Left ? transpose(a) : use(a),
                          turned == Turned::Right ? transpose(b) : use(b));
          })};
}

template <class T, Turned Which = Turned::Neither>
Trial large_product(Inputs& inputs) {
  const int64_t n = side(inputs, 4096, 2048);
  return product<T>(n, n, n, Which);
}

template <int Rows, int Columns, int Terms>
Trial shaped_product(Inputs& inputs) {
  return product<float>(side(inputs, Rows, Rows), side(inputs, Columns, Columns),
                        side(inputs, Terms, Terms));
}

Trial dense_layer(Inputs& inputs) {
  const int64_t width = side(inputs, 256, 256);
  const auto x = random_array(-1, 1, 16 * width, width);
  const auto w = random_array(-1, 1, width, width);
  const auto b = random_array(-1, 1, width);
  return {.inputs = columns_of(x, w, b),
          .bytes = 8 * x.size(),
          .tolerances = {{.absolute = 1e-4}},
          .program = timed([=] { return max(matmul(x, w) + b, 0); })};
}

Grid min_plus(Grid a, Grid b) {
  return minimum(generate(shape(a.extent(0), b.extent(1), a.extent(1)),
                          [&](Index i, Index j, Index k) { return a(i, k) + b(k, j); }));
}

Trial min_plus_product(Inputs& inputs) {
  const int64_t n = side(inputs, 2048, 1024);
  const auto a = random_array(0, 1, n, n);
  const auto b = random_array(0, 1, n, n);
  return {.inputs = columns_of(a, b), .bytes = 12 * a.size(), .program = timed([=] {
                                                                return min_plus(a, b);
                                                              })};
}

Trial attention(Inputs& inputs) {
  const int64_t n = scaled(inputs.is_for_gpu ? 8192 : 4096, std::sqrt(inputs.scale));
  const auto q = random_array(-1, 1, n, int64_t{64});
  const auto k = random_array(-1, 1, n, int64_t{64});
  const auto v = random_array(-1, 1, n, int64_t{64});
  return {.inputs = columns_of(q, k, v),
          .bytes = 16 * q.size(),
          .tolerances = {{.absolute = 1e-5}},
          .program = timed([=] {
            const auto scores = matmul(q, transpose(k)) * 0.125;
            const auto weights = exp(scores - replicate(maximum(scores), all, n));
            return matmul(weights, v) / replicate(sum(weights), all, 64);
          })};
}

/// With a border of zeros, so that the images keep their size.
Trial convolution(Inputs& inputs) {
  const int64_t batch = inputs.is_for_gpu ? 32 : 4;
  const int64_t channels = side(inputs, 64, 64);
  const int64_t n = side(inputs, 56, 56);
  const auto images = random_array(-1, 1, batch, channels, n, n);
  const auto weights = random_array(-1, 1, channels, channels, int64_t{3}, int64_t{3});
  return {.inputs = columns_of(images, weights),
          .bytes = 8 * images.size(),
          .tolerances = {{.absolute = 1e-3}},
          .program = timed([=] {
            const auto padded =
                pad<2>(1, 1, boundary::constant(0.0F), pad(1, 1, boundary::constant(0.0F), images));
            const auto w = use(weights);
            return sum<4, 5, 6>(
                generate(shape(batch, channels, n, n, channels, 3, 3),
                         [&](Index b, Index f, Index y, Index x, Index c, Index dy, Index dx) {
                           return w(f, c, dy, dx) * padded(b, c, y + dy, x + dx);
                         }));
          })};
}

/// Symmetric, with a diagonal that keeps them positive definite and well conditioned.
Array<float, 3> systems(Inputs& inputs, bool are_many) {
  const int64_t count = are_many ? scaled(100'000, inputs.scale) : 1;
  const int64_t n = are_many ? 8 : side(inputs, 1024, 1024);
  const Draws draws;
  const auto entry = [&](int64_t at) {
    const auto [low, high] = std::minmax({at / n % n, at % n});
    return draws.between(-1, 1, (at / (n * n) * n + low) * n + high) +
           (low == high ? 3 * std::sqrt(n) : 0);
  };
  return front_of(tabulate<float>(count * n * n, entry), count, n, n);
}

template <bool AreMany>
Trial solve(Inputs& inputs) {
  const auto a = systems(inputs, AreMany);
  const auto b = random_array(-1, 1, a.extent(0), a.extent(1));
  return {.inputs = columns_of(a, b),
          .bytes = 4 * a.size(),
          .tolerances = {{.absolute = 1e-5}},
          .program = timed([=] { return linalg::solve(a, b); })};
}

template <bool AreMany>
Trial cholesky(Inputs& inputs) {
  const auto a = systems(inputs, AreMany);
  return {.inputs = columns_of(a),
          .bytes = 8 * a.size(),
          .tolerances = {{.absolute = 1e-4}},
          .program = timed([=] { return linalg::cholesky(a); })};
}

Trial transform(int64_t rows, int64_t length, bool takes_both_axes = false) {
  const auto z =
      run(backend("cpu"),
          zip_with([](Exp<float> x, Exp<float> y) { return Exp<std::complex<float>>(x, y); },
                   random_array(-1, 1, rows, length), random_array(-1, 1, rows, length)));
  return {.inputs = columns_of(z),
          .parameters = {takes_both_axes ? 1.0 : 0.0},
          .bytes = 16 * z.size(),
          .tolerances = {{.absolute = 1e-5 * std::sqrt(takes_both_axes ? z.size() : length)}},
          .program = timed([=] { return takes_both_axes ? fft_all(z) : fft(z); })};
}

template <int Length>
Trial transform_rows(Inputs& inputs) {
  return transform(std::max<int64_t>(inputs.n / 4 / Length, 1), Length);
}

Trial transform_square(Inputs& inputs) {
  const int64_t n = scaled(4096, std::sqrt(inputs.scale));
  return transform(n, n, true);
}

Trial transform_prime(Inputs& inputs) { return transform(1, scaled(1'000'003, inputs.scale)); }

Matrix<float> rows_of(Inputs& inputs, int64_t length) {
  length = std::min(length, inputs.n / 4);
  return front_of(inputs.reals(), inputs.n / 4 / length, length);
}

Trial positions_of_sorted(Inputs& inputs) {
  const auto keys = front_of(inputs.reals(), inputs.n / 4);
  return {.inputs = columns_of(keys), .bytes = 12 * keys.size(), .program = timed([=] {
                                                                   return argsort(keys);
                                                                 })};
}

Trial sorted_rows(Inputs& inputs) {
  const auto keys = rows_of(inputs, 256);
  return {.inputs = columns_of(keys), .bytes = 8 * keys.size(), .program = timed([=] {
                                                                  return sort(keys);
                                                                })};
}

/// The positions are computed too, but ties leave the peers' open, so only the values are checked.
Trial greatest_of_rows(Inputs& inputs) {
  const auto keys = rows_of(inputs, 4096);
  return {.inputs = columns_of(keys), .bytes = 4 * keys.size(), .program = [=](const Backend& on) {
            return columns_of(std::get<0>(run(on, top_k(16, keys))));
          }};
}

Grid by_matmul(Grid a, Grid b) { return matmul(a, b); }
Grid by_einsum(Grid a, Grid b) { return einsum<"ik,kj->ij">(a, b); }

Grid by_replicate(Grid a, Grid b) {
  return sum<1>(replicate(a, all, all, b.extent(1)) * replicate(b, a.extent(0), all, all));
}

Grid by_generate(Grid a, Grid b) {
  return sum(generate(shape(a.extent(0), b.extent(1), a.extent(1)),
                      [&](Index i, Index j, Index k) { return a(i, k) * b(k, j); }));
}

Grid by_nesting(Grid a, Grid b) {
  return generate(shape(a.extent(0), b.extent(1)),
                  [&](Index i, Index j) { return the(sum(slice(a, i, all) * slice(b, all, j))); });
}

Grid by_vmap(Grid a, Grid b) {
  return vmap([&](Acc<Vector<float>> row) { return sum(transpose(b) * row); }, a);
}

Grid by_loop(Grid a, Grid b) {
  return generate(shape(a.extent(0), b.extent(1)), [&](Index i, Index j) {
    return for_loop(
        0, a.extent(1), [&](Index k, Exp<float> total) { return total + a(i, k) * b(k, j); }, 0.0F);
  });
}

/// On whole numbers, so that every order gives the same bits. The workloads check `matmul` and
/// `min_plus` themselves.
template <Grid (*Program)(Grid, Grid), Grid (*Checked)(Grid, Grid) = by_matmul>
CliffTrial spelling(Inputs& inputs) {
  const int64_t n = side(inputs, 2048, 1024);
  const auto a = front_of(random_wholes(n * n), n, n);
  const auto b = front_of(random_wholes(n * n), n, n);
  return {12 * a.size(),
          [=](const Backend& on) {
            return columns_of(run(backend(on.name(), {.fast_math = true}), Program(a, b)));
          },
          [=] { return columns_of(run(backend("cpu"), Checked(a, b))); }};
}

} // namespace

std::span<const Workload> product_workloads() {
  static constexpr auto table = std::to_array<Workload>({
      {"matmul", large_product<float>},
      {"matmul-double", large_product<double>},
      {"matmul-half", large_product<Half>},
      {"matmul-256", shaped_product<256, 256, 256>},
      {"matmul-1000", shaped_product<1000, 1000, 1000>},
      {"matmul-tall", shaped_product<65536, 64, 64>},
      {"matmul-long", shaped_product<64, 64, 65536>},
      {"matmul-left-turned", large_product<float, Turned::Left>},
      {"matmul-right-turned", large_product<float, Turned::Right>},
      {"dense-layer", dense_layer},
      {"min-plus", min_plus_product},
      {"attention", attention},
      {"convolution", convolution},
      {"solve-8", solve<true>},
      {"solve-1024", solve<false>},
      {"cholesky-8", cholesky<true>},
      {"cholesky-1024", cholesky<false>},
      {"fft-1024", transform_rows<1024>},
      {"fft-1000", transform_rows<1000>},
      {"fft-square", transform_square},
      {"fft-prime", transform_prime},
      {"argsort", positions_of_sorted},
      {"sort-rows", sorted_rows},
      {"top-k", greatest_of_rows},
  });
  return table;
}

std::span<const Cliff> product_cliffs() {
  constexpr double spelling_limit = 1.15;
  static constexpr auto table = std::to_array<Cliff>({
      {"by-matmul", "by-matmul", spelling<by_matmul>, spelling_limit},
      {"by-einsum", "by-matmul", spelling<by_einsum>, spelling_limit},
      {"by-replicate", "by-matmul", spelling<by_replicate>, spelling_limit},
      {"by-generate", "by-matmul", spelling<by_generate>, spelling_limit},
      {"by-nesting", "by-matmul", spelling<by_nesting>, spelling_limit},
      {"by-vmap", "by-matmul", spelling<by_vmap>, spelling_limit},
      {"by-loop", "by-matmul", spelling<by_loop>, spelling_limit},
      {"min-plus-rate", "by-matmul", spelling<min_plus, min_plus>},
  });
  return table;
}

} // namespace bench
