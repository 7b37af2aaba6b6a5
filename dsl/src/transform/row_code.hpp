// The code that runs for each value of one index, the *row*, and what in it differs between rows.
#pragma once

#include <functional>
#include <map>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "dsl/src/ir/nested.hpp"

namespace weft::ir {

using Handles = std::vector<Handle>;
using Nodeset = std::unordered_set<const Node*>;

/// As `for_each_operand`, but with no binders.
void for_each_input(const Node& node, const std::function<void(const Node&)>& f);

class RowCode {
public:
  RowCode(const Expr& row, const Handles& roots);

  /// The nodes under the roots that depend on the row, or on what is bound inside. Operands first.
  [[nodiscard]] const std::vector<const Node*>& nodes() const { return nodes_; }
  [[nodiscard]] bool is_inside(const Node& node) const;
  /// By a rewrite of the code. A variable is copied only with what binds it.
  [[nodiscard]] bool is_copied(const Node& node) const {
    return node.as<Variable>() == nullptr && is_inside(node);
  }
  /// Whether it has one value for a row, as it depends on no variable that is bound inside.
  [[nodiscard]] bool is_per_row(const Node& node) const;
  /// Whether its value, or its failure, may differ between rows.
  [[nodiscard]] bool is_batched(const Node& node) const { return batched_.contains(&node); }
  /// Whether an array's extents may.
  [[nodiscard]] bool is_ragged(const Node& array) const { return ragged_.contains(&array); }
  [[nodiscard]] bool is_ragged_part(const Branch& branch, std::size_t part) const;
  /// The `Repeat`s inside whose state the node depends on, in ascending order of address.
  [[nodiscard]] std::vector<const Node*> loops_of(const Node& node) const;

private:
  /// An axis of an array, or a scalar and -1.
  using Source = std::pair<const Node*, int>;

  void collect(const Handles& roots);
  void update(const Node& node);
  void update_state(const Repeat& loop);
  [[nodiscard]] bool finds_ragged(const Node& node) const;
  [[nodiscard]] bool have_same_extents(const ArrayExpr& a, const ArrayExpr& b) const;
  /// Where an extent's value comes from. Two with one source are equal.
  [[nodiscard]] Source source_of(const ArrayExpr& array, int axis) const;
  void trace_extents(const Node& part);
  void mark(Nodeset& set, const Node& node, bool holds);

  const Node& row_;
  std::vector<const Node*> nodes_;
  std::unordered_map<const Node*, const Node*> binders_; ///< From each one inside to its owner.
  Nodeset batched_;
  /// Also the scalars whose values differ, and not only their checks.
  Nodeset ragged_;
  std::map<Source, Source> passed_on_; ///< The extents that a branch or a loop leaves as they are.
  mutable Exprs held_;
  mutable Unchecked unchecked_;
  bool has_changed_ = true;
};

} // namespace weft::ir
