// Extents, index spaces and reads. A shape check is a `Require` on the extents that it protects,
// so it fails when the program is run, and asking for a shape forces no array.
#include <algorithm>
#include <limits>
#include <span>
#include <utility>

#include "dsl/src/ir/notation.hpp"
#include "dsl/src/ir/shape_mismatch.hpp"

namespace weft::detail {
namespace {

Exprs read_leaves(Origin origin, const ArrayExpr& array, const Exprs& index, bool is_checked) {
  Exprs leaves;
  for (const Type type : array->signature.leaves) {
    const auto leaf = static_cast<int>(leaves.size());
    leaves.push_back(ir::make_scalar(type, ir::Read{array, leaf, index, is_checked}, origin));
  }
  return leaves;
}

Exprs require_each(Origin origin, const Expr& holds, Exprs extents, ir::Complaint complaint,
                   const Exprs& details) {
  for (Expr& extent : extents) extent = require(origin, holds, extent, complaint, details);
  return extents;
}

/// Zeros count as ones, so that dropping an axis never makes a valid shape overflow.
Expr product_fits(const Exprs& extents) {
  Expr room = index_literal(std::numeric_limits<std::int64_t>::max());
  const Expr one = index_literal(1);
  for (const Expr& extent : extents) room = divided(Op::Div, room, greatest(extent, one));
  return room > 0;
}

/// Whether `extent` is `other`, or has already been checked against it. Most operands of a formula
/// descend from a few arrays, so this spares most checks.
bool vouches_for(const Expr& extent, const Expr& other, int depth = 4) {
  if (extent.get() == other.get()) return true;
  if (const auto* asked = extent->as<ir::ExtentOf>()) {
    const auto* same = other->as<ir::ExtentOf>();
    return same != nullptr && same->array.get() == asked->array.get() && same->axis == asked->axis;
  }
  const auto* check = extent->as<ir::Require>();
  const auto* test = check != nullptr && depth != 0 ? check->holds->as<ir::Apply>() : nullptr;
  return test != nullptr && test->op == Op::Eq && test->operands[0].get() == check->value.get() &&
         (vouches_for(test->operands[0], other, depth - 1) ||
          vouches_for(test->operands[1], other, depth - 1));
}

bool vouch_for(std::span<const Expr> extents, std::span<const Expr> others) {
  return std::ranges::equal(extents, others, [](const Expr& extent, const Expr& other) {
    return vouches_for(extent, other);
  });
}

/// Too few, if only running the function can tell.
Exprs known_extents(const ir::Derivative& form, std::size_t part) {
  using Mode = ir::Derivative::Mode;
  const std::size_t count = form.results.size();
  if (part < count || form.mode == Mode::Forward) return form.results[part % count].extents;
  const Exprs own = extents_of(form.arguments[part - count]);
  return form.mode == Mode::Jacobian ? joined(form.results.front().extents, own) : own;
}

constexpr ir::Complaint size_overflows{ir::ErrorKind::Shape,
                                       "the size of shape {s} overflows 64 bits"};

} // namespace

Expr if_size_fits(Origin origin, const Exprs& extents, const Expr& value) {
  return require(origin, product_fits(extents), value, size_overflows, shape_details(extents));
}

Exprs with_axis(Exprs exprs, int axis, Expr value) {
  exprs[axis] = std::move(value);
  return exprs;
}

Exprs without_axis(Exprs exprs, int axis) {
  exprs.erase(exprs.begin() + axis);
  return exprs;
}

Exprs with_new_axis(Exprs exprs, int axis, Expr value) {
  exprs.insert(exprs.begin() + axis, std::move(value));
  return exprs;
}

Exprs extents_of(const ArrayExpr& array) {
  const auto asked_of_array = [&] {
    Exprs extents;
    for (int axis = 0; axis != array->signature.rank; ++axis)
      extents.push_back(ir::make_scalar(Type::I64, ir::ExtentOf{array, axis}));
    return extents;
  };
  const auto of_part = [&](const ir::Part& part) {
    const auto number = static_cast<std::size_t>(part.number);
    return std::visit(
        ir::Overloaded{
            [&](const ir::Scan& x) { return x.outputs[number].extents; },
            [&](const ir::Recur& x) {
              return number < x.outputs.size() ? x.outputs[number].extents
                                               : without_axis(x.space.extents, x.axis);
            },
            [&](const ir::Vmap& x) {
              const ir::Vmap::Result& result = x.results[number];
              return result.is_uniform ? joined(x.rows.extents, result.extents)
                                       : with_axis(asked_of_array(), 0, x.rows.extents.front());
            },
            [&](const ir::IfAssociative& x) { return extents_of(x.bracketed[number]); },
            [&](const ir::OneOf<ir::Composite, ir::CustomRule> auto& x) {
              return extents_of(x.body[number]);
            },
            [&](const ir::Derivative& x) {
              Exprs known = known_extents(x, number);
              return std::ssize(known) == array->signature.rank ? known : asked_of_array();
            },
            [&](const auto&) { return asked_of_array(); },
        },
        part.whole->form);
  };
  return std::visit(ir::Overloaded{
      [](const ir::OneOf<ir::Generate, ir::Sort, ir::Fourier> auto& x) { return x.space.extents; },
      [](const ir::Fold& x) { return without_axis(x.space.extents, x.axis); },
      [](const ir::FoldSegments& x) { return x.segments.extents; },
      [](const ir::Permute& x) { return x.defaults.space.extents; },
      [](const ir::OneOf<ir::Spread, ir::Foreign> auto& x) { return x.extents; },
      of_part,
      [&](const ir::OneOf<ir::Input, ir::Parameter> auto&) { return asked_of_array(); },
      []<class F>(const F&) -> Exprs
        requires ir::ScalarForm<F> || ir::FormWithParts<F>
      { ir::internal_error("only one array has extents"); },
      },
      array->form);
}

Expr product_of(const Exprs& extents) {
  if (extents.empty()) return index_literal(1);
  Expr product = extents.front();
  for (std::size_t axis = 1; axis != extents.size(); ++axis) product = product * extents[axis];
  return product;
}

Expr size_of(const ArrayExpr& array) { return product_of(extents_of(array)); }

Exprs read(Origin origin, const ArrayExpr& array, const Exprs& index) {
  return read_leaves(origin, array, index, !index.empty());
}

Exprs read_inside(const ArrayExpr& array, const Exprs& index) {
  return read_leaves({}, array, index, false);
}

Expr ravel(const Exprs& index, const Exprs& extents) {
  if (index.size() < 2) return index.empty() ? index_literal(0) : index.front();
  return ir::make_scalar(Type::I64, ir::Ravel{index, extents});
}

Exprs unravel(const Expr& position, const Exprs& extents) {
  if (extents.size() == 1) return {position};
  Exprs index;
  for (int axis = 0; axis != std::ssize(extents); ++axis)
    index.push_back(ir::make_scalar(Type::I64, ir::Unravel{position, extents, axis}));
  return index;
}

Space space_over(Exprs extents) {
  Exprs index = variables(Types(extents.size(), Type::I64));
  return {std::move(extents), std::move(index)};
}

Expr reduced_length(Origin origin, const Exprs& extents, int axis) {
  const Expr& length = extents[axis];
  return require(origin, (length > 0) | (product_of(without_axis(extents, axis)) == 0), length,
                 {ir::ErrorKind::Shape, "an array of shape {s} has an empty row to reduce"},
                 shape_details(extents));
}

Space checked_space(Origin origin, const Exprs& extents) {
  if (extents.empty()) return {};
  Expr smallest = extents.front();
  for (std::size_t axis = 1; axis != extents.size(); ++axis)
    smallest = least(smallest, extents[axis]);
  const Exprs details = shape_details(extents);
  Exprs checked = require_each(origin, smallest >= 0, extents,
                               {ir::ErrorKind::Shape, "shape {s} has a negative extent"}, details);
  if (extents.size() > 1) {
    checked = require_each(origin, product_fits(checked), checked, size_overflows, details);
  }
  return space_over(std::move(checked));
}

Space common_space(const ArrayExprs& arrays) {
  Exprs extents = extents_of(arrays.front());
  for (std::size_t other = 1; other != arrays.size(); ++other) {
    const Exprs others = extents_of(arrays[other]);
    for (std::size_t axis = 0; axis != extents.size(); ++axis) {
      if (!vouches_for(extents[axis], others[axis]))
        extents[axis] = least(extents[axis], others[axis]);
    }
  }
  return space_over(std::move(extents));
}

Space broadcast_space(Origin origin, const ArrayExprs& arrays) {
  const ArrayExpr& widest = *std::ranges::max_element(
      arrays, {}, [](const ArrayExpr& array) { return array->signature.rank; });
  const Exprs full = extents_of(widest);
  Exprs extents = full;
  for (const ArrayExpr& array : arrays) {
    if (array.get() == widest.get()) continue;
    const Exprs own = extents_of(array);
    const std::size_t skipped = full.size() - own.size();
    if (vouch_for(std::span(extents).subspan(skipped), own)) continue;
    if (!array->is_nested && vouch_for(own, extents)) {
      extents = own;
      continue;
    }
    const bool is_left = &array < &widest;
    const ir::Complaint complaint =
        is_left ? ir::shape_mismatch(*array, *widest) : ir::shape_mismatch(*widest, *array);
    const Exprs details = is_left ? shape_details(own, full) : shape_details(full, own);
    for (std::size_t axis = 0; axis != own.size(); ++axis) {
      if (own[axis].get() == full[skipped + axis].get()) continue;
      Expr& extent = extents[skipped + axis];
      extent = require(origin, extent == own[axis], extent, complaint, details);
    }
  }
  // An operator has no line, so its index keeps an operand's, for the messages of later ones.
  Origin nearest = ir::nearest_line(*widest);
  for (const ArrayExpr& array : arrays) {
    if (nearest.location.line() == 0) nearest = ir::nearest_line(*array);
  }
  Exprs index(extents.size());
  for (Expr& variable : index) variable = ir::make_scalar(Type::I64, ir::Variable{}, nearest);
  return {std::move(extents), std::move(index)};
}

Exprs element_in(const Space& space, const ArrayExpr& array) {
  return read_inside(array, {space.index.end() - array->signature.rank, space.index.end()});
}

Expr position_in(const Space& space) { return ravel(space.index, space.extents); }

} // namespace weft::detail
