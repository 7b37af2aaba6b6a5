// A layer of a neural network, whose matrix product is BLAS's or cuBLAS's. Weft fuses the work
// before it into one kernel, and the work after it into another.
#include <cstdlib>
#include <iostream>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include <dlfcn.h>

#include <weft/weft.hpp>

#include "support/command_line.hpp"

using namespace weft;

namespace {

using Product = Foreign<Matrix<float>(Matrix<float>, Matrix<float>)>;
using Output = MemoryView<float, 2>;
using Operand = MemoryView<const float, 2>;

/// The first of these that loads, or null. Linking one would tie the sample to machines that have
/// it.
void* load_any(const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    if (void* library = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL)) {
      std::cout << "The product comes from " << name << ".\n";
      return library;
    }
  }
  std::cout << "There is no " << names.front() << " here, so the product is Weft's fallback.\n";
  return nullptr;
}

template <class Result, class... Argument>
Result call(void* library, const char* name, Argument... arguments) {
  void* function = dlsym(library, name);
  if (function == nullptr) throw std::runtime_error(dlerror());
  return reinterpret_cast<Result (*)(Argument...)>(function)(arguments...);
}

/// Both libraries are column-major, so they are asked for the transpose: out' = b' a'.
struct Gemm {
  Gemm(Operand a, Operand b)
      : m(static_cast<int>(b.extents[1])), n(static_cast<int>(a.extents[0])),
        k(static_cast<int>(a.extents[1])) {
    if (a.extents[1] != b.extents[0]) throw ShapeError("the matrices' inner extents differ");
  }

  int m;
  int n;
  int k;
  float one = 1;
  float zero = 0;
};

Product with_blas() {
  void* blas = load_any({"libblas.so.3", "libopenblas.so.0"});
  if (blas == nullptr) return {};
  return {.host = [blas](Output out, Operand a, Operand b) {
    const Gemm g(a, b);
    constexpr std::size_t flag_length = 1; // Fortran passes the lengths of strings last.
    call<void>(blas, "sgemm_", "N", "N", &g.m, &g.n, &g.k, &g.one, b.data, &g.m, a.data, &g.k,
               &g.zero, out.data, &g.m, flag_length, flag_length);
  }};
}

Product with_cublas() {
  const char* home = std::getenv("CUDA_HOME");
  const std::string toolkit = home != nullptr ? home : "/usr/local/cuda";
  void* library = load_any({"libcublas.so.13", "libcublas.so.12", toolkit + "/lib64/libcublas.so"});
  if (library == nullptr) return {};
  const auto cublas = [library](const char* name, auto... arguments) {
    if (const int status = call<int>(library, name, arguments...); status != 0)
      throw std::runtime_error(name + std::string(" failed with status ") + std::to_string(status));
  };
  const auto destroy = [library](void* handle) { call<int>(library, "cublasDestroy_v2", handle); };
  // A handle belongs to the context that is current when it is made, so the first call makes it.
  return {.device = [=, handle = std::make_shared<std::shared_ptr<void>>()](
                        CUstream_st* stream, Output out, Operand a, Operand b) {
    if (!*handle) {
      void* made = nullptr;
      cublas("cublasCreate_v2", &made);
      handle->reset(made, destroy);
    }
    const Gemm g(a, b);
    constexpr int as_it_is = 0;
    cublas("cublasSetStream_v2", handle->get(), stream);
    cublas("cublasSgemm_v2", handle->get(), as_it_is, as_it_is, g.m, g.n, g.k, &g.one, b.data, g.m,
           a.data, g.k, &g.zero, out.data, g.m);
  }};
}

} // namespace

int main(int argc, char** argv) {
  std::optional<int> size;
  support::CommandLine command("Computes max(tanh(x / 2) w + bias, 0), with a library's product.");
  command.option("--size", size, 1, 16'384, "The rows of x (default: 64)");
  return command.run(argc, argv, [&](const Backend& device) {
    const int rows = size.value_or(64);
    const auto [x, w, bias] = run(device, random_normal<float>(1, shape(rows, rows + 2)),
                                  random_normal<float>(2, shape(rows + 2, rows + 1)),
                                  random_normal<float>(3, shape(rows + 1)));
    const auto layer = [&, x = use(x), w = use(w), bias = use(bias)](const Product& product) {
      const auto squashed = tanh(x / 2);
      return max(foreign(product, matmul(squashed, w), squashed, w) + bias, 0);
    };

    Product product;
    if (device.name() == "cpu") product = with_blas();
    if (device.name() == "ptx") product = with_cublas();
    const auto program = layer(product);
    const float error = run(device, maximum(flatten(abs(program - layer({})))))();
    if (!(error <= 1e-4F * static_cast<float>(rows)))
      throw std::runtime_error("the fallback differs by " + std::to_string(error));

    run(device, program);
    std::cout << explain(device, program) << '\n' << profile(device, program);
    std::cout << "The fallback agrees.\n";
  });
}
