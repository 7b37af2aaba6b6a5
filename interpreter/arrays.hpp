// What each array form means.
#pragma once

#include <vector>

#include "interpreter/evaluator.hpp"
#include "interpreter/values.hpp"

namespace weft::interpreter {

/// Whether the node computes elements, where others only choose, repeat or pass on arrays.
bool is_operation(const ir::Node& node);
bool has_parts(const ir::Node& operation);

/// Every element of an array operation whose operands are already in `scalars`.
ir::StoragePtr compute_array(const ir::Node& array, Evaluator& scalars,
                             const ByteCount& bytes_in_use);
/// The same for an operation that `has_parts`.
std::vector<ir::StoragePtr> compute_parts(const ir::Node& operation, Evaluator& scalars,
                                          const ByteCount& bytes_in_use);

/// The rows of one result of a `Vmap` as one array. `extents` are a row's, if there is none.
ir::StoragePtr stack_arrays(const ir::Node& vmap, const ir::Signature& signature,
                            const std::vector<ir::StoragePtr>& rows, Coordinates extents,
                            const ByteCount& bytes_in_use);

} // namespace weft::interpreter
