// Last axes of a few elements, as of points or small matrices, which large programs unroll.
#include <sstream>

#include "tests/support/ordered.hpp"
#include "tests/support/test.hpp"

namespace weft::test {
namespace {

using Points = Acc<Matrix<int>>;

template <class T = int, class... Extent>
auto noisy(Extent... extents) {
  return use(tabulate<T>(std::array<int64_t, sizeof...(Extent)>{extents...},
                         [](int64_t k) { return noise(k) % 19; }));
}

Points forces(const Points& x) {
  const Index n = x.extent(0);
  const auto apart = replicate(x, n, all, all) - replicate(x, all, n, all);
  return sum<1>(apart * replicate(1000 / (sum(apart * apart) + 1), all, all, x.extent(1)));
}

TEST_CASE("work along a short last axis is right for every width") {
  for (const int64_t width : {1, 2, 3, 4, 5, 9}) {
    INFO("width ", width);
    const Points x = noisy(301, width);
    check_against_interpreter(x * replicate(sum(x), all, width) + roll(1, x));
    check_against_interpreter(concat(sum<0>(x), maximum<0>(x)));
  }
}

TEST_CASE_TEMPLATE("a short axis is stored in order for each size of element", T, uint8_t, double) {
  const auto x = noisy<T>(int64_t{7}, int64_t{67}, int64_t{3});
  check_against_interpreter(reverse(x));
  check_against_interpreter(zip(reverse(x), x > 3));
  check_against_interpreter(
      stencil([](auto w) { return max(w(-1, 0, 1), w(0, 1, -1)); }, boundary::mirror, x));
}

TEST_CASE("a fold along a short axis, or across it, keeps its operands in order") {
  const auto digits = associative([](auto p, auto q) {
    return std::tuple{get<0>(p) * get<0>(q), get<0>(q) * get<1>(p) + get<1>(q)};
  });
  const auto x = cast<uint32_t>(noisy(300, 3));
  check_against_interpreter(fold(digits, std::tuple{3U, 5U}, zip(2 * x + 1, x)));
  check_against_interpreter(fold<0>(digits, std::tuple{3U, 5U}, zip(2 * x + 1, x)));
}

TEST_CASE("a scan down a few columns is one kernel") {
  const auto x = noisy(1000, 3);
  check_against_interpreter(scanl<0>(std::plus{}, 5, x));
  check_against_interpreter(scanr1<0>(op::max, noisy(1000, 2, 2)));
  check_against_interpreter(flatten(scanl1<0>(std::plus{}, x)) * 2);
  const auto [prefixes, totals] = scanr_split<0>(std::plus{}, 1, x);
  check_against_interpreter(prefixes + totals);
  check_against_interpreter(scanl1_seg<0>(std::plus{}, x, Vector<int>{300, 0, 700}));
  on_each_backend([&](const Backend& backend) {
    if (is_compiled(backend))
      CHECK(explain(backend, scanl1<0>(std::plus{}, x)).kernel_count() == 1);
  });
}

TEST_CASE("small matrices are multiplied in one kernel") {
  const auto a = noisy(100, 3, 3);
  const auto squares = sum(generate(shape(100, 3, 3, 3), [&](Index p, Index i, Index j, Index k) {
    return a(p, i, k) * a(p, k, j);
  }));
  check_against_interpreter(squares);
  on_each_backend([&](const Backend& backend) {
    if (is_compiled(backend)) CHECK(explain(backend, squares).kernel_count() == 1);
  });
}

TEST_CASE("pair forces store nothing for each pair, in a loop or a compiled function") {
  const int64_t n = 200;
  const auto step = [](const Points& x) -> Points { return x + forces(x) % 3; };
  const Matrix<int> start = run(interpreter(), noisy(n, 3));
  const Matrix<int> expected = run(interpreter(), aiterate(2, step, start));
  on_each_backend([&](const Backend& backend) {
    if (!is_compiled(backend)) return;
    const auto compiled = compile(backend, [&](Points x) { return aiterate(2, step, x); });
    backend.release_memory();
    const int64_t before = backend.stats().bytes_in_use;
    check_same(run(backend, aiterate(2, step, start)), expected);
    check_same(compiled(start), expected);
    CHECK(backend.stats().peak_bytes_in_use - before < n * n);
    for (const int64_t width : {2, 12}) {
      const Matrix<int> other = run(interpreter(), noisy(n, width));
      check_same(compiled(other), run(interpreter(), aiterate(2, step, other)));
    }
  });
}

TEST_CASE("a sum over two short axes stores nothing, however often it is read") {
  const auto image = use(run(interpreter(), iota<int>(shape(40, 40))));
  const auto sums =
      sum<2, 3>(generate(shape(38, 38, 3, 3), [&](Index i, Index j, Index p, Index q) {
        return image(i + p, j + q) * image(p, q) % 7 / 2 % 5;
      }));
  const auto pooled = generate(shape(19, 19), [&](Index i, Index j) {
    return sums(2 * i, 2 * j) + sums(2 * i + 1, 2 * j) + sums(2 * i, 2 * j + 1) +
           sums(2 * i + 1, 2 * j + 1);
  });
  check(pooled, run(interpreter(), pooled));
  on_each_backend([&](const Backend& backend) {
    std::ostringstream plan;
    plan << explain(backend, pooled);
    CHECK(plan.str().find("* 3) * 3]") == std::string::npos);
  });
}

TEST_CASE("a loop may change a short extent") {
  const auto widen = [](const Points& x) -> Points { return concat(x, take(1, reverse(x))); };
  check_against_interpreter(aiterate(3, widen, noisy(300, 2)));
  const auto twice = [&](const Points& x) { return reverse(aiterate(2, widen, x)); };
  check_against_interpreter(aiterate(2, twice, noisy(300, 2)));
}

TEST_CASE("asking for a short extent of a loop's result checks the loop's shapes") {
  const auto widened = aiterate(2, [](Points x) { return x + noisy(300, 2); }, noisy(300, 3));
  check_fails<ShapeError>(fill(shape(300, widened.extent(1)), 1));
}

TEST_CASE("short folds that nest deeply are not all unrolled") {
  const Points x = noisy(300, 4);
  const std::function<Exp<int>(Index, Index, int)> paths = [&](Index i, Index from,
                                                               int depth) -> Exp<int> {
    if (depth == 0) return x(i, from);
    return the(sum(generate(shape(x.extent(1)),
                            [&](Index k) { return (x(i, from) ^ paths(i, k, depth - 1)) % 99; })));
  };
  const auto program = [&](int depth) {
    return generate(shape(2), [&](Index i) { return paths(i, 0, depth); });
  };
  check_against_interpreter(program(4));
  const auto code_size = [&](int depth) {
    return explain(backend("cpu"), program(depth)).source().size();
  };
  CHECK(code_size(8) < 4 * code_size(4));
}

TEST_CASE("a fold whose function is too large to unroll keeps its short axis") {
  const auto long_winded = associative([](Exp<int> s, Exp<int> x) {
    for (int k = 0; k != 200; ++k) x = (x ^ k) ^ k;
    return s + x;
  });
  check(fold<1>(long_winded, 0, noisy(100, 3, 2)), run(interpreter(), sum<1>(noisy(100, 3, 2))));
}

TEST_CASE("errors name the whole index and shape of an array with a short axis") {
  const Points x = noisy(300, 3) * 2;
  check_fails<IndexError>(generate(shape(300), [&](Index i) { return x(i, 3); }),
                          {"3)", "(300, 3)"});
  check_fails<IndexError>(generate(shape(301), [&](Index i) { return x(i, 1); }),
                          {"(300, 1)", "(300, 3)"});
  check_fails<ShapeError>(sum(x * noisy(300, 2)), {"(300, 3)", "(300, 2)"});
  check_fails<ShapeError>(sum<0>(x * noisy(300, 2)), {"(300, 3)", "(300, 2)"});
}

} // namespace
} // namespace weft::test
