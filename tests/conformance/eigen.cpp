// Eigen's matrices, in and out.
#include "tests/support/test.hpp"

#include <weft/eigen.hpp>

namespace weft::test {
namespace {

Eigen::MatrixXi counting() {
  Eigen::MatrixXi matrix(3, 4);
  matrix << 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11;
  return matrix;
}

TEST_CASE("Eigen's matrices and their parts are read as they are") {
  const Eigen::MatrixXi matrix = counting();
  const Eigen::Matrix<int, 3, 4, Eigen::RowMajor> by_rows = matrix;
  CHECK(view_of(matrix).data == matrix.data());
  check(sum(use(view_of(matrix))), {6, 22, 38});
  check(sum(use(view_of(by_rows))), {6, 22, 38});
  check(use(view_of(matrix.block(1, 1, 2, 2))), {{5, 6}, {9, 10}});
  check(use(view_of(by_rows.block(1, 1, 2, 2).transpose())), {{5, 9}, {6, 10}});
  check(use(view_of(matrix.row(1))), {4, 5, 6, 7});
  check(use(view_of(by_rows.col(1))), {1, 5, 9});
  check(use(view_of(matrix.diagonal())), {0, 5, 10});
}

TEST_CASE("Eigen's matrices and their parts are written as they are") {
  on_each_backend([](const Backend& backend) {
    Eigen::MatrixXi matrix = counting();
    backend.release_memory();
    const std::int64_t in_use = backend.stats().bytes_in_use;
    run_into(backend, view_of(matrix), 2 * use(view_of(matrix)));
    if (backend.name() == "cpu") CHECK(backend.stats().peak_bytes_in_use == in_use);
    run_into(backend, view_of(matrix.block(0, 1, 2, 2)), Matrix<int>{{-1, -2}, {-3, -4}});
    run_into(backend, view_of(matrix.row(2)), iota<int>(shape(4)));

    Eigen::MatrixXi expected(3, 4);
    expected << 0, -1, -2, 6, 8, -3, -4, 14, 0, 1, 2, 3;
    CHECK((matrix == expected));
  });
}

TEST_CASE("a result is an Eigen map") {
  on_each_backend([](const Backend& backend) {
    const auto elements = iota<int>(shape(3, 4));
    const auto [matrix, sums] = run(backend, elements, sum(elements));
    CHECK(as_eigen(matrix).data() == matrix.span().data());
    CHECK((as_eigen(matrix) == counting()));
    CHECK(as_eigen(sums)(2) == 38);
  });
}

} // namespace
} // namespace weft::test
