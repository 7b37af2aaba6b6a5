// Selecting without sorting: the greatest elements, and quantiles.
#include "tests/support/test.hpp"

namespace weft::test {
namespace {

constexpr float nan = not_a_number<float>;
constexpr float inf = infinity<float>;

TEST_CASE("top_k is the start of a stable descending sort, with NaN greatest") {
  const Vector<float> v{1, -0.0F, nan, 5, 0.0F, 5};
  const auto [values, positions] = top_k(9, v);
  check(values, {nan, 5, 5, 1, -0.0F, 0.0F});
  check(positions, {2, 3, 5, 0, 1, 4});
  check(std::get<0>(top_k(-1, v)), {});
  check(std::get<1>(top_k(the(unit(2)), v)), {2, 3});
  check(std::get<1>(top_k(3, Vector<int>{})), {});
  check(std::get<1>(top_k(2, Vector<bool>{false, true, false})), {1, 0});
  check(std::get<0>(top_k<0>(2, Matrix<int8_t>{{1, -128}, {3, 127}, {2, 0}})), {{3, 127}, {2, 0}});
}

TEST_CASE("top_k finds ties and last elements in long rows") {
  for (const auto& [length, k] :
       {std::pair<int64_t, int64_t>{16, 1}, {1000, 7}, {1024, 16}, {4099, 200}, {4099, 300}}) {
    for (const uint64_t different : {1, 20, 100'000}) {
      INFO(k, " of ", length, ", with ", different, " different keys");
      const auto rows = tabulate<int>(std::array<int64_t, 2>{3, length}, [&](int64_t at) {
        return at == length - 1 ? highest<int>
                                : lowest<int> + static_cast<int>(noise(at) % different);
      });
      std::vector<int64_t> expected;
      for (int64_t row = 0; row != 3; ++row) {
        std::vector<int64_t> order(length);
        std::iota(order.begin(), order.end(), 0);
        std::ranges::stable_sort(order, std::greater{}, [&](int64_t at) { return rows(row, at); });
        expected.insert(expected.end(), order.begin(), order.begin() + k);
      }
      check(std::get<1>(top_k(k, rows)), Matrix<int64_t>({3, k}, expected));
    }
  }
}

TEST_CASE("a quantile is interpolated as NumPy's") {
  const Vector<int> v{7, 1, 4, 2};
  check(median(v), 3.0);
  check(quantile(0, v), 1.0);
  check(quantile(0.25F, v), 1.75);
  check(quantile(the(unit(1.0)), v), 7.0);
  check(median(Vector<bool>{true, false}), 0.5);
  check(median(Vector<Half>{-3, 2}), Half(-0.5));
  check(median<0>(Matrix<float>{{1, nan, inf, -inf}, {3, 1, inf, 2}}), {2, nan, inf, -inf});
  check(median(Vector<double>{highest<double>, lowest<double>}), 0.0);
  check(median(Matrix<float>({0, 0}, {})), {});
}

TEST_CASE("a quantile of a long row is that of the sorted row") {
  const auto check_rows = [&]<class T>(const Matrix<T>& rows) {
    const auto sorted = run(interpreter(), cast<double>(sort(rows)));
    const int64_t last = rows.shape()[1] - 1;
    for (const int64_t halves : {int64_t{0}, int64_t{1}, last, last + 1, 2 * last}) {
      CAPTURE(halves);
      check(quantile(static_cast<double>(halves) / 2 / static_cast<double>(last), rows),
            tabulate<double>(2, [&](int64_t row) {
              return (sorted(row, halves / 2) + sorted(row, (halves + 1) / 2)) / 2;
            }));
    }
  };
  const std::array<int64_t, 2> extents{2, 4097};
  check_rows(
      tabulate<int16_t>(extents, [](int64_t k) { return k < 4097 ? noise(k) : noise(k) % 3; }));
  check_rows(
      tabulate<double>(extents, [](int64_t k) { return static_cast<int>(noise(k)) / 1024.0; }));
  check(median(tabulate<float>(extents, [](int64_t k) { return k == 9 ? nan : -2.0F; })),
        {nan, -2});
}

TEST_CASE("a quantile reports an empty row, and a fraction outside 0 to 1") {
  check_fails<ShapeError>(median(Vector<float>{}), {"median", "empty row"});
  for (const double q : {-0.1, 1.5, not_a_number<double>})
    check_fails<ShapeError>(quantile(q, Vector<float>{1, 2}), {"quantile", "between 0 and 1"});
}

TEST_CASE("selection works under vmap") {
  const Matrix<int> m{{4, 1, 3, 8}, {9, 7, 4, 5}};
  const auto odd = [](const Acc<Vector<int>>& row) {
    return filter([](const Exp<int>& x) { return x % 2 == 1; }, row);
  };
  check(vmap([&](const Acc<Vector<int>>& row) { return median(odd(row)); }, m), {2, 7});
  check(vmap([&](const Acc<Vector<int>>& row) { return std::get<0>(top_k(2, odd(row))); }, m),
        {{3, 1}, {9, 7}});
}

} // namespace
} // namespace weft::test
