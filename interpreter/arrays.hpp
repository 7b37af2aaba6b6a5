// What each array form means.
#pragma once

#include "interpreter/evaluator.hpp"
#include "interpreter/values.hpp"

namespace weft::interpreter {

/// Every element of an array operation whose operands are already in `scalars`.
ir::StoragePtr compute_array(const ir::Node& array, Evaluator& scalars,
                             const ByteCount& bytes_in_use);

} // namespace weft::interpreter
