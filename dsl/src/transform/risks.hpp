// What could fail or loop for long, and so must not be computed unless a row needs it.
#pragma once

#include "dsl/src/ir/walk.hpp"
#include "dsl/src/transform/row_code.hpp"

namespace weft::ir {

class Risks {
public:
  Risks(const RowCode& code, const ArrayExprs& always_computed);

  /// In its own code, or in a nested array that is a part of that.
  bool can_fail(const Node& root) { return finds(root, false); }
  /// Whether it needs a risky array that is the same for all rows, and so has no mask. The array
  /// may depend on an index further out.
  bool has_risky_invariant(const Node& root);

private:
  bool finds(const Node& root, bool enters_arrays);

  const RowCode& code_;
  Handles held_; ///< The searches know nodes by address.
  Search in_code_;
  Search in_arrays_;
  Search in_invariants_;
};

} // namespace weft::ir
