// How a value differs from lane to lane. Where an index has a pattern, a load needs no gather.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "compiler/graph/graph.hpp"
#include "jit/codegen/builder.hpp"

namespace weft::jit {

struct Split;

/// A value across the lanes. A scalar register stands for `reg + lane * stride`.
struct Lanes {
  Reg reg;
  std::int64_t stride = 0;
  int zero_bits = 0; ///< How many low bits of a scalar register are known to be zero.
  std::shared_ptr<const Split> split = {}; ///< A vector's pattern, if it has one.
  bool is_position = false; ///< It counts up from a value >= 0, even in lanes that are not real.
  /// If it has just been loaded: loads one lane again, which is quicker than taking it out.
  std::function<Reg(int lane)> reload = {};

  [[nodiscard]] bool is_affine() const { return reg.lanes == 1; }
  [[nodiscard]] bool is_uniform() const { return is_affine() && stride == 0; }
};

/// An index as two that are affine, or are split in their turn. One that is clamped or wraps round
/// chooses between them in each lane. One that is halved has them in its even and its odd lanes.
struct Split {
  std::optional<Reg> chooses_first;
  Lanes first;
  Lanes second;
};

Reg spread(const Lanes& value, int lanes);

/// An operation's result if it is affine and its operands are not all uniform.
std::optional<Lanes> affine_result(const compiler::GraphNode& node,
                                   std::span<const Lanes> operands);
/// The pattern of a result that is not affine, if it has one.
std::shared_ptr<const Split> split_result(const compiler::GraphNode& node,
                                          std::span<const Lanes> operands, int lanes);
int zero_bits_of(Op op, const Lanes& a, const Lanes& b);

/// The elements at `offset` in the lanes of `mask`. `access.alignment` is the most that the
/// buffer's own allows.
Reg load_lanes(Pointer buffer, const Lanes& offset, Reg mask, int lanes, AccessMode access);
/// The `reload` of what that gives, if it has one.
std::function<Reg(int)> reloader(Pointer buffer, const Lanes& offset, Reg mask, AccessMode access);
void store_lanes(Pointer buffer, const Lanes& offset, Reg value, Reg mask, AccessMode access);
/// Each lane stores its `values` one after another, from its `offset`.
void store_interleaved(Pointer buffer, const Lanes& offset, const Regs& values, Reg mask,
                       AccessMode access);

/// On a CPU, elements that lie further apart are loaded and stored one by one.
inline constexpr int widest_shuffled_stride = 4;

/// An alignment, in elements, beyond any that matters.
inline constexpr int most_zero_bits = 16;

} // namespace weft::jit
