// Builders of scalar nodes.
#include <array>
#include <limits>
#include <string>
#include <utility>

#include <weft/error.hpp>

#include "dsl/src/ir/notation.hpp"

namespace weft::detail {
namespace {

using Role = ir::Constant::Role;

Expr constant(Type type, Bits value, Role role) {
  return ir::make_scalar(type, ir::Constant{value, role});
}

/// Index arithmetic and shape checks are full of small literals, so all programs share their nodes.
class SmallLiterals {
public:
  SmallLiterals() {
    for (Bits k = 0; k != indices_.size(); ++k) indices_[k] = made(Type::I64, k - negatives);
  }

  /// Null for any other literal.
  [[nodiscard]] const ir::Node* find(Type type, Bits value) const {
    if (type == Type::Bool) return value != 0 ? true_ : false_;
    const Bits place = value + negatives;
    return type == Type::I64 && place < indices_.size() ? indices_[place] : nullptr;
  }

private:
  static constexpr Bits negatives = 4;

  static const ir::Node* made(Type type, Bits value) {
    const Expr node = constant(type, value, Role::Literal);
    node->references = ir::Node::immortal;
    return node.get();
  }

  const ir::Node* false_ = made(Type::Bool, 0);
  const ir::Node* true_ = made(Type::Bool, 1);
  std::array<const ir::Node*, 16> indices_{};
};

/// A braced list would copy each handle twice.
template <class... Operand>
ir::Apply applied(Op op, const Operand&... operands) {
  ir::Apply form{op, {}};
  form.operands.reserve(sizeof...(operands));
  (form.operands.push_back(operands), ...);
  return form;
}

Exprs final_state(ir::Loop form) {
  const ir::Signature signature = ir::signature_of(form.state);
  const Expr loop = ir::make_scalar(signature, std::move(form));
  Exprs leaves;
  for (const Type type : signature.leaves)
    leaves.push_back(ir::make_scalar(type, ir::Project{loop, static_cast<int>(leaves.size())}));
  return leaves;
}

ir::Complaint complaint_of(Excess excess) {
  if (excess == Excess::IndexError)
    return {ir::ErrorKind::Index, "index {u} is outside every array"};
  if (excess == Excess::ShapeError)
    return {ir::ErrorKind::Shape, "{u} is too large for an extent, a count or a position"};
  return {ir::ErrorKind::Arithmetic, "{u} does not fit an Index"};
}

} // namespace

Expr literal(Type type, Bits value) {
  static const SmallLiterals small;
  const ir::Node* shared = small.find(type, value);
  return shared != nullptr ? Expr(shared) : constant(type, value, Role::Literal);
}

Expr host_scalar(Type type, Bits value) { return constant(type, value, Role::Slot); }

Expr host_extent(std::int64_t value) { return constant(Type::I64, to_bits(value), Role::Extent); }

Bits fit_integer(Type type, std::uint64_t value, bool is_signed) {
  const auto as_signed = static_cast<std::int64_t>(value);
  const bool fits = is_signed && as_signed < 0
                        ? as_signed >= ir::integer_value(type, ir::lowest_bits(type))
                        : value <= ir::highest_bits(type);
  if (!fits) {
    throw ArithmeticError("the host integer " +
                          ir::to_string(is_signed ? Type::I64 : Type::U64, value) +
                          " does not fit the expression's type, " + std::string(ir::name_of(type)) +
                          "; convert the expression with cast<T>(x)");
  }
  return value & ir::all_ones(type);
}

Exprs variables(const Types& types) {
  Exprs fresh;
  fresh.reserve(types.size());
  for (const Type type : types) fresh.push_back(ir::make_scalar(type, ir::Variable{}));
  return fresh;
}

Expr scalar_parameter(Type type) { return ir::make_scalar(type, ir::Parameter{}); }

Expr apply(Op op, const Expr& a) { return ir::make_scalar(a->type(), applied(op, a)); }

Expr apply(Op op, const Expr& a, const Expr& b) {
  Expr result = ir::make_scalar(ir::is_comparison(op) ? Type::Bool : a->type(), applied(op, a, b));
  if ((op != Op::Div && op != Op::Rem) || !ir::is_integer(a->type())) return result;
  const char* format =
      a->type() == Type::U64 ? "integer division of {u} by zero" : "integer division of {} by zero";
  return require({}, b != 0, std::move(result), {ir::ErrorKind::Arithmetic, format},
                 {convert(Type::I64, a)});
}

Expr apply(Op op, const Expr& a, const Expr& b, const Expr& c) {
  return ir::make_scalar(c->type(), applied(op, a, b, c));
}

Expr convert(Type type, const Expr& value) {
  if (value->type() == type) return value;
  // An integer that a `float` cannot hold exactly overflows a `Half` anyway.
  const bool goes_through_float = value->type() == Type::F16
                                      ? type != Type::F32
                                      : type == Type::F16 && !ir::is_float(value->type());
  if (goes_through_float) return convert(type, convert(Type::F32, value));
  if (type == Type::Bool) return value != 0;
  return ir::make_scalar(type, ir::Apply{Op::Cast, {value}});
}

Expr reinterpret(Type type, const Expr& value) {
  if (!ir::is_float(type) && !ir::is_float(value->type())) return convert(type, value);
  return value->type() == type ? value : ir::make_scalar(type, ir::Apply{Op::BitCast, {value}});
}

Exprs select(const Expr& condition, const Exprs& if_true, const Exprs& if_false) {
  Exprs chosen;
  for (std::size_t leaf = 0; leaf != if_true.size(); ++leaf)
    chosen.push_back(pick(condition, if_true[leaf], if_false[leaf]));
  return chosen;
}

Expr index_from(const Expr& integer, Excess excess) {
  Expr index = convert(Type::I64, integer);
  if (integer->type() != Type::U64) return index;
  if (excess == Excess::Saturate)
    return convert(Type::I64, least(integer, std::numeric_limits<std::int64_t>::max()));
  return require({}, index >= 0, index, complaint_of(excess), {index});
}

Expr require(Origin origin, Expr holds, Expr value, ir::Complaint complaint, Exprs details) {
  const Type type = value->type();
  return ir::make_scalar(
      type, ir::Require{std::move(holds), std::move(value), complaint, std::move(details)}, origin);
}

Exprs repeat_while(Exprs state, Exprs initial, Expr test, Exprs next) {
  return final_state({variables({Type::I64}).front(), index_literal(0),
                      index_literal(std::numeric_limits<std::int64_t>::max()), std::move(state),
                      std::move(initial), std::move(test), std::move(next)});
}

Exprs repeat_for(Expr counter, Expr first, Expr limit, Exprs state, Exprs initial, Exprs next) {
  return final_state({std::move(counter), std::move(first), std::move(limit), std::move(state),
                      std::move(initial), literal(Type::Bool, 1), std::move(next)});
}

} // namespace weft::detail
