// Random conditionals and loops over whole arrays, around any other operation.
#include <algorithm>
#include <array>

#include "tests/random/scope.hpp"

namespace weft::test::random {
namespace {

AnyAcc branch(Draft& draft) {
  const Exp<bool> holds = Scope(draft).condition();
  AnyAcc if_true = draft.enclose({});
  AnyAcc if_false = draft.dice.one_in(2) ? draft.operand(if_true.rank()) : draft.enclose({});
  if (if_true.rank() != if_false.rank()) {
    if_true = flattened(if_true);
    if_false = flattened(if_false);
  }
  // No leaf is dropped, so a failure in the chosen arm is one that the result needs.
  const Types types = std::ranges::max({if_true.types, if_false.types}, {}, &Types::size);
  Extents bounds = if_true.bounds;
  for (int axis = 0; axis != if_true.rank(); ++axis)
    bounds[axis] = std::max(bounds[axis], if_false.bounds[axis]);
  return {detail::branch(origin, holds.expr(), {converted(if_true, types).expr},
                         {converted(if_false, types).expr})[0],
          types, bounds};
}

/// An array of the state's type and within its bounds, made from `result`.
ArrayExpr fitted(const AnyAcc& result, const AnyAcc& state) {
  ArrayExpr next = converted(result, state.types).expr;
  if (result.rank() == state.rank()) {
    for (int axis = 0; axis != state.rank(); ++axis)
      next = detail::take(origin, next, axis, detail::to_extent(state.bounds[axis]));
    return next;
  }
  const Space space = detail::common_space({state.expr});
  const Index position(detail::position_in(space));
  const Exprs fresh = detail::read(origin, detail::flatten(origin, next), {position.expr()});
  return detail::generate(origin, space,
                          detail::select((position < result.size()).expr(), fresh,
                                         detail::element_in(space, state.expr)));
}

AnyAcc repeat(Draft& draft) {
  AnyAcc array = draft.operand(0, 2);
  const detail::ArrayExprs initial{array.expr, unit(Scope(draft).below(4)).expr()};
  const detail::ArrayExprs variables = detail::parameters_like(initial);
  const AnyAcc state{variables[0], array.types, array.bounds};
  const Index fuel = the(Acc<Scalar<std::int64_t>>(variables[1]));

  // The arrays of earlier trips cannot be made results, so none of them may fail.
  const AnyAcc stepped =
      draft.without_risks([&] { return draft.enclose({{variables[1], {Type::I64}, {}}, state}); });
  const Exp<bool> goes_on = draft.dice.one_in(2) ? fuel > 0 : fuel > 0 && state.size() > 1;
  array.expr = detail::repeat_arrays(origin, variables, initial, goes_on.expr(),
                                     {fitted(stepped, state), unit(fuel - 1).expr()})[0];
  return array;
}

} // namespace

std::span<const Operation> control_operations() {
  static constexpr auto table = std::to_array<Operation>({
      {"acond", 3, branch},
      {"awhile", 3, repeat},
  });
  return table;
}

} // namespace weft::test::random
