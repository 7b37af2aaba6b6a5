// One lane of an LLVM instruction, as an expression of OpenCL C.
//
// An integer is held in the smallest unsigned type that has room, with its other bits clear. A half
// is held as its bits, and a pointer points to `char`.
#pragma once

#include <string>
#include <vector>

#include "backend-opencl/prelude.hpp"

namespace llvm {
class Constant;
class Instruction;
class Type;
} // namespace llvm

namespace weft::opencl {

/// Names, or expressions that bind as tightly.
using Texts = std::vector<std::string>;

std::string joined(const Texts& texts);
/// Such as `__global`.
std::string space_of(const llvm::Type* pointer);
std::string unsigned_type(unsigned bits);
std::string signed_type(unsigned bits);
std::string as_signed(const std::string& value, unsigned bits);

// Of a vector, these three take the type of a lane.
std::string type_name(const llvm::Type* type, Prelude& prelude);
/// A value as an unsigned integer, and back.
std::string to_bits(const std::string& value, const llvm::Type* type);
std::string from_bits(const std::string& bits, const llvm::Type* type);
/// The same bits, in unsigned lanes of another width.
Texts repacked(const Texts& lanes, unsigned from, unsigned to);

std::string literal(const llvm::Constant& scalar, Prelude& prelude);
/// Of an instruction that works lane by lane and touches no memory, or of a call.
std::string expression(const llvm::Instruction& instruction, const Texts& operands,
                       Prelude& prelude);

[[noreturn]] void refuse(const llvm::Instruction& instruction);

} // namespace weft::opencl
