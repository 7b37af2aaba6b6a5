// Random loops and reductions in scalar code.
#include "tests/random/operators.hpp"
#include "tests/random/scope.hpp"

namespace weft::test::random {
namespace {

using detail::apply;

constexpr int most_trips = 6;

} // namespace

/// It counts down to 0 in twos, so from an odd start it never ends.
Scope::Partial Scope::countdown(int depth) {
  const Index start = below(2 * most_trips, depth);
  const Exprs state = detail::variables({Type::I64, Type::I64});
  const Index left(state[0]);
  const Exprs last =
      detail::repeat_while(state, {start.expr(), value(Type::I64, 0)}, (left != 0).expr(),
                           {(left - 2).expr(), (Index(state[1]) * 3 + left).expr()});
  return {start % 2 == 0, {last[1], Type::I64}};
}

Term Scope::counted_loop(int depth) {
  const Types types = draft_->any_types();
  const Exprs initial = values(types, 0);
  const Index first = draft_->dice.between(-1, 2);
  const Index limit = draft_->dice.one_in(3) ? Index(most_trips - 2) : below(most_trips, depth);
  const Expr counter = detail::variables({Type::I64}).front();
  const Exprs state = detail::variables(types);
  Scope body = inner(terms_of(state, types), most_trips);
  body.offer({{counter, Type::I64}});
  Exprs next = body.values(types, depth + 1);
  if (draft_->is_varied() && draft_->dice.one_in(2)) {
    const Exprs terms = inner({{counter, Type::I64}}, most_trips).values(types, depth + 1);
    for (std::size_t k = 0; k != next.size(); ++k) next[k] = apply(Op::Add, state[k], terms[k]);
  }
  return mixed(terms_of(
      detail::repeat_for(counter, first.expr(), limit.expr(), state, initial, next), types));
}

/// Its first state is fuel, so that it ends whatever its test says.
Term Scope::open_loop(int depth) {
  const Types types{Type::I64, draft_->any_type()};
  const Exprs initial{below(most_trips, 0).expr(), value(types[1], depth)};
  const Exprs state = detail::variables(types);
  const Index fuel(state[0]);
  Scope body = inner(terms_of(state, types), most_trips);
  const Exp<bool> goes_on = draft_->dice.one_in(2) ? fuel > 0 : fuel > 0 && body.condition(depth);
  const Exprs next{(fuel - 1).expr(), body.value(types[1], depth + 1)};
  return mixed(terms_of(detail::repeat_while(state, initial, goes_on.expr(), next), types));
}

/// Counts up until a reduction over that many elements passes a test. The step may hold a loop that
/// no trip changes, which then runs only if the first test passes.
Term Scope::search(int depth) {
  Dice& dice = draft_->dice;
  const Index start = dice.one_in(2) ? Index(dice.below(2)) : below(2, 0);
  const Index stride = dice.one_in(4) ? Index(1) : 1 + (counted_loop(0).index() & 1);
  const Exprs state = detail::variables({Type::I64});
  const Index count(state[0]);
  Scope test = inner({term_of(count)}, most_trips);
  const Index total = test.reduction(count, count, most_trips, true, depth).index();
  const Exp<bool> goes_on =
      dice.one_in(2) ? total < draft_->constant(Type::I64).index() : (total ^ total >> 31) % 4 != 1;
  return {detail::repeat_while(state, {start.expr()}, (count < most_trips && goes_on).expr(),
                               {(count + stride).expr()})[0],
          Type::I64};
}

Term Scope::nested_reduction(int depth) {
  // With no parameter to depend on it would be array work, which scalar guards do not guard.
  if (index_.empty()) return counted_loop(depth);
  Dice& dice = draft_->dice;
  const Index parameter(dice.pick(index_));
  const int bound = calls_ < 500 ? dice.pick({3, 9, 40, calls_ < 40 ? 600 : 40}) : most_trips;
  const bool has_seed = !dice.one_in(3);
  const Index extent = dice.one_in(2) ? Index(bound) : below(bound, 0) + (has_seed ? 0 : 1);
  return reduction(parameter, extent, bound, has_seed, depth);
}

Term Scope::reduction(const Index& parameter, const Index& extent, int bound, bool has_seed,
                      int depth) {
  Dice& dice = draft_->dice;
  const Space space = detail::checked_space(origin, {extent.expr()});
  const Index position(space.index[0]);
  Scope body = inner({term_of(position)}, bound);
  body.index_.push_back(position.expr());
  // Every back end brackets a nested sum of floats alike, unless it is long enough to get threads.
  const bool adds_floats = draft_->is_varied() || (dice.one_in(5) && bound <= 512);
  const Types types =
      adds_floats
          ? Types{draft_->real_type(), draft_->integer_type()}
          : types_to_combine(*draft_, {dice.one_in(2) ? Type::I64 : draft_->integer_type()});
  Exprs element = body.values(types, dice.below(depth + 2));
  const Index scale = draft_->is_varied() ? 1 : dice.pick({1, 1, 1 << 29, 1'000'000'007});
  element[0] = apply(Op::Add, element[0], term_of(parameter + position * scale).as(types[0]));

  const Exprs seed = has_seed ? values(types, 0) : Exprs{};
  const ArrayExpr folded =
      detail::fold(origin, detail::generate(origin, space, element), 0,
                   adds_floats && (!draft_->is_varied() || dice.one_in(2))
                       ? detail::leafwise(Op::Add, types)
                       : combiner_of(associative_operator(*draft_, types), types),
                   seed);
  return mixed(terms_of(detail::read(origin, folded, {}), types));
}

} // namespace weft::test::random
