// When a value is needed. Its adjoint is computed only then, as it uses code that could fail.
#pragma once

#include <map>
#include <tuple>
#include <vector>

#include "dsl/src/derivative/leaves.hpp"

namespace weft::ir {

/// A tree of conditions, each of which is evaluated only where its parent holds.
class Guards {
public:
  using Guard = std::size_t;
  static constexpr Guard always = 0;

  /// A condition on a `Region` also guards arrays, which a `Select` does not.
  enum class Kind : bool { Scalar, Region };

  explicit Guards(Origin origin) : origin_(origin) {}

  Guard under(Guard parent, const Expr& condition, bool is_true, Kind kind = Kind::Scalar);
  /// Holds where any does.
  Guard joined(const std::vector<Guard>& guards);

  /// The nearest that is a region.
  [[nodiscard]] Guard region_of(Guard guard) const { return nodes_[guard].region; }
  /// The nearest that, with all above it, is free of `variables`.
  [[nodiscard]] Guard without(Guard guard, const Exprs& variables) const;
  [[nodiscard]] Guard common(Guard a, Guard b) const;

  /// Whether `guard` holds, given that `above` does. Null if they are the same.
  Expr holds(Guard guard, Guard above);
  /// Scalars that are valid under `guard`, with zeros wherever else `wider` holds.
  Exprs widened(Exprs values, Guard guard, Guard wider);

private:
  struct Node {
    Guard parent = always;
    Guard region = always;
    int depth = 0;
    Expr condition;
    bool is_true = true;
  };

  [[nodiscard]] Exprs in_branch(const Expr& condition, const Exprs& values) const;

  Origin origin_;
  std::vector<Node> nodes_{1};
  std::map<std::tuple<Guard, const ir::Node*, bool, Kind>, Guard> known_;
  std::map<std::pair<Guard, Guard>, Expr> tests_;
  std::map<std::vector<Guard>, Guard> joins_;
};

} // namespace weft::ir
