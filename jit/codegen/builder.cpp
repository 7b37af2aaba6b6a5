// Functions, control flow, calls and lanes.
#include <algorithm>

#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/MDBuilder.h>

#include "jit/codegen/builder_state.hpp"

namespace weft::jit {

Builder::Builder(Module& module, const Dialect& dialect, const std::string& name, std::size_t words,
                 std::size_t scalars)
    : dialect_(dialect), state_(std::make_unique<State>(module.llvm())) {
  auto& ir = state_->ir;
  const std::vector<llvm::Type*> parameters((dialect.spreads_words ? words : 1) + scalars,
                                            ir.getInt64Ty());
  state_->function =
      llvm::Function::Create(llvm::FunctionType::get(ir.getVoidTy(), parameters, false),
                             llvm::Function::ExternalLinkage, name, module.llvm());
  function().setDoesNotThrow();
  function().addFnAttr("min-legal-vector-width", "512");
  function().addFnAttr("prefer-vector-width", "512");
  ir.SetInsertPoint(state_->new_block());
  if (dialect.is_fast_math) {
    // NaNs and infinities keep their meaning: checks and loop tests may depend on them.
    llvm::FastMathFlags flags = llvm::FastMathFlags::getFast();
    flags.setNoNaNs(false);
    flags.setNoInfs(false);
    ir.setFastMathFlags(flags);
  }
}

Builder::~Builder() { state_->ir.CreateRetVoid(); }

llvm::Function& Builder::function() const { return *state_->function; }

Reg Builder::word(std::size_t k, Type type) {
  const Reg first{this, function().getArg(dialect_.spreads_words ? k : 0), Type::I64};
  const Reg bits = dialect_.spreads_words
                       ? first
                       : load(pointer(Type::I64, first) + static_cast<std::int64_t>(k), 1,
                              {.is_constant = true});
  return from_bits(type, bits);
}

Reg Builder::scalar_parameter(std::size_t k) { return {this, function().getArg(1 + k), Type::I64}; }

Reg Builder::splat(Reg value, int lanes) {
  if (value.lanes == lanes) return value;
  ir::ensure(value.lanes == 1, "vectors that meet have the same lanes");
  return {this, state_->ir.CreateVectorSplat(lanes, value.raw), value.type, lanes};
}

Regs Builder::splat(Regs values, int lanes) {
  for (Reg& value : values) value = splat(value, lanes);
  return values;
}

Reg Builder::iota(Type type, int lanes, std::int64_t step) {
  if (lanes == 1) return integer(type, 0);
  std::vector<llvm::Constant*> values;
  for (int k = 0; k != lanes; ++k) {
    const auto value = static_cast<std::int64_t>(static_cast<Bits>(step) * static_cast<Bits>(k));
    values.push_back(llvm::cast<llvm::Constant>(integer(type, value).raw));
  }
  return {this, llvm::ConstantVector::get(values), type, lanes};
}

Reg Builder::first_lanes(Reg count, int lanes) {
  return iota(Type::I32, lanes) < cast(Type::I32, count);
}

Reg Builder::lane(Reg vector, Reg position) {
  if (vector.lanes == 1) return vector;
  return {this, state_->ir.CreateExtractElement(vector.raw, position.raw), vector.type};
}

Reg Builder::with_lane(Reg vector, int position, Reg value) {
  if (vector.lanes == 1) return value;
  vector.raw = state_->ir.CreateInsertElement(vector.raw, value.raw, position);
  return vector;
}

Reg Builder::shuffle(Reg front, Reg back, int count, const std::function<int(int)>& source) {
  if (count == 1) {
    const int from = source(0);
    return from < front.lanes ? lane(front, index(from)) : lane(back, index(from - front.lanes));
  }
  if (front.lanes == 1)
    return shuffle(splat(front, 2), splat(back, 2), count, [&](int k) { return 2 * source(k); });
  std::vector<int> sources(count);
  for (int k = 0; k != count; ++k) sources[k] = source(k);
  return {this, state_->ir.CreateShuffleVector(front.raw, back.raw, sources), front.type, count};
}

Reg Builder::reversed(Reg vector) {
  return shuffle(vector, vector, vector.lanes, [&](int k) { return vector.lanes - 1 - k; });
}

Reg Builder::repacked(Type type, Reg vector) {
  const int lanes = vector.lanes * ir::bytes_of(vector.type) / ir::bytes_of(type);
  return {this, state_->ir.CreateBitCast(vector.raw, state_->type_of(type, lanes)), type, lanes};
}

Reg Builder::any(Reg mask) {
  if (mask.lanes == 1) return mask;
  if (const auto same = known(mask)) return boolean(*same != 0);
  if (!dialect_.is_simt) return mask_bits(mask) != 0;
  Reg found = lane(mask, index(0));
  for (int k = 1; k != mask.lanes; ++k) found = found | lane(mask, index(k));
  return found;
}

Reg Builder::mask_bits(Reg mask) {
  if (dialect_.is_simt) {
    Reg bits = integer(Type::U64, 0);
    for (int k = 0; k != mask.lanes; ++k) bits = bits | cast(Type::U64, lane(mask, index(k))) << k;
    return bits;
  }
  auto& ir = state_->ir;
  return {this,
          ir.CreateZExt(ir.CreateBitCast(mask.raw, ir.getIntNTy(mask.lanes)), ir.getInt64Ty()),
          Type::U64};
}

void Builder::if_(Reg condition, const Body& then, const Body& otherwise, Odds odds) {
  if (const auto decided = known(condition)) {
    if (const Body& chosen = *decided != 0 ? then : otherwise) chosen();
    return;
  }
  auto& ir = state_->ir;
  llvm::BasicBlock* taken = state_->new_block();
  llvm::BasicBlock* skipped = state_->new_block();
  llvm::BasicBlock* after = state_->new_block();
  llvm::MDBuilder weights(ir.getContext());
  llvm::MDNode* hint = nullptr;
  if (odds == Odds::Likely) hint = weights.createLikelyBranchWeights();
  if (odds == Odds::Unlikely) hint = weights.createUnlikelyBranchWeights();
  ir.CreateCondBr(condition.raw, taken, skipped, hint);
  for (const auto& [block, body] : {std::pair{taken, &then}, std::pair{skipped, &otherwise}}) {
    ir.SetInsertPoint(block);
    if (*body) (*body)();
    ir.CreateBr(after);
  }
  ir.SetInsertPoint(after);
}

void Builder::while_(const std::function<Reg()>& test, const Body& body) {
  auto& ir = state_->ir;
  llvm::BasicBlock* head = state_->new_block();
  llvm::BasicBlock* trip = state_->new_block();
  llvm::BasicBlock* after = state_->new_block();
  ir.CreateBr(head);
  ir.SetInsertPoint(head);
  const Reg goes_on = test();
  ir.CreateCondBr(goes_on.raw, trip, after);
  ir.SetInsertPoint(trip);
  if (body) body();
  ir.CreateBr(head);
  ir.SetInsertPoint(after);
}

void Builder::for_(Reg first, Reg limit, Reg step, const std::function<void(Reg)>& body) {
  const Var counter(first);
  while_([&] { return counter.get() < limit; },
         [&] {
           const Reg at = counter.get();
           body(at);
           counter.set(at + step);
         });
}

void Builder::for_(Reg first, Reg limit, const std::function<void(Reg)>& body) {
  for_(first, limit, like(first, 1), body);
}

void Builder::for_each_lane(Reg mask, const Regs& values, bool may_unroll,
                            const std::function<void(const Regs&)>& body) {
  int lanes = mask.lanes;
  for (const Reg& value : values) lanes = std::max(lanes, value.lanes);
  if (lanes == 1 || (may_unroll && (dialect_.is_simt || is_true(mask)))) {
    for (int k = 0; k != lanes; ++k) {
      Regs scalars = values;
      for (Reg& scalar : scalars) scalar = lane(scalar, index(k));
      if_(lane(mask, index(k)), [&] { body(scalars); });
    }
    return;
  }
  // One branch that is hard to predict for each vector, instead of one for each lane.
  Pointers spills;
  for (const Reg& value : values) {
    spills.push_back(stack_array(value.type, lanes));
    if (value.lanes != 1) store(spills.back(), value);
  }
  const Var remaining(mask_bits(splat(mask, lanes)));
  while_([&] { return remaining.get() != 0; },
         [&] {
           const Reg bits = remaining.get();
           const Reg at = apply(Op::TrailingZeros, {bits});
           Regs scalars = values;
           for (std::size_t k = 0; k != scalars.size(); ++k)
             if (scalars[k].lanes != 1) scalars[k] = load(spills[k] + at);
           body(scalars);
           remaining.set(bits & (bits - 1));
         });
}

Reg Builder::call(const std::string& name, std::optional<Type> result, const Regs& operands,
                  Effects effects) {
  const int lanes = operands.empty() ? 1 : operands.front().lanes;
  std::vector<llvm::Type*> types;
  std::vector<llvm::Value*> arguments;
  for (const Reg& operand : operands) {
    types.push_back(operand.raw->getType());
    arguments.push_back(operand.raw);
  }
  llvm::Type* returned = result ? state_->type_of(*result, lanes) : state_->ir.getVoidTy();
  llvm::CallInst* call = state_->ir.CreateCall(
      state_->module.getOrInsertFunction(name, llvm::FunctionType::get(returned, types, false)),
      arguments);
  call->setDoesNotThrow();
  if (effects == Effects::None) {
    call->setDoesNotAccessMemory();
    call->addFnAttr(llvm::Attribute::WillReturn);
    // LLVM would fold or rewrite a function that it knows, which can change the bits.
    call->addFnAttr(llvm::Attribute::NoBuiltin);
  }
  return {this, call, result.value_or(Type::Bool), lanes};
}

Reg Builder::call_for_each_lane(const std::string& name, const Regs& operands) {
  Reg results = operands.front();
  for (int k = 0; k != results.lanes; ++k) {
    Regs scalars = operands;
    for (Reg& operand : scalars) operand = lane(operand, index(k));
    results = with_lane(results, k, call(name, results.type, scalars, Effects::None));
  }
  return results;
}

Regs Builder::assembly(const std::string& instruction, const Types& results, const Regs& operands,
                       Effects effects) {
  const auto letter_of = [](Type type) {
    if (ir::bytes_of(type) == 8) return ir::is_float(type) ? "d," : "l,";
    return ir::is_float(type) ? "f," : "r,";
  };
  std::string constraints;
  std::vector<llvm::Type*> fields;
  for (const Type type : results) {
    constraints += std::string("=") + letter_of(type);
    fields.push_back(state_->type_of(type));
  }
  std::vector<llvm::Type*> types;
  std::vector<llvm::Value*> arguments;
  for (const Reg& operand : operands) {
    constraints += letter_of(operand.type);
    types.push_back(operand.raw->getType());
    arguments.push_back(operand.raw);
  }
  if (effects == Effects::Any) constraints += "~{memory},";
  constraints.pop_back();

  auto& ir = state_->ir;
  ir::ensure(fields.size() != 1, "an instruction has no result, or several");
  llvm::Type* returned =
      fields.empty() ? ir.getVoidTy() : llvm::StructType::get(ir.getContext(), fields);
  llvm::CallInst* call =
      ir.CreateCall(llvm::InlineAsm::get(llvm::FunctionType::get(returned, types, false),
                                         instruction, constraints, true),
                    arguments);
  call->setConvergent();
  Regs values;
  for (const Type type : results)
    values.push_back({this, ir.CreateExtractValue(call, values.size()), type});
  return values;
}

Var::Var(Reg initial) : slot_(initial) {
  slot_.raw = initial.builder->state_->allocate(initial.raw->getType());
  set(initial);
}

Reg Var::get() const {
  auto& state = *slot_.builder->state_;
  Reg value = slot_;
  value.raw = state.ir.CreateLoad(state.type_of(slot_.type, slot_.lanes), slot_.raw);
  return value;
}

void Var::set(Reg value) const {
  ir::ensure(value.type == slot_.type, "a variable keeps its type");
  Builder& builder = *slot_.builder;
  builder.state_->ir.CreateStore(builder.splat(value, slot_.lanes).raw, slot_.raw);
}

Regs Vars::get() const {
  Regs values;
  for (const Var& var : vars_) values.push_back(var.get());
  return values;
}

void Vars::set(const Regs& values) const {
  for (std::size_t k = 0; k != vars_.size(); ++k) vars_[k].set(values[k]);
}

Regs zeros(Builder& builder, const Types& types, int lanes) {
  Regs values;
  for (const Type type : types) values.push_back(builder.constant(type, 0));
  return builder.splat(std::move(values), lanes);
}

} // namespace weft::jit
