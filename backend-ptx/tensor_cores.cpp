// A fragment has 16 lines, whichever side it is for. Each half of a right one's registers is the
// operand of one instruction.
#include "backend-ptx/tensor_cores.hpp"

namespace weft::ptx {

using namespace jit;

Regs load_fragment(const gpu::Fragment& fragment) {
  const auto& [corner, pitch, runs_along_terms, is_right, in_warp] = fragment;
  Builder& b = *in_warp.builder;
  if (corner.element == Type::F64) {
    const Reg line = in_warp >> 2;
    const Reg term = in_warp & 3;
    const Pointer first = corner + (runs_along_terms ? line * pitch + term : term * pitch + line);
    return {b.load(first), b.load(first + (runs_along_terms ? 8 * pitch : 8))};
  }
  // Each thread names one row of one of four squares of eight.
  const Reg lines = is_right ? (in_warp >> 4) * 8 : in_warp & 8;
  const Reg terms = is_right ? in_warp & 8 : (in_warp >> 4) * 8;
  const Reg own = runs_along_terms ? (lines + (in_warp & 7)) * pitch + terms
                                   : (terms + (in_warp & 7)) * pitch + lines;
  return b.assembly(std::string("ldmatrix.sync.aligned.m8n8.x4") +
                        (runs_along_terms ? "" : ".trans") + ".shared.b16 {$0, $1, $2, $3}, [$4];",
                    Types(4, Type::I32), {b.cast(Type::I32, b.address(corner + own))});
}

Regs multiply_add(const Regs& left, const Regs& right, const Regs& totals) {
  const Type type = totals.front().type;
  const char* instruction = type == Type::F64
                                ? "mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {$0, $1, $2, "
                                  "$3}, {$4, $5}, {$6}, {$7, $8, $9, $10};"
                                : "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {$0, $1, $2, "
                                  "$3}, {$4, $5, $6, $7}, {$8, $9}, {$10, $11, $12, $13};";
  Regs sums;
  for (std::size_t half = 0; half != 2; ++half) {
    Regs operands = left;
    for (std::size_t k = 0; k != right.size() / 2; ++k)
      operands.push_back(right[half * right.size() / 2 + k]);
    for (std::size_t k = 0; k != 4; ++k) operands.push_back(totals[4 * half + k]);
    for (const Reg sum : left.front().builder->assembly(instruction, Types(4, type), operands,
                                                        Builder::Effects::None))
      sums.push_back(sum);
  }
  return sums;
}

} // namespace weft::ptx
