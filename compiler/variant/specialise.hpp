// Kernels take their sizes as arguments, yet the best code depends on what the sizes allow.
// Before each launch `analyse` finds that out, cheaply, and `specialise` makes the variant that
// relies on it. There are few variants, since few facts change as sizes do.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "compiler/plan/kernel.hpp"

namespace weft::compiler {

/// How a back end means to run a kernel.
struct Vectorisation {
  std::uint8_t axis = 0; ///< Which of the kernel's indices the lanes run along.
  std::uint8_t lanes = 1;
  bool needs_alignment = false; ///< Whether wide accesses must be known to be aligned.
  /// If not 0, its skeleton computes `SharedColumns`, for rows of up to 2 to this power.
  std::uint8_t shared_row_bits = 0;
  bool allows_narrowing = true;
  bool checks_facts = false; ///< For tests: the kernel checks the facts, and relies on none.

  [[nodiscard]] int shortest_long_row() const { return lanes < 8 ? lanes : 8; }

  friend bool operator==(const Vectorisation&, const Vectorisation&) = default;
};

/// Leaves room for the lanes past the end of an array, and for a thread block past the last.
inline constexpr std::int64_t narrow_limit = (std::int64_t{1} << 31) - (1 << 20);

/// What is known of one node.
struct Fact {
  /// An integer within `narrow_limit`, unwrapped; for a `Ravel` or an `Unravel`, where it is valid.
  bool is_narrow : 1 = false;
  bool is_true : 1 = false;     ///< A bounds check that cannot fail, or a `Decided` that holds.
  bool is_false : 1 = false;    ///< A `Decided` that does not, or a failure that cannot be.
  bool is_inverse : 1 = false;  ///< A `Ravel` over the extents that its indices were unravelled by.
  bool is_positive : 1 = false; ///< A division of a value >= 0 by one > 0.
  bool is_long_row : 1 = false; ///< The last extent of an `Unravel`, worth a `RowSplit`.
  bool is_multiple : 1 = false; ///< A last extent that the lane count divides.
  bool wraps_once : 1 = false;  ///< A remainder of a value >= 0 and under twice the divisor.
  bool can_share : 1 = false;   ///< A `Ravel` whose rows suit `SharedColumns`.

  friend bool operator==(const Fact&, const Fact&) = default;
};
using Facts = std::vector<Fact>;

/// A fact for each node, which holds whenever the kernel is launched with `arguments`.
Facts analyse(const Kernel& kernel, std::span<const Bits> arguments, Vectorisation how);
/// The same for any integer arguments from `lowest` to `highest`.
Facts analyse(const Kernel& kernel, std::span<const Bits> lowest, std::span<const Bits> highest,
              Vectorisation how);

/// The site of the failure that `with_checked_facts` adds. Its detail is the node's position.
inline constexpr std::int64_t broken_fact_site = -2;
/// The same kernel, which also fails wherever one of `facts` does not hold.
Kernel with_checked_facts(const Kernel& kernel, const Facts& facts, Vectorisation how);

/// The kernel without the checks that `facts` prove, with narrow integers where they suffice, and
/// with no `Ravel` or `Unravel` left. It takes the same arguments and buffers.
Kernel specialise(const Kernel& kernel, const Facts& facts, Vectorisation how);

} // namespace weft::compiler
