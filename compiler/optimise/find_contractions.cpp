// Finds the folds over outer products, such as a matrix product, a convolution, or all the
// distances between two sets of points, from what their loads depend on.
//
// Of the loads that move with the folded index, those that depend on the rows' last axis make the
// right factor, and the others the left. An axis that only the left depends on belongs to the
// contraction's rows, one that only the right does to its columns, and any other to its planes.
// Values that need both a row and a column form the term, and what they take are the factors.
//
// A derivative's products are zero if either factor is. They are multiplied as usual, which differs
// only by giving NaN, and a total that is NaN is then added up again with care.
//
// The plain fold stays as the alternative, for sizes that would leave the tiles mostly empty.
#include <algorithm>

#include "compiler/graph/strict.hpp"
#include "compiler/graph/walk.hpp"
#include "compiler/passes.hpp"

namespace weft::compiler {
namespace {

/// A tile has a copy of the term for each of its totals, and keeps those in registers.
constexpr std::size_t largest_term = 32;
constexpr std::size_t most_factors = 4;
constexpr std::size_t most_leaves = 4;

/// A bit for each axis of the fold's rows.
using Axes = std::uint64_t;
constexpr Axes folded_axis = Axes{1} << 63;

class Finder {
public:
  Finder(Graph& graph, const Fold& fold)
      : graph_(graph), fold_(fold), axes_(fold.rows.axes(graph)) {
    for (std::size_t k = 0; k != axes_.size(); ++k) depends_[axes_[k]] = Axes{1} << k;
    depends_[fold.columns.index] = folded_axis;
    values_ = cone(graph, fold.element.results, LoopBodies::Enter, [&](Value value) {
      return !graph.traits(value).is_host && !depends_.contains(value);
    });
    for (const Value value : values_) depends_[value] = find_axes(value);
  }

  std::optional<Contraction> find() {
    if (!find_sides()) return std::nullopt;
    Values left;
    Values right;
    const auto take = [&](Value value) {
      if (is_mixed(value) || graph_.traits(value).is_host || graph_[value].kind == Kind::Constant)
        return;
      Values& side = (axes_of(value) & columns_) != 0 ? right : left;
      if (std::ranges::count(side, value) == 0) side.push_back(value);
    };
    std::size_t size = 0;
    for (const Value value : values_) {
      if (!is_mixed(value)) continue;
      if (++size > largest_term || !can_be_in_term(graph_[value])) return std::nullopt;
      std::ranges::for_each(graph_[value].operands, take);
    }
    std::ranges::for_each(fold_.element.results, take);
    if (size == 0 || std::max(left.size(), right.size()) > most_factors) return std::nullopt;
    return contraction(left, right);
  }

private:
  [[nodiscard]] Axes axes_of(Value value) const {
    const auto known = depends_.find(value);
    return known == depends_.end() ? 0 : known->second;
  }

  [[nodiscard]] Axes find_axes(Value value) const {
    if (value == fold_.rows.index) return (Axes{1} << axes_.size()) - 1;
    Axes axes = 0;
    for (const Value operand : graph_[value].operands) axes |= axes_of(operand);
    return axes;
  }

  bool find_sides() {
    const Axes last = Axes{1} << (axes_.size() - 1);
    Axes left = 0;
    Axes right = 0;
    for (const Value value : values_) {
      const Axes axes = axes_of(value);
      if (graph_[value].kind == Kind::Load && (axes & folded_axis) != 0)
        ((axes & last) != 0 ? right : left) |= axes & ~folded_axis;
    }
    rows_ = left & ~right;
    columns_ = right & ~left;
    // A load cannot be in the term, so one that stays put and spans both sides joins one of them.
    for (const Value value : values_) {
      if (graph_[value].kind == Kind::Load && is_mixed(value) &&
          (axes_of(value) & folded_axis) == 0)
        ((axes_of(value) & last) != 0 ? right : left) |= axes_of(value);
    }
    // A factor may be a formula of its indices, with no load.
    const Axes unloaded = (2 * last - 1) & ~(left | right);
    if (left == 0 || right == 0) (left == 0 ? left : right) = unloaded;
    rows_ = left & ~right;
    columns_ = right & ~left;
    return rows_ != 0 && columns_ != 0;
  }

  [[nodiscard]] bool is_mixed(Value value) const {
    return (axes_of(value) & rows_) != 0 && (axes_of(value) & columns_) != 0;
  }

  /// Factors are computed whatever the term chooses, so an arm must be safe to.
  bool can_be_in_term(const GraphNode& node) {
    if (node.kind != Kind::Apply || ir::is_library_call(node.op)) return false;
    if (node.op != Op::Select) return true;
    return std::ranges::all_of(
        cone(graph_, node.operands_from(1), LoopBodies::Enter), [&](Value value) {
          return graph_[value].kind != Kind::Loop &&
                 (graph_[value].kind != Kind::Require || can_prove(graph_[value].operands[0]));
        });
  }

  /// Whether the host can tell if the condition holds everywhere. It then becomes part of
  /// `is_safe_`.
  bool can_prove(Value condition) {
    const GraphNode& node = graph_[condition];
    if (node.is(Op::And)) return can_prove(node.operands[0]) && can_prove(node.operands[1]);
    if (!node.is(Op::InBounds)) return false;
    const Values indices = joined(axes_, {fold_.columns.index});
    const auto axis = std::ranges::find(indices, node.operands[0]);
    if (axis == indices.end() || !graph_.traits(node.operands[1]).is_host ||
        graph_.traits(node.operands[1]).is_fallible)
      return false;
    const Value extent = joined(fold_.rows.shape, {fold_.columns.extent})[axis - indices.begin()];
    is_safe_ = graph_.apply(Op::And, is_safe_, graph_.apply(Op::Le, extent, node.operands[1]));
    return true;
  }

  /// A dimension over some of the axes. `index` gets its position along each.
  Dimension dimension_over(Axes axes, Values& index) {
    Values shape;
    for (std::size_t k = 0; k != axes_.size(); ++k)
      if ((axes >> k & 1) != 0) shape.push_back(fold_.rows.shape[k]);
    Dimension dimension = Dimension::over(graph_, shape);
    const Values own = dimension.axes(graph_);
    for (std::size_t k = 0, next = 0; k != axes_.size(); ++k)
      if ((axes >> k & 1) != 0) index[k] = own[next++];
    return dimension;
  }

  /// Whether more of its loads take small steps in memory from term to term than from line to line.
  bool runs_along_terms(const Values& factor, Axes lines) {
    const Value line = axes_[std::bit_width(lines) - 1];
    int votes = 0;
    for (const ir::Access& access :
         Accesses(graph_, {fold_.rows, fold_.columns}).of_loads(factor)) {
      if (!depends_on(access, term_of(fold_.columns.index))) continue;
      votes += access.back().depends_on(term_of(line)) ? -1 : 1;
    }
    return votes > 0;
  }

  Contraction contraction(const Values& left, const Values& right) {
    Values index(axes_.size());
    Contraction made{dimension_over(rows_, index), dimension_over(columns_, index),
                     dimension_over(~(rows_ | columns_), index), fold_.columns};
    // With no planes it suits no back end.
    made.planes.extent = graph_.select(is_safe_, made.planes.extent, graph_.index(0));
    const Values old = joined(axes_, {fold_.rows.index});
    index.push_back(graph_.ravel(index, fold_.rows.shape));
    made.left = {{.results = substitute(graph_, left, old, index)}, runs_along_terms(left, rows_)};
    made.right = {{.results = substitute(graph_, right, old, index)},
                  runs_along_terms(right, columns_)};
    const Values factors = joined(left, right);
    for (const Value factor : factors)
      made.term.parameters.push_back(graph_.variable(graph_.type(factor)));
    made.term.results = substitute(graph_, fold_.element.results, factors, made.term.parameters);
    made.combine = fold_.combine;
    made.finish = substitute(graph_, fold_.finish, old, index);
    return made;
  }

  Graph& graph_;
  const Fold& fold_;
  Values axes_;
  Values values_;
  std::unordered_map<Value, Axes> depends_;
  Axes rows_ = 0;
  Axes columns_ = 0;
  Value is_safe_ = graph_.boolean(true);
};

/// A product that need not round, as it is exact or `fast_math` is on, is like `matmul`'s.
Value fusable(Graph& graph, Value term, bool is_fast_math) {
  const bool is_rounded = is_fast_math && graph.is_widened_half(term);
  const Value narrow = is_rounded ? graph[term].operands[0] : term;
  const Value product =
      is_rounded && graph[narrow].is(Op::Cast) ? graph[narrow].operands[0] : narrow;
  if (!graph[product].is(Op::Mul) || !ir::is_float(graph.type(term)) ||
      graph.type(product) != graph.type(term))
    return term;
  const std::array factors{graph[product].operands[0], graph[product].operands[1]};
  const bool is_exact = graph.is_widened_half(factors[0]) && graph.is_widened_half(factors[1]);
  if (!is_fast_math && !is_exact) return term;
  return graph.apply(Op::FusableMul, factors[0], factors[1]);
}

/// A sum or difference of the chain rule's products, with plain ones instead.
Value unchained(Graph& graph, Value term, int depth = 4) {
  const GraphNode& node = graph[term];
  if (node.is(Op::Chain)) return graph.apply(Op::FusableMul, node.operands[0], node.operands[1]);
  if (depth == 0 || !(node.is(Op::Add) || node.is(Op::Sub) || node.is(Op::Neg))) return term;
  GraphNode plain = node;
  for (Value& operand : plain.operands) operand = unchained(graph, operand, depth - 1);
  return graph.make(plain);
}

/// The sum of one of the fold's leaves, by a loop.
Value summed_in_loop(Graph& graph, const Fold& fold, std::size_t leaf) {
  const Value term = fold.element.results[leaf];
  LoopOperands loop{.guard = graph.boolean(true),
                    .first = graph.index(0),
                    .limit = fold.columns.extent,
                    .initial = {graph.constant(Type::F64, 0)},
                    .counter = graph.variable(),
                    .state = {graph.variable(Type::F64)},
                    .test = graph.boolean(true),
                    .next = {},
                    .failure = graph.no_failure()};
  const Value own = substitute(graph, {term}, {fold.columns.index}, {loop.counter}).front();
  loop.next = {graph.apply(Op::Add, loop.state.front(), graph.cast(Type::F64, own))};
  return graph.cast(graph.type(term), make_loop(graph, std::move(loop)).front());
}

Fold with_plain_products(Graph& graph, const Fold& fold, bool is_fast_math) {
  Fold plain = fold;
  for (std::size_t leaf = 0; leaf != fold.element.results.size(); ++leaf) {
    Value& term = plain.element.results[leaf];
    if (fold.combine.algebra.leaves[leaf].monoid.value_or(ir::Monoid{}).op == Op::Add)
      term = unchained(graph, term);
    if (term != fold.element.results[leaf]) {
      const Value total = graph.variable(graph.type(term));
      const Value mended =
          graph.select(graph.apply(Op::Ne, total, total), summed_in_loop(graph, fold, leaf), total);
      plain.finish = substitute(graph, plain.finish, {plain.finish.parameters[leaf]}, {mended});
      plain.finish.parameters[leaf] = total;
    }
    term = fusable(graph, term, is_fast_math);
  }
  return plain;
}

std::optional<Contraction> contraction_of(Plan& plan, const Fold& fold) {
  if (fold.rows.shape.size() < 2 || !fold.element.stores.empty() ||
      !fold.combine.algebra.monoids() || fold.element.results.size() > most_leaves)
    return std::nullopt;
  const Fold fused = with_plain_products(plan.graph, fold, plan.is_fast_math);
  return Finder(plan.graph, fused).find();
}

} // namespace

bool is_contraction(Plan& plan, const Fold& fold) { return contraction_of(plan, fold).has_value(); }

void find_contractions(Plan& plan) {
  for (Step& step : plan.steps) {
    auto* stage = std::get_if<Stage>(&step);
    const auto* fold = stage != nullptr ? std::get_if<Fold>(&stage->body) : nullptr;
    auto contraction = fold != nullptr ? contraction_of(plan, *fold) : std::nullopt;
    if (!contraction) continue;
    stage->otherwise = {{*fold, {}}};
    stage->body = std::move(*contraction);
  }
}

} // namespace weft::compiler
