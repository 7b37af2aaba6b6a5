// A nested fold or loop that depends on only some of an operation's axes becomes an array over
// those, by lifting (lift.cpp). So does the fold of a vector's element along a row of a matrix,
// since a real fold follows memory, and a nested one would take a row in each lane. So does a
// long fold in an operation whose elements are too few to keep the device busy.
//
// An array over several axes, or one that a fold would otherwise take in as it goes, could be far
// larger than any that the program stores. It is made only for work that reads an array at all its
// axes. Work under a condition stays a loop, so that rows which do not need it skip it.
#include <algorithm>
#include <ranges>
#include <utility>

#include "dsl/src/ir/notation.hpp"
#include "dsl/src/transform/lift.hpp"
#include "dsl/src/transform/nesting.hpp"

namespace weft::ir {

using namespace detail;

namespace {

/// Calls `f` on the nested nodes under `roots`, and goes on beneath those for which it holds.
void walk(const Exprs& roots, const std::function<bool(const Node&)>& f) {
  Nodeset seen;
  std::vector<const Node*> pending;
  for (const Expr& root : roots) pending.push_back(root.get());
  while (!pending.empty()) {
    const Node& node = *pending.back();
    pending.pop_back();
    if (node.is_nested && seen.insert(&node).second && f(node))
      for_each_input(node, [&](const Node& input) { pending.push_back(&input); });
  }
}

bool repeats(const Node& node) { return node.as<Loop>() != nullptr || node.as<Fold>() != nullptr; }

bool finds_read(const Node& work, const std::function<bool(const Read&)>& counts) {
  bool found = false;
  walk({Expr(&work)}, [&](const Node& node) {
    const auto* read = node.as<Read>();
    found |= read != nullptr && !read->array->is_nested && counts(*read);
    return !found;
  });
  return found;
}

bool runs_along_row(const Node& fold, const Expr& row) {
  const auto& form = std::get<Fold>(fold.form);
  bool has_inner_loop = false;
  walk(form.element, [&](const Node& node) { return !(has_inner_loop |= repeats(node)); });
  if (has_inner_loop || depends_on(*Unchecked()(form.space.extents.front()), *row)) return false;
  return finds_read(fold, [&](const Read& read) {
    return read.index.size() > 1 && depends_on(*read.index.front(), *row) &&
           read.index.back()->is_nested && !depends_on(*read.index.back(), *row);
  });
}

/// Judges by the rough sizes of a run.
class Occupancy {
public:
  Occupancy(const Program& program, const PlanExtents& extents, DeviceKind device)
      : rough_(extents.roughly()), estimate_(program, rough_),
        most_idle_(device == DeviceKind::Host ? 512 : 32768) {}

  /// Whether one lane for each of the space's elements would leave lanes idle for long.
  bool is_low(const Space& space, const Fold& fold) {
    if (rough_.is_empty() ||
        estimate_(fold.space.extents.front()).value_or(0) <= PlanExtents::longest_serial_fold)
      return false;
    std::int64_t size = 1;
    for (const Expr& extent : space.extents) {
      const std::int64_t each = estimate_(extent).value_or(0);
      if (each < 1 || each > most_idle_ / size) return false;
      size *= each;
    }
    return true;
  }

private:
  PlanExtents rough_;
  KnownNumbers estimate_;
  std::int64_t most_idle_; ///< The most elements that do not fill the device.
};

/// An operation's scalar code, and whether its elements go into a fold.
struct Operation {
  const Space& space;
  const Exprs& code;
  bool feeds_fold;
  Occupancy& occupancy;
};

bool is_worth_hoisting(const Node& work, const Operation& operation, bool is_guarded) {
  const Space& space = operation.space;
  Exprs axes = space.index;
  std::erase_if(axes, [&](const Expr& index) { return !depends_on(work, *index); });
  const auto variables = std::ranges::count_if(
      work.free, [](const Node* variable) { return variable->as<Variable>() != nullptr; });
  if (variables != std::ssize(axes)) return false;
  if (axes.size() == space.index.size()) {
    return !axes.empty() && work.is_array() && !is_guarded &&
           (operation.occupancy.is_low(space, std::get<Fold>(work.form)) ||
            (axes.size() == 1 && runs_along_row(work, axes.front())));
  }
  return (axes.size() == 1 && !operation.feeds_fold) || finds_read(work, [&](const Read& read) {
           return read.index.size() >= axes.size() &&
                  std::ranges::all_of(axes, [&](const Expr& axis) {
                    return std::ranges::any_of(
                        read.index, [&](const Expr& each) { return depends_on(*each, *axis); });
                  });
         });
}

/// Among those that the code runs at most once for each element. Each maps to whether it is
/// guarded.
using Work = std::unordered_map<const Node*, bool>;

Work find_hoisted(const Operation& operation) {
  Work found;
  Exprs roots = operation.code;
  for (const bool is_guarded : {false, true}) {
    Exprs arms;
    for (Exprs next = std::move(roots); !next.empty();) {
      walk(std::exchange(next, {}), [&](const Node& node) {
        if (node.signature.rank > 0) return false;
        if (repeats(node) && is_worth_hoisting(node, operation, is_guarded))
          found.try_emplace(&node, is_guarded);
        const auto* apply = node.as<Apply>();
        if (is_guarded || apply == nullptr || apply->op != Op::Select) return !repeats(node);
        next.push_back(apply->operands.front());
        arms.insert(arms.end(), apply->operands.begin() + 1, apply->operands.end());
        return false;
      });
    }
    roots = std::move(arms);
  }
  return found;
}

/// Whether it is a piece of work, or float arithmetic on one that depends on nothing more.
bool is_formula_of(const Work& work, const Node& node, int depth = 0) {
  constexpr int deepest = 6;
  if (const auto* read = node.as<Read>()) return work.contains(read->array.get());
  const auto* apply = node.as<Apply>();
  return apply != nullptr && apply->op != Op::Select && is_float(node.type()) && depth != deepest &&
         std::ranges::any_of(apply->operands, [&](const Expr& operand) {
           return operand->free == node.free && is_formula_of(work, *operand, depth + 1);
         });
}

/// Gives `arrays` one for each piece of work, and for each formula of one, as a mean is of a sum.
/// A loop, or a fold that is to stay one, is wrapped.
Exprs with_arrays_for(const Work& work, const Exprs& code, ArrayExprs& arrays) {
  std::unordered_map<const Node*, ArrayExpr> of_loops;
  const auto wrapped = [&](Origin origin, Exprs element) {
    return arrays.emplace_back(generate(origin, {}, std::move(element)));
  };
  Nodeset formulas;
  walk(code, [&](const Node& node) {
    if (node.as<Apply>() != nullptr && is_formula_of(work, node)) formulas.insert(&node);
    return node.as<Apply>() != nullptr && !formulas.contains(&node);
  });
  const auto rule = [&](const Node& original, Handle copy) -> Handle {
    if (formulas.contains(&original))
      return read_inside(wrapped({"hoisted arithmetic"}, {Expr(copy.get())}), {}).front();
    if (const auto fold = work.find(&original); fold != work.end() && copy->is_array()) {
      const ArrayExpr array(copy.get());
      return fold->second ? wrapped(array->origin, read_inside(array, {}))
                          : arrays.emplace_back(array);
    }
    const auto* project = original.as<Project>();
    if (project == nullptr || !work.contains(project->loop.get())) return copy;
    const Expr& loop = std::get<Project>(copy->form).loop;
    if (!of_loops.contains(loop.get())) {
      Exprs state;
      for (const Type type : loop->signature.leaves)
        state.push_back(make_scalar(type, Project{loop, static_cast<int>(state.size())}));
      of_loops[loop.get()] = wrapped({"loop"}, std::move(state));
    }
    return read_inside(of_loops[loop.get()], {})[project->leaf];
  };
  const auto is_code = [](const Node& node) {
    return node.is_nested && node.as<Variable>() == nullptr;
  };
  return Rewriter(is_code, rule)(code);
}

Exprs hoisted(const Operation& operation, DeviceKind device) {
  ArrayExprs arrays;
  Exprs code = with_arrays_for(find_hoisted(operation), operation.code, arrays);
  const auto choose = [&](const RowCode& row) {
    Nodeset chosen;
    for (const ArrayExpr& array : arrays)
      if (row.is_batched(*array)) chosen.insert(array.get());
    return chosen;
  };
  for (auto axis = static_cast<int>(operation.space.index.size()); axis-- != 0;)
    code = lift_from(operation.space, axis, std::move(code), choose, device, &arrays);
  return code;
}

/// The operations that have work to hoist, and whether each feeds a fold.
std::unordered_map<const Node*, bool> find_operations(const Program& program,
                                                      Occupancy& occupancy) {
  std::unordered_map<const Node*, bool> found;
  Nodeset feeding;
  for (const Node* node : std::views::reverse(program.nodes())) {
    const bool feeds_fold = node->as<Fold>() != nullptr || feeding.contains(node);
    if (feeds_fold && (!node->is_array() || is_elementwise(*node)))
      for_each_input(*node, [&](const Node& input) { feeding.insert(&input); });
    const auto note = [&](const OneOf<Generate, Fold> auto& x) {
      if (!find_hoisted({x.space, x.element, feeds_fold, occupancy}).empty())
        found[node] = feeds_fold;
    };
    if (!node->is_nested) std::visit(Overloaded{note, [](const auto& /*other*/) {}}, node->form);
  }
  return found;
}

} // namespace

Program hoist_from_indices(const Program& program, const PlanExtents& extents, DeviceKind device) {
  // What has been hoisted may hold more to hoist, as a variance holds a mean.
  constexpr int most_rounds = 4;
  Program result = program;
  for (int round = 0; round != most_rounds; ++round) {
    Occupancy occupancy(result, extents, device);
    const auto operations = find_operations(result, occupancy);
    if (operations.empty()) break;
    const auto rule = [&](const Node& original, const Handle& copy) {
      const auto hoist = [&](OneOf<Generate, Fold> auto& x) {
        x.element = hoisted({x.space, x.element, operations.at(&original), occupancy}, device);
      };
      Form form = copy->form;
      std::visit(Overloaded{hoist, [](auto& /*other*/) {}}, form);
      return with_form(*copy, std::move(form));
    };
    result = rewrite(result, [&](const Node& node) { return operations.contains(&node); }, rule);
  }
  return result;
}

} // namespace weft::ir
