#include "onnx/scalars.hpp"

#include <algorithm>
#include <limits>

namespace weft::onnx {
namespace {

Bits all_ones(Type type) {
  return type == Type::Bool ? 1 : ~Bits{0} >> (64 - 8 * facts_of(type).bytes);
}

bool is_one(const Expr& extent) { return known(extent) == 1; }

/// An operation on integers or bools that needs only one operand, or neither.
std::optional<Expr> shortened(Op op, const Expr& a, const Expr& b) {
  const auto is_neutral = [&](const Expr& operand, bool is_right) {
    const auto value = known(operand);
    const bool is_bool = type_in(operand) == Type::Bool;
    if (op == Op::Mul || (op == Op::Div && is_right) || (op == Op::And && is_bool))
      return value == 1;
    return (op == Op::Add || op == Op::Or || (op == Op::Sub && is_right)) && value == 0;
  };
  if (is_neutral(b, true)) return a;
  if (is_neutral(a, false)) return b;
  if (op == Op::Or && type_in(a) == Type::Bool && (is_one(a) || is_one(b))) return like(a, 1);
  if (op == Op::And && (known(a) == 0 || known(b) == 0)) return like(a, 0);
  if (op == Op::And && a.get() == b.get()) return a;
  if (op == Op::Eq && is_same(a, b)) return number(Type::Bool, 1);
  return std::nullopt;
}

} // namespace

Expr index(std::int64_t value) { return detail::literal(Type::I64, detail::to_bits(value)); }

Expr number(Type type, double value) {
  if (is_float(type)) return cast(type, detail::literal(Type::F64, detail::to_bits(value)));
  return detail::literal(type, static_cast<std::int64_t>(value) & all_ones(type));
}

Expr lowest(Type type) {
  if (is_float(type)) return number(type, -std::numeric_limits<double>::infinity());
  return detail::literal(type, is_signed(type) ? all_ones(type) / 2 + 1 : 0);
}

Expr highest(Type type) {
  if (is_float(type)) return number(type, std::numeric_limits<double>::infinity());
  return detail::literal(type, all_ones(type) / (is_signed(type) ? 2 : 1));
}

std::optional<std::int64_t> known(const Expr& value) {
  const Type type = type_in(value);
  const auto bits = is_float(type) ? std::nullopt : constant_value(value);
  if (!bits) return std::nullopt;
  const int spare = is_signed(type) ? 64 - 8 * facts_of(type).bytes : 0;
  return static_cast<std::int64_t>(*bits << spare) >> spare;
}

bool is_same(const Expr& a, const Expr& b) {
  if (a.get() == b.get()) return true;
  if (type_in(a) != Type::I64) return false;
  const detail::Factors left = detail::factors_of({a});
  const detail::Factors right = detail::factors_of({b});
  return left.number == right.number &&
         std::ranges::is_permutation(left.others, right.others, {}, &Expr::get, &Expr::get);
}

bool is_same(const Exprs& a, const Exprs& b) {
  return std::ranges::equal(a, b, [](const Expr& x, const Expr& y) { return is_same(x, y); });
}

Expr folded(const Expr& value) {
  const auto bits = constant_value(value);
  return bits ? detail::literal(type_in(value), *bits) : value;
}

Expr compute(Op op, const Expr& a) { return folded(apply(op, a)); }

Expr compute(Op op, const Expr& a, const Expr& b) {
  const auto shorter = is_float(type_in(a)) ? std::nullopt : shortened(op, a, b);
  return shorter ? *shorter : folded(apply(op, a, b));
}

Expr cast(Type type, const Expr& value) {
  return type_in(value) == type ? value : folded(convert(type, value));
}

Expr pick(const Expr& condition, const Expr& a, const Expr& b) {
  if (const auto holds = known(condition)) return *holds != 0 ? a : b;
  return a.get() == b.get() ? a : apply(Op::Select, condition, a, b);
}

Exprs indices(const Integers& values) {
  Exprs list;
  for (const std::int64_t value : values) list.push_back(index(value));
  return list;
}

std::optional<Integers> known(const Exprs& values) {
  Integers all;
  for (const Expr& value : values) {
    const auto each = known(value);
    if (!each) return std::nullopt;
    all.push_back(*each);
  }
  return all;
}

Expr product(const Exprs& extents) {
  Expr total = index(1);
  for (const Expr& extent : extents) total = total * extent;
  return total;
}

Expr are_equal(const Exprs& a, const Exprs& b) {
  Expr all = number(Type::Bool, a.size() == b.size() ? 1 : 0);
  for (std::size_t k = 0; k != std::min(a.size(), b.size()); ++k) all = all && a[k] == b[k];
  return all;
}

Expr ravel(const Exprs& position, const Exprs& extents) {
  if (!known(position) || !known(extents)) return position_in(detail::Space{extents, position});
  Expr flat = index(0);
  for (std::size_t k = 0; k != position.size(); ++k) flat = flat * extents[k] + position[k];
  return flat;
}

Exprs unravel(const Expr& position, const Exprs& extents) {
  Exprs digits(extents.size(), index(0));
  if (known(position) && known(extents)) {
    Expr rest = position;
    for (std::size_t k = extents.size(); k-- != 0; rest = rest / greatest(extents[k], 1))
      digits[k] = rest % greatest(extents[k], 1);
    return digits;
  }
  Exprs longer = extents;
  std::erase_if(longer, is_one);
  if (longer.empty()) return extents.empty() ? digits : with(digits, extents.size() - 1, position);
  const Exprs own = index_at(position, longer);
  for (std::size_t k = 0, next = 0; k != extents.size(); ++k)
    if (!is_one(extents[k])) digits[k] = own[next++];
  return digits;
}

Exprs joined(Exprs front, const Exprs& back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

Exprs part(const Exprs& list, std::size_t first, std::size_t limit) {
  return {list.begin() + first, list.begin() + std::min(limit, list.size())};
}

Exprs with(Exprs list, std::size_t axis, Expr value) {
  list[axis] = std::move(value);
  return list;
}

} // namespace weft::onnx
