// Arithmetic on sets of integers. A result holds at least every value that the operation can give.
// A `U64` counts as its signed bits.
#pragma once

#include <span>

#include <boost/container/small_vector.hpp>

#include "ranks/exchange/held.hpp"

namespace weft::ranks {

/// From `low` to `high`, both included.
struct Interval {
  std::int64_t low;
  std::int64_t high;
};
/// A few intervals, in ascending order and apart. An index that wraps needs more than one, and code
/// that never runs has none.
using Intervals = boost::container::small_vector<Interval, 4>;

Intervals any_value(Type type);
/// `type` is the result's, and `operand_type` the first operand's. A hint has only the operands
/// that its rule needs.
Intervals applied(ir::Op op, Type type, Type operand_type, std::span<const Intervals> operands);

Intervals united(const Intervals& a, const Intervals& b);

/// What they have in `[0, extent)`, and all between.
Range hull_within(const Intervals& values, std::int64_t extent);
/// The same, but it may go on past the end and around to 0, if that is shorter.
Range arc_within(const Intervals& values, std::int64_t extent);

} // namespace weft::ranks
