// Some warps of a block that fold one chunk of a row together.
//
// Each warp takes a contiguous span. With a commutative monoid its threads keep their own totals
// until the span ends; otherwise the warp reduces each step in order, by shuffles. If there are
// several warps, they then meet in shared memory.
#pragma once

#include "gpu/skeletons/skeletons.hpp"

namespace weft::gpu {

class RowGroup {
public:
  /// The values of a strip along a row, with the monoid's identity in the lanes past its end.
  using Values = std::function<jit::Regs(const jit::Strip&)>;
  using Delivery = std::function<void(const jit::Strip& row, const jit::Regs& total)>;

  /// For each leaf.
  static std::int64_t shared_slots(int warps) { return std::max(warps, 8); }

  RowGroup(Thread& thread, jit::Reg rows, FoldLevel<jit::Reg> level);

  /// The group's number: that of its chunk among those of all rows.
  [[nodiscard]] jit::Reg number() const { return number_; }

  /// The whole block must call. One thread of each group then passes the total to `deliver`.
  /// With no `values`, it folds the kernel's elements.
  void fold(jit::KernelEmitter& kernel, int lanes, const Delivery& deliver,
            const Values& values = {}) const;
  /// Calls `body` on each of this thread's strips.
  void for_each_strip(const jit::KernelEmitter& kernel, int lanes,
                      const std::function<void(const jit::Strip&)>& body) const;

private:
  jit::Regs fold_span_freely(jit::KernelEmitter& kernel, int lanes, const Values& values) const;
  jit::Regs fold_span_in_order(jit::KernelEmitter& kernel, int lanes, const Values& values) const;

  Thread& thread_;
  jit::Builder& b_;
  jit::Reg rows_;
  FoldLevel<jit::Reg> level_;
  jit::Reg number_;
  jit::Reg row_;
  jit::Reg member_; ///< The warp's number in the group.
  jit::Reg begin_;  ///< Of its span.
  jit::Reg end_;
};

} // namespace weft::gpu
