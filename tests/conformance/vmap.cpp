// `vmap`, and array work inside scalar functions.
#include "tests/support/test.hpp"

namespace weft::test {
namespace {

using Row = Acc<Vector<int>>;

Acc<Matrix<int>> two_rows() { return use(Matrix<int>{{3, 1, 4}, {4, 9, 7}}); }

TEST_CASE("vmap stacks what its function returns for each slice") {
  const auto m = two_rows();
  check(vmap([](auto row) { return row - maximum(row); }, m), {{-1, -3, 0}, {-5, 0, -2}});
  check(vmap([](Exp<int> x) { return x * x; }, Vector<int>{2, 3}), {4, 9});
  check(vmap([](auto row, auto k) { return row * k; }, m, Vector<int>{2, -1}),
        {{6, 2, 8}, {-4, -9, -7}});
  const auto [totals, firsts] = vmap([](auto row) { return std::tuple{sum(row), row(0)}; }, m);
  check(totals, {8, 20});
  check(firsts, {3, 4});
  check(vmap([](auto /*row*/) { return iota<int>(shape(2)); }, m), {{0, 1}, {0, 1}});
  check(vmap([](auto row) { return vmap([&](auto x) { return sum(row * x); }, row); }, m),
        {{24, 8, 32}, {80, 180, 140}});
}

TEST_CASE("any operation may stand inside vmap") {
  const auto m = two_rows();
  check(vmap([](Row row) { return scanl(std::plus{}, row(0), row); }, m),
        {{3, 6, 7, 11}, {4, 8, 17, 24}});
  check(vmap([](Row row) { return sort(row); }, m), {{1, 3, 4}, {4, 7, 9}});
  check(vmap([](Row row) { return argsort(-row); }, m), {{2, 0, 1}, {1, 2, 0}});
  check(vmap([](Row row) { return scatter(std::plus{}, row % 2, fill(shape(2), 0), row); }, m),
        {{4, 4}, {4, 16}});
  check(vmap([](Row row) { return fold_seg(std::plus{}, 0, row, Vector<int>{1, 2}); }, m),
        {{3, 5}, {4, 16}});
  check(vmap([](Row row) { return row.at(row(0) - 3).set(0); }, m), {{0, 1, 4}, {4, 0, 7}});
  check(vmap([](Row row) { return stencil([](auto w) { return w(1); }, boundary::wrap, row); }, m),
        {{1, 4, 3}, {9, 7, 4}});
  check(vmap([](Row row) { return aiterate(2, [](Row x) { return x + sum(x); }, row); }, m),
        {{43, 41, 44}, {104, 109, 107}});
  const auto step = [](auto s, auto x) { return std::tuple{s + x, s}; };
  check(vmap([&](Row row) { return std::get<1>(recur_back(step, row(1), row)); }, m),
        {{6, 5, 1}, {25, 16, 9}});
}

TEST_CASE("a combining function may depend on the row") {
  const auto m = two_rows();
  const auto capped = [](Row row) {
    return associative([row](auto a, auto b) { return min(a + b, 2 * row(0)); });
  };
  check(vmap([&](Row row) { return fold1(capped(row), row); }, m), {6, 8});
  check(vmap([&](Row row) { return scanl1(capped(row), row); }, m), {{3, 4, 6}, {4, 8, 8}});
  check(vmap([&](Row row) { return scatter(capped(row), row * 0, fill(shape(1), 0), row); }, m),
        {{6}, {8}});
}

TEST_CASE("inner extents may differ between rows, but those of results may not") {
  const auto m = two_rows();
  const auto odd = [](Row row) { return filter([](auto x) { return x % 2 == 1 && x < 9; }, row); };
  check(vmap([&](Row row) { return the(sum(odd(row))); }, m), {4, 7});
  check(vmap([&](Row row) { return sort(odd(row))(0); }, m), {1, 7});
  check(vmap([&](Row row) { return take(1, reverse(odd(row))); }, m), {{1}, {7}});
  check_fails<ShapeError>(vmap(odd, m), {"vmap", "differ in shape"});
  check_fails<ShapeError>(vmap([](auto row, auto) { return row; }, m, Vector<int>{1, 2, 3}),
                          {"vmap", "2 and 3 rows"});
  const auto doubled = [](Exp<int> trips) {
    return aiterate(trips, [](Row x) { return concat(x, x); }, fill(shape(1), trips));
  };
  check(vmap([&](Exp<int> trips) { return sum(doubled(trips)); }, Vector<int>{3, 0, 1}),
        {24, 0, 2});
}

TEST_CASE("a row's index is checked against its own extents") {
  const auto m = two_rows();
  check_fails<IndexError>(vmap([](Row row) { return compute(row)(6 - row(0)); }, m),
                          {"index (3)", "shape (3)"});
  check_fails<IndexError>(
      vmap([](Row row) { return scatter(fill(shape(1), 6 - row(0)), row, 0); }, m),
      {"target (3)", "shape (3)"});
  check_fails<ShapeError>(vmap([](Row row) { return row + Vector<int>{1, 2}; }, m), {"(3)", "(2)"});
  check_fails<ShapeError>(vmap([](Row row) { return maximum(take(4 - row(0), row)); }, m),
                          {"empty"});
}

TEST_CASE("an update's ranges are checked even if they leave nothing to update") {
  const auto v = use(Vector<int>{1, 2, 3});
  const auto moved = [&](Index start) {
    return v.at(range(3, 4)).set(slice(v, range(start, start + 1)));
  };
  check_fails<ShapeError>(vmap(moved, Vector<std::int64_t>{0, 1}), {"range(3, 4, 1)"});
}

TEST_CASE("an arm that a row does not choose neither hangs nor fails") {
  const auto halvings = [](Exp<int> x) {
    const auto goes_on = [](auto state) { return std::get<0>(state) != 1; };
    const auto halve = [](auto state) {
      return std::tuple{std::get<0>(state) / 2, std::get<1>(state) + 1};
    };
    return acond(x > 0, std::get<1>(awhile(goes_on, halve, std::tuple{x, 0})), -1);
  };
  check(vmap(halvings, Vector<int>{8, 0, 1}), {3, -1, 0});
  check(map(halvings, Vector<int>{8, 0, 1}), {3, -1, 0});
  check(vmap([](Exp<int> d) { return acond(d != 0, 12 / d, -1); }, Vector<int>{4, 0}), {3, -1});
  const auto triangle = [](Exp<int> n) { return scanl(std::plus{}, 0, iota<int>(shape(n)))(n); };
  check(vmap([&](Exp<int> n) { return cond(n >= 0, triangle(n), -1); }, Vector<int>{4, -2}),
        {6, -1});
  const auto never = sum(gather(Vector<int>{5}, Vector<int>{1}));
  check(vmap([&](Exp<int> x) { return acond(x > 9, never, x); }, Vector<int>{1, 2}), {1, 2});
  check_fails<IndexError>(
      vmap([&](Exp<int> x) { return acond(x > 1, never, x); }, Vector<int>{1, 2}));
}

TEST_CASE("a loop does not run on for a row that has finished") {
  const auto shares = [](Exp<int> n) {
    const auto goes_on = [](auto state) { return std::get<0>(state) > 0; };
    const auto step = [](auto state) {
      const auto [left, total] = state;
      return std::tuple{left - 1, total + 12 / left};
    };
    return std::get<1>(awhile(goes_on, step, std::tuple{n, 0}));
  };
  check(vmap(shares, Vector<int>{0, 1, 3}), {0, 12, 22});
  const auto shared = [](Exp<int> n) {
    const auto part = compute(fill(shape(2), 12 / n));
    const auto total = aiterate(n, [&](Row x) { return x + part; }, fill(shape(2), 0));
    return total(0) + cond(n < 0, part(1), 0);
  };
  check(vmap(shared, Vector<int>{0, 2, -3}), {0, 12, -4});
}

TEST_CASE("conditions may guard array work that they also depend on") {
  const auto crossed = [](Exp<int> x) {
    const Exp<int> a = the(compute(unit(12 / (x - 1))));
    const Exp<int> b = the(compute(unit(12 / (x - 2))));
    return cond(x % 2 == 0, cond(a > 20 || a < 0, b, a), cond(b > 0, a, b));
  };
  check(map(crossed, Vector<int>{0, 1, 2, 3}), {-6, -12, 12, 6});
}

TEST_CASE("hundreds of conditions may each guard work that they depend on") {
  const auto chain = [](Exp<int> x) {
    Exp<int> total = 0;
    for (int k = 0; k != 300; ++k) {
      const Exp<int> work = the(compute(unit(12 / (x - 1))));
      total = total + cond(cond(x > 1, work, 0) > 5 || x == 0, work, 0);
    }
    return total;
  };
  check_same(run(interpreter(), map(chain, Vector<int>{0, 1, 2, 7})),
             Vector<int>{-3600, 0, 3600, 0});
}

TEST_CASE("conditions whose copies would multiply are refused before the copies are made") {
  const auto nest = [](Exp<int> x) {
    Exp<int> value = x;
    for (int k = 0; k != 40; ++k) {
      const Exp<int> work = the(compute(unit(12 / value)));
      value = cond(cond(x > k, work, 0) > 5 || x == 0, work, 1);
    }
    return value;
  };
  on_each_backend([&](const Backend& backend) {
    if (!is_compiled(backend)) return;
    CHECK_THROWS_WITH_AS(run(backend, map(nest, Vector<int>{1, 2})),
                         doctest::Contains("too many conditions"), UnsupportedError);
  });
}

TEST_CASE("an update that only some rows make copies nothing") {
  const auto marked = [](int64_t width) {
    const auto mark = [](Row row, Index trips) {
      return afor(
          0, trips, [](Index i, Row h) { return acond(h(i) % 2 == 0, h.at(i + 1).add(1), h); },
          row);
    };
    return vmap(mark, fill(shape(3, width), 0), Vector<int64_t>{0, 2, 3});
  };
  check(marked(5), {{0, 0, 0, 0, 0}, {0, 1, 0, 0, 0}, {0, 1, 0, 1, 0}});
  const int64_t width = 10'000;
  on_each_backend([&](const Backend& backend) {
    if (!is_compiled(backend)) return;
    int64_t bytes = 0;
    for (const KernelProfile& kernel : profile(backend, marked(width)).kernels)
      bytes += kernel.bytes;
    CHECK(bytes < 2 * 3 * width * sizeof(int));
  });
}

TEST_CASE("the two sides of && may share array work that neither always needs") {
  const auto median_if_large = [](const Row& row) {
    const auto totals = scanl1(std::plus{}, row);
    const auto starts_well = cond(row(0) > 3, totals(0) > 1, row(1) > 0);
    return cond(starts_well && totals(1) > 5, sort(row)(1), -1);
  };
  check(vmap(median_if_large, two_rows()), {-1, 7});
}

TEST_CASE("with no rows, extents that follow from shapes are kept, and the function never fails") {
  const auto nothing = use(Vector<int>{});
  const auto no_rows = use(Matrix<int>({0, 3}, {}));
  check(vmap([&](Exp<int> i) { return nothing(i); }, nothing), {});
  check(vmap([](Row row) { return sum(row); }, no_rows), {});
  check(vmap([](Row row) { return maximum(row); }, Matrix<int>({0, 0}, {})), {});
  check(vmap([](Row row) { return row + Vector<int>{1, 2}; }, no_rows), Matrix<int>({0, 3}, {}));
  check(vmap([](Row row) { return aiterate(2, [](Row x) { return x + 1; }, row); }, no_rows),
        Matrix<int>({0, 3}, {}));
  check(vmap([](Row row) { return filter([](auto x) { return x > 0; }, row); }, no_rows),
        Matrix<int>({0, 0}, {}));
  check(vmap([&](Row row) { return row + sum(gather(Vector<int>{1}, nothing)); }, no_rows),
        Matrix<int>({0, 3}, {}));
}

TEST_CASE(
    "any operation may stand inside a scalar function, a loop's step or a combining function") {
  const auto v = use(Vector<int>{3, 1, 2});
  check(
      generate(shape(2), [](Index i) { return scatter(Vector<int>{0}, fill(shape(2), i), 1)(1); }),
      {0, 1});
  const auto median = [&](Exp<int> x) { return sort(v * x % 5)(1); };
  check(map(median, Vector<int>{1, 3}), {2, 3});
  check(map([&](Exp<int> x) { return iterate(x, [&](auto s) { return median(s + 1); }, 0); }, v),
        {3, 2, 3});
  const auto mix = [&](Exp<int> s, Exp<int> x) { return median(s + x); };
  check(scanl(mix, 0, v), {0, 3, 3, 0});
  check(fold(mix, 0, take(2, v)), 3);
  check(scatter(mix, Vector<int>{1}, v, 2), {3, 3, 2});
}

TEST_CASE("work that does not depend on an index fails only if an element needs it") {
  const auto x = use(Matrix<int>{{1, 2}, {0, 3}});
  const auto work = [&](Index i) { return the(sum(6 / slice(x, i, all))); };
  check(generate(shape(2, 2), [&](Index i, Index j) { return cond(j > i, work(i), 0); }),
        {{0, 9}, {0, 0}});
  check(generate(shape(2, 0), [&](Index i, Index /*j*/) { return work(i); }),
        Matrix<int>({2, 0}, {}));
  check_fails<ArithmeticError>(
      generate(shape(2, 2), [&](Index i, Index j) { return cond(j >= i, work(i), 0); }));
}

TEST_CASE("a condition that guards array work fails only if an element tests it") {
  const auto m = use(Matrix<int64_t>{{3, 1, 2}, {9, 7, 8}});
  const auto outside = [&](const Index& i) { return m(i + 100, 0); };
  const auto total = [&](const Index& i) { return the(sum(slice(m, i, all))); };
  const auto least = [&](const Index& i) { return sort(slice(m, i, all))(0); };
  const std::vector<std::function<Index(Index, Index)>> functions{
      [&](Index i, Index j) { return cond(outside(i) > 0, total(j), 0); },
      [&](Index i, Index j) { return cond(least(i + 100) > 0, least(j), 0); },
      [&](Index i, Index j) { return cond(outside(j) > 0, least(i + j), 0); },
      [&](Index i, Index j) { return the(sum(sort(iota(shape(outside(j)), i)))); }};
  for (const auto& f : functions) {
    check(sum_all(generate(shape(2, 0), f)), 0);
    check(sum_all(generate(shape(0, 2), f)), 0);
    check_fails<Error>(generate(shape(2, 2), f), {});
  }

  // The first row keeps nothing.
  const auto scaled = [](const auto& row) {
    const auto kept = filter([](const Index& x) { return x > 5; }, row);
    return sum(map([&](const Index& x) { return cond(kept(0) > 0, x * the(sum(kept)), x); }, kept));
  };
  check(vmap(scaled, m), {0, 576});
  const auto above = [](int64_t limit) {
    return [=](const auto& row) {
      const auto kept = filter([](const Index& x) { return x > 5; }, row);
      const auto term = [&](const Index& x) {
        return cond(x > limit, cond(kept(0) > 0, x * the(sum(kept)), x), x);
      };
      return sum(map(term, row));
    };
  };
  check(vmap(above(5), m), {6, 576});
  check_fails<IndexError>(vmap(above(2), m), {});
  const auto sorted = [&](const Index& i) {
    const auto term = [&](const Index& j) { return cond(m(i - 1, 0) > 0, least(i), j); };
    return the(sum(generate(shape(i), term)));
  };
  check(generate(shape(2), sorted), {0, 7});
}

TEST_CASE("a softmax is one kernel, however it is spelt") {
  const auto x =
      use(tabulate<float>(std::array<int64_t, 2>{40, 64}, [](int64_t k) { return noise(k) % 7; }));
  const auto by_rows = vmap(
      [](auto row) {
        const auto e = exp(row - maximum(row));
        return e / sum(e);
      },
      x);
  const auto nested = generate(shape(x), [&](Index i, Index j) {
    const auto row = slice(x, i, all);
    const auto top = the(maximum(row));
    return exp(x(i, j) - top) / the(sum(exp(row - top)));
  });
  for (const auto& softmax : {by_rows, nested}) {
    check(softmax, run(interpreter(), by_rows), {16});
    on_each_backend([&](const Backend& backend) {
      if (is_compiled(backend)) CHECK(explain(backend, softmax).kernel_count() == 1);
    });
  }
}

TEST_CASE("a long chain of conditions runs inside vmap") {
  const auto count_down = [](Row row) {
    for (int k = 0; k != 150; ++k) row = acond(row(0) > 3, row - 1, row);
    return row;
  };
  check_same(run(interpreter(), vmap(count_down, two_rows())), Matrix<int>{{3, 1, 4}, {3, 8, 6}});
}

TEST_CASE("work that goes straight into a fold is not stored for the sake of hoisting") {
  const auto grown = [](Index i, Index j) {
    return iterate(3, [](auto x) { return 2 * x; }, i) * j;
  };
  const auto total = sum_all(generate(shape(100, 3), grown));
  check(total, 8 * 4950 * 3);
  on_each_backend([&](const Backend& backend) {
    if (is_compiled(backend)) CHECK(explain(backend, total).kernel_count() == 1);
  });
}

void check_grows_linearly(const std::function<Acc<Matrix<int>>(int steps)>& chain) {
  on_each_backend([&](const Backend& backend) {
    if (is_compiled(backend))
      CHECK(explain(backend, chain(12)).kernel_count() <=
            3 * explain(backend, chain(6)).kernel_count());
  });
}

TEST_CASE("what unrelated arms share inside vmap is planned once") {
  const auto chain = [](int steps) {
    return vmap(
        [steps](Row row) {
          for (int k = 0; k != steps; ++k) {
            const Row next = scanl1(op::max, 100 / (row % 7 + 1));
            row = acond(row(0) > k, next, row) + acond(row(1) > k, reverse(next), row);
          }
          return row;
        },
        two_rows());
  };
  check_against_interpreter(chain(3));
  check_grows_linearly(chain);
}

TEST_CASE("guarding an inner condition takes no copy of the shared work") {
  const auto given = [](int64_t value) { return the(use(Scalar<int64_t>(value))); };
  const auto could_fail = [] {
    return the(sum(gather(compute(fill(shape(1), Index(0))), use(Vector<int>{1}))));
  };
  const auto chain = [&](int steps) {
    const auto f = [&](const Row& row) {
      Row x = row;
      for (int k = 0; k != steps; ++k) {
        const Row inner = acond(row(0) + could_fail() > k, scanl1(std::plus{}, x), row);
        x = acond(given(k) > 1, inner, reverse(x));
      }
      return x;
    };
    return vmap(f, Matrix<int>{{3, 1, 4}, {1, 5, 9}});
  };
  check_against_interpreter(chain(4));
  check_grows_linearly(chain);
}

TEST_CASE("work that an arm shares with the count of a loop before it is untangled") {
  const auto flag = the(use(Scalar<bool>(true)));
  const auto f = [&](Acc<Vector<int>> row) {
    const Exp<int> total = the(sum(row));
    const Exp<int> trips = cond(flag && total > 0, the(maximum(row)) + total % 2, 0);
    const auto step = [&](Acc<Scalar<int>> k) { return k + 1 + the(minimum(row)) % 1; };
    const Exp<int> last =
        the(awhile([&](Acc<Scalar<int>> k) { return the(k) < trips; }, step, unit(0)));
    return cond(last > 2, row(0), total);
  };
  check(vmap(f, Matrix<int>{{1, 1}, {5, 2}, {-3, 1}}), {2, 5, -2});
}

TEST_CASE("a condition that guards array work may be needed both inside a loop and after it") {
  const auto f = [](Acc<Vector<int>> row) {
    const Exp<int> shared = cond(row(0) > 0, the(maximum(scanl1(std::plus{}, row))), 1);
    const auto step = [&](Acc<Scalar<int>> k) {
      return k + 1 + cond(the(k) % 2 == row(1), shared, 0);
    };
    const auto goes_on = [](Acc<Scalar<int>> k) { return the(k) < 3; };
    return cond(row(1) > 1, shared, the(awhile(goes_on, step, unit(0))));
  };
  check(vmap(f, Matrix<int>{{4, 1}, {5, 2}, {-3, 0}}), {7, 7, 4});
}

} // namespace
} // namespace weft::test
