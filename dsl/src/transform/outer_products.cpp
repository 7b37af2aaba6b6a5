#include "dsl/src/transform/outer_products.hpp"

#include <algorithm>
#include <ranges>

#include "dsl/src/ir/algebra.hpp"
#include "dsl/src/ir/notation.hpp"

namespace weft::ir {

using namespace detail;

namespace {

/// The nested nodes beneath `root`.
std::vector<const Node*> code_of(const Node& root) {
  std::vector<const Node*> code;
  Nodeset seen;
  const auto reach = [&](const Node& node) {
    if (node.is_nested && seen.insert(&node).second) code.push_back(&node);
  };
  for_each_input(root, reach);
  for (std::size_t next = 0; next != code.size();) for_each_input(*code[next++], reach);
  return code;
}

const Read* read_of_whole(const Node& node) {
  const auto* read = node.as<Read>();
  return read != nullptr && !read->array->is_nested ? read : nullptr;
}

bool has_crossed_reads(const Node& work) {
  constexpr std::size_t most_reads = 16;
  std::vector<std::vector<const Node*>> reads;
  for (const Node* node : code_of(work)) {
    if (node->as<Loop>() != nullptr || node->as<Fold>() != nullptr) return false;
    if (read_of_whole(*node) == nullptr || std::ranges::includes(work.free, node->free)) continue;
    if (reads.size() == most_reads) return false;
    std::ranges::copy_if(node->free, std::back_inserter(reads.emplace_back()), [&](const Node* variable) {
      return variable->as<Variable>() != nullptr && depends_on(work, *variable);
    });
  }
  return std::ranges::any_of(reads, [&](const auto& a) {
    return std::ranges::any_of(reads, [&](const auto& b) {
      return !std::ranges::includes(a, b) && !std::ranges::includes(b, a);
    });
  });
}

/// The step of a counted loop that combines its one leaf with something that does not depend on it.
const Apply* accumulation_of(const Loop& loop, bool may_reorder_floats) {
  const auto* step = loop.next.size() == 1 ? loop.next.front()->as<Apply>() : nullptr;
  if (step == nullptr || step->operands.size() != 2 || loop.test->as<Constant>() == nullptr ||
      loop.test->as<Constant>()->role != Constant::Role::Literal || loop.test->as<Constant>()->value == 0 ||
      loop.first->is_nested || loop.limit->is_nested)
    return nullptr;
  const Node& state = *loop.state.front();
  const bool rounds = step->op == Op::Add || step->op == Op::Mul;
  const bool is_monoid = rounds ? !is_float(state.type()) || may_reorder_floats
                                : std::ranges::count(std::array{Op::Min, Op::Max, Op::And, Op::Or, Op::Xor}, step->op) != 0;
  const auto accumulates = [&](const Expr& total, const Expr& term) { return total.get() == &state && !depends_on(*term, state); };
  return is_monoid && (accumulates(step->operands[0], step->operands[1]) || accumulates(step->operands[1], step->operands[0]))
             ? step : nullptr;
}

Expr as_fold(const Loop& loop, const Apply& step) {
  const Origin origin{"for_loop"};
  const Expr& term = step.operands[step.operands[0].get() == loop.state.front().get() ? 1 : 0];
  const Space space = space_over({pick(loop.first < loop.limit, loop.limit - loop.first, 0)});
  const ArrayExpr terms = generate(origin, space, substitute({term}, {loop.counter}, {loop.first + space.index.front()}));
  const Expr identity = literal(term->type(), monoid_of(step.op, term->type()).identity);
  const ArrayExpr total = fold(origin, terms, 0, leafwise(step.op, {term->type()}), {identity});
  return apply(step.op, loop.initial.front(), read_inside(total, {}).front());
}

} // namespace

bool is_outer_product(const Node& fold) {
  return !Unchecked()(std::get<Fold>(fold.form).space.extents.front())->is_nested && has_crossed_reads(fold);
}

Program with_loops_as_folds(const Program& program, bool may_reorder_floats) {
  const auto matches = [&](const Node& node) {
    const auto* project = node.as<Project>();
    return project != nullptr && accumulation_of(std::get<Loop>(project->loop->form), may_reorder_floats) != nullptr &&
           has_crossed_reads(*project->loop);
  };
  return rewrite(program, matches, [&](const Node& /*original*/, const Handle& copy) -> Handle {
    const auto& loop = std::get<Loop>(std::get<Project>(copy->form).loop->form);
    return as_fold(loop, *accumulation_of(loop, may_reorder_floats));
  });
}

Nodeset find_streamed(const Program& program) {
  Nodeset streamed;
  for (const Node* node : std::views::reverse(program.nodes())) {
    if (node->is_nested) continue;
    if (const Read* read = read_of_whole(*node)) streamed.insert(read->array.get());
    const auto* map = node->as<Generate>();
    const Space* space = map != nullptr ? &map->space : node->as<Fold>() != nullptr ? &node->as<Fold>()->space : nullptr;
    for (const Node* inner : code_of(*node)) {
      const Read* read = read_of_whole(*inner);
      if (read == nullptr) continue;
      // Costly work that is read along a whole axis again and again is stored.
      const bool is_repeated = space != nullptr && std::ranges::any_of(space->index, [&](const Expr& index) { return !depends_on(*inner, *index); });
      const auto moves = [](const Expr& index) { return index->is_nested; };
      const auto is_variable = [](const Expr& index) { return index->as<Variable>() != nullptr; };
      const bool is_needed_whole = is_repeated ? std::ranges::all_of(read->index, moves)
                                               : map != nullptr && !streamed.contains(node) && !read->is_checked && std::ranges::all_of(read->index, is_variable);
      if (!is_needed_whole) streamed.insert(read->array.get());
    }
  }
  return streamed;
}

} // namespace weft::ir
