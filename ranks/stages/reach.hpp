// Whether an array's work is worth cutting, and along which axis it follows what is cut already.
// No answer depends on the cut itself, or on the number of ranks.
#pragma once

#include "dsl/src/ir/access.hpp"
#include "ranks/stages/stage.hpp"

namespace weft::ranks {

class Reach {
public:
  /// `types` are those of the elements at each index of `space`.
  Reach(const Blueprint& blueprint, const ArrayExpr& array, const ir::Space& space, Types types);

  [[nodiscard]] bool is_large(Context& context) const;
  /// The bytes of the largest cut source whose rows follow the axis, if there is one.
  [[nodiscard]] std::optional<double> follows(Context& context, int axis) const;
  /// Whether a step along the axis leads elsewhere in a cut source, beyond one fixed row.
  [[nodiscard]] bool touches(Context& context, int axis) const;
  [[nodiscard]] bool wants_cut(Context& context, int axis) const {
    return touches(context, axis) || is_large(context);
  }
  /// Those of the axis, if it should be cut by its leading one.
  [[nodiscard]] Digits digits(Context& context, int axis) const;
  /// Of the cut sources that follow the axis, together.
  [[nodiscard]] double bytes_along(Context& context, int axis) const;

private:
  struct Use {
    const Node* source;
    ir::Access access;
  };
  [[nodiscard]] std::vector<const Held*> followers(Context& context, int axis) const;

  ArrayExpr array_;
  ir::Space space_;
  Types types_;
  std::vector<Use> uses_;
  std::vector<Digits> digits_;
};

/// A job over a range of rows.
struct SplitJob {
  Split split;
  Job job;

  /// Over the ranges that suit its sources.
  Share share(Context& context, Job::Following following = Job::Following::Loosely);
};

/// An array whose rows are independent: each comes from one position of an axis of its space.
class RowStage final : public Stage {
public:
  RowStage(const Blueprint& blueprint, ArrayExpr array, int axis = 0);

  std::vector<Held> run(Context& context) override { return {run(context, Operands::ReleaseAll)}; }
  Held run(Context& context, Operands operands);
  Held run_whole(Context& context, Operands operands);
  Held run_cut(Context& context, Operands operands);
  /// Each rank makes its range of rows, which may be any.
  Held run_over(Context& context, const Cut& cut);
  /// What each `run_over` a part of `cut` would fetch again, as in a `Schedule`.
  double repeated_bytes(Context& context, const Cut& cut);

  [[nodiscard]] const Reach& reach() const { return reach_; }
  [[nodiscard]] const ir::Space& space() const { return space_; }
  /// Whether `run` gives a cut array.
  [[nodiscard]] bool will_cut(Context& context) const;
  SplitJob& split_job(const Digits& digits);

private:
  [[nodiscard]] Held outline(Context& context) const;
  [[nodiscard]] std::optional<Held> as_alias(Context& context) const;
  [[nodiscard]] std::optional<Held> on_host(Context& context) const;
  Held run_shared(Context& context, Job& job, Share share, Operands operands) const;

  const Blueprint& blueprint_;
  ArrayExpr array_;
  ir::Space space_;
  int axis_;
  Reach reach_;
  Lazy<Job> whole_;
  std::array<Lazy<SplitJob>, 2> split_; ///< Without digits, and with.
};

/// The space with one more axis in front, of one position.
ir::Space with_unit_axis(const ir::Space& space);

} // namespace weft::ranks
