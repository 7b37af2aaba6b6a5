// Prints a kernel's LLVM IR as OpenCL C.
#pragma once

#include <string>

#include "backend-opencl/prelude.hpp"
#include "backend-opencl/signature.hpp"

namespace llvm {
class Function;
} // namespace llvm

namespace weft::opencl {

// What the IR may say beside LLVM's own instructions. Any other function that it calls is OpenCL
// C's or the prelude's, and its name ends at the first dot.
inline constexpr unsigned global_space = 1;
inline constexpr unsigned local_space = 3;
inline constexpr const char* local_memory_function = "local_memory";
inline constexpr const char* block_size_attribute = "block-size";

/// Of a kernel as the builder leaves it, when each address is still cast to a pointer at once.
Signature signature_of(const llvm::Function& kernel);

/// Also marks the words that the kernel has no more use for.
std::string print_kernel(llvm::Function& kernel, Signature& signature, Prelude& prelude);

} // namespace weft::opencl
