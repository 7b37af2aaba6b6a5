#pragma once

#include "jit/runtime/executor.hpp"

namespace weft::jit {

/// Compiles, in parallel, the kernels that a run with these bindings can be foreseen to launch. It
/// reports no failure: the run meets the same one, when it gets there.
void compile_ahead(const Executor& executor, const ir::Bindings& bindings,
                   const ir::Request& request);

} // namespace weft::jit
