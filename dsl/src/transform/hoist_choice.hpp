// Which loops and nested folds of an operation become arrays of their own.
#pragma once

#include "dsl/src/ir/known_numbers.hpp"
#include "dsl/src/transform/work.hpp"

namespace weft::ir {

/// Estimates from a run's rough sizes.
class RoughSizes {
public:
  RoughSizes(const Program& program, const PlanExtents& extents, const FixedValue& value_of,
             detail::DeviceKind device);

  /// Whether one lane for each element would leave the device partly idle.
  bool is_small(const Space& space);
  /// Whether a fold of that length is too short to gain from threads of its own.
  bool is_serial(const Expr& length) {
    return is_at_most(length, PlanExtents::longest_serial_fold);
  }
  bool is_short(const Expr& length) { return is_at_most(length, PlanExtents::longest_short); }
  /// Whether it may have so many steps that it costs more than a formula.
  bool may_be_long(const Node& work);
  std::optional<std::int64_t> estimate(const Expr& length) { return estimate_(length); }
  /// Whether all that is unknown of it are extents, and nothing multiplies those.
  bool is_linear_in_extents(const Expr& length);

private:
  bool is_at_most(const Expr& length, std::int64_t limit);

  PlanExtents rough_;
  KnownNumbers estimate_;
  std::int64_t largest_small_space_;
};

/// Scalar code that is evaluated at each index of a space.
struct Operation {
  Space space;
  Exprs code;
  RoughSizes& sizes;
  int& searches_left; ///< In the whole program.
  detail::DeviceKind device;
  /// Its elements are taken in as they come, so there may be far more than the memory holds.
  bool is_streamed = false;
  bool is_small = false;
  int folded_axis = -1;
  /// If the last axis is the steps of a loop or a fold in another operation, their number.
  std::optional<Expr> steps = {};
  /// What is hoisted will get a turn to have its own work hoisted.
  bool has_later_round = false;
};

/// Whether work that stays a loop for each element gains from an array over just its own axes.
bool is_repeated_by(const Operation& operation, const Node& work, bool is_guarded);

/// Each maps to whether it has to stay a loop for each of its elements.
using HoistedWork = std::unordered_map<const Node*, bool>;

/// Among the work that `counts`, and that the code runs at most once for each element.
HoistedWork find_hoisted(const Operation& operation, const NodeTest& counts);

} // namespace weft::ir
