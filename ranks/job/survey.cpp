#include "ranks/job/survey.hpp"

#include <map>
#include <unordered_set>

#include "dsl/src/ir/walk.hpp"
#include "ranks/blueprint.hpp"

namespace weft::ranks {
namespace {

using ir::Op;

const ir::Read& form_of(const Node* read) { return std::get<ir::Read>(read->form); }

bool is_literal(const Node& node) {
  const auto* constant = node.as<ir::Constant>();
  return constant != nullptr && constant->role == ir::Constant::Role::Literal;
}

/// The index without a stencil's rule for the edge, and without short steps to either side.
const Node* centre_of(const Node* index) {
  constexpr std::int64_t longest_step = 1024;
  while (const auto* form = index->as<ir::Apply>()) {
    const Node& last = *form->operands.back();
    const auto by = is_literal(last) ? static_cast<std::int64_t>(last.as<ir::Constant>()->value)
                                     : longest_step + 1;
    const bool is_step =
        (form->op == Op::Add || form->op == Op::Sub) && -longest_step <= by && by <= longest_step;
    if (!is_step && form->op != Op::Clamped && form->op != Op::Wrapped && form->op != Op::Mirrored)
      break;
    index = form->operands.front().get();
  }
  return index;
}

} // namespace

Survey::Survey(const Blueprint& blueprint, const ArrayExprs& arrays, const Exprs& extents,
               const Rows& rows) {
  const std::vector<const Node*> checked = ir::nodes_of(extents);
  const auto is_source = [&](const Node& node) {
    return node.is_array() && (node.as<ir::Parameter>() != nullptr || blueprint.has(node));
  };
  const auto is_supplied = [&](const Node& node) {
    if (node.is_array() || rows.vary(node) || is_literal(node)) return false;
    const auto* extent = node.as<ir::ExtentOf>();
    return node.as<ir::Constant>() != nullptr || node.as<ir::Parameter>() != nullptr ||
           (extent != nullptr && is_source(*extent->array)) ||
           std::ranges::count(checked, &node) != 0;
  };
  const auto descend = [&](const Node& node, const ir::NodeVisitor& go_to) {
    if (!is_source(node) && !is_supplied(node)) ir::for_each_operand(node, go_to);
  };
  for (const Node* node : ir::post_order(ir::nodes_of(arrays), descend)) {
    const auto* read = node->as<ir::Read>();
    const auto* digit = node->as<ir::Unravel>();
    if (is_source(*node)) {
      sources.push_back(node);
    } else if (is_supplied(*node)) {
      scalars.emplace_back(node);
    } else if (read != nullptr && is_source(*read->array)) {
      reads.push_back(node);
    } else if (node->as<ir::Variable>() != nullptr) {
      variables.push_back(node);
    } else if (digit != nullptr && digit->position->as<ir::Variable>() != nullptr) {
      digits.push_back(node);
    } else {
      add_counters(counters, *node);
    }
  }
}

std::vector<ReadGroup> ReadGroup::all_in(const Survey& survey) {
  std::vector<ReadGroup> groups;
  std::map<std::pair<const Node*, std::vector<const Node*>>, std::size_t> numbers;
  ir::Search search;
  const auto is_data = [](const Node& node, const ir::NodeVisitor& go_to) {
    if (node.is_nested && !node.is_array()) ir::for_each_operand(node, go_to);
    return node.is_nested && node.as<ir::Read>() != nullptr;
  };
  for (const Node* read : survey.reads) {
    const auto& [array, leaf, index, is_checked] = form_of(read);
    // No window holds what data picks, and a gather serves one index.
    std::vector<const Node*> place = ir::nodes_of(index);
    if (!place.empty() && !search.finds(*place.front(), is_data))
      place = std::vector{centre_of(place.front())};
    const auto [entry, is_new] = numbers.try_emplace({array.get(), place}, groups.size());
    is_new ? void(groups.emplace_back(survey.number_of(*array), *read))
           : groups[entry->second].reads_.push_back(read);
  }
  return groups;
}

const Exprs* ReadGroup::only_index() const {
  const Exprs& index = form_of(reads_.front()).index;
  const auto is_same = [&](const Node* read) {
    return ir::nodes_of(form_of(read).index) == ir::nodes_of(index);
  };
  return std::ranges::all_of(reads_, is_same) ? &index : nullptr;
}

bool ReadGroup::is_aligned(const Rows& rows) const {
  return std::ranges::all_of(reads_, [&](const Node* read) {
    return form_of(read).index.front().get() == rows.row.get();
  });
}

Exprs ReadGroup::indices_on(std::size_t axis) const {
  Exprs indices;
  std::unordered_set<const Node*> seen;
  for (const Node* read : reads_)
    if (const Expr& index = form_of(read).index[axis]; seen.insert(index.get()).second)
      indices.push_back(index);
  return indices;
}

Footprint::Footprint(const ReadGroup& group, const Counters& counters, const Rows& rows) {
  for (std::size_t axis = 0; axis != form_of(group.reads().front()).index.size(); ++axis)
    axes_.emplace_back(group.indices_on(axis), counters, rows);
}

Footprint::Numbers Footprint::numbers(Context& context) const {
  Numbers numbers;
  for (const Bounds& axis : axes_) numbers.push_back(axis.numbers(context));
  return numbers;
}

Intervals Footprint::on_axis(std::size_t axis, Range rows, const Numbers& numbers) const {
  Intervals all;
  for (const Intervals& each : axes_[axis].over(rows, numbers[axis])) all = united(all, each);
  return all;
}

} // namespace weft::ranks
