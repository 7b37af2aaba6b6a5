// Dense linear systems.
#include "tests/support/test.hpp"

namespace weft::test {
namespace {

using Complex = std::complex<double>;

double uniform(int64_t k) { return static_cast<double>(noise(k) >> 11) * 0x1p-52 - 1; }

template <class T, std::size_t R>
Array<T, R> random_array(const std::array<int64_t, R>& extents, int64_t seed = 0) {
  return tabulate<T>(extents, [&](int64_t k) {
    if constexpr (std::is_same_v<T, Complex>) {
      return Complex(uniform(k + (seed << 32)), uniform(~k));
    } else {
      return uniform(k + (seed << 32));
    }
  });
}

/// The greatest entry of `a x - b` for each matrix of a batch, beside what rounding alone would
/// leave.
template <class T, int R>
double residual(const Array<T, R>& a, const std::vector<T>& x, const std::vector<T>& b) {
  const int64_t n = a.shape().back();
  const std::vector<T> entries = a.to_vector();
  const int64_t sides = std::ssize(b) * n / std::ssize(entries);
  double worst = 0;
  for (int64_t at = 0; at != std::ssize(b); ++at) {
    const int64_t row = at / sides;
    Complex sum = -Complex(b[at]);
    double scale = 1;
    for (int64_t k = 0; k != n; ++k) {
      const Complex term =
          Complex(entries[row * n + k]) * Complex(x[(row / n * n + k) * sides + at % sides]);
      sum += term;
      scale += std::abs(term);
    }
    worst = std::isnan(std::abs(sum)) ? infinity<double> : std::max(worst, std::abs(sum) / scale);
  }
  return worst;
}

template <class T, int R, int S>
void check_solves(const Array<T, R>& a, const Array<T, S>& b, double tolerance) {
  on_each_backend([&](const Backend& backend) {
    const auto x = run(backend, linalg::solve(a, b));
    REQUIRE(x.shape() == b.shape());
    CHECK(residual(a, x.to_vector(), b.to_vector()) < tolerance);
  });
}

TEST_CASE("solve exchanges rows, and takes vectors or matrices") {
  const Matrix<double> a{{0, 2, 0}, {1e-30, 0, 1}, {4, 0, 0}};
  check(linalg::solve(a, Vector<double>{2, 3, 8}), {2, 1, 3});
  check(linalg::solve(a, Matrix<double>{{2, 4}, {3, 1}, {8, 0}}), {{2, 0}, {1, 2}, {3, 1}});
  check(linalg::solve(Matrix<Half>{{2, 0}, {0, 4}}, Vector<Half>{1, 1}), {0.5, 0.25});
  check(linalg::solve(Matrix<float>({0, 0}, {}), Vector<float>{}), {});
}

TEST_CASE("solve is right on both sides of a panel's edge") {
  for (const int64_t n : {1, 8, 32, 33, 70}) {
    CAPTURE(n);
    check_solves(random_array<double>(std::array{n, n}), random_array<double>(std::array{n}, 1),
                 1e-14);
    check_solves(random_array<float>(std::array<int64_t, 3>{2, n, n}),
                 random_array<float>(std::array<int64_t, 3>{2, n, 5}, 1), 1e-5);
  }
  check_solves(random_array<Complex>(std::array<int64_t, 2>{35, 35}),
               random_array<Complex>(std::array<int64_t, 1>{35}, 1), 1e-14);
  check_solves(random_array<double>(std::array<int64_t, 4>{3, 30, 5, 5}),
               random_array<double>(std::array<int64_t, 3>{3, 30, 5}, 1), 1e-14);
}

TEST_CASE("solve leaves a small residual even if the matrix is badly conditioned") {
  const auto hilbert = tabulate<double>(std::array<int64_t, 2>{40, 40}, [](int64_t k) {
    const int64_t diagonal = k / 40 + k % 40;
    return 1.0 / static_cast<double>(1 + diagonal);
  });
  check_solves(hilbert, run(sum(hilbert)), 1e-14);
}

TEST_CASE("solve reports a zero pivot and wrong shapes, and passes a NaN on") {
  const Vector<double> b{1, 2};
  const std::string line = next_line();
  check_fails<ArithmeticError>(linalg::solve(Matrix<double>{{49, 98}, {49, 98}}, b),
                               {"solve", line, "singular"});
  const auto late =
      generate(shape(40, 40), [](Index i, Index j) { return cast<double>(i == j && i != 39); });
  check_fails<ArithmeticError>(linalg::solve(late, fill(shape(40), 1.0)), {"singular"});
  check_fails<ShapeError>(linalg::solve(fill(shape(2, 3), 1.0), b), {"(2, 3)", "not square"});
  check_fails<ShapeError>(linalg::solve(late, b), {"(40, 40)", "(2)"});
  check_fails<ShapeError>(linalg::solve(fill(shape(0, 2, 2), 1.0), fill(shape(1, 2), 1.0)),
                          {"(0, 2, 2)", "(1, 2)"});
  constexpr double nan = not_a_number<double>;
  check(linalg::solve(Matrix<double>{{0, 1}, {nan, 1}}, b), {nan, nan});
}

TEST_CASE("cholesky gives the lower factor, from the lower triangle alone") {
  constexpr double nan = not_a_number<double>;
  check(linalg::cholesky(Matrix<double>{{4, nan}, {2, 10}}), {{2, 0}, {1, 3}});
  check(linalg::cholesky(Matrix<Complex>{{4, 0}, {{2, 4}, 14}}), {{2, 0}, {{1, 2}, 3}});
  for (const int64_t n : {1, 8, 32, 33, 70}) {
    CAPTURE(n);
    // Every step is exact for a factor of small whole numbers, with powers of two on its diagonal.
    const auto lower = tabulate<float>(std::array<int64_t, 3>{3, n, n}, [&](int64_t k) {
      const int64_t i = k / n % n;
      if (k % n == i) return 1 << noise(k) % 3;
      return k % n < i ? static_cast<int>(noise(k) % 3) + 1 : 0;
    });
    check(linalg::cholesky(run(matmul(lower, transpose(lower)))), lower);
  }
}

TEST_CASE("cholesky reports a matrix that is not positive definite, or not square") {
  for (const double entry : {2.0, 3.0, not_a_number<double>})
    check_fails<ArithmeticError>(linalg::cholesky(Matrix<double>{{4, 0}, {entry, 1}}),
                                 {"cholesky", "not positive definite"});
  check_fails<ArithmeticError>(
      linalg::cholesky(generate(shape(40, 40),
                                [](Index i, Index j) { return cast<double>(i == j && i != 39); })),
      {"not positive definite"});
  check_fails<ShapeError>(linalg::cholesky(fill(shape(0, 3), 1.0)), {"(0, 3)", "not square"});
}

TEST_CASE("many small systems give the bits, and the errors, of one") {
  for (const int64_t n : {1, 2, 5, 9}) {
    CAPTURE(n);
    const auto a = random_array<double>(std::array<int64_t, 3>{301, n, n});
    const auto b = random_array<double>(std::array<int64_t, 3>{301, n, 2}, 1);
    const auto squares = run(matmul(a, transpose(a)));
    const auto x = run(interpreter(), linalg::solve(a, b)).to_vector();
    const auto lower = run(interpreter(), linalg::cholesky(squares)).to_vector();
    on_each_backend([&](const Backend& backend) {
      CHECK(run(backend, linalg::solve(a, b)).to_vector() == x);
      CHECK(run(backend, linalg::cholesky(squares)).to_vector() == lower);
    });
  }
  check_solves(random_array<Complex>(std::array<int64_t, 3>{40, 3, 3}),
               random_array<Complex>(std::array<int64_t, 2>{40, 3}, 1), 1e-14);
  const auto one_singular = run(generate(shape(100, 3, 3), [](Index k, Index i, Index j) {
    return cast<float>(i == j && (k != 70 || i != 2));
  }));
  check_fails<ArithmeticError>(linalg::solve(one_singular, fill(shape(100, 3), 1.0F)),
                               {"solve", "singular"});
  check_fails<ArithmeticError>(linalg::cholesky(one_singular),
                               {"cholesky", "not positive definite"});
  check_fails<ShapeError>(linalg::solve(one_singular, fill(shape(100, 2), 1.0F)),
                          {"(100, 3, 3)", "(100, 2)"});
  check_fails<ShapeError>(linalg::cholesky(random_array<double>(std::array<int64_t, 3>{100, 2, 3})),
                          {"not square"});
}

TEST_CASE("a solver may stand in a function that is said to be associative") {
  const Matrix<double> a{{2, 0}, {0, 4}};
  const auto add = [&](Exp<double> total, Exp<double> x) {
    return x + linalg::solve(a, fill(shape(2), total * 2))(0);
  };
  check(fold(associative(add), 0.0, Vector<double>{1, 2, 3}), 6.0);
}

TEST_CASE("the solvers work under vmap") {
  const auto a = random_array<double>(std::array<int64_t, 3>{5, 6, 6});
  const auto b = random_array<double>(std::array<int64_t, 2>{5, 6}, 1);
  using M = Acc<Matrix<double>>;
  const auto solved =
      vmap([](const M& m, const Acc<Vector<double>>& v) { return linalg::solve(m, v); }, a, b);
  check(solved, run(interpreter(), linalg::solve(a, b)));
  const auto squares = run(matmul(a, transpose(a)));
  check(vmap([](const M& m) { return linalg::cholesky(m); }, squares),
        run(interpreter(), linalg::cholesky(squares)));
}

} // namespace
} // namespace weft::test
