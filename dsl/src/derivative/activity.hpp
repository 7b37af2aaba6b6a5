// Which values need derivatives: those that vary with the arguments, and that the results vary
// with.
#pragma once

#include <unordered_map>

#include "dsl/src/derivative/leaves.hpp"
#include "dsl/src/derivative/setting.hpp"

namespace weft::ir {

/// The nodes under `roots` that depend on `variables`, or on what is bound inside. Operands first.
std::vector<const Node*> nodes_inside(const std::vector<const Node*>& variables,
                                      const std::vector<const Node*>& roots);

class Activity {
public:
  Activity(const ArrayExprs& parameters, const ArrayExprs& results, Direction direction);

  /// Active or not, as `nodes_inside` gives them.
  [[nodiscard]] const std::vector<const Node*>& nodes() const { return nodes_; }
  /// Greater than that of any operand.
  [[nodiscard]] std::size_t number(const Node& node) const { return entries_.at(&node).number; }

  /// A form with parts is active if one of them is.
  [[nodiscard]] bool is_active(const Node& node) const;
  [[nodiscard]] Mask leaves_of(const Node& node) const;
  [[nodiscard]] Mask leaves_of(const Exprs& leaves) const;
  [[nodiscard]] std::vector<const Node*> parts_of(const Node& whole) const;

  // These two are as in rewrite.hpp. The copies are as active as their originals.
  Exprs substituted(const Exprs& code, const Exprs& variables, const Exprs& values);
  Handle rebound(const Handle& array);

  /// A scalar's value, from the array whose element it is if there is one. A slope can then use a
  /// result that is stored anyway.
  [[nodiscard]] Expr value_of(const Node& scalar) const;

private:
  struct Entry {
    Handle node;
    std::size_t number;
    Mask is_active;
  };

  Rewriter copier(const Node* root);
  void adopt(const Node& original, const Node& copy);
  void note_elements(const Node& array);

  std::vector<const Node*> nodes_;
  std::unordered_map<const Node*, Entry> entries_;
  std::unordered_map<const Node*, std::vector<const Node*>> parts_;
  std::unordered_map<const Node*, Expr> stored_;
};

} // namespace weft::ir
