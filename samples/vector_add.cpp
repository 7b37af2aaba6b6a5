// The smallest useful program: adds two vectors that the host owns.
#include <iostream>
#include <numeric>
#include <vector>

#include <weft/weft.hpp>

#include "support/command_line.hpp"

using namespace weft;

int main(int argc, char** argv) {
  support::CommandLine command("Adds two vectors of 10,000 elements.");
  return command.run(argc, argv, [](const Backend& device) {
    std::vector<float> xs(10'000);
    std::iota(xs.begin(), xs.end(), 0.0F);
    const std::vector<float> ys = xs;

    const Vector<float> sums = run(device, use(borrow(xs)) + use(borrow(ys)));

    const auto show = [&](auto i) {
      std::cout << xs[i] << " + " << ys[i] << " = " << sums(i) << '\n';
    };
    std::cout << sums.size() << " elements:\n";
    for (const int i : {0, 1, 2}) show(i);
    std::cout << "...\n";
    show(sums.size() - 1);
  });
}
