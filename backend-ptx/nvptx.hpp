// From a skeleton to PTX, through LLVM's NVPTX target. None of this needs a GPU.
#pragma once

#include <string>

#include "backend-ptx/gpu.hpp"

namespace weft::ptx {

class PtxCompiler {
public:
  /// `capability` is the GPU's, as 90 for 9.0. `libdevice` is the bitcode of NVIDIA's maths
  /// library.
  PtxCompiler(int capability, std::string libdevice, bool is_fast_math);

  [[nodiscard]] const jit::Dialect& dialect() const { return dialect_; }
  [[nodiscard]] static const Intrinsics& intrinsics();
  /// All that `compile` depends on: the architecture, LLVM and libdevice.
  [[nodiscard]] std::string target() const;
  [[nodiscard]] jit::Binary compile(const jit::ModuleWriter& write) const;

private:
  std::string architecture_;
  std::string libdevice_;
  jit::Dialect dialect_;
};

} // namespace weft::ptx
