// Which points of a domain read a given element.
#pragma once

#include <optional>

#include "dsl/src/derivative/domain.hpp"

namespace weft::ir {

/// Each index of `candidates` gives a point. Those that meet the conditions are just the ones that
/// read the element, once each.
struct Preimage {
  struct Condition {
    Expr holds; ///< In terms of the domain's indices. It may need those before it to hold.
    Expr about; ///< If it is set, the one index that could be outside the domain.
    /// It evaluates the read's index, so it is valid only where the read was made.
    bool can_fail = false;
  };

  Space candidates;
  /// For each axis of the candidates, how many from its start can count for this element.
  Exprs needed;
  Exprs point;
  std::vector<Condition> conditions;
  /// If it is set and holds, only the first candidate can count.
  Expr is_interior;
  /// If it is set: that candidate's point, which then meets the conditions, and is always inside.
  Exprs interior_point;
  bool is_window = false;  ///< The candidates slide over the array, as in a convolution.
  bool is_strided = false; ///< Which taps of the window they are differs between elements.
  bool is_sparse = false;  ///< The domain may well read only a small part of the array.
};

/// Which of the two indices in a sum, as in `i + k`, the candidates run over.
enum class Sliding : bool { Later, Earlier };

/// Of the element at the index of `target`. None if `index` depends on data, or is too irregular.
std::optional<Preimage> find_preimage(Setting& setting, const Space& domain, const Exprs& index,
                                      const Space& target, Sliding sliding = Sliding::Later);

} // namespace weft::ir
