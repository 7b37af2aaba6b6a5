// A condition that has one value for a row, and guards an array, is tested once for each row to
// make that array's mask. If it stands in an inner map, a row for which that map is empty must not
// test it: `kept(0) > 0` fails there. One that cannot fail needs no such care.
#include "dsl/src/transform/empty_maps.hpp"

#include <algorithm>
#include <utility>

#include "dsl/src/ir/notation.hpp"
#include "dsl/src/ir/walk.hpp"

namespace weft::ir {

using namespace detail;

namespace {

/// What says whether the node evaluates the rest of its operands, and those.
std::pair<Exprs, Exprs> conditions_and_arms(const Node& node) {
  if (const auto* loop = node.as<Loop>())
    return {{loop->first, loop->limit}, joined({loop->test}, loop->next)};
  const auto* apply = node.as<Apply>();
  if (apply == nullptr || apply->op != Op::Select) return {};
  return {{apply->operands[0]}, {apply->operands[1], apply->operands[2]}};
}

/// Maps of one shape get one test, so that a condition which they share still has one arm.
class ShapeTests {
public:
  const Expr& of(const Exprs& extents) {
    Exprs values;
    std::vector<std::pair<const Node*, int>> sources;
    for (const Expr& extent : extents) {
      const Expr& value = values.emplace_back(unchecked_(held_.emplace_back(extent)));
      const auto* own = value->as<ExtentOf>();
      sources.emplace_back(own != nullptr ? own->array.get() : value.get(),
                           own != nullptr ? own->axis : -1);
    }
    return tests_.try_emplace(sources, has_elements(values)).first->second;
  }

private:
  Exprs held_;
  Unchecked unchecked_;
  std::map<std::vector<std::pair<const Node*, int>>, Expr> tests_;
};

} // namespace

Expr has_elements(const Exprs& extents) {
  Expr holds = extents.front() > 0;
  for (std::size_t axis = 1; axis != extents.size(); ++axis) holds = holds & (extents[axis] > 0);
  return holds;
}

MapTests tests_of_risky_maps(const RowCode& code, const Nodeset& arrays) {
  Search risks;
  const auto can_fail = [&](const Expr& condition) {
    return risks.finds(*condition, [&](const Node& node, const NodeVisitor& go_to) {
      if (node.is_array() && (!node.is_nested || arrays.contains(&node))) return false;
      for_each_input(node, go_to);
      const auto* read = node.as<Read>();
      return node.as<Require>() != nullptr || node.as<Loop>() != nullptr ||
             (read != nullptr && read->is_checked);
    });
  };
  Nodeset leads_to_array = arrays;
  Nodeset has_risky_mask;
  ShapeTests tests;
  MapTests maps;
  for (const Node* node : code.nodes()) {
    for_each_input(*node, [&](const Node& input) {
      if (leads_to_array.contains(&input)) leads_to_array.insert(node);
      if (has_risky_mask.contains(&input) && !arrays.contains(&input)) has_risky_mask.insert(node);
    });
    const auto [conditions, arms] = conditions_and_arms(*node);
    if (std::ranges::any_of(arms,
                            [&](const Expr& x) { return leads_to_array.contains(x.get()); }) &&
        std::ranges::all_of(conditions, [&](const Expr& x) { return code.is_per_row(*x); }) &&
        std::ranges::any_of(conditions, can_fail))
      has_risky_mask.insert(node);
    const auto* map = node->as<Generate>();
    if (map != nullptr && node->signature.rank != 0 &&
        std::ranges::any_of(map->element,
                            [&](const Expr& x) { return has_risky_mask.contains(x.get()); }))
      maps[node] = tests.of(map->space.extents);
  }
  return maps;
}

} // namespace weft::ir
