#pragma once

#include <span>

#include "backend-opencl/context.hpp"
#include "backend-opencl/signature.hpp"
#include "gpu/gpu.hpp"

namespace weft::opencl {

/// An entry point of a program that is built.
class Kernel {
public:
  Kernel(Context& context, cl_program program, Signature signature, std::size_t parameter_bytes);

  /// `BackendError` if the compiler has given it sub-groups of another size.
  void require_sub_groups_of(std::size_t size) const;
  void launch(gpu::Grid grid, std::span<const ir::Bits> words) const;

private:
  void launch_packed(gpu::Grid grid, std::span<ir::Bits> words) const;
  [[nodiscard]] Owned<cl_mem> make_table(std::span<ir::Bits> words) const;
  /// `last` is the number of the last parameter.
  void enqueue(gpu::Grid grid, cl_uint last) const;
  template <class T>
  void set(cl_uint number, const T& value) const {
    // NOLINTNEXTLINE(bugprone-sizeof-expression): a buffer is passed as its handle.
    api_.set_argument(handle_.get(), number, sizeof value, &value);
  }

  const Api& api_ = Api::instance();
  Context& context_;
  Signature signature_;
  Passing passing_;
  Owned<cl_kernel> handle_;
};

} // namespace weft::opencl
