// The peer from cuSPARSE.
#include <memory>

#include <cusparse.h>

#include "cuda/gpu.cuh"

using namespace peer;

namespace {

void check(cusparseStatus_t status) {
  if (status != CUSPARSE_STATUS_SUCCESS) throw std::runtime_error(cusparseGetErrorString(status));
}

/// What describes y = A x to cuSPARSE.
struct Product {
  Product() = default;
  Product(const Product&) = delete;
  ~Product() {
    cusparseDestroyDnVec(y);
    cusparseDestroyDnVec(x);
    cusparseDestroySpMat(a);
    cusparseDestroy(handle);
  }

  /// The steps of a product differ only in their last argument.
  template <class Step, class Last>
  void call(Step step, Last last) const {
    const float one = 1;
    const float zero = 0;
    check(step(handle, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, a, x, &zero, y, CUDA_R_32F,
               CUSPARSE_SPMV_ALG_DEFAULT, last));
  }

  cusparseHandle_t handle = nullptr;
  cusparseConstSpMatDescr_t a = nullptr;
  cusparseConstDnVecDescr_t x = nullptr;
  cusparseDnVecDescr_t y = nullptr;
};

/// Its analysis of the matrix is not timed.
Timed sparse_product(Job& job) {
  const std::int64_t rows = job.extent(0) - 1;
  const auto product = std::make_shared<Product>();
  check(cusparseCreate(&product->handle));
  check(cusparseCreateConstCsr(&product->a, rows, job.extent(3), job.extent(1), job.input<int>(0),
                               job.input<int>(1), job.input<float>(2), CUSPARSE_INDEX_32I,
                               CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, CUDA_R_32F));
  check(cusparseCreateConstDnVec(&product->x, job.extent(3), job.input<float>(3), CUDA_R_32F));
  auto* out = job.output<float>(rows);
  // It may be scaled by 0, so it must not be NaN.
  peer::check(cudaMemset(out, 0, rows * sizeof(float)));
  check(cusparseCreateDnVec(&product->y, rows, out, CUDA_R_32F));

  std::size_t bytes = 0;
  product->call(cusparseSpMV_bufferSize, &bytes);
  void* scratch = job.scratch<std::byte>(bytes + 1);
  product->call(cusparseSpMV_preprocess, scratch);
  return [=] { product->call(cusparseSpMV, scratch); };
}

} // namespace

const PeerLibrary* peer_library() {
  return Library<Gpu>::of({{"csr", "cuSPARSE", 0.95, sparse_product}});
}
