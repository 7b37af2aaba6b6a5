// An array as the ranks hold it: whole on each, or cut along its first axis.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <vector>

#include "dsl/src/ir/ir.hpp"

namespace weft::ranks {

using ir::ArrayExpr;
using ir::ArrayExprs;
using ir::Bits;
using ir::Expr;
using ir::Exprs;
using ir::Node;
using ir::StoragePtr;
using ir::Type;
using ir::Types;

struct Range {
  std::int64_t first = 0;
  std::int64_t limit = 0;

  [[nodiscard]] bool is_empty() const { return limit <= first; }
  [[nodiscard]] std::int64_t size() const { return is_empty() ? 0 : limit - first; }
  [[nodiscard]] bool contains(Range other) const {
    return other.is_empty() || (first <= other.first && other.limit <= limit);
  }
  [[nodiscard]] Range shifted(std::int64_t by) const { return {first + by, limit + by}; }
  /// One of `count` nearly equal parts.
  [[nodiscard]] Range part(std::int64_t number, std::int64_t count) const;

  friend Range operator&(Range a, Range b) {
    const std::int64_t first = std::max(a.first, b.first);
    return {first, std::max(first, std::min(a.limit, b.limit))};
  }
  friend bool operator==(Range, Range) = default;
};

/// A range for each rank. Those of an array that a stage yields follow one another from 0.
using Cut = std::vector<Range>;
/// A range on each axis.
using Box = std::vector<Range>;
using Extents = std::vector<std::int64_t>;

struct Held {
  Types types;
  Extents extents;
  Cut cut = {};          ///< Empty if it is whole.
  StoragePtr local = {}; ///< Null on a rank that is idle, and if it is `on_host`.
  /// The one element of an array of rank 0, if every rank knows it without a kernel.
  std::vector<Bits> on_host = {};

  [[nodiscard]] bool is_cut() const { return !cut.empty(); }
  [[nodiscard]] double bytes() const;
};

std::int64_t size_of(const Extents& extents);
Extents extents_of(const Box& box);
Box box_of(const Extents& extents);
Extents with_rows(Extents extents, std::int64_t rows);
std::int64_t element_bytes(const Types& types);
/// Never overflows.
double bytes_of(const Types& types, const Extents& extents);

Cut even_cut(std::int64_t rows, int ranks);
Cut cut_by_counts(const std::vector<std::int64_t>& counts);
Cut scaled(Cut cut, std::int64_t unit);
/// The ranks that have rows, in the order of those.
std::vector<int> ranks_in_order(const Cut& cut);

/// Gives each of `rows` to the rank that has `position(row)` in `owners`, if that rises or falls
/// with the row. In any case, the ranges cover the rows without overlap.
Cut preimage(const Cut& owners, std::int64_t rows,
             const std::function<std::int64_t(std::int64_t row)>& position);

/// The same elements, with other extents. Null stays null.
StoragePtr reshaped(const StoragePtr& array, Extents extents);
Held reshaped(Held whole, Extents extents);
/// The rank's own rows, as if they were all.
Held local_part(Held array, int rank);
StoragePtr empty_storage(const Types& types, const Extents& extents);
StoragePtr storage_of(const std::vector<std::int64_t>& vector);

/// "f32 (8, 4), cut: rows 0 to 2 here".
std::string description_of(const Held& array, int rank);

} // namespace weft::ranks
