#include "backend-opencl/print_scalar.hpp"

#include <array>
#include <charconv>

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Support/raw_ostream.h>

#include "backend-opencl/print_kernel.hpp"
#include "dsl/src/ir/failure.hpp"

namespace weft::opencl {
namespace {

using llvm::Instruction;
namespace intrinsic = llvm::Intrinsic;

bool fills_its_type(unsigned bits) { return bits >= 8 && llvm::isPowerOf2_32(bits); }

std::string integer_literal(std::uint64_t value, unsigned bits) {
  const std::string digits =
      value < 1 << 20 ? std::to_string(value) : "0x" + llvm::utohexstr(value, true);
  if (bits <= 16) return '(' + unsigned_type(bits) + ')' + digits;
  return digits + (bits <= 32 ? "u" : "ul");
}

std::string masked(const std::string& value, unsigned bits) {
  if (fills_its_type(bits)) return value;
  return '(' + value + ") & " + integer_literal(llvm::maskTrailingOnes<std::uint64_t>(bits), bits);
}

template <class Float>
std::string shortest_digits(Float value) {
  std::array<char, 32> room{};
  std::string digits(room.data(), std::to_chars(room.data(), room.data() + room.size(), value).ptr);
  return digits.find_first_of(".e") == std::string::npos ? digits + ".0" : digits;
}

class Expression {
public:
  Expression(const Instruction& instruction, const Texts& operands, Prelude& prelude)
      : instruction_(instruction), operands_(operands), prelude_(prelude),
        type_(instruction.getType()->getScalarType()), bits_(type_->getScalarSizeInBits()),
        operand_type_(instruction.getOperand(0)->getType()->getScalarType()),
        a_(operands.empty() ? "" : operands[0]), b_(operands.size() < 2 ? "" : operands[1]) {}

  std::string text() {
    if (computes_on_float()) prelude_.need_subnormals();
    switch (instruction_.getOpcode()) {
      case Instruction::Add: return arithmetic(" + ");
      case Instruction::Sub: return arithmetic(" - ");
      case Instruction::Mul: return arithmetic(" * ");
      case Instruction::Shl: return masked(promoted(a_) + " << " + b_, bits_);
      case Instruction::UDiv: return a_ + " / " + b_;
      case Instruction::URem: return a_ + " % " + b_;
      case Instruction::SDiv: return masked(signed_a() + " / " + signed_b(), bits_);
      case Instruction::SRem: return masked(signed_a() + " % " + signed_b(), bits_);
      case Instruction::LShr: return a_ + " >> " + b_;
      case Instruction::AShr: return masked(signed_a() + " >> " + b_, bits_);
      case Instruction::And: return a_ + " & " + b_;
      case Instruction::Or: return a_ + " | " + b_;
      case Instruction::Xor: return a_ + " ^ " + b_;
      case Instruction::FAdd: return a_ + " + " + b_;
      case Instruction::FSub: return a_ + " - " + b_;
      case Instruction::FMul: return a_ + " * " + b_;
      case Instruction::FDiv: return exactly(a_) + " / " + b_;
      case Instruction::FNeg: return '-' + a_;
      case Instruction::ICmp: return compare_integers(predicate());
      case Instruction::FCmp: return compare_floats(predicate());
      case Instruction::Select: return a_ + " ? " + b_ + " : " + operands_[2];
      case Instruction::Freeze:
      case Instruction::ZExt: return a_;
      case Instruction::Trunc: return masked(a_, bits_);
      case Instruction::SExt: return masked(signed_a(), bits_);
      case Instruction::FPToSI: return masked('(' + signed_type(bits_) + ')' + a_, bits_);
      case Instruction::SIToFP: return converted(signed_a());
      case Instruction::FPExt:
        return operand_type_->isHalfTy() ? prelude_.call("widen_half", a_) : converted(a_);
      case Instruction::FPTrunc:
        return type_->isHalfTy() ? prelude_.call("round_to_half", a_) : converted(a_);
      case Instruction::FPToUI:
      case Instruction::UIToFP:
      case Instruction::PtrToInt:
      case Instruction::IntToPtr: return converted(a_);
      case Instruction::Call: return call(llvm::cast<llvm::CallInst>(instruction_));
      default: refuse(instruction_);
    }
  }

private:
  [[nodiscard]] bool computes_on_float() const {
    return (type_->isFloatTy() || operand_type_->isFloatTy()) &&
           llvm::isa<llvm::BinaryOperator, llvm::FCmpInst, llvm::FPExtInst, llvm::FPTruncInst,
                     llvm::CallInst>(instruction_);
  }

  [[nodiscard]] llvm::CmpInst::Predicate predicate() const {
    return llvm::cast<llvm::CmpInst>(instruction_).getPredicate();
  }
  [[nodiscard]] std::string signed_a() const {
    return as_signed(a_, operand_type_->getScalarSizeInBits());
  }
  [[nodiscard]] std::string signed_b() const {
    return as_signed(b_, operand_type_->getScalarSizeInBits());
  }
  std::string converted(const std::string& value) {
    return '(' + type_name(type_, prelude_) + ')' + value;
  }

  /// C would make a narrow integer an `int`, which must not overflow.
  [[nodiscard]] std::string promoted(const std::string& value) const {
    return bits_ <= 16 ? "(uint)" + value : value;
  }

  /// Signed arithmetic passes on the promise that it does not wrap.
  [[nodiscard]] std::string arithmetic(const char* sign) const {
    if (instruction_.hasNoSignedWrap() && (bits_ == 32 || bits_ == 64))
      return signed_a() + sign + signed_b();
    return masked(promoted(a_) + sign + b_, bits_);
  }

  /// A quotient or a root in `double` has enough digits to round to the right `float`.
  std::string exactly(const std::string& value) {
    if (!type_->isFloatTy() || prelude_.device().divides_exactly || prelude_.is_fast_math())
      return value;
    prelude_.need_doubles();
    return "(double)" + value;
  }

  [[nodiscard]] std::string compare_integers(llvm::CmpInst::Predicate how) const {
    using llvm::ICmpInst;
    if (ICmpInst::isEquality(how)) return a_ + (how == ICmpInst::ICMP_EQ ? " == " : " != ") + b_;
    const std::string sign = std::string(ICmpInst::isLT(how) || ICmpInst::isLE(how) ? " <" : " >") +
                             (ICmpInst::isStrictPredicate(how) ? " " : "= ");
    return ICmpInst::isSigned(how) ? signed_a() + sign + signed_b() : a_ + sign + b_;
  }

  [[nodiscard]] std::string compare_floats(llvm::CmpInst::Predicate how) const {
    using llvm::FCmpInst;
    if (operand_type_->isHalfTy()) refuse(instruction_);
    switch (how) {
      case FCmpInst::FCMP_FALSE: return "false";
      case FCmpInst::FCMP_OEQ: return a_ + " == " + b_;
      case FCmpInst::FCMP_UNE: return a_ + " != " + b_;
      case FCmpInst::FCMP_OLT: return a_ + " < " + b_;
      case FCmpInst::FCMP_OLE: return a_ + " <= " + b_;
      case FCmpInst::FCMP_OGT: return a_ + " > " + b_;
      case FCmpInst::FCMP_OGE: return a_ + " >= " + b_;
      case FCmpInst::FCMP_ONE: return a_ + " < " + b_ + " || " + a_ + " > " + b_;
      case FCmpInst::FCMP_ORD: return a_ + " == " + a_ + " && " + b_ + " == " + b_;
      default: return "!(" + compare_floats(FCmpInst::getInversePredicate(how)) + ')';
    }
  }

  std::string call(const llvm::CallInst& call) {
    const auto built_in = [&](const char* name) { return name + ('(' + joined(operands_) + ')'); };
    switch (call.getIntrinsicID()) {
      case intrinsic::not_intrinsic: return call_by_name(call);
      case intrinsic::smin:
      case intrinsic::smax:
      case intrinsic::umin:
      case intrinsic::umax:
        return compare_integers(llvm::cast<llvm::MinMaxIntrinsic>(call).getPredicate()) + " ? " +
               a_ + " : " + b_;
      case intrinsic::abs: return masked(signed_a() + " < 0 ? 0u - " + a_ + " : " + a_, bits_);
      case intrinsic::ctpop: return "popcount(" + promoted(a_) + ')';
      case intrinsic::ctlz: return "clz((" + unsigned_type(bits_) + ')' + a_ + ')';
      case intrinsic::cttz:
        return "popcount((" + unsigned_type(bits_) + ")(~" + a_ + " & (" + a_ + " - 1)))";
      case intrinsic::sqrt: return "sqrt(" + exactly(a_) + ')';
      case intrinsic::fmuladd:
        return prelude_.device().has_fma ? built_in("fma") : a_ + " * " + b_ + " + " + operands_[2];
      case intrinsic::fma: return built_in("fma");
      case intrinsic::fabs: return built_in("fabs");
      case intrinsic::floor: return built_in("floor");
      case intrinsic::ceil: return built_in("ceil");
      case intrinsic::trunc: return built_in("trunc");
      case intrinsic::rint: return built_in("rint");
      case intrinsic::copysign: return built_in("copysign");
      default: refuse(instruction_);
    }
  }

  /// Beside a float, an integer is an exponent, which has a sign.
  std::string call_by_name(const llvm::CallInst& call) {
    Texts arguments = operands_;
    for (std::size_t k = 0; k != arguments.size(); ++k) {
      const llvm::Type* type = call.getArgOperand(k)->getType();
      if (type_->isFloatingPointTy() && type->isIntegerTy())
        arguments[k] = as_signed(arguments[k], type->getIntegerBitWidth());
    }
    return prelude_.call(call.getCalledFunction()->getName().split('.').first.str(),
                         joined(arguments));
  }

  const Instruction& instruction_;
  const Texts& operands_;
  Prelude& prelude_;
  const llvm::Type* type_;
  unsigned bits_;
  const llvm::Type* operand_type_;
  std::string a_;
  std::string b_;
};

} // namespace

std::string joined(const Texts& texts) { return llvm::join(texts, ", "); }

std::string space_of(const llvm::Type* pointer) {
  const unsigned space = pointer->getPointerAddressSpace();
  if (space == global_space) return "__global";
  return space == local_space ? "__local" : "__private";
}

std::string signed_type(unsigned bits) {
  ir::ensure(bits <= 64, "OpenCL C has a type for each integer");
  if (bits <= 16) return bits <= 8 ? "char" : "short";
  return bits <= 32 ? "int" : "long";
}

std::string unsigned_type(unsigned bits) { return 'u' + signed_type(bits); }

std::string as_signed(const std::string& value, unsigned bits) {
  if (fills_its_type(bits)) return '(' + signed_type(bits) + ')' + value;
  const std::string spare = std::to_string(64 - bits);
  return "((long)((ulong)" + value + " << " + spare + ") >> " + spare + ')';
}

std::string type_name(const llvm::Type* type, Prelude& prelude) {
  type = type->getScalarType();
  if (type->isPointerTy()) return space_of(type) + " char*";
  if (type->isFloatTy()) return "float";
  if (type->isIntegerTy(1)) return "bool";
  if (!type->isDoubleTy()) return unsigned_type(type->getScalarSizeInBits());
  prelude.need_doubles();
  return "double";
}

std::string to_bits(const std::string& value, const llvm::Type* type) {
  if (type->getScalarType()->isFloatTy()) return "as_uint(" + value + ')';
  return type->getScalarType()->isDoubleTy() ? "as_ulong(" + value + ')' : value;
}

std::string from_bits(const std::string& bits, const llvm::Type* type) {
  if (type->getScalarType()->isFloatTy()) return "as_float(" + bits + ')';
  return type->getScalarType()->isDoubleTy() ? "as_double(" + bits + ')' : bits;
}

Texts repacked(const Texts& lanes, unsigned from, unsigned to) {
  if (from == to) return lanes;
  const std::string cast = '(' + unsigned_type(to) + ')';
  Texts result;
  for (std::size_t first = 0; first != lanes.size() * from; first += to) {
    Texts parts;
    if (to < from)
      parts.push_back(masked(lanes[first / from] + " >> " + std::to_string(first % from), to));
    for (unsigned at = 0; to > from && at != to; at += from)
      parts.push_back(cast + lanes[(first + at) / from] + " << " + std::to_string(at));
    result.push_back(cast + '(' + llvm::join(parts, " | ") + ')');
  }
  return result;
}

std::string literal(const llvm::Constant& scalar, Prelude& prelude) {
  const llvm::Type* type = scalar.getType();
  const unsigned bits = type->getScalarSizeInBits();
  if (const auto* integer = llvm::dyn_cast<llvm::ConstantInt>(&scalar)) {
    if (bits == 1) return integer->isOne() ? "true" : "false";
    return integer_literal(integer->getZExtValue(), bits);
  }
  const std::string name = type_name(type, prelude);
  const auto* real = llvm::dyn_cast<llvm::ConstantFP>(&scalar);
  if (real == nullptr) {
    ir::ensure(scalar.isNullValue() || llvm::isa<llvm::UndefValue>(scalar),
               "a constant is a number");
    return '(' + name + ")0";
  }
  const llvm::APFloat& value = real->getValueAPF();
  if (type->isHalfTy() || !(value.isNormal() || value.isPosZero()))
    return from_bits(integer_literal(value.bitcastToAPInt().getZExtValue(), bits), type);
  const std::string digits = type->isFloatTy() ? shortest_digits(value.convertToFloat()) + 'f'
                                               : shortest_digits(value.convertToDouble());
  return value.isNegative() ? '(' + digits + ')' : digits;
}

std::string expression(const Instruction& instruction, const Texts& operands, Prelude& prelude) {
  return Expression(instruction, operands, prelude).text();
}

void refuse(const Instruction& instruction) {
  std::string text;
  llvm::raw_string_ostream(text) << instruction;
  ir::internal_error("OpenCL C has no form for" + text);
}

} // namespace weft::opencl
