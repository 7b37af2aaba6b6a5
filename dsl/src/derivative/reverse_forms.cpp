// How each form that has no order passes its adjoint to its operands. Its folds are sums, and its
// permutes add or have unique targets, as the function has been normalised.
#include <algorithm>

#include "dsl/src/derivative/adjoints.hpp"
#include "dsl/src/derivative/normalise.hpp"
#include "dsl/src/derivative/solvers.hpp"
#include "dsl/src/ir/copied_array.hpp"
#include "dsl/src/ops/order.hpp"
#include "dsl/src/ops/sweep.hpp"

namespace weft::ir {

using namespace detail;

Guards::Kind Adjoints::kind_for(const Node& array) const {
  return setting_.is_lazy(array) ? Guards::Kind::Scalar : Guards::Kind::Region;
}

/// A plain copy passes its adjoint on as it is, so that updates can go on in place.
void Adjoints::visit(const Node& node, const Generate& form, const Parts& adjoints,
                     const Site& site) {
  const ArrayExpr source(copied_array(form));
  if (source.get() != nullptr && !times_read_.contains(&node) &&
      !depends_on_any(*source, form.space.index) &&
      setting_.are_equal(extents_of(source), form.space.extents)) {
    give(source, adjoints.front(), site);
  } else {
    give(form.element, values_at(adjoints.front(), form.space.index),
         where_read(node, form.space.index, enter(form.space, site)));
  }
}

void Adjoints::visit(const Node& node, const Fold& form, const Parts& adjoints, const Site& site) {
  const Exprs row = without_axis(form.space.index, form.axis);
  give(form.element, values_at(adjoints.front(), row),
       where_read(node, row, enter(form.space, site)));
  const Space rows = space_over(extents_of(ArrayExpr(&node)));
  give(form.seed, values_at(adjoints.front(), rows.index),
       where_read(node, rows.index, enter(rows, site)));
}

void Adjoints::visit(const Node& node, const FoldSegments& form, const Parts& adjoints,
                     const Site& site) {
  const Origin origin = setting_.origin_for(node);
  const Expr segment = element_in(form.space, segment_numbers(origin, form)).front();
  Site inner = enter(form.space, site);
  inner.guard = guards_.under(inner.guard, segment >= 0, true);
  give(form.element,
       checked_values_at(origin, adjoints.front(), unravel(segment, form.segments.extents)), inner);
  const Space each = space_over(form.segments.extents);
  give(form.seed, values_at(adjoints.front(), each.index), enter(each, site));
}

void Adjoints::visit(const Node& node, const Permute& form, const Parts& adjoints,
                     const Site& site) {
  const Origin origin = setting_.origin_for(node);
  const auto& [left, right, result] = form.combine;
  const ArrayExpr defaults = rebound(generate(origin, form.defaults.space, form.defaults.element));
  const Exprs parameters = joined(left, right);
  const Exprs operands = joined(form.element, read(origin, defaults, form.target));
  const Exprs given = checked_values_at(origin, adjoints.front(), form.target);

  Site inner = enter(form.space, site);
  inner.guard = guards_.under(inner.guard, form.keep, true);
  const Exprs combined = activity_.substituted(result, parameters, operands);
  give(combined, given, inner);

  Leaves rest = adjoints.front();
  const Exprs kept = pull(result, given, right);
  const Mask mask = either(present_in(rest), present_in(kept));
  if (nodes_of(picked(kept, mask)) != nodes_of(picked(given, mask))) {
    const Types types = slope_types(node.signature, mask);
    const ArrayExpr start = packed(origin, picked(rest, mask), types, form.defaults.space.extents);
    const Space bins = space_over(extents_of(start));
    const Permute update{
        {bins, element_in(bins, start)},
        form.space,
        filled(only_if(form.keep, moved(picked(kept, mask), parameters, operands)), types),
        form.keep,
        form.target,
        keep_left(types),
        true};
    rest = spread_out(rebound(make_array(start->signature, update, origin)), mask);
  }
  visit(node, form.defaults, {rest}, site);
}

void Adjoints::visit(const Node& node, const Sort& form, const Parts& adjoints, const Site& site) {
  const Origin origin = setting_.origin_for(node);
  const ArrayExpr sorted = rebound(
      sorted_rows(node.origin, form.space, joined(form.element, {form.space.index.back()})));
  const Space space = space_over(form.space.extents);
  Exprs element = element_in(space, sorted);
  const Exprs source = with_axis(space.index, node.signature.rank - 1, element.back());
  element.pop_back();
  if (site.context.empty()) redirections_[&node] = rebound(generate(node.origin, space, element));

  const Leaves unsorted =
      leaves_from(values_at(adjoints.front(), space.index), [&](const Exprs& values) {
        const Types types = types_of(values);
        return make_array(signature_of(values, node.signature.rank),
                          Permute{{space_over(space.extents), zeros(types)},
                                  space,
                                  values,
                                  literal(Type::Bool, 1),
                                  source,
                                  keep_left(types),
                                  true},
                          origin);
      });
  give(form.element, values_at(unsorted, form.space.index), enter(form.space, site));
}

/// The conjugate transform is the transform itself, with the parts exchanged before and after.
void Adjoints::visit(const Node& node, const Fourier& form, const Parts& adjoints,
                     const Site& site) {
  const Space space = space_over(form.space.extents);
  const Exprs given = filled(values_at(adjoints.front(), space.index), types_of(form.element));
  const Exprs parts = element_in(
      form.space, make_array(node.signature, Fourier{space, {given[1], given[0]}, form.axis},
                             setting_.origin_for(node)));
  give(form.element, {parts[1], parts[0]}, enter(form.space, site));
}

void Adjoints::visit(const Node& node, const Compact& form, const Parts& adjoints,
                     const Site& site) {
  const Origin origin = setting_.origin_for(node);
  const ArrayExpr counts = running(
      origin, Op::Add, rebound(generate(origin, form.space, {convert(Type::I64, form.keep)})));
  Site inner = enter(form.space, site);
  inner.guard = guards_.under(inner.guard, form.keep, true);
  give(form.element,
       checked_values_at(origin, adjoints.front(), {element_in(form.space, counts).front() - 1}),
       inner);
}

void Adjoints::visit(const Node& node, const Branch& form, const Parts& adjoints,
                     const Site& site) {
  for (const bool arm : {true, false}) {
    const Site inner = site.under(guards_.under(site.guard, form.condition, arm, kind_for(node)));
    for (std::size_t k = 0; k != adjoints.size(); ++k)
      give((arm ? form.if_true : form.if_false)[k], adjoints[k], inner);
  }
}

void Adjoints::visit(const Node& node, const Composite& form, const Parts& adjoints,
                     const Site& site) {
  const Parts pulled = solver_adjoints(setting_.origin_for(node), node, adjoints.front());
  for (std::size_t k = 0; k != pulled.size(); ++k) give(form.arguments[k], pulled[k], site);
}

/// The body is active only in what it captures.
void Adjoints::visit(const Node& node, const CustomRule& form, const Parts& adjoints,
                     const Site& site) {
  ArrayExprs results;
  ArrayExprs given;
  for (const ArrayExpr& result : form.body) {
    Leaves adjoint = results.size() < adjoints.size() ? adjoints[results.size()] : Leaves();
    adjoint.resize(result->signature.leaves.size());
    give(result, adjoint, site);
    given.push_back(packed(node.origin, adjoint, types_of(result), extents_of(result)));
    results.push_back(make_array(
        result->signature, Part{ArrayExpr(&node), static_cast<int>(results.size())}, node.origin));
  }
  Rewriter rule;
  rule.replace<ArrayExpr>(form.given, joined(results, given));
  for (std::size_t k = 0; k != form.arguments.size(); ++k)
    give(form.arguments[k], as_derivative(node.origin, rule(form.pulled[k])), site);
}

} // namespace weft::ir
