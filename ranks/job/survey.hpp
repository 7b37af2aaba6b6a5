// What the code of some arrays takes from outside.
#pragma once

#include "ranks/job/bounds.hpp"

namespace weft::ranks {

struct Survey {
  /// It does not look beneath `extents`, which the host has checked.
  Survey(const Blueprint& blueprint, const ArrayExprs& arrays, const Exprs& extents,
         const Rows& rows);

  [[nodiscard]] std::size_t number_of(const Node& source) const {
    return std::ranges::find(sources, &source) - sources.begin();
  }

  /// Arrays that other stages have made, or that are parameters.
  std::vector<const Node*> sources;
  std::vector<const Node*> reads; ///< Of those.
  /// Scalars that the host supplies, apart from the range of rows.
  Exprs scalars;
  std::vector<const Node*> variables;
  std::vector<const Node*> digits; ///< Of variables.
  Counters counters;
};

/// Reads of one source whose rows lie close together, so that one window serves them all.
class ReadGroup {
public:
  ReadGroup(std::size_t source, const Node& read) : source_(source), reads_{&read} {}
  static std::vector<ReadGroup> all_in(const Survey& survey);

  [[nodiscard]] std::size_t source() const { return source_; }
  [[nodiscard]] const std::vector<const Node*>& reads() const { return reads_; }
  /// The index, if all the reads have the same.
  [[nodiscard]] const Exprs* only_index() const;
  /// Whether each takes the job's own row.
  [[nodiscard]] bool is_aligned(const Rows& rows) const;
  /// Each read's index on the axis, with no repeats.
  [[nodiscard]] Exprs indices_on(std::size_t axis) const;

private:
  std::size_t source_;
  std::vector<const Node*> reads_;
};

/// The boxes that a group's reads can touch.
class Footprint {
public:
  /// For each axis.
  using Numbers = std::vector<Bounds::Numbers>;

  Footprint(const ReadGroup& group, const Counters& counters, const Rows& rows);

  [[nodiscard]] Numbers numbers(Context& context) const;
  [[nodiscard]] Intervals on_axis(std::size_t axis, Range rows, const Numbers& numbers) const;
  [[nodiscard]] bool depends_on_data() const { return axes_.front().depends_on_data(); }
  [[nodiscard]] bool may_wrap() const { return axes_.front().may_wrap(); }

private:
  std::vector<Bounds> axes_;
};

} // namespace weft::ranks
