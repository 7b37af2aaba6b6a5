#pragma once

#include <algorithm>
#include <array>

#include "jit/codegen/builder.hpp"

namespace weft::gpu {

/// Whether a maths function may use the GPU's approximate instructions.
inline bool may_approximate(const jit::Dialect& dialect, ir::Op op, ir::Type type) {
  using enum ir::Op;
  static constexpr std::array approximated{Exp, Exp10, Log, Log2, Log10, Sin, Cos, Tan};
  return dialect.is_fast_math && type == ir::Type::F32 && std::ranges::count(approximated, op) != 0;
}

} // namespace weft::gpu
