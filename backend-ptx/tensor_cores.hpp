// `gpu::MatrixUnit` on NVIDIA's tensor cores: two `mma.sync` of 16 by 8, side by side.
#pragma once

#include "gpu/gpu.hpp"

namespace weft::ptx {

jit::Regs load_fragment(const gpu::Fragment& fragment);
jit::Regs multiply_add(const jit::Regs& left, const jit::Regs& right, const jit::Regs& totals);

} // namespace weft::ptx
