// Floats have the same bits on any number of ranks, however they are cut.
#include "tests/mpi/ranks.hpp"

namespace weft::test {
namespace {

template <class T, int R>
Array<T, R> noise(const Shape<R>& extents) {
  return run(own_backend(), random_uniform<T>(11, extents) * 2 - 0.7);
}

/// Compares all the ranks, at several cuts, with this one alone; and that with a plain run.
template <class T, int R, class F>
void check_bits(const Array<T, R>& array, const F& f, Location where = Location::current()) {
  static const mpi::World alone(MPI_COMM_SELF, own_backend());
  const auto expected = alone.run(f(use(alone.from_local(array))));
  const int64_t rows = array.extent(0);
  for (const std::vector<int64_t>& starts : {std::vector<int64_t>{0, 1, 2, rows - 3, rows - 1},
                                             {0, rows / 3 + 1, rows / 3 + 1, rows / 2, rows - 7},
                                             {0, 0, rows / 5, rows / 5 + 2, rows}}) {
    INFO("rank 1 starts at ", starts[1]);
    check_same(world().run(f(use(cut_at(array, starts)))), expected, {}, where);
  }
  const auto plain = flatten(f(use(array)));
  const double size = run(own_backend(), maximum(cast<double>(abs(plain))))();
  CHECK(run(own_backend(), maximum(cast<double>(abs(plain - flatten(expected)))))() <= 1e-3 * size);
}

TEST_CASE("a fold along the cut axis has the same bits for any cut") {
  const auto v = noise<float>(shape(100'003));
  check_bits(v, [](auto x) { return sum(x); });
  check_bits(v, [](auto x) { return sum(sin(x) * roll(5, x)); });
  check_bits(v, [](auto x) { return product(1 + x / 4096); });
  check_bits(v, [](auto x) { return variance(x); });
  check_bits(v, [](auto x) { return sum(filter([](auto y) { return y > 0; }, x)); });
  check_bits(v, [](auto x) { return sum(sort(x)); });
  check_bits(v, [](auto x) { return fold([](auto s, auto y) { return s / 2 + y; }, 0, x); });
  for (const int64_t columns : {3, 70}) {
    const auto m = noise<float>(shape(1'501, columns));
    check_bits(m, [](auto x) { return sum_all(x * x); });
    check_bits(m, [](auto x) { return sum<0>(x); });
    check_bits(m, [](auto x) { return matmul(transpose(x), x); });
  }
}

TEST_CASE("work along rows has the same bits, however few of them a rank has") {
  for (const int64_t columns : {5, 100, 3'000}) {
    const auto m = noise<float>(shape(67, columns));
    check_bits(m, [](auto x) { return sum(exp(x)); });
    check_bits(m, [](auto x) { return matmul(x, transpose(x)); });
    check_bits(m,
               [](auto x) { return vmap([](auto row) { return row / the(sum(row * row)); }, x); });
    check_bits(m, [](auto x) { return real(fft(cast<std::complex<float>>(x))); });
  }
}

TEST_CASE("transforms, segments and random numbers have the same bits for any cut") {
  const auto complex = [](auto x) { return cast<std::complex<double>>(x); };
  check_bits(noise<double>(shape(48, 20)), [&](auto x) { return imag(fft_all(complex(x))); });
  const auto v = noise<double>(shape(3 << 12));
  check_bits(v, [&](auto x) { return real(fft(complex(x))); });
  check_bits(v, [](auto x) { return fold_seg(std::plus{}, 0, x, iota<int>(shape(150))); });
  check_bits(v, [](auto x) { return x + random_normal<double>(3, shape(x)); });
}

} // namespace
} // namespace weft::test
