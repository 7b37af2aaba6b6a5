// Repeating, cutting, joining and reversing arrays.
#include "tests/support/test.hpp"

namespace weft::test {
namespace {

int value_at(int64_t position) { return static_cast<int>(noise(position)); }
Acc<Vector<int>> v() { return Vector<int>{3, 1, 4, 2}; }
Acc<Matrix<int>> m() { return Matrix<int>{{3, 1, 4}, {2, 7, 5}}; }

TEST_CASE("replicate adds an axis for each count") {
  check(replicate(v(), 2, all), {{3, 1, 4, 2}, {3, 1, 4, 2}});
  check(replicate(v(), all, Index(2)), {{3, 3}, {1, 1}, {4, 4}, {2, 2}});
  check(replicate(m(), all, 2, all), {{{3, 1, 4}, {3, 1, 4}}, {{2, 7, 5}, {2, 7, 5}}});
  check(replicate(unit(7), 3), {7, 7, 7});
  check(replicate(v(), 0, all), Matrix<int>({0, 4}, {}));
  check_fails<ShapeError>(replicate(v(), -1, all), {"replicate", "(-1, 4)"});
}

TEST_CASE("slice keeps, fixes or cuts each axis") {
  check(slice(m(), 1, all), {2, 7, 5});
  check(slice(m(), all, 2), {4, 5});
  check(slice(m(), 1, 1), 7);
  check(slice(m(), all, range(0, 3, 2)), {{3, 4}, {2, 5}});
  check(slice(m(), Index(0), range(1, m().extent(1))), {1, 4});
}

TEST_CASE("a range may run backwards, stride past its end or be empty") {
  check(slice(v(), range(3, -1, -1)), {2, 4, 1, 3});
  check(slice(v(), range(3, 0, -2)), {2, 1});
  check(slice(v(), range(0, 5, 3)), {3, 2});
  check(slice(v(), range(4, 4)), {});
  check(slice(v(), range(3, 1)), {});
  check(slice(v(), range(1, highest<int64_t>, highest<int64_t>)), {1});
}

TEST_CASE("a slice outside its array is a ShapeError") {
  check_fails<ShapeError>(slice(m(), 2, all), {"slice", "position 2", "extent 2"});
  check_fails<ShapeError>(slice(m(), 0, -1), {"position -1", "extent 3"});
  check_fails<ShapeError>(slice(Matrix<int>({2, 0}, {}), 5, all), {"position 5"});
  check_fails<ShapeError>(slice(v(), range(1, 5)), {"range(1, 5, 1)", "extent 4"});
  check_fails<ShapeError>(slice(v(), range(-1, 2)), {"range(-1, 2, 1)"});
  check_fails<ShapeError>(slice(v(), range(0, 2, 0)), {"step"});
  check_fails<ShapeError>(slice(v(), range(2, lowest<int64_t>, -1)), {"outside"});
}

TEST_CASE("slice and replicate name the caller's line") {
  const std::string slice_line = next_line();
  check_fails<ShapeError>(slice(m(), all, 3), {slice_line});
  const std::string range_line = next_line();
  check_fails<ShapeError>(slice(v(), range(1, 5)), {range_line});
  const std::string replicate_line = next_line();
  check_fails<ShapeError>(replicate(v(), all, -1), {replicate_line});
}

TEST_CASE("slice and replicate work at ranks 0 and 8") {
  check(slice(replicate(unit(7))), 7);
  check(slice(replicate(v(), 1, 2, 1, 2, 1, 2, 1, all), 0, 1, 0, 1, 0, 1, 0, range(1, 3)), {1, 4});
}

TEST_CASE("a scalar function can reduce a slice that depends on its index") {
  const auto matrix = use(Matrix<int>{{1, 2}, {3, 4}});
  const auto row_sum = [&](Index i) { return the(sum(slice(matrix, i, all))); };
  check(generate(shape(2), row_sum), {3, 7});
  check(generate(shape(3), [&](Index i) { return cond(i < 2, row_sum(i), 0); }), {3, 7, 0});
  check_fails<ShapeError>(generate(shape(3), row_sum), {"position 2"});

  const auto values = v();
  const auto pair_sum = [&](Index i) { return the(sum(slice(values, range(i, i + 2)))); };
  check(generate(shape(3), pair_sum), {4, 5, 6});
  check_fails<ShapeError>(generate(shape(4), pair_sum), {"range(3, 5, 1)"});
  check(generate(shape(6), [&](Index i) { return the(sum(take(i, values))); }),
        {0, 3, 4, 8, 10, 10});
}

TEST_CASE("take and its family clamp their counts") {
  check(take(2, v()), {3, 1});
  check(take(9, v()), {3, 1, 4, 2});
  check(take(-1, v()), {});
  check(drop(3, v()), {2});
  check(drop(highest<int64_t>, v()), {});
  check(drop(lowest<int64_t>, v()), {3, 1, 4, 2});
  check(slit(1, 2, v()), {1, 4});
  check(slit(3, 9, v()), {2});
  check(init(v()), {3, 1, 4});
  check(tail(v()), {1, 4, 2});
  check(init(Vector<int>{}), {});
  check(tail(Vector<int>{}), {});
}

TEST_CASE("views work along any axis") {
  check(take(2, m()), {{3, 1}, {2, 7}});
  check(take<0>(1, m()), {{3, 1, 4}});
  check(drop<0>(1, m()), {{2, 7, 5}});
  check(slit<0>(1, 1, m()), {{2, 7, 5}});
  check(init<0>(tail(m())), {{1, 4}});
  check(reverse(m()), {{4, 1, 3}, {5, 7, 2}});
  check(reverse<0>(m()), {{2, 7, 5}, {3, 1, 4}});
  check(concat(m(), take(1, m())), {{3, 1, 4, 3}, {2, 7, 5, 2}});
  check(concat<0>(tail<0>(m()), m()), {{2, 7, 5}, {3, 1, 4}, {2, 7, 5}});
}

TEST_CASE("concat joins any number of arrays, empty ones included") {
  const Vector<int> nothing;
  check(concat(v()), {3, 1, 4, 2});
  check(concat(nothing, v(), nothing, Vector<int>{9}, nothing), {3, 1, 4, 2, 9});
  check(concat(nothing, nothing), {});
}

TEST_CASE("concat refuses shapes that do not fit together") {
  const std::string place = next_line();
  const auto ragged = concat(m(), tail<0>(m()));
  check_fails<ShapeError>(ragged, {"concat", "(2, 3)", "(1, 3)", place});
  const std::string place_of_three = next_line();
  const auto three = concat(m(), m(), tail<0>(m()));
  check_fails<ShapeError>(three, {"concat", "(2, 3)", "(1, 3)", place_of_three});
  const auto huge = fill(shape(0, highest<int64_t>), 1);
  check_fails<ShapeError>(take(1, concat(huge, huge, huge)), {"overflows"});
}

TEST_CASE("views are right at every size") {
  for (const int64_t size : boundary_sizes(5'000)) {
    const auto xs = use(tabulate<int>(size, value_at));
    const int64_t cut = size / 3;
    check(reverse(xs), tabulate<int>(size, [&](int64_t k) { return value_at(size - 1 - k); }));
    check(concat(drop(cut, xs), take(cut, xs)),
          tabulate<int>(size, [&](int64_t k) { return value_at((k + cut) % size); }));
    check(slice(xs, range(1, size, 2)),
          tabulate<int>(size / 2, [](int64_t k) { return value_at(2 * k + 1); }));
    check(replicate(xs, all, 3),
          tabulate<int>(std::array{size, int64_t{3}}, [](int64_t k) { return value_at(k / 3); }));
  }
}

TEST_CASE("a chain of views is one kernel") {
  const auto chain = reverse(concat(tail(v()), slice(replicate(v(), 2, all), 1, range(0, 2))));
  check(chain, {1, 3, 2, 4, 1});
  on_each_backend([&](const Backend& backend) {
    if (is_compiled(backend)) CHECK(explain(backend, chain).kernel_count() == 1);
  });
}

TEST_CASE("roll moves elements on by any integer") {
  const Vector<int> v{3, 1, 4, 2};
  check(roll(1, v), {2, 3, 1, 4});
  check(roll(-5, v), {1, 4, 2, 3});
  check(roll(lowest<int64_t>, v), v);
  check(roll(highest<uint64_t>, v), {1, 4, 2, 3});
  check(roll<0>(Index(3), Matrix<int>{{1, 2}, {3, 4}}), {{3, 4}, {1, 2}});
  check(roll(1, Vector<int>{}), {});
}

TEST_CASE("pad fills as a stencil's edge says") {
  const Vector<int> v{3, 1, 4, 2};
  check(pad(1, 2, boundary::wrap, v), {2, 3, 1, 4, 2, 3, 1});
  check(pad(2, 1, boundary::clamp, v), {3, 3, 3, 1, 4, 2, 2});
  check(pad(5, 4, boundary::mirror, take(3, v)), {1, 3, 1, 4, 1, 3, 1, 4, 1, 3, 1, 4});
  check(pad(1, 1, boundary::mirror, take(1, v)), {3, 3, 3});
  const auto position = boundary::function([](Index i, Index j) { return cast<int>(10 * i + j); });
  check(pad<0>(1, 1, position, Matrix<int>{{7, 7}}), {{-10, -9}, {7, 7}, {10, 11}});
  check(pad(1, 0, boundary::constant(9), Vector<int>{}), {9});
  check(pad(0, 0, boundary::wrap, Vector<int>{}), {});
  check_fails<ShapeError>(pad(-1, 1, boundary::wrap, v), {"pad", "negative"});
  check_fails<ShapeError>(pad(0, 1, boundary::clamp, Vector<int>{}), {"pad", "no element"});
}

TEST_CASE("stack joins arrays of one shape along a new first axis") {
  const auto v = use(Vector<int>{3, 1});
  check(stack(v, -v, v), {{3, 1}, {-3, -1}, {3, 1}});
  check(stack(sum(v), unit(0)), {4, 0});
  check(stack(v), {{3, 1}});
  check_fails<ShapeError>(stack(v, take(1, v)), {"stack", "(2) and (1)"});
}

TEST_CASE("gather picks along the first axis of any array") {
  const Matrix<int> m{{3, 1}, {4, 2}};
  check(gather(Vector<uint8_t>{1, 1, 0}, m), {{4, 2}, {4, 2}, {3, 1}});
  check(gather(unit(1), m), {4, 2});
  check_fails<IndexError>(gather(Vector<int>{2}, m), {"gather", "shape (2, 2)"});
}

TEST_CASE("a stencil's edge may have a rule for each axis") {
  const auto corner = [](auto w) { return w(-1, -1); };
  check(stencil(corner, boundary::each(boundary::clamp, boundary::wrap),
                Matrix<int>{{1, 2, 3}, {4, 5, 6}}),
        {{3, 1, 2}, {3, 1, 2}});
}

} // namespace
} // namespace weft::test
