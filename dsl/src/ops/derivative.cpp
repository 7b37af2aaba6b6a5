// Builders of the nodes that ask for derivatives. Those are worked out when a plan is made, so a
// program that is built again costs only the tracing of its function.
#include <charconv>
#include <cstdlib>
#include <string>
#include <utility>

#include <weft/detail/derivative.hpp>
#include <weft/error.hpp>

#include "dsl/src/ir/notation.hpp"
#include "dsl/src/ir/rewrite.hpp"

namespace weft::detail {
namespace {

std::int64_t tape_bytes() {
  constexpr std::int64_t mebibyte = 1 << 20;
  const char* setting = std::getenv("WEFT_TAPE_MIB");
  const std::string_view text = setting != nullptr && *setting != '\0' ? setting : "1024";
  std::uint32_t count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (error != std::errc() || end != text.data() + text.size())
    throw BackendError("WEFT_TAPE_MIB is \"" + std::string(text) + "\", not a number of mebibytes");
  return count * mebibyte;
}

/// None if they depend on array work that depends on the parameters.
Exprs extents_for(const ArrayExprs& arguments, const ArrayExprs& parameters,
                  const ArrayExpr& result) {
  const Exprs own = extents_of(result);
  bool has_work = false;
  ir::Rewriter rewriter({}, [&](const ir::Node& /*original*/, Handle copy) {
    has_work |= copy->is_array();
    return copy;
  });
  rewriter.replace(parameters, arguments);
  const Exprs extents = rewriter(own);
  return has_work ? Exprs() : extents;
}

} // namespace

ArrayExprs differentiate(Origin origin, DerivativeMode mode, ArrayExprs parameters,
                         ArrayExprs arguments, const ArrayExprs& results, ArrayExprs seeds) {
  std::vector<ir::Derivative::Result> own;
  for (const ArrayExpr& result : results)
    own.push_back({result, extents_for(arguments, parameters, result)});
  return ir::make_parts(ir::Derivative{mode, std::move(parameters), std::move(arguments),
                                       std::move(own), std::move(seeds), host_extent(tape_bytes())},
                        origin);
}

ArrayExpr unit_seed(Origin origin, Type type) { return generate(origin, {}, {number(type, 1)}); }

ArrayExpr with_flag(Origin origin, const ArrayExpr& derivative, const ArrayExpr& array,
                    std::size_t flag, std::size_t count) {
  const Space space = common_space({derivative, array});
  Exprs element = element_in(space, derivative);
  element[flag] = element_in(space, array)[flag];
  for (std::size_t leaf = flag + 1; leaf <= flag + count; ++leaf)
    element[leaf] = pick(element[flag], element[leaf], literal(element[leaf]->type(), 0));
  return generate(origin, space, element);
}

Exprs stop_gradient(Exprs leaves) {
  for (Expr& leaf : leaves)
    if (ir::is_float(leaf->type())) leaf = sloped_as(literal(leaf->type(), 0), leaf);
  return leaves;
}

ArrayExpr stop_gradient(Origin origin, const ArrayExpr& array) {
  const Space space = space_over(extents_of(array));
  return generate(origin, space, stop_gradient(element_in(space, array)));
}

ArrayExprs copies_of(Origin origin, const ArrayExprs& arrays) {
  ArrayExprs copies;
  for (const ArrayExpr& array : arrays)
    copies.push_back(convert_leaves(origin, array, types_of(array)));
  return copies;
}

ArrayExprs with_custom_rule(Origin origin, ArrayExprs arguments, ArrayExprs copies, ArrayExprs body,
                            ArrayExprs given, const ArrayExprs& pulled) {
  ArrayExprs checked;
  for (const ArrayExpr& adjoint : pulled) {
    const Exprs own = extents_of(adjoint);
    const Exprs wanted = extents_of(arguments[checked.size()]);
    Space space = space_over(wanted);
    for (std::size_t axis = 0; axis != own.size(); ++axis) {
      space.extents[axis] =
          require(origin, wanted[axis] == own[axis], wanted[axis],
                  {ir::ErrorKind::Shape, "the rule gives shape {s} for an argument of shape {s}"},
                  shape_details(own, wanted));
    }
    checked.push_back(generate(origin, space, element_in(space, adjoint)));
  }
  return ir::make_parts(ir::CustomRule{std::move(arguments), std::move(copies), std::move(body),
                                       std::move(given), std::move(checked)},
                        origin);
}

} // namespace weft::detail
