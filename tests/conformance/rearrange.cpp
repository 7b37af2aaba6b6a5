// Operations in which each element of the result reads one element of the source.
#include "tests/support/test.hpp"

namespace weft::test {
namespace {

int value_at(int64_t position) { return static_cast<int>(noise(position)); }

TEST_CASE("gather has the shape of its indices") {
  const Vector<int> values{3, 1, 4, 2};
  check(gather(Matrix<int>{{3, 3}, {0, 2}}, values), {{2, 2}, {3, 4}});
  check(gather(Scalar<int>{2}, values), 4);
  check(gather(Vector<int>{}, Vector<int>{}), {});
}

TEST_CASE_TEMPLATE("indices may have any integer type", I, int8_t, uint8_t, uint16_t, uint32_t,
                   uint64_t) {
  constexpr auto last = static_cast<I>(std::min<uint64_t>(highest<I>, 999));
  const auto values = tabulate<int>(1000, value_at);
  check(gather(Vector<I>{last, 0}, values), {value_at(last), value_at(0)});
  check(scatter(Vector<I>{last}, values, 7)(last), 7);
}

TEST_CASE("gather is right at every size") {
  constexpr int64_t table_size = 1000;
  const auto place = [](int64_t k) { return static_cast<int64_t>(noise(-k) % table_size); };
  const auto table = tabulate<int>(table_size, value_at);
  for (const int64_t size : boundary_sizes()) {
    check(gather(tabulate<int>(size, place), table),
          tabulate<int>(size, [&](int64_t k) { return value_at(place(k)); }));
  }
}

TEST_CASE("backpermute reads where its function points") {
  const auto matrix = use(Matrix<int>{{3, 1, 4}, {2, 7, 5}});
  check(backpermute(shape(2), [](Index i) { return ix(i, i + 1); }, matrix), {1, 5});
  check(backpermute(
            shape(2, 2), [](Index i, Index j) { return i + j; }, Vector<int>{7, 8, 9}),
        {{7, 8}, {8, 9}});
  check(backpermute(shape(2), [](Index) { return ix(); }, unit(6)), {6, 6});
  check(backpermute(
            shape(2), [](Index i) { return cond(i == 0, ix(1, 1), ix(0, 2)); }, matrix),
        {7, 4});
}

TEST_CASE("backpermute reverses, strides and repeats at every size") {
  for (const int64_t size : boundary_sizes(70'000)) {
    const auto xs = use(tabulate<int>(size, value_at));
    check(backpermute(
              shape(xs), [&](Index i) { return xs.size() - 1 - i; }, xs),
          tabulate<int>(size, [&](int64_t k) { return value_at(size - 1 - k); }));
    check(backpermute(
              shape(size / 2), [](Index i) { return 2 * i + 1; }, xs),
          tabulate<int>(size / 2, [](int64_t k) { return value_at(2 * k + 1); }));
    check(backpermute(
              shape(xs), [](Index i) { return i / 3; }, xs),
          tabulate<int>(size, [](int64_t k) { return value_at(k / 3); }));
  }
}

TEST_CASE("index arithmetic is done in 64 bits") {
  constexpr int64_t far = int64_t{1} << 33;
  const auto wrapped = [&](Index i) { return (i * far + i) % 5; };
  check(backpermute(shape(3), wrapped, Vector<int>{10, 11, 12, 13, 14}), {10, 13, 11});
}

TEST_CASE("reshape and flatten keep the row-major order") {
  const Matrix<int> matrix{{1, 2, 3}, {4, 5, 6}};
  check(flatten(matrix), {1, 2, 3, 4, 5, 6});
  check(flatten(unit(7)), {7});
  check(reshape(shape(3, 2), matrix), {{1, 2}, {3, 4}, {5, 6}});
  check(reshape(shape(3, 1, 2), matrix), {{{1, 2}}, {{3, 4}}, {{5, 6}}});
  check(reshape(shape(), Vector<int>{7}), 7);
  check(flatten(reshape(shape(0, 9), Vector<int>{})), {});
}

TEST_CASE("transpose swaps the last two axes, or the named ones") {
  const Array<int, 3> cube{{{1, 2, 3}, {4, 5, 6}}};
  check(transpose(cube), {{{1, 4}, {2, 5}, {3, 6}}});
  check(transpose<0, 2>(cube), {{{1}, {4}}, {{2}, {5}}, {{3}, {6}}});
  check(transpose<1, 1>(cube), cube);
}

TEST_CASE("transposing and reshaping compose, whatever the length of the rows") {
  for (const auto& extents : matrix_shapes()) {
    const int64_t height = extents[0];
    const int64_t width = extents[1];
    const auto matrix = use(tabulate<int>(extents, value_at));
    const auto transposed = [&](int64_t k) { return value_at(k % height * width + k / height); };
    check(transpose(matrix), tabulate<int>(std::array{width, height}, transposed));
    check(flatten(transpose(matrix)), tabulate<int>(width * height, transposed));
    check(reshape(shape(height, width), transpose(matrix)), tabulate<int>(extents, transposed));
  }
}

TEST_CASE("rearranging works at ranks 3 and 8") {
  const auto flat = use(tabulate<int>(720, value_at));
  check_against_interpreter(transpose<0, 1>(reshape(shape(5, 16, 9), flat)));
  const auto rank_8 = reshape(shape(2, 3, 1, 5, 2, 2, 3, 2), flat);
  check_against_interpreter(flatten(transpose<1, 7>(rank_8)));
  check(flatten(transpose<0, 6>(compute(transpose<0, 6>(rank_8)))), tabulate<int>(720, value_at));
}

} // namespace
} // namespace weft::test
