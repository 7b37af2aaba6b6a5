// The parts of a recurrence that do not depend on the device.
#pragma once

#include "jit/codegen/kernel_emitter.hpp"

namespace weft::jit {

/// Takes one step on a strip of rows: updates `state`, and gives what the step emits.
Regs take_step(KernelEmitter& kernel, const Strip& rows, Regs& state, const Regs& element);

/// Runs one row from its start to its finish. Its elements are read, and its outputs written, in
/// strips of `lanes`; only the steps between go one by one.
void recur_along_row(KernelEmitter& kernel, Reg row, int lanes);

} // namespace weft::jit
