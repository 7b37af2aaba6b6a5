// From the IR's scalar nodes to a plan's graph, with fused and nested arrays inlined.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <tuple>
#include <unordered_map>

#include "compiler/plan/plan.hpp"
#include "compiler/plan/scoped_map.hpp"
#include "dsl/src/ir/program.hpp"

namespace weft::compiler {

/// The value of a `Constant` that is compiled in.
std::optional<Bits> fixed_value(const ir::Program& program, const std::vector<bool>& is_promoted,
                                const ir::Node& constant);

/// What the program's nodes stand for, as far as the plan has got.
struct Environment {
  /// A fused array that is also stored if `is_stored`.
  struct Table {
    Value is_stored;
    StoredArray array;
  };

  const ir::Program& program;
  const std::vector<bool>& is_promoted; ///< For each scalar binding: its slot is not compiled in.
  Plan& plan;
  ScopedMap<const ir::Node*, Values> scalars = {}; ///< Those that depend on no variable.
  std::unordered_map<const ir::Node*, StoredArray> stored = {}; ///< Any other array is fused.
  std::unordered_map<const ir::Node*, Table> tables = {};

  [[nodiscard]] std::optional<Bits> fixed_value(const ir::Node& constant) const {
    return compiler::fixed_value(program, is_promoted, constant);
  }
  [[nodiscard]] bool is_on_host(const ir::Node& array) const {
    return stored.contains(&array) && !stored.at(&array).on_host.empty();
  }
};

/// Lowers the scalar code of one operation.
class Lowering {
public:
  Lowering(Environment& environment, const ir::Node& operation);

  /// `exprs`, with `variables` bound to `values`.
  Values lower(const ir::Exprs& exprs, const ir::Exprs& variables = {}, const Values& values = {});
  Values variables_like(const ir::Exprs& leaves);
  Combine combine(const ir::Combiner& combiner);
  /// A fold's result, given its row's total, which means nothing unless the row `has_elements`.
  Values seeded(const ir::Combiner& combiner, const ir::Exprs& seed, bool seeds_on_right,
                Value has_elements, const Values& total);

  Value in_bounds(const Values& index, const Values& extents);
  /// `value`, or the failure that `index` is outside `extents` unless `holds`.
  Value require_inside(Site site, Value holds, Value value, const Values& index,
                       const Values& extents);

  [[nodiscard]] const ir::Node& operation() const { return operation_; }
  /// The operation, and those that have been fused into its code.
  [[nodiscard]] const Label& label() const { return label_; }

private:
  /// One binding of a scalar function's variables, and what has been lowered under it.
  struct Frame {
    Frame* parent = nullptr;
    std::vector<const ir::Node*> variables = {};
    /// Whether the variables hold real indices. Loads are masked by it, so that a producer can be
    /// evaluated at an index that has yet to be checked.
    Value valid{};
    ir::Origin origin = {};
    /// The outermost frame uses the environment instead.
    std::unordered_map<const ir::Node*, Values> lowered = {};
    /// It is under a nested array, whose shape is checked only as the kernel runs.
    bool is_unchecked = false;
    /// For each array that is inlined here, at each index and mask.
    std::map<std::tuple<const ir::Node*, Values, Value>, std::unique_ptr<Frame>> inlined = {};
    Values element = {}; ///< Of the array that it stands for, once that is lowered.
  };

  /// Where a read looks.
  struct Address {
    Values index;
    Values extents;
    Value valid;
    Frame* inlined; ///< Null if the array is stored.
  };

  static Frame bind(Frame& parent, Value valid, const ir::Origin& origin,
                    const ir::Exprs& variables, const Values& values);
  static Frame& home_of(const ir::Node& node, Frame& frame);

  const Values* find(const ir::Node& node, Frame& frame) const;
  void record(Frame& home, const ir::Node& node, Values values);
  Values lower_in(Frame& frame, const ir::Exprs& exprs);
  Value lower_in(Frame& frame, const ir::Expr& expr);
  Values lower_node(const ir::Node& node, Frame& frame, const ir::Origin& enclosing);
  Value after(Value first, Value value);
  Value lower_constant(const ir::Node& node);
  Values lower_loop(const ir::Node& node, Frame& frame, const ir::Origin& enclosing);
  Value lower_read(const ir::Node& node, Frame& frame, const ir::Origin& enclosing);
  Value load(const StoredArray& array, int leaf, const Values& index, const Values& extents,
             Value valid);
  Address address_of(const ir::Read& read, Frame& frame);
  const Values& element_of(const ir::Node& array, const Address& at);
  using LoopStep = std::function<Values(Value counter, const Values& state)>;
  Values counted_loop(Value first, Value limit, const Values& initial, const LoopStep& step);
  Values loop_in_blocks(Value first, Value limit, const Values& initial, const LoopStep& step,
                        const std::vector<bool>& sums);
  Values nested_fold(const ir::Node& array, Frame& home, Values index);
  Values combine_in(Frame& home, const ir::Origin& origin, const ir::Combiner& combiner,
                    Values left, const Values& right);
  Values extents_in(Frame& home, const ir::Node& array);
  Values select(Value condition, Values if_true, const Values& if_false);
  Value require(Site site, Value holds, Value value, const Values& details);

  Environment& environment_;
  Graph& graph_;
  const ir::Node& operation_;
  Label label_;
  Frame outermost_;
  int fold_depth_ = 0; ///< How many nested folds are being lowered.
};

} // namespace weft::compiler
