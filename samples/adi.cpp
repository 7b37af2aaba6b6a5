// The heat equation on a unit square whose rim is held at zero, by Peaceman and Rachford's
// alternating directions. Each half of a step is explicit along one axis and implicit along the
// other, so a step of any length is stable, and costs one tridiagonal system for each line.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <iomanip>
#include <iostream>
#include <optional>
#include <stdexcept>
#include <string>
#include <tuple>
#include <vector>

#include <weft/weft.hpp>

#include "support/command_line.hpp"
#include "support/picture.hpp"
#include "support/progress_bar.hpp"
#include "support/stopwatch.hpp"

using namespace weft;

/// An equation after elimination: `x[i] = value + factor x[i + 1]`.
struct Equation {
  double value;
  double factor;
};
WEFT_STRUCT(Equation, value, factor);

namespace {

using Plate = Acc<Matrix<double>>;

/// Solves `(1 + 2r) x[i] - r (x[i - 1] + x[i + 1]) = b[i]` along `Axis`, by Thomas's algorithm.
template <int Axis>
Plate solve_lines(double r, Plate b) {
  const auto eliminate = [&](Exp<Equation> previous, Exp<double> right_side) {
    const auto scale = 1 / (1 + 2 * r - r * previous.factor);
    const Exp<Equation> equation{scale * (right_side + r * previous.value), scale * r};
    return std::tuple{equation, equation};
  };
  const auto substitute = [](Exp<double> next, Exp<Equation> equation) {
    const auto x = equation.value + equation.factor * next;
    return std::tuple{x, x};
  };
  const auto equations = std::get<1>(recur<Axis>(eliminate, Equation{}, b));
  return std::get<1>(recur_back<Axis>(substitute, 0.0, equations));
}

/// `r` is half the time step over the squared spacing.
Plate step(double r, Plate u) {
  const auto down = [&](auto w) { return w(0, 0) + r * (w(-1, 0) - 2 * w(0, 0) + w(1, 0)); };
  const auto across = [&](auto w) { return w(0, 0) + r * (w(0, -1) - 2 * w(0, 0) + w(0, 1)); };
  const Plate halfway = solve_lines<1>(r, stencil(down, boundary::constant(0), u));
  return solve_lines<0>(r, stencil(across, boundary::constant(0), halfway));
}

/// Sierpinski's carpet to four levels: 1 in its holes, and 0 elsewhere.
Plate carpet(int size) {
  return generate(shape(size, size), [&](Index i, Index j) {
    Exp<bool> is_hole = false;
    for (const int parts : {3, 9, 27, 81})
      is_hole = is_hole || (i * parts / size % 3 == 1 && j * parts / size % 3 == 1);
    return cast<double>(is_hole);
  });
}

/// The two side by side, from black for 0 through red and yellow to white for 1.
Acc<Array<std::uint8_t, 3>> picture_of(Plate before, Plate after) {
  const auto both = concat(before, after);
  return generate(shape(both.extent(0), both.extent(1), 3), [&](Index i, Index j, Index channel) {
    return cast<std::uint8_t>(round(255 * clamp(3 * both(i, j) - channel, 0, 1)));
  });
}

/// Half a step, implicit along the rows. The result is transposed, ready for the other half.
std::vector<double> plain_half_step(double r, const std::vector<double>& u, int size) {
  const auto at = [&](int i, int j) { return i < 0 || i == size ? 0 : u[i * size + j]; };
  std::vector<double> result(u.size());
  std::vector<Equation> equations(size);
  for (int i = 0; i != size; ++i) {
    Equation last{};
    for (int j = 0; j != size; ++j) {
      const double b = (1 - 2 * r) * at(i, j) + r * (at(i - 1, j) + at(i + 1, j));
      const double pivot = 1 + 2 * r - r * last.factor;
      equations[j] = last = {(b + r * last.value) / pivot, r / pivot};
    }
    double x = 0;
    for (int j = size - 1; j >= 0; --j)
      result[j * size + i] = x = equations[j].value + equations[j].factor * x;
  }
  return result;
}

void compare_with_plain_loop(const Matrix<double>& start, const Matrix<double>& end, double r,
                             int steps) {
  const int size = static_cast<int>(start.extent(0));
  std::vector<double> u = start.to_vector();
  const double seconds = support::seconds_of([&] {
    for (int half = 0; half != 2 * steps; ++half) u = plain_half_step(r, u, size);
  });
  const auto is_near = [&](double a, double b) { return std::abs(a - b) <= 1e-12 * (1 + r); };
  if (!std::ranges::equal(end.span(), u, is_near))
    throw std::runtime_error("the temperatures differ from a plain loop's");
  std::cout << "Check: a plain loop agrees, in " << std::setprecision(3) << seconds << " s\n";
}

} // namespace

int main(int argc, char** argv) {
  std::optional<int> given_size;
  std::optional<int> given_steps;
  std::optional<std::string> picture;
  double time = 0.0002;
  bool check = false;
  support::CommandLine command("Solves the heat equation by alternating implicit directions.");
  command.option("--size", given_size, 1, 16'000, "Points along each side (default: 729)");
  command.option("--steps", given_steps, 1, 1'000'000'000, "How many (default: 50)");
  command.option("--time", time, 1e-9, 10, "When to stop (default: 0.0002)");
  command.option("--picture", picture, "Draw the first and last temperatures in this PNG file");
  command.flag("--check", check, "Compare the last temperatures with a plain loop's");

  return command.run(argc, argv, [&](const Backend& device) {
    const int size = given_size.value_or(729);
    const int steps = given_steps.value_or(50);
    const double spacing = 1.0 / (size + 1);
    const double r = time / steps / (2 * spacing * spacing);

    const Matrix<double> start = run(device, carpet(size));
    Matrix<double> end;
    const double seconds = support::seconds_of([&] {
      support::ProgressBar bar("Steps", steps);
      end = run(bar.following(device), aiterate(steps, [&](Plate u) { return step(r, u); }, start));
    });
    std::cout << steps << " steps on " << size << " x " << size << " points in "
              << std::setprecision(3) << seconds << " s\n";
    const auto [average, spread] = run(device, mean_all(end), variance_all(end));
    std::cout << std::setprecision(12) << "Mean: " << average() << "\nVariance: " << spread()
              << '\n';

    if (check) compare_with_plain_loop(start, end, r, steps);
    if (picture) support::write_png(*picture, run(device, picture_of(start, end)));
  });
}
