// The order in which arrays are lifted, and what to do where there is none.
#pragma once

#include "dsl/src/transform/row_demand.hpp"

namespace weft::ir {

struct LiftOrder {
  std::vector<const Node*> arrays;
  /// If there are any, `arrays` means nothing.
  std::set<std::size_t> tangled_arms;
};

LiftOrder order_lifting(const RowCode& code, const RowDemand& demand, const Handles& roots,
                        const Nodeset& arrays);

/// `roots`, in which each of the arms has its own copy of the work that it shared with other arms.
/// `on_copy` is called for each node that is copied, and may throw to stop the work.
Handles with_own_work(const RowCode& code, const RowDemand& demand, const Handles& roots,
                      const std::set<std::size_t>& arms,
                      const std::function<void(const Node& original, const Handle& copy)>& on_copy);

} // namespace weft::ir
