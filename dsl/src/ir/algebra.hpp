// Recognises combining functions from their traced code, whatever C++ they were written in.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "dsl/src/ir/ir.hpp"

namespace weft::ir {

/// A commutative operation on one leaf, and the value that it leaves every other unchanged by.
struct Monoid {
  Op op;
  Type type;
  Bits identity;
};
using Monoids = std::vector<Monoid>;

Monoid monoid_of(Op op, Type type);

/// What is known of a combining function, leaf by leaf.
struct Algebra {
  struct Leaf {
    std::optional<Monoid> monoid; ///< If one combines the leaf by itself.
    bool keeps_left = false;
  };
  std::vector<Leaf> leaves;

  /// If every leaf has one.
  [[nodiscard]] std::optional<Monoids> monoids() const;
  /// Whether it returns its first operand, so that a permute overwrites.
  [[nodiscard]] bool keeps_left() const;
};

/// The value of a `Constant`, if the plan is only for programs in which it has that value.
using FixedValue = std::function<std::optional<Bits>(const Node& constant)>;

Algebra recognise(const Combiner& combine, const FixedValue& value_of);

/// A nested reduction adds this many terms as floats, and the blocks' totals in `double`.
inline constexpr int summed_block_bits = 8;

/// For each leaf, whether it is an `F32` that is just added, and that no other leaf depends on.
/// Such a sum gets more than the usual precision.
std::vector<bool> float_sums(const Combiner& combine);

/// Whether that leaf is an `F16` that is just added.
bool is_half_sum(const Combiner& combine, std::size_t leaf);

/// Whether it asks which is less of two floats that both vary.
bool orders_floats(const Combiner& combine);

} // namespace weft::ir
