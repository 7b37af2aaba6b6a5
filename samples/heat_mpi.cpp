// The heat equation on a plate that is cut over MPI ranks. The program is what it would be in one
// process, and only `world.run` spreads it.
#include <cmath>
#include <cstdint>
#include <iomanip>
#include <iostream>
#include <optional>
#include <sstream>
#include <stdexcept>
#include <string>

#include <weft/mpi.hpp>

#include "support/command_line.hpp"
#include "support/picture.hpp"
#include "support/stopwatch.hpp"

using namespace weft;

namespace {

using Plate = Acc<Matrix<float>>;

/// A hot ring and a hot bar on a cold plate.
Plate start(int size) {
  return generate(shape(size, size), [&](Index i, Index j) {
    const auto y = (cast<float>(i) + 0.5) / size - 0.5;
    const auto x = (cast<float>(j) + 0.5) / size - 0.5;
    return cast<float>(abs(hypot(x, y) - 0.3) < 0.04 || (abs(x + y) < 0.04 && abs(x) < 0.14));
  });
}

/// No heat leaves through the rim.
Plate step(const Plate& u) {
  const auto update = [](auto w) {
    return w(0, 0) + 0.2 * (w(-1, 0) + w(1, 0) + w(0, -1) + w(0, 1) - 4 * w(0, 0));
  };
  return stencil(update, boundary::clamp, u);
}

/// From black through red to yellow, with a blue line where each rank's rows start.
Acc<Array<std::uint8_t, 3>> picture_of(const Plate& u, const Acc<Vector<std::int64_t>>& starts) {
  const auto hottest = the(maximum_all(u));
  return generate(shape(u.extent(0), u.extent(1), 3), [&](Index i, Index j, Index channel) {
    const auto glow = clamp(2.2 * u(i, j) / hottest - cast<float>(channel), 0, 1);
    const auto is_cut = i > 0 && the(any_of(starts == i));
    return cast<std::uint8_t>(255 * cond(is_cut, 0.3 + 0.35 * cast<float>(channel), glow));
  });
}

void simulate(const mpi::World& world, int size, int steps, const std::string& picture) {
  const mpi::Sharded<float, 2> first = world.run(mpi::sharded(start(size)));
  const Plate later = aiterate(steps, step, use(first));
  std::optional<mpi::Sharded<float, 2>> last;
  float heat = 0;
  const mpi::Stats before = world.stats();
  const double seconds = support::seconds_of([&] {
    const auto [plate, total] = world.run(mpi::sharded(later), sum_all(later));
    last = plate;
    heat = total();
  });
  std::cout << steps << " steps on " << size << " x " << size << " points and " << world.size()
            << (world.size() == 1 ? " rank in " : " ranks in ") << std::setprecision(3) << seconds
            << " s\n"
            << "Rank 0 holds " << last->local().extent(0) << " rows, and sent "
            << world.stats().bytes_sent - before.bytes_sent << " bytes\n"
            << "Heat: " << std::setprecision(9) << heat << '\n';

  const Matrix<float> whole = last->whole();
  const Vector<std::int64_t> starts =
      world.from_local(Vector<std::int64_t>{last->first_row()}).whole();
  if (world.rank() != 0) return;
  const Backend own = world.backend();
  const auto [expected, first_heat] =
      run(own, aiterate(steps, step, start(size)), sum_all(start(size)));
  if (whole != expected) throw std::runtime_error("the ranks' plate differs from one process's");
  if (!(std::abs(heat - first_heat()) <= 1e-4 * first_heat()))
    throw std::runtime_error("heat was lost");
  std::cout << "Check: one process gives the same bits\n";
  support::write_png(picture, run(own, picture_of(whole, starts)));
  std::cout << "Picture: " << picture << '\n';
}

} // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  // Errors reach every rank, so one speaks for all.
  auto& unheard = *new std::ostringstream; // The standard streams outlive all else.
  if (rank != 0) {
    std::cout.rdbuf(unheard.rdbuf());
    std::cerr.rdbuf(unheard.rdbuf());
  }

  std::optional<int> size;
  std::optional<int> steps;
  std::optional<std::string> picture;
  support::CommandLine command("Spreads heat on MPI ranks, and checks it against one process.");
  command.option("--size", size, 16, 16'000, "Points along each side (default: 512)");
  command.option("--steps", steps, 0, 1'000'000'000, "How many to take (default: 1000)");
  command.option("--picture", picture, "Draw the result in this PNG file (default: heat_mpi.png)");
  const int status = command.run(argc, argv, [&](const Backend& device) {
    simulate({MPI_COMM_WORLD, device}, size.value_or(512), steps.value_or(1000),
             picture.value_or("heat_mpi.png"));
  });
  MPI_Finalize();
  return status;
}
