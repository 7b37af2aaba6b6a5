// Builders of array nodes.
#include <utility>

#include <weft/detail/host_array.hpp>

#include "dsl/src/ir/notation.hpp"
#include "dsl/src/ops/half_sums.hpp"

namespace weft::detail {
namespace {

int axis_count(const Space& space) { return static_cast<int>(space.extents.size()); }

ir::Signature array_signature(const Types& types, int rank) {
  return {{types.begin(), types.end()}, rank};
}

ir::Generate copy_of(const ArrayExpr& array) {
  Space space = space_over(extents_of(array));
  Exprs element = element_in(space, array);
  return {std::move(space), std::move(element)};
}

ArrayExpr make_generate(Origin origin, ir::Generate form) {
  ir::Signature signature = ir::signature_of(form.element, axis_count(form.space));
  return ir::make_array(std::move(signature), std::move(form), origin);
}

} // namespace

Combiner leafwise(Op op, const Types& types) {
  Combiner combiner{variables(types), variables(types), {}};
  for (std::size_t leaf = 0; leaf != types.size(); ++leaf) {
    const Op leaf_op = op == Op::Add && types[leaf] == Type::Bool ? Op::Or : op;
    combiner.result.push_back(apply(leaf_op, combiner.left[leaf], combiner.right[leaf]));
  }
  return combiner;
}

Combiner keep_left(const Types& types) {
  const Exprs left = variables(types);
  return {left, variables(types), left};
}

ArrayExpr input(const Types& types, StoragePtr storage) {
  return input({}, types, std::move(storage));
}

ArrayExpr input(Location location, const Types& types, StoragePtr storage) {
  const auto rank = static_cast<int>(storage->extents.size());
  return ir::make_array(array_signature(types, rank), ir::Input{std::move(storage)},
                        {"use", location});
}

ArrayExpr array_parameter(const Types& types, int rank) {
  return ir::make_array(array_signature(types, rank), ir::Parameter{}, {"parameter"});
}

ArrayExpr generate(Origin origin, Space space, Exprs element) {
  return make_generate(origin, {std::move(space), std::move(element)});
}

ArrayExpr compute(Origin origin, const ArrayExpr& array) {
  ir::Generate form = copy_of(array);
  form.must_store = true;
  return make_generate(origin, std::move(form));
}

ArrayExpr convert_leaves(Origin origin, const ArrayExpr& array, const Types& types) {
  return map_leaves(origin, array, [&](std::size_t leaf, const Expr& value) {
    return convert(types[leaf], value);
  });
}

ArrayExpr reshape(Origin origin, const Exprs& extents, const ArrayExpr& array) {
  const Exprs old_extents = extents_of(array);
  Space space = checked_space(origin, extents);
  const Expr sizes_match = product_of(space.extents) == product_of(old_extents);
  const auto checked = [&](const Expr& value) {
    return require(origin, sizes_match, value,
                   {ir::ErrorKind::Shape, "shapes {s} and {s} have different sizes"},
                   shape_details(extents, old_extents));
  };
  for (Expr& extent : space.extents) extent = checked(extent);
  // A rank-0 result has no extent to carry the check, so its one read does.
  Exprs element = extents.empty()
                      ? read(origin, array, unravel(checked(index_literal(0)), old_extents))
                      : read_inside(array, unravel(position_in(space), old_extents));
  return generate(origin, std::move(space), std::move(element));
}

ArrayExpr flatten(Origin origin, const ArrayExpr& array) {
  if (array->signature.rank == 1) return array;
  const Exprs extents = extents_of(array);
  Space space = space_over({product_of(extents)});
  Exprs element = read_inside(array, unravel(space.index.front(), extents));
  return generate(origin, std::move(space), std::move(element));
}

ArrayExpr transpose(Origin origin, const ArrayExpr& array, int axis, int other_axis) {
  const auto swapped = [&](Exprs exprs) {
    std::iter_swap(exprs.begin() + axis, exprs.begin() + other_axis);
    return exprs;
  };
  Space space = space_over(swapped(extents_of(array)));
  Exprs element = read_inside(array, swapped(space.index));
  return generate(origin, std::move(space), std::move(element));
}

ArrayExpr fold(Origin origin, const ArrayExpr& array, int axis, Combiner combine, Exprs seed) {
  const HalfSums sums(combine);
  auto [space, element, must_store] = copy_of(sums.widened(origin, array));
  if (seed.empty()) space.extents[axis] = reduced_length(origin, space.extents, axis);
  ir::Signature signature = ir::signature_of(element, axis_count(space) - 1);
  ir::Fold form{std::move(space), std::move(element), axis, sums.widened(std::move(combine)),
                sums.widened(std::move(seed))};
  return sums.narrowed(origin, ir::make_array(std::move(signature), std::move(form), origin));
}

ArrayExpr permute(Origin origin, const ArrayExpr& defaults, Space space, Exprs element, Expr keep,
                  Exprs target, Combiner combine) {
  const HalfSums sums(combine);
  const ArrayExpr bins = sums.widened(origin, defaults);
  ir::Permute form{copy_of(bins),   std::move(space),  sums.widened(std::move(element)),
                   std::move(keep), std::move(target), sums.widened(std::move(combine))};
  return sums.narrowed(origin, ir::make_array(bins->signature, std::move(form), origin));
}

} // namespace weft::detail
