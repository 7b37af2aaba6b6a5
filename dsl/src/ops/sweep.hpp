// Scans along rows, in either direction and with restarts. Along the last axis that is one flat
// `Scan`, and along another a `Scan` across rows. For a function that must run in order, it is a
// `Recur`.
#pragma once

#include <vector>

#include "dsl/src/ir/notation.hpp"
#include "dsl/src/ops/accumulate.hpp"

namespace weft::detail {

/// Visits the indices of some extents, row after row. A row runs along the accumulation's axis,
/// and a column is a position in it. The expressions here are those of the index being visited.
class Sweep {
public:
  using Output = ir::Scan::Output;
  enum class Way : std::uint8_t { Flat, Across, InOrder };

  /// Over rows of `length`, one for each row of `array`.
  Sweep(Origin origin, const Accumulation& how, const ArrayExpr& array, const Expr& length);
  Sweep(Origin origin, Accumulation how, ArrayExpr array, const Expr& length, Way way);

  [[nodiscard]] const Expr& column() const { return index_[how_.axis]; }
  /// Whether the sweep has visited, and will visit, another column of this row.
  [[nodiscard]] Expr has_previous() const;
  [[nodiscard]] Expr has_next() const;

  /// The array's element here, for a sweep whose rows are no longer than the array's.
  [[nodiscard]] Exprs element() const;
  /// The array's element in another column of this row.
  [[nodiscard]] Exprs element_at(const Expr& other_column) const;
  [[nodiscard]] Exprs previous_element() const;
  /// The combination of what the scan has taken in since it last started, up to here.
  [[nodiscard]] const Exprs& prefix() const { return prefix_; }

  /// Writes `value` here, in an array of the sweep's extents.
  [[nodiscard]] Output output(Exprs value, Expr keep = literal(Type::Bool, 1)) const;
  /// Writes it at `target` of this row, in an array whose rows have `length`.
  [[nodiscard]] Output output_at(const Expr& target, const Expr& length, Exprs value,
                                 Expr keep) const;
  /// Writes the row's last prefix, in an array of one rank less.
  [[nodiscard]] Output totals() const;

  /// Scans `taken`, starting afresh in each row.
  [[nodiscard]] ArrayExprs scan(Exprs taken, std::vector<Output> outputs) const;
  /// Scans `taken`, starting afresh wherever `is_head` holds, as it must where a row starts.
  [[nodiscard]] ArrayExprs scan_from_heads(const Expr& is_head, Exprs taken,
                                           std::vector<Output> outputs) const;

private:
  static Way way_for(const Accumulation& how, const ArrayExpr& array);
  [[nodiscard]] ArrayExprs scanned(Exprs taken, Combiner combine, Exprs prefix,
                                   std::vector<Output> outputs) const;
  [[nodiscard]] Combiner combiner() const;
  [[nodiscard]] Expr likely_in_one_row(const Expr& condition) const;

  Origin origin_;
  Accumulation how_;
  ArrayExpr array_;
  Way way_;
  Exprs extents_;
  Space space_;
  Expr step_; ///< How many columns of this row came before.
  Exprs index_;
  Exprs prefix_;
};

/// A step that combines the state with its element or, where one more leaf says so, starts afresh.
ir::Recur::Step restarting(const Combine& combine, const Types& types);

/// `element`, taken into the seed where `is_head` holds, if there is a seed.
Exprs seeded_at(const Expr& is_head, const Accumulation& how, const Exprs& element);

/// The inclusive scan of a vector of 64-bit integers under `op`.
ArrayExpr running(Origin origin, Op op, const ArrayExpr& vector);
/// 0, and the sum after each of `lengths`, in 64 bits. A negative length fails with `negative`,
/// whose holes are its position and its value.
ArrayExpr offsets_from(Origin origin, const ArrayExpr& lengths, ir::Complaint negative);

/// For each position below `total`, the number of the stretch between `offsets` that holds it.
ArrayExpr owners(Origin origin, const ArrayExpr& offsets, const Expr& total);

} // namespace weft::detail
