// Means, variances, and reductions over several axes.
#include "tests/support/test.hpp"

namespace weft::test {
namespace {

TEST_CASE("reductions take several axes, in any order") {
  const auto a = iota<int>(shape(2, 3, 2));
  check(sum<1, 2>(a), {15, 51});
  check(sum<2, 0>(a), {14, 22, 30});
  check(sum<0, 1, 2>(a), 66);
  check(product<0, 1>(a % 2 + 1), {1, 64});
  check(minimum<0, 2>(a), {0, 2, 4});
  check(maximum<1, 0>(a), {10, 11});
  check(mean<0, 2>(a), {3.5, 5.5, 7.5});
  check(variance<0, 2>(a), {9.25, 9.25, 9.25});
  check_fails<ShapeError>(maximum<0, 2>(take(0, a)), {"maximum", "empty"});
  on_each_backend([&](const Backend& backend) {
    if (is_compiled(backend)) CHECK(explain(backend, sum<0, 2>(a * a)).kernel_count() == 1);
  });
}

TEST_CASE("the mean and the variance of integers are doubles, and never overflow") {
  check(mean(Matrix<int>{{1, 2}, {highest<int>, highest<int>}}), {1.5, highest<int>});
  check(mean_all(Vector<bool>{true, false, false, false}), 0.25);
  check(variance_all(Matrix<uint8_t>{{0, 255}, {255, 0}}), 127.5 * 127.5);
  check(variance(Vector<int64_t>{highest<int64_t>, highest<int64_t> - 2}), 1.0);
  check(variance(Vector<int64_t>{lowest<int64_t>, highest<int64_t>}), 0x1p126);
}

TEST_CASE("the variance does not cancel far from zero") {
  const int64_t size = 2 * (capped(100'000) / 2);
  check(variance(tabulate<float>(size, [](int64_t k) { return 1e6F + static_cast<float>(k % 2); })),
        0.25F, {64});
  check(variance(Vector<double>{1e15 + 1, 1e15 + 3}), 1.0);
  check(mean(fill(shape(6000), Half(100))), Half(100));
}

TEST_CASE("the mean and the variance of nothing are NaN") {
  check(mean(Matrix<float>({1, 0}, {})), {not_a_number<float>});
  check(variance(Vector<int64_t>{}), not_a_number<double>);
}

} // namespace
} // namespace weft::test
