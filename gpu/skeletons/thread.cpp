#include "gpu/skeletons/thread.hpp"

#include <bit>

namespace weft::gpu {

using namespace jit;

namespace {

Reg widened(Reg number) {
  return number.builder->cast(Type::I64, number.builder->cast(Type::U32, number));
}

} // namespace

Thread::Thread(Builder& builder, const Intrinsics& intrinsics, int warp_size, int block_size)
    : builder_(builder), intrinsics_(intrinsics), warp_size_(warp_size), block_size_(block_size),
      block_(widened(intrinsics.block(builder))), in_block_(widened(intrinsics.thread(builder))),
      shared_used_(builder.index(0)) {}

Reg Thread::warp_in_block() const {
  return in_block_ >> std::countr_zero(static_cast<unsigned>(warp_size_));
}

void Thread::sync_warp() const {
  if (warp_size_ > 1) intrinsics_.sync_warp(builder_);
}

Reg Thread::ballot(Reg condition) const {
  return warp_size_ > 1 ? intrinsics_.ballot(condition) : narrow(condition);
}

Regs Thread::shuffle(Regs values, Reg source) const {
  if (warp_size_ == 1) return values;
  const auto shuffle_word = [&](Reg bits) {
    const Reg word =
        intrinsics_.shuffle(builder_.cast(Type::I32, bits), builder_.cast(Type::I32, source));
    return builder_.cast(bits.type, builder_.cast(Type::U32, word));
  };
  for (Reg& value : values) {
    const Reg bits = builder_.bits_of(value);
    Reg moved = shuffle_word(bits);
    if (bits.type == Type::U64) moved = moved | shuffle_word(bits >> 32) << 32;
    value = builder_.from_bits(value.type, moved);
  }
  return values;
}

Pointers Thread::shared_arrays(const Types& types, Reg count) {
  const Pointer base = intrinsics_.shared_memory(builder_).as(Type::U8);
  Pointers arrays;
  for (const Type type : types) {
    arrays.push_back((base + shared_used_).as(type));
    shared_used_ = shared_used_ + count * ir::bytes_of(type);
  }
  return arrays;
}

} // namespace weft::gpu
