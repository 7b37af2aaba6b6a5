// Tangents and adjoints, leaf by leaf. Zeros stay symbolic: they are null.
#pragma once

#include <functional>
#include <vector>

#include "dsl/src/ir/notation.hpp"
#include "dsl/src/ir/rewrite.hpp"

namespace weft::ir {

using Mask = std::vector<bool>;

/// One leaf of an array's derivative, which has the array's extents.
struct Leaf {
  ArrayExpr array;
  int number = 0;
};
using Leaves = std::vector<Leaf>;

inline bool is_zero(const Expr& value) { return value.get() == nullptr; }
inline bool is_zero(const Leaf& leaf) { return leaf.array.get() == nullptr; }

/// The derivatives of a `Half` are floats until the end, as its arithmetic is.
constexpr Type slope_type(Type type) { return type == Type::F16 ? Type::F32 : type; }

Expr plus(const Expr& a, const Expr& b);
Exprs plus(Exprs a, const Exprs& b);
/// `values` where `condition` holds. No condition always does.
Exprs only_if(const Expr& condition, Exprs values);
/// `a && b`, either of which may be no condition.
Expr both(const Expr& a, const Expr& b);

template <class List>
Mask present_in(const List& list) {
  Mask mask;
  for (const auto& each : list) mask.push_back(!is_zero(each));
  return mask;
}
inline bool any(const Mask& mask) { return std::ranges::count(mask, true) != 0; }
Mask either(Mask a, const Mask& b);

template <class List>
List picked(const List& list, const Mask& mask) {
  List chosen;
  for (std::size_t k = 0; k != mask.size(); ++k)
    if (mask[k]) chosen.push_back(list[k]);
  return chosen;
}
/// The inverse, from the values at `first` on.
Exprs spread_out(const Exprs& values, const Mask& mask, std::size_t first = 0);
Leaves spread_out(const ArrayExpr& array, const Mask& mask, std::size_t first = 0);

/// The types of the derivatives of those leaves.
Types slope_types(const Signature& signature, const Mask& mask);
/// With real zeros.
Exprs filled(Exprs values, const Types& types);

/// What `make` makes of the values that are not zero.
Leaves leaves_from(const Exprs& values, const std::function<ArrayExpr(const Exprs&)>& make);
/// An array with `values` at the index of `space`, which something else may bind too.
Leaves generated(Origin origin, const Space& space, const Exprs& values);
/// An array with just these leaves.
ArrayExpr packed(Origin origin, const Leaves& leaves, const Types& types, const Exprs& extents);

/// The floating leaves of a user's array.
Leaves as_derivative(Origin origin, const ArrayExpr& array);

/// At an index that is inside. Views are seen through, so that the result depends only on the
/// indices that matter.
Exprs values_at(const Leaves& leaves, const Exprs& index);
Exprs checked_values_at(Origin origin, const Leaves& leaves, const Exprs& index);

/// Which leaves `roots` need, where each has a variable in each of `variables`, and is computed
/// from them by its entry in `results`.
Mask needed_leaves(Exprs roots, const std::vector<Exprs>& variables, const Exprs& results);

} // namespace weft::ir
