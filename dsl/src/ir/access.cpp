// Each value is classified from its operands, on an explicit stack. Sums, differences and multiples
// of affine values are affine. One division, remainder, clamp or reflection of an affine value
// keeps its sum; anything beyond that keeps only the set of indices. Arithmetic wraps, as the
// language's does.
#include "dsl/src/ir/access.hpp"

#include <algorithm>
#include <set>

namespace weft::ir {
namespace {

using Kind = AxisAccess::Kind;
using OperandAccesses = boost::container::small_vector<const AxisAccess*, 4>;

Coefficient plus(Coefficient a, Coefficient b) {
  if (!a || !b) return std::nullopt;
  return static_cast<std::int64_t>(static_cast<Bits>(*a) + static_cast<Bits>(*b));
}

Coefficient times(Coefficient a, Coefficient b) {
  if (a == 0 || b == 0) return 0;
  if (!a || !b) return std::nullopt;
  return static_cast<std::int64_t>(static_cast<Bits>(*a) * static_cast<Bits>(*b));
}

void add_summand(AxisAccess& sum, AxisAccess::Summand added) {
  const auto place =
      std::ranges::lower_bound(sum.summands, added.index, {}, &AxisAccess::Summand::index);
  if (place == sum.summands.end() || place->index != added.index) {
    sum.summands.insert(place, added);
  } else if (place->stride = plus(place->stride, added.stride); place->stride == 0) {
    sum.summands.erase(place);
  }
}

/// What is left to say of a value if no rule knows its operation.
AxisAccess opaque(const OperandAccesses& operands, Kind least = Kind::Irregular) {
  AxisAccess found{least};
  for (const AxisAccess* operand : operands) {
    if (operand->kind == Kind::DataDependent) found.kind = Kind::DataDependent;
    for (const auto& summand : operand->summands) add_summand(found, {summand.index, {}});
  }
  return std::ranges::all_of(operands, [](auto* each) { return each->is_invariant(); })
             ? AxisAccess{}
             : found;
}

AxisAccess scaled(const AxisAccess& value, Coefficient factor) {
  if (factor == 0) return {.offset = 0};
  if (factor == 1) return value;
  AxisAccess product = value.kind == Kind::Affine ? value : opaque({&value});
  for (auto& summand : product.summands) summand.stride = times(summand.stride, factor);
  product.offset = times(product.offset, factor);
  product.is_invertible = value.is_invertible;
  return product;
}

AxisAccess added(const AxisAccess& a, const AxisAccess& b) {
  AxisAccess sum = opaque({&a, &b});
  if (a.kind == Kind::Affine && b.kind == Kind::Affine) {
    sum = a;
    for (const auto& summand : b.summands) add_summand(sum, summand);
    sum.offset = plus(a.offset, b.offset);
  }
  sum.is_invertible =
      (a.is_invertible && b.is_invariant()) || (b.is_invertible && a.is_invariant());
  return sum;
}

/// `value` divided, wrapped, clamped or mirrored by `bound`.
AxisAccess bounded(Kind kind, const AxisAccess& value, const AxisAccess& bound) {
  const bool is_simple =
      value.kind == Kind::Affine || (kind == Kind::Clamped && value.kind == kind);
  if (!is_simple || value.is_invariant() || !bound.is_invariant()) return opaque({&value, &bound});
  return {kind, value.summands, value.offset, kind == Kind::Clamped ? std::nullopt : bound.offset};
}

AxisAccess applied(Op op, const OperandAccesses& operands) {
  const AxisAccess& a = *operands.front();
  const AxisAccess& b = *operands[std::min<std::size_t>(1, operands.size() - 1)];
  switch (op) {
    case Op::Add: return added(a, b);
    case Op::Sub: return added(a, scaled(b, -1));
    case Op::Neg: return scaled(a, -1);
    case Op::Mul:
      if (b.is_invariant()) return scaled(a, b.offset);
      if (a.is_invariant()) return scaled(b, a.offset);
      break;
    case Op::Div: return bounded(Kind::Divided, a, b);
    case Op::Rem:
    case Op::Wrapped: return bounded(Kind::Wrapped, a, b);
    case Op::Min:
    case Op::Max:
    case Op::Clamped:
      return a.is_invariant() ? bounded(Kind::Clamped, b, a) : bounded(Kind::Clamped, a, b);
    case Op::Mirrored: return bounded(Kind::Mirrored, a, b);
    default: break;
  }
  return opaque(operands);
}

AxisAccess ravelled(const OperandAccesses& operands) {
  const std::size_t rank = operands.size() / 2;
  AxisAccess position{.offset = 0};
  bool is_invertible = true;
  for (std::size_t axis = 0; axis != rank; ++axis) {
    const AxisAccess& index = *operands[axis];
    position = added(applied(Op::Mul, {&position, operands[rank + axis]}), index);
    is_invertible &= index.is_invertible || index.is_invariant();
  }
  position.is_invertible = is_invertible;
  return position;
}

AxisAccess unravelled(const OperandAccesses& operands, std::size_t axis) {
  AxisAccess stride{.offset = 1};
  for (std::size_t later = 2 + axis; later != operands.size(); ++later)
    stride = applied(Op::Mul, {&stride, operands[later]});
  const AxisAccess& position = *operands.front();
  AxisAccess digit =
      2 + axis == operands.size() ? position : bounded(Kind::Divided, position, stride);
  if (axis != 0) digit = bounded(Kind::Wrapped, digit, *operands[1 + axis]);
  digit.is_invertible = position.is_invertible;
  return digit;
}

AxisAccess classified(Term value, const Formula& formula, const OperandAccesses& operands) {
  switch (formula.kind) {
    case Formula::Kind::Number: return {.offset = formula.number};
    case Formula::Kind::Invariant: return {};
    case Formula::Kind::Index:
      return {.summands = {{value, 1}}, .offset = 0, .is_invertible = true};
    case Formula::Kind::Data: return {Kind::DataDependent};
    case Formula::Kind::Same: return *operands.front();
    case Formula::Kind::Apply: return applied(formula.op, operands);
    case Formula::Kind::Ravel: return ravelled(operands);
    case Formula::Kind::Unravel: return unravelled(operands, formula.number);
    case Formula::Kind::Computed: return opaque(operands);
    case Formula::Kind::Loaded: break;
  }
  return opaque(operands, Kind::DataDependent);
}

} // namespace

Formula formula_in_ir(Term term) {
  using Made = Formula::Kind;
  const Node& node = *reinterpret_cast<const Node*>(term); // NOLINT(performance-no-int-to-ptr)
  const auto* constant = node.as<Constant>();
  if (constant != nullptr && constant->role == Constant::Role::Literal && node.type() == Type::I64)
    return {.kind = Made::Number, .number = integer_value(Type::I64, constant->value)};
  if (!node.is_nested) return {Made::Invariant};
  if (node.as<Variable>() != nullptr) return {node.type() == Type::I64 ? Made::Index : Made::Data};
  if (const auto* require = node.as<Require>())
    return {Made::Same, {ReadAnalysis::term_of(require->value)}};

  Formula formula{Made::Loaded};
  const auto add_operand = [&](const Node& operand) {
    formula.operands.push_back(reinterpret_cast<Term>(&operand));
  };
  if (const auto* apply = node.as<Apply>()) {
    formula.kind = node.type() == Type::I64 ? Made::Apply : Made::Computed;
    formula.op = apply->op;
  } else if (const auto* unravel = node.as<Unravel>()) {
    formula.kind = Made::Unravel;
    formula.number = unravel->axis;
  } else if (node.as<Ravel>() != nullptr) {
    formula.kind = Made::Ravel;
  } else {
    for (const Node* variable : node.free) add_operand(*variable);
    return formula;
  }
  for_each_operand(node, add_operand);
  return formula;
}

bool AxisAccess::depends_on(Term index) const {
  return std::ranges::binary_search(summands, index, {}, &Summand::index);
}

bool depends_on(const Access& access, Term index) {
  return std::ranges::any_of(access,
                             [&](const AxisAccess& axis) { return axis.depends_on(index); });
}

bool is_one_to_one(const Access& access, std::span<const Term> indices) {
  std::set<Term> recovered;
  for (const AxisAccess& axis : access) {
    if (!axis.is_invertible) continue;
    for (const auto& summand : axis.summands) recovered.insert(summand.index);
  }
  return recovered == std::set(indices.begin(), indices.end());
}

const AxisAccess& AccessAnalysis::operator()(Term value) {
  for (std::vector<Term> stack{value}; !stack.empty();) {
    const Term term = stack.back();
    if (known_.contains(term)) {
      stack.pop_back();
      continue;
    }
    const Formula formula = formula_of_(term);
    OperandAccesses operands;
    for (const Term operand : formula.operands) {
      const auto found = known_.find(operand);
      found == known_.end() ? stack.push_back(operand) : operands.push_back(&found->second);
    }
    if (operands.size() == formula.operands.size())
      known_.emplace(term, classified(term, formula, operands));
  }
  return known_.at(value);
}

ReadAnalysis::ReadAnalysis() : analysis_(formula_in_ir) {}

Access ReadAnalysis::operator()(const Read& read) {
  Access access;
  for (const Expr& index : read.index) access.push_back(analysis_(term_of(index)));
  return access;
}

} // namespace weft::ir
