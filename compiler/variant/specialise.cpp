// Three copies of the kernel, each of which the graph simplifies as it is made:
//  1. Proven checks become true, and ravels cancel the unravels that they invert.
//  2. The remaining ones become arithmetic, and 64-bit integers narrow where they can. A narrow
//     value is kept as a 32-bit one under a widening cast, which its narrow users look through.
//  3. What is no longer used is left behind, so that equal variants have equal fingerprints.
#include "compiler/variant/specialise.hpp"

#include <algorithm>
#include <bit>

#include "compiler/graph/walk.hpp"
#include "compiler/variant/share_columns.hpp"

namespace weft::compiler {
namespace {

Kernel with_body(const Kernel& model, Graph graph, KernelBody body, std::optional<RowSplit> split) {
  return {std::move(graph),
          std::move(body),
          model.arguments,
          model.buffers,
          model.leaves,
          model.reciprocals,
          {},
          split};
}

/// The kernel after step 1, and the facts of its nodes.
struct Proven {
  Graph graph;
  KernelBody body;
  std::unordered_map<Value, Fact> facts;
};

Proven apply_proofs(const Kernel& kernel, const Facts& facts) {
  Proven proven{{}, kernel.body, {}};
  Graph& graph = proven.graph;
  Rewriter copy(kernel.graph, graph, {}, [&](Value old, GraphNode node) {
    Fact fact = facts[position(old)];
    if (fact.is_true || fact.is_false) return graph.boolean(fact.is_true);
    if (fact.is_inverse) {
      const std::size_t rank = node.operands.size() / 2;
      for (std::size_t axis = 0; axis != rank; ++axis) {
        const GraphNode& index = graph[node.operands[axis]];
        const GraphNode& old_index = kernel.graph[kernel.graph[old].operands[axis]];
        if (index.kind == Kind::Unravel && old_index.kind == Kind::Unravel && index.immediate != 0)
          node.operands[rank + axis] = index.operands[1 + index.immediate];
      }
    }
    const std::size_t known = graph.size();
    const Value value = copy.copy(old, node);
    // A ravel whose last axes have merged has longer rows.
    if (fact.can_share &&
        (graph[value].kind != Kind::Ravel || graph[value].operands.back() != node.operands.back()))
      fact.can_share = false;
    // A value that was there already has facts of its own.
    if (position(value) >= known || !proven.facts.contains(value)) proven.facts[value] = fact;
    return value;
  });
  replace_values(proven.body, std::ref(copy));
  return proven;
}

class Narrowing {
public:
  Narrowing(const Proven& proven, Vectorisation how)
      : proven_(proven), from_(proven.graph), how_(how),
        copy_(from_, graph_, {},
              [this](Value old, const GraphNode& node) { return rebuild(old, node); }) {}

  Kernel finish(const Kernel& model) && {
    KernelBody body = proven_.body;
    replace_values(body, std::ref(copy_));
    for (Dimension* dimension : dimensions_in(body)) dimension->index = unwidened(dimension->index);
    for (Function* function : functions_in(body))
      for (Store& store : function->stores) store.offset = unwidened(store.offset);
    Kernel kernel = with_body(model, std::move(graph_), std::move(body), split_);
    if (!row_reads_.empty()) share_columns(kernel, row_reads_);
    return kernel;
  }

private:
  [[nodiscard]] Fact fact(Value old) const {
    const auto known = proven_.facts.find(old);
    return known == proven_.facts.end() ? Fact{} : known->second;
  }

  [[nodiscard]] bool fits(Value old) const {
    const GraphNode& node = from_[old];
    const bool is_widened = node.is(Op::Cast) && from_.type(node.operands[0]) == Type::I32;
    return fact(old).is_narrow || (is_widened && how_.allows_narrowing);
  }

  Value widened(Value value) { return graph_.cast(Type::I64, value); }
  Value as(Type type, Value value) { return graph_.cast(type, value, exact); }

  /// The 32-bit value that `value` widens, or else `value`.
  [[nodiscard]] Value unwidened(Value value) const {
    const GraphNode& node = graph_[value];
    const bool is_widening =
        node.is(Op::Cast) && node.type == Type::I64 && graph_.type(node.operands[0]) == Type::I32;
    return is_widening ? node.operands[0] : value;
  }

  Value rebuild(Value old, GraphNode node) {
    switch (node.kind) {
      case Kind::Variable:
        if (!fact(old).is_narrow) break;
        return widened(graph_.fresh(Kind::Variable, Type::I32));
      case Kind::Apply: return rebuild_apply(old, node);
      case Kind::Ravel: return rebuild_ravel(old, node);
      case Kind::Unravel: return rebuild_unravel(old, node);
      case Kind::Load: return rebuild_load(old, node);
      case Kind::Loop: return rebuild_loop(old, LoopOperands::decode(node));
      default: break;
    }
    return copy_.copy(old, node);
  }

  Value rebuild_load(Value old, GraphNode node) {
    const Value offset = from_[old].operands[0];
    if (fits(offset)) node.operands[0] = as(Type::I32, node.operands[0]);
    const Value load = graph_.make(node);
    if (const auto read = of_ravels_.find(offset); read != of_ravels_.end())
      row_reads_[load] = read->second;
    return load;
  }

  /// The quotient or remainder of values that are not negative, which is cheaper unsigned.
  Value natural(Op op, Value a, Value b) {
    const Type type = graph_.type(a);
    const Type as_unsigned = ir::unsigned_of(type);
    return as(type, graph_.apply(op, as(as_unsigned, a), as(as_unsigned, b)));
  }

  Value rebuild_apply(Value old, GraphNode node) {
    const auto operands = from_[old].operands_from(node.op == Op::Select ? 1 : 0);
    const bool has_narrow_operands =
        from_.type(operands.front()) == Type::I64 &&
        std::ranges::all_of(operands, [&](Value v) { return fits(v); });
    const bool counts_bits = ir::info(node.op).kind == ir::OpKind::BitCount;
    const bool keeps_meaning =
        node.type != Type::I64 ? node.op != Op::BitCast : fact(old).is_narrow && !counts_bits;
    const Type type = node.type;
    if (has_narrow_operands && keeps_meaning) {
      for (Value& operand : node.operands)
        if (graph_.type(operand) == Type::I64) operand = as(Type::I32, operand);
      if (type == Type::I64) node.type = Type::I32;
    }
    if (fact(old).is_narrow && node.op != Op::Select) node.immediate = exact;
    const bool divides = ir::is_integer(type) && (node.op == Op::Div || node.op == Op::Rem);
    return graph_.cast(type, divides ? divided(fact(old), node) : graph_.make(node));
  }

  /// Indices keep their pattern through a choice or a shift, but not through a division.
  Value divided(Fact fact, const GraphNode& node) {
    const Value a = node.operands[0];
    const Value b = node.operands[1];
    const auto number = [&](std::int64_t value) { return graph_.integer(node.type, value); };
    if (fact.wraps_once) {
      const Value wrapped =
          graph_.apply(Op::Sub, a, b, node.type == Type::I32 ? node.immediate : 0);
      return graph_.select(graph_.apply(Op::Lt, a, b), a, wrapped);
    }
    const auto divisor = static_cast<std::uint64_t>(graph_.integer(b).value_or(0));
    if (node.op == Op::Div && node.type == Type::I32 && fact.is_narrow &&
        (divisor == 2 || divisor == 4)) {
      const Value towards_zero = graph_.select(graph_.apply(Op::Lt, a, number(0)),
                                               number(divisor == 2 ? 1 : 3), number(0));
      return graph_.apply(Op::Shr,
                          fact.is_positive ? a : graph_.apply(Op::Add, a, towards_zero, exact),
                          number(std::countr_zero(divisor)), exact);
    }
    return fact.is_positive ? natural(node.op, a, b) : graph_.make(node);
  }

  /// Tells the emitter what the analysis knows of an extent's low bits.
  Value with_known_multiple(Value old, Value extent) {
    if (!fact(old).is_multiple) return extent;
    return graph_.apply(Op::And, extent, graph_.integer(graph_.type(extent), -how_.lanes));
  }

  Value rebuild_ravel(Value old, const GraphNode& node) {
    const Type type = fact(old).is_narrow ? Type::I32 : Type::I64;
    const std::size_t rank = node.operands.size() / 2;
    Value at = as(type, node.operands[0]);
    for (std::size_t axis = 1; axis != rank; ++axis) {
      Value extent = as(type, node.operands[rank + axis]);
      if (axis + 1 == rank) extent = with_known_multiple(old, extent);
      const RowRead read{graph_.apply(Op::Mul, at, extent, exact), as(type, node.operands[axis]),
                         extent};
      at = graph_.apply(Op::Add, read.start, read.column, exact);
      if (axis + 1 == rank && fact(old).can_share) of_ravels_[old] = read;
    }
    return widened(at);
  }

  Value rebuild_unravel(Value old, const GraphNode& node) {
    const GraphNode& lazy = from_[old];
    const bool is_narrow = std::ranges::all_of(lazy.operands, [&](Value v) { return fits(v); });
    const Type type = is_narrow ? Type::I32 : Type::I64;
    const auto extents = node.operands_from(1);
    const bool is_split = lazy.operands[0] == indices_of(proven_.body)[how_.axis] &&
                          fact(old).is_long_row && can_split(old, extents.back(), type);
    Value at = as(type, node.operands[0]);
    for (std::size_t axis = extents.size() - 1; axis != 0; --axis) {
      const bool is_last = axis + 1 == extents.size();
      const Value extent = as(type, extents[axis]);
      if (axis == node.immediate)
        return widened(is_last && is_split ? split_->column : natural(Op::Rem, at, extent));
      at = is_last && is_split ? split_->row : natural(Op::Div, at, extent);
    }
    return widened(at);
  }

  /// The first long row that the lanes' own index is unravelled by gets the split.
  bool can_split(Value old, Value extent, Type type) {
    const Value width = as(type, extent);
    if (how_.lanes == 1) return false;
    if (!split_) {
      split_ = {width, graph_.fresh(Kind::Variable, type), graph_.fresh(Kind::Variable, type),
                fact(old).is_multiple, how_.axis};
    }
    return split_->width == width;
  }

  Value rebuild_loop(Value old, LoopOperands loop) {
    const LoopOperands wide = LoopOperands::decode(from_[old]);
    loop.counter = unwidened(loop.counter);
    if (graph_.type(loop.counter) == Type::I32) {
      // The counter fits, so the first count does if there is a trip; a lower limit means none.
      const auto clamped = [&](Value bound, Value before) {
        if (fits(before)) return as(Type::I32, bound);
        const Value above = graph_.apply(Op::Max, bound, graph_.index(INT32_MIN));
        return as(Type::I32, graph_.apply(Op::Min, above, graph_.index(INT32_MAX)));
      };
      loop.first = clamped(loop.first, wide.first);
      loop.limit = clamped(loop.limit, wide.limit);
    }
    return graph_.make(loop.encode());
  }

  const Proven& proven_;
  const Graph& from_;
  Vectorisation how_;
  Graph graph_;
  Rewriter copy_;
  std::optional<RowSplit> split_;
  std::unordered_map<Value, RowRead> of_ravels_;
  RowReads row_reads_;
};

Kernel compacted(const Kernel& kernel) {
  Graph graph;
  Rewriter copy(kernel.graph, graph);
  KernelBody body = kernel.body;
  for (Function* function : functions_in(body)) {
    if (function->failure && kernel.graph.integer(function->failure->failed) == 0)
      function->failure.reset();
  }
  replace_values(body, std::ref(copy));
  std::optional<RowSplit> split = kernel.row_split;
  if (split) {
    for (Value* part : {&split->width, &split->row, &split->column}) *part = copy(*part);
  }
  std::optional<SharedColumns> shared = kernel.shared_columns;
  if (shared) shared = {copy(shared->width), copy(shared->column), copy(shared->values)};
  Kernel result = with_body(kernel, std::move(graph), std::move(body), split);
  result.shared_columns = std::move(shared);
  return result;
}

} // namespace

Kernel specialise(const Kernel& kernel, const Facts& facts, Vectorisation how) {
  if (std::exchange(how.checks_facts, false)) {
    const Kernel checking = with_checked_facts(kernel, facts, how);
    return specialise(checking, Facts(checking.graph.size()), how);
  }
  const Proven proven = apply_proofs(kernel, facts);
  return compacted(Narrowing(proven, how).finish(kernel));
}

} // namespace weft::compiler
