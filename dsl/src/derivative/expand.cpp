// Derivatives are worked out from the inside out, so an outer one sees only ordinary operations.
// Each is taken in its own parameters, which are then replaced by its arguments: so it ignores an
// argument that its function also captures.
//
// A Jacobian is a `vmap` over unit seeds, of whichever mode needs fewer.
#include "dsl/src/derivative/expand.hpp"

#include <algorithm>
#include <utility>

#include <weft/detail/nesting.hpp>

#include "dsl/src/derivative/adjoints.hpp"
#include "dsl/src/derivative/domain.hpp"
#include "dsl/src/derivative/forward.hpp"
#include "dsl/src/derivative/normalise.hpp"

namespace weft::ir {

using namespace detail;

namespace {

/// Zero, or a `ShapeError` unless each seed has the shape of its array. Null if all are scalars.
Expr seeds_fit(Origin origin, const ArrayExprs& seeds, const ArrayExprs& arrays,
               const char* format) {
  Expr fits;
  for (std::size_t k = 0; k != seeds.size(); ++k) {
    const Exprs own = extents_of(seeds[k]);
    const Exprs wanted = extents_of(arrays[k]);
    for (std::size_t axis = 0; axis != own.size(); ++axis)
      fits = require(origin, own[axis] == wanted[axis], is_zero(fits) ? index_literal(0) : fits,
                     {ErrorKind::Shape, format}, shape_details(own, wanted));
  }
  return fits;
}

/// An array that has the check on its extents or, if it has none, on its element.
ArrayExpr checked_map(Origin origin, const Expr& fits, Exprs extents,
                      const std::function<Exprs(const Exprs&)>& element_at) {
  const auto check = [&](Exprs values) {
    for (Expr& value : values)
      value = is_zero(fits) ? value : require(origin, fits == 0, value, {}, {});
    return values;
  };
  const Space space = space_over(check(std::move(extents)));
  const Exprs element = element_at(space.index);
  return generate(origin, space, space.index.empty() ? check(element) : element);
}

class Expander {
public:
  Expander(const Node& node, KnownNumbers& known, const FixedValue& value_of)
      : node_(node), form_(std::get<Derivative>(node.form)), known_(known), value_of_(value_of) {
    for (const Derivative::Result& result : form_.results) results_.push_back(result.value);
  }

  ArrayExprs parts() {
    switch (form_.mode) {
      case Derivative::Mode::Forward: return forward(form_.seeds);
      case Derivative::Mode::Reverse: return reverse(form_.seeds);
      case Derivative::Mode::Jacobian: break;
    }
    const ArrayExpr y = for_arguments(results_, {}).front();
    return {y, jacobian(form_.arguments.front(), y)};
  }

private:
  [[nodiscard]] ArrayExprs for_arguments(const ArrayExprs& arrays,
                                         const Redirections& redirections) const {
    Rewriter rewriter;
    rewriter.follow(redirections);
    rewriter.replace<ArrayExpr>(form_.parameters, form_.arguments);
    return rewriter(arrays);
  }

  /// With the type and the shape of `model`.
  [[nodiscard]] ArrayExpr shaped_like(const ArrayExpr& model, const Leaves& leaves,
                                      const Expr& fits) const {
    if (is_zero(fits)) return packed(node_.origin, leaves, types_of(model), extents_of(model));
    return checked_map(node_.origin, fits, extents_of(model), [&](const Exprs& index) {
      return filled(values_at(leaves, index), types_of(model));
    });
  }

  ArrayExprs forward(const ArrayExprs& seeds) {
    Setting setting(node_, Direction::Forward, known_, value_of_);
    const ArrayExprs results = normalise(setting, form_.parameters, results_);
    const Activity activity(form_.parameters, results, Direction::Forward);
    const Expr fits =
        seeds_fit(node_.origin, seeds, form_.arguments, "dx has shape {s}, but x has {s}");
    Tangents tangents(setting, activity);
    for (std::size_t k = 0; k != seeds.size(); ++k) {
      const ArrayExpr checked =
          checked_map(node_.origin, fits, extents_of(form_.arguments[k]),
                      [&](const Exprs& index) { return read_inside(seeds[k], index); });
      tangents.set(form_.parameters[k], as_derivative(node_.origin, checked));
    }
    tangents.derive(activity.nodes());
    ArrayExprs all = results;
    for (const ArrayExpr& result : results)
      all.push_back(shaped_like(result, tangents.of(result), fits));
    return for_arguments(all, tangents.redirections());
  }

  /// `array`, once all of `earlier` have been computed.
  ArrayExpr after(Setting& setting, const ArrayExprs& earlier, const ArrayExpr& array) const {
    const Space space = space_over(extents_of(array));
    Exprs element = element_in(space, array);
    for (const ArrayExpr& each : earlier) {
      const Space own = space_over(extents_of(each));
      Expr flag = literal(Type::Bool, 1);
      for (const Expr& leaf : element_in(own, each))
        flag = apply(Op::After, convert(Type::Bool, leaf), flag);
      const Expr is_done = summed(setting, node_.origin, own, {flag}).front();
      for (Expr& leaf : element) leaf = apply(Op::After, convert(leaf->type(), is_done), leaf);
    }
    return generate(node_.origin, space, element);
  }

  /// An adjoint fails if its result does, as the function may have no slope there.
  ArrayExprs reverse(const ArrayExprs& seeds) {
    Setting setting(node_, Direction::Reverse, known_, value_of_);
    const ArrayExprs results = normalise(setting, form_.parameters, results_);
    Activity activity(form_.parameters, results, Direction::Reverse);
    const Expr fits = seeds_fit(node_.origin, seeds, results, "dy has shape {s}, but y has {s}");
    Adjoints adjoints(setting, activity, nodes_of(form_.parameters));
    ArrayExprs given;
    for (std::size_t k = 0; k != seeds.size(); ++k) {
      const ArrayExpr checked =
          checked_map(node_.origin, fits, extents_of(results[k]), [&](const Exprs& index) {
            Exprs leaves = read_inside(seeds[k], index);
            const Exprs values = read_inside(results[k], index);
            for (std::size_t leaf = 0; leaf != leaves.size(); ++leaf)
              leaves[leaf] = apply(Op::After, values[leaf], leaves[leaf]);
            return leaves;
          });
      adjoints.give(results[k], as_derivative(node_.origin, checked));
      given.push_back(checked);
    }
    ArrayExprs all = results;
    for (const ArrayExpr& parameter : form_.parameters) {
      const Leaves adjoint = adjoints.take(parameter);
      all.push_back(shaped_like(parameter, adjoint, fits));
      if (!any(present_in(adjoint))) all.back() = after(setting, given, all.back());
    }
    return for_arguments(all, adjoints.redirections());
  }

  /// A function with a rule of its own is taken in reverse whatever its shapes, so that they do not
  /// change the result.
  ArrayExpr jacobian(const ArrayExpr& x, const ArrayExpr& y) {
    const Origin origin = node_.origin;
    const auto by = [&](Direction direction) {
      const bool is_forward = direction == Direction::Forward;
      const Exprs seeded = extents_of(is_forward ? x : y);
      const Space rows = space_over({product_of(seeded)});
      const Space each = space_over(seeded);
      const ArrayExpr unit =
          generate(origin, each,
                   {convert((is_forward ? x : y)->type(),
                            seeded.empty() ? literal(Type::Bool, 1)
                                           : position_in(each) == rows.index.front())});
      ArrayExpr stack = (is_forward ? forward({unit}) : reverse({unit})).back();
      if (!seeded.empty()) stack = stack_rows(origin, rows, {}, {stack}).front();

      const Space space = checked_space(origin, joined(extents_of(y), extents_of(x)));
      const Exprs in_y(space.index.begin(), space.index.begin() + y->signature.rank);
      const Exprs in_x(space.index.begin() + y->signature.rank, space.index.end());
      Exprs index = is_forward ? in_y : in_x;
      if (!seeded.empty()) index = with_new_axis(index, 0, ravel(is_forward ? in_x : in_y, seeded));
      return generate(origin, space, {convert(y->type(), read(origin, stack, index).front())});
    };
    const auto is_custom = [](const Node* node) { return node->as<CustomRule>() != nullptr; };
    if (y->signature.rank == 0 ||
        std::ranges::any_of(nodes_inside(nodes_of(form_.parameters), nodes_of(results_)),
                            is_custom))
      return by(Direction::Reverse);
    if (Setting(node_, Direction::Forward, known_, value_of_)
            .are_equal(extents_of(x), extents_of(y)) ||
        x->signature.rank == 0)
      return by(Direction::Forward);
    return branch(origin, size_of(x) <= size_of(y), {by(Direction::Forward)},
                  {by(Direction::Reverse)})
        .front();
  }

  const Node& node_;
  const Derivative& form_;
  KnownNumbers& known_;
  const FixedValue& value_of_;
  ArrayExprs results_;
};

template <class F>
const F* whole_as(const Node& node) {
  const auto* part = node.as<Part>();
  return part != nullptr ? part->whole->as<F>() : nullptr;
}

Program without_rules(const Program& program) {
  const auto is_rule = [](const Node& node) {
    const auto* hint = node.as<Apply>();
    return hint != nullptr ? hint->op == Op::SlopedAs || hint->op == Op::Unsloped
                           : whole_as<CustomRule>(node) != nullptr;
  };
  if (std::ranges::none_of(program.nodes(), [&](const Node* node) { return is_rule(*node); }))
    return program;
  return rewrite(program, is_rule, [](const Node& /*original*/, const Handle& copy) -> Handle {
    if (const auto* hint = copy->as<Apply>()) return hint->operands.back();
    return whole_as<CustomRule>(*copy)->body[std::get<Part>(copy->form).number];
  });
}

} // namespace

Program expand_derivatives(const Program& program, const FixedValue& value_of,
                           const PlanExtents& extents) {
  const auto is_derivative = [](const Node& node) { return whole_as<Derivative>(node) != nullptr; };
  if (std::ranges::none_of(program.nodes(), [&](const Node* node) { return is_derivative(*node); }))
    return without_rules(program);
  KnownNumbers known(program, extents, value_of);
  std::unordered_map<const Node*, ArrayExprs> parts;
  return without_rules(
      rewrite(program, is_derivative, [&](const Node& original, const Handle& copy) {
        const auto& [whole, number] = std::get<Part>(copy->form);
        ArrayExprs& own = parts[std::get<Part>(original.form).whole.get()];
        if (own.empty()) own = Expander(*whole, known, value_of).parts();
        return own[number];
      }));
}

} // namespace weft::ir
