// A transform along the first of several axes goes between two transposes. A long vector's takes
// four steps: as a matrix, it is transformed down its columns, multiplied by roots of unity,
// transformed along its rows, and read down its columns.
#include "ranks/stages/fourier.hpp"

#include <numbers>

#include "dsl/src/ir/notation.hpp"
#include "dsl/src/ir/rewrite.hpp"

namespace weft::ranks {

using namespace detail;

namespace {

ArrayExpr along_second_axis(Origin origin, const ArrayExpr& array) {
  const Space space = space_over(extents_of(array));
  return ir::make_array(array->signature, ir::Fourier{space, element_in(space, array), 1}, origin);
}

ArrayExpr along_first_axis(Origin origin, const ArrayExpr& array) {
  return transpose(origin, along_second_axis(origin, transpose(origin, array, 0, 1)), 0, 1);
}

ArrayExpr in_four_steps(Origin origin, const ArrayExpr& vector, const Expr& rows) {
  const Expr length = size_of(vector);
  const Space space = space_over({rows, divided(Op::Div, length, rows)});
  // Stored, so that its columns are boxes.
  const ArrayExpr matrix =
      compute(origin, generate(origin, space, read_inside(vector, {position_in(space)})));
  const Space each = space_over(space.extents);
  const Exprs x = element_in(each, along_first_axis(origin, matrix));
  const Expr angle =
      real(Type::F64, -2 * std::numbers::pi) *
      (convert(Type::F64, each.index[0] * each.index[1]) / convert(Type::F64, length));
  const Expr cosine = convert(x[0]->type(), apply(Op::Cos, angle));
  const Expr sine = convert(x[0]->type(), apply(Op::Sin, angle));
  const ArrayExpr turned =
      generate(origin, each, {x[0] * cosine - x[1] * sine, x[0] * sine + x[1] * cosine});
  return flatten(origin, transpose(origin, along_second_axis(origin, turned), 0, 1));
}

} // namespace

ir::Program transform_along_rows(const ir::Program& program) {
  const auto is_along_first = [](const ir::Node& node) {
    return node.as<ir::Fourier>() != nullptr && node.as<ir::Fourier>()->axis == 0;
  };
  return ir::rewrite(program, is_along_first, [](const ir::Node& node, const Handle& copy) {
    const auto& [space, element, axis] = *copy->as<ir::Fourier>();
    const ArrayExpr terms = ir::rebound(generate(node.origin, space, element));
    if (space.index.size() > 1) return along_first_axis(node.origin, terms);
    constexpr int fewest_rows = 64;
    const Expr& length = space.extents.front();
    const Expr root = index_literal(1)
                      << ((index_literal(63) - apply(Op::LeadingZeros, length | 1)) >> 1);
    const Expr rows = greatest(least(length & -length, root), 1);
    return branch(node.origin, rows >= fewest_rows, {in_four_steps(node.origin, terms, rows)},
                  {ArrayExpr(copy.get())})
        .front();
  });
}

} // namespace weft::ranks
