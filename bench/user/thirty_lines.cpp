// A typical small program. The benchmarks time the C++ compiler on it.
#include <iostream>
#include <weft/weft.hpp>
using namespace weft;

Acc<Vector<int>> histogram(Acc<Vector<int>> xs) {
  auto zeros = fill(shape(10), 0);
  auto ones = fill(shape(xs), 1);
  return permute(std::plus{}, zeros, [&](Index i) { return xs(i); }, ones);
}

Acc<Vector<float>> normalise(Acc<Vector<float>> xs) {
  auto length = sqrt(the(sum(xs * xs)));
  return map([&](Exp<float> x) { return cond(length > 0, x / length, x); }, xs);
}

int main() {
  Vector<int> xs{0, 0, 1, 2, 1, 1, 2, 4, 8, 3, 4, 9, 8, 3, 2, 5, 5, 3, 1, 2};
  auto counts = histogram(use(xs));
  std::cout << run(counts) << '\n';

  auto cumulative = scanl1(std::plus{}, counts);
  auto common = filter([](Exp<int> count) { return count > 2; }, counts);
  auto [totals, peaks] = run(cumulative, common);
  std::cout << totals << '\n' << peaks << '\n';

  Matrix<float> weights{{1, 2, 3}, {4, 5, 6}};
  auto direction = normalise(cast<float>(take(3, counts)));
  std::cout << run(sum(use(weights) * direction)) << '\n';
}
