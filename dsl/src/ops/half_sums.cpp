#include "dsl/src/ops/half_sums.hpp"

#include <algorithm>
#include <utility>

#include "dsl/src/ir/algebra.hpp"
#include "dsl/src/ir/notation.hpp"
#include "dsl/src/ir/rewrite.hpp"

namespace weft::detail {

HalfSums::HalfSums(const Combiner& combine) {
  for (std::size_t leaf = 0; leaf != combine.result.size(); ++leaf)
    if (ir::is_half_sum(combine, leaf)) leaves_.push_back(leaf);
}

bool HalfSums::is_sum(std::size_t leaf) const { return std::ranges::binary_search(leaves_, leaf); }

/// Other leaves that use a sum see it rounded.
Combiner HalfSums::widened(Combiner combine) const {
  if (leaves_.empty()) return combine;
  Exprs narrow;
  Exprs rounded;
  for (const std::size_t leaf : leaves_) {
    for (Expr* parameter : {&combine.left[leaf], &combine.right[leaf]}) {
      narrow.push_back(std::exchange(*parameter, variables({Type::F32}).front()));
      rounded.push_back(convert(Type::F16, *parameter));
    }
    combine.result[leaf] = combine.left[leaf] + combine.right[leaf];
  }
  combine.result = ir::substitute(combine.result, narrow, rounded);
  return combine;
}

Exprs HalfSums::widened(Exprs leaves) const {
  for (std::size_t leaf = 0; leaf != leaves.size(); ++leaf)
    if (is_sum(leaf)) leaves[leaf] = convert(Type::F32, leaves[leaf]);
  return leaves;
}

ArrayExpr HalfSums::widened(Origin origin, const ArrayExpr& array) const {
  if (leaves_.empty()) return array;
  return map_leaves(origin, array, [&](std::size_t leaf, const Expr& value) {
    return is_sum(leaf) ? convert(Type::F32, value) : value;
  });
}

ArrayExpr HalfSums::narrowed(Origin origin, const ArrayExpr& array) const {
  if (leaves_.empty()) return array;
  return map_leaves(origin, array, [&](std::size_t leaf, const Expr& value) {
    return is_sum(leaf) ? convert(Type::F16, value) : value;
  });
}

} // namespace weft::detail
