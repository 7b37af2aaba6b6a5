// Each of these faults gives wrong results with CUDA 13.0 on Hopper.
#include "backend-ptx/ptxas_faults.hpp"

#include <set>
#include <string_view>

namespace weft::ptx {
namespace {

/// Replaces each instruction that is `start`, a result, `middle` and an operand. In `code`, '#'
/// stands for the result and '@' for the operand.
void expand(std::string& ptx, std::string_view start, std::string_view middle,
            std::string_view code) {
  for (auto at = ptx.find(start); at != std::string::npos; at = ptx.find(start, at + 1)) {
    const std::size_t result = at + start.size();
    const std::size_t result_end = ptx.find(middle, result);
    const std::size_t operand = result_end + middle.size();
    const std::size_t end = ptx.find(';', operand);
    std::string block = "\t{ ";
    for (const char each : code) {
      if (each == '#') {
        block.append(ptx, result, result_end - result);
      } else if (each == '@') {
        block.append(ptx, operand, end - operand);
      } else {
        block += each;
      }
    }
    ptx.replace(at, end + 1 - at, block + " }");
  }
}

/// Such as "cvt.ftz.f32.f16 ". LLVM merges a widening with the conversion that follows it.
std::set<std::string> conversions_from_half(const std::string& ptx) {
  std::set<std::string> found;
  for (auto at = ptx.find("\tcvt."); at != std::string::npos; at = ptx.find("\tcvt.", at + 1)) {
    const std::string opcode = ptx.substr(at + 1, ptx.find(' ', at) - at);
    if (opcode.ends_with(".f16 ")) found.insert(opcode);
  }
  return found;
}

} // namespace

std::string avoiding_ptxas_faults(std::string ptx) {
  // A 16-bit negation gets a 32-bit result, so the lowest value does not wrap.
  expand(ptx, "\tabs.s16 ", ",",
         ".reg .s32 wide; cvt.s32.s16 wide, @; abs.s32 wide, wide; cvt.u16.u32 #, wide;");
  expand(ptx, "\tneg.s16 ", ",",
         ".reg .s32 wide; cvt.s32.s16 wide, @;\tneg.s32 wide, wide; cvt.u16.u32 #, wide;");

  // A negation may be lost when two minima or maxima become one instruction. ptxas cannot know
  // that %ctaid.z is zero.
  expand(ptx, "\tneg.s32 ", ",", ".reg .u32 zero; mov.u32 zero, %ctaid.z; sub.s32 #, zero, @;");
  expand(ptx, "\tneg.s64 ", ",",
         ".reg .u32 low; .reg .u64 zero; mov.u32 low, %ctaid.z; cvt.u64.u32 zero, low; sub.s64 #, "
         "zero, @;");

  // If a product's high half is unpacked, c * high(a * x) in a loop becomes high(c * a) * x.
  for (const char* unpack : {"mov.b64 {tmp, ", "mov.b64 \t{_, "})
    expand(ptx, unpack, "},", ".reg .u64 high; shr.u64 high, @, 32; cvt.u32.u64 #, high;");

  // A half whose bits are a comparison's 0 or 1 may be widened as if it were that integer.
  for (const std::string& widen : conversions_from_half(ptx)) {
    expand(ptx, '\t' + widen, ",",
           ".reg .u32 zero; .reg .b16 bits; mov.u32 zero, %ctaid.z; cvt.u16.u32 bits, zero; "
           "or.b16 bits, bits, @; " +
               widen + "#, bits;");
  }
  return ptx;
}

} // namespace weft::ptx
