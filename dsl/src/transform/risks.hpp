// What could fail or loop for long, and so must not be computed unless a row needs it.
#pragma once

#include "dsl/src/ir/walk.hpp"
#include "dsl/src/transform/row_code.hpp"

namespace weft::ir {

class Risks {
public:
  explicit Risks(const RowCode& code) : code_(code) {}

  /// In its own code, or in a nested array that is a part of that.
  bool can_fail(const Node& root) { return finds(root, false); }
  /// The same, or in any array that it needs.
  bool has_risky_array(const Node& root) { return finds(root, true); }
  /// Whether it needs a risky array that is the same for all rows. No mask reaches such an array.
  bool has_risky_invariant(const Node& root);
  /// For an array that is computed in any case.
  void discount(const Node& array);

private:
  bool finds(const Node& root, bool enters_arrays);

  const RowCode& code_;
  Handles held_; ///< The searches know nodes by address.
  Search in_code_;
  Search in_arrays_;
  Search in_invariants_;
};

} // namespace weft::ir
