// The shortest paths between all pairs of towns, by squaring their matrix of roads with `min` in
// place of `+`, and `+` in place of `*`. Each squaring doubles the roads that a path may have.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <iomanip>
#include <iostream>
#include <limits>
#include <optional>
#include <stdexcept>
#include <string>
#include <tuple>
#include <vector>

#include <weft/weft.hpp>

#include "support/command_line.hpp"
#include "support/picture.hpp"
#include "support/stopwatch.hpp"

using namespace weft;

namespace {

using Distances = Acc<Matrix<float>>;
constexpr float no_road = std::numeric_limits<float>::infinity();

/// Towns stand on a square grid, and a road of 1 to 9 miles joins most neighbours.
Distances roads(int side) {
  const auto draws = random_uniform<float>(1, shape(side * side, 2));
  return generate(shape(side * side, side * side), [&](Index from, Index to) {
    const Index gap = abs(from - to);
    const auto is_beside = gap == 1 && from / side == to / side;
    const auto miles = floor(1 + 12 * draws(min(from, to), cast<int>(is_beside)));
    return cond(gap == 0, 0, cond((is_beside || gap == side) && miles < 10, miles, no_road));
  });
}

Distances squared(Distances d) {
  const Index n = d.extent(0);
  return minimum(
      generate(shape(n, n, n), [&](Index i, Index j, Index k) { return d(i, k) + d(k, j); }));
}

/// Squares until nothing changes.
Distances shortest_paths(Distances roads) {
  using State = std::tuple<Distances, Distances>;
  const auto has_changed = [](const State& state) {
    return maximum(flatten(std::get<0>(state) != std::get<1>(state)));
  };
  const auto step = [](const State& state) {
    return State{squared(std::get<0>(state)), std::get<0>(state)};
  };
  return std::get<0>(awhile(has_changed, step, State{squared(roads), roads}));
}

/// The towns, from yellow near the middle one to blue far from it. Those cut off are black.
Acc<Array<std::uint8_t, 3>> picture_of(Distances d, int side) {
  constexpr int pixels = 8;
  const auto from_middle = reshape(shape(side, side), slice(d, side / 2 * side + side / 2, all));
  const auto farthest =
      the(maximum(flatten(map([](Exp<float> x) { return cond(x < no_road, x, 1); }, from_middle))));
  return generate(shape(side * pixels, side * pixels, 3), [&](Index i, Index j, Index channel) {
    const auto share = from_middle(i / pixels, j / pixels) / farthest;
    const auto level =
        cond(channel == 2, 0.2 + 0.6 * share, 1 - share * cond(channel == 0, 1.0F, 0.8F));
    return cast<std::uint8_t>(cond(share <= 1, round(255 * level), 0));
  });
}

void compare_with_floyd_warshall(const Matrix<float>& roads, const Matrix<float>& found) {
  const auto n = static_cast<std::size_t>(roads.extent(0));
  std::vector<float> d = roads.to_vector();
  const double seconds = support::seconds_of([&] {
    for (std::size_t k = 0; k != n; ++k)
      for (std::size_t i = 0; i != n; ++i)
        for (std::size_t j = 0; j != n; ++j)
          d[i * n + j] = std::min(d[i * n + j], d[i * n + k] + d[k * n + j]);
  });
  if (!std::ranges::equal(found.span(), d))
    throw std::runtime_error("the distances differ from Floyd and Warshall's");
  std::cout << "Check: a plain loop agrees, in " << std::setprecision(3) << seconds << " s\n";
}

} // namespace

int main(int argc, char** argv) {
  std::optional<int> given_side;
  std::optional<std::string> picture;
  bool check = false;
  support::CommandLine command("Finds the shortest paths between all pairs of towns.");
  command.option("--side", given_side, 1, 150, "Towns along each side of the grid (default: 32)");
  command.option("--picture", picture, "Draw the distances from the middle town in this PNG file");
  command.flag("--check", check, "Compare the distances with Floyd and Warshall's");

  return command.run(argc, argv, [&](const Backend& device) {
    const int side = given_side.value_or(32);
    const Matrix<float> direct = run(device, roads(side));
    Matrix<float> paths;
    const double seconds =
        support::seconds_of([&] { paths = run(device, shortest_paths(direct)); });
    const auto finite = filter([](Exp<float> x) { return x < no_road; }, paths);
    const auto [longest, middle] = run(device, maximum(finite), median(finite));
    std::cout << side * side << " towns in " << std::setprecision(3) << seconds << " s\n"
              << std::setprecision(6) << "Longest path: " << longest()
              << "\nMedian path: " << middle() << '\n';

    if (check) compare_with_floyd_warshall(direct, paths);
    if (picture) support::write_png(*picture, run(device, picture_of(paths, side)));
  });
}
