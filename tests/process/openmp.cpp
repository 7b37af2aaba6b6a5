// Compiles and runs programs from inside an OpenMP region, with more threads than most machines
// that run the tests have cores.
#include <iostream>

#include "tests/process/workload.hpp"

int main() {
  constexpr int count = 32;
  int correct = 0;
#pragma omp parallel for num_threads(8) schedule(dynamic) reduction(+ : correct)
  for (int k = 0; k < count; ++k)
    correct += weft::test::computes_correctly(weft::backend("cpu"), k % 4) ? 1 : 0;
  std::cout << correct << " of " << count << " runs were right\n";
  return correct == count ? 0 : 1;
}
