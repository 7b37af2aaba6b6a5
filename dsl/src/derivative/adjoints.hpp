// The state of one sweep in reverse, whose parts are in the files reverse*.cpp.
#pragma once

#include <map>

#include "dsl/src/derivative/activity.hpp"
#include "dsl/src/derivative/deposits.hpp"
#include "dsl/src/derivative/guards.hpp"

namespace weft::ir {

class Adjoints {
public:
  /// The sweep stops at `sources`, and at what does not depend on them.
  Adjoints(Setting& setting, Activity& activity, std::vector<const Node*> sources);

  /// Adds to an array's adjoint.
  void give(const ArrayExpr& array, Leaves adjoint) { give(array, std::move(adjoint), {}); }
  void sweep();
  /// Of an array at which the sweep stopped.
  Leaves take(const ArrayExpr& array);
  /// To operations that compute the same, and also keep what the adjoints need.
  [[nodiscard]] const Redirections& redirections() const { return redirections_; }

private:
  using Guard = Guards::Guard;
  /// The numbers of the axes around a piece of code, outermost first.
  using Context = std::vector<std::size_t>;

  /// Where and when an adjoint is computed.
  struct Site {
    Context context;
    Guard guard = Guards::always;
    const Node* operation = nullptr; ///< Whose code it undoes, for messages and plans.

    [[nodiscard]] Site under(Guard other) const { return {context, other, operation}; }
    friend bool operator<(const Site& a, const Site& b) {
      return std::tie(a.context, a.guard) < std::tie(b.context, b.guard);
    }
  };

  /// What one user gives to a node: values, for an element if it is an array; or a whole array.
  struct Share {
    Site site;
    Exprs values;
    Exprs index = {};
    Leaves whole = {};
  };
  struct Pending {
    Handle node;
    std::vector<Share> shares;
  };
  using Parts = std::vector<Leaves>;

  // reverse.cpp: the sweep, and scalar code.
  void add(const Node& node, Share share);
  void give(const Expr& value, const Expr& adjoint, const Site& site);
  void give(const Exprs& values, const Exprs& adjoints, const Site& site);
  void give(const ArrayExpr& array, Leaves adjoint, const Site& site);
  /// With the axes of `space` too.
  Site enter(const Space& space, const Site& site);
  [[nodiscard]] Origin origin_of(const Site& site) const;
  [[nodiscard]] Space space_of(const Context& context) const;
  [[nodiscard]] Context context_of(const Node& node) const;
  [[nodiscard]] bool is_inside(const Node& node) const;
  Share summed_up(const Node& node, const Share& share);
  std::vector<Share> merged(const Node& node, std::vector<Share> shares);
  Share take_scalar(const Node& node);
  void visit_scalar(const Node& node, const Share& share);
  void visit(const Node& node, const Apply& form, const Share& share);
  void visit(const Node& node, const Loop& form, const Share& share);
  /// The adjoints of `variables`, from those of code that depends on them.
  Exprs pull(const Exprs& code, const Exprs& adjoints, const Exprs& variables);

  // reverse_arrays.cpp: from an array's shares to its adjoint.
  bool covers(const Node& array, const Context& own, const Share& share);
  Guard guard_for(const Node& array, const Node& part, const Context& own, const Share& share);
  Site site_of(const Node& array, const std::vector<const Pending*>& parts);
  Leaves adjoint_of(const Pending& array, const Site& site);
  Leaves add_shares(const Node& array, const Site& site, const std::vector<const Share*>& shares,
                    const Leaves& start);
  Leaves stored_outside(const Node& array, const Leaves& adjoint, const Site& site);
  Leaves times_read(Pending array, const Site& site);
  /// The site, but only if the array's element at `index` is read.
  Site where_read(const Node& array, const Exprs& index, const Site& site);
  void visit_array(const Pending& array);

  // reverse_forms.cpp
  void visit(const Node& node, const Generate& form, const Parts& adjoints, const Site& site);
  void visit(const Node& node, const Fold& form, const Parts& adjoints, const Site& site);
  void visit(const Node& node, const FoldSegments& form, const Parts& adjoints, const Site& site);
  void visit(const Node& node, const Permute& form, const Parts& adjoints, const Site& site);
  void visit(const Node& node, const Sort& form, const Parts& adjoints, const Site& site);
  void visit(const Node& node, const Fourier& form, const Parts& adjoints, const Site& site);
  void visit(const Node& node, const Compact& form, const Parts& adjoints, const Site& site);
  void visit(const Node& node, const Branch& form, const Parts& adjoints, const Site& site);
  void visit(const Node& node, const Composite& form, const Parts& adjoints, const Site& site);
  void visit(const Node& node, const CustomRule& form, const Parts& adjoints, const Site& site);
  template <class F>
    requires ScalarForm<F> ||
             OneOf<F, Parameter, Input, Spread, Foreign, Vmap, IfAssociative, Derivative, Part>
  static void visit(const Node& /*node*/, const F& /*form*/, const Parts& /*adjoints*/,
                    const Site& /*site*/) {
    internal_error("this form is never swept as an array once a function is normalised");
  }
  [[nodiscard]] Guards::Kind kind_for(const Node& array) const;

  // reverse_loops.cpp
  void visit(const Node& node, const Scan& form, const Parts& adjoints, const Site& site);
  void visit(const Node& node, const Recur& form, const Parts& adjoints, const Site& site);
  void visit(const Node& node, const Repeat& form, const Parts& adjoints, const Site& site);
  void redirect(const Node& whole, const ArrayExprs& parts, const Site& site);
  /// The adjoints of the variables that the outputs are made from, which have `values`.
  Exprs through_outputs(const std::vector<Scan::Output>& outputs, const Exprs& variables,
                        const Exprs& values, const Parts& adjoints, const Site& site);
  Leaves prefix_adjoints(const Node& node, const Scan& form, const ArrayExpr& prefixes,
                         const Exprs& given);

  Setting& setting_;
  Activity& activity_;
  std::vector<const Node*> sources_; ///< In ascending order.
  bool is_trip_ = false;
  Guards guards_;
  Space axes_;
  std::unordered_map<const Node*, std::size_t> axis_of_;
  std::map<std::size_t, Pending> pending_; ///< By their numbers.
  std::map<std::size_t, Pending> stopped_;
  std::unordered_map<const Node*, std::vector<Pending>> parts_;
  /// For each element of the nested arrays that may be computed only in part.
  std::unordered_map<const Node*, Leaves> times_read_;
  Redirections redirections_;
};

} // namespace weft::ir
