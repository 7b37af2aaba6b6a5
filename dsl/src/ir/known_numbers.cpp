// Constant propagation, on demand and with an explicit stack. A loop's state is first taken to keep
// its extents, and that is given up for each axis that a trip then changes.
#include "dsl/src/ir/known_numbers.hpp"

#include <algorithm>
#include <limits>

#include "dsl/src/ir/notation.hpp"
#include "dsl/src/ir/operations.hpp"

namespace weft::ir {
namespace {

/// Loops may give up their extents one after another, so after this many rounds all do.
constexpr int most_rounds = 4;

/// A power of 8, so that few plans serve all sizes.
std::int64_t rounded_up(std::int64_t extent) {
  std::int64_t power = 8;
  while (power < extent && power <= std::numeric_limits<std::int64_t>::max() / 8) power *= 8;
  return power;
}

} // namespace

PlanExtents::PlanExtents(const Program& program, const Bindings& bindings,
                         detail::DeviceKind device) {
  if (!matter_to(program)) return;
  std::int64_t largest = 0;
  for (const StoragePtr& array : bindings.arrays)
    if (array) largest = std::max(largest, array->size);
  for (const std::uint32_t k : program.host_extents())
    largest = std::max(largest, static_cast<std::int64_t>(bindings.scalars[k]));
  if (largest < least_large_size) return;

  // A GPU's threads read a wider row better together than each by itself.
  longest_ = device == detail::DeviceKind::Host ? longest_short : 4;
  const std::int64_t longest_noted = program.has_solver() ? longest_short : longest_;
  const bool notes_sizes = program.has_nested_fold() && largest > longest_serial_fold;
  Key key;
  const auto note = [&](std::uint32_t binding, int axis, std::int64_t extent) {
    if (program.highest_rank() >= 2 && extent >= 1 && extent <= longest_noted) {
      extents_[{binding, axis}] = extent;
      key.add(binding, axis, extent);
    }
    if (notes_sizes) {
      rough_extents_[{binding, axis}] = rounded_up(extent);
      key.add(binding, axis, -rounded_up(extent)); // The sign tells it from an exact one.
    }
  };
  for (std::uint32_t k = 0; k != bindings.arrays.size(); ++k)
    for (int axis = 0; bindings.arrays[k] && axis != std::ssize(bindings.arrays[k]->extents);
         ++axis)
      note(k, axis, bindings.arrays[k]->extents[axis]);
  for (const std::uint32_t k : program.host_extents())
    note(k, scalar, static_cast<std::int64_t>(bindings.scalars[k]));
  key_ = key.view();
  // The plan may then be that of small runs too, so no literal extent may count as short.
  if (extents_.empty()) longest_ = 0;
}

PlanExtents PlanExtents::roughly() const {
  PlanExtents rough;
  rough.extents_ = rough_extents_;
  return rough;
}

std::optional<Bits> PlanExtents::of_array(std::uint32_t binding, int axis) const {
  return find(binding, axis);
}

std::optional<Bits> PlanExtents::of_scalar(std::uint32_t binding) const {
  return find(binding, scalar);
}

std::optional<Bits> PlanExtents::find(std::uint32_t binding, int axis) const {
  const auto found = extents_.find({binding, axis});
  return found != extents_.end() ? std::optional(found->second) : std::nullopt;
}

KnownNumbers::KnownNumbers(const Program& program, const PlanExtents& extents,
                           FixedValue slot_value)
    : program_(program), extents_(extents), slot_value_(std::move(slot_value)) {
  if (!extents.is_empty()) find_steady_states();
}

void KnownNumbers::find_steady_states() {
  std::vector<std::pair<Axis, Expr>> next_extents;
  for (const Node* node : program_.nodes()) {
    const auto* loop = node->as<Repeat>();
    for (std::size_t k = 0; loop != nullptr && k != loop->state.size(); ++k) {
      const Exprs first = detail::extents_of(loop->initial[k]);
      const Exprs next = detail::extents_of(loop->next[k]);
      for (int axis = 0; axis != std::ssize(first); ++axis) {
        first_extents_[{loop->state[k].get(), axis}] = first[axis];
        next_extents.emplace_back(Axis{loop->state[k].get(), axis}, next[axis]);
      }
    }
  }
  for (int round = 1;; ++round) {
    std::vector<Axis> changed;
    for (const auto& [axis, next] : next_extents)
      if (const auto own = extent(*axis.first, axis.second); own && own != (*this)(next))
        changed.push_back(axis);
    if (changed.empty()) return;
    for (const Axis& axis : changed) first_extents_.erase(axis);
    if (round == most_rounds) first_extents_.clear();
    known_.clear();
    extent_sources_.clear();
  }
}

std::optional<std::int64_t> KnownNumbers::extent(const Node& array, int axis) {
  return (*this)(detail::extents_of(ArrayExpr(&array))[axis]);
}

std::optional<std::int64_t> KnownNumbers::short_extent(const Expr& expr) {
  const std::optional<std::int64_t> value = (*this)(expr);
  return extents_.is_short(value.value_or(0)) ? value : std::nullopt;
}

std::optional<std::int64_t> KnownNumbers::operator()(const Expr& expr) {
  for (Exprs stack{expr}; !stack.empty();) {
    const Expr top = stack.back();
    const std::size_t depth = stack.size();
    if (!known_.contains(top.get())) {
      const Exprs sources = sources_of(*top);
      for (const Expr& source : sources)
        if (!known_.contains(source.get())) stack.push_back(source);
      if (stack.size() != depth) continue;
      known_[top.get()] = {top, is_float(top->type()) ? std::nullopt : value_of(*top, sources)};
    }
    stack.pop_back();
  }
  const std::optional<Bits> bits = known_.at(expr.get()).value;
  return bits ? std::optional(integer_value(expr->type(), *bits)) : std::nullopt;
}

Exprs KnownNumbers::sources_of(const Node& node) {
  if (const auto* apply = node.as<Apply>()) return apply->operands;
  if (const auto* check = node.as<Require>()) return {check->value};
  if (const auto* digit = node.as<Unravel>())
    return detail::joined({digit->position}, digit->extents);
  const auto* extent = node.as<ExtentOf>();
  return extent != nullptr ? sources_of(*extent) : Exprs{};
}

/// It has whatever value all of these have.
const Exprs& KnownNumbers::sources_of(const ExtentOf& extent) {
  const Axis axis{extent.array.get(), extent.axis};
  const auto [entry, is_new] = extent_sources_.try_emplace(axis);
  Exprs& sources = entry->second;
  if (!is_new) return sources;
  const auto add = [&](const ArrayExpr& array) {
    sources.push_back(detail::extents_of(array)[extent.axis]);
  };
  if (first_extents_.contains(axis)) sources.push_back(first_extents_.at(axis));
  if (const auto* part = extent.array->as<Part>()) {
    if (const auto* loop = part->whole->as<Repeat>()) add(loop->state[part->number]);
    if (const auto* branch = part->whole->as<Branch>()) {
      add(branch->if_true[part->number]);
      add(branch->if_false[part->number]);
    }
  }
  return sources;
}

std::optional<Bits> KnownNumbers::value_of(const Node& node, const Exprs& sources) const {
  if (const auto* apply = node.as<Apply>()) return value_of(node, *apply);
  if (const auto* digit = node.as<Unravel>()) {
    std::optional<Bits> rest = known_.at(digit->position.get()).value;
    for (auto axis = std::ssize(digit->extents); axis-- != digit->axis;) {
      const Bits extent = known_.at(digit->extents[axis].get()).value.value_or(0);
      if (!rest || extent == 0) return std::nullopt;
      rest = axis == digit->axis ? *rest % extent : *rest / extent;
    }
    return rest;
  }
  if (const auto* constant = node.as<Constant>()) {
    switch (constant->role) {
      case Constant::Role::Literal: return constant->value;
      case Constant::Role::Slot: return slot_value_ ? slot_value_(node) : std::nullopt;
      case Constant::Role::Extent: return extents_.of_scalar(program_.binding(node));
    }
  }
  if (const auto* extent = node.as<ExtentOf>();
      extent != nullptr &&
      (extent->array->as<Input>() != nullptr ||
       std::ranges::count(program_.parameters(), extent->array.get(), &Handle::get) != 0))
    return extents_.of_array(program_.binding(*extent->array), extent->axis);
  if (sources.empty()) return std::nullopt;
  const std::optional<Bits> value = known_.at(sources.front().get()).value;
  return value == known_.at(sources.back().get()).value ? value : std::nullopt;
}

std::optional<Bits> KnownNumbers::value_of(const Node& node, const Apply& form) const {
  const auto operand = [&](std::size_t k) { return known_.at(form.operands[k].get()).value; };
  if (is_hint(form.op)) return operand(form.operands.size() - 1);
  // Arms that depend on a variable may agree only for the value that is assumed.
  if (form.op == Op::Select && !node.is_nested && operand(1) == operand(2)) return operand(1);
  Operands operands{};
  for (std::size_t k = 0; k != form.operands.size(); ++k) {
    const std::optional<Bits> value = operand(k);
    if (!value) return std::nullopt;
    operands[k] = *value;
  }
  const Type type = form.operands.front()->type();
  if (form.op == Op::Select) return operands[operands[0] != 0 ? 1 : 2];
  if (form.op == Op::Cast) return cast(node.type(), type, operands[0]);
  if ((form.op == Op::Div || form.op == Op::Rem) && operands[1] == 0) return 0; // It has failed.
  return operate(form.op, type, operands);
}

} // namespace weft::ir
