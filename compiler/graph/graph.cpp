#include "compiler/graph/graph.hpp"

#include <algorithm>

#include <boost/container_hash/hash.hpp>

#include "compiler/graph/simplify.hpp"

namespace weft::compiler {
namespace {

/// The guard, the first count and the limit.
constexpr std::size_t loop_header_size = 3;

bool runs_on_host(const Graph& graph, const GraphNode& node) {
  switch (node.kind) {
    case Kind::Constant:
    case Kind::Symbol:
    case Kind::Site: return true;
    case Kind::Apply:
    case Kind::Require:
      return !node.is(Op::Decided) && !ir::is_float(node.type) &&
             std::ranges::all_of(node.operands, [&](Value operand) {
               return graph.traits(operand).is_host && !ir::is_float(graph.type(operand));
             });
    default: return false;
  }
}

} // namespace

LoopOperands LoopOperands::decode(const GraphNode& node) {
  auto next = node.operands.begin();
  const auto one = [&] { return *next++; };
  const auto several = [&](std::uint64_t count) {
    const auto first = std::exchange(next, next + static_cast<std::ptrdiff_t>(count));
    return Values(first, next);
  };
  const std::uint64_t leaves = node.immediate;
  LoopOperands loop{one(),           one(), one(),           several(leaves),   one(),
                    several(leaves), one(), several(leaves), {one(), one(), {}}};
  loop.failure.details.assign(next, node.operands.end());
  return loop;
}

GraphNode LoopOperands::encode() const {
  GraphNode node{Kind::Loop, Type::Bool, {}, state.size(), {guard, first, limit}};
  const auto add = [&](const Values& values) {
    node.operands.insert(node.operands.end(), values.begin(), values.end());
  };
  for (const Values& part :
       {initial, {counter}, state, {test}, next, {failure.failed, failure.site}, failure.details})
    add(part);
  return node;
}

std::span<const Value> entry_operands(const GraphNode& loop) {
  return loop.operands_from(0).first(loop_header_size + loop.immediate);
}

std::size_t Graph::NodeHash::operator()(const GraphNode& node) const {
  std::size_t hash = boost::hash_range(node.operands.begin(), node.operands.end());
  boost::hash_combine(hash, node.immediate);
  boost::hash_combine(hash, node.kind);
  boost::hash_combine(hash, node.type);
  boost::hash_combine(hash, node.op);
  return hash;
}

std::optional<std::int64_t> Graph::integer(Value value) const {
  const GraphNode& node = (*this)[value];
  if (node.kind != Kind::Constant || ir::is_float(node.type)) return std::nullopt;
  return ir::integer_value(node.type, node.immediate);
}

Value Graph::without_exact_casts(Value value) const {
  while ((*this)[value].is(Op::Cast) && (*this)[value].immediate == exact)
    value = (*this)[value].operands[0];
  return value;
}

bool Graph::is_widened_half(Value value) const {
  const GraphNode& node = (*this)[value];
  return node.is(Op::Cast) && node.type == Type::F32 && type(node.operands[0]) == Type::F16;
}

Value Graph::make(const GraphNode& node) {
  if (const auto known = shared_.find(node); known != shared_.end()) return known->second;
  const std::optional<Value> simpler = simplify(*this, node);
  return shared_.emplace(node, simpler ? *simpler : append(node)).first->second;
}

Value Graph::fresh(Kind kind, Type type) { return append({kind, type, {}, size()}); }

Value Graph::append(const GraphNode& node) {
  Traits own{node.kind == Kind::Require, node.kind == Kind::Loop, node.is(Op::InBounds),
             runs_on_host(*this, node)};
  for (const Value operand : node.operands) {
    own.is_fallible |= traits(operand).is_fallible;
    own.has_loop |= traits(operand).has_loop;
    own.tests_bounds |= node.type == Type::Bool && traits(operand).tests_bounds;
  }
  nodes_.push_back(node);
  traits_.push_back(own);
  return static_cast<Value>(size() - 1);
}

Value Graph::apply(Op op, Value a, Value b, std::uint64_t flags) {
  return make({Kind::Apply, ir::is_comparison(op) ? Type::Bool : type(a), op, flags, {a, b}});
}

Value Graph::cast(Type type, Value value, std::uint64_t flags) {
  return make({Kind::Apply, type, Op::Cast, flags, {value}});
}

Value Graph::select(Value condition, Value if_true, Value if_false) {
  return make({Kind::Apply, type(if_true), Op::Select, 0, {condition, if_true, if_false}});
}

Value Graph::after(Value value, const Values& others) {
  GraphNode node{Kind::After, type(value), {}, 0, {value}};
  std::ranges::copy_if(others, std::back_inserter(node.operands),
                       [&](Value other) { return traits(other).is_fallible; });
  return make(node);
}

Value Graph::product(std::span<const Value> factors) {
  Value result = index(1);
  for (const Value factor : factors) result = apply(Op::Mul, result, factor);
  return result;
}

Value Graph::ravel(std::span<const Value> index, std::span<const Value> extents) {
  GraphNode node{Kind::Ravel, Type::I64, {}, 0, {index.begin(), index.end()}};
  node.operands.insert(node.operands.end(), extents.begin(), extents.end());
  return make(node);
}

Values Graph::unravel(Value at, std::span<const Value> extents) {
  GraphNode node{Kind::Unravel, Type::I64, {}, 0, {at}};
  node.operands.insert(node.operands.end(), extents.begin(), extents.end());
  Values index;
  for (; node.immediate != extents.size(); ++node.immediate) index.push_back(make(node));
  return index;
}

Value Graph::load(Type type, BufferId buffer, Value offset, Value valid) {
  return make({Kind::Load, type, {}, buffer, {offset, valid}});
}

Value Graph::project(Value loop, std::size_t leaf) {
  const Values state = LoopOperands::decode((*this)[loop]).state;
  return make(
      {Kind::Project, leaf < state.size() ? type(state[leaf]) : Type::Bool, {}, leaf, {loop}});
}

} // namespace weft::compiler
