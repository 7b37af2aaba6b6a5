#include "ranks/job/bounds.hpp"

#include "dsl/src/ir/fields.hpp"
#include "dsl/src/ir/notation.hpp"
#include "dsl/src/ir/walk.hpp"

namespace weft::ranks {
namespace {

using ir::Op;

bool has_rule(Op op) { return op == Op::Clamped || op == Op::Wrapped || op == Op::Mirrored; }

/// What the node's value follows from. Nothing if that is data.
Exprs operands_of(const Node& node) {
  if (const auto* check = node.as<ir::Require>()) return {check->value};
  if (const auto* position = node.as<ir::Ravel>())
    return detail::joined(position->index, position->extents);
  if (const auto* digit = node.as<ir::Unravel>())
    return detail::joined({digit->position}, digit->extents);
  const auto* form = node.as<ir::Apply>();
  if (form == nullptr || ir::is_float(node.type()) || ir::is_float(form->operands[0]->type()))
    return {};
  if (has_rule(form->op)) return {form->operands[0], form->operands[1]};
  return ir::is_hint(form->op) ? Exprs{form->operands.back()} : form->operands;
}

Intervals on_indices(Op op, const Intervals& a, const Intervals& b) {
  return applied(op, Type::I64, Type::I64, std::array{a, b});
}

Intervals by_formula(const Node& node, std::span<const Intervals> operands) {
  if (node.as<ir::Ravel>() != nullptr) {
    const std::size_t rank = operands.size() / 2;
    Intervals position = operands.front();
    for (std::size_t axis = 1; axis != rank; ++axis)
      position =
          on_indices(Op::Add, on_indices(Op::Mul, position, operands[rank + axis]), operands[axis]);
    return position;
  }
  if (const auto* digit = node.as<ir::Unravel>()) {
    Intervals rest = operands.front();
    for (std::size_t later = digit->axis + 2; later != operands.size(); ++later)
      rest = on_indices(Op::Div, rest, operands[later]);
    return digit->axis == 0 ? rest : on_indices(Op::Wrapped, rest, operands[digit->axis + 1]);
  }
  const auto* form = node.as<ir::Apply>();
  if (form != nullptr && form->op == Op::Shortcut) return any_value(Type::Bool);
  if (form == nullptr || (ir::is_hint(form->op) && !has_rule(form->op))) return operands.front();
  return applied(form->op, node.type(), form->operands.front()->type(), operands);
}

} // namespace

void add_counters(Counters& counters, const ir::Space& space) {
  for (std::size_t axis = 0; axis != space.index.size(); ++axis)
    counters[space.index[axis].get()] = {detail::index_literal(0), space.extents[axis]};
}

void add_counters(Counters& counters, const Node& binder) {
  std::visit(
      [&]<class F>(const F& form) {
        if constexpr (std::same_as<F, ir::Loop>)
          counters[form.counter.get()] = {form.first, form.limit};
        if constexpr (requires { form.space; }) add_counters(counters, form.space);
        if constexpr (requires { form.segments; }) add_counters(counters, form.segments);
        if constexpr (requires { form.defaults; }) add_counters(counters, form.defaults.space);
      },
      binder.form);
}

Bounds::Bounds(const Exprs& roots, const Counters& counters, const Rows& rows) : held_(roots) {
  const auto step_for = [&](const Node& node) -> std::pair<Kind, Exprs> {
    if (&node == rows.first.get()) return {Kind::First, {}};
    if (&node == rows.count.get()) return {Kind::Count, {}};
    if (!rows.vary(node)) return {Kind::Number, {}};
    if (const auto counter = counters.find(&node); counter != counters.end())
      return {Kind::Counter, {counter->second.first, counter->second.second}};
    Exprs operands = operands_of(node);
    return {operands.empty() ? Kind::Unknown : Kind::Formula, std::move(operands)};
  };
  const auto descend = [&](const Node& node, const ir::NodeVisitor& go_to) {
    const Exprs operands = step_for(node).second;
    for (const Expr& operand : operands) go_to(*operand);
  };
  std::unordered_map<const Node*, std::size_t> places;
  for (const Node* node : ir::post_order(ir::nodes_of(roots), descend)) {
    const auto [kind, operands] = step_for(*node);
    places[node] = steps_.size();
    Step& step = steps_.emplace_back(Step{kind, node});
    for (const Expr& operand : operands) step.operands.push_back(places.at(operand.get()));
    if (kind == Kind::Number) numbers_.emplace_back(node);
    depends_on_data_ |= kind == Kind::Unknown;
    if (const auto* form = kind == Kind::Formula ? node->as<ir::Apply>() : nullptr)
      may_wrap_ |=
          std::ranges::count(std::array{Op::Wrapped, Op::Rem, Op::And, Op::Select}, form->op) != 0;
  }
  for (const Expr& root : roots) roots_.push_back(places.at(root.get()));
}

Bounds::Numbers Bounds::numbers(Context& context) const {
  Numbers numbers;
  for (const Expr& number : numbers_) {
    const std::optional<Bits> bits = context.try_bits(number, Context::Effort::Reads);
    numbers.push_back(bits ? std::optional(ir::integer_value(number->type(), *bits))
                           : std::nullopt);
  }
  return numbers;
}

std::vector<Intervals> Bounds::over(Range rows, const Numbers& numbers) const {
  const auto exactly = [](std::int64_t value) { return Intervals{{value, value}}; };
  std::vector<Intervals> values;
  values.reserve(steps_.size());
  std::vector<Intervals> operands;
  auto number = numbers.begin();
  const auto value_of = [&](const Step& step) -> Intervals {
    switch (step.kind) {
      case Kind::First: return exactly(rows.first);
      case Kind::Count: return exactly(rows.size());
      case Kind::Formula: return by_formula(*step.node, operands);
      case Kind::Number:
        if (const std::optional<std::int64_t> value = *number++) return exactly(*value);
        break;
      case Kind::Counter:
        if (operands[0].empty() || operands[1].empty() ||
            operands[0].front().low >= operands[1].back().high)
          return {};
        return {{operands[0].front().low, operands[1].back().high - 1}};
      case Kind::Unknown: break;
    }
    return any_value(step.node->type());
  };
  for (const Step& step : steps_) {
    operands.clear();
    for (const std::size_t operand : step.operands) operands.push_back(values[operand]);
    values.push_back(value_of(step));
  }
  std::vector<Intervals> found;
  for (const std::size_t root : roots_) found.push_back(values[root]);
  return found;
}

} // namespace weft::ranks
