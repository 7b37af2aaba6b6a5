// Demand flows from the results to the inputs. An array goes in the outermost block that is sure
// to need it: what both arms need goes before the branch, and what no trip changes goes before the
// trips. One that unrelated arms need is computed in each, since neither may run.
#include "compiler/blocks.hpp"

#include <algorithm>

namespace weft::compiler {
namespace {

using Role = Block::Role;
using Demands = boost::container::small_vector<const Block*, 1>;

bool is_within(const Block* block, const Block* ancestor) {
  while (block->depth > ancestor->depth) block = block->parent;
  return block == ancestor;
}

const Block* hoisted(const Block* block, const ir::Node& node) {
  const auto is_free = [&](const ir::ArrayExpr& state) {
    return std::ranges::binary_search(node.free, state.get());
  };
  while ((block->role == Role::Test || block->role == Role::Trip) &&
         std::ranges::none_of(block->owner->as<ir::Repeat>()->state, is_free))
    block = block->parent;
  return block;
}

void add_demand(Demands& demands, const Block* block) {
  if (std::ranges::any_of(demands, [&](const Block* known) { return is_within(block, known); }))
    return;
  const auto is_covered = [&](const Block* known) { return is_within(known, block); };
  demands.erase(std::ranges::remove_if(demands, is_covered).begin(), demands.end());
  const bool has_other_arm = std::ranges::any_of(demands, [&](const Block* known) {
    return known->parent == block->parent && known->owner == block->owner;
  });
  if (has_other_arm) {
    add_demand(demands, block->parent);
  } else {
    demands.push_back(block);
  }
}

} // namespace

Block* Blocks::open(const Block* parent, const ir::Node& owner, Role role) {
  return &inner_.try_emplace({parent, &owner, role}, Block{parent, &owner, role, parent->depth + 1})
              .first->second;
}

Blocks::Blocks(const ir::Program& program, const Placements& placements) {
  std::vector<Demands> demands(program.nodes().size());
  const auto demand = [&](const ir::Node& node, const Block* block) {
    add_demand(demands[program.number(node)], hoisted(block, node));
  };
  const auto demand_each = [&](const ir::ArrayExprs& arrays, const Block* block) {
    for (const ir::ArrayExpr& array : arrays) demand(*array, block);
  };
  demand_each(program.results(), &outermost_);

  for (std::size_t number = demands.size(); number-- != 0;) {
    const ir::Node& node = *program.nodes()[number];
    Demands homes;
    for (const Block* block : demands[number]) add_demand(homes, hoisted(block, node));
    for (const Block* block : homes) {
      if (node.is_array() && !node.is_nested) {
        (block->parent == nullptr ? outermost_ : *open(block->parent, *block->owner, block->role))
            .arrays.push_back(&node);
      }
      if (const auto* branch = node.as<ir::Branch>()) {
        demand(*branch->condition, block);
        demand_each(branch->if_true, open(block, node, Role::IfTrue));
        demand_each(branch->if_false, open(block, node, Role::IfFalse));
      } else if (const auto* repeat = node.as<ir::Repeat>()) {
        const Block* test = open(block, node, Role::Test);
        demand_each(repeat->initial, block);
        demand(*repeat->test, test);
        demand_each(repeat->next, open(open(test, node, Role::FirstTrip), node, Role::Trip));
      } else if (const auto* foreign = node.as<ir::Foreign>()) {
        const bool is_called = placements.at(&node) == Placement::ForeignCall;
        for (const ir::Expr& extent : foreign->extents) demand(*extent, block);
        demand_each(is_called ? foreign->arguments : ir::ArrayExprs{foreign->fallback}, block);
      } else {
        ir::for_each_operand(node, [&](const ir::Node& operand) { demand(operand, block); });
      }
    }
  }
  std::ranges::reverse(outermost_.arrays);
  for (auto& [key, block] : inner_) std::ranges::reverse(block.arrays);
}

} // namespace weft::compiler
