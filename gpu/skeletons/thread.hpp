#pragma once

#include "gpu/gpu.hpp"

namespace weft::gpu {

// Arithmetic on 32 bits costs a GPU half as much, so skeletons use it for what lies in a block.
inline jit::Reg narrow(jit::Reg number) { return number.builder->cast(ir::Type::I32, number); }
inline jit::Reg wide(jit::Reg number) { return number.builder->cast(ir::Type::I64, number); }

/// One thread's view of the grid, in the code being written. Numbers are `Type::I64`.
class Thread {
public:
  Thread(jit::Builder& builder, const Intrinsics& intrinsics, int warp_size, int block_size);

  [[nodiscard]] int warp_size() const { return warp_size_; }
  [[nodiscard]] int block_size() const { return block_size_; }

  [[nodiscard]] int warps_per_block() const { return block_size_ / warp_size_; }

  [[nodiscard]] jit::Reg block() const { return block_; }
  [[nodiscard]] jit::Reg in_block() const { return in_block_; }
  [[nodiscard]] jit::Reg in_grid() const { return block_ * block_size_ + in_block_; }
  [[nodiscard]] jit::Reg in_warp() const { return in_block_ & (warp_size_ - 1); }
  [[nodiscard]] jit::Reg warp_in_block() const;

  [[nodiscard]] const Intrinsics& intrinsics() const { return intrinsics_; }
  void barrier() const { intrinsics_.barrier(builder_); }
  void sync_warp() const;
  [[nodiscard]] jit::Reg ballot(jit::Reg condition) const;
  /// The values of the warp's thread `source`. The whole warp must call.
  [[nodiscard]] jit::Regs shuffle(jit::Regs values, jit::Reg source) const;

  /// The next arrays of shared memory, of `count` elements each. That is a multiple of 8, and of 16
  /// if they or later ones are read in strips.
  jit::Pointers shared_arrays(const ir::Types& types, jit::Reg count);

private:
  jit::Builder& builder_;
  const Intrinsics& intrinsics_;
  int warp_size_;
  int block_size_;
  jit::Reg block_;
  jit::Reg in_block_;
  jit::Reg shared_used_;
};

} // namespace weft::gpu
