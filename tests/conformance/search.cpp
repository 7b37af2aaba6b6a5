// Reductions that look for elements.
#include "tests/support/test.hpp"

namespace weft::test {
namespace {

TEST_CASE("argmin and argmax give the first of equal positions") {
  const Matrix<int> matrix{{3, 1, 1, 7}, {7, 7, 2, 7}};
  check(argmin(matrix), {1, 2});
  check(argmax(matrix), {3, 0});
  check(argmin<0>(matrix), {0, 0, 0, 0});
  check(argmax<0>(matrix), {1, 1, 1, 0});
  check(argmax(Vector<bool>{false, true, true}), 1);
  check(argmax(Vector<uint64_t>{1, highest<uint64_t>}), 1);
}

TEST_CASE("argmin and argmax give the first NaN") {
  constexpr float nan = not_a_number<float>;
  const Matrix<float> matrix{{1, nan, -5, nan}, {nan, 9, -9, 0}, {0, -infinity<float>, 4, 4}};
  check(argmin(matrix), {1, 0, 1});
  check(argmax(matrix), {1, 0, 2});
}

TEST_CASE("argmin of nothing is a ShapeError") {
  check_fails<ShapeError>(argmin(Vector<int>{}), {"argmin", "empty"});
  check(argmax(Matrix<int>({0, 3}, {})), {});
}

TEST_CASE("all_of, any_of and count_if take a predicate or an array of bool") {
  const auto matrix = use(Matrix<int>{{3, 1, 4}, {9, 7, 5}});
  const auto is_odd = [](Exp<int> x) { return x % 2 == 1; };
  check(all_of(is_odd, matrix), {false, true});
  check(all_of<0>(is_odd, matrix), {true, true, false});
  check(count_if(is_odd, matrix), {2, 3});
  check(any_of(matrix > 4), {false, true});
  check(count_if<0>(matrix > 3), {1, 1, 2});
  check(all_of(Vector<bool>{}), true);
  check(any_of(Vector<bool>{}), false);
  check(count_if(Vector<bool>{}), 0);
}

TEST_CASE("searches are right at every size") {
  for (const int64_t size : boundary_sizes(70'000)) {
    if (size == 0) continue;
    const auto xs = tabulate<int>(size, [](int64_t k) { return noise(k) % 500; });
    const auto host = xs.span();
    check(argmin(xs), std::ranges::min_element(host) - host.begin());
    check(argmax(xs), std::ranges::max_element(host) - host.begin());
    check(count_if(use(xs) < 100), std::ranges::count_if(host, [](int x) { return x < 100; }));
    check(any_of(iota(shape(size)) == size - 1), true);
    check(all_of(iota(shape(size)) != size - 1), false);
  }
}

TEST_CASE("a scalar function can search an array that depends on its parameter") {
  const auto centres = use(Vector<float>{0, 10, 20});
  const auto nearest = [&](Exp<float> x) { return the(argmin(abs(centres - x))); };
  check(map(nearest, Vector<float>{19, 5, 8}), {2, 0, 1});
  check(map([&](Exp<float> x) { return the(count_if(centres < x)); }, Vector<float>{19, -1}),
        {2, 0});
}

TEST_CASE("argmin_all and argmax_all give a row-major position") {
  const Matrix<int> matrix{{3, 7, 4}, {1, 7, 1}};
  check(argmin_all(matrix), 3);
  check(argmax_all(matrix), 1);
}

TEST_CASE("search_sorted counts the elements that sort strictly before") {
  const Vector<int> table{1, 3, 3, 7, 9};
  check(search_sorted(table, Matrix<int>{{0, 3, 4}, {7, 9, 10}}), {{0, 1, 3}, {3, 4, 5}});
  check(search_sorted(table, 8), 4);
  check(search_sorted(Vector<int>{}, table), {0, 0, 0, 0, 0});
  constexpr float nan = not_a_number<float>;
  check(search_sorted(Vector<float>{-1, -0.0F, 2, nan}, Vector<float>{0, nan, infinity<float>}),
        {1, 3, 3});
}

} // namespace
} // namespace weft::test
