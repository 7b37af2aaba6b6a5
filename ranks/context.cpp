// Scalars are evaluated lazily, on an explicit stack. The host does only integer arithmetic. What
// comes from data is taken from one rank and agreed on, so that all ranks decide alike even where
// their back ends round differently.
#include "ranks/context.hpp"

#include <utility>

#include "dsl/src/ir/notation.hpp"
#include "dsl/src/ir/operations.hpp"
#include "ranks/blueprint.hpp"

namespace weft::ranks {

using ir::Op;

void Context::set(const Node& node, Held array) {
  arrays_.insert_or_assign(&node, std::move(array));
  if (node.as<ir::Parameter>() != nullptr) changed_[&node] = ++time_;
}

void Context::free(const Node& node) {
  if (const auto found = arrays_.find(&node); found != arrays_.end()) found->second.local.reset();
}

void Context::bind(const ArrayExpr& parameter, Held array) {
  set(*parameter, std::move(array));
  bound_.push_back(parameter.get());
}

void Context::bind(const Expr& parameter, std::int64_t value) {
  changed_[parameter.get()] = ++time_;
  scalars_[parameter.get()] = {ir::integer_bits(parameter->type(), value), time_};
}

void Context::release_bound() {
  for (const Node* parameter : std::exchange(bound_, {})) free(*parameter);
}

void Context::release_operands() {
  release_bound();
  if (on_release_) std::exchange(on_release_, {})();
}

Extents Context::extents(const Exprs& scalars) {
  Extents values;
  // Only a rehearsal goes on past a failed check.
  for (const Expr& scalar : scalars) values.push_back(std::max<std::int64_t>(integer(scalar), 0));
  return values;
}

const Bits* Context::known(const Node& scalar) const {
  const auto found = scalars_.find(&scalar);
  if (found == scalars_.end()) return nullptr;
  for (const Node* parameter : scalar.free) {
    const auto change = changed_.find(parameter);
    if (change != changed_.end() && change->second > found->second.time) return nullptr;
  }
  return &found->second.value;
}

Exprs Context::unknown_among(const Exprs& scalars) const {
  Exprs missing;
  for (const Expr& scalar : scalars)
    if (known(*scalar) == nullptr) missing.push_back(scalar);
  return missing;
}

Extents Context::known_integers(const Exprs& scalars) const {
  Extents values;
  for (const Expr& scalar : scalars)
    values.push_back(ir::integer_value(scalar->type(), *known(*scalar)));
  return values;
}

std::optional<Bits> Context::try_bits(const Expr& scalar, Effort effort) {
  if (const Bits* value = known(*scalar)) return *value;
  for (std::vector<const Node*> stack{scalar.get()}; !stack.empty();) {
    const Node& node = *stack.back();
    if (known(node) != nullptr) {
      stack.pop_back();
      continue;
    }
    const auto [missing, value] = advance(node, effort);
    if (value) scalars_[&node] = {*value, time_};
    if (!value && missing.empty()) return std::nullopt;
    for (auto next = missing.rbegin(); next != missing.rend(); ++next) stack.push_back(next->get());
  }
  return *known(*scalar);
}

Context::Outcome Context::advance(const Node& node, Effort effort) {
  const auto bound_value = [&] { return Outcome{{}, bindings_.scalars[blueprint_.binding(node)]}; };
  const auto once_known = [&](const Exprs& operands, const auto& compute) {
    Outcome outcome{unknown_among(operands)};
    if (outcome.missing.empty()) outcome.value = static_cast<Bits>(compute());
    return outcome;
  };
  return std::visit(ir::Overloaded{
      [&](const ir::Constant& x) {
        return x.role == ir::Constant::Role::Literal ? Outcome{{}, x.value} : bound_value();
      },
      [&](const ir::Parameter&) { return bound_value(); },
      [&](const ir::ExtentOf& x) { return Outcome{{}, array(*x.array).extents[x.axis]}; },
      [&](const ir::OneOf<ir::Apply, ir::Require, ir::Read> auto& x) {
        return advance(node, x, effort);
      },
      [&](const ir::Ravel& x) {
        return once_known(detail::joined(x.index, x.extents), [&] {
          Bits position = 0;
          for (std::size_t axis = 0; axis != x.index.size(); ++axis)
            position = position * *known(*x.extents[axis]) + *known(*x.index[axis]);
          return position;
        });
      },
      [&](const ir::Unravel& x) {
        return once_known(detail::joined({x.position}, x.extents), [&] {
          const auto extent = [&](int axis) { return std::max<Bits>(*known(*x.extents[axis]), 1); };
          Bits rest = *known(*x.position);
          for (auto axis = static_cast<int>(x.extents.size()); --axis != x.axis;)
            rest /= extent(axis);
          return x.axis == 0 ? rest : rest % extent(x.axis);
        });
      },
      [&](const ir::Project&) { return by_kernel(node, effort); },
      []<class F>(const F&) -> Outcome
        requires ir::ArrayForm<F> || ir::OneOf<F, ir::Variable, ir::Loop>
      { ir::internal_error("the host is asked for what is no scalar of its own"); },
      },
      node.form);
}

Context::Outcome Context::advance(const Node& node, const ir::Apply& form, Effort effort) {
  const auto is_real = [](const Expr& operand) { return ir::is_float(operand->type()); };
  if (ir::is_float(node.type()) || std::ranges::any_of(form.operands, is_real))
    return by_kernel(node, effort);
  Exprs needed = form.operands;
  if (form.op == Op::Select) {
    const Bits* condition = known(*needed.front());
    if (condition == nullptr) return {{needed.front()}};
    needed = {needed[*condition != 0 ? 1 : 2]};
  }
  if (Exprs missing = unknown_among(needed); !missing.empty()) return {std::move(missing)};
  if (form.op == Op::Select || ir::is_hint(form.op)) return {{}, *known(*needed.back())};
  ir::Operands operands{};
  std::ranges::transform(needed, operands.begin(), [&](const Expr& each) { return *known(*each); });
  const Type type = needed.front()->type();
  if (form.op == Op::Cast) return {{}, ir::cast(node.type(), type, operands[0])};
  if ((form.op == Op::Div || form.op == Op::Rem) && operands[1] == 0) return {{}, 0};
  return {{}, ir::operate(form.op, type, operands)};
}

Context::Outcome Context::advance(const Node& node, const ir::Require& form, Effort effort) {
  const Bits* holds = known(*form.holds);
  if (holds == nullptr) return {{form.holds}};
  if (*holds != 0 || team_.story() != nullptr) {
    const Bits* value = known(*form.value);
    return value != nullptr ? Outcome{{}, *value} : Outcome{{form.value}};
  }
  if (effort != Effort::Kernels) return {};
  if (Exprs missing = unknown_among(form.details); !missing.empty()) return {std::move(missing)};
  ir::raise(form.complaint, ir::attribute(node.origin, enclosing_), known_integers(form.details));
}

Context::Outcome Context::advance(const Node& node, const ir::Read& form, Effort effort) {
  const Held& source = array(*form.array);
  if (!source.on_host.empty()) return {{}, source.on_host[form.leaf]};
  if (effort == Effort::Host) return {};
  if (Exprs missing = unknown_among(form.index); !missing.empty()) return {std::move(missing)};
  const Extents index = known_integers(form.index);
  const auto is_inside = [](std::int64_t i, std::int64_t extent) { return 0 <= i && i < extent; };
  if (std::ranges::equal(index, source.extents, is_inside) || team_.story() != nullptr)
    return {{}, agreed_element(source, form.leaf, index)};
  if (effort != Effort::Kernels) return {};
  if (!form.is_checked) return {{}, 0};
  Extents details;
  for (const Extents* shape : {&index, &source.extents}) {
    details.push_back(std::ssize(*shape));
    details.insert(details.end(), shape->begin(), shape->end());
  }
  ir::raise(ir::read_outside, ir::attribute(node.origin, enclosing_), details);
}

Context::Outcome Context::by_kernel(const Node& scalar, Effort effort) {
  if (effort != Effort::Kernels) return {};
  const std::vector<StoragePtr> results = blueprint_.job_for(scalar, enclosing_).run_whole(*this);
  return {{}, agreed_element({{scalar.type()}, {}, {}, results.front()}, 0, {})};
}

Bits Context::agreed_element(const Held& array, int leaf, Extents index) {
  if (Story* story = team_.story()) {
    story->note_guess();
    return 1;
  }
  int owner = 0;
  if (array.is_cut()) {
    while (owner + 1 != team_.size() && array.cut[owner].limit <= index.front()) ++owner;
    index.front() -= array.cut[owner].first;
  }
  Bits value = 0;
  team_.attempt([&] {
    if (team_.rank() == owner)
      value = element_of(team_, array, leaf, detail::checked_position(*array.local, index));
  });
  return static_cast<Bits>(team_.agree_on(static_cast<std::int64_t>(value))[owner]);
}

} // namespace weft::ranks
