// Views are `Generate`s, so they fuse. Their indices stay affine, so loads stay vector loads.
#include <bit>
#include <utility>

#include <weft/detail/views.hpp>

#include "dsl/src/ir/difference.hpp"
#include "dsl/src/ir/notation.hpp"

namespace weft::detail {
namespace {

using Kind = AxisChoice::Kind;

Expr clamped(const Expr& count, const Expr& extent) { return least(greatest(count, 0), extent); }

/// `length` elements along one axis, of which number `i` is the array's number `source(i)`.
template <class F>
ArrayExpr along_axis(Origin origin, const ArrayExpr& array, int axis, Expr length, F source) {
  Space space = space_over(with_axis(extents_of(array), axis, std::move(length)));
  const Exprs index = with_axis(space.index, axis, source(space.index[axis]));
  return generate(origin, std::move(space), read_inside(array, index));
}

/// How many positions a range names; a failure unless each is inside `extent`. A window, whose
/// `width` is the same wherever it starts, keeps elements even then, which carry the failure.
Expr checked_length(Origin origin, const AxisChoice& range, const Expr& extent,
                    const std::optional<Expr>& width) {
  const auto& [kind, start, stop, any_step] = range;
  const Expr step = require(origin, any_step != 0, any_step,
                            {ir::ErrorKind::Shape, "the step of a range is zero"}, {});
  const Expr first = width ? index_literal(0) : start;
  const Expr low = pick(step > 0, first, width.value_or(stop));
  const Expr high = pick(step > 0, width.value_or(stop), first);
  // Unsigned, since the distance between any two integers fits there.
  const Expr stride = greatest(convert(Type::U64, apply(Op::Abs, step)), 1);
  const Expr strides = convert(Type::I64, convert(Type::U64, high - low - 1) / stride);
  const Expr is_inside = in_bounds(start, extent) & in_bounds(start + strides * step, extent);
  const Expr length = width ? pick(low < high, least(strides, extent) + 1, 0)
                            : pick((low < high) & is_inside, strides + 1, 0);
  return require(origin, (high <= low) | is_inside, length,
                 {ir::ErrorKind::Shape, "range({}, {}, {}) is outside an axis of extent {}"},
                 {start, stop, any_step, extent});
}

/// The positions that a slice names, and the array's index at each.
struct Selected {
  Space space;
  Exprs index;
  bool may_be_outside = false;
};

Selected part_of(Origin origin, const ArrayExpr& array, const AxisChoices& choices) {
  const Exprs old_extents = extents_of(array);
  Space space;
  Exprs index;
  Exprs fixed;
  bool has_window = false;
  for (std::size_t axis = 0; axis != choices.size(); ++axis) {
    const AxisChoice& choice = choices[axis];
    const Expr& extent = old_extents[axis];
    if (choice.kind == Kind::Integer) {
      fixed.push_back(require(origin, in_bounds(choice.value, extent), choice.value,
                              {ir::ErrorKind::Shape, "position {} is outside an axis of extent {}"},
                              {choice.value, extent}));
      index.push_back(fixed.back());
      continue;
    }
    const Expr i = variables({Type::I64}).front();
    space.index.push_back(i);
    if (choice.kind == Kind::All) {
      space.extents.push_back(extent);
      index.push_back(i);
      continue;
    }
    const std::optional<Expr> width = ir::steady_difference(choice.stop, choice.value);
    space.extents.push_back(checked_length(origin, choice, extent, width));
    // A window's index carries the check on its length.
    const Expr start =
        width ? require(origin, space.extents.back() >= 0, choice.value, {}, {}) : choice.value;
    index.push_back(start + i * choice.step);
    has_window |= width.has_value();
  }
  // The index carries these checks, as there may be no extent left to. The extents carry them too,
  // as there may be no element. Only a position's own check can fail here.
  for (Expr& extent : space.extents) {
    for (const Expr& position : fixed) extent = require(origin, position >= 0, extent, {}, {});
  }
  return {std::move(space), std::move(index), has_window || !fixed.empty()};
}

} // namespace

ArrayExpr replicate(Origin origin, const ArrayExpr& array, const AxisChoices& choices) {
  const Exprs old_extents = extents_of(array);
  auto kept = old_extents.begin();
  Exprs extents;
  for (const AxisChoice& choice : choices)
    extents.push_back(choice.kind == Kind::All ? *kept++ : choice.value);

  Space space = checked_space(origin, extents);
  Exprs index;
  for (std::size_t axis = 0; axis != choices.size(); ++axis) {
    if (choices[axis].kind == Kind::All) index.push_back(space.index[axis]);
  }
  return generate(origin, std::move(space), read_inside(array, index));
}

ArrayExpr slice(Origin origin, const ArrayExpr& array, const AxisChoices& choices) {
  auto [space, index, may_be_outside] = part_of(origin, array, choices);
  return generate(origin, std::move(space),
                  may_be_outside ? read(origin, array, index) : read_inside(array, index));
}

ArrayExpr update(Origin origin, const ArrayExpr& array, const AxisChoices& choices,
                 const ArrayExpr& values, Combiner combine) {
  auto [space, index, may_be_outside] = part_of(origin, array, choices);
  const Exprs whole = space.extents;
  const Exprs own = extents_of(values);
  for (std::size_t axis = 0; axis != own.size(); ++axis) {
    Expr& extent = space.extents[whole.size() - own.size() + axis];
    extent = require(origin, extent == own[axis], extent,
                     {ir::ErrorKind::Shape, "values of shape {s} do not fit a part of shape {s}"},
                     shape_details(own, whole));
  }
  Exprs element = element_in(space, values);
  const Space each = space_over(extents_of(array));
  return ir::make_array(array->signature,
                        ir::Permute{{each, element_in(each, array)},
                                    std::move(space),
                                    std::move(element),
                                    literal(Type::Bool, 1),
                                    std::move(index),
                                    std::move(combine),
                                    true},
                        origin);
}

ArrayExpr take(Origin origin, const ArrayExpr& array, int axis, const Expr& count) {
  return along_axis(origin, array, axis, clamped(count, extents_of(array)[axis]),
                    [](const Expr& i) { return i; });
}

ArrayExpr drop(Origin origin, const ArrayExpr& array, int axis, const Expr& count) {
  const Expr extent = extents_of(array)[axis];
  // Not clamped from above, so that a constant stays one: beyond the extent nothing is read.
  const Expr start = greatest(count, 0);
  return along_axis(origin, array, axis, greatest(extent - start, 0),
                    [&](const Expr& i) { return i + start; });
}

ArrayExpr init(Origin origin, const ArrayExpr& array, int axis) {
  return take(origin, array, axis, extents_of(array)[axis] - 1);
}

ArrayExpr tail(Origin origin, const ArrayExpr& array, int axis) {
  return drop(origin, array, axis, index_literal(1));
}

ArrayExpr reverse(Origin origin, const ArrayExpr& array, int axis) {
  const Expr extent = extents_of(array)[axis];
  return along_axis(origin, array, axis, extent, [&](const Expr& i) { return extent - 1 - i; });
}

ArrayExpr concat(Origin origin, const ArrayExprs& arrays, int axis) {
  const Exprs first = extents_of(arrays.front());
  Exprs extents = first;
  Exprs starts{index_literal(0)};
  for (std::size_t part = 1; part != arrays.size(); ++part) {
    const Exprs own = extents_of(arrays[part]);
    starts.push_back(extents[axis]);
    for (int each = 0; each != std::ssize(own); ++each) {
      Expr& extent = extents[each];
      if (each == axis) {
        const Expr total = extent + own[each];
        extent = require(origin, total >= 0, total,
                         {ir::ErrorKind::Shape, "the sum of extents {} and {} overflows 64 bits"},
                         {extent, own[each]});
      } else {
        extent = require(origin, extent == own[each], extent,
                         {ir::ErrorKind::Shape, "shapes {s} and {s} differ along another axis"},
                         shape_details(first, own));
      }
    }
  }

  Space space = checked_space(origin, extents);
  const Expr position = space.index[axis];
  // Checked, because each read is inside its array only under its guard.
  const auto read_part = [&](std::size_t part) {
    return read(origin, arrays[part], with_axis(space.index, axis, position - starts[part]));
  };
  Exprs element = read_part(0);
  for (std::size_t part = 1; part != arrays.size(); ++part)
    element = select(position < starts[part], element, read_part(part));
  return generate(origin, std::move(space), std::move(element));
}

ArrayExpr stack(Origin origin, const ArrayExprs& arrays) {
  const Exprs first = extents_of(arrays.front());
  ArrayExprs layers;
  for (const ArrayExpr& array : arrays) {
    const Exprs own = extents_of(array);
    Space space = space_over(with_new_axis(own, 0, index_literal(1)));
    for (std::size_t axis = 0; axis != own.size() && !layers.empty(); ++axis) {
      space.extents[axis + 1] =
          require(origin, own[axis] == first[axis], own[axis],
                  {ir::ErrorKind::Shape, "shapes {s} and {s} differ"}, shape_details(first, own));
    }
    layers.push_back(generate(origin, space, element_in(space, array)));
  }
  return concat(origin, layers, 0);
}

ArrayExpr roll(Origin origin, const ArrayExpr& array, int axis, const Expr& places) {
  const Expr extent = extents_of(array)[axis];
  const Type wide = places->type() == Type::U64 ? Type::U64 : Type::I64;
  const Expr rest = convert(
      Type::I64, divided(Op::Rem, convert(wide, places), convert(wide, greatest(extent, 1))));
  const Expr shift = pick(rest < 0, rest + extent, rest);
  return along_axis(origin, array, axis, extent, [&](const Expr& i) {
    const Expr moved = i - shift;
    return apply(Op::Wrapped, moved, extent, pick(moved < 0, moved + extent, moved));
  });
}

ArrayExpr gather(Origin origin, const ArrayExpr& indices, const ArrayExpr& array) {
  const Exprs extents = joined(extents_of(indices), without_axis(extents_of(array), 0));
  const Space space =
      array->signature.rank == 1 ? space_over(extents) : checked_space(origin, extents);
  const auto rest = space.index.begin() + indices->signature.rank;
  const Expr picked =
      index_from(read_inside(indices, {space.index.begin(), rest}).front(), Excess::IndexError);
  return generate(origin, space,
                  read(origin, array, with_new_axis({rest, space.index.end()}, 0, picked)));
}

ArrayExpr merge_axes(Origin origin, const ArrayExpr& array, unsigned axes) {
  if (std::has_single_bit(axes)) return array;
  const auto is_merged = [&](std::size_t axis) { return (axes >> axis & 1) != 0; };
  const Exprs extents = extents_of(array);
  Exprs merged;
  Exprs kept;
  for (std::size_t axis = 0; axis != extents.size(); ++axis)
    (is_merged(axis) ? merged : kept).push_back(extents[axis]);
  const auto place = static_cast<int>(std::bit_width(axes)) - std::popcount(axes);
  const Space space = space_over(with_new_axis(kept, place, product_of(merged)));
  Exprs index = without_axis(space.index, place);
  const Exprs digits = unravel(space.index[place], merged);
  auto digit = digits.begin();
  for (int axis = 0; axis != std::ssize(extents); ++axis)
    if (is_merged(axis)) index = with_new_axis(std::move(index), axis, *digit++);
  return generate(origin, space, read_inside(array, index));
}

} // namespace weft::detail
