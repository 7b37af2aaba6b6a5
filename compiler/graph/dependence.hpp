#pragma once

#include "compiler/graph/graph.hpp"

namespace weft::compiler {

/// Whether two offsets are equal at each position, or else differ at any two. `axes` are the
/// position's, which are never negative.
bool are_same_or_apart(const Graph& graph, Value a, Value b, const Values& axes);

} // namespace weft::compiler
