// The maths functions on the host.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "jit/codegen/builder.hpp"

namespace weft::cpu {

/// The shared libraries that kernels call, and their functions. Looking one up takes the dynamic
/// linker's lock, which a plug-in's initialiser holds while other threads compile for it. So they
/// are all looked up beforehand.
struct MathLibraries {
  std::vector<const char*> names;
  std::vector<void*> handles;
  std::map<std::string, void*> functions;
};

/// The first call decides the width of the vector functions.
const MathLibraries& math_libraries(int vector_bytes);

/// Calls a library function on any number of lanes.
jit::Reg call_math(jit::Builder& builder, ir::Op op, const jit::Regs& operands, int vector_bytes);

} // namespace weft::cpu
