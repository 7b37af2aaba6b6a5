// Weft's side of bench/onnx/run. Usage: weft-bench-onnx BACKEND FOLDER
//
// FOLDER has model.onnx, an input x.npy and an adjoint dy.npy. Each line of standard input is a
// command, and gets a number of seconds in reply:
//
//   forward    writes y.npy
//   gradient   writes dx.npy
//   time       runs the model once more
//   profile    prints where the time goes, on standard error
#include <chrono>
#include <cstdlib>
#include <iostream>
#include <string>

#include <weft/onnx.hpp>
#include <weft/weft.hpp>

using namespace weft;

namespace {

template <class In, class Out>
void serve(const Backend& device, const std::string& folder) {
  const auto net = onnx::load<Out(In)>(folder + "/model.onnx");
  const auto x = load_npy<float, In::rank>(folder + "/x.npy");
  const auto dy = load_npy<float, Out::rank>(folder + "/dy.npy");
  const auto forward = compile(device, [&](Acc<In> input) { return net(input); });
  for (std::string command; std::cin >> command;) {
    const auto start = std::chrono::steady_clock::now();
    if (command == "forward") save_npy(folder + "/y.npy", forward(x));
    if (command == "gradient")
      save_npy(folder + "/dx.npy", run(device, std::get<1>(vjp(net, x, dy))));
    if (command == "time") forward(x);
    if (command == "profile") std::cerr << profile(device, net(x));
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    std::cout << elapsed.count() << '\n' << std::flush;
  }
}

} // namespace

int main(int argc, char** argv) {
  try {
    if (argc != 3) throw Error("usage: weft-bench-onnx BACKEND FOLDER");
    const Backend device = backend(argv[1]);
    const std::string folder = argv[2];
    switch (npy_info(folder + "/x.npy").shape.size()) {
      case 2: serve<Matrix<float>, Matrix<float>>(device, folder); break;
      case 3: serve<Array<float, 3>, Array<float, 3>>(device, folder); break;
      default: serve<Array<float, 4>, Matrix<float>>(device, folder);
    }
  } catch (const std::exception& error) {
    std::cerr << "weft-bench-onnx: " << error.what() << '\n';
    return EXIT_FAILURE;
  }
}
