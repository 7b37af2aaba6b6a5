// Each index is written as a sum of multiples. Two never meet if the host's terms cancel, and what
// is left has no root: as its factors' common divisor does not divide its constant, or as all its
// terms have the constant's sign. The access analysis cannot tell this, since it does not name the
// host's terms.
#include "compiler/graph/dependence.hpp"

#include <algorithm>
#include <map>
#include <numeric>

namespace weft::compiler {
namespace {

/// Larger numbers are terms of their own, so that no sum wraps.
constexpr std::int64_t largest_number = 1 << 16;
constexpr int deepest_sum = 6;

struct Sum {
  std::map<Value, std::int64_t> factors;
  std::int64_t constant = 0;

  friend bool operator==(const Sum&, const Sum&) = default;
};

void add(const Graph& graph, Sum& sum, Value value, std::int64_t factor, int depth = 0) {
  while (graph[value].kind == Kind::Require) value = graph[value].operands[1];
  const GraphNode& node = graph[value];
  const auto small = [&](Value number) {
    const std::optional<std::int64_t> known = graph.integer(number);
    const std::int64_t limit = largest_number / std::max<std::int64_t>(std::abs(factor), 1);
    return known && *known >= -limit && *known <= limit ? known : std::nullopt;
  };
  if (const auto number = small(value)) {
    sum.constant += factor * *number;
  } else if (depth != deepest_sum && (node.is(Op::Add) || node.is(Op::Sub))) {
    add(graph, sum, node.operands[0], factor, depth + 1);
    add(graph, sum, node.operands[1], node.is(Op::Add) ? factor : -factor, depth + 1);
  } else if (const auto by = node.is(Op::Mul) ? small(node.operands[1]) : std::nullopt;
             by && depth != deepest_sum) {
    add(graph, sum, node.operands[0], factor * *by, depth + 1);
  } else {
    sum.factors[value] += factor;
    if (sum.factors[value] == 0) sum.factors.erase(value);
  }
}

bool never_meet(const Graph& graph, const Sum& a, const Sum& b, const Values& axes) {
  const std::int64_t gap = a.constant - b.constant;
  std::int64_t divisor = 0;
  bool can_close = false;
  for (const auto& [own, other, sign] : {std::tuple{&a, &b, 1}, std::tuple{&b, &a, -1}}) {
    for (const auto& [term, factor] : own->factors) {
      if (std::ranges::count(axes, term) != 0) {
        divisor = std::gcd(divisor, factor);
        can_close |= sign * factor * gap < 0;
      } else if (!graph.traits(term).is_host || !other->factors.contains(term) ||
                 other->factors.at(term) != factor) {
        return false;
      }
    }
  }
  return gap != 0 && (!can_close || gap % divisor != 0);
}

} // namespace

bool are_same_or_apart(const Graph& graph, Value a, Value b, const Values& axes) {
  const GraphNode& x = graph[a];
  const GraphNode& y = graph[b];
  const bool are_ravels = x.kind == Kind::Ravel && y.kind == Kind::Ravel;
  const std::size_t rank = are_ravels ? x.operands.size() / 2 : 1;
  if (are_ravels && (y.operands.size() != 2 * rank ||
                     !std::ranges::equal(x.operands_from(rank), y.operands_from(rank))))
    return false;
  bool are_same = true;
  for (std::size_t axis = 0; axis != rank; ++axis) {
    Sum one;
    Sum other;
    add(graph, one, are_ravels ? x.operands[axis] : a, 1);
    add(graph, other, are_ravels ? y.operands[axis] : b, 1);
    if (never_meet(graph, one, other, axes)) return true;
    are_same &= one == other;
  }
  return are_same;
}

} // namespace weft::compiler
