#pragma once

#include "dsl/src/ir/program.hpp"

namespace weft::ir {

/// Makes real folds of the products that are spelt with a nested reduction, or a loop, for each
/// element. That reorders a loop's terms, so one that adds or multiplies floats stays as it is
/// unless `may_reorder_floats`.
Program unnest_products(const Program& original, bool may_reorder_floats);

} // namespace weft::ir
