// Puts a rank's own elements in the order of their first leaf, so that each other rank can be sent
// one stretch of them.
#pragma once

#include "ranks/stages/stage.hpp"

namespace weft::ranks {

class Sorter {
public:
  Sorter(const Blueprint& blueprint, ir::Origin origin, const Types& types);

  /// Keys as unsigned integers of the same order.
  using Ordinals = std::vector<std::int64_t>;

  Held sorted(Context& context, Held own);
  Ordinals ordinals_at(Context& context, const Held& sorted,
                       const std::vector<std::int64_t>& positions);
  /// For each of `ordinals`, how many keys are less.
  std::vector<std::int64_t> places_of(Context& context, const Held& sorted,
                                      const Ordinals& ordinals);

private:
  std::vector<std::int64_t> look_up(Context& context, Job& job, const Held& sorted,
                                    const std::vector<std::int64_t>& questions);

  ArrayExpr elements_;
  ArrayExpr questions_ = detail::array_parameter({Type::I64}, 1);
  Job sort_;
  Job sample_;
  Job search_;
};

/// Combines pairs of a row-major position and an element into an array that is cut, wherever the
/// pairs are. A negative position is left out.
class Scatterer {
public:
  /// `model` has the combining function and its flags.
  Scatterer(const Blueprint& blueprint, ir::Origin origin, const ir::Permute& model);

  Held scatter(Context& context, Held bins, Held pairs, Operands operands);

private:
  ArrayExpr bins_;
  ArrayExpr pairs_;
  Expr start_ = detail::scalar_parameter(Type::I64);
  Sorter sorter_;
  Job combine_;
};

} // namespace weft::ranks
