// Kernels, compilations and memory grow no faster than the program.
#include <sstream>

#include "tests/support/test.hpp"

namespace weft::test {
namespace {

using Floats = Acc<Vector<float>>;
using Ints = Acc<Vector<int>>;

Floats smooth(const Floats& u) {
  return stencil([](auto w) { return (w(-1) + w(0) + w(1)) * 0.25F; }, boundary::clamp, u);
}

void on_each_compiled_backend(const std::function<void(const Backend&)>& body) {
  on_each_backend([&](const Backend& backend) {
    if (is_compiled(backend)) body(backend);
  });
}

int64_t kernels_made(const Backend& backend, const std::function<void()>& action) {
  const Stats cost = cost_of(backend, action);
  return cost.kernels_compiled + cost.kernels_loaded;
}

int64_t peak_bytes(const Backend& backend, const std::function<void()>& action) {
  backend.release_memory();
  const int64_t before = backend.stats().bytes_in_use;
  action();
  return backend.stats().peak_bytes_in_use - before;
}

TEST_CASE("what two unrelated loops read is planned once") {
  const auto steps = [](int count) {
    const Floats zeros = fill(shape(50), 0.0F);
    const auto solve = [&](const Floats& f) {
      return aiterate(2, [&](const Floats& x) { return smooth(x) + f; }, zeros);
    };
    Floats u = iota<float>(shape(50));
    Floats v = u;
    for (int step = 0; step != count; ++step)
      std::tie(u, v) = std::tuple{solve(u + v), solve(u - v)};
    return u + v;
  };
  check_against_interpreter(steps(6));
  on_each_compiled_backend(
      [&](const Backend& backend) { CHECK(explain(backend, steps(40)).kernel_count() <= 40 * 6); });
}

TEST_CASE("what two unrelated arms read is run once, and only if one of them is") {
  const auto steps = [](int count, const Vector<bool>& taken, Ints r) {
    const auto flags = use(taken);
    const Ints zeros = fill(shape(3), 0);
    for (int step = 0; step != count; ++step)
      r = acond(flags(0), r * 2, zeros) + acond(flags(1), -r, zeros);
    return r;
  };
  const Ints start = use(Vector<int>{1, 2, 3});
  const Ints fails = gather(Vector<int>{0, 1, 9}, start);
  check(steps(10, {true, true}, start), {1, 2, 3});
  check(steps(10, {true, false}, start), {1024, 2048, 3072});
  check(steps(9, {false, true}, start), {-1, -2, -3});
  check(steps(10, {false, false}, fails), {0, 0, 0});
  check_fails<IndexError>(steps(10, {false, true}, fails));
  on_each_compiled_backend([&](const Backend& backend) {
    const Ints program = steps(40, {true, true}, start);
    CHECK(explain(backend, program).kernel_count() <= 40 * 8);
    CHECK(cost_of(backend, [&] { run(backend, program); }).kernels_launched <= 40 * 5);
  });
}

TEST_CASE("a chain of views in a scalar function is not walked as a tree") {
  constexpr int degree = 30;
  const auto de_casteljau = [](const Exp<int64_t>& t) {
    auto points = use(tabulate<int64_t>(degree + 1, [](int64_t k) { return k; }));
    for (int level = 0; level != degree; ++level)
      points = (1 - t) * init(points) + t * tail(points);
    return the(sum(points));
  };
  check(map(de_casteljau, Vector<int64_t>{0, 1, 2}), {0, degree, 2 * degree});
}

TEST_CASE("a scalar loop that depends on no index runs once, and only if an element needs it") {
  const auto v = use(Vector<int>{1, 2, 3});
  const auto total_of = [&](int count) {
    return for_loop(0, count, [&](Index i, const Exp<int>& s) { return s + v(i); }, 0);
  };
  const auto where_over = [&](int least, const Exp<int>& value) {
    return map([&](const Exp<int>& x) { return cond(x > least, value, x); }, v);
  };
  check(v * total_of(3), {6, 12, 18});
  check(where_over(2, total_of(3)), {1, 2, 6});
  check(where_over(3, total_of(4)), {1, 2, 3});
  check(where_over(3, collatz_steps(0)), {1, 2, 3});
  check(take(0, v) * total_of(4), {});
  check_fails<IndexError>(where_over(2, total_of(4)));
  on_each_compiled_backend([&](const Backend& backend) {
    std::ostringstream plan;
    plan << explain(backend, v * total_of(3));
    check_message(plan.str(), {"as it depends on no index"}, Location::current());
  });
}

TEST_CASE("running totals over unrolled steps hold a few arrays") {
  const int64_t size = 4096;
  Floats u = iota<float>(shape(size));
  Floats total = u;
  Exp<float> most = 0;
  for (int step = 0; step != 100; ++step) {
    u = smooth(u);
    total += u;
    most = max(most, the(maximum(u)));
  }
  check_against_interpreter(total);
  on_each_compiled_backend([&](const Backend& backend) {
    const int64_t array = size * int64_t{sizeof(float)};
    CHECK(peak_bytes(backend, [&] { run(backend, total); }) < 5 * array);
    CHECK(peak_bytes(backend, [&] { run(backend, u, unit(most)); }) < 5 * array);
  });
}

TEST_CASE("unrolled steps that differ in a scalar share their kernels") {
  Floats forced = iota<float>(shape(100));
  Floats chebyshev = forced;
  const Exp<float> sigma = the(maximum(forced));
  Exp<float> rho = 1 / sigma;
  for (int step = 0; step != 100; ++step) {
    forced = smooth(forced) + static_cast<float>(step) / 8;
    rho = 1 / (2 * sigma - rho);
    chebyshev = smooth(chebyshev) + rho;
  }
  for (const Floats& program : {forced, chebyshev}) {
    on_each_compiled_backend([&](const Backend& backend) {
      CHECK(kernels_made(backend, [&] { run(backend, program); }) <= 15);
    });
    check_against_interpreter(program);
  }
}

TEST_CASE("changing another scalar on each call compiles a few times") {
  on_each_backend([](const Backend& backend) {
    std::vector<float> weights(40, 1);
    const auto weighted = [&](const Exp<float>& x) {
      Exp<float> total = 0;
      for (const float weight : weights) total += x * weight;
      return total;
    };
    CHECK(kernels_made(backend, [&] {
            for (float& weight : weights) {
              weight = 3;
              CHECK(run(backend, map(weighted, Vector<float>{2}))(0) == 84);
              weight = 1;
            }
          }) <= 4);
  });
}

TEST_CASE("the kernels of a sort do not depend on the width of its values") {
  using Row = std::array<int, 48>;
  const auto row_of = [](int64_t k) {
    Row row{};
    std::iota(row.begin(), row.end(), static_cast<int>(k));
    return row;
  };
  const auto keys = tabulate<int>(300, [](int64_t k) { return (299 - k) / 2; });
  const auto [sorted, rows] = sort_by_key(keys, tabulate<Row>(300, row_of));
  check(rows, tabulate<Row>(300, [&](int64_t k) { return row_of((299 - k) ^ 1); }));
  const auto [same, narrow] = sort_by_key(keys, keys);
  on_each_compiled_backend([&, passes = sorted, wide = rows,
                            thin = narrow](const Backend& backend) {
    const auto size_of = [&](const auto& array) { return explain(backend, array).source().size(); };
    CHECK(size_of(passes) < 3 * size_of(thin));
    // The values move once. The size of that code depends on the processor, so count its stores.
    const auto stores_of = [&](const auto& array) {
      std::stringstream text;
      text << explain(backend, array);
      int count = 0;
      for (std::string line; std::getline(text, line);)
        count += line.starts_with("  stores") ? 1 : 0;
      return count;
    };
    CHECK(stores_of(wide) == stores_of(thin) + 48);
  });
}

TEST_CASE("a few elements of a huge array that is not stored take little memory") {
  on_each_compiled_backend([](const Backend& backend) {
    const auto table = [](int64_t size) { return random_uniform<double>(1, shape(size)); };
    const double expected = run(interpreter(), table(8))(7);
    CHECK(peak_bytes(backend, [&] {
            CHECK(run(backend, gather(Vector<int>{7}, table(int64_t{1} << 40)))(0) == expected);
          }) < 1024);
    if (largest_size() < (1 << 27)) return;
    const int64_t size = 1 << 27;
    CHECK(peak_bytes(backend, [&] {
            const auto last = filter([&](Index x) { return x > size - 3; }, iota(shape(size)));
            CHECK(run(backend, last) == Vector<int64_t>{size - 2, size - 1});
          }) < size / 2);
  });
}

TEST_CASE("a filter that keeps more than it first had room for loses nothing") {
  using Wide = std::array<int64_t, 64>;
  const int64_t size = 50'000;
  const auto wide = generate(shape(size), [](Index i) {
    Exp<Wide> row = Wide{};
    row[63] = i;
    return row;
  });
  const auto kept = filter([](const Exp<Wide>& row) { return row[63] % 10 != 0; }, wide);
  const auto last_fields = map([](const Exp<Wide>& row) { return row[63]; }, compute(kept));
  check(last_fields, tabulate<int64_t>(size / 10 * 9, [](int64_t k) { return k + k / 9 + 1; }));
}

TEST_CASE("a map of a scan's result joins the scan") {
  const auto v = use(Vector<int>{1, 2, 3});
  check(scanl1(std::plus{}, v) * 2, {2, 6, 12});
  check(scanr1(std::plus{}, v) - v, {5, 3, 0});
  on_each_compiled_backend([&](const Backend& backend) {
    CHECK(explain(backend, scanl1(std::plus{}, v) * 2).kernel_count() == 1);
    CHECK(explain(backend, scanr1(std::plus{}, v) - v).kernel_count() == 1);
  });
}

TEST_CASE("an array that several arms share may be made from others that they share") {
  const Ints v = use(Vector<int>{1, 2, 3});
  const auto sums = [](const Ints& a) -> Ints { return scanl1(std::plus{}, a); };
  const Ints x = sums(v);
  const Ints y = sums(x);
  const Ints z = sums(v * 2);
  for (const Ints& first : {x + y + z, z + x + y, x + z + y}) {
    for (const auto& taken : {Vector<bool>{true, false, false}, Vector<bool>{false, true, true}}) {
      const auto flags = use(taken);
      check_against_interpreter(acond(flags(0), first, v) + acond(flags(1), x * y * z, v) +
                                acond(flags(2), x - z, v));
    }
  }
}

TEST_CASE("a scalar that is stored for one use is right in a loop that uses it too") {
  const Ints v = use(Vector<int>{1, 2, 3});
  const auto uses_twice = [](const Ints& x, const Exp<int>& s) {
    const auto add = [&](const Exp<int>& total) { return total + s; };
    return compute(
        map([&](const Exp<int>& e) { return cond(e < 0, s, 0) + iterate(2, add, e); }, x));
  };
  Exp<int> recurrence = v(0);
  Ints x = v;
  for (int step = 0; step != 8; ++step) {
    recurrence = recurrence * 3 + v(step % 3);
    x = uses_twice(x, recurrence);
  }
  check_against_interpreter(x);
  check(uses_twice(v, collatz_steps(v(2))), {15, 16, 17});
}

TEST_CASE("a stored recurrence fails only where it is used") {
  const auto steps = [](int used_below) {
    const Ints weights = use(Vector<int>{1, 1, 1, 1, 1, 1});
    Exp<int> total = 0;
    Ints x = iota<int>(shape(12));
    for (int step = 0; step != 10; ++step) {
      total += weights(step);
      const Exp<bool> is_used = weights(0) * step < used_below;
      x = compute(map([&](const Exp<int>& e) { return e + cond(is_used, total, 0); }, tail(x)));
    }
    return x;
  };
  check(steps(6), {31, 32});
  check_fails<IndexError>(steps(7), {"(6)"});
}

TEST_CASE("a loop that depends on no index counts as a reader of its arrays") {
  const auto total_of = [](const Ints& a) {
    return for_loop(0, 3, [&](Index i, const Exp<int>& s) { return s + a(i); }, 0);
  };
  const Ints costly = generate(shape(3), [](Index i) { return collatz_steps(cast<int>(i) + 1); });
  const Ints v = use(Vector<int>{0, 1, 2});
  check(acond(v(0) != 0, gather(v, costly), v) + total_of(costly), {8, 9, 10});
  Ints reversed = v;
  for (int k = 0; k != 1500; ++k) reversed = reverse(reversed);
  check(total_of(reversed), 3);
}

TEST_CASE("a chain of tables is stored, and a huge one that several read is not") {
  const auto order = generate(shape(16), [](Index i) { return (i * 5 + 3) % 16; });
  const auto costly = [](const Exp<int>& x) { return x / 3 / 5 / 7 / 9 + x; };
  Ints table = iota<int>(shape(16));
  for (int k = 0; k != 600; ++k) table = map(costly, gather(order, table));
  check_against_interpreter(table);
  on_each_compiled_backend([](const Backend& backend) {
    const auto huge = random_uniform<double>(1, shape(int64_t{1} << 40));
    const auto few = run(interpreter(), random_uniform<double>(1, shape(8)));
    const auto add = [&](Index k, const Acc<Vector<double>>& s) {
      return s + gather(fill(shape(1), k), huge);
    };
    CHECK(run(backend, gather(Vector<int>{7}, huge) + gather(Vector<int>{2}, huge))(0) ==
          few(7) + few(2));
    CHECK(run(backend, afor(0, 2, add, Vector<double>{0}))(0) == few(0) + few(1));
  });
}

} // namespace
} // namespace weft::test
