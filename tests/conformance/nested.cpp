// Reductions that depend on a parameter of the scalar function around them.
#include <sstream>

#include "tests/support/test.hpp"

namespace weft::test {
namespace {

TEST_CASE("a reduction may use the element of the map around it") {
  for (const int64_t size : boundary_sizes(129)) {
    const auto xs = iota<int>(shape(size));
    const auto smaller = [&](const Exp<int>& p) {
      return the(sum(map([&](const Exp<int>& q) { return q < p; }, xs)));
    };
    check(map(smaller, xs), tabulate<int64_t>(size, std::identity{}));
  }
}

TEST_CASE("a row of a matrix can be reduced inside generate") {
  const auto matrix = use(Matrix<int>{{1, 2}, {3, 4}});
  const auto row_sum = [&](Index i) {
    return the(
        sum(backpermute(shape(matrix.extent(1)), [&](Index j) { return ix(i, j); }, matrix)));
  };
  check(generate(shape(2), row_sum), {3, 7});
  check_fails<IndexError>(generate(shape(3), row_sum), {"backpermute", "(2, 0)"});
}

TEST_CASE("a nested reduction's extent may depend on the parameter") {
  const auto triangle = [](const Exp<int>& n) { return the(sum(iota<int>(shape(n), 1))); };
  check(map(triangle, Vector<int>{0, 1, 4, 100}), {0, 1, 10, 5050});
  check_fails<ShapeError>(map(triangle, Vector<int>{1, -2}), {"iota", "(-2)"});
}

TEST_CASE("a nested fold keeps its order and uses its seed once") {
  const auto append = [](const auto& left, const auto& right) {
    const auto [left_scale, left_digits] = left;
    const auto [right_scale, right_digits] = right;
    return std::tuple{left_scale * right_scale, left_digits * right_scale + right_digits};
  };
  const auto digits = [&](const Exp<int>& n) {
    const auto singles = zip(fill(shape(n), 10), iota<int>(shape(n), 1));
    return the(fold(append, std::tuple{1, 9}, singles));
  };
  check(map(digits, Vector<int>{0, 3}), {{1, 9}, {1000, 9123}});
}

TEST_CASE("a nested reduction stays under its guard") {
  const auto last = [](const Exp<int>& n) { return the(maximum(iota<int>(shape(n)))); };
  const Vector<int> lengths{3, 0, -1, 8};
  check(map([&](const Exp<int>& n) { return cond(n > 0, last(n), -1); }, lengths), {2, -1, -1, 7});
  check_fails<ShapeError>(map(last, Vector<int>{3, 0}), {"maximum", "empty"});
}

TEST_CASE("nested reductions nest, in each other and in loops") {
  const auto table_sum = [](Index n) { return the(sum(sum<0>(iota(shape(n, 3))))); };
  check(generate(shape(4), table_sum), {0, 3, 15, 36});

  const auto of_sums = [&](Index n) { return the(sum(generate(shape(n), table_sum))); };
  check(generate(shape(5), of_sums), {0, 0, 3, 18, 54});

  const auto add = [&](Index n, Index total) { return total + table_sum(n); };
  check(for_loop(0, 4, add, Index(0)), 54);
}

TEST_CASE("a nested reduction reads through zips and gathers") {
  const auto weights = use(Vector<int>{1, 10, 100});
  const auto signal = use(Vector<int>{1, 2, 3, 4, 5});
  const auto window = [&](Index i) {
    return the(sum(weights * gather(iota(shape(3), i), signal)));
  };
  check(generate(shape(3), window), {321, 432, 543});
}

TEST_CASE("a nested reduction of many elements is right from any first count") {
  const auto weights = use(tabulate<uint32_t>(53, noise));
  const auto xs = use(tabulate<uint32_t>(65'537, noise));
  const auto mixed = [&](const Exp<uint32_t>& x) {
    return the(maximum(weights ^ x)) +
           for_loop(3, 40, [&](Index k, auto sum) { return sum * x + weights(k + 1); }, x);
  };
  const auto on_host = [all = run(weights).to_vector()](int64_t k) {
    const auto x = static_cast<uint32_t>(noise(k));
    uint32_t greatest = 0;
    uint32_t sum = x;
    for (const uint32_t weight : all) greatest = std::max(greatest, weight ^ x);
    for (std::size_t at = 4; at != 41; ++at) sum = sum * x + all[at];
    return greatest + sum;
  };
  on_each_backend([&](const Backend& backend) {
    if (is_compiled(backend))
      check_same(run(backend, map(mixed, xs)), tabulate<uint32_t>(65'537, on_host));
  });
}

TEST_CASE("a long reduction in a small map is shared among threads") {
  const auto count_below = [](const Acc<Vector<int>>& limits, const Acc<Vector<int>>& xs) {
    return map([&](const Exp<int>& limit) { return the(sum(xs < limit)); }, limits);
  };
  const auto counting = [](int64_t size) { return tabulate<int>(size, std::identity{}); };
  const auto counts = [](int64_t few, int64_t many) {
    return tabulate<int64_t>(few, [=](int64_t k) { return std::min(k, many); });
  };
  on_each_backend([&](const Backend& backend) {
    const auto compiled = compile(backend, count_below);
    for (const auto& [few, many] : {std::pair{0, 513}, {3, 4097}, {100, 600}, {600, 3}, {5, 0}})
      check_same(compiled(counting(few), counting(many)), counts(few, many));
    if (!is_compiled(backend)) return;

    const auto has_fold = [&](const auto& program) {
      return (std::ostringstream() << explain(backend, program)).str().find(": fold for") !=
             std::string::npos;
    };
    const auto grid = [](int64_t side, const Acc<Vector<int>>& xs) {
      return generate(shape(side, side), [&](Index i, Index j) { return the(sum(xs < i * j)); });
    };
    CHECK(has_fold(count_below(use(counting(100)), use(counting(5000)))));
    CHECK(!has_fold(count_below(use(counting(100'000)), use(counting(5000)))));
    CHECK(!has_fold(count_below(use(counting(5000)), use(counting(100)))));
    const auto again = [&](const auto& limits) {
      return cast<int>(count_below(limits, drop(1, use(counting(5000)))));
    };
    CHECK(has_fold(aiterate(3, again, use(counting(100)))));
    check_same(run(backend, aiterate(3, again, use(counting(100)))),
               tabulate<int>(100, [](int64_t k) { return std::max<int64_t>(k - 3, 0); }));
    CHECK(has_fold(grid(2, use(counting(5000)))));
    check_same(run(backend, grid(2, use(counting(5000)))), Matrix<int64_t>{{0, 0}, {0, 1}});
  });
}

TEST_CASE("a reduction that another reduction uses is not repeated at each step of it") {
  // Repeated, each would take 10^11 steps or more.
  constexpr int64_t length = 400'000;
  const auto xs = use(tabulate<int64_t>(length, [](int64_t k) { return k % 2; }));
  const auto shortfall = [](const auto& row) { return the(sum(the(maximum(row)) - row)); };
  on_each_backend([&](const Backend& backend) {
    if (!is_compiled(backend)) return;
    const auto of_each = [&](Index i) { return shortfall(xs * i); };
    check_same(run(backend, generate(shape(3), of_each)), Vector<int64_t>{0, length / 2, length});

    const auto rows = use(run(backend, replicate(xs, 2, all)));
    const auto of_row = [&](Index i, Index /*j*/) { return shortfall(slice(rows, i, all)); };
    check_same(run(backend, generate(shape(2, 1), of_row)),
               Matrix<int64_t>({2, 1}, std::vector{length / 2, length / 2}));

    const auto chained = [&](Index i) {
      std::tuple<Exp<int64_t>, Exp<int64_t>> pair{i, i + 1};
      for (int k = 0; k != 12; ++k) {
        const auto [a, b] = pair;
        pair = {the(maximum(xs * a + b)), the(minimum(xs * a + b))};
      }
      return std::get<0>(pair);
    };
    check_same(run(backend, generate(shape(2), chained)), Vector<int64_t>{12, 25});

    const auto looped = [&](Index i) {
      return the(sum(xs * iterate(1'000'000, [](const auto& x) { return (x * 3 + 1) % 4; }, i)));
    };
    check_same(run(backend, generate(shape(2), looped)), Vector<int64_t>{0, length / 2});
  });
}

TEST_CASE("a reduction inside a long one fails only if a step needs it") {
  const auto xs = use(Vector<int>(std::vector<int>(600, 1)));
  const auto over_three = [](const auto& f) { return generate(shape(3), f); };
  const auto ratios = [&](Index i) { return the(sum(xs / i)); };
  check(over_three([&](Index i) { return the(sum(where(xs > 1, ratios(i), xs + i))); }),
        Vector<int64_t>{600, 1200, 1800});
  const auto none = filter([](const Exp<int>& x) { return x > 1; }, xs);
  check(over_three([&](Index i) { return the(sum(none + ratios(i))); }), Vector<int64_t>{0, 0, 0});
  check(generate(shape(3, 1),
                 [&](Index i, Index /*j*/) { return the(sum(take(i, xs) * ratios(i))); }),
        Matrix<int64_t>{{0}, {600}, {0}});
}

TEST_CASE_TEMPLATE("a loop over an array may start and end anywhere", T, int, int64_t) {
  const auto digits = use(tabulate<T>(50, [](int64_t k) { return k * k; }));
  const auto squares_before = [](int64_t n) {
    return static_cast<T>((n - 1) * n * (2 * n - 1) / 6);
  };
  on_each_backend([&](const Backend& backend) {
    // The masks show the compiler that no read can fail.
    const auto add_up = compile(backend, [&](const Exp<uint8_t>& first, const Exp<uint8_t>& count) {
      const auto add = [&](Index k, const Exp<T>& total) { return total + digits(k); };
      const Index start = cast<int64_t>(first & 15);
      return generate(shape(3), [&](Index i) {
        return for_loop(start, start + (count & 31), add, cast<T>(i));
      });
    });
    for (const uint8_t first : {0, 1, 4, 15}) {
      for (uint8_t count = 0; count != 32; ++count)
        CHECK(add_up(first, count)(2) == 2 + squares_before(first + count) - squares_before(first));
    }
  });
}

} // namespace
} // namespace weft::test
