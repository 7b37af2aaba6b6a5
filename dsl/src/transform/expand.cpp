#include "dsl/src/transform/expand.hpp"

#include "dsl/src/ir/notation.hpp"
#include "dsl/src/ir/rewrite.hpp"
#include "dsl/src/ops/solvers.hpp"
#include "dsl/src/transform/outer_scans.hpp"

namespace weft::ir {
namespace {

/// Null unless the plan knows the order. A formula's result is stored, so it cannot be nested.
ArrayExpr formula_for(const Node& original, const Composite& copy, KnownNumbers& known) {
  const auto& [operation, arguments, body] = std::get<Composite>(original.form);
  const int axis = arguments.front()->signature.rank - 2;
  const auto order = known.extent(*body.front(), axis).value_or(0);
  const auto sides = body.front()->signature.rank == axis + 1
                         ? 1
                         : known.extent(*body.front(), axis + 1).value_or(0);
  if (original.is_nested || std::min(order, sides) < 1 ||
      !std::in_range<std::int8_t>(std::max(order, sides)))
    return {};
  const Exprs extents = detail::extents_of(copy.body.front());
  if (std::holds_alternative<Composite::Cholesky>(operation))
    return factor_by_formula(original.origin, copy.arguments[0], extents, static_cast<int>(order));
  return solve_by_formula(original.origin, copy.arguments[0], copy.arguments[1], extents,
                          static_cast<int>(order), static_cast<int>(sides));
}

ArrayExpr steps_for(Origin origin, const Composite& solver, detail::DeviceKind device) {
  const Exprs extents = detail::extents_of(solver.body.front());
  if (std::holds_alternative<Composite::Cholesky>(solver.operation))
    return factor_by_steps(origin, solver.arguments[0], extents, device);
  return solve_by_steps(origin, solver.arguments[0], solver.arguments[1], extents, device);
}

} // namespace

Program expand_composites(const Program& program, const PlanExtents& extents,
                          detail::DeviceKind device, OuterScans scans) {
  const auto is_part_of_composite = [&](const Node& node) {
    const auto* part = node.as<Part>();
    return part != nullptr && part->whole->as<Composite>() != nullptr;
  };
  std::optional<KnownNumbers> known;
  if (program.has_solver() && !extents.is_empty()) known.emplace(program, extents);
  const auto body_of = [&](const Node& original, const Handle& copy) {
    const auto& [whole, number] = std::get<Part>(copy->form);
    const auto& composite = std::get<Composite>(whole->form);
    if (!composite.is_solver()) return composite.body[number];
    const ArrayExpr formula =
        known ? formula_for(*original.as<Part>()->whole, composite, *known) : ArrayExpr();
    return formula.get() != nullptr ? formula : steps_for(whole->origin, composite, device);
  };
  Program expanded = rewrite(program, is_part_of_composite, body_of);
  expanded = expand_outer_scans(expanded, extents, scans);
  verify(expanded);
  return expanded;
}

} // namespace weft::ir
