// The state of lifting over one index, whose parts are in the files lift*.cpp.
#pragma once

#include <optional>

#include "dsl/src/ir/fields.hpp"
#include "dsl/src/ir/notation.hpp"
#include "dsl/src/transform/exposure.hpp"
#include "dsl/src/transform/lift.hpp"
#include "dsl/src/transform/risks.hpp"
#include "dsl/src/transform/row_demand.hpp"
#include "dsl/src/transform/success.hpp"

namespace weft::ir {

/// An array for all rows.
struct Lifted {
  ArrayExpr array;
  Exprs extents; ///< The row's own, in terms of its index.
  /// The array has just those extents after its first, and they have been checked. Otherwise it is
  /// padded, or empty if no row needs it, and each read checks the extents and `checks`.
  bool is_exact = true;
  Exprs checks = {};
};

class Lifter {
public:
  /// Lifts the arrays, in that order.
  Lifter(const Space& space, int axis, const RowCode& code, const RowDemand& demand,
         const std::vector<const Node*>& arrays, const ArrayExprs& always_computed,
         detail::DeviceKind device);

  Expr rewritten(const Expr& expr) { return rewriter_(expr); }
  Exprs rewritten(const Exprs& exprs) { return rewriter_(exprs); }
  ArrayExprs results_of(const Node& vmap, const Handles& roots);
  [[nodiscard]] const ArrayExprs& made() const { return made_; }

private:
  /// The rows for which an operation is being lifted.
  struct Rows {
    Scope scope;
    unsigned other_axes = 0; ///< A bit for each that the operation does not depend on.
    Origin origin;
    Scope place = scope; ///< `scope`, and then the uniform arms, which need no mask.
  };

  /// The greatest of an extent over some rows. Computing it makes the extent's checks.
  struct Longest {
    Expr extent;
    Scope place;
    bool has_own_arrays; ///< Its checks need some that its value does not.
    Expr value;
  };

  /// A row's space, and the one for all rows.
  struct Frame {
    Space own;
    Space whole; ///< It binds the row, and the index of `own`.
    std::optional<Expr> mask;
    bool is_exact = true;
  };

  /// How an update differs from the array that it started from: only in the rows of `scope`.
  struct Change {
    const Node* base;
    Scope scope;
  };

  /// What an arm or a trip passes on through real control.
  struct Cargo {
    ArrayExprs arrays;
    Expr checked = detail::index_literal(0); ///< Zero, under the checks of a row's extents.

    [[nodiscard]] bool has_checks() const { return checked->as<Require>() != nullptr; }
  };

  // lift.cpp: masks and extents.
  Handle redirect(const Node& original, Handle copy);
  void lift(const Node& node);
  [[nodiscard]] Rows rows_of(const Node& node) const;
  [[nodiscard]] Rows rows_in(const Scope& place, unsigned other_axes, Origin origin) const;
  /// Whether the operation has elements. Nothing if it has one axis, as each row is then one.
  [[nodiscard]] std::optional<Expr> is_occupied() const;
  Expr takes(std::size_t number);
  Expr is_in(const Scope& scope, unsigned other_axes);
  /// Nothing if it is all rows.
  std::optional<Expr> mask_of(const Rows& rows);
  Expr any_row(const Rows& rows);
  Expr longest(const Rows& rows, const Expr& extent);
  Frame frame_over(const Rows& rows, Space own);
  Expr checked_count(const Rows& rows, const Frame& frame);
  /// `code`, which is zeros and cannot fail outside the row's space or where no row needs it.
  Exprs guarded(const Frame& frame, Exprs code);
  std::optional<Expr> is_real(const Frame& frame, const Exprs& code);
  static Lifted lifted_over(const Frame& frame, ArrayExpr array);
  Lifted stacked(const Rows& rows, Space own, Exprs element);
  Exprs read_row(const Lifted& lifted, const Exprs& index, bool is_checked, Origin origin) const;
  Exprs element_of(const ArrayExpr& original, const Exprs& index);
  Exprs extents_of(const ArrayExpr& original);
  Lifted lifted_or_repeated(const Rows& rows, const ArrayExpr& original);
  template <class F>
  F rewritten_form(F form);

  // lift_forms.cpp
  std::vector<Lifted> lift(const Rows& rows, const Node& node, const Generate& original);
  std::vector<Lifted> lift(const Rows& rows, const Node& node, const Fold& original);
  std::vector<Lifted> lift(const Rows& rows, const Node& node, const FoldSegments& original);
  std::vector<Lifted> lift(const Rows& rows, const Node& node, const Permute& original);
  std::vector<Lifted> lift(const Rows& rows, const Node& node, const Scan& original);
  std::vector<Lifted> lift(const Rows& rows, const Node& node, const Recur& original);
  std::vector<Lifted> lift(const Rows& rows, const Node& node, const Compact& original);
  std::vector<Frame> lift_outputs(const Rows& rows, const Frame& frame,
                                  std::vector<Scan::Output>& outputs);
  [[nodiscard]] bool depends_on_row(const Exprs& exprs) const;
  Combiner taking_row(Combiner combine) const;

  // lift_rows.cpp
  std::vector<Lifted> lift(const Rows& rows, const Node& node, const Sort& original);
  std::vector<Lifted> lift(const Rows& rows, const Node& node, const Fourier& original);

  // lift_control.cpp
  std::vector<Lifted> lift(const Rows& rows, const Node& node, const Parameter& original);
  std::vector<Lifted> lift(const Rows& rows, const Node& node, const Branch& original);
  std::vector<Lifted> lift(const Rows& rows, const Node& node, const Repeat& original);
  std::vector<Lifted> lift(const Rows& rows, const Node& node, const Foreign& original);
  std::vector<Lifted> lift(const Rows& rows, const Node& node, const Part& original);
  void carry(const Rows& rows, const Lifted& lifted, bool is_ragged, Cargo& cargo);
  void carry_checks(const Rows& rows, Cargo& cargo);
  /// Adds the checks that a row leaves behind when only its array is passed on.
  void add_checks(const Lifted& lifted, bool is_ragged, Cargo& cargo);
  Lifted receive(ArrayExprs::const_iterator& next, bool is_ragged, bool may_be_empty) const;
  static ArrayExprs only_if(const Expr& condition, const ArrayExprs& arrays, Origin origin);
  /// `holds`, from an array that is computed only if some row tests the arm's condition.
  Expr sheltered(const Arm& arm, const Expr& holds);
  Lifted chosen(const Rows& rows, const Expr& condition, const Lifted& if_true,
                const Lifted& if_false, bool is_ragged);
  /// Whether `lifted` is `base` but for updates of rows in the arm, and so needs no choosing.
  [[nodiscard]] bool is_update_in(const Scope& arm, const Lifted& lifted, const Lifted& base) const;
  Lifted arm_result(const Rows& rows, const ArrayExpr& original);
  Lifted evenly_stacked(const Rows& rows, const Lifted& ragged);

  /// These are gone by then, or are not arrays.
  template <class F>
    requires ScalarForm<F> || TransformedForm<F> || OneOf<F, Input, Spread>
  static std::vector<Lifted> lift(const Rows& /*rows*/, const Node& /*node*/, const F& /*form*/) {
    internal_error("this form cannot be lifted");
  }

  const Space& space_;
  Expr row_;
  Expr count_;
  const RowCode& code_;
  const RowDemand& demand_;
  Nodeset arrays_;
  detail::DeviceKind device_;
  Rewriter rewriter_;
  Unchecked unchecked_;
  Handles held_; ///< What the rewriters and the maps know by address.
  ArrayExprs made_;
  std::unordered_map<const Node*, std::vector<Lifted>> lifted_; ///< One for each part.
  std::unordered_map<const Node*, ArrayExprs> states_;          ///< What carries each parameter.
  std::unordered_map<const Node*, Change> changes_;
  std::unordered_map<std::size_t, Expr> arms_;
  std::map<std::pair<Scope, unsigned>, ArrayExpr> masks_;
  std::map<std::tuple<Scope, unsigned, const Node*>, std::vector<Longest>> longest_;
  Risks risks_;
  Exposure exposure_;
  Success success_;
};

template <class F>
F Lifter::rewritten_form(F form) {
  Form whole = std::move(form);
  for_each_handle(whole, [&](FieldRole role, Handle& operand) {
    if (role == FieldRole::Operand) operand = rewriter_(operand);
  });
  return std::get<F>(std::move(whole));
}

} // namespace weft::ir
