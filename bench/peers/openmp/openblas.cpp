// The peers from OpenBLAS and its LAPACK, with plain loops around them where it has no routine.
#include <algorithm>
#include <cstdint>

#include <cblas.h>

#include "openmp/host.hpp"
#include "product_shape.hpp"

extern "C" {
void sgesv_(const int* n, const int* sides, float* a, const int* lda, int* pivots, float* b,
            const int* ldb, int* info);
void spotrf_(const char* triangle, const int* n, float* a, const int* lda, int* info);
}

using namespace peer;

namespace {

using std::int64_t;

template <class T>
void multiply(const ProductShape& shape, const T* a, const T* b, T* out) {
  const auto call = [&](auto gemm) {
    gemm(CblasRowMajor, shape.is_left_turned ? CblasTrans : CblasNoTrans,
         shape.is_right_turned ? CblasTrans : CblasNoTrans, shape.rows, shape.columns, shape.terms,
         1, a, shape.left_pitch, b, shape.right_pitch, 0, out, shape.columns);
  };
  if constexpr (sizeof(T) == 4) {
    call(cblas_sgemm);
  } else {
    call(cblas_dgemm);
  }
}

template <class T>
Timed matmul(Job& job) {
  const ProductShape shape(job);
  return [shape, a = job.input<T>(0), b = job.input<T>(1), out = job.output<T>(shape.size())] {
    multiply(shape, a, b, out);
  };
}

template <class From, class To>
void convert(const From* from, To* to, int64_t count) {
#pragma omp parallel for
  for (int64_t k = 0; k < count; ++k) to[k] = static_cast<To>(from[k]);
}

/// OpenBLAS has no halves, so they are widened first.
Timed matmul_half(Job& job) {
  const ProductShape shape(job);
  const auto size = static_cast<int64_t>(shape.size());
  const auto* a = job.input<_Float16>(0);
  const auto* b = job.input<_Float16>(1);
  auto* out = job.output<_Float16>(size);
  auto* wide = job.scratch<float>(3 * size);
  return [=] {
    convert(a, wide, size);
    convert(b, wide + size, size);
    multiply(shape, wide, wide + size, wide + 2 * size);
    convert(wide + 2 * size, out, size);
  };
}

Timed dense_layer(Job& job) {
  const ProductShape shape(job, false);
  const auto* x = job.input<float>(0);
  const auto* w = job.input<float>(1);
  const auto* bias = job.input<float>(2);
  auto* out = job.output<float>(shape.size());
  return [=] {
    multiply(shape, x, w, out);
#pragma omp parallel for
    for (int64_t i = 0; i < shape.rows; ++i) {
      float* row = out + i * shape.columns;
#pragma omp simd
      for (int j = 0; j < shape.columns; ++j) row[j] = std::max(row[j] + bias[j], 0.0F);
    }
  };
}

/// Calls `f` on a copy of each matrix. LAPACK has the threads if there is only one.
template <class F>
void for_each_matrix(const float* matrices, float* copies, int64_t count, int64_t size, F f) {
  const auto take = [&](int64_t k) {
    std::copy_n(matrices + k * size, size, copies + k * size);
    f(k, copies + k * size);
  };
  if (count == 1) return take(0);
#pragma omp parallel for
  for (int64_t k = 0; k < count; ++k) take(k);
}

/// The matrices are symmetric, so their order in memory does not matter.
Timed solve(Job& job) {
  const int64_t count = job.extent(0);
  const auto n = static_cast<int>(job.extent(0, 1));
  const auto* a = job.input<float>(0);
  const auto* b = job.input<float>(1);
  auto* x = job.output<float>(count * n);
  auto* factors = job.scratch<float>(count * n * n);
  auto* pivots = job.scratch<int>(count * n);
  return [=] {
    for_each_matrix(a, factors, count, int64_t{n} * n, [&](int64_t k, float* matrix) {
      const int sides = 1;
      int info = 0;
      std::copy_n(b + k * n, n, x + k * n);
      sgesv_(&n, &sides, matrix, &n, pivots + k * n, x + k * n, &n, &info);
    });
  };
}

Timed cholesky(Job& job) {
  const int64_t count = job.extent(0);
  const auto n = static_cast<int>(job.extent(0, 1));
  const auto* a = job.input<float>(0);
  auto* out = job.output<float>(count * n * n);
  return [=] {
    for_each_matrix(a, out, count, int64_t{n} * n, [&](int64_t /*k*/, float* matrix) {
      int info = 0;
      spotrf_("U", &n, matrix, &n, &info);
      for (int64_t i = 0; i != n; ++i)
        std::fill(matrix + i * n + i + 1, matrix + (i + 1) * n, 0.0F);
    });
  };
}

} // namespace

const PeerLibrary* peer_library() {
  return Library<Host>::of({
      {"matmul", "OpenBLAS", 0.9, matmul<float>},
      {"matmul-double", "OpenBLAS", 0.9, matmul<double>},
      {"matmul-half", "OpenBLAS", no_target, matmul_half},
      {"matmul-256", "OpenBLAS", 0.75, matmul<float>},
      {"matmul-1000", "OpenBLAS", 0.75, matmul<float>},
      {"matmul-tall", "OpenBLAS", 0.75, matmul<float>},
      {"matmul-long", "OpenBLAS", 0.75, matmul<float>},
      {"matmul-left-turned", "OpenBLAS", 0.75, matmul<float>},
      {"matmul-right-turned", "OpenBLAS", 0.75, matmul<float>},
      {"dense-layer", "OpenBLAS", 1.0, dense_layer},
      {"solve-8", "LAPACK", 2.0, solve},
      {"solve-1024", "LAPACK", 0.3, solve},
      {"cholesky-8", "LAPACK", 2.0, cholesky},
      {"cholesky-1024", "LAPACK", 0.3, cholesky},
  });
}
