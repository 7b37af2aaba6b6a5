// Fourier transforms.
#include <numbers>

#include "tests/support/test.hpp"

namespace weft::test {
namespace {

using Wide = std::complex<long double>;
using Complex = std::complex<double>;

template <class T, std::size_t R>
Array<std::complex<T>, R> signal(const std::array<int64_t, R>& extents) {
  const auto uniform = [](int64_t k) {
    return static_cast<T>(static_cast<double>(noise(k) >> 11) * 0x1p-52 - 1);
  };
  return tabulate<std::complex<T>>(
      extents, [&](int64_t k) { return std::complex<T>(uniform(k), uniform(~k)); });
}

Wide root(int64_t part, int64_t whole) {
  return std::polar(1.0L, -2 * std::numbers::pi_v<long double> *
                              static_cast<long double>(part % whole) /
                              static_cast<long double>(whole));
}

/// The root of the mean square of the error, beside that of `expected`.
template <class A, class B>
double error_of(const A& found, const B& expected) {
  long double error = 0;
  long double size = 1e-300L;
  for (std::size_t k = 0; k != expected.size(); ++k) {
    error += std::norm(Wide(found[k]) - Wide(expected[k]));
    size += std::norm(Wide(expected[k]));
  }
  return static_cast<double>(std::sqrt(error / size));
}

template <class T, int R>
void check_near(const Acc<Array<T, R>>& program, const Array<T, R>& expected, double epsilons = 4,
                Location where = Location::current()) {
  using Real = decltype(std::abs(T()));
  on_each_backend(
      [&](const Backend& backend) {
        const Array<T, R> found = run(backend, program);
        REQUIRE(found.shape() == expected.shape());
        CHECK(error_of(found.to_vector(), expected.to_vector()) <=
              epsilons * std::numeric_limits<Real>::epsilon());
      },
      where);
}

template <class A>
void check_as_interpreted(const Acc<A>& program, Location where = Location::current()) {
  check_near(program, run(interpreter(), program), 4, where);
}

TEST_CASE("a transform has NumPy's sign and scale") {
  check_near(fft(Vector<double>{1, 2, 0, -1}), {2, {1, -3}, 0, {1, 3}});
  check_near(ifft(Vector<Complex>{2, {1, -3}, 0, {1, 3}}), {1, 2, 0, -1});
  check_near(fft_all(Matrix<float>{{1, 2}, {3, 4}}), {{10, -2}, {-4, 0}});
  check_near(ifft_all(Matrix<float>{{10, -2}, {-4, 0}}), {{1, 2}, {3, 4}});
  check(fft(Vector<double>{5}), {Complex(5)});
  check(ifft(Vector<double>{}), {});
  check(fft<0>(Matrix<float>({0, 3}, {})), Matrix<std::complex<float>>({0, 3}, {}));
  check(fft<0>(Matrix<float>({3, 0}, {})), Matrix<std::complex<float>>({3, 0}, {}));
}

TEST_CASE("short transforms are the sums that define them") {
  for (const int64_t n : {2, 3, 5, 7, 8, 11, 13, 16, 17, 18, 60, 97}) {
    CAPTURE(n);
    const auto rows = signal<double>(std::array<int64_t, 2>{3, n});
    check_near(fft(rows), tabulate<Complex>(rows.shape(), [&](int64_t at) {
                 Wide sum = 0;
                 for (int64_t j = 0; j != n; ++j)
                   sum += Wide(rows(at / n, j)) * root(j * (at % n), n);
                 return Complex(sum);
               }));
  }
}

TEST_CASE("transforms are right in one pass or several, along rows or across them") {
  for (const auto& [rows, n] : {std::pair<int64_t, int64_t>{17, 1024},
                                {9, 1000},
                                {1, 1001},
                                {33, 34},
                                {2, 4096},
                                {9, 4200},
                                {1, 4099},
                                {1, 1 << 17}}) {
    if (rows * n > largest_size()) continue;
    INFO(rows, " rows of ", n);
    check_as_interpreted(fft(signal<float>(std::array{rows, n})));
    if (rows > 1) check_as_interpreted(fft<0>(signal<float>(std::array{n, rows})));
  }
  check_as_interpreted(fft(signal<double>(std::array<int64_t, 2>{5, 2048})));
  check_as_interpreted(ifft(signal<double>(std::array<int64_t, 1>{6000})));
  check_as_interpreted(ifft_all(signal<double>(std::array<int64_t, 3>{6, 19, 10})));
}

TEST_CASE("a long prime length is quick and accurate") {
  const int64_t n = largest_size() > 1 << 22 ? 1'000'003 : 5003;
  const auto spike = tabulate<double>(n, [](int64_t k) { return k == 1; });
  on_each_backend([&](const Backend& backend) {
    const std::vector<Complex> found = run(backend, fft(spike)).to_vector();
    long double worst = 0;
    for (int64_t k = 0; k != n; ++k) worst = std::max(std::abs(Wide(found[k]) - root(k, n)), worst);
    CHECK(worst < 1e-13L);
  });
}

TEST_CASE("real transforms take odd, even and the shortest lengths") {
  const Vector<Complex> half{9, {-3, 2 * std::numbers::sqrt3}};
  check_near(rfft(Vector<double>{1, 2, 6}), half);
  check_near(irfft(3, half), {1, 2, 6});
  check(rfft(Vector<double>{5}), {Complex(5)});
  check(irfft(1, Vector<Complex>{{5, 7}}), {5});
  check(rfft(Vector<double>{}), {Complex(0)});
  check(irfft(0, Vector<Complex>{1}), {});
  check_near(irfft(4, Vector<Complex>{{2, 9}, {1, -3}, {0, not_a_number<double>}}), {1, 2, 0, -1});
  const auto reals = run(real(signal<float>(std::array<int64_t, 2>{34, 20})));
  check_near(irfft<0>(34, rfft<0>(reals)), reals);
  check_near(irfft(20, rfft(reals)), reals);
  check_fails<ShapeError>(irfft(4, half), {"irfft", "4 reals come from 3 entries, not 2"});
  check_fails<ShapeError>(irfft(-2, half), {"irfft", "negative"});
}

TEST_CASE("the work before and after a transform joins it") {
  const auto rows = use(signal<float>(std::array<int64_t, 2>{20, 48}));
  const auto window = iota<float>(shape(48));
  const auto power = norm(ifft(real(rows) * window)) * window;
  check_as_interpreted(power);
  check_as_interpreted(fft<0>(reverse<0>(rows)) * slice(rows, 0, all));
  on_each_backend([&](const Backend& backend) {
    if (is_compiled(backend)) CHECK(explain(backend, power).kernel_count() == 1);
  });
  check_fails<IndexError>(fft(generate(shape(21), [&](Index i) { return rows(i, 0); })),
                          {"(20, 0)"});
}

TEST_CASE("transforms work under vmap, also where the rows differ in length") {
  const auto rows = signal<double>(std::array<int64_t, 2>{4, 12});
  using Row = Acc<Vector<Complex>>;
  check_as_interpreted(vmap([](const Row& row) { return fft(row); }, rows));
  const auto ragged = vmap(
      [](const Row& row, const auto& length) {
        const auto spectrum = fft(take(length, row));
        return sum(spectrum * cast<double>(iota(shape(spectrum))));
      },
      rows, Vector<int>{12, 0, 7, 1});
  check_near(ragged, run(interpreter(), ragged), 30);
}

} // namespace
} // namespace weft::test
