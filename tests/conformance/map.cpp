// Making arrays, mapping over them, and the operators on whole arrays.
#include "tests/support/test.hpp"

namespace weft::test {
namespace {

uint32_t word(int64_t position) { return static_cast<uint32_t>(noise(position)); }

TEST_CASE("use, unit, fill, iota and generate make arrays") {
  check(use(Matrix<int>{{1, 2}, {3, 4}}), {{1, 2}, {3, 4}});
  check(unit(2.5), 2.5);
  check(fill(shape(2, 1), true), {{true}, {true}});
  check(fill(shape(), 3), 3);
  check(iota(shape(2, 3)), {{0, 1, 2}, {3, 4, 5}});
  check(iota<float>(shape(3), 1, -0.5), {1, 0.5, 0});
  check(iota<uint8_t>(shape(3), 254), {254, 255, 0});
  check(generate(shape(), [] { return 4; }), 4);
  check(generate(shape(2, 2), [](Index i, Index j) { return 10 * i + j; }), {{0, 1}, {10, 11}});
}

TEST_CASE("making and mapping are right at every size") {
  for (const int64_t size : boundary_sizes()) {
    const auto xs = tabulate<uint32_t>(size, word);
    const auto mix = [](const Index& i, const Exp<uint32_t>& x, const Exp<uint32_t>& y) {
      return x * y + cast<uint32_t>(i);
    };
    check(izip_with(mix, xs, iota<uint32_t>(shape(size + 1), 5, 3)),
          tabulate<uint32_t>(size, [](int64_t k) { return word(k) * (5 + 3 * k) + k; }));
  }
}

TEST_CASE_TEMPLATE("elements of every width are read and written at every size", T, bool, uint8_t,
                   int16_t, float, double) {
  const auto is_chosen = [](int64_t k) { return noise(k) % 3 == 0; };
  for (const int64_t size : boundary_sizes(70'000)) {
    check(fill(shape(size), T(1)), tabulate<T>(size, [](int64_t) { return 1; }));
    check(map([](const Exp<T>& x) { return cast<T>(x == 0); }, tabulate<T>(size, is_chosen)),
          tabulate<T>(size, std::not_fn(is_chosen)));
  }
}

TEST_CASE("imap passes each element's index, whatever the length of the rows") {
  for (const auto& extents : matrix_shapes()) {
    const auto label = [](Index i, Index j, Index x) { return x + 1'000'000 * i + j; };
    const auto expected = [&](int64_t k) {
      return word(k) + 1'000'000 * (k / extents[1]) + k % extents[1];
    };
    check(imap(label, tabulate<int64_t>(extents, word)), tabulate<int64_t>(extents, expected));
  }
}

TEST_CASE("index functions take any rank up to 8") {
  const auto digits = [](const auto&... index) {
    Index number;
    ((number = 10 * number + index), ...);
    return number;
  };
  check(generate(shape(2, 1, 3), digits), {{{0, 1, 2}}, {{100, 101, 102}}});
  const auto rank_8 = generate(shape(2, 3, 1, 2, 3, 2, 1, 4), digits);
  check(rank_8(1, 2, 0, 1, 0, 1, 0, 3), 12'010'103);
  check_against_interpreter(rank_8 + iota(shape(rank_8)));
}

TEST_CASE("an empty array may have huge extents") {
  constexpr int64_t huge = int64_t{1} << 60;
  check(fill(shape(huge, 0), 1) + 1, Matrix<int>({huge, 0}, std::vector<int>()));
  check(fill(shape(0, huge), 1) + 1, Matrix<int>({0, huge}, std::vector<int>()));
}

TEST_CASE("zipping takes the per-axis minimum") {
  const Matrix<int> wide{{1, 2, 3}, {4, 5, 6}};
  const Matrix<int> tall{{10, 20}, {30, 40}, {50, 60}};
  check(zip_with(std::plus{}, wide, tall), {{11, 22}, {34, 45}});
  check(zip_with([](auto a, auto b, auto c) { return a * b + c; }, wide, tall, Matrix<int>{{1, 2}}),
        {{11, 42}});
  check(izip_with([](Index i, Index j, auto a, auto b) { return i * a + j * b; }, wide, tall),
        {{0, 20}, {4, 45}});
  check(zip(Vector<int>{1, 2}, Vector<float>{}), {});
}

TEST_CASE("any number of arrays can be zipped") {
  const Vector<int> v{1, 2};
  const auto total = [](auto... each) { return (each + ...); };
  check(zip_with(total, v), {1, 2});
  check(zip_with(total, v, v, v, v, v, v, v, v), {8, 16});
  check(zip_with(total, v, v, v, v, v, v, v, v, v), {9, 18});
  check(izip_with(total, v, v, v, v, v, v, v, v, v), {9, 19});
  check(std::get<8>(unzip(zip(v, v, v, v, v, v, v, v, -v))), {-1, -2});
}

TEST_CASE("zipped matrices keep their own row lengths") {
  for (const auto& [height, width] : matrix_shapes()) {
    const auto wider = tabulate<uint32_t>(std::array{height, width + 3}, word);
    const auto taller = tabulate<uint32_t>(std::array{height + 1, width}, word);
    const auto expected = [width = width](int64_t k) { return word(k + k / width * 3) - word(k); };
    check(zip_with(std::minus{}, wider, taller),
          tabulate<uint32_t>(std::array{height, width}, expected));
  }
}

TEST_CASE("operators and functions work element by element") {
  auto a = use(Vector<int>{1, 4, 9});
  const auto b = use(Vector<int>{3, 4, 5});
  check(2 * a - b, {-1, 4, 13});
  check(-a % b, {-1, 0, -4});
  check(a < b, {true, false, false});
  check(sqrt(a), {1, 2, 3});
  check(cast<float>(a) / 2, {0.5, 2, 4.5});
  check(where(a < b, a, 0), {1, 0, 0});
  check(where(Exp<bool>(false), a, b), {3, 4, 5});
  a += b;
  a <<= 1;
  check(a, {8, 16, 28});
}

TEST_CASE("a scalar or a lower rank is repeated along the leading axes") {
  const auto matrix = use(Matrix<int>{{1, 2, 3}, {4, 5, 6}});
  const auto row = use(Vector<int>{10, 20, 30});
  check(matrix + row, {{11, 22, 33}, {14, 25, 36}});
  check(row - matrix, {{9, 18, 27}, {6, 15, 24}});
  check(matrix * unit(2), {{2, 4, 6}, {8, 10, 12}});
  check(row - the(minimum(row)), {0, 10, 20});
  check(fill(shape(2, 1, 3), 1) + row, {{{11, 21, 31}}, {{11, 21, 31}}});
  for (const auto& extents : matrix_shapes()) {
    check(use(tabulate<uint32_t>(extents, word)) ^ use(tabulate<uint32_t>(extents[1], word)),
          tabulate<uint32_t>(extents, [&](int64_t k) { return word(k) ^ word(k % extents[1]); }));
  }
}

TEST_CASE("extents are scalar computations") {
  const auto matrix = use(Matrix<int>{{1, 2, 3}, {4, 5, 6}});
  const auto [height, width] = shape(matrix);
  check(fill(shape(width, height - 1), matrix.size()), {{6}, {6}, {6}});
  check(shape(matrix)[1] * 10 + matrix.extent(0), 32);
  check(matrix(ix(1, Exp<uint8_t>(2))), 6);
  check(iota(shape(Exp<uint8_t>(2))), {0, 1});
}

TEST_CASE("an extent may depend on an array's elements") {
  const auto lengths = use(Vector<int>{1, 2, 0});
  const auto counted = iota<int>(shape(the(sum(lengths))));
  check(counted, {0, 1, 2});
  check(fill(shape(lengths(1), the(maximum(counted))), 7), {{7, 7}, {7, 7}});
  check(fill(shape(lengths(2)), 7), {});
}

TEST_CASE("compute changes no value") {
  check(compute(iota<int>(shape(2, 2)) * 3) + 1, {{1, 4}, {7, 10}});
  check(compute(unit(5)), 5);
  check(compute(fill(shape(0), 1)), {});
}

TEST_CASE("a function is traced during the call, with what it captures then") {
  int offset = 1;
  const auto shifted = map([&](const Exp<int>& x) { return x + offset; }, Vector<int>{1, 2});
  offset = 100;
  check(shifted, {2, 3});
}

} // namespace
} // namespace weft::test
