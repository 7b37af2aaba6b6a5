// Arrays that depend on the variables of a scalar function.
#pragma once

#include "dsl/src/ir/rewrite.hpp"

namespace weft::ir {

/// Whether scalar code can compute one element of the array by itself, as a formula or a loop.
/// Any other array has to be made whole.
bool is_elementwise(const Node& array);

/// Whether an array that has to be made whole depends on the function's parameters.
bool has_array_work(const Combiner& function);

/// Whether it is an operation on scalars, or a check, with no read and no loop of its own.
bool is_arithmetic(const Node& node);

/// Gives extents without the checks that they carry. The originals must outlive it.
class Unchecked {
public:
  Unchecked();

  Expr operator()(const Expr& extent) { return rewriter_(extent); }
  /// The same, but no less than zero, which it can be only if a check fails.
  Expr natural(const Expr& extent);
  /// `extent`, which is checked only if `is_needed`.
  Expr unless_idle(const Expr& is_needed, const Expr& extent);

private:
  Rewriter rewriter_;
};

} // namespace weft::ir
