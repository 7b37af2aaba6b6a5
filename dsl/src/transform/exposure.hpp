// What a mask takes out of the real branch or loop that it stands in.
//
// The mask of work that several arms share is computed outside them all, and so are the conditions
// that it is made of. A branch around one of those no longer keeps its arrays from failing.
#pragma once

#include "dsl/src/transform/row_demand.hpp"

namespace weft::ir {

class Exposure {
public:
  Exposure(const RowCode& code, const RowDemand& demand);

  /// Whether the array needs a mask even in a uniform arm.
  [[nodiscard]] bool is_exposed(const Node& array) const { return nodes_.contains(&array); }
  /// Whether the arm's condition may be evaluated outside a branch or a loop that it stands in.
  [[nodiscard]] bool is_exposed(std::size_t arm) const { return arms_.contains(arm); }

private:
  /// The innermost arm that all rows of the scope take.
  [[nodiscard]] std::size_t around(const Scope& scope) const;
  void expose(const Scope& shared, std::size_t outer);

  const RowDemand& demand_;
  std::vector<std::size_t> outer_; ///< For each arm, the one `around` its parent.
  std::vector<std::size_t>
      control_; ///< For each arm, the last arm of real control around it, or 0.
  Nodeset nodes_;
  std::set<std::size_t> arms_;
};

} // namespace weft::ir
