// Work that depends on only some of an operation's axes is hoisted. So is the fold of a vector's
// element along a row of a matrix, since a real fold follows memory, and a nested one would take a
// row in each lane. So is a long fold in an operation whose elements are too few to keep the device
// busy.
//
// An array over several axes, or one that a fold would otherwise take in as it goes, could be far
// larger than any that the program stores. It is made only for work that reads an array at all its
// axes, or that lacks a fold's own axis. Work under a condition stays a loop, so that rows which do
// not need it skip it.
#include "dsl/src/transform/hoist_choice.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "dsl/src/ir/nested.hpp"
#include "dsl/src/ir/notation.hpp"
#include "dsl/src/ir/walk.hpp"

namespace weft::ir {

using namespace detail;

namespace {

bool runs_along_row(const Node& fold, const Expr& row) {
  const auto& form = std::get<Fold>(fold.form);
  if (finds_in_code(form.element, repeats) ||
      depends_on(*Unchecked()(form.space.extents.front()), *row))
    return false;
  return reads_array(fold, [&](const Read& read) {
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

/// How a subscript must go with some indices.
using Follows = std::function<bool(const Node& subscript, const Exprs& indices)>;

/// Whether it is one of them, but for checks and an offset that is the same everywhere.
bool is_shift_of(const Node& subscript, const Exprs& indices) {
  Expr rest(&subscript);
  while (const auto* sum = without_checks(rest)->as<Apply>()) {
    if (sum->op != Op::Add && sum->op != Op::Sub) return false;
    if (sum->operands[0]->is_nested && sum->operands[1]->is_nested) return false;
    rest = Expr(sum->operands[sum->operands[0]->is_nested ? 0 : 1]);
  }
  return std::ranges::count(indices, without_checks(rest).get(), &Handle::get) != 0;
}

/// `axis`, and the indices of the nested maps that are read along it.
Exprs indices_along(const Expr& axis, const Node& work, const Follows& follows) {
  Exprs along{axis};
  const std::vector<const Node*> code = code_of({Expr(&work)});
  for (const Node* node : std::views::reverse(code)) {
    const auto* read = node->as<Read>();
    const auto* map =
        read != nullptr && read->array->is_nested ? read->array->as<Generate>() : nullptr;
    for (std::size_t k = 0; map != nullptr && k != read->index.size(); ++k)
      if (follows(*read->index[k], along)) along.push_back(map->space.index[k]);
  }
  return along;
}

/// Whether an axis is not much longer than `extent`, along which it reads.
using Fits = std::function<bool(const Expr& axis, const Expr& extent)>;

bool reads_along_all(const Node& work, const Exprs& axes, const Follows& follows,
                     const Fits& fits) {
  std::vector<Exprs> indices;
  for (const Expr& axis : axes) indices.push_back(indices_along(axis, work, follows));
  return reads_array(work, [&](const Read& read) {
    const Exprs extents = extents_of(read.array);
    const auto is_read_along = [&](std::size_t axis) {
      for (std::size_t k = 0; k != extents.size(); ++k)
        if (follows(*read.index[k], indices[axis]) && fits(axes[axis], extents[k])) return true;
      return false;
    };
    return extents.size() >= axes.size() &&
           std::ranges::all_of(std::views::iota(std::size_t{0}, axes.size()), is_read_along);
  });
}

/// An axis that is not stored may be far longer than any array, if the work reads at only a few of
/// its positions. That is likeliest for a loop's steps, so those need more to show that it is not
/// so. If their number is unknown, work that no condition guards is trusted to read at each.
bool has_room_for(const Node& work, bool is_guarded, const Exprs& axes,
                  const Operation& operation) {
  constexpr std::int64_t always_room = 1 << 20;
  const Space& space = operation.space;
  RoughSizes& sizes = operation.sizes;
  const auto is_steps = [&](const Expr& axis) {
    return operation.steps && axis.get() == space.index.back().get();
  };
  const auto fits = [&](const Expr& axis, const Expr& extent) {
    const std::optional<std::int64_t> room = sizes.estimate(extent);
    if (!is_steps(axis)) {
      constexpr std::int64_t widest_stretch = 64;
      const auto position = std::ranges::find(space.index, axis.get(), &Handle::get);
      const std::int64_t length =
          sizes.estimate(space.extents[position - space.index.begin()]).value_or(0);
      return !operation.is_streamed || !room || length <= always_room ||
             length / widest_stretch <= *room;
    }
    const std::optional<std::int64_t> steps = sizes.estimate(*operation.steps);
    if (!steps) return !is_guarded || sizes.is_linear_in_extents(*operation.steps);
    return *steps <= std::max(room.value_or(0),
                              axes.size() == 1 ? always_room : PlanExtents::longest_serial_fold);
  };
  const bool has_steps = std::ranges::any_of(axes, is_steps);
  return reads_along_all(work, axes, has_steps ? is_shift_of : depends_on_any, fits);
}

/// Lifting leaves a fold nested if its length or its function differs between rows.
bool gains_threads(const Node& work, const Operation& operation) {
  const auto& fold = std::get<Fold>(work.form);
  const Expr& length = fold.space.extents.front();
  if (!operation.is_small || operation.sizes.is_serial(length)) return false;
  const auto differs = [&](const Expr& code) {
    return depends_on_any(*code, operation.space.index);
  };
  return !differs(Unchecked()(length)) &&
         std::ranges::none_of(joined(fold.combine.result, fold.seed), differs);
}

/// A nested fold runs once the work that no step changes. A real one would run it at each step,
/// unless it is hoisted in its turn.
bool can_be_real_fold(const Node& work, const Operation& operation) {
  const auto* fold = work.as<Fold>();
  if (fold == nullptr) return false;
  const auto is_invariant_work = [&](const Node& node) {
    return repeats(node) && depends_only_on(node, operation.space.index);
  };
  return !finds_in_code(fold->element, is_invariant_work) ||
         (operation.has_later_round && with_work_inlined(fold->element));
}

bool gains_as_real_fold(const Node& work, const Operation& operation) {
  const Exprs& axes = operation.space.index;
  const auto is_used = [&](const Expr& axis) { return depends_on(work, *axis); };
  return work.is_array() && !operation.steps && std::ranges::all_of(axes, is_used) &&
         (gains_threads(work, operation) ||
          (axes.size() == 1 && runs_along_row(work, axes.front()))) &&
         can_be_real_fold(work, operation);
}

} // namespace

RoughSizes::RoughSizes(const Program& program, const PlanExtents& extents,
                       const FixedValue& value_of, DeviceKind device)
    : rough_(extents.roughly()), estimate_(program, rough_, value_of),
      largest_small_space_(device == DeviceKind::Host ? 512 : 32768) {}

bool RoughSizes::is_small(const Space& space) {
  if (rough_.is_empty()) return false;
  std::int64_t size = 1;
  for (const Expr& extent : space.extents) {
    const std::int64_t each = estimate_(extent).value_or(0);
    if (each < 1 || each > largest_small_space_ / size) return false;
    size *= each;
  }
  return true;
}

bool RoughSizes::may_be_long(const Node& work) {
  if (const auto* fold = work.as<Fold>()) return !is_short(fold->space.extents[fold->axis]);
  const auto& loop = std::get<Loop>(work.form);
  return !is_short(loop.limit - loop.first);
}

bool RoughSizes::is_linear_in_extents(const Expr& length) {
  return !Search().finds(*length, [&](const Node& node, const NodeVisitor& go_to) {
    const auto* constant = node.as<Constant>();
    if (node.as<ExtentOf>() != nullptr ||
        (constant != nullptr && constant->role == Constant::Role::Extent) || estimate_(Expr(&node)))
      return false;
    const auto* apply = node.as<Apply>();
    const bool multiplies = node.as<Ravel>() != nullptr ||
                            (apply != nullptr && (apply->op == Op::Mul || apply->op == Op::Shl));
    if (multiplies || !is_arithmetic(node)) return true;
    // A check's other operands have no say in its value.
    if (const auto* check = node.as<Require>()) {
      go_to(*check->value);
    } else {
      for_each_input(node, go_to);
    }
    return false;
  });
}

bool RoughSizes::is_at_most(const Expr& length, std::int64_t limit) {
  const std::optional<std::int64_t> value = estimate_(length);
  return value && *value <= limit;
}

bool is_repeated_by(const Operation& operation, const Node& work, bool is_guarded) {
  const Space& space = operation.space;
  Exprs axes = space.index;
  std::erase_if(axes, [&](const Expr& index) { return !depends_on(work, *index); });
  if (axes.size() == space.index.size() || !depends_only_on(work, axes)) return false;
  // Such an array is no larger than the fold's result.
  if (operation.folded_axis >= 0 && !depends_on(work, *space.index[operation.folded_axis]))
    return true;
  if (operation.steps) {
    // What no step changes is the other operation's to hoist.
    if (!depends_on(work, *space.index.back())) return false;
    if (operation.sizes.is_short(*operation.steps)) axes.pop_back();
  }
  return (axes.size() == 1 && !operation.is_streamed) ||
         has_room_for(work, is_guarded, axes, operation);
}

HoistedWork find_hoisted(const Operation& operation, const NodeTest& counts) {
  HoistedWork found;
  Exprs roots = operation.code;
  for (const bool is_guarded : {false, true}) {
    Exprs arms;
    Exprs next = std::move(roots);
    Nodeset considered;
    const auto consider = [&](const Node& work) {
      if (found.contains(&work) || !considered.insert(&work).second) return;
      if (counts(work) && is_repeated_by(operation, work, is_guarded)) {
        found[&work] = is_guarded || !can_be_real_fold(work, operation);
      } else if (counts(work) && !is_guarded && gains_as_real_fold(work, operation)) {
        found[&work] = false;
      } else {
        next = joined(std::move(next), Steps(work).before);
      }
    };
    while (!next.empty()) {
      walk_code(std::exchange(next, {}), [&](const Node& node) {
        if (node.signature.rank > 0) return false;
        if (repeats(node)) consider(node);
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

} // namespace weft::ir
