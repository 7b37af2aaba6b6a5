// The variance takes two passes: one for the mean, and one for the deviations from it. Their sum
// corrects for the rounding of the mean, so nothing cancels however far the values are from zero.
#include <weft/detail/sum.hpp>

#include "dsl/src/ir/notation.hpp"

namespace weft::detail {
namespace {

Type result_type(const ArrayExpr& array) {
  return ir::is_float(array->type()) ? array->type() : Type::F64;
}

Type working_type(const ArrayExpr& array) {
  return array->type() == Type::F16 ? Type::F32 : result_type(array);
}

/// Of each leaf.
ArrayExpr average(Origin origin, const ArrayExpr& floats, int axis) {
  const Expr count = convert(floats->type(), extents_of(floats)[axis]);
  return map_leaves(origin, sum(origin, floats, axis, types_of(floats)),
                    [&](std::size_t /*leaf*/, const Expr& total) { return total / count; });
}

/// A `double` cannot hold a large 64-bit integer, but can hold its distance from a row's first.
ArrayExpr shifted(Origin origin, const ArrayExpr& integers, int axis) {
  const Space space = space_over(extents_of(integers));
  const Expr x = element_in(space, integers).front();
  const Expr first = read(origin, integers, with_axis(space.index, axis, index_literal(0))).front();
  const Expr distance =
      convert(Type::F64, convert(Type::U64, greatest(x, first) - least(x, first)));
  return generate(origin, space, {pick(x < first, -distance, distance)});
}

} // namespace

ArrayExpr mean(Origin origin, const ArrayExpr& array, int axis) {
  const ArrayExpr floats = convert_leaves(origin, array, {working_type(array)});
  return convert_leaves(origin, average(origin, floats, axis), {result_type(array)});
}

ArrayExpr variance(Origin origin, const ArrayExpr& array, int axis) {
  const bool is_long = array->type() == Type::I64 || array->type() == Type::U64;
  const ArrayExpr floats =
      is_long ? shifted(origin, array, axis) : convert_leaves(origin, array, {working_type(array)});
  const ArrayExpr means = average(origin, floats, axis);
  const Space space = space_over(extents_of(array));
  const Expr deviation = element_in(space, floats).front() -
                         read_inside(means, without_axis(space.index, axis)).front();
  const ArrayExpr moments =
      average(origin, generate(origin, space, {deviation, deviation * deviation}), axis);
  const Space rows = space_over(extents_of(moments));
  const Exprs moment = element_in(rows, moments);
  const Expr spread =
      pick(derived::isfinite(moment[1]), greatest(moment[1] - moment[0] * moment[0], 0), moment[1]);
  return generate(origin, rows, {convert(result_type(array), sloped_as(moment[1], spread))});
}

} // namespace weft::detail
