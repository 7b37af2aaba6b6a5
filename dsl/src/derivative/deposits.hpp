// The adjoint of reading: what the reads of an array give back to it.
#pragma once

#include "dsl/src/derivative/domain.hpp"

namespace weft::ir {

/// At each point of the domain where the guard holds, `values` are added to the element at `index`.
struct Deposit {
  Origin origin;
  Space domain;
  Expr guard; ///< Null if there is none. Elsewhere, neither the index nor the values are valid.
  Exprs index;
  Exprs values;
};

/// The sum of `arrays` and the deposits, for an array of `extents`. There is at least one of them.
Leaves add_up(Setting& setting, Origin origin, const Exprs& extents,
              const std::vector<Leaves>& arrays, std::vector<Deposit> deposits);

} // namespace weft::ir
