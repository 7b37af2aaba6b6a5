// Smith and Waterman's local alignment of DNA sequences. The program is written for one pair, and
// `vmap` applies it to a batch.
#include <algorithm>
#include <cstdint>
#include <iomanip>
#include <iostream>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include <weft/weft.hpp>

#include "support/command_line.hpp"
#include "support/picture.hpp"
#include "support/stopwatch.hpp"

using namespace weft;

namespace {

/// From 0 to 3, for A, C, G and T.
using Base = std::uint8_t;
using Sequence = Acc<Vector<Base>>;
using Batch = Acc<Matrix<Base>>;

constexpr int match = 2;
constexpr int mismatch = -2;
constexpr int gap = -3;

/// Entry `(i, j)` is the best score of an alignment that ends at `a(i)` and `b(j)`. It follows from
/// the entries above, to the left, and diagonally between those.
Acc<Matrix<int>> score_table(Sequence a, Sequence b) {
  const auto next_entry = [](Exp<int> left, Exp<int> from_above) {
    const auto entry = max(left + gap, from_above);
    return std::tuple{entry, entry};
  };
  const auto next_row = [&](Acc<Vector<int>> above, Exp<Base> base) {
    const auto diagonal = init(pad(1, 0, boundary::constant(0), above));
    const auto from_above = max(diagonal + where(b == base, match, mismatch), above + gap);
    const auto row = std::get<1>(recur(next_entry, 0, max(from_above, 0)));
    return std::tuple{row, row};
  };
  return std::get<1>(arecur(next_row, fill(shape(b), 0), a));
}

Exp<int> score(Sequence a, Sequence b) { return the(maximum_all(score_table(a, b))); }

Batch random_sequences(int seed, int count, int length) {
  return cast<Base>(4 * random_uniform<float>(seed, shape(count, length)));
}

/// Half as long again as `originals`. Each holds the two halves of its original, with one base in
/// ten drawn afresh, among unrelated bases.
Batch relatives_of(Batch originals, int seed, int count, int length) {
  const auto mutates = random_uniform<float>(seed, shape(originals)) < 0.1;
  const auto copies = where(mutates, random_sequences(seed + 1, count, length), originals);
  const int half = length / 2;
  const int first = length / 4;
  const int second = first + half + length / 16;
  return random_sequences(seed + 2, count, length + half)
      .at(all, range(first, first + half))
      .set(take(half, copies))
      .at(all, range(second, second + length - half))
      .set(drop(half, copies));
}

/// From white for 0 to dark blue for the best score.
Acc<Array<std::uint8_t, 3>> picture_of(Acc<Matrix<int>> table) {
  const auto depth = sqrt(cast<float>(table) / max(maximum_all(table), 1));
  const auto ink = use(Vector<float>{5, 30, 110});
  return cast<std::uint8_t>(round(255 + replicate(depth, all, all, 3) * (ink - 255)));
}

int plain_score(std::span<const Base> a, std::span<const Base> b) {
  std::vector<int> row(b.size());
  int best = 0;
  for (const Base base : a) {
    int left = 0;
    int diagonal = 0;
    for (std::size_t j = 0; j != b.size(); ++j) {
      left = std::max({0, diagonal + (base == b[j] ? match : mismatch), row[j] + gap, left + gap});
      diagonal = std::exchange(row[j], left);
      best = std::max(best, left);
    }
  }
  return best;
}

void compare_with_plain_loop(const Matrix<Base>& as, const Matrix<Base>& bs,
                             const Vector<int>& scores) {
  const auto row = [](const Matrix<Base>& batch, std::int64_t k) {
    return batch.span().subspan(k * batch.extent(1), batch.extent(1));
  };
  const double seconds = support::seconds_of([&] {
    for (std::int64_t k = 0; k != scores.size(); ++k)
      if (scores(k) != plain_score(row(as, k), row(bs, k)))
        throw std::runtime_error("a score differs from a plain loop's");
  });
  std::cout << "Check: a plain loop gives the same scores, in " << seconds << " s\n";
}

} // namespace

int main(int argc, char** argv) {
  std::optional<int> given_count;
  std::optional<int> given_length;
  std::optional<int> given_seed;
  std::optional<std::string> picture;
  bool check = false;
  support::CommandLine command("Scores the best local alignments of random, related sequences.");
  command.option("--pairs", given_count, 1, 10'000'000, "How many (default: 200)");
  command.option("--length", given_length, 1, 100'000,
                 "Bases in a pair's shorter sequence (default: 256)");
  command.option("--seed", given_seed, 0, 100'000'000, "Chooses the sequences (default: 0)");
  command.option("--picture", picture, "Draw the best pair's score table in this PNG file");
  command.flag("--check", check, "Compare every score with a plain loop's");

  return command.run(argc, argv, [&](const Backend& device) {
    const int count = given_count.value_or(200);
    const int length = given_length.value_or(256);
    const int seed = 4 * given_seed.value_or(0); // Four random arrays need a seed each.
    const Matrix<Base> as = run(device, random_sequences(seed, count, length));
    const Matrix<Base> bs = run(device, relatives_of(as, seed + 1, count, length));

    Vector<int> scores;
    const double seconds = support::seconds_of([&] { scores = run(device, vmap(score, as, bs)); });
    std::cout << count << " pairs of " << length << " and " << bs.extent(1) << " bases in "
              << std::setprecision(3) << seconds << " s\n";
    const auto [best, average] = run(device, argmax(scores), mean(scores));
    std::cout << "Best score: " << scores(best()) << " (pair " << best() << ")\n"
              << "Mean score: " << average() << '\n';

    if (check) compare_with_plain_loop(as, bs, scores);
    if (picture) {
      const auto table = score_table(slice(as, best(), all), slice(bs, best(), all));
      support::write_png(*picture, run(device, picture_of(table)));
    }
  });
}
