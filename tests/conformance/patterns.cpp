// Indices whose pattern the compiler makes use of, and work that it shares between neighbours.
#include "tests/support/callers_memory.hpp"
#include "tests/support/test.hpp"

namespace weft::test {
namespace {

template <class T, class... Extent>
Acc<Array<T, sizeof...(Extent)>> noisy(Extent... extents) {
  return tabulate<T>(std::array{int64_t{extents}...}, [](int64_t k) { return noise(k) % 100; });
}

/// `index` works on the host's integers too.
template <class T, class F>
void check_reads(int64_t size, int64_t count, const F& index,
                 Location where = Location::current()) {
  const auto source = tabulate<T>(size, [](int64_t k) { return noise(k) % 100; });
  check(backpermute(
            shape(count), [&](Index i) { return index(i, use(source).size()); }, source),
        tabulate<T>(count, [&](int64_t i) { return source(index(i, size)); }), {}, where);
}

TEST_CASE_TEMPLATE("an index may be halved, doubled, clamped or wrapped", T, uint8_t, double) {
  using std::max;
  using std::min;
  for (const int64_t n : {1, 7, 64, 259}) {
    CAPTURE(n);
    check_reads<T>(n, 2 * n, [](auto i, auto) { return i / 2; });
    check_reads<T>(n, 4 * n, [](auto i, auto) { return (i - 3) / 4; });
    check_reads<T>(n, 2 * n, [](auto i, auto size) { return size - 1 - (i >> 1); });
    check_reads<T>(2 * n - 1, n, [](auto i, auto) { return 2 * i; });
    check_reads<T>(n, n, [](auto i, auto size) { return (i + size / 3) % size; });
    check_reads<T>(n, n + 40, [](auto i, auto size) { return max(min(i - 20, size - 1), i * 0); });
  }
}

TEST_CASE("a halved or wrapped index is still checked") {
  const auto v = noisy<float>(100);
  check_fails<IndexError>(generate(shape(201), [&](Index i) { return v(i / 2); }), {"100"});
  check_fails<IndexError>(generate(shape(99), [&](Index i) { return v((i - 2) / 2); }), {"-1"});
  check_fails<IndexError>(generate(shape(99), [&](Index i) { return v(cond(i == 70, 100, i)); }));
}

TEST_CASE_TEMPLATE("indices that are stored may be of any type, and are checked", T, int8_t,
                   uint8_t, int, uint32_t, int64_t) {
  const auto table = noisy<double>(100);
  const auto indices = noisy<T>(131);
  check_against_interpreter(gather(indices, table));
  check_against_interpreter(gather(cast<int16_t>(indices), cast<float>(table)));
  for (const int position : {0, 70, 130}) {
    const auto spoilt = compute(where(iota(shape(131)) == position, static_cast<T>(-1), indices));
    check_fails<IndexError>(gather(spoilt, table));
  }
}

TEST_CASE("a border may lie at any column of a long row") {
  const auto left = noisy<float>(3, 600);
  for (const int width : {1, 15, 16, 100, 257, 599}) {
    CAPTURE(width);
    check_against_interpreter(concat(take(width, left), concat(-left, take(40, left))));
    check_against_interpreter(generate(shape(3, 590), [&](Index i, Index j) {
      return cond(j + i < width, left(i, j), cond(j == width + 64, 0, left(i, j - width + i)));
    }));
  }
}

/// Each column is worked on alike, in an order that rounding would show.
template <class T>
Exp<T> by_columns(const Window<T, 2>& w) {
  const auto column = [&](int x) { return (w(-1, x) / 3 + w(0, x)) * w(2, x); };
  return column(-2) - column(0) + column(1);
}

TEST_CASE_TEMPLATE("a stencil that repeats its work on columns is right at any width", T, int16_t,
                   double) {
  for (const auto rule : {boundary::clamp, boundary::mirror, boundary::wrap}) {
    for (const auto& [height, width] : std::vector<std::array<int, 2>>{
             {1, 8}, {5, 9}, {7, 32}, {4, 63}, {3, 515}, {2, 2048}, {2, 4096}, {2, 4097}, {0, 16}})
      check_against_interpreter(stencil(by_columns<T>, rule, noisy<T>(height, width)));
  }
  check_against_interpreter(stencil(by_columns<T>, boundary::constant(1), noisy<T>(9, 40)));
}

TEST_CASE("columns are shared where rows are thinned, stretched or differ in width") {
  for (const int width : {16, 37, 300}) {
    const auto grid = noisy<float>(6, width);
    const auto filtered = stencil(by_columns<float>, boundary::wrap, grid);
    check_against_interpreter(slice(filtered, range(1, 6, 2), range(1, width, 2)));
    check_against_interpreter(take(9, filtered));
    check_against_interpreter(filtered + stencil(by_columns<float>, boundary::clamp, grid + 1));
    check_against_interpreter(stencil2([](auto a, auto b) { return by_columns(a) * by_columns(b); },
                                       boundary::wrap, grid, boundary::wrap,
                                       noisy<float>(6, width + 3)));
    check_against_interpreter(generate(shape(4, 2 * width - 1), [&](Index i, Index j) {
      const auto column = [&](Index x) { return grid(i, x) * grid(i + 1, x) - grid(i + 2, x); };
      return column(j / 2) + column((j + 1) / 2);
    }));
  }
}

TEST_CASE("a result that ends inside a row writes nothing past its end") {
  const auto filtered = flatten(stencil(by_columns<float>, boundary::clamp, noisy<float>(8, 64)));
  const auto front = take(65, filtered);
  on_each_backend([&](const Backend& backend) {
    const CallersMemory<float> memory(backend, 128);
    run_into(backend, memory.part(0, 65), front);
    const auto expected = run(interpreter(), concat(front, iota<float>(shape(63), 65))).to_vector();
    CHECK(memory.elements() == expected);
  });
}

TEST_CASE("a failure counts only in the shared columns that are used") {
  const auto divisors = generate(shape(3, 40), [](Index, Index j) { return 39 - j; });
  const auto quotients = [&, stored = compute(divisors)](int width) {
    return generate(shape(1, width), [&](Index i, Index j) {
      const auto column = [&](Index x) {
        return (stored(i, x) + stored(i + 1, x)) / stored(i + 2, x);
      };
      return column(j) + column(j + 1);
    });
  };
  check(quotients(38), tabulate<int64_t>(std::array<int64_t, 2>{1, 38}, [](int64_t) { return 4; }));
  check_fails<ArithmeticError>(quotients(39));
}

TEST_CASE("only the part of a costly array that a view shows is stored") {
  const auto corner = take(10, exp(iota<float>(shape(1 << 20)) * 1e-6));
  const auto twice = corner + reverse(corner);
  on_each_backend([&](const Backend& backend) {
    if (!is_compiled(backend)) return;
    CHECK(bytes_taken(backend, [&] { CHECK(run(backend, twice)(0) == doctest::Approx(2)); }) <
          1 << 16);
  });
}

TEST_CASE("a fold over an outer product is right for any number of rows") {
  for (const int length : {0, 40, 300}) {
    for (const int count : {0, 1, 3, 4, 5, 6, 10, 19}) {
      CAPTURE(length);
      CAPTURE(count);
      const auto products =
          replicate(noisy<int>(3, length), all, count, all) * noisy<int>(count, length);
      check_against_interpreter(fold(std::plus{}, 7, products) * 2);
    }
  }
}

TEST_CASE("a fold over an outer product keeps its order and its checks") {
  const auto a = noisy<int>(3, 70);
  const auto b = noisy<int>(7, 70);
  const auto pairs = [&](int count) {
    return generate(shape(3, count, 70),
                    [&](Index i, Index j, Index k) { return a(i, k) - b(j, k); });
  };
  check_against_interpreter(fold1([](auto, auto right) { return right; }, pairs(7)));
  check_fails<IndexError>(sum(pairs(8)), {"(7, "});
}

TEST_CASE("a permute adds whole rows to their targets") {
  for (const int width : {8, 37, 784}) {
    const auto height = static_cast<int>(capped(300'000) / width);
    const auto rows = noisy<int>(height, width);
    const auto labels = noisy<int>(height) % 5;
    const auto into = [&](int bins, auto f) {
      return permute(
          f, fill(shape(bins, width), 1),
          [&](Index i, Index j) { return only_if(labels(i) != 2, ix(labels(i), j)); }, rows);
    };
    check_against_interpreter(into(5, std::plus{}));
    check_against_interpreter(into(5, [](auto x, auto y) { return x + y + 1; }));
    check_against_interpreter(permute(
        op::max, fill(shape(5, width), 0), [&](Index i, Index j) { return ix(labels(i), j); },
        rows));
    check_fails<IndexError>(into(4, std::plus{}));
  }
}

} // namespace
} // namespace weft::test
