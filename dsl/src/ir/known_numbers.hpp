// The integers that a plan may take as given: constants, short extents, and what follows from them.
#pragma once

#include <map>
#include <set>
#include <string>

#include <weft/detail/device.hpp>

#include "dsl/src/ir/algebra.hpp"
#include "dsl/src/ir/program.hpp"

namespace weft::ir {

/// The extents of a run that are short, as the 3 of an array of points is. A plan is made for them,
/// but only if the run is large enough to gain.
class ShortExtents {
public:
  static constexpr std::int64_t longest_short = 9;
  /// With no array or extent of this size, a run takes a few microseconds whatever its plan.
  static constexpr std::int64_t least_large_size = 256;

  ShortExtents() = default;
  /// A parameter that has no value in `bindings` counts as long.
  ShortExtents(const Program& program, const Bindings& bindings, detail::DeviceKind device);

  [[nodiscard]] bool is_short(std::int64_t extent) const {
    return extent >= 1 && extent <= longest_;
  }
  [[nodiscard]] bool is_empty() const { return key_.empty(); }
  [[nodiscard]] const std::string& key() const { return key_; }
  [[nodiscard]] std::optional<Bits> of_array(std::uint32_t binding, int axis) const;
  [[nodiscard]] std::optional<Bits> of_scalar(std::uint32_t binding) const;

private:
  static constexpr int scalar = -1;

  [[nodiscard]] std::optional<Bits> find(std::uint32_t binding, int axis) const;

  std::int64_t longest_ = 0;
  std::map<std::pair<std::uint32_t, int>, Bits> extents_;
  std::string key_;
};

/// Each answer is the value that an expression has unless it fails.
class KnownNumbers {
public:
  /// `slot_value` may be empty.
  KnownNumbers(const Program& program, const ShortExtents& extents, FixedValue slot_value = {});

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
  const ShortExtents& extents_;
  FixedValue slot_value_;
  std::unordered_map<const Node*, Known> known_;
  std::map<Axis, Exprs> extent_sources_;
  /// Of the loops' states, where no trip is seen to change them.
  std::map<Axis, Expr> first_extents_;
};

} // namespace weft::ir
