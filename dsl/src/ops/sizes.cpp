#include <weft/detail/sizes.hpp>

#include <array>

#include "dsl/src/ir/intern_list.hpp"
#include "dsl/src/ir/notation.hpp"
#include "dsl/src/ir/operations.hpp"
#include "dsl/src/run/float_mode.hpp"

namespace weft::detail {
namespace {

/// How many nodes a question may visit, so that asking it of every node of a chain stays linear.
constexpr int most_steps = 128;

std::optional<Bits> evaluate(const Expr& formula, int& steps) {
  if (formula->is_nested || --steps < 0) return std::nullopt;
  if (const auto* constant = formula->as<ir::Constant>()) {
    if (constant->role != ir::Constant::Role::Literal) return std::nullopt;
    return constant->value;
  }
  if (const auto* check = formula->as<ir::Require>())
    return evaluate(check->holds, steps) == 1 ? evaluate(check->value, steps) : std::nullopt;
  const auto* form = formula->as<ir::Apply>();
  if (form == nullptr || ir::is_hint(form->op)) return std::nullopt;
  if (form->op == Op::Select) {
    const auto condition = evaluate(form->operands[0], steps);
    return condition ? evaluate(form->operands[*condition != 0 ? 1 : 2], steps) : std::nullopt;
  }
  ir::Operands operands{};
  for (std::size_t k = 0; k != form->operands.size(); ++k) {
    const auto operand = evaluate(form->operands[k], steps);
    if (!operand) return std::nullopt;
    operands[k] = *operand;
  }
  const Type type = form->operands[0]->type();
  const ir::DefaultFloatMode mode;
  return form->op == Op::Cast ? ir::cast(formula->type(), type, operands[0])
                              : ir::operate(form->op, type, operands);
}

} // namespace

Type type_in(const Handle& value) { return value->type(); }

std::optional<Bits> constant_value(const Expr& formula) {
  int steps = most_steps;
  return evaluate(formula, steps);
}

Factors factors_of(const Exprs& values) {
  Factors factors;
  Exprs all = values;
  for (std::size_t next = 0; next != all.size(); ++next) {
    const Expr value = all[next];
    const auto* form = value->as<ir::Apply>();
    if (const auto number = constant_value(value)) {
      factors.number = static_cast<std::int64_t>(static_cast<Bits>(factors.number) * *number);
    } else if (form != nullptr && form->op == Op::Mul && all.size() < most_steps) {
      all.insert(all.end(), form->operands.begin(), form->operands.end());
    } else {
      factors.others.push_back(value);
    }
  }
  return factors;
}

Expr require_shape(Origin origin, const Expr& holds, const Expr& value, const char* format,
                   const std::vector<Exprs>& shapes) {
  Exprs details;
  for (const Exprs& shape : shapes) details = joined(std::move(details), shape_details(shape));
  return require(origin, holds, value, {ir::ErrorKind::Shape, format}, std::move(details));
}

Exprs index_at(const Expr& position, const Exprs& extents) { return unravel(position, extents); }

const char* interned(const std::string& name) {
  static std::array<ir::InternList<std::string>, 4096> names;
  return names[std::hash<std::string>{}(name) % names.size()]
      .intern([&](const std::string& known) { return known == name; }, [&] { return name; })
      .c_str();
}

} // namespace weft::detail
