// Keeps lifting from testing a condition that no element would.
#pragma once

#include "dsl/src/transform/row_code.hpp"

namespace weft::ir {

/// Whether none of the extents is zero.
Expr has_elements(const Exprs& extents);

using MapTests = std::unordered_map<const Node*, Expr>;

/// The maps in which a condition that can fail guards one of `arrays`, each with the test of
/// whether it has elements.
MapTests tests_of_risky_maps(const RowCode& code, const Nodeset& arrays);

} // namespace weft::ir
