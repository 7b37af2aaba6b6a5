#pragma once

#include "jit/codegen/builder.hpp"

namespace weft::jit {

/// Of as many vectors as each has lanes, which is a power of two.
Regs transposed(Regs rows);

} // namespace weft::jit
