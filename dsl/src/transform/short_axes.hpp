// What it takes to turn an operation's short last axes into leaves.
#pragma once

#include "dsl/src/ir/known_numbers.hpp"
#include "dsl/src/ir/rewrite.hpp"

namespace weft::ir {

/// A fold or a scan keeps each in a register.
inline constexpr std::int64_t most_combined_leaves = 18;

class ShortAxes {
public:
  /// The last of `extents`, as far as they are short. None if all are.
  ShortAxes(const Exprs& extents, KnownNumbers& known);

  void drop_first() { shape_.erase(shape_.begin()); }

  [[nodiscard]] std::size_t rank() const { return shape_.size(); }
  [[nodiscard]] std::int64_t operator[](std::size_t axis) const { return shape_[axis]; }
  /// Of their positions.
  [[nodiscard]] std::int64_t count() const;
  [[nodiscard]] Exprs literals() const;

  /// The parts of an index or of extents: for these axes, and for those before.
  [[nodiscard]] Exprs inner(const Exprs& all) const;
  [[nodiscard]] Exprs outer(const Exprs& all) const;
  /// Its extents keep the checks of those that go.
  [[nodiscard]] Space outer(const Space& space) const;

  /// `code` at each position, one after another. `rule` is applied to what that copies.
  [[nodiscard]] Exprs at_each(const Space& space, const Exprs& code,
                              const RewriteRule& rule = {}) const;
  /// The function for as many elements.
  [[nodiscard]] Combiner side_by_side(const Combiner& combine) const;
  /// From an array that has a set of leaves for each position, the one that has the axes.
  [[nodiscard]] ArrayExpr packed(const ArrayExpr& leaves) const;

private:
  [[nodiscard]] Exprs index_at(std::int64_t position) const;

  std::vector<std::int64_t> shape_;
};

/// `value`, unless the check that `extent` carries fails.
Expr after_check(const Expr& extent, const Expr& value);

} // namespace weft::ir
