// k-means by Lloyd's algorithm. Each row of a matrix is one image, or one centroid.
#pragma once

#include <cstdint>
#include <functional>

#include <weft/weft.hpp>

namespace clustering {

using namespace weft;

using Images = Acc<Matrix<std::uint8_t>>;
using Centroids = Acc<Matrix<float>>;
using Labels = Acc<Vector<std::int64_t>>;

inline Labels nearest(const Images& images, const Centroids& centroids) {
  const auto differences =
      replicate(cast<float>(images), all, centroids.extent(0), all) - centroids;
  return argmin(sum(differences * differences));
}

/// Moves each centroid to the mean of its images. One that has none stays.
inline Centroids improve(const Images& images, const Centroids& centroids) {
  const Labels labels = nearest(images, centroids);
  const auto counts = scatter(std::plus{}, labels, fill(shape(centroids.extent(0)), 0), 1);
  const auto totals = permute(
      std::plus{}, fill(shape(centroids), 0),
      [&](Index image, Index pixel) { return ix(labels(image), pixel); }, cast<int>(images));
  return imap(
      [&](Index k, Index pixel, Exp<float> old) {
        return cond(counts(k) > 0, cast<float>(totals(k, pixel)) / counts(k), old);
      },
      centroids);
}

/// The centroids start as the first `k` images.
inline Centroids k_means(const Images& images, int k, int rounds) {
  const auto round = [&](const Centroids& centroids) { return improve(images, centroids); };
  return aiterate(rounds, round, cast<float>(take<0>(k, images)));
}

} // namespace clustering
