// Which rows need each array: those that take one of some arms of conditions and loops.
#pragma once

#include <map>
#include <set>

#include "dsl/src/transform/row_code.hpp"

namespace weft::ir {

/// The numbers of arms, in ascending order. A row is in the scope if it takes any of them.
using Scope = std::vector<std::size_t>;

struct Arm {
  Scope parent;
  Expr condition;
  bool is_taken_if = true;
  /// All rows take it or none does, so a real branch or loop already keeps its work from running.
  bool is_uniform = false;
  std::vector<const Node*> owners = {}; ///< Selects, `Loop`s, `Branch`es and `Repeat`s.
  std::vector<const Node*> loops = {};  ///< It means something only inside these.
};

class RowDemand {
public:
  /// The scope of all rows. Its one arm has no condition.
  static Scope everywhere() { return {0}; }

  RowDemand(const RowCode& code, const Handles& roots, Nodeset arrays);

  [[nodiscard]] const Arm& arm(std::size_t number) const { return arms_[number]; }
  [[nodiscard]] std::size_t arm_count() const { return arms_.size(); }
  /// Of one of the arrays, or of what leads to one.
  [[nodiscard]] const Scope& scope_of(const Node& node) const { return scopes_.at(&node); }
  /// Null for any other node.
  [[nodiscard]] const Scope* find_scope(const Node& node) const;
  /// The rows that take an arm of a `Branch`, or a trip of a `Repeat`.
  [[nodiscard]] const Scope& inner_scope(const Node& control, bool is_taken_if) const {
    return inner_.at({&control, is_taken_if});
  }
  /// Whether `scope` is `outer`, or is reached from it by one arm after another.
  [[nodiscard]] bool is_inside(const Scope& scope, const Scope& outer) const;
  /// Whether a row that is in the arm's parent may yet have no element that tests its condition.
  [[nodiscard]] bool may_go_untested(const Arm& arm) const;

private:
  Scope under(const Scope& parent, const Expr& condition, bool is_taken_if, const Node& owner);
  [[nodiscard]] Scope simplified(std::set<std::size_t> arms) const;
  void pass_on(const Node& node, const Scope& scope);
  void demand(const Node& node, const Scope& scope);

  const RowCode& code_;
  std::vector<Arm> arms_{1};
  std::map<std::tuple<Scope, const Node*, bool>, std::size_t> numbers_;
  Nodeset leads_to_array_;
  /// The scalars that stand in an array's elements, or under something else that no arm shows.
  Nodeset uncertain_;
  std::unordered_map<const Node*, std::set<std::size_t>> demands_;
  std::unordered_map<const Node*, Scope> scopes_;
  std::map<std::pair<const Node*, bool>, Scope> inner_;
};

} // namespace weft::ir
