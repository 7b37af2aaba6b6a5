#include "tests/random/operators.hpp"

#include <algorithm>
#include <functional>
#include <vector>

namespace weft::test::random {
namespace {

using detail::apply;
using LeafOperator = std::function<Expr(const Expr&, const Expr&)>;

LeafOperator primitive(Op op) {
  return [=](const Expr& a, const Expr& b) { return apply(op, a, b); };
}

LeafOperator commutative_leaf(Draft& draft, Type type) {
  using enum Op;
  if (type == Type::F64 && draft.is_varied() && !draft.dice.one_in(3))
    return primitive(draft.dice.pick({Add, Add, Hypot}));
  if (ir::is_float(type)) return primitive(draft.dice.pick({Min, Max}));
  if (type == Type::Bool) return primitive(draft.dice.pick({And, Or, Xor}));
  if (!draft.dice.one_in(5))
    return primitive(draft.dice.pick({Add, Add, Add, Mul, Min, Max, And, Or, Xor}));
  // No back end knows this one's neutral element.
  return [bias = draft.constant(type).expr](const Expr& a, const Expr& b) {
    return apply(Add, apply(Add, a, bias), b);
  };
}

Expr last_nonzero(const Expr& a, const Expr& b) {
  return apply(Op::Select, detail::derived::truth(b), b, a);
}

Operator leaf_by_leaf(const std::vector<LeafOperator>& operators) {
  return [=](const Exprs& left, const Exprs& right) {
    Exprs result;
    for (std::size_t leaf = 0; leaf != operators.size(); ++leaf)
      result.push_back(operators[leaf](left[leaf], right[leaf]));
    return result;
  };
}

bool is_integer_pair(const Types& types) {
  return types.size() == 2 && std::ranges::all_of(types, ir::is_integer);
}

Exprs lexicographic_max(const Exprs& left, const Exprs& right) {
  const Expr is_less = apply(Op::Select, apply(Op::Eq, left[0], right[0]),
                             apply(Op::Lt, left[1], right[1]), apply(Op::Lt, left[0], right[0]));
  return detail::select(is_less, right, left);
}

/// Composes maps x -> (2a + 1) x + b. An odd factor never wraps to 0, which would hide all before
/// it.
Exprs compose_affine(const Exprs& left, const Exprs& right) {
  const auto scale = [&](const Expr& x) {
    const Expr product = apply(Op::Mul, x, right[0]);
    return apply(Op::Add, apply(Op::Add, product, product), x);
  };
  return {apply(Op::Add, scale(left[0]), right[0]), apply(Op::Add, scale(left[1]), right[1])};
}

/// Composes maps x -> exp(-|a|) x + b.
Exprs compose_decays(const Exprs& left, const Exprs& right) {
  const auto real = [](const Expr& leaf) { return Exp<double>(leaf); };
  return {(abs(real(left[0])) + abs(real(right[0]))).expr(),
          (real(left[1]) * exp(-abs(real(right[0]))) + real(right[1])).expr()};
}

} // namespace

Operator commutative_operator(Draft& draft, const Types& types) {
  if (is_integer_pair(types) && draft.dice.one_in(2)) return lexicographic_max;
  std::vector<LeafOperator> operators;
  for (const Type type : types) operators.push_back(commutative_leaf(draft, type));
  return leaf_by_leaf(operators);
}

Operator associative_operator(Draft& draft, const Types& types) {
  if (draft.is_varied() && types == Types(2, Type::F64) && draft.dice.one_in(2))
    return compose_decays;
  if (is_integer_pair(types) && types[0] == types[1] && !draft.dice.one_in(4))
    return compose_affine;
  if (!draft.dice.one_in(4)) return commutative_operator(draft, types);
  std::vector<LeafOperator> operators;
  for (const Type type : types)
    operators.push_back(ir::is_integer(type) ? last_nonzero : commutative_leaf(draft, type));
  return leaf_by_leaf(operators);
}

Types types_to_combine(Draft& draft, const Types& given) {
  return draft.dice.one_in(3) ? Types(2, draft.is_varied() ? Type::F64 : draft.integer_type())
                              : given;
}

detail::Combiner combiner_of(const Operator& combine, const Types& types) {
  detail::Combiner combiner{detail::variables(types), detail::variables(types), {}};
  combiner.result = combine(combiner.left, combiner.right);
  return combiner;
}

} // namespace weft::test::random
