#pragma once

#include <vector>

#include "dsl/src/ir/algebra.hpp"
#include "dsl/src/ir/program.hpp"

namespace weft::ir {

/// Whether a bounded attempt fails to show that the function is not associative or, if it
/// `must_commute`, not commutative. Constants with no fixed value are tried at several.
bool seems_associative(const Combiner& function, bool must_commute, const FixedValue& value_of);

/// The program with each `IfAssociative` decided. `in_order` gets the operations that so run.
Program choose_bracketing(const Program& program, const FixedValue& value_of,
                          std::vector<Attribution>* in_order = nullptr);

} // namespace weft::ir
