// From a skeleton to OpenCL C. None of this needs a device.
#pragma once

#include "backend-opencl/capabilities.hpp"

namespace weft::opencl {

class SourceWriter final : public gpu::Intrinsics {
public:
  SourceWriter(Capabilities device, bool is_fast_math);

  [[nodiscard]] const Capabilities& capabilities() const { return device_; }
  [[nodiscard]] const gpu::Geometry& geometry() const { return geometry_; }
  [[nodiscard]] const jit::Dialect& dialect() const { return dialect_; }

  /// The source, and each entry point's `Signature`. `UnsupportedError` names what the code needs
  /// and the device lacks.
  [[nodiscard]] jit::Binary write(const jit::ModuleWriter& skeleton) const;

  void declare_kernel(jit::Builder& builder, gpu::LaunchBounds bounds) const override;
  jit::Reg thread(jit::Builder& builder) const override;
  jit::Reg block(jit::Builder& builder) const override;
  void barrier(jit::Builder& builder) const override;
  [[nodiscard]] jit::Reg shuffle(jit::Reg value, jit::Reg source) const override;
  [[nodiscard]] jit::Reg ballot(jit::Reg condition) const override;
  void sync_warp(jit::Builder& builder) const override;
  jit::Pointer shared_memory(jit::Builder& builder) const override;
  [[nodiscard]] jit::Regs load_fragment(const gpu::Fragment& fragment) const override;
  [[nodiscard]] jit::Regs multiply_add(const jit::Regs& left, const jit::Regs& right,
                                       const jit::Regs& totals) const override;

private:
  Capabilities device_;
  gpu::Geometry geometry_;
  jit::Dialect dialect_;
};

} // namespace weft::opencl
