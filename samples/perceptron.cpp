// Trains a perceptron with one hidden layer on Fashion-MNIST, by stochastic gradient descent. All
// the training is one loop, whose state is the tuple of weights that `grad` differentiates in.
#include <cmath>
#include <cstdint>
#include <filesystem>
#include <iomanip>
#include <iostream>
#include <optional>
#include <stdexcept>
#include <string>
#include <tuple>

#include <weft/weft.hpp>

#include "support/command_line.hpp"
#include "support/idx.hpp"
#include "support/picture.hpp"
#include "support/progress_bar.hpp"
#include "support/stopwatch.hpp"

using namespace weft;

namespace {

using Grid = Acc<Matrix<float>>;
using Row = Acc<Vector<float>>;
using Weights = std::tuple<Grid, Row, Grid, Row>;

constexpr int classes = 10;
constexpr int batch = 100;

struct Examples {
  Array<std::uint8_t, 3> images;
  Vector<std::uint8_t> labels;

  /// One row for each image.
  [[nodiscard]] Grid pixels() const {
    return reshape(shape(images.extent(0), images.extent(1) * images.extent(2)),
                   cast<float>(images) / 255 - 0.3);
  }
};

Examples read_examples(const std::filesystem::path& folder, const std::string& part) {
  if (!exists(folder))
    throw std::runtime_error("there is no folder \"" + folder.string() +
                             "\"; apt-get install dataset-fashion-mnist, or give --data");
  const std::string labels = folder / (part + "-labels-idx1-ubyte.gz");
  Examples read{support::read_idx_images(folder / (part + "-images-idx3-ubyte.gz")),
                support::read_idx_labels(labels)};
  if (read.labels.size() != read.images.extent(0))
    throw std::runtime_error('"' + labels + "\" does not have one label for each image");
  for (const std::uint8_t label : read.labels.span())
    if (label >= classes) throw std::runtime_error('"' + labels + "\" has a label above 9");
  return read;
}

Grid scores_of(const Weights& weights, const Grid& pixels) {
  const auto& [w1, b1, w2, b2] = weights;
  return matmul(max(matmul(pixels, w1) + b1, 0), w2) + b2;
}

/// The cross-entropy.
Acc<Scalar<float>> loss(const Weights& weights, const Grid& pixels,
                        const Acc<Vector<std::uint8_t>>& labels) {
  const auto surprise = [](const Row& scores, const Exp<std::uint8_t>& label) {
    const auto shifted = scores - stop_gradient(maximum(scores));
    return log(sum(exp(shifted))) - shifted(label);
  };
  return mean(vmap(surprise, scores_of(weights, pixels), labels));
}

Weights trained(const Examples& examples, int units, int steps) {
  const Grid pixels = examples.pixels();
  const auto noise = [](int seed, const Index& inputs, int outputs) {
    return random_normal<float>(seed, shape(inputs, outputs)) / sqrt(cast<float>(inputs));
  };
  const Weights start{0.1 * noise(0, pixels.extent(1), units), fill(shape(units), 0.0F),
                      noise(1, units, classes), fill(shape(classes), 0.0F)};
  const auto descend = [&](Index step, const Weights& weights) {
    const auto chosen =
        cast<std::int64_t>(random_uniform<double>(2 + step, shape(batch)) * pixels.extent(0));
    const Grid some = generate(shape(batch, pixels.extent(1)),
                               [&](Index i, Index j) { return pixels(chosen(i), j); });
    const auto [w1, b1, w2, b2] = grad(loss)(weights, some, gather(chosen, examples.labels));
    const auto rate = 0.25F * (1 - cast<float>(step) / steps);
    return Weights{get<0>(weights) - rate * w1, get<1>(weights) - rate * b1,
                   get<2>(weights) - rate * w2, get<3>(weights) - rate * b2};
  };
  return afor(0, steps, descend, start);
}

/// The first 32 hidden units' weights, as images in four rows.
Acc<Matrix<std::uint8_t>> picture_of(const Grid& w1, std::int64_t height, std::int64_t width) {
  constexpr int zoom = 2;
  const Grid grey = 128 + 127 * tanh(w1 / (3 * sqrt(mean_all(w1 * w1))));
  return generate(shape(4 * zoom * height, 8 * zoom * width), [&](Index i, Index j) {
    const Index unit = i / zoom / height * 8 + j / zoom / width;
    const Index pixel = i / zoom % height * width + j / zoom % width;
    return cast<std::uint8_t>(cond(unit < w1.extent(1), grey(pixel, unit), 255.0F));
  });
}

} // namespace

int main(int argc, char** argv) {
  std::optional<std::string> data;
  std::optional<int> given_units;
  std::optional<int> given_steps;
  std::optional<std::string> picture;
  support::CommandLine command("Trains a perceptron to tell ten kinds of clothes apart.");
  command.option("--data", data, "The folder of the four IDX files (default: Fashion-MNIST's)");
  command.option("--units", given_units, 1, 65'536, "In the hidden layer (default: 128)");
  command.option("--steps", given_steps, 1, 1'000'000'000, "Of 100 images each (default: 6000)");
  command.option("--picture", picture, "Draw some hidden units' weights in this PNG file");

  return command.run(argc, argv, [&](const Backend& device) {
    const std::string folder = data.value_or("/usr/share/datasets/fashion-mnist");
    const Examples training = read_examples(folder, "train");
    const Examples test = read_examples(folder, "t10k");
    const int steps = given_steps.value_or(6000);

    Weights weights = trained(training, given_units.value_or(128), steps);
    const double seconds = support::seconds_of([&] {
      support::ProgressBar bar("Steps", steps);
      const auto& [w1, b1, w2, b2] = weights;
      weights = run(bar.following(device), w1, b1, w2, b2);
    });
    const auto guesses = argmax(scores_of(weights, test.pixels()));
    const auto right = run(device, mean(cast<double>(guesses == use(test.labels))));
    std::cout << steps << " steps in " << std::setprecision(3) << seconds << " s\n"
              << "Right on the test images: " << 100 * right() << "%\n";
    if (picture)
      support::write_png(*picture, run(device, picture_of(get<0>(weights), test.images.extent(1),
                                                          test.images.extent(2))));
  });
}
