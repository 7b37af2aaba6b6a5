// A nested fold or loop that depends on only some of an operation's axes becomes an array over
// those, by lifting (lift.cpp). So does the fold of a vector's element along a row of a matrix,
// since a real fold follows memory, and a nested one would take a row in each lane.
//
// An array over several axes could be far larger than any that the program stores, so it is made
// only for work that reads an array at all of them.
#include <algorithm>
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

bool is_worth_hoisting(const Node& work, const Space& space) {
  Exprs axes = space.index;
  std::erase_if(axes, [&](const Expr& index) { return !depends_on(work, *index); });
  const auto variables = std::ranges::count_if(
      work.free, [](const Node* variable) { return variable->as<Variable>() != nullptr; });
  if (variables != std::ssize(axes)) return false;
  if (axes.size() == space.index.size())
    return axes.size() == 1 && work.is_array() && runs_along_row(work, axes.front());
  return axes.size() == 1 || finds_read(work, [&](const Read& read) {
           return read.index.size() >= axes.size() &&
                  std::ranges::all_of(axes, [&](const Expr& axis) {
                    return std::ranges::any_of(
                        read.index, [&](const Expr& each) { return depends_on(*each, *axis); });
                  });
         });
}

/// Among those that the code runs once for each element, at most.
Nodeset find_hoisted(const Space& space, const Exprs& code) {
  Nodeset found;
  walk(code, [&](const Node& node) {
    if (node.signature.rank > 0) return false;
    if (repeats(node) && is_worth_hoisting(node, space)) found.insert(&node);
    return !repeats(node);
  });
  return found;
}

/// Only arrays are lifted, so each of `loops` becomes one.
Exprs with_arrays_for_loops(const Exprs& code, const Nodeset& work, ArrayExprs& arrays) {
  std::unordered_map<const Node*, ArrayExpr> of_loops;
  const auto rule = [&](const Node& original, Handle copy) -> Handle {
    if (work.contains(&original) && copy->is_array()) arrays.emplace_back(copy.get());
    const auto* project = original.as<Project>();
    if (project == nullptr || !work.contains(project->loop.get())) return copy;
    const Expr& loop = std::get<Project>(copy->form).loop;
    if (!of_loops.contains(loop.get())) {
      Exprs state;
      for (const Type type : loop->signature.leaves)
        state.push_back(make_scalar(type, Project{loop, static_cast<int>(state.size())}));
      arrays.push_back(of_loops[loop.get()] = generate({"loop"}, {}, std::move(state)));
    }
    return read_inside(of_loops[loop.get()], {})[project->leaf];
  };
  const auto is_code = [](const Node& node) {
    return node.is_nested && node.as<Variable>() == nullptr;
  };
  return Rewriter(is_code, rule)(code);
}

class Hoister {
public:
  explicit Hoister(DeviceKind device) : device_(device) {}

  Handle operator()(const Node& /*original*/, const Handle& operation) const {
    Form form = operation->form;
    std::visit(Overloaded{[&](OneOf<Generate, Fold> auto& x) { hoist(x.space, x.element); },
                          [](auto& /*other*/) {}},
               form);
    return with_form(*operation, std::move(form));
  }

  static bool matches(const Node& node) {
    const auto has_work = Overloaded{[](const OneOf<Generate, Fold> auto& x) {
                                       return !find_hoisted(x.space, x.element).empty();
                                     },
                                     [](const auto& /*other*/) { return false; }};
    return !node.is_nested && std::visit(has_work, node.form);
  }

private:
  void hoist(const Space& space, Exprs& code) const {
    ArrayExprs arrays;
    code = with_arrays_for_loops(code, find_hoisted(space, code), arrays);
    for (auto axis = static_cast<int>(space.index.size()); axis-- != 0;) {
      const auto choose = [&](const RowCode& row) {
        Nodeset chosen;
        for (const ArrayExpr& array : arrays)
          if (row.is_batched(*array)) chosen.insert(array.get());
        return chosen;
      };
      code = lift_from(space, axis, std::move(code), choose, device_, &arrays);
    }
  }

  DeviceKind device_;
};

} // namespace

Program hoist_from_indices(const Program& program, DeviceKind device) {
  // What has been hoisted may hold more to hoist, as a variance holds a mean.
  constexpr int most_rounds = 4;
  Program hoisted = program;
  for (int round = 0; round != most_rounds; ++round) {
    const auto matches = [](const Node* node) { return Hoister::matches(*node); };
    if (std::ranges::none_of(hoisted.nodes(), matches)) break;
    hoisted = rewrite(hoisted, Hoister::matches, Hoister(device));
  }
  return hoisted;
}

} // namespace weft::ir
