// Builders of the nodes that choose and repeat whole arrays.
#include <utility>

#include <weft/detail/algorithms.hpp>

#include "dsl/src/ops/counted.hpp"

namespace weft::detail {

ArrayExprs branch(Origin origin, Expr condition, ArrayExprs if_true, ArrayExprs if_false) {
  return ir::make_parts(ir::Branch{std::move(condition), std::move(if_true), std::move(if_false)},
                        origin);
}

ArrayExprs parameters_like(const ArrayExprs& arrays) {
  ArrayExprs parameters;
  for (const ArrayExpr& array : arrays)
    parameters.push_back(ir::make_array(array->signature, ir::Parameter{}, {"parameter"}));
  return parameters;
}

ArrayExprs repeat_arrays(Origin origin, ArrayExprs state, ArrayExprs initial, Expr test,
                         ArrayExprs next) {
  return ir::make_parts(
      ir::Repeat{std::move(state), std::move(initial), std::move(test), std::move(next)}, origin);
}

ArrayExprs counted(Origin origin, const Expr& count, const ArrayExprs& initial, const Trip& step) {
  const ArrayExpr start = generate(origin, {}, {index_literal(0)});
  const ArrayExprs state = parameters_like(initial);
  const ArrayExprs counter = parameters_like({start});
  const Expr trip = read_inside(counter.front(), {}).front();
  ArrayExprs last =
      repeat_arrays(origin, joined(state, counter), joined(initial, {start}), trip < count,
                    joined(step(trip, state), {generate(origin, {}, {trip + 1})}));
  last.pop_back();
  return last;
}

} // namespace weft::detail
