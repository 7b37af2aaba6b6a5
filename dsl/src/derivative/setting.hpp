// What all the rules of one derivative share.
#pragma once

#include <optional>

#include "dsl/src/ir/known_numbers.hpp"
#include "dsl/src/ir/nested.hpp"
#include "dsl/src/ir/walk.hpp"

namespace weft::ir {

enum class Direction : bool { Forward, Reverse };

class Setting {
public:
  Setting(const Node& derivative, Direction direction, KnownNumbers& known,
          const FixedValue& value_of);

  [[nodiscard]] Origin call() const { return call_; }
  [[nodiscard]] Direction direction() const { return direction_; }
  [[nodiscard]] const Expr& tape_bytes() const { return tape_bytes_; }

  /// "gradient of stencil", at the operation's line or else at the derivative's.
  [[nodiscard]] Origin origin_for(const Node& operation) const;
  [[noreturn]] void refuse(std::string_view what) const;

  std::optional<std::int64_t> integer(const Expr& expr) { return known_(expr); }
  [[nodiscard]] std::optional<double> real(const Expr& expr) const;
  [[nodiscard]] Algebra algebra_of(const Combiner& combine) const;
  /// Whether two valid extents plainly are.
  bool are_equal(const Expr& a, const Expr& b);
  bool are_equal(const Exprs& a, const Exprs& b);
  bool is_at_most(const Expr& a, const Expr& b);
  /// These two drop the checks, and give what is safe to evaluate anywhere.
  Expr unchecked(const Expr& value);
  Expr natural(const Expr& extent);

  /// Whether the array is computed only if scalar code needs it.
  [[nodiscard]] bool is_lazy(const Node& array) const { return is_nested_ || array.is_nested; }
  /// Whether evaluating the scalar where it is not needed could fail, or take long.
  bool can_fail(const Expr& value);
  bool has_failing_element(const Node& array);
  /// Whether the scalars need an array to be computed, other than a parameter or an input.
  bool need_array_work(const Exprs& values);

private:
  Expr with_safe_divisors(const Expr& value);

  Origin call_;
  Direction direction_;
  Expr tape_bytes_;
  bool is_nested_;
  KnownNumbers& known_;
  const FixedValue& value_of_;
  Exprs held_; ///< What is known by its address.
  Unchecked unchecked_;
  Search failures_;
  Search array_work_;
  Search divisions_;
};

} // namespace weft::ir
