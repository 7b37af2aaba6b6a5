// The compiler's scalar code: a graph of primitive values in which equal nodes are one node.
//
// A node is made after its operands, so ascending order is a topological order. Lowering leaves
// the graph lazy, like the IR. `make_strict` then turns guards and checks into ordinary values,
// after which every node but a loop is safe to evaluate whether it is needed or not.
#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include <boost/container/small_vector.hpp>

#include "dsl/src/ir/failure.hpp"
#include "dsl/src/ir/op_table.hpp"
#include "dsl/src/ir/types.hpp"

namespace weft::compiler {

using ir::Bits;
using ir::ensure;
using ir::Op;
using ir::Overloaded;
using ir::Type;
using ir::Types;

/// A node's position in its graph.
enum class Value : std::uint32_t {};
using Values = std::vector<Value>;
constexpr std::size_t position(Value value) { return static_cast<std::size_t>(value); }

template <class T>
void append(std::vector<T>& list, const std::vector<T>& more) {
  list.insert(list.end(), more.begin(), more.end());
}

inline Value take_last(Values& values) {
  const Value last = values.back();
  values.pop_back();
  return last;
}

inline Values joined(Values front, const Values& back) {
  append(front, back);
  return front;
}

/// A buffer's position in its plan or, in an extracted kernel, among the kernel's buffers.
using BufferId = std::uint32_t;

enum class Kind : std::uint8_t {
  Constant, ///< `immediate` is the value.
  Symbol,   ///< Known to the host when the plan runs.
  Site,     ///< The number, `immediate`, of a check. It stays out of kernels, so plans share them.
  Argument, ///< A kernel's scalar argument number `immediate`.
  Variable, ///< Bound by a function or a loop.
  Apply,    ///< `op`, which is total. `immediate` is `exact` or 0.
  Ravel,    ///< (index…, extents…)
  Unravel,  ///< (position, extents…), for axis `immediate`.
  Load,     ///< (offset, valid) from buffer `immediate`. Any value at all unless `valid`.
  Require,  ///< (holds, value, site, details…). Only in lazy code.
  After,    ///< (value, others…): the value, unless one of the others fails. Only in lazy code.
  Loop,     ///< See `LoopOperands`.
  Project,  ///< (loop): leaf `immediate` of its final state or, one past them, whether it failed.
};

/// Marks integer arithmetic or a cast that does not wrap.
inline constexpr std::uint64_t exact = 1;

struct GraphNode {
  Kind kind = Kind::Constant;
  Type type = Type::Bool;
  Op op = Op::Add;
  std::uint64_t immediate = 0;
  boost::container::small_vector<Value, 3> operands = {};

  [[nodiscard]] bool is(Op other) const { return kind == Kind::Apply && op == other; }
  [[nodiscard]] std::span<const Value> operands_from(std::size_t first) const {
    return {operands.data() + first, operands.size() - first};
  }
  friend bool operator==(const GraphNode&, const GraphNode&) = default;
};

inline bool is_load_of(const GraphNode& node, const std::vector<BufferId>& buffers) {
  return node.kind == Kind::Load && std::ranges::count(buffers, node.immediate) != 0;
}

/// What holds for a node, given what it depends on.
struct Traits {
  bool is_fallible = false; ///< There is a `Require` in it.
  bool has_loop = false;
  bool tests_bounds = false; ///< An `InBounds`, or logic on one.
  bool is_host = false; ///< The host can evaluate it: a symbol, or integer arithmetic on those.
};

/// A failure as strict values. If `failed`, `site` says which check, and `details` fill its holes.
struct Failure {
  Value failed;
  Value site;
  Values details;
};

/// The operands of a loop node, by name. It runs only where `guard` holds:
///   for (state = initial, counter = first; counter < limit && test; state = next, ++counter)
/// and a trip with a `failure` reports it and ends the loop.
struct LoopOperands {
  Value guard;
  Value first;
  Value limit;
  Values initial;
  Value counter;
  Values state;
  Value test;
  Values next;
  Failure failure;

  static LoopOperands decode(const GraphNode& node);
  [[nodiscard]] GraphNode encode() const;
};

/// A loop node's operands that are evaluated before its first trip.
std::span<const Value> entry_operands(const GraphNode& loop);
/// Those of a loop, and all of any other node.
inline std::span<const Value> operands_outside_loop(const GraphNode& node) {
  return node.kind == Kind::Loop ? entry_operands(node) : node.operands_from(0);
}

class Graph {
public:
  [[nodiscard]] const GraphNode& operator[](Value value) const { return nodes_[position(value)]; }
  [[nodiscard]] Traits traits(Value value) const { return traits_[position(value)]; }
  [[nodiscard]] Type type(Value value) const { return (*this)[value].type; }
  [[nodiscard]] std::size_t size() const { return nodes_.size(); }

  /// The value of an integer or bool constant.
  [[nodiscard]] std::optional<std::int64_t> integer(Value value) const;

  /// What `value` is a cast of, through any casts that are known to keep the number.
  [[nodiscard]] Value without_exact_casts(Value value) const;
  [[nodiscard]] bool is_widened_half(Value value) const;

  /// A value equal to `node`, simplified and shared.
  Value make(const GraphNode& node);
  /// A node that is unlike every other.
  Value fresh(Kind kind, Type type);

  Value constant(Type type, Bits bits) { return make({Kind::Constant, type, {}, bits}); }
  Value integer(Type type, std::int64_t value) {
    return constant(type, ir::integer_bits(type, value));
  }
  Value index(std::int64_t value) { return integer(Type::I64, value); }
  Value boolean(bool value) { return constant(Type::Bool, value ? 1 : 0); }

  Value apply(Op op, Value a, Value b, std::uint64_t flags = 0);
  Value cast(Type type, Value value, std::uint64_t flags = 0);
  Value select(Value condition, Value if_true, Value if_false);
  Value negation(Value condition) { return apply(Op::Xor, condition, boolean(true)); }
  /// `&&` and `||`, which need their second operand only if the first does not decide.
  Value both(Value a, Value b) { return select(a, b, boolean(false)); }
  Value either(Value a, Value b) { return select(a, boolean(true), b); }
  Value decided(Value known) { return make({Kind::Apply, Type::Bool, Op::Decided, 0, {known}}); }
  Value after(Value value, const Values& others);
  Value product(std::span<const Value> factors);
  Value ravel(std::span<const Value> index, std::span<const Value> extents);
  Values unravel(Value at, std::span<const Value> extents);
  Value load(Type type, BufferId buffer, Value offset, Value valid);
  Value project(Value loop, std::size_t leaf);
  Value variable(Type type = Type::I64) { return fresh(Kind::Variable, type); }
  Failure no_failure() { return {boolean(false), integer(Type::I32, 0), {}}; }

private:
  struct NodeHash {
    std::size_t operator()(const GraphNode& node) const;
  };

  Value append(const GraphNode& node);

  std::deque<GraphNode> nodes_; // References to nodes outlive the making of others.
  std::vector<Traits> traits_;
  std::unordered_map<GraphNode, Value, NodeHash> shared_;
};

} // namespace weft::compiler
