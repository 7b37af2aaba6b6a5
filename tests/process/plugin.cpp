// The only user of Weft in its process, which loads and unloads it.
#include <cstring>

#include "tests/process/workload.hpp"

using namespace weft;

namespace {

const Vector<int> squares = run(use(Vector<int>{1, 2, 3}) * use(Vector<int>{1, 2, 3}));

// Its kernels compile on other threads, while this one is inside `dlopen`.
const Vector<float> growth = run(scanl1(std::plus{}, compute(exp(use(Vector<float>{0, 0, 0})))));

} // namespace

/// The plan of the failing program outlives the plug-in, and must not point into it.
extern "C" bool plugin_works(int variety) {
  try {
    run(gather(Vector<int>{3}, squares));
    return false;
  } catch (const IndexError& error) {
    return std::strstr(error.what(), "plugin.cpp") != nullptr && squares(2) == 9 &&
           growth(2) == 3 && test::computes_correctly(backend("cpu"), variety);
  }
}
