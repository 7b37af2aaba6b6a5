// Heat spreads from a hot spot through a porous plate. Its conductivity comes from a small network,
// which is loaded from an ONNX file and fuses into the solver's kernel. `grad` goes back through
// all the steps and the network, to find where a pore most changes the temperature at a probe.
#include <cmath>
#include <cstdint>
#include <filesystem>
#include <iomanip>
#include <iostream>
#include <optional>
#include <stdexcept>
#include <string>

#include <weft/onnx.hpp>
#include <weft/weft.hpp>

#include "support/command_line.hpp"
#include "support/picture.hpp"
#include "support/stopwatch.hpp"

using namespace weft;

namespace {

using Grid = Acc<Matrix<float>>;
/// From rows of a temperature and a porosity, to rows of a conductivity between 0 and 1.
using Network = onnx::Model<Matrix<float>(Matrix<float>)>;

/// What flows into each cell from its neighbour at that offset. The rim is insulated.
Grid inflow(const Network& net, const Grid& porosity, const Grid& u, int down, int across) {
  const auto mean = [&](auto w) { return (w(0, 0) + w(down, across)) / 2; };
  const auto rise = [&](auto w) { return w(down, across) - w(0, 0); };
  const auto warmth = flatten(stencil(mean, boundary::clamp, u));
  const auto pores = flatten(stencil(mean, boundary::clamp, porosity));
  const Grid state = generate(shape(u.size(), 2), [&](Index face, Index column) {
    return cond(column == 0, warmth(face), pores(face));
  });
  return reshape(shape(u), net(state)) * stencil(rise, boundary::clamp, u);
}

/// One explicit step, which is stable as no conductivity is over 1.
Grid step(const Network& net, const Grid& porosity, const Grid& u) {
  const auto balance = [](auto south, auto east) {
    return south(0, 0) - south(-1, 0) + east(0, 0) - east(0, -1);
  };
  return u + stencil2(balance, boundary::constant(0), inflow(net, porosity, u, 1, 0),
                      boundary::constant(0), inflow(net, porosity, u, 0, 1)) /
                 4;
}

/// A bell around a point of the unit square.
Grid spot(int size, float x, float y, float width) {
  return generate(shape(size, size), [&](Index i, Index j) {
    const auto dx = (cast<float>(j) + 0.5F) / size - x;
    const auto dy = (cast<float>(i) + 0.5F) / size - y;
    return exp(-pow((dx * dx + dy * dy) / (width * width), 2));
  });
}

/// From blue for the most negative value, through white, to red for the most positive.
Acc<Array<std::uint8_t, 3>> coloured(const Grid& field) {
  const auto scaled = field / the(maximum_all(abs(field)));
  const auto cold = use(Vector<float>{5, 50, 150});
  const auto hot = use(Vector<float>{170, 10, 10});
  return generate(shape(field.extent(0), field.extent(1), 3), [&](Index i, Index j, Index channel) {
    const auto ink = cond(scaled(i, j) < 0, cold(channel), hot(channel));
    return cast<std::uint8_t>(round(255 + sqrt(abs(scaled(i, j))) * (ink - 255)));
  });
}

} // namespace

int main(int argc, char** argv) {
  std::optional<int> given_size;
  std::optional<std::string> model;
  std::optional<std::string> picture;
  bool explains = false;
  support::CommandLine command("Solves the heat equation with a conductivity from an ONNX model, "
                               "and finds the sensitivity of the result to the porosity.");
  command.option("--size", given_size, 8, 1024, "Cells along each side (default: 128)");
  command.option("--model", model, "The network (default: conductivity.onnx, beside the program)");
  command.option("--picture", picture,
                 "Draw the porosity, the last temperatures and the sensitivity in this PNG file");
  command.flag("--explain", explains, "Print the plan of one step");

  return command.run(argc, argv, [&](const Backend& device) {
    const int size = given_size.value_or(128);
    const int steps = size * size / 4;
    const auto beside = std::filesystem::canonical("/proc/self/exe").parent_path();
    const Network net =
        onnx::load<Matrix<float>(Matrix<float>)>(model.value_or(beside / "conductivity.onnx"));
    const Matrix<float> start = run(device, spot(size, 0.2F, 0.5F, 0.17F));
    const Matrix<float> probe = run(device, spot(size, 0.8F, 0.5F, 0.08F));
    const Matrix<float> pores =
        run(device, 0.1F + 0.8F * (spot(size, 0.5F, 0.4F, 0.12F) + spot(size, 0.55F, 0.8F, 0.09F)));
    const auto evolve = [&](const Grid& porosity) {
      return aiterate(steps, [&](Grid u) { return step(net, porosity, u); }, use(start));
    };
    const auto reading = [&](const Grid& porosity) {
      return sum_all(evolve(porosity) * probe) / sum_all(probe);
    };

    const Plan plan = explain(device, step(net, pores, start));
    std::cout << "Kernels in a step: " << plan.kernel_count() << '\n';
    if (explains) std::cout << plan;
    Matrix<float> last;
    Matrix<float> sensitivity;
    const double forward = support::seconds_of([&] { last = run(device, evolve(pores)); });
    const double back =
        support::seconds_of([&] { sensitivity = run(device, grad(reading)(pores)); });
    std::cout << steps << " steps on " << size << " x " << size << " cells in "
              << std::setprecision(3) << forward << " s, and their gradient in " << back << " s\n";

    // The slope along the gradient itself, in which no cell's part cancels another's.
    constexpr float nudge = 0.05F;
    const Matrix<float> way = run(device, sensitivity / maximum_all(abs(sensitivity)));
    const auto probed = compile(device, [&](Grid porosity) { return reading(porosity); });
    const auto nudged = [&](float by) { return probed(run(device, pores + by * way))(); };
    const float slope = run(device, sum_all(sensitivity * way))();
    const float difference = (nudged(nudge) - nudged(-nudge)) / (2 * nudge);
    const float kept = run(device, sum_all(last) / sum_all(start))();
    std::cout << std::setprecision(5) << "Temperature at the probe: " << nudged(0) << '\n'
              << "Slope by grad: " << slope << " (by differences: " << difference << ")\n";
    if (!(std::abs(kept - 1) < 1e-4)) throw std::runtime_error("heat is not conserved");
    if (!(std::abs(difference / slope - 1) < 0.01))
      throw std::runtime_error("the gradient does not agree with differences");
    std::cout << "Check: heat is conserved, and the slopes agree\n";

    if (picture) {
      const auto panels = concat<1>(coloured(pores), coloured(last), coloured(sensitivity));
      support::write_png(*picture, run(device, panels));
    }
  });
}
