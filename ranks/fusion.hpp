// Inlines the arrays that placing does not store, so that a stage's code reads only stored ones.
#pragma once

#include <map>

#include "dsl/src/ir/algebra.hpp"
#include "dsl/src/ir/rewrite.hpp"
#include "ranks/exchange/held.hpp"

namespace weft::ranks {

Expr is_inside(const Exprs& index, const Exprs& extents);
/// `value`, or the complaint about an index that is outside.
Expr if_inside(ir::Origin origin, ir::Complaint complaint, const Exprs& index, const Exprs& extents,
               const Expr& value);

class Fusion {
public:
  /// `literal_for` gives the value of a slot that is to be compiled in.
  Fusion(const ir::Program& program, std::function<bool(const Node&)> is_fused,
         const ir::FixedValue& literal_for);

  /// For scalars that depend on no index.
  [[nodiscard]] Expr operator()(const Expr& scalar) const;
  [[nodiscard]] Exprs operator()(Exprs scalars) const;
  /// A copy of a stored array. It refers to the other stored ones as they were.
  ArrayExpr fused(const Node& array);

private:
  std::unique_ptr<ir::Rewriter> rewriter_for(const Node* root, ir::Origin origin, bool is_checked);
  Expr inlined(const Node& read, bool is_checked);

  std::function<bool(const Node&)> is_fused_;
  ir::Redirections scalars_;
  struct Element {
    Exprs index; ///< Held, as it is found by its address.
    Exprs leaves;
  };
  std::map<std::tuple<const Node*, std::vector<const Node*>, bool>, Element> elements_;
};

} // namespace weft::ranks
