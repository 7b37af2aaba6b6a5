// Kernels whose order of work follows what they read: tiles, and several passes over each row.
#include "tests/support/ordered.hpp"
#include "tests/support/test.hpp"

namespace weft::test {
namespace {

template <class T, std::size_t R>
Acc<Array<T, R>> noisy(const std::array<int64_t, R>& extents) {
  return tabulate<T>(extents, [](int64_t position) { return noise(position) % 100; });
}

template <class A>
void check_launches(int count, const Acc<A>& program, Location where = Location::current()) {
  check_against_interpreter(program, where);
  on_each_backend(
      [&](const Backend& backend) {
        if (!is_compiled(backend)) return;
        INFO("called from line ", where.line(), ", with the plan\n", explain(backend, program));
        CHECK(cost_of(backend, [&] { run(backend, program); }).kernels_launched == count);
      },
      where);
}

/// Each row's total, beside each of its elements.
template <class T, int R>
auto along_rows(const Acc<Array<T, R - 1>>& totals, const Acc<Array<T, R>>& model) {
  if constexpr (R == 2) return replicate(totals, all, model.extent(1));
  if constexpr (R == 3) return replicate(totals, all, all, model.extent(2));
}

/// A softmax's three passes, in exact arithmetic.
template <int R>
Acc<Array<int, R>> shares(const Acc<Array<int, R>>& x) {
  const auto costly = [](const Exp<int>& d) {
    return cast<int>(cbrt(cast<double>(d * 0 + 8)) + 0.5) - d;
  };
  const auto weights = map(costly, x - along_rows<int, R>(maximum(x), x));
  return weights * 1000 / along_rows<int, R>(sum(weights), x);
}

TEST_CASE_TEMPLATE("a transpose is right for whole tiles, parts of them and thin arrays", T,
                   uint8_t, double) {
  for (const auto& extents : std::vector<std::array<int64_t, 2>>{
           {64, 128}, {16, 16}, {131, 77}, {300, 17}, {2, 500}, {0, 40}})
    check_against_interpreter(transpose(noisy<T>(extents)));
}

TEST_CASE("any axis may be swapped with the last, in one kernel with other work") {
  const auto cube = noisy<int>(std::array<int64_t, 3>{20, 3, 70});
  check_launches(1, transpose<0, 2>(cube) + 1);
  check_launches(1, transpose(transpose<0, 1>(cube)) * 2);
  const auto square = noisy<float>(std::array<int64_t, 2>{70, 70});
  check_launches(1, square + transpose(square) - reverse(transpose(square)));
  check_launches(1, generate(shape(square),
                             [&](Index i, Index j) { return cond(j < i, square(j, i + 0), -1); }));
}

TEST_CASE("a read outside an array is found in a tile") {
  const auto square = noisy<int>(std::array<int64_t, 2>{40, 40});
  check_fails<IndexError>(
      generate(shape(square), [&](Index i, Index j) { return square(j, i + 1); }), {"40)"});
}

TEST_CASE("a fold of a transposed matrix keeps its operands in order") {
  const auto maps = use(tabulate<uint32_t>(std::array<int64_t, 2>{150, 70}, map_at));
  check_against_interpreter(fold(compose, seed_map, transpose(maps)));
  check_against_interpreter(fold<0>(compose, seed_map, transpose(maps)));
}

TEST_CASE("a row's folds and the work that uses them are one kernel") {
  check_launches(1, shares<2>(noisy<int>(std::array<int64_t, 2>{37, 101})));
  check_launches(1, shares<2>(noisy<int>(std::array<int64_t, 2>{40, 1024})));
  check_launches(1, shares<3>(noisy<int>(std::array<int64_t, 3>{3, 12, 64})));

  const auto x = noisy<int>(std::array<int64_t, 2>{33, 90});
  const auto deviations =
      generate(shape(x), [&, means = sum(x) / 90](Index i, Index j) { return x(i, j) - means(i); });
  check_launches(1, sum(deviations * deviations));
}

TEST_CASE("rows that are too short, too long or empty take a kernel for each pass") {
  check_launches(3, shares<2>(noisy<int>(std::array<int64_t, 2>{80, 3})));
  check_against_interpreter(shares<2>(noisy<int>(std::array<int64_t, 2>{1, capped(200'000)})));
  check_against_interpreter(shares<2>(noisy<int>(std::array<int64_t, 2>{0, 100})));
}

TEST_CASE("a later pass sees an ordered fold of its row, and a loop's stored results") {
  const auto maps = use(tabulate<uint32_t>(std::array<int64_t, 2>{35, 700}, map_at));
  check_launches(1, maps ^ along_rows<uint32_t, 2>(fold1(compose, maps), maps));
  const auto steps = map(collatz_steps, noisy<int>(std::array<int64_t, 2>{35, 70}) + 1);
  check_launches(1, steps - along_rows<int, 2>(minimum(steps), steps));
}

TEST_CASE("work that needs another row's total waits for all the rows") {
  const auto square = noisy<int>(std::array<int64_t, 2>{70, 70});
  check_launches(2, square - sum(square));
}

TEST_CASE("folds of arrays whose shapes are known to match share a pass") {
  const auto a = noisy<int>(std::array<int64_t, 1>{500});
  const auto b = noisy<int>(std::array<int64_t, 1>{500});
  check_launches(1, sum(a * b) + sum(b * b));
}

TEST_CASE("a permute updates defaults in place only if nothing else needs them") {
  const auto keys = use(Vector<int>{0, 2, 2});
  const auto counted = [&](const Acc<Vector<int>>& bins) {
    return scatter(std::plus{}, keys, bins, 1);
  };
  const auto once = counted(fill(shape(3), 0));
  check_launches(3, counted(once));
  check(counted(once) * 10 + once, {21, 0, 42});

  const Vector<int> given{5, 5, 5};
  const auto step = [&](const auto& state) {
    return std::tuple{counted(get<0>(state)), get<1>(state) + 1};
  };
  const auto goes_on = [](const auto& state) { return get<1>(state) < 10; };
  const auto repeated = get<0>(awhile(goes_on, step, std::tuple{use(given), Exp<int>(0)}));
  check_launches(11, repeated);
  CHECK(given == Vector<int>{5, 5, 5});

  // Two parts of the state are one buffer, and the second must keep its value.
  const auto twins = [&](const auto& state) {
    const auto next = compute(counted(get<0>(state)) + get<2>(state));
    return std::tuple{next, get<1>(state) + 4, next};
  };
  check_against_interpreter(get<0>(awhile(goes_on, twins, std::tuple{once, Exp<int>(0), once})));
}

} // namespace
} // namespace weft::test
