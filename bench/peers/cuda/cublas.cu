// The peers from cuBLAS. Their results stay on the device, as Weft's do.
#include <memory>
#include <type_traits>

#include <cublas_v2.h>

#include "cuda/gpu.cuh"
#include "product_shape.hpp"

using namespace peer;

namespace {

void check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) throw std::runtime_error(cublasGetStatusString(status));
}

std::shared_ptr<cublasContext> make_handle() {
  cublasHandle_t handle = nullptr;
  check(cublasCreate(&handle));
  return {handle, cublasDestroy};
}

void dot_on_device(cublasHandle_t handle, int n, const float* x, const float* y, float* out) {
  check(cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_DEVICE));
  check(cublasSdot(handle, n, x, 1, y, 1, out));
}

Timed dot(Job& job) {
  const auto n = static_cast<int>(job.extent(0));
  const auto* x = job.input<float>(0);
  const auto* y = job.input<float>(1);
  auto* out = job.output<float>(1);
  return [=, handle = make_handle()] { dot_on_device(handle.get(), n, x, y, out); };
}

/// Only A x is timed.
Timed yax(Job& job) {
  const auto rows = static_cast<int>(job.extent(1, 0));
  const auto columns = static_cast<int>(job.extent(1, 1));
  const auto* y = job.input<float>(0);
  const auto* a = job.input<float>(1);
  const auto* x = job.input<float>(2);
  auto* ax = job.scratch<float>(rows);
  auto* out = job.output<float>(1);
  const auto handle = make_handle();
  job.before_check([=] { dot_on_device(handle.get(), rows, y, ax, out); });
  return [=] {
    const float one = 1;
    const float zero = 0;
    check(cublasSetPointerMode(handle.get(), CUBLAS_POINTER_MODE_HOST));
    // cuBLAS is column-major, so what it sees is the transpose.
    check(cublasSgemv(handle.get(), CUBLAS_OP_T, columns, rows, &one, a, columns, x, 1, &zero, ax,
                      1));
  };
}

Timed transpose(Job& job) {
  const auto rows = static_cast<int>(job.extent(0, 0));
  const auto columns = static_cast<int>(job.extent(0, 1));
  const auto* in = job.input<float>(0);
  const std::size_t size = std::size_t(rows) * columns;
  auto* out = job.output<float>(size);
  // It is also the operand that is scaled by 0, so it must not be NaN.
  peer::check(cudaMemset(out, 0, size * sizeof(float)));
  return [=, handle = make_handle()] {
    const float one = 1;
    const float zero = 0;
    check(cublasSgeam(handle.get(), CUBLAS_OP_T, CUBLAS_OP_N, rows, columns, &one, in, columns,
                      &zero, out, rows, out, rows));
  };
}

/// cuBLAS is column-major, so it is asked for the transpose. Halves are added as floats, and floats
/// are not rounded to TF32.
template <class T>
void multiply(cublasHandle_t handle, const ProductShape& shape, const T* a, const T* b, T* out) {
  constexpr bool is_double = sizeof(T) == 8;
  constexpr cudaDataType type = is_double ? CUDA_R_64F : sizeof(T) == 4 ? CUDA_R_32F : CUDA_R_16F;
  const std::conditional_t<is_double, double, float> one = 1, zero = 0;
  check(cublasGemmEx(handle, shape.is_right_turned ? CUBLAS_OP_T : CUBLAS_OP_N,
                     shape.is_left_turned ? CUBLAS_OP_T : CUBLAS_OP_N, shape.columns, shape.rows,
                     shape.terms, &one, b, type, shape.right_pitch, a, type, shape.left_pitch,
                     &zero, out, type, shape.columns,
                     is_double ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
}

template <class T>
Timed matmul(Job& job) {
  const ProductShape shape(job);
  const auto* a = job.input<T>(0);
  const auto* b = job.input<T>(1);
  auto* out = job.output<T>(shape.size());
  return [=, handle = make_handle()] { multiply(handle.get(), shape, a, b, out); };
}

__global__ void add_bias_and_rectify(float* out, const float* bias, int size, int columns) {
  if (const auto k = static_cast<int>(thread_index()); k < size)
    out[k] = fmaxf(out[k] + bias[k % columns], 0);
}

Timed dense_layer(Job& job) {
  const ProductShape shape(job, false);
  const auto size = static_cast<int>(shape.size());
  const auto* x = job.input<float>(0);
  const auto* w = job.input<float>(1);
  const auto* bias = job.input<float>(2);
  auto* out = job.output<float>(size);
  return [=, handle = make_handle()] {
    multiply(handle.get(), shape, x, w, out);
    add_bias_and_rectify<<<blocks_for(size), block_size>>>(out, bias, size, shape.columns);
  };
}

} // namespace

const PeerLibrary* peer_library() {
  return Library<Gpu>::of({
      {"dot", "cuBLAS", 0.95, dot},
      {"yax", "cuBLAS gemv", 0.9, yax},
      {"transpose", "cuBLAS geam", 0.9, transpose},
      {"matmul", "cuBLAS", 0.85, matmul<float>},
      {"matmul-double", "cuBLAS", 0.75, matmul<double>},
      {"matmul-half", "cuBLAS", 0.45, matmul<__half>},
      {"matmul-256", "cuBLAS", 0.7, matmul<float>},
      {"matmul-1000", "cuBLAS", 0.7, matmul<float>},
      {"matmul-tall", "cuBLAS", 0.7, matmul<float>},
      {"matmul-long", "cuBLAS", 0.7, matmul<float>},
      {"matmul-left-turned", "cuBLAS", 0.7, matmul<float>},
      {"matmul-right-turned", "cuBLAS", 0.7, matmul<float>},
      {"dense-layer", "cuBLAS", 1.0, dense_layer},
  });
}
