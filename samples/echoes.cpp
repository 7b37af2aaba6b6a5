// Finds the speed of sound inside a square from what microphones around it hear. Loudspeakers
// click in turn, a wave equation carries the clicks, and the gradient of the misfit through all
// its steps says how to change the speed at each point.
#include <cmath>
#include <cstdint>
#include <iomanip>
#include <iostream>
#include <numbers>
#include <optional>
#include <string>
#include <tuple>

#include <weft/weft.hpp>

#include "support/command_line.hpp"
#include "support/picture.hpp"
#include "support/progress_bar.hpp"

using namespace weft;

namespace {

using Field = Acc<Matrix<float>>;

constexpr float usual_speed = 0.5F; ///< In points for each step.
constexpr float contrast = 0.04F;
constexpr float damping = 0.01F;
constexpr int steps_for_a_click = 100;
constexpr int microphones = 48;

/// The row and the column of a point on a ring near the walls.
std::tuple<Index, Index> on_ring(int size, const Exp<double>& turns) {
  const auto angle = 2 * std::numbers::pi * turns;
  return {cast<std::int64_t>(size * (0.5 + 0.44 * sin(angle))),
          cast<std::int64_t>(size * (0.5 + 0.44 * cos(angle)))};
}

/// What each microphone hears at each step.
Field record(const Field& speed, int size, int steps) {
  const auto laplacian = [](auto w) {
    return w(-1, 0) + w(1, 0) + w(0, -1) + w(0, 1) - 4 * w(0, 0);
  };
  const auto places = compute(generate(
      shape(microphones), [&](Index k) { return on_ring(size, k / double{microphones}); }));
  const auto step = [&](const std::tuple<Field, Field>& state, Index t) {
    const auto& [before, now] = state;
    const auto speaker = on_ring(size, 0.3 * (t / steps_for_a_click));
    const auto phase = pow(cast<float>(t % steps_for_a_click - 16) / 6, 2);
    const Field click = generate(shape(size, size), [&](Index i, Index j) {
      return cond(i == std::get<0>(speaker) && j == std::get<1>(speaker),
                  (1 - 2 * phase) * exp(-phase), 0.0F);
    });
    const Field next = now + (1 - 2 * damping) * (now - before) + click +
                       speed * speed * stencil(laplacian, boundary::clamp, now);
    const auto heard = map([&](auto place) { return next(get<0>(place), get<1>(place)); }, places);
    return std::tuple{std::tuple{now, next}, heard};
  };
  const Field still = fill(shape(size, size), 0.0F);
  return std::get<1>(arecur(step, std::tuple{still, still}, iota(shape(steps))));
}

/// A fast spot and a slow one.
Field hidden_speed(int size) {
  return generate(shape(size, size), [&](Index i, Index j) {
    const auto spot = [&](float row, float column, float radius) {
      const auto distance = hypot(cast<float>(i) / size - row, cast<float>(j) / size - column);
      return exp(-pow(distance / radius, 4));
    };
    return usual_speed * (1 + contrast * (spot(0.4F, 0.37F, 0.14F) - spot(0.62F, 0.64F, 0.1F)));
  });
}

/// The two side by side: red is fast, and blue slow.
Acc<Array<std::uint8_t, 3>> picture_of(const Field& hidden, const Field& found) {
  constexpr int zoom = 3;
  const Field both = clamp((concat(hidden, found) / usual_speed - 1) / contrast, -1, 1);
  return generate(shape(zoom * both.extent(0), zoom * both.extent(1), 3),
                  [&](Index i, Index j, Index channel) {
                    const auto x = both(i / zoom, j / zoom);
                    const auto ink = cond(channel == 1, abs(x), max(cond(channel == 0, -x, x), 0));
                    return cast<std::uint8_t>(round(255 * (1 - ink)));
                  });
}

} // namespace

int main(int argc, char** argv) {
  std::optional<int> given_size;
  std::optional<int> given_steps;
  std::optional<int> given_rounds;
  std::optional<std::string> picture;
  support::CommandLine command("Finds a hidden speed of sound from echoes.");
  command.option("--size", given_size, 8, 512, "Points along each side (default: 64)");
  command.option("--steps", given_steps, 30, 100'000, "Of the wave (default: 1000)");
  command.option("--rounds", given_rounds, 1, 100'000, "Of gradient descent (default: 100)");
  command.option("--picture", picture, "Draw the hidden speed and the one found in this PNG file");

  return command.run(argc, argv, [&](const Backend& device) {
    const int size = given_size.value_or(64);
    const int steps = given_steps.value_or(1000);
    const int rounds = given_rounds.value_or(100);
    const Matrix<float> hidden = run(device, hidden_speed(size));
    const Matrix<float> heard = run(device, record(hidden, size, steps));
    const auto misfit = [&](const Field& speed) {
      return sum_all(pow(record(speed, size, steps) - heard, 2));
    };

    // Descent with momentum, in steps that shrink. Their length does not depend on how loud it is.
    const auto descend = [&](Index round, const std::tuple<Field, Field>& state) {
      const auto& [speed, velocity] = state;
      const Field slope = grad(misfit)(speed);
      const Field faster = 0.8 * velocity - slope / sqrt(mean_all(slope * slope) + 1e-30);
      const auto length = 0.005F * contrast * (1 - cast<float>(round) / rounds);
      return std::tuple{speed + length * faster, faster};
    };
    const Field start = fill(shape(size, size), usual_speed);
    Matrix<float> found;
    {
      support::ProgressBar bar("Rounds", rounds);
      found = run(bar.following(device),
                  std::get<0>(afor(0, rounds, descend, std::tuple{start, 0 * start})));
    }
    const auto error = [&](const Field& speed) { return sqrt(sum_all(pow(speed - hidden, 2))); };
    const auto [misfit_left, error_left] =
        run(device, misfit(found) / misfit(start), error(found) / error(start));
    std::cout << rounds << " gradients through " << steps << " steps on " << size << " x " << size
              << " points\n"
              << std::setprecision(3) << "Misfit left: " << misfit_left()
              << "\nError left: " << error_left() << '\n';
    if (picture) support::write_png(*picture, run(device, picture_of(hidden, found)));
  });
}
