// Forward mode.
#pragma once

#include "dsl/src/derivative/activity.hpp"

namespace weft::ir {

/// The tangents of active nodes along one direction.
class Tangents {
public:
  Tangents(Setting& setting, const Activity& activity) : setting_(setting), activity_(activity) {}

  void set(const Expr& value, Expr tangent) { scalars_[value.get()] = std::move(tangent); }
  void set(const ArrayExpr& array, Leaves tangent) { arrays_[array.get()] = std::move(tangent); }
  /// Of each active one that has not been set. Operands come first.
  void derive(const std::vector<const Node*>& nodes);

  [[nodiscard]] Expr of(const Expr& value) const;
  [[nodiscard]] Exprs of(const Exprs& values) const;
  [[nodiscard]] Leaves of(const ArrayExpr& array) const;
  /// To loops that compute the same, and tangents too.
  [[nodiscard]] const Redirections& redirections() const { return redirections_; }

private:
  struct Joint;
  using Parts = std::vector<Leaves>;

  [[nodiscard]] Joint joint(const Combiner& combine, const Exprs& prefix = {},
                            const Exprs& wanted = {}) const;
  [[nodiscard]] Exprs variables_for(const Exprs& variables, const Mask& mask) const;
  [[nodiscard]] Exprs outputs_of(const std::vector<Scan::Output>& outputs) const;
  Parts with_outputs(const std::vector<Scan::Output>& outputs,
                     const std::function<ArrayExprs(std::vector<Scan::Output>)>& make) const;

  static Expr derive(const Node& node, const Variable& form);
  Expr derive(const Node& node, const Apply& form) const;
  Expr derive(const Node& node, const Require& form) const;
  Expr derive(const Node& node, const Read& form) const;
  Expr derive(const Node& node, const Project& form) const;
  Exprs derive(const Node& node, const Loop& form) const;
  Leaves derive(const Node& node, const Parameter& form) const;
  Leaves derive(const Node& node, const Generate& form) const;
  Leaves derive(const Node& node, const Fold& form) const;
  Leaves derive(const Node& node, const FoldSegments& form) const;
  Leaves derive(const Node& node, const Permute& form) const;
  Leaves derive(const Node& node, const Sort& form) const;
  Leaves derive(const Node& node, const Fourier& form) const;
  Leaves derive(const Node& node, const Part& form) const;
  Parts derive(const Node& node, const Scan& form) const;
  Parts derive(const Node& node, const Recur& form) const;
  Parts derive(const Node& node, const Compact& form) const;
  Parts derive(const Node& node, const Branch& form) const;
  Parts derive(const Node& node, const Repeat& form);
  Parts derive(const Node& node, const Composite& form) const;
  Parts derive(const Node& node, const CustomRule& form) const;
  template <OneOf<Constant, Ravel, Unravel, ExtentOf, Input, Spread, Foreign, Vmap, IfAssociative,
                  Derivative>
                F>
  static Expr derive(const Node& /*node*/, const F& /*form*/) {
    internal_error("this form is never active once a function is normalised");
  }

  Setting& setting_;
  const Activity& activity_;
  std::unordered_map<const Node*, Expr> scalars_;
  std::unordered_map<const Node*, Exprs> loops_;
  std::unordered_map<const Node*, Leaves> arrays_;
  std::unordered_map<const Node*, Parts> parts_;
  Redirections redirections_;
};

/// For each direction, the tangents of a scalar loop's last state. One loop carries them all.
std::vector<Exprs> loop_tangents(const Loop& loop, const std::vector<const Tangents*>& directions);

} // namespace weft::ir
