#include "tests/random/scope.hpp"

#include <algorithm>

namespace weft::test::random {
namespace {

using detail::apply;
namespace derived = detail::derived;

} // namespace

Scope::Scope(Draft& draft, const Exprs& index, std::int64_t calls)
    : draft_(&draft), terms_(terms_of(index, Types(index.size(), Type::I64))), index_(index),
      calls_(calls) {}

void Scope::offer(const Terms& terms) { terms_.insert(terms_.end(), terms.begin(), terms.end()); }

void Scope::offer_element(const Space& space, const AnyAcc& array) {
  offer(terms_of(detail::element_in(space, array.expr), array.types));
}

Expr Scope::value(Type type, int depth) { return term(depth).as(type); }

Exprs Scope::values(const Types& types, int depth) {
  Exprs leaves;
  for (const Type type : types)
    leaves.push_back(value(type, draft_->dice.between(depth / 2, depth)));
  return leaves;
}

Exp<bool> Scope::condition(int depth) {
  Dice& dice = draft_->dice;
  if (depth > 0 && dice.one_in(4)) {
    const Exp<bool> left = condition(depth - 1);
    const Exp<bool> right = condition(depth - 1);
    return dice.one_in(2) ? left && right : left || !right;
  }
  const Term left = term(depth - 1);
  if (left.type == Type::Bool) return Exp<bool>(left.expr);
  const Expr right =
      dice.one_in(2) ? draft_->constant(left.type).expr : value(left.type, depth - 1);
  const Expr holds = apply(dice.pick({Op::Lt, Op::Lt, Op::Le, Op::Eq, Op::Ne}), left.expr, right);
  terms_.push_back({holds, Type::Bool});
  return Exp<bool>(holds);
}

Index Scope::below(const Index& limit, int depth) {
  Dice& dice = draft_->dice;
  const Index last = max(limit - 1, 0);
  // Affine indices take the back ends' fast paths.
  const bool is_affine = !index_.empty() && dice.one_in(2);
  const Index free = is_affine ? Index(dice.pick(index_)) : term(depth).index();
  const int offset = dice.between(-2, 2);
  switch (dice.below(4)) {
    case 0: return clamp(free + offset, 0, last);
    case 1: return last - clamp(free, 0, last);
    default: return floor_mod(free + offset, last + 1);
  }
}

Exprs Scope::index_into(const AnyAcc& array, int depth) {
  Exprs index;
  for (int axis = 0; axis != array.rank(); ++axis) {
    if (!draft_->risks(Hazard::Index)) {
      index.push_back(below(array.extent(axis), depth).expr());
    } else if (!index_.empty() && draft_->dice.one_in(2)) {
      const Index own(draft_->dice.pick(index_));
      index.push_back((own + draft_->dice.between(-1, 1)).expr());
    } else {
      index.push_back(below(array.extent(axis) + 1, depth).expr());
    }
  }
  return index;
}

Term Scope::term(int depth) {
  if (depth <= 0) return leaf();
  using Rule = Term (Scope::*)(int);
  Dice& dice = draft_->dice;
  Rule rule = nullptr;
  if (calls_ < most_calls && dice.one_in(6)) {
    rule = dice.pick<Rule>(
        {&Scope::counted_loop, &Scope::open_loop, &Scope::search, &Scope::nested_reduction});
  } else if (draft_->is_varied()) {
    rule = dice.pick<Rule>(
        {&Scope::smooth, &Scope::smooth, &Scope::smooth, &Scope::choice, &Scope::guarded});
  } else {
    rule = dice.pick<Rule>({&Scope::arithmetic, &Scope::arithmetic, &Scope::arithmetic,
                            &Scope::bitwise, &Scope::floating, &Scope::choice, &Scope::guarded,
                            &Scope::guarded, &Scope::casts, &Scope::part_of_element});
  }
  const Term made = (this->*rule)(depth - 1);
  terms_.push_back(made);
  return made;
}

Term Scope::leaf() {
  Dice& dice = draft_->dice;
  if (!terms_.empty() && !dice.one_in(5)) return dice.pick_recent(terms_);
  if (dice.one_in(8)) return draft_->argument(draft_->integer_type());
  if (draft_->arrays().empty() || !dice.one_in(3)) return draft_->constant(draft_->any_type());
  const AnyAcc array = draft_->operand(0, 3);
  if (array.rank() != 0) return term_of(array.extent(dice.below(array.rank())));
  return dice.pick(terms_of(detail::read(origin, array.expr, {}), array.types));
}

Term Scope::arithmetic(int depth) {
  using enum Op;
  Dice& dice = draft_->dice;
  const Term left = term(depth);
  const Type type =
      ir::is_integer(left.type) && !dice.one_in(4) ? left.type : draft_->integer_type();
  if (dice.one_in(8)) return {apply(dice.pick({Neg, Abs}), left.as(type)), type};
  const Expr right = value(type, dice.below(depth + 1));
  return {apply(dice.pick({Add, Add, Add, Sub, Sub, Mul, Min, Max, Xor}), left.as(type), right),
          type};
}

Term Scope::bitwise(int depth) {
  Dice& dice = draft_->dice;
  const Type type = draft_->integer_type();
  const Expr left = value(type, depth);
  if (dice.one_in(4)) {
    const auto count = dice.pick({derived::popcount, derived::countl_zero, derived::countr_zero});
    return {count(left), Type::I32};
  }
  const Expr right = value(type, 0);
  if (dice.one_in(2)) return {apply(dice.pick({Op::And, Op::Or}), left, right), type};
  return {dice.pick({derived::shift_left, derived::shift_right, derived::rotl})(left, right), type};
}

Term Scope::floating(int depth) {
  using enum Op;
  Dice& dice = draft_->dice;
  const Type type = dice.pick({Type::F32, Type::F64});
  const Expr left = value(type, depth);
  if (dice.one_in(3))
    return {apply(dice.pick({Neg, Abs, Floor, Ceil, Trunc, Round, Rint, Sqrt}), left), type};
  const Expr right = value(type, 0);
  if (dice.one_in(6)) return {apply(Fma, left, right, value(type, 0)), type};
  return {apply(dice.pick({Add, Sub, Mul, Div, Min, Max}), left, right), type};
}

/// Its values and its slopes stay moderate.
Term Scope::smooth(int depth) {
  Dice& dice = draft_->dice;
  const Exp<double> x(value(Type::F64, depth));
  const Exp<double> y(value(Type::F64, dice.below(depth + 1)));
  // Where `tanh` rounds to 1 differs between back ends, which a cast to an integer would show.
  return {dice.pick({x + y, x - y, x * y, x * y, x / (y * y + 1), max(x, y), abs(x), sin(x),
                     0.7 * tanh(x), sqrt(x * x + 1)})
              .expr(),
          Type::F64};
}

Term Scope::casts(int depth) { return through_casts(term(depth)); }

Term Scope::through_casts(Term term) {
  Dice& dice = draft_->dice;
  for (int count = dice.between(1, 3); count != 0; --count) {
    const Type type = dice.one_in(3) ? dice.pick({Type::F32, Type::F64}) : draft_->integer_type();
    term = {term.as(type), type};
  }
  return term;
}

Term Scope::choice(int depth) {
  const Term if_true = term(depth);
  const Expr if_false = value(if_true.type, depth);
  // Last, so that the condition may need its own arms.
  const Exp<bool> holds = condition(depth);
  return {apply(Op::Select, holds.expr(), if_true.expr, if_false), if_true.type};
}

Term Scope::guarded(int depth) {
  using Rule = Partial (Scope::*)(int);
  Dice& dice = draft_->dice;
  const Rule rule =
      dice.pick<Rule>({&Scope::read, &Scope::read, &Scope::read, &Scope::division, &Scope::division,
                       &Scope::division_by_argument, &Scope::division_by_argument,
                       calls_ < most_calls ? &Scope::countdown : &Scope::read});
  const auto [is_safe, partial] = (this->*rule)(depth);
  if (rule == &Scope::read && draft_->risks(Hazard::Index)) return partial;
  if (rule == &Scope::division && draft_->risks(Hazard::Division)) return partial;
  if (!dice.one_in(3)) return use_under(is_safe, partial, depth);

  const Term first = use_under(is_safe && condition(0), partial, depth);
  terms_.push_back(first); // So that one use may decide whether there is another.
  const Term second = use_under(condition(0) && is_safe, partial, depth);
  return mixed({first, second});
}

Term Scope::use_under(const Exp<bool>& guard, const Term& term, int depth) {
  Dice& dice = draft_->dice;
  Scope arm = inner({term}, 1);
  if (dice.one_in(6)) return {(guard && arm.condition(depth)).expr(), Type::Bool};
  const Term used = dice.one_in(2) ? term : arm.term(depth);
  const Expr otherwise = value(used.type, 0);
  if (dice.one_in(3)) return {apply(Op::Select, (!guard).expr(), otherwise, used.expr), used.type};
  return {apply(Op::Select, guard.expr(), used.expr, otherwise), used.type};
}

Scope::Partial Scope::division(int depth) {
  Dice& dice = draft_->dice;
  const Type type = draft_->integer_type();
  const Expr dividend = value(type, depth);
  const Expr divisor = value(type, dice.below(depth + 1));
  const Expr result = dice.one_in(4)
                          ? dice.pick({derived::floor_div, derived::floor_mod})(dividend, divisor)
                          : apply(dice.pick({Op::Div, Op::Rem}), dividend, divisor);
  return {Exp<bool>(derived::truth(divisor)), {result, type}};
}

/// By an argument, for which the host finds a reciprocal, and by what casts make of it.
Scope::Partial Scope::division_by_argument(int depth) {
  Dice& dice = draft_->dice;
  const Type type = dice.pick({Type::I32, Type::U32, Type::I64, Type::U64});
  const Expr dividend = apply(Op::Xor, value(type, depth), draft_->argument(type).expr);
  const Term argument = draft_->argument(type);
  // The host does casts between integers itself, so only one through a float reaches the kernel.
  const Type real = dice.pick({Type::F32, Type::F64});
  const Expr changed = through_casts({argument.as(real), real}).as(type);
  Terms results;
  for (const Expr& divisor : {argument.expr, changed})
    results.push_back({apply(dice.pick({Op::Div, Op::Rem}), dividend, divisor), type});
  return {Exp<bool>(derived::truth(argument.expr)) && Exp<bool>(derived::truth(changed)),
          mixed(results)};
}

Scope::Partial Scope::read(int depth) {
  Dice& dice = draft_->dice;
  const AnyAcc array = draft_->operand(1, 3);
  Exprs index = index_into(array, depth);
  if (dice.one_in(2)) index.back() = value(Type::I64, depth);
  Exp<bool> is_inside = true;
  for (int axis = 0; axis != array.rank(); ++axis)
    is_inside = is_inside && Index(index[axis]) >= 0 && Index(index[axis]) < array.extent(axis);
  return {is_inside, dice.pick(terms_of(detail::read(origin, array.expr, index), array.types))};
}

Scope Scope::inner(const Terms& variables, std::int64_t trips) const {
  Scope scope = *this;
  scope.offer(variables);
  scope.calls_ *= trips;
  return scope;
}

Term Scope::mixed(const Terms& terms) const {
  if (terms.size() == 1) return terms.front();
  if (draft_->is_varied()) {
    Exp<double> total = 0;
    for (const Term& term : terms) total = total * 0.5 + Exp<double>(term.as(Type::F64));
    return {total.expr(), Type::F64};
  }
  Index total = terms.front().index();
  for (std::size_t k = 1; k != terms.size(); ++k) total = total * 3 + terms[k].index();
  return term_of(total);
}

} // namespace weft::test::random
