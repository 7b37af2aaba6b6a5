// Products that are spelt with a nested reduction or a loop for each element. Hoisting makes real
// folds of them, which the compiler then finds as it does any other.
#pragma once

#include "dsl/src/transform/row_code.hpp"

namespace weft::ir {

/// Whether a nested fold has the same length everywhere, and two reads that move with its index
/// and each ignore a variable that the other uses.
bool is_outer_product(const Node& fold);

/// Each loop that only accumulates such a product becomes a nested fold. That reorders its terms,
/// so a sum or a product of floats stays unless `may_reorder_floats`.
Program with_loops_as_folds(const Program& program, bool may_reorder_floats);

/// The arrays that may never be stored, as a fold takes them in or only a part of them is read.
/// They may be far larger than the memory.
Nodeset find_streamed(const Program& program);

} // namespace weft::ir
