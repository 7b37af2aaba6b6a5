#include "compiler/graph/evaluate.hpp"

#include <bit>

namespace weft::compiler {
namespace {

/// An operand, extended to 64 bits as its type says.
struct Operand {
  Operand(Type type, Bits bits)
      : wide(static_cast<Bits>(ir::integer_value(type, bits))),
        is_signed(ir::is_signed_integer(type)) {}

  [[nodiscard]] std::int64_t as_signed() const { return static_cast<std::int64_t>(wide); }
  [[nodiscard]] bool is_negative() const { return is_signed && as_signed() < 0; }
  [[nodiscard]] Bits magnitude() const { return is_negative() ? -wide : wide; }
  bool operator<(const Operand& other) const {
    return is_signed ? as_signed() < other.as_signed() : wide < other.wide;
  }

  Bits wide;
  bool is_signed;
};

Bits quotient(const Operand& a, const Operand& b) {
  if (b.wide == 0) return 0;
  const Bits magnitude = a.magnitude() / b.magnitude();
  return a.is_negative() != b.is_negative() ? -magnitude : magnitude;
}

Bits shift_right(const Operand& a, Bits count) {
  const Bits fill = a.is_negative() ? ~Bits{0} : 0;
  return count < 64 ? ((a.wide ^ fill) >> count) ^ fill : fill;
}

[[gnu::always_inline]] inline Bits evaluate_wide(Op op, Type type, Bits a_bits, Bits b_bits) {
  const Operand a(type, a_bits);
  const Operand b(type, b_bits);
  const int width = ir::width_of(type);
  switch (op) {
    case Op::Add: return a.wide + b.wide;
    case Op::Sub: return a.wide - b.wide;
    case Op::Mul: return a.wide * b.wide;
    case Op::Div: return quotient(a, b);
    case Op::Rem: return a.wide - quotient(a, b) * b.wide;
    case Op::Neg: return -a.wide;
    case Op::Abs: return a.magnitude();
    case Op::Min: return a < b ? a.wide : b.wide;
    case Op::Max: return a < b ? b.wide : a.wide;
    case Op::And: return a.wide & b.wide;
    case Op::Or: return a.wide | b.wide;
    case Op::Xor: return a.wide ^ b.wide;
    case Op::Shl: return b_bits < 64 ? a.wide << b_bits : 0;
    case Op::Shr: return shift_right(a, b_bits);
    case Op::Popcount: return std::popcount(a_bits);
    case Op::LeadingZeros: return std::countl_zero(a_bits) - (64 - width);
    case Op::TrailingZeros: return a_bits == 0 ? width : std::countr_zero(a_bits);
    case Op::Eq: return static_cast<Bits>(a_bits == b_bits);
    case Op::Ne: return static_cast<Bits>(a_bits != b_bits);
    case Op::Lt: return static_cast<Bits>(a < b);
    case Op::Le: return static_cast<Bits>(!(b < a));
    case Op::InBounds: return static_cast<Bits>(a_bits < b_bits);
    case Op::Cast: return a.wide;
    default: ir::internal_error("the host was asked for floating-point arithmetic");
  }
}

} // namespace

Bits evaluate(Op op, Type type, Type operand_type, std::span<const Bits> operands) {
  if (ir::is_hint(op)) return operands.back();
  if (op == Op::Select) return operands[0] != 0 ? operands[1] : operands[2];
  return evaluate_wide(op, operand_type, operands.front(), operands.back()) & ir::all_ones(type);
}

Instruction::Instruction(const Graph& graph, Value apply)
    : result(apply), op(graph[apply].op), operand_type(graph.type(graph[apply].operands[0])),
      mask(ir::all_ones(graph.type(apply))) {
  const auto& own = graph[apply].operands;
  operands = {own[0], own[own.size() / 2], own.back()};
  if (!ir::is_hint(op)) return;
  op = Op::Select;
  operands.fill(own.back());
}

void evaluate(std::span<const Instruction> instructions, Bits* values) {
  for (const auto& [result, op, operand_type, operands, mask] : instructions) {
    const Bits first = values[position(operands[0])];
    const Bits last = values[position(operands[2])];
    Bits& value = values[position(result)];
    // Each trip of a loop checks its shapes, and a known type makes that several times as quick.
    if (op == Op::Select) {
      value = first != 0 ? values[position(operands[1])] : last;
    } else if (operand_type == Type::I64) {
      value = evaluate_wide(op, Type::I64, first, last) & mask;
    } else if (operand_type == Type::Bool) {
      value = evaluate_wide(op, Type::Bool, first, last) & mask;
    } else {
      value = evaluate_wide(op, operand_type, first, last) & mask;
    }
  }
}

} // namespace weft::compiler
