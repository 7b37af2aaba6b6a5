// Flow past a cylinder, by the D2Q9 lattice Boltzmann method. Each cell holds how much fluid moves
// in each of nine directions. In a step those amounts collide, and then move one cell on.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <iomanip>
#include <iostream>
#include <optional>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

#include <weft/weft.hpp>

#include "support/command_line.hpp"
#include "support/picture.hpp"
#include "support/progress_bar.hpp"
#include "support/stopwatch.hpp"

using namespace weft;

namespace {

using Cell = std::array<float, 9>;
using Lattice = Acc<Matrix<Cell>>;

// Direction `8 - k` is the opposite of `k`.
constexpr std::array dx{-1, 0, 1, -1, 0, 1, -1, 0, 1};
constexpr std::array dy{-1, -1, -1, 0, 0, 0, 1, 1, 1};
constexpr Cell weight{1, 4, 1, 4, 16, 4, 1, 4, 1}; // In 36ths.
/// Of the stream, in cells for each step.
constexpr float speed = 0.1F;

// Weft calls these two with `Exp`s, and the plain loop with `float`s.

/// The density, and the velocity along x and y.
auto moments(const auto& cell) {
  std::decay_t<decltype(cell[0])> density = 0;
  auto x = density;
  auto y = density;
  for (int k = 0; k != 9; ++k) {
    density += cell[k];
    x += dx[k] * cell[k];
    y += dy[k] * cell[k];
  }
  return std::array{density, x / density, y / density};
}

template <class Real>
constexpr std::array<Real, 9> equilibrium(const std::array<Real, 3>& flow) {
  const auto& [density, x, y] = flow;
  std::array<Real, 9> cell{};
  for (int k = 0; k != 9; ++k) {
    const Real along = 3 * (dx[k] * x + dy[k] * y);
    cell[k] = weight[k] / 36 * density * (1 + along + along * along / 2 - 1.5F * (x * x + y * y));
  }
  return cell;
}

constexpr Cell stream = equilibrium<float>({1, speed, 0});

/// The fluid relaxes towards its equilibrium at this `rate`, and bounces back from what is solid.
Lattice step(float rate, Acc<Matrix<bool>> solid, Lattice cells) {
  const auto collide = [&](Exp<bool> is_solid, Exp<Cell> cell) {
    auto next = equilibrium(moments(cell));
    for (int k = 0; k != 9; ++k)
      next[k] = cond(is_solid, cell[8 - k], cell[k] + rate * (next[k] - cell[k]));
    return next;
  };
  const auto arrive = [](auto w) {
    Exp<Cell> cell;
    for (int k = 0; k != 9; ++k) cell[k] = w(-dy[k], -dx[k])[k];
    return cell;
  };
  const auto [height, width] = shape(cells);
  Lattice next = stencil(arrive, boundary::clamp, zip_with(collide, solid, cells));
  // The outlet copies its neighbour. The inlet and the two walls move with the stream.
  next = next.at(all, width - 1).set(slice(next, all, width - 2));
  return next.at(all, 0).set(stream).at(0, all).set(stream).at(height - 1, all).set(stream);
}

/// A little off the centre line, so that the wake soon starts to swing.
Acc<Matrix<bool>> cylinder(int diameter) {
  return generate(shape(5 * diameter, 15 * diameter), [&](Index i, Index j) {
    return hypot(i - 2.35 * diameter, j - 2.5 * diameter) < diameter / 2.0;
  });
}

/// Red where the fluid turns clockwise, and blue where it turns the other way.
Acc<Array<std::uint8_t, 3>> picture_of(Lattice cells, Acc<Matrix<bool>> solid, int diameter) {
  const auto curl = [](auto w) { return w(0, 1)[2] - w(0, -1)[2] - w(1, 0)[1] + w(-1, 0)[1]; };
  const auto flow =
      where(solid, std::array{1.0F, 0.0F, 0.0F}, map([](auto c) { return moments(c); }, cells));
  const auto spin = tanh(stencil(curl, boundary::clamp, flow) * (diameter / (4 * speed)));
  const auto red = use(Vector<float>{170, 10, 10});
  const auto blue = use(Vector<float>{5, 50, 150});
  return generate(shape(cells.extent(0), cells.extent(1), 3), [&](Index i, Index j, Index channel) {
    const auto ink = cond(spin(i, j) > 0, red(channel), blue(channel));
    return cast<std::uint8_t>(cond(solid(i, j), 64, round(255 + abs(spin(i, j)) * (ink - 255))));
  });
}

std::vector<Cell> plain_flow(float rate, const Matrix<bool>& solid, int steps) {
  const auto [height, width] = solid.shape();
  const auto is_solid = solid.span();
  std::vector<Cell> cells(solid.size(), stream);
  std::vector<Cell> collided = cells;
  for (int done = 0; done != steps; ++done) {
    for (std::size_t p = 0; p != cells.size(); ++p) {
      const Cell& cell = cells[p];
      const Cell calm = equilibrium(moments(cell));
      for (int k = 0; k != 9; ++k)
        collided[p][k] = is_solid[p] ? cell[8 - k] : cell[k] + rate * (calm[k] - cell[k]);
    }
    for (int i = 1; i != height - 1; ++i) {
      for (int j = 1; j != width - 1; ++j)
        for (int k = 0; k != 9; ++k)
          cells[i * width + j][k] = collided[(i - dy[k]) * width + j - dx[k]][k];
      cells[i * width + width - 1] = cells[i * width + width - 2];
    }
  }
  return cells;
}

} // namespace

int main(int argc, char** argv) {
  std::optional<int> given_diameter;
  std::optional<int> given_steps;
  std::optional<std::string> picture;
  double reynolds = 120;
  bool check = false;
  support::CommandLine command("Simulates the flow past a cylinder.");
  command.option("--diameter", given_diameter, 1, 1000, "The cylinder's, in cells (default: 24)");
  command.option("--steps", given_steps, 0, 1'000'000'000, "How many (default: 500 x diameter)");
  command.option("--reynolds", reynolds, 1, 1e6, "The Reynolds number (default: 120)");
  command.option("--picture", picture, "Draw the last vorticity in this PNG file");
  command.flag("--check", check, "Compare the first steps with a plain loop's");

  return command.run(argc, argv, [&](const Backend& device) {
    const int diameter = given_diameter.value_or(24);
    const int steps = given_steps.value_or(500 * diameter);
    const auto rate = static_cast<float>(1 / (0.5 + 3 * speed * diameter / reynolds));
    const Matrix<bool> solid = run(device, cylinder(diameter));
    const auto flow_after = [&](int count) {
      const auto advance = [&](Lattice cells) { return step(rate, solid, cells); };
      return aiterate(count, advance, fill(shape(solid), stream));
    };

    Matrix<Cell> cells;
    const double seconds = support::seconds_of([&] {
      support::ProgressBar bar("Steps", steps);
      cells = run(bar.following(device), flow_after(steps));
    });
    std::cout << steps << " steps on " << cells.extent(0) << " x " << cells.extent(1)
              << " cells in " << std::setprecision(3) << seconds << " s\n";
    if (!run(device, all_of([](Exp<Cell> c) { return moments(c)[0] > 0; }, flatten(cells)))())
      throw std::runtime_error("the flow is unstable: raise --diameter, or lower --reynolds");

    if (check) {
      const int count = std::min(steps, 300);
      const auto is_near = [](float a, float b) { return std::abs(a - b) < 1e-5; };
      const auto agree = [&](Cell a, Cell b) { return std::ranges::equal(a, b, is_near); };
      const std::vector<Cell> found = run(device, flow_after(count)).to_vector();
      if (!std::ranges::equal(found, plain_flow(rate, solid, count), agree))
        throw std::runtime_error("the flow differs from a plain loop's");
      std::cout << "Check: a plain loop agrees after " << count << " steps\n";
    }
    if (picture) support::write_png(*picture, run(device, picture_of(cells, solid, diameter)));
  });
}
