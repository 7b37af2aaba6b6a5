// The values that an index takes over a range of rows, by interval analysis on a run's numbers.
#pragma once

#include <optional>
#include <unordered_map>

#include <boost/container/small_vector.hpp>

#include "ranks/context.hpp"
#include "ranks/job/intervals.hpp"
#include "ranks/job/split.hpp"

namespace weft::ranks {

/// For each index and counter in some code, its first value and its limit.
using Counters = std::unordered_map<const Node*, std::pair<Expr, Expr>>;
void add_counters(Counters& counters, const Node& binder);
void add_counters(Counters& counters, const ir::Space& space);

class Bounds {
public:
  /// The values of what is the same in all rows, where the host can know them.
  using Numbers = std::vector<std::optional<std::int64_t>>;

  Bounds(const Exprs& roots, const Counters& counters, const Rows& rows);

  /// All ranks must ask together.
  [[nodiscard]] Numbers numbers(Context& context) const;
  /// For each root.
  [[nodiscard]] std::vector<Intervals> over(Range rows, const Numbers& numbers) const;

  [[nodiscard]] bool depends_on_data() const { return depends_on_data_; }
  [[nodiscard]] bool may_wrap() const { return may_wrap_; }

private:
  enum class Kind : std::uint8_t { First, Count, Number, Counter, Formula, Unknown };
  struct Step {
    Kind kind;
    const Node* node;
    boost::container::small_vector<std::size_t, 3> operands = {};
  };

  std::vector<Step> steps_;
  std::vector<std::size_t> roots_;
  Exprs numbers_;
  Exprs held_;
  bool depends_on_data_ = false;
  bool may_wrap_ = false;
};

} // namespace weft::ranks
