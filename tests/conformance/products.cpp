// Products of arrays, in every spelling.
#include "tests/support/test.hpp"

namespace weft::test {
namespace {

using Complex = std::complex<float>;
using Sizes = std::array<int64_t, 3>;

/// Small whole numbers, so that every order of adding gives the same bits.
template <class T, std::size_t R>
Array<T, R> digits(const std::array<int64_t, R>& extents, int64_t seed = 0) {
  return tabulate<T>(extents,
                     [&](int64_t k) { return static_cast<int>(noise(k + (seed << 32)) % 7) - 3; });
}

template <class T, class F, class Term>
Matrix<T> by_loops(Sizes sizes, double seed, F combine, Term term) {
  return tabulate<T>(std::array{sizes[0], sizes[1]}, [&](int64_t at) {
    double total = seed;
    for (int64_t k = 0; k != sizes[2]; ++k)
      total = combine(total, term(at / sizes[1], at % sizes[1], k));
    return total;
  });
}

template <class T>
Matrix<T> product_of(const Matrix<T>& a, const Matrix<T>& b) {
  const auto [rows, terms] = a.shape();
  const int64_t columns = b.shape()[1];
  const std::vector<T> x = a.to_vector();
  const std::vector<T> y = b.to_vector();
  return by_loops<T>({rows, columns, terms}, 0, std::plus{}, [&](int64_t i, int64_t j, int64_t k) {
    return static_cast<double>(x[i * terms + k]) * static_cast<double>(y[k * columns + j]);
  });
}

/// The interpreter takes a microsecond for each term.
template <class A>
void check_compiled(const Acc<A>& program, const A& expected,
                    Location where = Location::current()) {
  on_each_backend(
      [&](const Backend& backend) {
        if (is_compiled(backend)) check_same(run(backend, program), expected, {}, where);
      },
      where);
}

bool is_affordable(Sizes sizes) { return sizes[0] * sizes[1] * sizes[2] / 64 <= largest_size(); }

template <class T>
void check_sizes(std::initializer_list<Sizes> all, bool in_each_layout = false) {
  for (const Sizes sizes : all) {
    if (!is_affordable(sizes)) continue;
    INFO(sizes[0], " by ", sizes[1], ", of ", sizes[2], " terms");
    // Rows and columns repeat, with periods that no tile has, so that the plain loops stay short.
    const auto few_rows = digits<T>(std::array<int64_t, 2>{37, sizes[2]});
    const auto few_columns = digits<T>(std::array<int64_t, 2>{sizes[2], 41}, 1);
    const auto repeated = [](const Matrix<T>& m, int64_t rows, int64_t columns) {
      return run(backend("cpu"), generate(shape(rows, columns), [few = use(m)](Index i, Index j) {
                   return few(i % shape(few)[0], j % shape(few)[1]);
                 }));
    };
    const Matrix<T> a = repeated(few_rows, sizes[0], sizes[2]);
    const Matrix<T> b = repeated(few_columns, sizes[2], sizes[1]);
    const Matrix<T> expected = repeated(product_of(few_rows, few_columns), sizes[0], sizes[1]);
    check_compiled(matmul(a, b), expected);
    if (!in_each_layout) continue;
    const auto turned = [](const Matrix<T>& m) {
      return transpose(run(backend("cpu"), transpose(m)));
    };
    check_compiled(matmul(turned(a), turned(b)), expected);
    if (sizes[1] < 16) check_compiled(matmul(a, turned(b)), expected);
  }
}

template <class A>
void check_is_one_contraction(const Acc<A>& program, int kernels = 1,
                              Location where = Location::current()) {
  on_each_backend(
      [&](const Backend& backend) {
        if (!is_compiled(backend)) return;
        const Plan plan = explain(backend, program);
        std::ostringstream text;
        text << plan;
        INFO(text.str());
        CHECK(plan.kernel_count() == kernels);
        CHECK(text.str().find("contraction") != std::string::npos);
      },
      where);
}

TEST_CASE("matmul takes vectors, matrices and batches as NumPy's does") {
  const Matrix<int> a{{1, 2, 3}, {4, 5, 6}};
  const Vector<int> v{1, 0, -1};
  check(matmul(a, transpose(a)), {{14, 32}, {32, 77}});
  check(matmul(a, v), {-2, -2});
  check(matmul(v, transpose(a)), {-2, -2});
  check(matmul(v, v), 2);
  check(linalg::dot(v, slice(a, 1, all)), -2);
  const auto batch = stack(use(a), -use(a));
  check(matmul(batch, v), {{-2, -2}, {2, 2}});
  check(matmul(Vector<int>{1, 1}, batch), {{5, 7, 9}, {-5, -7, -9}});
  check(flatten(matmul(batch, transpose(a))), {14, 32, 32, 77, -14, -32, -32, -77});
  check(flatten(matmul(replicate(batch, 1, all, all, all), transpose(batch))),
        {14, 32, 32, 77, 14, 32, 32, 77});
}

TEST_CASE("a product has the type of a sum, and multiplies in it") {
  const Vector<int8_t> bytes{100, 100};
  check(linalg::dot(bytes, bytes), int64_t{20000});
  check(linalg::dot(Vector<bool>{true, true}, Vector<bool>{true, true}), int64_t{2});
  check(linalg::dot(Vector<Half>{300, 300, 1}, Vector<Half>{300, -300, 2}), Half(2));
  check(linalg::dot(Vector<Complex>{{1, 2}, {0, 1}}, Vector<Complex>{{3, 4}, {0, 1}}),
        Complex(-6, 10));
  check(linalg::dot(Vector<int>{1 << 30, 1 << 30, 1 << 16}, Vector<int>{1, 1, 1 << 16}),
        lowest<int>);
}

TEST_CASE("extents that do not agree are reported, even with nothing to compute") {
  const auto ones = [](auto... extents) { return fill(shape(extents...), 1.0F); };
  const std::string line = next_line();
  check_fails<ShapeError>(matmul(ones(2, 3), ones(2, 3)), {"matmul", line, "(2, 3) and (2, 3)"});
  check_fails<ShapeError>(matmul(ones(0, 3), ones(2, 0)), {"(0, 3) and (2, 0)"});
  check_fails<ShapeError>(matmul(ones(1, 2, 2), ones(3, 2, 2)), {"(1, 2, 2) and (3, 2, 2)"});
  check_fails<ShapeError>(linalg::dot(ones(2), ones(3)), {"dot", "(2) and (3)"});
  check_fails<ShapeError>(einsum<"ii->">(ones(2, 3)), {"einsum", "2 and 3"});
  check_fails<ShapeError>(einsum<"i,j,i->j">(ones(2), ones(0), ones(3)), {"2 and 3"});
}

TEST_CASE("an inner extent of 0 gives zeros, whatever memory held before") {
  on_each_backend([](const Backend& backend) {
    run(backend, fill(shape(20, 30), not_a_number<float>));
    check_same(run(backend, matmul(fill(shape(20, 0), 1.0F), fill(shape(0, 30), 1.0F))),
               run(backend, fill(shape(20, 30), 0.0F)));
  });
  check(flatten(matmul(Array<int64_t, 3>({2, 1, 0}, {}), Matrix<int64_t>({0, 2}, {}))),
        {0, 0, 0, 0});
}

TEST_CASE("einsum takes diagonals, traces, transposes and any number of operands") {
  const Matrix<int> m{{1, 2}, {3, 4}};
  const Vector<int> v{1, -1};
  check(einsum<"ii->i">(m), {1, 4});
  check(einsum<"ii->">(m), 5);
  check(einsum<"ij -> ji">(m), {{1, 3}, {2, 4}});
  check(einsum<"i,j->ij">(v, v), {{1, -1}, {-1, 1}});
  check(einsum<"ij,ij->">(m, m), 30);
  check(einsum<",ij,k->i">(unit(2), m, Vector<int>{1, 2}), {18, 42});
  check(einsum<"i,ij,jK,K->">(v, m, m, v), 4);
  check(einsum<"ab,cd,bc,de->ae">(m, m, m, m), {{199, 290}, {435, 634}});
}

TEST_CASE("einsum takes the cheap pair first") {
  // In the written order it would store 10^10 elements.
  const int64_t size = std::min<int64_t>(100'000, largest_size());
  const auto tall = run(fill(shape(size, 2), 1.0F));
  const auto wide = run(fill(shape(2, size), 1.0F));
  on_each_backend([&](const Backend& backend) {
    CHECK(run(backend, einsum<"ij,jk,kl->il">(tall, wide, tall))(size - 1, 1) ==
          2.0F * static_cast<float>(size));
  });
}

TEST_CASE("products are right on both sides of every tile's edge") {
  check_sizes<float>({{3, 5, 7},
                      {1, 200, 300},
                      {200, 2, 30},
                      {8, 8, 1},
                      {12, 32, 256},
                      {7, 70, 300},
                      {4, 33, 4200},
                      {13, 33, 257},
                      {47, 15, 17},
                      {64, 64, 32},
                      {49, 9, 600},
                      {129, 127, 40},
                      {9, 1030, 9},
                      {1030, 17, 300},
                      {16, 16, 2100},
                      {2048, 2048, 8},
                      {1500, 1410, 21}},
                     true);
  check_sizes<float>({{8, 9, 20'000}, {1024, 1024, 16}, {100, 100, 3}, {2048, 2048, 1100}});
  check_sizes<double>({{13, 17, 130},
                       {64, 64, 32},
                       {70, 130, 19},
                       {10, 20, 2500},
                       {10, 20, 2501},
                       {1500, 1410, 21}},
                      true);
  check_sizes<Half>({{13, 17, 130},
                     {64, 128, 128},
                     {70, 130, 19},
                     {16, 24, 2500},
                     {1500, 1410, 70},
                     {2048, 2048, 64}},
                    true);
  check_sizes<int>({{13, 33, 257}});
}

TEST_CASE("a long product keeps its accuracy, and its bits on any number of threads") {
  const int64_t terms = capped(300'000);
  const auto tenths = [&](int64_t rows, int64_t columns) {
    return run(backend("cpu"), fill(shape(rows, columns), 0.1F));
  };
  const auto exact = static_cast<float>(double{0.1F} * double{0.1F} * static_cast<double>(terms));
  on_each_backend([&](const Backend& backend) {
    if (is_compiled(backend))
      check_same(run(backend, matmul(tenths(8, terms), tenths(terms, 8))),
                 run(fill(shape(8, 8), exact)), {100});
  });
  const auto fractions = [](int64_t rows, int64_t columns) {
    return tabulate<float>(std::array{rows, columns},
                           [](int64_t k) { return 1.0 / static_cast<double>(1 + noise(k) % 100); });
  };
  for (const auto& [side, length] : {std::pair{200, 700}, std::pair{20, 9000}}) {
    const auto product = matmul(fractions(side, length), fractions(length, side));
    check_same(run(backend("cpu", {.threads = 1}), product),
               run(backend("cpu", {.threads = 7}), product));
  }
}

TEST_CASE("a few rows get the factors and the errors that many get") {
  const auto a = use(digits<float>(std::array<int64_t, 2>{5, 45}));
  const auto along = use(digits<float>(std::array<int64_t, 2>{37, 45}, 1));
  const auto across = transpose(use(digits<float>(std::array<int64_t, 2>{45, 37}, 1)));
  for (const Acc<Matrix<float>>& b : {along, across}) {
    const auto folded = [&](int columns, int terms, auto f) {
      return sum(generate(shape(5, columns, terms),
                          [&](Index i, Index j, Index k) { return f(a(i, k % 45), b(j, k)); }));
    };
    check_against_interpreter(folded(37, 45, [](auto x, auto y) { return x * y + x * (y * y); }));
    check_against_interpreter(
        folded(37, 45, [](auto x, auto y) { return std::tuple{x * y, x + y}; }));
    check_fails<IndexError>(folded(38, 45, std::multiplies{}), {"outside"});
    check_fails<IndexError>(folded(37, 46, std::multiplies{}), {"outside"});
  }
}

TEST_CASE("a product never lowers its precision") {
  const int64_t n = largest_size() > 1 << 20 ? 512 : 64;
  const auto a = run(fill(shape(n, n), 1 + 0x1p-20F));
  const auto identity =
      run(generate(shape(n, n), [](Index i, Index j) { return cast<float>(i == j); }));
  check_compiled(matmul(a, identity), a);
  check_compiled(vmap([&](const Acc<Vector<float>>& v) { return matmul(a, v); }, identity), a);
}

TEST_CASE("every spelling of a product is one contraction") {
  const auto x = digits<int>(std::array<int64_t, 2>{20, 30});
  const auto y = digits<int>(std::array<int64_t, 2>{30, 25}, 1);
  const Acc a = use(x);
  const Acc b = use(y);
  const auto each = [&](auto f) { return generate(shape(20, 25), f); };
  const std::array spellings{
      matmul(a, b),
      einsum<"ik,kj->ij">(a, b),
      sum(replicate(a, all, 25, all) * replicate(transpose(b), 20, all, all)),
      sum<1>(generate(shape(20, 30, 25),
                      [&](Index i, Index k, Index j) { return b(k, j) * a(i, k); })),
      each([&](Index i, Index j) { return the(sum(slice(a, i, all) * slice(b, all, j))); }),
      each([&](Index i, Index j) {
        return the(sum(generate(shape(30), [&](Index k) { return a(i, k) * b(k, j); })));
      }),
      vmap([&](const Acc<Vector<int>>& row) { return matmul(row, b); }, a),
      vmap(
          [&](const Acc<Vector<int>>& row) {
            return vmap([&](const Acc<Vector<int>>& column) { return sum(row * column); },
                        transpose(b));
          },
          a),
      each([&](Index i, Index j) {
        return for_loop(
            0, 30, [&](Index k, const Exp<int>& total) { return total + a(i, k) * b(k, j); }, 0);
      })};
  for (std::size_t k = 0; k != spellings.size(); ++k) {
    CAPTURE(k);
    check(spellings[k], product_of(x, y));
    // Nested `vmap`s have a second kernel, for when there are no rows.
    check_is_one_contraction(spellings[k], k == 7 ? 2 : 1);
  }
}

TEST_CASE("the work before and after a product joins it") {
  const auto a = digits<float>(std::array<int64_t, 2>{21, 40});
  const auto b = digits<float>(std::array<int64_t, 2>{40, 35}, 1);
  const auto layer =
      max(matmul(use(a) + 1, abs(use(b))) + digits<float>(std::array<int64_t, 1>{35}), 0.0F);
  check_against_interpreter(layer);
  check_is_one_contraction(layer);
}

TEST_CASE("a factor may use a value that spans the batch and the columns, but not the terms") {
  const auto numbers = [](auto... extents) {
    return run(backend("interpreter"), floor(8 * random_uniform<float>(1, shape(extents...))));
  };
  const auto weights = use(numbers(3, 40, 48));
  const auto points = use(numbers(40, 64));
  const auto centres = use(numbers(3, 64));
  const auto products = sum(generate(shape(3, 48, 64, 40), [&](Index k, Index i, Index j, Index n) {
    return weights(k, n, i) * (points(n, j) - centres(k, j));
  }));
  check_against_interpreter(products);
  check_is_one_contraction(products);
}

TEST_CASE("a contraction takes other operators, tuples and complex numbers") {
  const auto a = use(digits<float>(std::array<int64_t, 2>{21, 40}));
  const auto b = use(digits<float>(std::array<int64_t, 2>{35, 40}, 1));
  const auto terms = [&](auto f) {
    return generate(shape(21, 35, 40),
                    [&](Index i, Index j, Index k) { return f(a(i, k), b(j, k)); });
  };
  const auto check_both = [](const auto& program, Location where = Location::current()) {
    check_against_interpreter(program, where);
    check_is_one_contraction(program, 1, where);
  };
  check_both(minimum(terms([](auto x, auto y) { return x + y + 9; })));
  check_both(maximum(
      terms([](auto x, auto y) { return cond(x == 3 && y == 3, not_a_number<float>, x * y); })));
  check_both(sum(terms([](auto x, auto y) { return (x - y) * (x - y); })));
  check_both(sum(terms([](auto x, auto y) { return std::tuple{x * y, cast<int64_t>(x < y)}; })));
  check_both(maximum(terms([](auto x, auto y) { return x > 2 && y > 2; })));
  const auto formula = generate(shape(40, 40), [](Index i, Index j) { return cast<float>(j < i); });
  check_both(matmul(a, formula));
  check_both(matmul(formula, transpose(b)));
  const auto complex = [](const auto& m) {
    return map([](Exp<float> x) { return Exp<Complex>(x, x * x); }, m);
  };
  check_both(matmul(complex(a), transpose(complex(b))) + Complex(0.5F, 0.5F));
}

TEST_CASE("a contraction takes batches, strides and convolutions") {
  const auto images = use(digits<float>(std::array<int64_t, 4>{2, 3, 9, 22}));
  const auto weights = use(digits<float>(std::array<int64_t, 4>{10, 3, 3, 3}, 1));
  const auto convolved =
      sum<4, 5, 6>(generate(shape(2, 10, 7, 20, 3, 3, 3),
                            [&](Index n, Index f, Index y, Index x, Index c, Index dy, Index dx) {
                              return images(n, c, y + dy, x + dx) * weights(f, c, dy, dx);
                            }));
  check_against_interpreter(convolved);
  check_is_one_contraction(convolved);
  const auto batched =
      einsum<"bhik,bhjk->bihj">(images, slice(images, all, all, range(8, -1, -1), all)) + 0.5F;
  check_against_interpreter(batched);
  check_is_one_contraction(batched);
}

TEST_CASE("a factor fails only where the fold would read it") {
  const auto a = use(digits<float>(std::array<int64_t, 2>{20, 30}));
  const auto reaching = [&](int terms, auto f) {
    return sum(
        generate(shape(20, 20, terms), [&](Index i, Index j, Index k) { return f(i, j, k); }));
  };
  check_fails<IndexError>(
      reaching(31, [&](Index i, Index j, Index k) { return a(i, k) * a(j, k); }),
      {"30)", "(20, 30)"});
  check_against_interpreter(reaching(30, [&](Index i, Index j, Index k) {
    return cond(i + j < 19, a(i + 1, k) * a(j + 1, k), 0.0F) + 0.5F;
  }));
  const auto low = take<0>(10, a);
  check_against_interpreter(reaching(30, [&](Index i, Index j, Index k) {
    return cond(j < 10, a(i, k) * low(j, k), 0.0F) + 0.5F;
  }));
  const auto nested = [&](int rows, int columns, int terms) {
    return generate(shape(rows, columns), [&](Index i, Index j) {
      return the(sum(take(terms, slice(a, i, all)) * take(terms % 7, slice(a, j, all))));
    });
  };
  check_fails<ShapeError>(nested(21, 20, 5), {"position 20"});
  check_fails<ShapeError>(nested(20, 21, 0), {"position 20"});
  check_fails<ShapeError>(nested(20, 20, 8), {"(8)", "(1)"});
  check_against_interpreter(nested(0, 20, 8));
}

TEST_CASE("a nested product of which little is read is not stored") {
  const int64_t n = capped(200'000);
  const auto a = use(run(fill(shape(n, 8), 1.0F)));
  const auto places = use(Vector<int>{4, 1, 1, 0, 2});
  const auto huge = generate(
      shape(n, n), [&](Index i, Index j) { return the(sum(slice(a, i, all) * slice(a, j, all))); });
  on_each_backend([&](const Backend& backend) {
    if (!is_compiled(backend)) return;
    CHECK(run(backend, slice(huge, 5, all))(n - 1) == 8);
    CHECK(run(backend, take<0>(2, huge))(1, n - 1) == 8);
    CHECK(run(backend, einsum<"ii->i">(huge))(n - 1) == 8);
    CHECK(run(backend, generate(shape(5, 3), [&](Index i, Index /*j*/) {
                return huge(places(i), places(i));
              }))(4, 2) == 8);
  });
}

TEST_CASE("a batch of small products stores no terms") {
  for (const int64_t n : {5, 7}) {
    const auto a = digits<float>(std::array<int64_t, 3>{30, n, n});
    check_compiled(matmul(a, a), run(interpreter(), matmul(a, a)));
    const auto spelt =
        sum(generate(shape(30, n, n, n), [m = use(a)](Index b, Index i, Index j, Index k) {
          return m(b, i, k) * m(b, k, j);
        }));
    CHECK(explain(backend("cpu"), spelt).kernel_count() == 1);
  }
}

TEST_CASE("a square by pow is a product") {
  const auto x = use(digits<float>(std::array<int64_t, 2>{20, 30}));
  const auto d = replicate(x, all, 20, all) - replicate(x, 20, all, all);
  check_is_one_contraction(sum(pow(d, 2)));
  check(pow(use(Vector<float>{3}), cast<float>(Exp<bool>(true))), {3});
  check(sum(pow(d, 2)), run(interpreter(), sum(d * d)));
}

TEST_CASE("windows of one width are not ragged, and each is checked") {
  const auto x = use(Vector<int>{1, 2, 3, 4, 5, 6});
  const auto window = [&](Index t) { return slice(x, range(2 * t - 1, 2 * t + 2)); };
  const auto totals = [&](const Vector<int64_t>& centres) {
    return map([&](Index t) { return the(sum(window(t))); }, centres);
  };
  check(totals({1, 2}), {9, 15});
  check_fails<ShapeError>(totals({1, 3}), {"range(5, 8, 1)"});
  check_fails<ShapeError>(vmap(window, Vector<int64_t>{1, int64_t{1} << 40}),
                          {"is outside an axis of extent 6"});
  check_fails<ShapeError>(
      sum(vmap([&](Index t) { return slice(x, range(t, t + 9)); }, Vector<int64_t>{0})),
      {"range(0, 9, 1)"});
  check(map([&](Index t) { return the(sum(slice(x, range(t + 1, t)))); }, Vector<int64_t>{99}),
        {0});
  check(vmap([&](Index t) { return slice(x, range(t, t - 3, -2)); }, Vector<int64_t>{2, 5}),
        {{3, 1}, {6, 4}});
  CHECK(explain(backend("cpu"),
                vmap([&](Index t) { return fft(cast<float>(window(t))); }, Vector<int64_t>{1, 2}))
            .kernel_count() <= 3);

  const auto image = use(digits<float>(std::array<int64_t, 2>{40, 30}));
  const auto filters = use(digits<float>(std::array<int64_t, 3>{20, 3, 3}, 1));
  const auto by_slices = generate(shape(20, 38, 28), [&](Index f, Index i, Index j) {
    return the(
        sum_all(slice(image, range(i, i + 3), range(j, j + 3)) * slice(filters, f, all, all)));
  });
  check_is_one_contraction(by_slices);
  check_compiled(by_slices, run(interpreter(), by_slices));
}

} // namespace
} // namespace weft::test
