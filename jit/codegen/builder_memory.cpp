// Loads, stores and atomics.
#include <algorithm>

#include <llvm/IR/Operator.h>

#include "jit/codegen/builder_state.hpp"
#include "jit/codegen/opaque.hpp"

namespace weft::jit {
namespace {

constexpr int widest_alignment = 64;
constexpr int page_bytes = 4096;

Type in_memory(Type type) { return type == Type::Bool ? Type::U8 : type; }

Reg from_memory(Reg loaded, Type type) { return type == Type::Bool ? loaded != 0 : loaded; }

llvm::Align alignment_of(Type element, int lanes, AccessMode access) {
  if (access.is_atomic) return llvm::Align(ir::bytes_of(element));
  return llvm::Align(
      std::min(access.base_alignment, ir::bytes_of(element) * std::min(lanes, access.alignment)));
}

/// Whether it is aligned for accesses of up to 16 bytes.
bool is_whole_access(Type element, int lanes, AccessMode access) {
  return access.alignment >= std::min(lanes, 16 / ir::bytes_of(element));
}

template <class LoadOrStore>
void set_sharing(LoadOrStore& instruction, AccessMode access, const Dialect& dialect) {
  const bool is_real_atomic = access.is_atomic && !dialect.quirks.has_no_atomic_access;
  if (is_real_atomic) instruction.setAtomic(llvm::AtomicOrdering::Monotonic);
  instruction.setVolatile(access.is_opaque || (access.is_atomic && !is_real_atomic));
}

/// With more lanes than this, even a slow gather beats the loads that would replace it.
constexpr int longest_gather_by_lanes = 32;

/// The terms of a sum that does not wrap, or else just the value.
Regs terms_of(Reg value) {
  constexpr std::size_t most_terms = 4;
  Regs terms{value};
  for (std::size_t k = 0; k != terms.size() && terms.size() != most_terms;) {
    const auto* sum = llvm::dyn_cast<llvm::AddOperator>(terms[k].raw);
    if (sum == nullptr || !sum->hasNoSignedWrap()) {
      ++k;
      continue;
    }
    value.raw = sum->getOperand(0);
    terms[k].raw = sum->getOperand(1);
    terms.insert(terms.begin() + static_cast<std::ptrdiff_t>(k), value);
  }
  return terms;
}

llvm::AtomicRMWInst::BinOp atomic_operation(Op op, Type type) {
  using Atomic = llvm::AtomicRMWInst;
  const bool is_signed = ir::is_signed_integer(type);
  switch (op) {
    case Op::Add: return ir::is_float(type) ? Atomic::FAdd : Atomic::Add;
    case Op::Min: return is_signed ? Atomic::Min : Atomic::UMin;
    case Op::Max: return is_signed ? Atomic::Max : Atomic::UMax;
    case Op::And: return Atomic::And;
    case Op::Or: return Atomic::Or;
    case Op::Xor: return Atomic::Xor;
    default: ir::internal_error("this operation has no atomic form");
  }
}

} // namespace

Pointer Builder::pointer(Type element, Reg address, unsigned address_space) {
  auto& ir = state_->ir;
  return {this, ir.CreateIntToPtr(address.raw, ir.getPtrTy(address_space)), element};
}

Reg Builder::address(Pointer pointer) {
  return {this, state_->ir.CreatePtrToInt(pointer.raw, state_->ir.getInt64Ty()), Type::I64};
}

Pointer Builder::offset(Pointer base, Reg elements) {
  const Reg steps = elements.type == Type::I32 ? elements : cast(Type::I64, elements);
  // Added one by one, the terms that a loop does not change can leave it. On a GPU each such
  // address would take two registers.
  for (const Reg term : dialect_.is_simt ? Regs{steps} : terms_of(steps))
    base.raw = state_->ir.CreateGEP(state_->type_of(in_memory(base.element)), base.raw, term.raw);
  return base;
}

Pointer Builder::stack_array(Type element, std::int64_t count) {
  llvm::AllocaInst* array =
      state_->allocate(llvm::ArrayType::get(state_->type_of(in_memory(element)), count));
  array->setAlignment(llvm::Align(dialect_.is_simt ? 16 : widest_alignment));
  return {this, array, element};
}

Reg Builder::load(Pointer from, int lanes, AccessMode access) {
  if (dialect_.quirks.ignores_alignment && !is_whole_access(from.element, lanes, access))
    return gather(from, iota(Type::I32, lanes), boolean(true), access);
  const Type type = in_memory(from.element);
  llvm::LoadInst* load = state_->ir.CreateAlignedLoad(state_->type_of(type, lanes), from.raw,
                                                      alignment_of(type, lanes, access));
  if (access.is_constant)
    load->setMetadata(llvm::LLVMContext::MD_invariant_load,
                      llvm::MDNode::get(load->getContext(), {}));
  set_sharing(*load, access, dialect_);
  return from_memory({this, load, type, lanes}, from.element);
}

void Builder::store(Pointer to, Reg value, AccessMode access) {
  ir::ensure(value.type == to.element, "a store has its buffer's type");
  if (access.is_atomic && ir::bytes_of(value.type) < 4 && !dialect_.has_narrow_atomic_stores) {
    swap_in(to, [&](Reg /*old*/) { return value; });
    return;
  }
  if (dialect_.quirks.ignores_alignment && !is_whole_access(value.type, value.lanes, access)) {
    for (int k = 0; k != value.lanes; ++k) store(to + k, lane(value, index(k)), access);
    return;
  }
  const Reg stored = cast(in_memory(value.type), value);
  llvm::StoreInst* store = state_->ir.CreateAlignedStore(
      stored.raw, to.raw, alignment_of(stored.type, stored.lanes, access));
  set_sharing(*store, access, dialect_);
  if (access.is_streaming && store->getAlign() >= 16) {
    llvm::Metadata* one = llvm::ConstantAsMetadata::get(state_->ir.getInt32(1));
    store->setMetadata(llvm::LLVMContext::MD_nontemporal,
                       llvm::MDNode::get(store->getContext(), one));
  }
}

Reg Builder::load_masked(Pointer base, Reg first, Reg mask, int lanes, AccessMode access) {
  if (is_true(mask)) return load(base + first, lanes, access);
  if (lanes == 1 || dialect_.is_simt)
    return gather(base, first + iota(first.type, lanes), mask, access);
  const Type type = in_memory(base.element);
  const Var loaded(splat(constant(base.element, 0), lanes));
  if (mask.lanes == 1) {
    if_(mask, [&] { loaded.set(load(base + first, lanes, access)); });
    return loaded.get();
  }
  if (ir::bytes_of(type) >= dialect_.narrowest_masked_access) {
    // With no lane the address may be far outside the array, and then the load is very slow.
    if_(any(mask), [&] {
      llvm::Type* vector = state_->type_of(type, lanes);
      llvm::Value* load =
          state_->ir.CreateMaskedLoad(vector, (base + first).raw, alignment_of(type, 1, access),
                                      mask.raw, llvm::Constant::getNullValue(vector));
      loaded.set(from_memory({this, load, type, lanes}, base.element));
    });
    return loaded.get();
  }

  const auto lane_by_lane = [&] {
    const Pointer staged = stack_array(base.element, lanes);
    store(staged, loaded.get());
    for_each_lane(mask, {iota(first.type, lanes)}, false,
                  [&](const Regs& k) { store(staged + k[0], load(base + (first + k[0]))); });
    loaded.set(load(staged, lanes));
  };
  // Memory is protected by the page, so one real lane makes all of its page safe to read.
  const int bytes = lanes * ir::bytes_of(type);
  const Reg is_in_one_page = (address(base + first) & (page_bytes - 1)) <= page_bytes - bytes;
  if_((is_in_one_page & any(mask)) | !any(!mask),
      [&] { loaded.set(select(mask, load(base + first, lanes, access), loaded.get())); },
      lane_by_lane, Odds::Likely);
  return loaded.get();
}

void Builder::store_masked(Pointer to, Reg value, Reg mask, AccessMode access) {
  if (mask.lanes == 1) {
    if_(mask, [&] { store(to, value, access); });
  } else if (!dialect_.is_simt && ir::bytes_of(value.type) >= dialect_.narrowest_masked_access) {
    const auto store_some = [&] {
      const Reg stored = cast(in_memory(value.type), value);
      state_->ir.CreateMaskedStore(stored.raw, to.raw, alignment_of(stored.type, 1, access),
                                   mask.raw);
    };
    // A line that is partly streamed and partly not is written twice, and read in between.
    if_(access.is_streaming ? any(!mask) : boolean(true), store_some,
        [&] { store(to, value, access); });
  } else {
    const auto lane_by_lane = [&] {
      for_each_lane(mask, {iota(Type::I32, mask.lanes), value}, true,
                    [&](const Regs& each) { store(to + each[0], each[1]); });
    };
    if_(any(!mask), lane_by_lane, [&] { store(to, value, access); });
  }
}

Reg Builder::gather(Pointer base, Reg offsets, Reg mask, AccessMode access) {
  const Reg safe = select(offsets.lanes == 1 ? any(mask) : mask, offsets, like(offsets, 0));
  if (safe.lanes == 1) return load(base + safe, 1, access);
  auto& ir = state_->ir;
  const Type type = in_memory(base.element);
  llvm::Type* vector = state_->type_of(type, safe.lanes);
  llvm::Value* gathered = llvm::PoisonValue::get(vector);
  const auto lane_by_lane = [&](const std::function<Reg(int)>& offset_of) {
    for (int k = 0; k != safe.lanes; ++k)
      gathered =
          ir.CreateInsertElement(gathered, load(base.as(type) + offset_of(k), 1, access).raw, k);
  };
  if (dialect_.is_simt) {
    lane_by_lane([&](int k) { return lane(safe, index(k)); });
  } else if (!dialect_.gathers_fast && safe.type == Type::I32 &&
             safe.lanes <= longest_gather_by_lanes) {
    // Taking offsets out of a vector is the slow part, so they go in pairs.
    const int count = safe.lanes / 2;
    const Reg pairs{this, ir.CreateBitCast(safe.raw, state_->type_of(Type::I64, count)), Type::I64,
                    count};
    Reg pair;
    lane_by_lane([&](int k) {
      if (k % 2 == 0) {
        pair = lane(pairs, index(k / 2));
        // LLVM 19 can forget to clear the upper offset if it sees how the pair was made.
        pair.raw = opaque(ir, pair.raw);
      }
      return cast(Type::I32, pair >> (k % 2 * 32));
    });
  } else {
    gathered = ir.CreateMaskedGather(vector, (base + safe).raw, alignment_of(type, 1, {}));
  }
  return from_memory({this, gathered, type, safe.lanes}, base.element);
}

void Builder::prefetch(Pointer at) {
  auto& ir = state_->ir;
  // For reading, into the second-level cache, of data.
  ir.CreateIntrinsic(llvm::Intrinsic::prefetch, {at.raw->getType()},
                     {at.raw, ir.getInt32(0), ir.getInt32(2), ir.getInt32(1)});
}

Reg Builder::atomic(Op op, Pointer at, Reg value) {
  if (ir::is_float(value.type) && !dialect_.adds_floats_atomically)
    return swap_in(at, [&](Reg old) { return old + value; });
  return {this,
          state_->ir.CreateAtomicRMW(atomic_operation(op, value.type), at.raw, value.raw, {},
                                     llvm::AtomicOrdering::Monotonic),
          value.type};
}

Reg Builder::exchange(Pointer at, Reg value) {
  const Reg bits = bits_of(value);
  llvm::Value* old = state_->ir.CreateAtomicRMW(llvm::AtomicRMWInst::Xchg, at.raw, bits.raw, {},
                                                llvm::AtomicOrdering::Monotonic);
  return from_bits(value.type, {this, old, bits.type});
}

Reg Builder::compare_and_swap(Pointer at, Reg expected, Reg desired) {
  constexpr auto relaxed = llvm::AtomicOrdering::Monotonic;
  llvm::Value* outcome =
      state_->ir.CreateAtomicCmpXchg(at.raw, expected.raw, desired.raw, {}, relaxed, relaxed);
  return {this, state_->ir.CreateExtractValue(outcome, 0), expected.type};
}

/// GPUs swap nothing smaller than 32 bits, so a small element goes with its neighbours.
Reg Builder::swap_in(Pointer at, const std::function<Reg(Reg)>& f) {
  const Type type = at.element;
  const Type bits = ir::unsigned_of(type);
  const bool is_small = ir::bytes_of(type) < 4;
  const Type word = is_small ? Type::U32 : bits;
  const Reg byte = is_small ? address(at) & 3 : index(0);
  const Pointer whole = (at.as(Type::U8) + (index(0) - byte)).as(word);
  const Reg shift = cast(word, byte * 8);
  const Reg field = constant(word, ir::all_ones(bits)) << shift;

  const Var seen(load(whole, 1, {.is_atomic = true}));
  while_(
      [&] {
        const Reg expected = seen.get();
        const Reg updated = f(from_bits(type, expected >> shift));
        const Reg placed = cast(word, bits_of(updated));
        const Reg desired = (expected & !field) | placed << shift;
        // An update that changes nothing, as most of a maximum's do, needs no swap.
        if_(desired != expected, [&] { seen.set(compare_and_swap(whole, expected, desired)); });
        return seen.get() != expected;
      },
      {});
  return from_bits(type, seen.get() >> shift);
}

void Builder::fence() {
  if (dialect_.fence) {
    dialect_.fence(*this);
  } else {
    state_->ir.CreateFence(llvm::AtomicOrdering::AcquireRelease);
  }
}

Regs load_each(const Pointers& buffers, Reg at, int lanes, AccessMode access) {
  Regs values;
  for (const Pointer& buffer : buffers)
    values.push_back(at.builder->load(buffer + at, lanes, access));
  return values;
}

void store_each(const Pointers& buffers, Reg at, const Regs& values, AccessMode access) {
  for (std::size_t k = 0; k != buffers.size(); ++k)
    at.builder->store(buffers[k] + at, values[k], access);
}

} // namespace weft::jit
