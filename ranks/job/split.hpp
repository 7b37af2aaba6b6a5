// Restricts the code over a space to a range of rows, which parameters name. The code keeps its
// global indices.
#pragma once

#include "dsl/src/ir/rewrite.hpp"
#include "ranks/exchange/held.hpp"

namespace weft::ranks {

/// How code names its range of rows.
struct Rows {
  Expr first = detail::scalar_parameter(Type::I64);
  Expr count = detail::scalar_parameter(Type::I64);
  /// The variable of the axis that is split, if there is one.
  Expr position = {};
  /// The row's number among all, as `own + first`, if the code has such a row.
  Expr row = {};

  /// Whether the node can differ within a launch, or between ranges.
  [[nodiscard]] bool vary(const Node& node) const {
    return node.is_nested || depends_on(node, *first) || depends_on(node, *count);
  }
};

/// The `Unravel`s of an index. They make a flattened array's rows the rows of the space.
using Digits = std::vector<const Node*>;

class Split {
public:
  /// The space keeps its axes. With `digits`, a row is all that has one leading digit.
  static Split along(const ir::Space& space, int axis, const Digits& digits = {});
  /// The space gets a new first axis for the leading digit, and `axis` has the rest.
  static Split by_leading_digit(const ir::Space& space, int axis, const Digits& digits);
  /// It gets a new first axis of chunks, and `axis` runs within one. The last may be shorter, and
  /// must then be a range by itself.
  static Split in_chunks(const ir::Space& space, int axis, const Expr& chunk_length);

  [[nodiscard]] const Rows& rows() const { return rows_; }
  [[nodiscard]] const ir::Space& space() const { return space_; }
  /// How many rows there are, and how many positions of the axis each has.
  [[nodiscard]] const Expr& all_rows() const { return all_rows_; }
  [[nodiscard]] const Expr& unit() const { return unit_; }
  /// Those that the host has checked.
  [[nodiscard]] const Exprs& extents() const { return extents_; }

  template <class Code>
  Code operator()(Code code) const {
    return (*rewriter_)(std::move(code));
  }
  /// The form with all of its code restricted, and with `space()` as its space.
  [[nodiscard]] ir::Form restricted(ir::Form form) const;

private:
  explicit Split(const ir::Space& space) : space_(space), extents_(space.extents) {}

  void take_digits(const Digits& digits);

  Rows rows_;
  ir::Space space_;
  Exprs extents_;
  Expr all_rows_;
  Expr unit_;
  std::unique_ptr<ir::Rewriter> rewriter_ = std::make_unique<ir::Rewriter>();
};

} // namespace weft::ranks
