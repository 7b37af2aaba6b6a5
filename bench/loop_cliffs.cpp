#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numeric>

#include <weft/weft.hpp>

#include "arrays.hpp"
#include "loops.hpp"

using namespace weft;

namespace bench {
namespace {

using std::int64_t;
using Rows = Acc<Matrix<float>>;
using Row = Acc<Vector<float>>;

template <int64_t Width>
CliffTrial column_scans(Inputs& inputs) {
  const int64_t width = std::min(Width, inputs.side);
  const auto matrix = front_of(inputs.wholes(), inputs.n / width, width);
  const auto add_rows = [=](float* sums) {
    const std::span<const float> x = matrix.span();
    for (int64_t i = 0; i != std::ssize(x); ++i) sums[i] = x[i] + (i < width ? 0 : sums[i - width]);
  };
  return {8 * matrix.size(),
          [=](const Backend& on) { return columns_of(run(on, scanl1<0>(std::plus{}, matrix))); },
          [=] { return columns_of(written<float>(matrix.size(), add_rows)); }};
}

Rows softmax_by_replicate(Rows x) {
  const Index width = x.extent(1);
  const auto weights = exp(x - replicate(maximum(x), all, width));
  return weights / replicate(sum(weights), all, width);
}

Rows softmax_by_vmap(Rows x) {
  const auto of_row = [](Row row) {
    const auto weights = exp(row - maximum(row));
    return weights / sum(weights);
  };
  return vmap(of_row, x);
}

Rows softmax_by_nesting(Rows x) {
  return generate(shape(x), [&](Index i, Index j) {
    const auto row = slice(x, i, all);
    const auto most = the(maximum(row));
    return exp(x(i, j) - most) / the(sum(exp(row - most)));
  });
}

void softmax_on_host(std::span<const float> row, float* out) {
  const float most = std::ranges::max(row);
  double total = 0;
  for (std::size_t j = 0; j != row.size(); ++j) total += out[j] = std::exp(row[j] - most);
  for (std::size_t j = 0; j != row.size(); ++j) out[j] /= total;
}

constexpr float epsilon = 1e-5F;

Rows layer_norm_by_replicate(Rows x) {
  const Index width = x.extent(1);
  const auto count = cast<float>(width);
  const auto centred = x - replicate(sum(x) / count, all, width);
  return centred * replicate(rsqrt(sum(centred * centred) / count + epsilon), all, width);
}

Rows layer_norm_by_vmap(Rows x) {
  const auto of_row = [](Row row) {
    const auto count = cast<float>(row.extent(0));
    const auto centred = row - sum(row) / count;
    return centred * rsqrt(sum(centred * centred) / count + epsilon);
  };
  return vmap(of_row, x);
}

Rows layer_norm_by_nesting(Rows x) {
  const auto count = cast<float>(x.extent(1));
  return generate(shape(x), [&](Index i, Index j) {
    const auto row = slice(x, i, all);
    const auto centre = the(sum(row)) / count;
    const auto centred = row - centre;
    return (x(i, j) - centre) * rsqrt(the(sum(centred * centred)) / count + epsilon);
  });
}

void layer_norm_on_host(std::span<const float> row, float* out) {
  const auto count = static_cast<double>(row.size());
  const double centre = std::accumulate(row.begin(), row.end(), 0.0) / count;
  double squares = 0;
  for (const float x : row) squares += (x - centre) * (x - centre);
  const double scale = 1 / std::sqrt(squares / count + epsilon);
  for (const float x : row) *out++ = (x - centre) * scale;
}

int64_t row_width(const Inputs& inputs) { return std::min<int64_t>(4096, inputs.side); }

CliffTrial normalised(Inputs& inputs, Rows (*program)(Rows),
                      void (*on_host)(std::span<const float>, float*), Tolerance tolerance) {
  const int64_t width = row_width(inputs);
  const auto matrix = front_of(inputs.reals(), inputs.n / width, width);
  const auto each_row = [=](float* out) {
    in_parallel(matrix.extent(0), [&, x = matrix.span()](int64_t first, int64_t limit) {
      for (int64_t i = first; i != limit; ++i)
        on_host(x.subspan(i * width, width), out + i * width);
    });
  };
  return {8 * matrix.size(),
          [=](const Backend& on) { return columns_of(run(on, program(matrix))); },
          [=] { return columns_of(written<float>(matrix.size(), each_row)); }, tolerance};
}

template <auto Program>
CliffTrial softmax(Inputs& inputs) {
  return normalised(inputs, Program, softmax_on_host, {.absolute = 1e-4 / row_width(inputs)});
}

template <auto Program>
CliffTrial layer_norm(Inputs& inputs) {
  return normalised(inputs, Program, layer_norm_on_host, {.absolute = 1e-4});
}

} // namespace

std::span<const Cliff> loop_cliffs() {
  constexpr double spelling_limit = 1.15;
  static constexpr auto table = std::to_array<Cliff>({
      {"scan-columns-2", "plain-scan", column_scans<2>},
      {"scan-columns-16", "plain-scan", column_scans<16>},
      {"scan-columns-4096", "plain-scan", column_scans<4096>},
      {"softmax-replicate", "softmax-replicate", softmax<softmax_by_replicate>, spelling_limit},
      {"softmax-vmap", "softmax-replicate", softmax<softmax_by_vmap>, spelling_limit},
      {"softmax-nested", "softmax-replicate", softmax<softmax_by_nesting>, spelling_limit},
      {"norm-replicate", "norm-replicate", layer_norm<layer_norm_by_replicate>, spelling_limit},
      {"norm-vmap", "norm-replicate", layer_norm<layer_norm_by_vmap>, spelling_limit},
      {"norm-nested", "norm-replicate", layer_norm<layer_norm_by_nesting>, spelling_limit},
  });
  return table;
}

} // namespace bench
