// Two-dimensional turbulence on a periodic square, by a spectral method. The state is the transform
// of the vorticity. Derivatives are products with wave numbers there, and the one nonlinear term is
// formed on the grid. Only the lower two thirds of the wave numbers are kept, so nothing aliases.
#include <cmath>
#include <complex>
#include <cstdint>
#include <iomanip>
#include <iostream>
#include <optional>
#include <stdexcept>
#include <string>

#include <weft/weft.hpp>

#include "support/command_line.hpp"
#include "support/picture.hpp"
#include "support/progress_bar.hpp"
#include "support/stopwatch.hpp"

using namespace weft;

namespace {

using Complex = std::complex<double>;
using Spectrum = Acc<Matrix<Complex>>;
using Field = Acc<Matrix<double>>;

constexpr Complex imaginary_unit{0, 1};

class Flow {
public:
  Flow(int size, double viscosity)
      : size_(size), viscosity_(viscosity), kx_(replicate(wave_numbers(), size, all)),
        ky_(transpose(kx_)), squares_(kx_ * kx_ + ky_ * ky_) {}

  /// Random eddies, about a twentieth of the square across or as small as the grid allows.
  [[nodiscard]] Spectrum start() const {
    const double peak = std::min(10.0, size_ / 6.0);
    const Spectrum noise = fft_all(random_normal<double>(1, shape(size_, size_)));
    const Spectrum eddies = truncated(noise * squares_ * exp(-squares_ / (peak * peak)));
    return eddies / sqrt(enstrophy(eddies));
  }

  /// The classical Runge-Kutta step.
  [[nodiscard]] Spectrum step(const Spectrum& w, double dt) const {
    const Spectrum k1 = rate(w);
    const Spectrum k2 = rate(w + dt / 2 * k1);
    const Spectrum k3 = rate(w + dt / 2 * k2);
    return w + dt / 6 * (k1 + 2.0 * (k2 + k3) + rate(w + dt * k3));
  }

  [[nodiscard]] Acc<Scalar<double>> energy(const Spectrum& w) const {
    return half_mean(norm(w) / max(squares_, 1));
  }
  [[nodiscard]] Acc<Scalar<double>> enstrophy(const Spectrum& w) const {
    return half_mean(norm(w));
  }

private:
  [[nodiscard]] Acc<Vector<double>> wave_numbers() const {
    return generate(shape(size_),
                    [&](Index k) { return cast<double>(cond(2 * k < size_, k, k - size_)); });
  }

  [[nodiscard]] Spectrum truncated(const Spectrum& w) const {
    return w * cast<double>(3 * max(abs(kx_), abs(ky_)) < size_);
  }
  [[nodiscard]] Acc<Scalar<double>> half_mean(const Field& squares) const {
    return sum_all(squares) / (2 * std::pow(size_, 4));
  }

  /// Two real fields share each transform, as the parts of one complex field.
  [[nodiscard]] Spectrum rate(const Spectrum& w) const {
    const Spectrum velocity = ifft_all((kx_ + imaginary_unit * ky_) * w / max(squares_, 1));
    const Spectrum slope = ifft_all((imaginary_unit * kx_ - ky_) * w);
    const Field carried = real(velocity) * real(slope) + imag(velocity) * imag(slope);
    return -truncated(fft_all(carried)) - viscosity_ * squares_ * w;
  }

  int size_;
  double viscosity_;
  Field kx_;
  Field ky_;
  Field squares_;
};

/// The first and the last vorticity side by side: red turns one way, and blue the other.
Acc<Array<std::uint8_t, 3>> picture_of(const Spectrum& before, const Spectrum& after) {
  const Field both = concat(real(ifft_all(before)), real(ifft_all(after)));
  return generate(shape(both.extent(0), both.extent(1), 3), [&](Index i, Index j, Index channel) {
    const auto spin = tanh(both(i, j) / 2.5);
    const auto ink = cond(channel == 1, abs(spin), max(cond(channel == 0, -spin, spin), 0));
    return cast<std::uint8_t>(round(255 * (1 - ink)));
  });
}

} // namespace

int main(int argc, char** argv) {
  std::optional<int> given_size;
  std::optional<int> given_steps;
  double viscosity = 1;
  std::optional<std::string> picture;
  support::CommandLine command("Follows decaying turbulence in two dimensions.");
  command.option("--size", given_size, 8, 8192, "Points along each side (default: 256)");
  command.option("--steps", given_steps, 1, 1'000'000'000, "How many (default: 1000)");
  command.option("--viscosity", viscosity, 0, 4, "In units of what the grid needs (default: 1)");
  command.option("--picture", picture, "Draw the first and last vorticity in this PNG file");

  return command.run(argc, argv, [&](const Backend& device) {
    const int size = given_size.value_or(256);
    const int steps = given_steps.value_or(1000);
    const Flow flow(size, viscosity * 8 / size / size);
    const double dt = 6.0 / size;

    const Matrix<Complex> start = run(device, flow.start());
    Matrix<Complex> end;
    const double seconds = support::seconds_of([&] {
      support::ProgressBar bar("Steps", steps);
      end = run(bar.following(device),
                aiterate(steps, [&](const Spectrum& w) { return flow.step(w, dt); }, start));
    });
    const auto [energy, enstrophy] = run(device, flow.energy(end) / flow.energy(start),
                                         flow.enstrophy(end) / flow.enstrophy(start));
    if (!(energy() <= 1.001))
      throw std::runtime_error("the energy has grown, so the steps are unstable");
    std::cout << steps << " steps on " << size << " x " << size << " points in "
              << std::setprecision(3) << seconds << " s\n"
              << std::setprecision(12) << "Energy left: " << energy()
              << "\nEnstrophy left: " << enstrophy() << '\n';
    if (picture) support::write_png(*picture, run(device, picture_of(start, end)));
  });
}
