// Updates of slices, and when they are made in place.
#include <sstream>

#include "tests/support/test.hpp"

namespace weft::test {
namespace {

using Grid = Acc<Matrix<int>>;
using Row = Acc<Vector<int>>;

/// The most memory that running `program` takes, beyond its inputs, in arrays like `model`.
template <class A>
double peak_in_copies(const Backend& backend, const Acc<A>& program, const Matrix<int>& model) {
  run(backend, program);
  backend.release_memory();
  const int64_t before = backend.stats().bytes_in_use;
  run(backend, program);
  return static_cast<double>(backend.stats().peak_bytes_in_use - before) /
         static_cast<double>(4 * model.size());
}

Matrix<int> large_grid() {
  return tabulate<int>(std::array<int64_t, 2>{24, 40}, [](int64_t k) { return noise(k) % 9; });
}

TEST_CASE("at sets, adds to or combines with the part that slice names") {
  const auto m = use(Matrix<int>{{3, 1, 4}, {1, 5, 9}});
  check(m.at(1, all).set(0), {{3, 1, 4}, {0, 0, 0}});
  check(m.at(all, range(2, -1, -2)).add(Vector<int>{10, 20}), {{23, 1, 14}, {21, 5, 19}});
  check(m.at(0, 1).combine(std::minus{}, 10), {{3, 9, 4}, {1, 5, 9}});
  check(m.at(all, 0).set(slice(m, all, 2)), {{4, 1, 4}, {9, 5, 9}});
  check(m.at(range(1, 1), all).set(7) + m, {{6, 2, 8}, {2, 10, 18}});
  check(zip(m, m > 2).at(all, range(1, 3)).set(std::tuple{0, true})(1, 1), {0, true});
  check(unit(1).at().add(2), 3);
  check_fails<ShapeError>(m.at(2, all).set(0), {"at", "position 2"});
  check_fails<ShapeError>(m.at(0, 3).set(0), {"at", "position 3"});
  check_fails<ShapeError>(m.at(0, all).set(Vector<int>{1, 2}), {"at", "(2)", "(3)"});
}

TEST_CASE("a start that is computed is checked, in plain and in batched code") {
  const auto write_at = [](Exp<int> start) {
    return fill(shape(4), 0).at(range(start, start + 2)).set(Vector<int>{7, 8});
  };
  check(write_at(the(sum(Vector<int>{1, 1}))), {0, 0, 7, 8});
  check(vmap(write_at, Vector<int>{2, 0}), {{0, 0, 7, 8}, {7, 8, 0, 0}});
  for (const int start : {3, -1}) {
    check_fails<ShapeError>(write_at(the(sum(Vector<int>{start}))),
                            {"outside an axis of extent 4"});
    check_fails<ShapeError>(vmap(write_at, Vector<int>{0, start}), {"outside an axis of extent 4"});
  }
}

TEST_CASE("an update never reads what it has already overwritten") {
  for (const int64_t size : {int64_t{4}, capped(1 << 20)}) {
    const Row x = compute(iota<int>(shape(size)));
    const auto shift = [&](Row v) { return v.at(range(1, size)).set(init(v)); };
    const auto flip = [](Row v) { return v.at(all).set(reverse(v)); };
    check(shift(x), tabulate<int>(size, [](int64_t k) { return std::max<int64_t>(k - 1, 0); }));
    check(aiterate(2, shift, x),
          tabulate<int>(size, [](int64_t k) { return std::max<int64_t>(k - 2, 0); }));
    const auto reversed = tabulate<int>(size, [&](int64_t k) { return size - 1 - k; });
    check(flip(x), reversed);
    check(aiterate(3, flip, x), reversed);
    check(
        aiterate(3, [&](Row v) { return scatter(reverse(iota(shape(size))), v, v); }, x), reversed);
  }
}

TEST_CASE("an update of a loop's state, or in a chain, needs no second array") {
  const Matrix<int> grid = large_grid();
  const auto sweep = [&](const auto& step) { return afor(1, 24, step, grid); };
  const auto before = [](Grid g, Index k) -> Row { return slice(g, k - 1, all); };
  const std::vector<Grid> programs{
      sweep([&](Index k, Grid g) { return g.at(k, all).add(before(g, k)); }),
      sweep([&](Index k, Grid g) {
        return g.at(k, all).set(reverse(slice(g, k, all))).at(all, k).add(sum_all(g) % 2);
      }),
      sweep([&](Index k, Grid g) {
        return permute(std::plus{}, g, [&](Index j) { return ix(k, j / 2); }, before(g, k) % 5);
      }),
      sweep([&](Index k, Grid g) {
        return acond(k % 2 == 0, g.at(k, all).set(1),
                     acond(k % 3 == 0, g, g.at(k, 0).add(g(0, 0))));
      }),
      use(grid).at(0, all).set(1).at(all, 0).add(2).at(3, 3).set(0)};
  for (const Grid& program : programs) {
    check_against_interpreter(program);
    on_each_backend([&](const Backend& backend) {
      if (is_compiled(backend)) CHECK(peak_in_copies(backend, program, grid) < 1.5);
    });
  }
}

TEST_CASE("a row or an element that is read after an update does not make it copy") {
  const Matrix<int> grid = large_grid();
  const auto sweep = [&](const auto& step) { return afor(0, 23, step, grid); };
  const std::vector<Grid> programs{
      sweep([](Index k, Grid g) {
        const auto below = range(k + 1, 24);
        const Row factors = slice(g, below, k) - g(k, k);
        const Grid marked = g.at(below, k).set(factors).at(k, all).add(1);
        return marked.at(below, all).add(replicate(factors, all, 40) * slice(marked, k, all) % 5);
      }),
      sweep([](Index k, Grid g) {
        const Grid cleared = g.at(k, all).set(0);
        const Row totals = sum(generate(shape(g), [&](Index i, Index j) {
          return cond(j < 39, g(k, j + 1), g(i, 0)) * cleared(i, j) % 3;
        }));
        return cleared.at(all, k).set(totals);
      })};
  for (const Grid& program : programs) {
    check_against_interpreter(program);
    on_each_backend([&](const Backend& backend) {
      if (is_compiled(backend)) CHECK(peak_in_copies(backend, program, grid) < 1.5);
    });
  }
}

TEST_CASE("what is saved from before an update fails only where it is used, at any size") {
  const auto later = [](int64_t length, int64_t used) {
    const Grid g = compute(use(Matrix<int>{{1, 2, 3}, {4, 5, 6}}) + 1);
    const Grid changed = g.at(0, all).set(0);
    return generate(shape(length), [&](Index j) {
      const Index column = cond(j < 3, j, 7);
      return changed(1, 0) + cond(j < used, g(0, column), g(0, 1));
    });
  };
  check(later(0, 0), Vector<int>(std::vector<int>()));
  check(later(4, 3), {7, 8, 9, 8});
  check(later(8, 3), {7, 8, 9, 8, 8, 8, 8, 8});
  check_fails<IndexError>(later(4, 4), {"(0, 7)"});
  check_fails<IndexError>(later(8, 4), {"(0, 7)"});
}

TEST_CASE("an update that reads only what it leaves alone is one kernel") {
  const Matrix<int> grid = large_grid();
  auto moved = [&, additions = 0](int from, int to, int step) mutable {
    const auto columns = [&](int first) { return range(first, first + 10 * step, step); };
    const auto trip = [&](Grid g) {
      Grid values = slice(g, all, columns(from));
      // Each gets a structure of its own, or these numbers would become arguments.
      for (int k = ++additions; k != 0; --k) values = values + 1;
      return g.at(all, columns(to)).add(values);
    };
    return aiterate(2, trip, grid);
  };
  const auto eliminate = [](Index k, Grid g) {
    const auto below = range(k + 1, 24);
    const auto right = range(k + 1, 40);
    return g.at(below, right)
        .add(replicate(slice(g, below, k), all, 39 - k) * slice(g, k, right) % 5);
  };
  // Each count has a kernel for the first copy.
  const std::vector<std::pair<Grid, int>> programs{{afor(0, 23, eliminate, grid), 2},
                                                   {moved(0, 1, 2), 2},
                                                   {moved(4, 0, 3), 2},
                                                   {moved(0, 2, 2), 3},
                                                   {moved(3, 0, 3), 3},
                                                   {moved(0, 1, 1), 3}};
  for (const auto& each : programs) {
    check_against_interpreter(each.first);
    on_each_backend([&](const Backend& backend) {
      if (is_compiled(backend)) CHECK(explain(backend, each.first).kernel_count() == each.second);
    });
  }
}

TEST_CASE("an update inside vmap is made in place too") {
  const Matrix<int> grid = large_grid();
  const auto bump = [](Row row) {
    return afor(1, 9, [](Index k, Row v) { return v.at(k).add(v(k - 1)); }, row);
  };
  check_against_interpreter(vmap(bump, grid));
  on_each_backend([&](const Backend& backend) {
    if (is_compiled(backend)) CHECK(peak_in_copies(backend, vmap(bump, grid), grid) < 1.5);
  });
}

TEST_CASE("two states that read each other are both updated in place") {
  const Matrix<int> grid = large_grid();
  const auto step = [](Index k, auto state) {
    const auto [a, b] = state;
    return std::tuple{a.at(k, all).set(slice(b, k, all) + 1),
                      b.at(k, all).set(slice(a, k, all) * 2)};
  };
  const Grid second = std::get<1>(afor(0, 24, step, std::tuple{use(grid), use(grid) + 1}));
  check(second, run(interpreter(), use(grid) * 2));
  on_each_backend([&](const Backend& backend) {
    if (is_compiled(backend)) CHECK(peak_in_copies(backend, second, grid) < 2.5);
  });
}

TEST_CASE("an array that is moved into a compiled function is updated in place, and no other is") {
  on_each_backend([](const Backend& backend) {
    const auto bump = compile(backend, [](Row v, Index k) { return v.at(k).add(v(0)); });
    Vector<int> v = bump(Vector<int>{1, 2, 3}, 1);
    const Vector<int> other_holder = v;
    v = bump(std::move(v), 2);
    CHECK(other_holder == Vector<int>{1, 3, 3});
    std::vector<int> callers{1, 2, 3};
    CHECK(bump(borrow(callers), 1) == Vector<int>{1, 3, 3});
    CHECK(callers[1] == 2);
    const Stats cost = cost_of(backend, [&] { v = bump(std::move(v), 0); });
    CHECK(v == Vector<int>{2, 3, 4});
    if (is_compiled(backend)) CHECK(cost.kernels_launched <= 2);
    const int* memory = v.span().data();
    v = bump(std::move(v), 1);
    if (is_compiled(backend) && !has_own_memory(backend)) CHECK(v.span().data() == memory);
    CHECK(v == Vector<int>{2, 5, 4});
  });
}

TEST_CASE("an array may be moved in beside braces, a bit-field or a reference wrapper") {
  on_each_backend([](const Backend& backend) {
    const std::function mix =
        compile(backend, [](Row a, Row b, Exp<int> k) { return a.at(range(0, 2)).set(b * k); });
    struct {
      int k : 8;
    } field{2};
    Vector<int> a{1, 2, 3};
    a = mix(std::move(a), {7, 8}, field.k);
    CHECK(a == Vector<int>{14, 16, 3});
    CHECK(mix(std::cref(a), {0, 1}, 1) == Vector<int>{0, 1, 3});
  });
}

TEST_CASE("an array that is moved in is left alone if the same call borrows it") {
  on_each_backend([](const Backend& backend) {
    const auto shift = compile(
        backend, [](Index size, Row a, Row b) { return a.at(range(1, size)).set(init(b)); });
    Vector<int> a = tabulate<int>(100, std::identity{});
    const Vector<int> b = borrow(a.span());
    // NOLINTNEXTLINE(bugprone-use-after-move): the call empties it only after reading the others.
    check_same(shift(a.size(), std::move(a), b),
               tabulate<int>(100, [](int64_t k) { return std::max<int64_t>(k - 1, 0); }));
  });
}

TEST_CASE("an update of the start of a longer array writes only the destination") {
  on_each_backend([](const Backend& backend) {
    std::vector<int> memory(5, -1);
    run_into(backend, std::span(memory).first(2),
             take(2, compute(iota<int>(shape(5))).at(3).set(7)).at(0).set(9));
    CHECK(memory == std::vector{9, 1, -1, -1, -1});
  });
}

TEST_CASE("nothing is saved for an update that must copy anyway") {
  const auto later = [](Grid g) { return g.at(0, all).set(0) * g(0, 1); };
  const auto saves = [](const Backend& backend, const auto& program) {
    std::ostringstream text;
    text << explain(backend, program);
    return text.str().find("an update can then be made in place") != std::string::npos;
  };
  on_each_backend([&](const Backend& backend) {
    const Grid input = use(large_grid());
    const Grid stored = compute(input + 1);
    CHECK(saves(backend, later(stored)) == is_compiled(backend));
    CHECK_FALSE(saves(backend, later(input)));
    CHECK_FALSE(saves(backend, std::tuple{later(stored), stored}));
  });
}

TEST_CASE("explain says why an update copies") {
  on_each_backend([](const Backend& backend) {
    const Grid stored = compute(use(large_grid()) + 1);
    std::ostringstream text;
    text << explain(backend, stored.at(0, all).set(0) + transpose(stored)(0, 0) * stored);
    if (is_compiled(backend))
      CHECK(text.str().find("needs a copy, since the original is needed later") !=
            std::string::npos);
  });
}

} // namespace
} // namespace weft::test
