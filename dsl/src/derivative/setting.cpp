#include "dsl/src/derivative/setting.hpp"

#include <algorithm>
#include <string>

#include <weft/detail/sizes.hpp>

#include "dsl/src/ir/notation.hpp"
#include "dsl/src/ir/operations.hpp"

namespace weft::ir {

using namespace detail;

namespace {

/// `steps` bounds the search.
bool are_same(const Expr& a, const Expr& b, int& steps) {
  if (a.get() == b.get()) return true;
  if (--steps < 0) return false;
  for (const auto& [one, other] : {std::tie(a, b), std::tie(b, a)}) {
    const auto* check = one->as<Require>();
    if (check == nullptr) continue;
    const auto* test = check->holds->as<Apply>();
    const bool equates =
        test != nullptr && test->op == Op::Eq && test->operands[0].get() == check->value.get();
    return are_same(check->value, other, steps) ||
           (equates && are_same(test->operands[1], other, steps));
  }
  if (const auto *x = a->as<ExtentOf>(), *y = b->as<ExtentOf>(); x != nullptr && y != nullptr)
    return x->array.get() == y->array.get() && x->axis == y->axis;
  const auto* x = a->as<Apply>();
  const auto* y = b->as<Apply>();
  return x != nullptr && y != nullptr && x->op == y->op &&
         std::ranges::equal(x->operands, y->operands,
                            [&](const Expr& p, const Expr& q) { return are_same(p, q, steps); });
}

} // namespace

Setting::Setting(const Node& derivative, Direction direction, KnownNumbers& known,
                 const FixedValue& value_of)
    : call_(derivative.origin), direction_(direction),
      tape_bytes_(std::get<Derivative>(derivative.form).tape_bytes),
      is_nested_(std::ranges::any_of(std::get<Derivative>(derivative.form).arguments,
                                     [](const ArrayExpr& each) { return each->is_nested; })),
      known_(known), value_of_(value_of) {}

Origin Setting::origin_for(const Node& operation) const {
  const auto [name, location] = operation.origin;
  const bool is_own = *name == '\0' || operation.as<Parameter>() != nullptr;
  if (is_own) return call_;
  return {interned((direction_ == Direction::Forward ? "tangent of " : "gradient of ") +
                   std::string(name)),
          location.line() != 0 ? location : call_.location};
}

void Setting::refuse(std::string_view what) const {
  raise(ErrorKind::Unsupported, attribute(call_),
        std::string(what) + " has no derivative; put its operand in stop_gradient, or give the "
                            "function a rule with custom_vjp");
}

std::optional<double> Setting::real(const Expr& expr) const {
  const auto* cast_of = expr->as<Apply>();
  const Expr& source = cast_of != nullptr && cast_of->op == Op::Cast ? cast_of->operands[0] : expr;
  const auto bits = source->as<Constant>() != nullptr ? value_of_(*source) : std::nullopt;
  if (!bits || source->type() == Type::F16) return std::nullopt;
  return from_bits<double>(cast(Type::F64, source->type(), *bits));
}

Algebra Setting::algebra_of(const Combiner& combine) const { return recognise(combine, value_of_); }

bool Setting::are_equal(const Expr& a, const Expr& b) {
  int steps = 256;
  return are_same(a, b, steps) || (integer(a) && integer(a) == integer(b));
}

bool Setting::are_equal(const Exprs& a, const Exprs& b) {
  return std::ranges::equal(a, b, [&](const Expr& x, const Expr& y) { return are_equal(x, y); });
}

bool Setting::is_at_most(const Expr& a, const Expr& b) {
  constexpr std::size_t most_bounds = 16;
  Exprs bounds{a};
  for (std::size_t next = 0; next != std::min(bounds.size(), most_bounds); ++next) {
    if (are_equal(bounds[next], b)) return true;
    const auto* form = without_checks(bounds[next])->as<Apply>();
    if (form != nullptr && form->op == Op::Min) bounds = joined(bounds, form->operands);
  }
  return integer(a) && integer(b) && integer(a) <= integer(b);
}

Expr Setting::unchecked(const Expr& value) {
  return with_safe_divisors(unchecked_(held_.emplace_back(value)));
}

Expr Setting::natural(const Expr& extent) {
  return with_safe_divisors(unchecked_.natural(held_.emplace_back(extent)));
}

/// What has no division stays the same node, so that it is still seen to equal others.
Expr Setting::with_safe_divisors(const Expr& value) {
  const auto may_divide_by_zero = [&](const Node& node) {
    const auto* form = node.as<Apply>();
    return form != nullptr && (form->op == Op::Div || form->op == Op::Rem) &&
           is_integer(node.type()) && integer(form->operands[1]).value_or(0) == 0;
  };
  const auto has_division = [&](const Node& root) {
    return divisions_.finds(root, [&](const Node& node, const NodeVisitor& go_to) {
      if (is_arithmetic(node)) for_each_operand(node, go_to);
      return may_divide_by_zero(node);
    });
  };
  return Rewriter(has_division, [&](const Node& original, const Handle& copy) -> Handle {
    if (!may_divide_by_zero(original)) return copy;
    const auto& [op, operands] = std::get<Apply>(copy->form);
    return divided(op, operands[0], pick(operands[1] == 0, like(operands[1], 1), operands[1]));
  })(held_.emplace_back(value));
}

bool Setting::can_fail(const Expr& value) {
  return failures_.finds(
      *held_.emplace_back(value), [&](const Node& node, const NodeVisitor& go_to) {
        const auto* read = node.as<Read>();
        bool found = node.as<Require>() != nullptr || node.as<Loop>() != nullptr ||
                     (read != nullptr && (read->is_checked || read->array->is_nested));
        if (found) return true;
        for_each_operand(node, [&](const Node& operand) {
          operand.is_array() ? void(found |= is_nested_ && operand.as<Parameter>() == nullptr)
                             : go_to(operand);
        });
        return found;
      });
}

bool Setting::has_failing_element(const Node& array) {
  const auto* fold = array.as<Fold>();
  const Exprs code =
      fold != nullptr ? joined(fold->element, fold->seed) : std::get<Generate>(array.form).element;
  return std::ranges::any_of(code, [&](const Expr& leaf) { return can_fail(leaf); });
}

bool Setting::need_array_work(const Exprs& values) {
  const auto is_work = [](const Node& node, const NodeVisitor& go_to) {
    if (!node.is_array()) for_each_operand(node, go_to);
    return node.is_array() && node.as<Parameter>() == nullptr && node.as<Input>() == nullptr;
  };
  return std::ranges::any_of(values, [&](const Expr& value) {
    return array_work_.finds(*held_.emplace_back(value), is_work);
  });
}

} // namespace weft::ir
