// The integers that a plan may take as given: constants, short extents, and what follows from them.
#pragma once

#include <map>
#include <set>
#include <string>

#include <weft/detail/device.hpp>

#include "dsl/src/ir/algebra.hpp"
#include "dsl/src/ir/program.hpp"

namespace weft::ir {

/// What a plan knows of a run's extents, if the run is large enough to gain. It takes as given
/// those that are short, as the 3 of an array of points is. For a program with a nested fold, it
/// also knows roughly how large each one is.
class PlanExtents {
public:
  static constexpr std::int64_t longest_short = 9;
  /// With no array or extent of this size, a run takes a few microseconds whatever its plan.
  static constexpr std::int64_t least_large_size = 256;
  /// A fold of up to this many elements gains little from threads of its own.
  static constexpr std::int64_t longest_serial_fold = 512;

  static bool matter_to(const Program& program) {
    return program.highest_rank() >= 2 || program.has_nested_fold();
  }

  PlanExtents() = default;
  /// A parameter that has no value in `bindings` counts as long.
  PlanExtents(const Program& program, const Bindings& bindings, detail::DeviceKind device);

  [[nodiscard]] bool is_short(std::int64_t extent) const {
    return extent >= 1 && extent <= longest_;
  }
  /// Whether it takes none as given.
  [[nodiscard]] bool is_empty() const { return extents_.empty(); }
  /// Empty if the plan for all sizes will do.
  [[nodiscard]] const std::string& key() const { return key_; }
  [[nodiscard]] std::optional<Bits> of_array(std::uint32_t binding, int axis) const;
  [[nodiscard]] std::optional<Bits> of_scalar(std::uint32_t binding) const;
  /// As if the extents had their rough sizes. Only a choice between equal programs may rest on it.
  [[nodiscard]] PlanExtents roughly() const;

private:
  static constexpr int scalar = -1;
  using Values = std::map<std::pair<std::uint32_t, int>, Bits>;

  [[nodiscard]] std::optional<Bits> find(std::uint32_t binding, int axis) const;

  std::int64_t longest_ = 0;
  Values extents_;
  Values rough_extents_;
  std::string key_;
};

/// Each answer is the value that an expression has unless it fails.
class KnownNumbers {
public:
  /// `slot_value` may be empty.
  KnownNumbers(const Program& program, const PlanExtents& extents, FixedValue slot_value = {});

  std::optional<std::int64_t> operator()(const Expr& expr);
  std::optional<std::int64_t> extent(const Node& array, int axis);
  /// Its value, if that is known and short.
  std::optional<std::int64_t> short_extent(const Expr& expr);
  /// Before anything that depends on the variable is asked for.
  void assume(const Expr& variable, Bits value) { known_[variable.get()] = {variable, value}; }

private:
  using Axis = std::pair<const Node*, int>;
  struct Known {
    Expr expr; ///< Held, as it is found by its address.
    std::optional<Bits> value;
  };

  /// What the node's value follows from.
  Exprs sources_of(const Node& node);
  const Exprs& sources_of(const ExtentOf& extent);
  [[nodiscard]] std::optional<Bits> value_of(const Node& node, const Exprs& sources) const;
  [[nodiscard]] std::optional<Bits> value_of(const Node& node, const Apply& form) const;
  void find_steady_states();

  const Program& program_;
  const PlanExtents& extents_;
  FixedValue slot_value_;
  std::unordered_map<const Node*, Known> known_;
  std::map<Axis, Exprs> extent_sources_;
  /// Of the loops' states, where no trip is seen to change them.
  std::map<Axis, Expr> first_extents_;
};

} // namespace weft::ir
