#pragma once

#include <set>
#include <string>
#include <string_view>

#include "backend-opencl/capabilities.hpp"

namespace weft::opencl {

/// What stands before the kernels: the extensions that they need, and the functions that they call.
class Prelude {
public:
  Prelude(const Capabilities& device, int warp_size, bool is_fast_math)
      : device_(device), warp_size_(warp_size), is_fast_math_(is_fast_math) {}

  [[nodiscard]] const Capabilities& device() const { return device_; }
  [[nodiscard]] bool is_fast_math() const { return is_fast_math_; }
  /// Those of a kernel, beside its block's size.
  [[nodiscard]] std::string attributes() const;

  // These throw an `UnsupportedError` that names what the device lacks.
  void need_doubles() { need("cl_khr_fp64", "doubles"); }
  void need_wide_atomics(bool are_extended);
  void need_subnormals() const;

  /// The text of a call. The function is defined here, unless it is one of OpenCL C's own.
  std::string call(const std::string& function, const std::string& arguments);

  [[nodiscard]] std::string text() const;

private:
  void need(const std::string& extension, const std::string& what);
  [[nodiscard]] bool uses_sub_groups() const { return warp_size_ > 1 && !device_.takes_ptx; }

  const Capabilities& device_;
  int warp_size_;
  bool is_fast_math_;
  std::set<std::string> extensions_;
  std::set<std::string, std::less<>> called_;
};

} // namespace weft::opencl
