// A nested fold is an outer product if two of its reads move with its index, and each ignores a
// variable that the other uses. One that every element of a map needs becomes a fold over the map's
// space and one more axis, in which the compiler finds a contraction. A counted loop that only
// accumulates such terms first becomes a nested fold.
//
// The fold is stored, so the map must be one that would be stored too.
#include "dsl/src/transform/outer_products.hpp"

#include <algorithm>
#include <map>
#include <ranges>

#include "dsl/src/ir/algebra.hpp"
#include "dsl/src/ir/notation.hpp"
#include "dsl/src/transform/work.hpp"

namespace weft::ir {

using namespace detail;

namespace {

/// The nested nodes beneath `root`.
std::vector<const Node*> code_beneath(const Node& root) {
  Exprs inputs;
  for_each_input(root, [&](const Node& input) { inputs.emplace_back(&input); });
  return code_of(inputs);
}

const Read* read_of_outer(const Node& node) {
  const auto* read = node.as<Read>();
  return read != nullptr && !read->array->is_nested ? read : nullptr;
}

bool has_crossed_reads(const Node& work) {
  constexpr std::size_t most_reads = 16;
  std::vector<std::vector<const Node*>> reads;
  for (const Node* node : code_beneath(work)) {
    if (repeats(*node)) return false;
    if (read_of_outer(*node) == nullptr || std::ranges::includes(work.free, node->free)) continue;
    if (reads.size() == most_reads) return false;
    std::ranges::copy_if(
        node->free, std::back_inserter(reads.emplace_back()), [&](const Node* variable) {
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
      loop.test->as<Constant>()->role != Constant::Role::Literal ||
      loop.test->as<Constant>()->value == 0 || loop.first->is_nested || loop.limit->is_nested)
    return nullptr;
  const Node& state = *loop.state.front();
  const bool rounds = step->op == Op::Add || step->op == Op::Mul;
  const bool is_monoid =
      rounds ? !is_float(state.type()) || may_reorder_floats
             : std::ranges::count(std::array{Op::Min, Op::Max, Op::And, Op::Or, Op::Xor},
                                  step->op) != 0;
  const auto accumulates = [&](const Expr& total, const Expr& term) {
    return total.get() == &state && !depends_on(*term, state);
  };
  return is_monoid && (accumulates(step->operands[0], step->operands[1]) ||
                       accumulates(step->operands[1], step->operands[0]))
             ? step
             : nullptr;
}

Expr as_fold(const Loop& loop, const Apply& step) {
  const Origin origin{"for_loop"};
  const Expr& term = step.operands[step.operands[0].get() == loop.state.front().get() ? 1 : 0];
  const Space space = space_over({pick(loop.first < loop.limit, loop.limit - loop.first, 0)});
  const ArrayExpr terms = generate(
      origin, space, substitute({term}, {loop.counter}, {loop.first + space.index.front()}));
  const Expr identity = literal(term->type(), monoid_of(step.op, term->type()).identity);
  const ArrayExpr total = fold(origin, terms, 0, leafwise(step.op, {term->type()}), {identity});
  return apply(step.op, loop.initial.front(), read_inside(total, {}).front());
}

Program with_loops_as_folds(const Program& program, bool may_reorder_floats) {
  const auto matches = [&](const Node& node) {
    const auto* project = node.as<Project>();
    return project != nullptr &&
           accumulation_of(std::get<Loop>(project->loop->form), may_reorder_floats) != nullptr &&
           has_crossed_reads(*project->loop);
  };
  return rewrite(program, matches, [&](const Node& /*original*/, const Handle& copy) -> Handle {
    const auto& loop = std::get<Loop>(std::get<Project>(copy->form).loop->form);
    return as_fold(loop, *accumulation_of(loop, may_reorder_floats));
  });
}

bool has_own_variables(const Read& read) {
  return std::ranges::all_of(read.index, [&](const Expr& index) {
    return index->as<Variable>() != nullptr &&
           std::ranges::count(read.index, index.get(), &Handle::get) == 1;
  });
}

/// Whether no axis is cut short by a formula, as in `take`. A zip takes the least of plain extents.
bool covers(const Space& space, const Read& read) {
  const Exprs own = extents_of(read.array);
  Unchecked unchecked;
  const auto is_plain = [](const Expr& extent) { return extent->as<Apply>() == nullptr; };
  for (std::size_t axis = 0; axis != own.size(); ++axis) {
    const auto place = std::ranges::find(space.index, read.index[axis].get(), &Handle::get);
    if (place == space.index.end()) continue;
    const Expr extent = unchecked(space.extents[place - space.index.begin()]);
    const auto* formula = extent->as<Apply>();
    if (formula != nullptr && extent.get() != unchecked(own[axis]).get() &&
        (formula->op != Op::Min || !std::ranges::all_of(formula->operands, is_plain)))
      return false;
  }
  return true;
}

/// The arrays that may never be stored, as a fold takes them in or only a part of them is read.
/// They may be far larger than the memory.
Nodeset find_streamed(const Program& program) {
  Nodeset streamed;
  for (const Node* node : std::views::reverse(program.nodes())) {
    if (node->is_nested) continue;
    if (const Read* read = read_of_outer(*node)) streamed.insert(read->array.get());
    const auto* map = node->as<Generate>();
    const Space* space = map != nullptr ? &map->space : nullptr;
    if (const auto* fold = node->as<Fold>()) space = &fold->space;
    for (const Node* inner : code_beneath(*node)) {
      const Read* read = read_of_outer(*inner);
      if (read == nullptr) continue;
      // Costly work that is read along a whole axis again and again is stored.
      const bool is_repeated =
          space != nullptr && std::ranges::any_of(space->index, [&](const Expr& index) {
            return !depends_on(*inner, *index);
          });
      const bool is_needed_whole =
          has_own_variables(*read) && (is_repeated || (map != nullptr && !streamed.contains(node) &&
                                                       !read->is_checked && covers(*space, *read)));
      if (!is_needed_whole) streamed.insert(read->array.get());
    }
  }
  return streamed;
}

bool can_unnest(const Node& node, const Space& space) {
  const auto* fold = node.as<Fold>();
  const auto is_used = [&](const Expr& index) { return depends_on(node, *index); };
  const auto uses_index = [&](const Expr& code) { return depends_on_any(*code, space.index); };
  return fold != nullptr && std::ranges::all_of(space.index, is_used) &&
         std::ranges::none_of(joined(fold->combine.result, fold->seed), uses_index) &&
         !Unchecked()(fold->space.extents.front())->is_nested && has_crossed_reads(node);
}

/// Those that each element needs, whatever its conditions say.
Nodeset products_in(const Generate& map) {
  Nodeset found;
  Nodeset seen;
  std::vector<const Node*> pending;
  const auto reach = [&](const Node& node) {
    if (node.is_nested && node.signature.rank <= 0 && seen.insert(&node).second)
      pending.push_back(&node);
  };
  for (const Expr& leaf : map.element) reach(*leaf);
  while (!pending.empty()) {
    const Node& node = *pending.back();
    pending.pop_back();
    const auto* apply = node.as<Apply>();
    if (apply != nullptr && apply->op == Op::Select) {
      reach(*apply->operands.front());
    } else if (can_unnest(node, map.space)) {
      found.insert(&node);
    } else if (!repeats(node)) {
      for_each_input(node, reach);
    }
  }
  return found;
}

/// With only the checks that the host can make.
Expr without_nested_checks(const Expr& extent) {
  const auto rule = [](const Node& /*original*/, Handle copy) -> Handle {
    const auto* check = copy->as<Require>();
    return check != nullptr && copy->is_nested ? Handle(check->value) : std::move(copy);
  };
  return rewrite_code({extent}, rule).front();
}

/// With the formulas of nested arrays in place of their reads, since their extents would tie each
/// factor to every axis. Those extents kept the reads inside, so the reads get checks instead.
Exprs inlined(const Exprs& element) {
  std::map<std::vector<const Node*>, Exprs> known;
  Handles held;
  return rewrite_code(element, [&](const Node& /*original*/, Handle copy) -> Handle {
    if (const auto* digit = copy->as<Unravel>()) {
      Unravel plain = *digit;
      for (Expr& extent : plain.extents) extent = without_nested_checks(extent);
      return with_form(*copy, std::move(plain));
    }
    const auto* own = copy->as<Read>();
    if (own == nullptr || own->is_checked) return copy;
    const auto* source = own->array->as<Generate>();
    if (!own->array->is_nested || source == nullptr)
      return read(copy->origin, own->array, own->index)[own->leaf];
    std::vector<const Node*> key{own->array.get()};
    for (const Expr& index : own->index) key.push_back(index.get());
    held.push_back(copy);
    Exprs& leaves = known[key];
    if (leaves.empty()) leaves = substitute(source->element, source->space.index, own->index);
    return leaves[own->leaf];
  });
}

/// A nested array of the same value, which reads the real fold.
ArrayExpr unnested(const Node& node, const Space& space) {
  const auto& nested = std::get<Fold>(node.form);
  const Expr& length = nested.space.extents.front();
  const Space whole =
      space_over(joined(space.extents, {Unchecked().unless_idle(product_of(space.extents) > 0,
                                                                without_nested_checks(length))}));
  const Exprs element =
      substitute(inlined(nested.element), joined(space.index, nested.space.index), whole.index);
  const auto rank = static_cast<int>(space.index.size());
  const ArrayExpr totals =
      make_array(signature_of(element, rank),
                 Fold{whole, element, rank, nested.combine, nested.seed}, node.origin);
  Exprs leaves = read_inside(totals, space.index);
  for (Expr& leaf : leaves) leaf = require(node.origin, length >= 0, leaf, {}, {});
  return generate(node.origin, {}, std::move(leaves));
}

} // namespace

Program unnest_products(const Program& original, bool may_reorder_floats) {
  const auto is_work = [](const Node* node) { return node->is_nested && repeats(*node); };
  if (std::ranges::none_of(original.nodes(), is_work)) return original;
  const Program program = with_loops_as_folds(original, may_reorder_floats);
  const Nodeset streamed = find_streamed(program);
  const auto matches = [&](const Node& node) {
    const auto* map = node.as<Generate>();
    return map != nullptr && !node.is_nested && node.signature.rank > 1 &&
           !streamed.contains(&node) && !products_in(*map).empty();
  };
  return rewrite(program, matches, [](const Node& /*original*/, const Handle& copy) {
    Generate map = std::get<Generate>(copy->form);
    const Nodeset products = products_in(map);
    map.element = rewrite_code(map.element, [&](const Node& node, Handle own) -> Handle {
      return products.contains(&node) ? unnested(*own, map.space) : std::move(own);
    });
    return with_form(*copy, std::move(map));
  });
}

} // namespace weft::ir
