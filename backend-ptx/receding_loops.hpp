// A fault of ptxas that shows only in a loop's structure, and so is avoided in LLVM's IR.
#pragma once

namespace llvm {
class Module;
}

namespace weft::ptx {

/// Keeps ptxas from counting the trips of loops that move away from their bound. `unknown_zero`
/// names a function that gives a 32-bit zero.
void hide_receding_tests(llvm::Module& module, const char* unknown_zero);

} // namespace weft::ptx
