// Programs that are very deep, very wide, heavily shared, or over huge arrays.
#include "tests/support/test.hpp"

#include <cstdlib>

namespace weft::test {
namespace {

Acc<Vector<int>> chain_of_maps(int length) {
  auto chain = use(Vector<int>{0});
  for (int k = 0; k != length; ++k) chain = map([](const Exp<int>& x) { return x + 1; }, chain);
  return chain;
}

TEST_CASE("a long chain of maps is run and destroyed without recursion") {
  const auto length = static_cast<int>(capped(200'000));
  CHECK_NOTHROW(chain_of_maps(length));
  check(chain_of_maps(length), {length});
}

TEST_CASE("a deep scalar expression is run and destroyed without recursion") {
  on_each_backend([](const Backend& backend) {
    // One scalar function is one kernel, and the time that LLVM takes grows faster than its size.
    const int depth = is_compiled(backend) ? 2000 : 200'000;
    const auto deep = [&](Exp<int> x) {
      const Exp<int> step = x;
      for (int k = 0; k != depth; ++k) x += step;
      return x;
    };
    CHECK(run(backend, map(deep, Vector<int>{1, -2})) == Vector<int>{depth + 1, -2 * (depth + 1)});
  });
}

TEST_CASE("long chains of loops and of nested arrays are run without recursion") {
  on_each_backend([](const Backend& backend) {
    const int depth = is_compiled(backend) ? 50 : 50'000;
    const auto loops = [&](Exp<int> x) {
      for (int k = 0; k != depth; ++k) x = iterate(1, [&](const Exp<int>& s) { return s + x; }, 1);
      return x;
    };
    const auto arrays = [&](const Exp<int>& x) {
      auto chain = fill(shape(1), x);
      for (int k = 0; k != depth; ++k) chain = max(chain, chain) + 1;
      return the(sum(chain));
    };
    CHECK(run(backend, map(loops, Vector<int>{5})) == Vector<int>{5 + depth});
    CHECK(run(backend, map(arrays, Vector<int>{5})) == Vector<int>{5 + depth});
  });
}

TEST_CASE("shared work is not walked as a tree") {
  const auto unrolled = [](auto x) {
    for (int step = 0; step != 64; ++step) x = x * x + x + 1;
    return x;
  };
  const auto xs = use(Vector<uint32_t>{0, 2});
  const Vector<uint32_t> expected{2'853'129'599, 582'085'757};
  check(map(unrolled, xs), expected);
  check(unrolled(xs), expected);
}

TEST_CASE("work that is shared under guards is not walked as a tree") {
  const auto table = use(Vector<int>{1, 2, 0});
  const auto walk = [&](Exp<int> x) {
    for (int step = 0; step != 64; ++step) {
      const Exp<int> next = table(x);
      x = cond(x == 0, next, cond(x < 3, next % 3, x));
    }
    return x;
  };
  check(map(walk, Vector<int>{0, 1, 2, 7}), {1, 2, 0, 7});
}

TEST_CASE("a chain of arrays that each read two neighbours does not blow up") {
  auto row = use(tabulate<uint64_t>(41, [](int64_t) { return 1; }));
  for (int step = 0; step != 40; ++step)
    row = generate(shape(row.size() - 1), [&](Index i) { return row(i) + row(i + 1); });
  check(row, {uint64_t{1} << 40});
}

TEST_CASE("a program may have more inputs than a kernel has parameters") {
  auto total = use(Vector<int>{1, 1});
  for (int k = 2; k <= 1000; ++k) total = zip_with(std::plus{}, total, Vector<int>{k, 1});
  check(total, {500'500, 1000});
}

TEST_CASE("elements beyond 4 GiB are read and written in their own places" *
          doctest::skip(std::getenv("WEFT_TEST_HUGE") == nullptr)) {
  const int64_t far = capped((int64_t{1} << 30) + 1);
  const auto stored = compute(iota<uint32_t>(shape(far + 1)));
  const Vector<int64_t> places{1, far};
  const auto far_value = static_cast<uint32_t>(far);
  check(gather(places, stored), {1, far_value});
  check(gather(places, scatter(std::plus{}, Vector<int64_t>{far}, stored, 5)), {1, far_value + 5});
}

} // namespace
} // namespace weft::test
