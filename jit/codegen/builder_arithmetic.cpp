// The language's arithmetic in LLVM's, where division, shifts and conversions are partial.
#include <algorithm>
#include <cmath>
#include <limits>

#include "jit/codegen/builder_state.hpp"

namespace weft::jit {
namespace {

namespace intrinsic = llvm::Intrinsic;

/// Emits one operation on operands that have the same lanes.
class Operation {
public:
  Operation(llvm::IRBuilder<>& ir, const Regs& operands)
      : ir_(ir), builder_(*operands.front().builder), operands_(operands), a_(operands.front()),
        b_(operands.back()), is_signed_(ir::is_signed_integer(a_.type)) {}

  Reg on_floats(Op op) {
    switch (op) {
      case Op::Add: return float_sum();
      case Op::Sub: return same(ir_.CreateFSub(a_.raw, b_.raw));
      case Op::Mul: return same(ir_.CreateFMul(a_.raw, b_.raw));
      case Op::FusableMul: return fusable_product();
      case Op::Chain: return chained_product();
      case Op::Div: return same(ir_.CreateFDiv(a_.raw, b_.raw));
      case Op::Neg: return same(ir_.CreateFNeg(a_.raw));
      case Op::Min:
        return has_extremes() ? call(intrinsic::minimum) : float_extreme(a_ < b_, b_ < a_, Op::Or);
      case Op::Max:
        return has_extremes() ? call(intrinsic::maximum) : float_extreme(b_ < a_, a_ < b_, Op::And);
      case Op::Eq: return test(ir_.CreateFCmpOEQ(a_.raw, b_.raw));
      case Op::Ne: return test(ir_.CreateFCmpUNE(a_.raw, b_.raw));
      case Op::Lt: return test(ir_.CreateFCmpOLT(a_.raw, b_.raw));
      case Op::Le: return test(ir_.CreateFCmpOLE(a_.raw, b_.raw));
      case Op::Abs: return call(intrinsic::fabs);
      case Op::Floor: return call(intrinsic::floor);
      case Op::Ceil: return call(intrinsic::ceil);
      case Op::Trunc: return call(intrinsic::trunc);
      case Op::Rint: return call(intrinsic::rint);
      case Op::Round: return round();
      case Op::Sqrt: return square_root();
      case Op::Fma: return call(intrinsic::fma);
      case Op::CopySign: return call(intrinsic::copysign);
      default: ir::internal_error("this operation does not take floats");
    }
  }

  Reg on_integers(Op op) {
    switch (op) {
      case Op::Add: return same(ir_.CreateAdd(a_.raw, b_.raw));
      case Op::Sub: return same(ir_.CreateSub(a_.raw, b_.raw));
      case Op::Mul: return same(ir_.CreateMul(a_.raw, b_.raw));
      case Op::Div: return quotient();
      case Op::Rem: return a_ - quotient() * b_;
      case Op::Neg: return same(ir_.CreateNeg(a_.raw));
      case Op::Abs: return is_signed_ ? call_total(intrinsic::abs) : a_;
      case Op::Min: return call(is_signed_ ? intrinsic::smin : intrinsic::umin);
      case Op::Max: return call(is_signed_ ? intrinsic::smax : intrinsic::umax);
      case Op::And: return same(ir_.CreateAnd(a_.raw, b_.raw));
      case Op::Or: return same(ir_.CreateOr(a_.raw, b_.raw));
      case Op::Xor: return same(ir_.CreateXor(a_.raw, b_.raw));
      case Op::Shl:
      case Op::Shr: return shift(op);
      case Op::Popcount: return call(intrinsic::ctpop);
      case Op::LeadingZeros: return call_total(intrinsic::ctlz);
      case Op::TrailingZeros: return call_total(intrinsic::cttz);
      case Op::Eq: return compare(llvm::CmpInst::ICMP_EQ);
      case Op::Ne: return compare(llvm::CmpInst::ICMP_NE);
      case Op::Lt: return compare(is_signed_ ? llvm::CmpInst::ICMP_SLT : llvm::CmpInst::ICMP_ULT);
      case Op::Le: return compare(is_signed_ ? llvm::CmpInst::ICMP_SLE : llvm::CmpInst::ICMP_ULE);
      case Op::InBounds: return compare(llvm::CmpInst::ICMP_ULT);
      default: ir::internal_error("this operation does not take integers");
    }
  }

private:
  [[nodiscard]] Reg same(llvm::Value* raw) const { return {&builder_, raw, a_.type, a_.lanes}; }
  [[nodiscard]] Reg test(llvm::Value* raw) const { return {&builder_, raw, Type::Bool, a_.lanes}; }
  Reg compare(llvm::CmpInst::Predicate how) { return test(ir_.CreateICmp(how, a_.raw, b_.raw)); }
  Reg real(double value) { return builder_.constant(a_.type, ir::float_bits(a_.type, value)); }

  Reg call(intrinsic::ID id) {
    std::vector<llvm::Value*> arguments;
    for (const Reg& operand : operands_) arguments.push_back(operand.raw);
    return same(ir_.CreateIntrinsic(id, {a_.raw->getType()}, arguments));
  }

  /// For the intrinsics whose flag says that one operand gives poison.
  Reg call_total(intrinsic::ID id) {
    return same(ir_.CreateIntrinsic(id, {a_.raw->getType()}, {a_.raw, ir_.getFalse()}));
  }

  Reg chained_product() {
    const Reg zero = builder_.constant(a_.type, 0);
    return builder_.select((a_ != zero) & (b_ != zero), a_ * b_, zero);
  }

  /// Its flag is only a mark for `float_sum`, as no sum has one to match.
  Reg fusable_product() {
    llvm::Value* product = ir_.CreateFMul(a_.raw, b_.raw);
    if (auto* made = llvm::dyn_cast<llvm::Instruction>(product)) made->setHasAllowContract(true);
    return same(product);
  }

  /// It fuses here, so that the bits do not depend on what LLVM makes of the code around it.
  Reg float_sum() {
    for (const auto& [term, other] : {std::pair{b_.raw, a_.raw}, std::pair{a_.raw, b_.raw}}) {
      const auto* product = llvm::dyn_cast<llvm::Instruction>(term);
      if (product != nullptr && product->getOpcode() == llvm::Instruction::FMul &&
          product->hasAllowContract() && !product->hasAllowReassoc())
        return same(ir_.CreateIntrinsic(intrinsic::fmuladd, {term->getType()},
                                        {product->getOperand(0), product->getOperand(1), other}));
    }
    return same(ir_.CreateFAdd(a_.raw, b_.raw));
  }

  [[nodiscard]] bool has_extremes() const {
    return builder_.dialect().has_float_extremes && a_.type == Type::F32;
  }

  /// The two choices differ only between zeros, or at a NaN. Their bits ORed then give the
  /// negative zero, or a NaN; for a maximum, the signs are ANDed instead.
  Reg float_extreme(Reg a_wins, Reg b_wins, Op on_signs) {
    const Type bits = ir::unsigned_of(a_.type);
    const Reg x = builder_.bit_cast(bits, builder_.select(a_wins, a_, b_));
    const Reg y = builder_.bit_cast(bits, builder_.select(b_wins, b_, a_));
    if (on_signs == Op::Or) return builder_.bit_cast(a_.type, x | y);
    const Reg sign = builder_.constant(bits, ir::float_bits(a_.type, -0.0));
    return builder_.bit_cast(a_.type, (x | y) ^ ((x ^ y) & sign));
  }

  /// NVPTX approximates a root only if it is promised no infinity, which its instruction handles.
  /// For a double it would give no more digits than for a float.
  Reg square_root() {
    const Reg root = call(intrinsic::sqrt);
    if (builder_.dialect().quirks.approximates_only_finite_roots &&
        builder_.dialect().is_fast_math && a_.type == Type::F32)
      llvm::cast<llvm::Instruction>(root.raw)->setHasNoInfs(true);
    return root;
  }

  Reg round() {
    const double below_half =
        a_.type == Type::F32 ? std::nextafter(0.5F, 0.0F) : std::nextafter(0.5, 0.0);
    return builder_.apply(Op::Trunc, {a_ + builder_.apply(Op::CopySign, {real(below_half), a_})});
  }

  Reg quotient() {
    const Reg negates = is_signed_ ? b_ == -1 : builder_.boolean(false);
    const Reg safe =
        builder_.splat(builder_.select((b_ == 0) | negates, like(b_, 1), b_), a_.lanes);
    const bool prefers_floats = !Builder::known(safe) && a_.lanes > 1 &&
                                ir::bytes_of(a_.type) <= 4 && !builder_.dialect().is_simt;
    const auto divide = is_signed_ ? llvm::Instruction::SDiv : llvm::Instruction::UDiv;
    const Reg divided =
        prefers_floats ? quotient_in_floats(safe) : same(ir_.CreateBinOp(divide, a_.raw, safe.raw));
    return builder_.select(negates, like(a_, 0) - a_, divided);
  }

  /// Vector units divide only floats. With this many spare digits, rounding never crosses a whole
  /// number, so the truncated quotient is exact.
  Reg quotient_in_floats(Reg divisor) {
    const llvm::IRBuilderBase::FastMathFlagGuard restore(ir_);
    ir_.clearFastMathFlags();
    const Type wide = ir::bytes_of(a_.type) == 4 ? Type::F64 : Type::F32;
    llvm::Value* ratio = (builder_.cast(wide, a_) / builder_.cast(wide, divisor)).raw;
    const auto truncate = is_signed_ ? llvm::Instruction::FPToSI : llvm::Instruction::FPToUI;
    return same(ir_.CreateCast(truncate, ratio, a_.raw->getType()));
  }

  Reg shift(Op op) {
    const int width = ir::width_of(a_.type);
    const Reg is_inside = binary(Op::InBounds, b_, width);
    llvm::Value* count =
        builder_.splat(builder_.select(is_inside, b_, like(b_, width - 1)), a_.lanes).raw;
    if (op == Op::Shr && is_signed_) return same(ir_.CreateAShr(a_.raw, count));
    llvm::Value* shifted =
        op == Op::Shl ? ir_.CreateShl(a_.raw, count) : ir_.CreateLShr(a_.raw, count);
    return builder_.select(is_inside, same(shifted), like(a_, 0));
  }

  llvm::IRBuilder<>& ir_;
  Builder& builder_;
  const Regs& operands_;
  Reg a_;
  Reg b_;
  bool is_signed_;
};

/// Of unsigned values. With a 128-bit product, LLVM would go on to make 128-bit divisions, which
/// call a library that kernels do not have.
Reg high_half_of_product(Reg a, Reg b) {
  Builder& builder = *a.builder;
  if (a.type == Type::U32)
    return builder.cast(Type::U32, builder.cast(Type::U64, a) * builder.cast(Type::U64, b) >> 32);
  const auto low = [](Reg word) { return word & 0xffff'ffff; };
  const Reg first = (a >> 32) * low(b) + (low(a) * low(b) >> 32);
  const Reg second = low(a) * (b >> 32) + low(first);
  return (a >> 32) * (b >> 32) + (first >> 32) + (second >> 32);
}

/// A double as a float whose last bit says whether it is inexact, so that it rounds to a half as
/// the double would.
Reg rounded_to_odd(Reg value) {
  Builder& builder = *value.builder;
  const Reg nearest = builder.cast(Type::F32, value);
  const Reg back = builder.cast(Type::F64, nearest);
  const Reg overshoots = builder.apply(Op::Abs, {back}) > builder.apply(Op::Abs, {value});
  const Reg truncated = builder.bits_of(nearest) - builder.cast(Type::U32, overshoots);
  return builder.bit_cast(Type::F32, truncated | builder.cast(Type::U32, back != value));
}

/// `And` and `Or` with a constant, so that `is_true` recognises code with no masks.
std::optional<Reg> fold_logic(Op op, Reg a, Reg b) {
  if (a.type != Type::Bool || (op != Op::And && op != Op::Or)) return std::nullopt;
  if (Builder::known(b)) std::swap(a, b);
  const std::optional<std::int64_t> constant = Builder::known(a);
  if (!constant) return std::nullopt;
  return (*constant != 0) == (op == Op::And) ? b : a;
}

} // namespace

Reg Builder::constant(Type type, Bits bits) {
  llvm::Value* raw = state_->ir.getIntN(ir::width_of(type), bits);
  return {this, state_->ir.CreateBitCast(raw, state_->type_of(type)), type};
}

std::optional<std::int64_t> Builder::known(Reg value) {
  const auto* constant = llvm::dyn_cast<llvm::Constant>(value.raw);
  if (constant != nullptr && value.lanes > 1) constant = constant->getSplatValue();
  const auto* integer = llvm::dyn_cast_or_null<llvm::ConstantInt>(constant);
  if (integer == nullptr) return std::nullopt;
  return ir::integer_value(value.type, integer->getZExtValue());
}

Reg Builder::apply(Op op, Regs operands) {
  if (ir::is_hint(op)) return operands.back();
  if (op == Op::Select) return select(operands[0], operands[1], operands[2]);
  if (const auto folded = fold_logic(op, operands.front(), operands.back())) return *folded;
  const bool ignores_nan_bits = op == Op::Add || op == Op::Sub || op == Op::Mul ||
                                op == Op::FusableMul || op == Op::Div || ir::is_comparison(op);
  if (ignores_nan_bits && operands.front().type == Type::F32)
    for (Reg& operand : operands) operand.raw = state_->any_nan_for(operand.raw);
  const int lanes = std::ranges::max(operands, {}, &Reg::lanes).lanes;
  operands = splat(std::move(operands), lanes);
  if (ir::is_library_call(op)) return dialect_.call_library(*this, op, operands);
  ir::ensure(operands.front().type == operands.back().type, "operands have one type");
  Operation operation(state_->ir, operands);
  return ir::is_float(operands.front().type) ? operation.on_floats(op) : operation.on_integers(op);
}

Reg Builder::divide(Reg a, Reg divisor, Reg reciprocal) {
  const Type natural = ir::unsigned_of(a.type);
  const int width = ir::width_of(natural);
  const Reg dividend = cast(natural, apply(Op::Abs, {a}));
  const Reg magnitude = cast(natural, apply(Op::Abs, {divisor}));
  // The quotient, or one less.
  const Reg estimate = high_half_of_product(dividend, cast(natural, reciprocal >> (64 - width)));
  const Reg quotient =
      cast(a.type, estimate + cast(natural, dividend - estimate * magnitude >= magnitude));
  if (!ir::is_signed_integer(a.type)) return quotient;
  return select((a ^ divisor) < 0, like(a, 0) - quotient, quotient);
}

Reg Builder::unwrapped(Reg value) {
  auto* made = llvm::dyn_cast<llvm::Instruction>(value.raw);
  if (made != nullptr && made->use_empty() && llvm::isa<llvm::OverflowingBinaryOperator>(made))
    made->setHasNoSignedWrap();
  return value;
}

Reg Builder::select(Reg condition, Reg if_true, Reg if_false) {
  if (const auto decided = known(condition)) return *decided != 0 ? if_true : if_false;
  const int lanes = std::max({condition.lanes, if_true.lanes, if_false.lanes});
  // With fast-math flags, LLVM would take a select of floats for a looser minimum or maximum.
  const llvm::IRBuilderBase::FastMathFlagGuard restore(state_->ir);
  state_->ir.clearFastMathFlags();
  return {
      this,
      state_->ir.CreateSelect(condition.raw, splat(if_true, lanes).raw, splat(if_false, lanes).raw),
      if_true.type, lanes};
}

Regs Builder::select(Reg condition, Regs if_true, const Regs& if_false) {
  for (std::size_t k = 0; k != if_true.size(); ++k)
    if_true[k] = select(condition, if_true[k], if_false[k]);
  return if_true;
}

Reg Builder::bit_cast(Type type, Reg value) {
  return {this, state_->ir.CreateBitCast(value.raw, state_->type_of(type, value.lanes)), type,
          value.lanes};
}

Reg Builder::bits_of(Reg value) {
  return value.type == Type::Bool ? cast(Type::U8, value)
                                  : bit_cast(ir::unsigned_of(value.type), value);
}

Reg Builder::from_bits(Type type, Reg bits) {
  const Reg low = cast(ir::unsigned_of(type), bits);
  return type == Type::Bool ? low != 0 : bit_cast(type, low);
}

/// A register holds a half's bits, which every target can move. It is LLVM's `half` only here.
///
/// Processors differ in the NaNs that their conversions give, so a NaN's bits are made by hand.
/// Arithmetic takes the hardware's result instead, and LLVM then drops that work.
Reg Builder::convert_half(Reg value) {
  auto& ir = state_->ir;
  const llvm::IRBuilderBase::FastMathFlagGuard restore(ir);
  ir.clearFastMathFlags();
  const int lanes = value.lanes;
  llvm::Type* half = state_->type_of(Type::F32, lanes)->getWithNewType(ir.getHalfTy());
  const auto with_nan = [&](Reg is_nan, Reg nan, llvm::Value* converted) {
    const Reg exact = select(is_nan, nan, {this, converted, nan.type, lanes});
    if (llvm::isa<llvm::SelectInst>(exact.raw)) state_->with_any_nan[exact.raw] = converted;
    return exact;
  };
  if (value.type == Type::F16) {
    const Reg bits = cast(Type::U32, bits_of(value));
    const Reg magnitude = bits & 0x7fff;
    const Reg nan = bit_cast(Type::F32, (bits ^ magnitude) << 16 | magnitude << 13 | 0x7f80'0000);
    return with_nan(magnitude > 0x7c00, nan,
                    ir.CreateFPExt(ir.CreateBitCast(state_->any_nan_for(value.raw), half),
                                   state_->type_of(Type::F32, lanes)));
  }
  const Reg single = value.type == Type::F64 ? rounded_to_odd(value) : value;
  return with_nan(
      value != value, constant(Type::F16, std::numeric_limits<Half>::quiet_NaN().bits()),
      ir.CreateBitCast(ir.CreateFPTrunc(single.raw, half), state_->type_of(Type::F16, lanes)));
}

Reg Builder::cast(Type type, Reg value) {
  auto& ir = state_->ir;
  llvm::Type* target = state_->type_of(type, value.lanes);
  const auto result = [&](llvm::Value* raw) { return Reg{this, raw, type, value.lanes}; };
  if (type == value.type) return value;
  if (type == Type::F16 || value.type == Type::F16) return convert_half(value);
  const bool from_signed = ir::is_signed_integer(value.type);
  if (ir::is_float(type)) {
    if (ir::is_float(value.type)) return result(ir.CreateFPCast(value.raw, target));
    return result(from_signed ? ir.CreateSIToFP(value.raw, target)
                              : ir.CreateUIToFP(value.raw, target));
  }
  if (!ir::is_float(value.type)) return result(ir.CreateIntCast(value.raw, target, from_signed));

  // LLVM's saturating conversion comes out as scalar code on AVX2.
  const bool is_signed = ir::is_signed_integer(type);
  const double past_top = std::ldexp(1.0, ir::width_of(type) - (is_signed ? 1 : 0));
  const auto real = [&](double bound) {
    return constant(value.type, ir::float_bits(value.type, bound));
  };
  const Reg is_high = value >= real(past_top);
  const Reg is_low = value <= real(is_signed ? -past_top : 0);
  const Reg inside = select(is_high | is_low | (value != value), real(0), value);
  const Reg truncated =
      result(is_signed ? ir.CreateFPToSI(inside.raw, target) : ir.CreateFPToUI(inside.raw, target));
  return select(is_high, constant(type, ir::highest_bits(type)),
                select(is_low, constant(type, ir::lowest_bits(type)), truncated));
}

} // namespace weft::jit
