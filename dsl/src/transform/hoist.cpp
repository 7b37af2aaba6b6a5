// A nested fold or loop that depends on only some of an operation's axes becomes an array over
// those, by lifting (lift.cpp). So does the fold of a vector's element along a row of a matrix,
// since a real fold follows memory, and a nested one would take a row in each lane. So does a
// long fold in an operation whose elements are too few to keep the device busy.
//
// An array over several axes, or one that a fold would otherwise take in as it goes, could be far
// larger than any that the program stores. It is made only for work that reads an array at all its
// axes, or that lacks a fold's own axis. Work under a condition stays a loop, so that rows which do
// not need it skip it.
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

bool depends_only_on(const Node& work, const Exprs& axes) {
  return std::ranges::all_of(work.free, [&](const Node* variable) {
    return variable->as<Variable>() == nullptr ||
           std::ranges::count(axes, variable, &Handle::get) != 0;
  });
}

/// What a read is sure to compute of a nested map.
const Expr* element_read_by(const Node& node) {
  const auto* read = node.as<Read>();
  if (read == nullptr || read->is_checked || !read->array->is_nested) return nullptr;
  const auto* map = read->array->as<Generate>();
  return map != nullptr ? &map->element[read->leaf] : nullptr;
}

/// The scalar folds and loops that run whenever `code` does.
Nodeset certain_work(Exprs code) {
  Nodeset found;
  Nodeset seen;
  while (!code.empty()) {
    walk(std::exchange(code, {}), [&](const Node& node) {
      if (node.signature.rank > 0 || !seen.insert(&node).second) return false;
      if (repeats(node)) found.insert(&node);
      if (const Expr* element = element_read_by(node)) code.push_back(*element);
      const auto* apply = node.as<Apply>();
      if (apply == nullptr || apply->op != Op::Select) return !repeats(node);
      code.push_back(apply->operands.front());
      return false;
    });
  }
  return found;
}

/// Estimates from a run's rough sizes.
class Sizes {
public:
  Sizes(const Program& program, const PlanExtents& extents, const FixedValue& value_of,
        DeviceKind device)
      : rough_(extents.roughly()), estimate_(program, rough_, value_of),
        largest_small_space_(device == DeviceKind::Host ? 512 : 32768) {}

  /// Whether one lane for each element would leave the device partly idle.
  bool is_small(const Space& space) {
    if (rough_.is_empty()) return false;
    std::int64_t size = 1;
    for (const Expr& extent : space.extents) {
      const std::int64_t each = estimate_(extent).value_or(0);
      if (each < 1 || each > largest_small_space_ / size) return false;
      size *= each;
    }
    return true;
  }

  bool may_be_long(const Expr& length) {
    const std::optional<std::int64_t> value = estimate_(length);
    return !value || *value > PlanExtents::longest_serial_fold;
  }

private:
  PlanExtents rough_;
  KnownNumbers estimate_;
  std::int64_t largest_small_space_;
};

/// What is found from the program around an operation, and so cannot be from a copy of it.
struct Setting {
  bool feeds_fold;
  bool is_small;
  int folded_axis; ///< -1 for a map.
};

struct Operation {
  const Space& space;
  const Exprs& code;
  Setting setting;
  Sizes& sizes;
};

/// Whether some work that no step of the fold changes could not be hoisted in its turn. A nested
/// fold runs such work once, and a real one would at each step.
bool hides_invariant_work(const Fold& fold, const Space& space) {
  const Nodeset certain = certain_work(fold.element);
  bool found = false;
  walk(fold.element, [&](const Node& node) {
    found |= repeats(node) && depends_only_on(node, space.index) && !certain.contains(&node);
    return !found;
  });
  return found;
}

/// Lifting leaves a fold nested if its length or its function differs between rows.
bool gains_threads(const Node& work, const Operation& operation) {
  const auto& fold = std::get<Fold>(work.form);
  const Expr& length = fold.space.extents.front();
  if (!operation.setting.is_small || !operation.sizes.may_be_long(length)) return false;
  const auto differs = [&](const Expr& code) {
    return std::ranges::any_of(operation.space.index,
                               [&](const Expr& index) { return depends_on(*code, *index); });
  };
  return !differs(Unchecked()(length)) &&
         std::ranges::none_of(joined(fold.combine.result, fold.seed), differs) &&
         !hides_invariant_work(fold, operation.space);
}

bool is_worth_hoisting(const Node& work, const Operation& operation, bool is_guarded) {
  const Space& space = operation.space;
  Exprs axes = space.index;
  std::erase_if(axes, [&](const Expr& index) { return !depends_on(work, *index); });
  if (!depends_only_on(work, axes)) return false;
  if (axes.size() == space.index.size()) {
    return !axes.empty() && work.is_array() && !is_guarded &&
           (gains_threads(work, operation) ||
            (axes.size() == 1 && runs_along_row(work, axes.front())));
  }
  // Such an array is no larger than the fold's result.
  if (const int axis = operation.setting.folded_axis;
      axis >= 0 && !depends_on(work, *space.index[axis]))
    return true;
  return (axes.size() == 1 && !operation.setting.feeds_fold) ||
         finds_read(work, [&](const Read& read) {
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
    const auto consider = [&](const Node& work) {
      if (is_worth_hoisting(work, operation, is_guarded)) found.try_emplace(&work, is_guarded);
    };
    Exprs arms;
    Exprs of_maps;
    for (Exprs next = std::move(roots); !next.empty();) {
      walk(std::exchange(next, {}), [&](const Node& node) {
        if (node.signature.rank > 0) return false;
        if (repeats(node)) consider(node);
        if (const Expr* element = element_read_by(node)) of_maps.push_back(*element);
        const auto* apply = node.as<Apply>();
        if (is_guarded || apply == nullptr || apply->op != Op::Select) return !repeats(node);
        next.push_back(apply->operands.front());
        arms.insert(arms.end(), apply->operands.begin() + 1, apply->operands.end());
        return false;
      });
    }
    // Lifting cannot make a mask of a condition on a nested map's own index.
    for (const Node* work : certain_work(std::move(of_maps))) consider(*work);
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

/// The operations that have work to hoist.
std::unordered_map<const Node*, Setting> find_operations(const Program& program, Sizes& sizes) {
  std::unordered_map<const Node*, Setting> found;
  Nodeset feeding;
  for (const Node* node : std::views::reverse(program.nodes())) {
    const bool feeds_fold = node->as<Fold>() != nullptr || feeding.contains(node);
    if (feeds_fold && (!node->is_array() || is_elementwise(*node)))
      for_each_input(*node, [&](const Node& input) { feeding.insert(&input); });
    const auto note = [&](const OneOf<Generate, Fold> auto& x) {
      const auto* fold = node->as<Fold>();
      const Setting setting{feeds_fold, sizes.is_small(x.space), fold != nullptr ? fold->axis : -1};
      if (!find_hoisted({x.space, x.element, setting, sizes}).empty()) found[node] = setting;
    };
    if (!node->is_nested) std::visit(Overloaded{note, [](const auto& /*other*/) {}}, node->form);
  }
  return found;
}

} // namespace

Program hoist_from_indices(const Program& program, const PlanExtents& extents,
                           const FixedValue& value_of, DeviceKind device) {
  // What has been hoisted may hold more to hoist, as a variance holds a mean.
  constexpr int most_rounds = 4;
  Program result = program;
  for (int round = 0; round != most_rounds; ++round) {
    Sizes sizes(result, extents, value_of, device);
    const auto operations = find_operations(result, sizes);
    if (operations.empty()) break;
    const auto rule = [&](const Node& original, const Handle& copy) {
      const auto hoist = [&](OneOf<Generate, Fold> auto& x) {
        x.element = hoisted({x.space, x.element, operations.at(&original), sizes}, device);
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
