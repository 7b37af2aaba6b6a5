// The peers from cuBLAS. Their results stay on the device, as Weft's do.
#include <memory>

#include <cublas_v2.h>

#include "cuda/gpu.cuh"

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

} // namespace

const PeerLibrary* peer_library() {
  return Library<Gpu>::of({
      {"dot", "cuBLAS", 0.95, dot},
      {"yax", "cuBLAS gemv", 0.9, yax},
      {"transpose", "cuBLAS geam", 0.9, transpose},
  });
}
