// Sorting.
#include "tests/support/test.hpp"

namespace weft::test {
namespace {

template <class T>
Vector<int64_t> stable_order(const Vector<T>& vector) {
  const std::vector<T> keys = vector.to_vector();
  std::vector<int64_t> order(keys.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](int64_t a, int64_t b) { return keys[a] < keys[b]; });
  return Vector<int64_t>(order);
}

template <class T>
void check_sort(const Vector<T>& keys) {
  const Vector<int64_t> order = stable_order(keys);
  check(sort(keys), tabulate<T>(keys.size(), [&](int64_t k) { return keys(order(k)); }));
}

TEST_CASE("each way to sort gives its value") {
  const Vector<int> keys{3, -1, 4, -1, 2};
  check(sort(keys), {-1, -1, 2, 3, 4});
  check(argsort(keys), {1, 3, 4, 0, 2});
  const auto [sorted, values] = sort_by_key(keys, Vector<double>{0.5, 1.5, 2.5, 3.5, 4.5});
  check(sorted, {-1, -1, 2, 3, 4});
  check(values, {1.5, 3.5, 4.5, 0.5, 2.5});
}

TEST_CASE("a sort is right at every size") {
  for (const int64_t size : boundary_sizes(70'000)) {
    CAPTURE(size);
    check_sort(tabulate<int>(size, noise));
  }
}

TEST_CASE("a sort is stable, with few different keys or only one") {
  for (const int64_t size : boundary_sizes(70'000)) {
    for (const uint64_t different : {1, 5}) {
      INFO("size ", size, ", with ", different, " different keys");
      const auto keys =
          tabulate<uint16_t>(size, [&](int64_t k) { return noise(k) % different * 200; });
      check(argsort(keys), stable_order(keys));
    }
  }
}

TEST_CASE("keys of every width and sign sort by value") {
  check(sort(Vector<bool>{true, false, true, false}), {false, false, true, true});
  check(sort(Vector<int8_t>{127, -128, 0, -1}), {-128, -1, 0, 127});
  check(sort(Vector<uint64_t>{highest<uint64_t>, 1ULL << 63, 0, 256}),
        {0, 256, 1ULL << 63, highest<uint64_t>});
  check_sort(tabulate<int64_t>(1000, noise));
  check_sort(tabulate<double>(
      1000, [](int64_t k) { return std::ldexp(int64_t(noise(k)), int(noise(-k) % 200) - 150); }));
}

TEST_CASE("NaN of either sign sorts last, and the zeros keep their order") {
  constexpr float nan = not_a_number<float>;
  constexpr float inf = infinity<float>;
  constexpr float tiny = std::numeric_limits<float>::denorm_min();
  const Vector<float> keys{nan, 0.0F, inf, -nan, -0.0F, tiny, -inf, 0.0F, -tiny, -2.5F};
  check(sort(keys), {-inf, -2.5F, -tiny, 0.0F, -0.0F, 0.0F, tiny, inf, nan, nan});
  check(argsort(keys), {6, 9, 8, 1, 4, 7, 5, 2, 0, 3});
}

TEST_CASE("sort_by_key moves records whole") {
  const Vector<Body> bodies{{1, 2, 30}, {3, 4, 10}, {5, 6, 20}};
  const auto masses = map([](const Exp<Body>& body) { return cast<int8_t>(body.mass); }, bodies);
  check(std::get<1>(sort_by_key(masses, bodies)), {{3, 4, 10}, {5, 6, 20}, {1, 2, 30}});
}

TEST_CASE("a sort takes a length that the program computes, and feeds later work") {
  const auto large = filter([](const Exp<int>& x) { return x > 1; }, Vector<int>{9, 1, 4, 9, 2});
  check(std::get<0>(run_lengths(sort(-large))), {-9, -4, -2});
}

TEST_CASE("each row is sorted by itself, along any axis") {
  const Matrix<int> m{{3, 1, 2}, {0, 5, 0}};
  check(sort(m), {{1, 2, 3}, {0, 0, 5}});
  check(sort<0>(m), {{0, 1, 0}, {3, 5, 2}});
  check(argsort<0>(m), {{1, 0, 1}, {0, 1, 0}});
  check(std::get<1>(sort_by_key(m, -use(m))), {{-1, -2, -3}, {0, 0, -5}});
  check(sort(Matrix<int>({2, 0}, {})), Matrix<int>({2, 0}, {}));
  check_fails<ShapeError>(std::get<0>(sort_by_key<0>(m, transpose(m))), {"(2, 3)", "(3, 2)"});
  for (const int64_t length : {1, 7, 9, 64, 129, 257, 1024, 1025, 4096, 4097, 5200}) {
    CAPTURE(length);
    const std::array<int64_t, 2> extents{length < 2000 ? 11 : 3, length};
    check_against_interpreter(argsort(tabulate<float>(extents, [](int64_t k) {
      return k % 50 == 0 ? not_a_number<float>
                         : static_cast<int8_t>(noise(k)) * (k % 2 == 0 ? 0.25F : -0.25F);
    })));
    check_against_interpreter(sort(tabulate<int64_t>(extents, noise) / 3));
  }
}

TEST_CASE("long rows are sorted however their keys cluster") {
  const int64_t length = capped(600'000) / 2;
  const auto clustered = [&](int64_t k) {
    if (k % 1000 == 0) return noise(k);
    return k < length ? noise(k) % 3 << 20 | (noise(~k) % 70'000) * (noise(k) % 3) : 7;
  };
  check_against_interpreter(
      argsort(tabulate<uint64_t>(std::array<int64_t, 2>{2, length}, clustered)));
  check_against_interpreter(
      sort(tabulate<float>(2 * length, [](int64_t k) { return static_cast<int>(noise(k)); })));
}

TEST_CASE("sort_seg sorts each segment, whether or not their lengths are alike") {
  constexpr float nan = not_a_number<float>;
  const Vector<float> v{3, nan, 1, 0.0F, -0.0F, -1, 2, 9};
  check(sort_seg(v, Vector<int>{3, 0, 4}), {1, 3, nan, -1, 0.0F, -0.0F, 2});
  check(sort_seg(v, Vector<uint8_t>{0, 0, 0, 6, 0, 0, 1, 0}), {-1, 0.0F, -0.0F, 1, 3, nan, 2});
  check(sort_seg(v, Vector<int>{}), {});
  check_fails<ShapeError>(sort_seg(v, Vector<int>{2, -1}), {"sort_seg", "negative length -1"});
  check_fails<ShapeError>(sort_seg(v, Vector<int>{8, 1}), {"add up to 9"});
}

TEST_CASE("unique counts each value, with all NaNs as one and both zeros as one") {
  constexpr double nan = not_a_number<double>;
  const auto [values, counts] = unique(Vector<double>{2, nan, 0.0, 2, -nan, -0.0, -1, 2});
  check(values, {-1, 0, 2, nan});
  check(counts, {1, 2, 3, 2});
  check(std::get<1>(unique(Vector<int>{})), {});
}

TEST_CASE("a sort reports unequal lengths, and a failure in its keys") {
  check_fails<ShapeError>(std::get<0>(sort_by_key(Vector<int>{2, 1}, Vector<int>{7})),
                          {"sort_by_key", "(2)", "(1)"});
  check_fails<ArithmeticError>(sort(6 / use(Vector<int>{2, 0})), {"by zero"});
}

} // namespace
} // namespace weft::test
