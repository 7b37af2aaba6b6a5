// A user's program that loads a model.
#include <weft/onnx.hpp>

int main(int argc, char** argv) {
  using Rows = weft::Matrix<float>;
  const auto net = weft::onnx::load<Rows(Rows)>(argv[argc - 1]);
  const Rows conductivity = weft::run(net(Rows{{0, 0}, {0, 1}}));
  return conductivity(0, 0) > 2 * conductivity(1, 0) ? 0 : 1;
}
