// Scans of whole rows.
#include "tests/support/ordered.hpp"
#include "tests/support/test.hpp"

namespace weft::test {
namespace {

template <int Axis, std::size_t R>
void check_every_scan(const std::array<int64_t, R>& extents) {
  const auto maps = tabulate<uint32_t>(extents, map_at);
  const auto expected = [&](const RowFunction& f) { return on_host::along(Axis, maps, f); };
  const auto in_a_line = [&](const RowFunction& f) {
    return Vector<uint32_t>(expected(f).to_vector());
  };
  INFO("along axis ", Axis, " of length ", extents[Axis], ", with ", maps.size(), " in all");
  check(scanl<Axis>(compose, seed_map, maps), expected(on_host::scanl));
  check(scanr<Axis>(compose, seed_map, maps), expected(on_host::scanr));
  check(scanl1<Axis>(compose, maps), expected(on_host::scanl1));
  check(scanr1<Axis>(compose, maps), expected(on_host::scanr1));
  check(prescanl<Axis>(compose, seed_map, maps), expected(on_host::prescanl));
  check(prescanr<Axis>(compose, seed_map, maps), expected(on_host::prescanr));
  check(postscanl<Axis>(compose, seed_map, maps), expected(on_host::postscanl));
  check(postscanr<Axis>(compose, seed_map, maps), expected(on_host::postscanr));
  const auto [before, left_totals] = scanl_split<Axis>(compose, seed_map, maps);
  check(before, expected(on_host::prescanl));
  check(flatten(left_totals), in_a_line(on_host::total_from_left));
  const auto [after, right_totals] = scanr_split<Axis>(compose, seed_map, maps);
  check(after, expected(on_host::prescanr));
  check(flatten(right_totals), in_a_line(on_host::total_from_right));
}

TEST_CASE("each scan gives its value") {
  const Vector<int> v{3, 1, 4, 2};
  check(scanl(std::plus{}, 10, v), {10, 13, 14, 18, 20});
  check(scanr(std::plus{}, 10, v), {20, 17, 16, 12, 10});
  check(scanl1(std::plus{}, v), {3, 4, 8, 10});
  check(scanr1(std::plus{}, v), {10, 7, 6, 2});
  check(prescanl(std::plus{}, 10, v), {10, 13, 14, 18});
  check(postscanl(std::plus{}, 10, v), {13, 14, 18, 20});
  check(prescanr(std::plus{}, 10, v), {17, 16, 12, 10});
  check(postscanr(std::plus{}, 10, v), {20, 17, 16, 12});
  const auto [before, totals] = scanl_split(std::plus{}, 10, Matrix<int>{{3, 1, 4}, {2, 7, 5}});
  check(before, {{10, 13, 14}, {10, 12, 19}});
  check(totals, {18, 24});
}

TEST_CASE("every scan keeps its operands in order at every size") {
  for (const int64_t size : boundary_sizes(5000)) check_every_scan<0>(std::array{size});
  check_every_scan<0>(std::array{capped(65'537)});
}

TEST_CASE("every scan keeps its operands in order along every axis") {
  for (const auto& extents : matrix_shapes()) {
    if (extents[0] * extents[1] > 13'000) continue;
    check_every_scan<0>(extents);
    check_every_scan<1>(extents);
  }
  check_every_scan<1>(std::array<int64_t, 3>{3, 17, 9});
}

TEST_CASE("scans work on many short rows, on a few long ones, and at rank 8") {
  const int64_t many = capped(140'002) / 2;
  for (const std::array<int64_t, 2> extents : {std::array<int64_t, 2>{2, many}, {many, 2}}) {
    const auto maps = tabulate<uint32_t>(extents, map_at);
    check(scanl1(compose, maps), on_host::along(1, maps, on_host::scanl1));
    check(scanr<0>(compose, seed_map, maps), on_host::along(0, maps, on_host::scanr));
  }
  const auto maps = tabulate<uint32_t>(std::array<int64_t, 8>{2, 3, 1, 4, 2, 2, 3, 3}, map_at);
  check(scanr<3>(compose, seed_map, maps), on_host::along(3, maps, on_host::scanr));
}

TEST_CASE("a running sum counts each element once at every size") {
  for (const int64_t size : boundary_sizes()) {
    CAPTURE(size);
    check(scanl1(std::plus{}, fill(shape(size), 1)),
          tabulate<int>(size, [](int64_t k) { return k + 1; }));
  }
}

TEST_CASE("a scan only ever joins neighbouring stretches") {
  using Stretch = std::tuple<int, int>;
  const auto join = [](const Exp<Stretch>& left, const Exp<Stretch>& right) {
    const auto [a, b] = left;
    const auto [c, d] = right;
    return cond(a >= 0 && b + 1 == c, Exp<Stretch>{a, d}, Stretch{-1, -1});
  };
  for (const int64_t size : {64, 65, 600}) {
    const auto points = iota<int>(shape(size), 1);
    check(scanl(join, Stretch{0, 0}, zip(points, points)),
          tabulate<Stretch>(size + 1, [](int64_t k) { return Stretch{0, k}; }));
  }
}

TEST_CASE("a long scan is right on every run") {
  on_each_backend([](const Backend& backend) {
    const bool is_fast = is_compiled(backend) && capped(1 << 24) == 1 << 24;
    const auto extents = shape(is_fast ? 1 << 24 : 1000);
    const auto mistakes = sum(scanl1(std::plus{}, fill(extents, 1)) != iota<int>(extents, 1));
    const int repetitions = is_fast ? 100 : 10;
    for (int repetition = 0; repetition != repetitions; ++repetition)
      CHECK(run(backend, mistakes)() == 0);
  });
}

TEST_CASE("a scan's function never sees padding") {
  const auto table = use(Vector<int>{0, 1, 2});
  const auto look_up = [&](const Exp<int>& x, const Exp<int>& y) { return table(max(x, y)); };
  check(scanl1(look_up, Vector<int>{1, 0, 2, 1, 0}), {1, 1, 2, 2, 2});
  const auto divides = [](const Exp<int>& x, const Exp<int>& y) { return x / x * (y / y); };
  for (const int64_t size : boundary_sizes(1025)) {
    check(prescanr(divides, 1, fill(shape(size), 1)),
          tabulate<int>(size, [](int64_t) { return 1; }));
  }
}

TEST_CASE("a scan's function never sees elements of two rows") {
  const auto one = use(Vector<int>{0});
  const auto of_equals = [&](const Exp<int>& x, const Exp<int>& y) { return x + one(x - y); };
  const auto rows = tabulate<int>(std::array<int64_t, 2>{27, 37}, [](int64_t k) { return k / 37; });
  check(scanl1(of_equals, rows), rows);
}

template <std::size_t... K>
void check_scan_of_fields(std::index_sequence<K...> /*fields*/) {
  using Fields = std::tuple<decltype(static_cast<int>(K))...>;
  const auto add = [](const Exp<Fields>& a, const Exp<Fields>& b) {
    return std::tuple{(get<K>(a) + get<K>(b))...};
  };
  const auto multiples = [](int64_t k) { return Fields{k * (int64_t{K} + 1)...}; };
  for (const int64_t size : {int64_t{3}, capped(5000)}) {
    check(scanl1(add, tabulate<Fields>(size, [&](int64_t k) { return multiples(k + 1); })),
          tabulate<Fields>(size, [&](int64_t k) { return multiples((k + 1) * (k + 2) / 2); }));
  }
}

TEST_CASE("a scan takes tuples of many fields") {
  check_scan_of_fields(std::make_index_sequence<6>{});
  check_scan_of_fields(std::make_index_sequence<16>{});
}

TEST_CASE("a scan takes narrow and floating elements") {
  check(scanl1(std::logical_or{}, Vector<bool>{false, true, false}), {false, true, true});
  check(scanl1(std::plus{}, Vector<uint8_t>{200, 100, 1}), {200, 44, 45});
  check(scanl1(std::plus{}, Vector<float>{-0.0F, -0.0F, 1.5F}), {-0.0F, -0.0F, 1.5F});
  check(scanr1(op::max, Vector<double>{1, not_a_number<double>, 3, 2}),
        {not_a_number<double>, not_a_number<double>, 3, 2});
}

TEST_CASE("scans feed each other and the work after them") {
  const auto v = use(Vector<int>{3, 1, 4, 2});
  check(scanr1(std::plus{}, scanl1(op::max, v)) - v, {11, 10, 4, 2});
  check(scanl(std::plus{}, the(sum(v)), iota<int>(shape(v(0)))), {10, 10, 11, 13});
}

TEST_CASE("a failure inside a scan is reported") {
  const auto v = use(Vector<int>{3, 1, 0, 2});
  check_fails<ArithmeticError>(scanl1(std::plus{}, 12 / v), {"by zero"});
  check_fails<IndexError>(scanl1([&](const Exp<int>& x, const Exp<int>&) { return v(x + 9); }, v),
                          {"scanl1", "outside"});
  check_fails<ShapeError>(scanl(std::plus{}, 0, fill(shape(-1), 1)), {"negative"});
}

TEST_CASE("a scan may depend on a scalar function's parameter") {
  const auto nested = [](const Index& i) { return scanl(std::plus{}, i, iota(shape(3)))(2); };
  check(generate(shape(2), nested), {1, 2});
}

} // namespace
} // namespace weft::test
