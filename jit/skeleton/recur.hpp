// The parts of a recurrence that do not depend on the device.
#pragma once

#include "jit/codegen/kernel_emitter.hpp"

namespace weft::jit {

/// Where one pass leaves values for the next: column after column, each of `pitch` rows.
struct Handover {
  /// Reads the skeleton's next words, for the buffers that `add_handover_buffers` gave.
  Handover(KernelEmitter& kernel, Reg first, Reg rows);

  Pointers buffers;
  Reg pitch;
};

/// One pass of a recurrence.
class RecurSteps {
public:
  RecurSteps(const KernelEmitter& whole, const compiler::RecurPass& own, const Handover& handover);

  /// Takes one step on a strip of rows: updates `state`, and gives what the step emits, followed by
  /// what it hands on. `element` is followed by what it has been handed.
  Regs take(const Strip& rows, Regs& state, const Regs& element);
  /// The same, with the handover at `place`, in the lanes of `mask`.
  Regs take(const Strip& rows, Regs& state, Regs element, Reg place, Reg mask);

  /// Runs one row from its start to its finish. Its elements are read, and its outputs written, in
  /// strips of `lanes`; only the steps between go one by one.
  void along_row(Reg row, int lanes);

  KernelEmitter kernel;
  const compiler::RecurPass& pass;

private:
  Pointers received_;
  Pointers handed_;
  Reg pitch_;
};

} // namespace weft::jit
