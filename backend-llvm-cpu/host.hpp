// The processor that this runs on, as a target of LLVM.
#pragma once

#include <string>

#include "jit/builder.hpp"
#include "jit/device.hpp"

namespace weft::cpu {

/// The width of the widest vector registers.
int vector_bytes();
std::string processor_name();
jit::Dialect host_dialect(bool is_fast_math);

jit::Code compile_for_host(const jit::ModuleWriter& write, bool is_fast_math);
std::string llvm_ir_for_host(const jit::ModuleWriter& write, bool is_fast_math);

} // namespace weft::cpu
