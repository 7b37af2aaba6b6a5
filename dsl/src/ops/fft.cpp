// The transforms over the IR's one, which is forward and complex. Exchanging the real and imaginary
// parts before and after it gives the inverse.
#include <algorithm>

#include <weft/detail/linalg.hpp>

#include "dsl/src/ir/notation.hpp"

namespace weft::detail {
namespace {

Exprs as_complex(Exprs parts) {
  if (parts.size() == 1) parts.push_back(like(parts.front(), 0));
  return parts;
}

ArrayExpr transformed(Origin origin, Direction direction, Space space, Exprs element, int axis) {
  const bool is_inverse = direction == Direction::Inverse;
  if (is_inverse) std::ranges::reverse(element);
  const Space each = space_over(space.extents);
  ir::Signature signature = ir::signature_of(element, static_cast<int>(each.index.size()));
  ArrayExpr result = ir::make_array(
      std::move(signature), ir::Fourier{std::move(space), std::move(element), axis}, origin);
  if (!is_inverse) return result;
  const Exprs parts = element_in(each, result);
  const Expr scale = like(parts[0], 1) / convert(parts[0]->type(), each.extents[axis]);
  return generate(origin, each, {parts[1] * scale, parts[0] * scale});
}

/// The entries that are their own conjugates in the transform of `length` reals.
Expr is_real_entry(const Expr& position, const Expr& length) {
  return (position == 0) | (position * 2 == length);
}

} // namespace

ArrayExpr fft(Origin origin, Direction direction, const ArrayExpr& array, int first, int limit) {
  const Space whole = space_over(extents_of(array));
  ArrayExpr result = generate(origin, whole, as_complex(element_in(whole, array)));
  for (int axis = limit; axis-- != first;) {
    const Space space = space_over(whole.extents);
    result = transformed(origin, direction, space, element_in(space, result), axis);
  }
  return result;
}

ArrayExpr rfft(Origin origin, const ArrayExpr& reals, int axis) {
  const Exprs extents = extents_of(reals);
  const Expr& length = extents[axis];
  const Space half = space_over(with_axis(extents, axis, (length >> 1) + 1));
  const Exprs parts =
      read(origin, fft(origin, Direction::Forward, reals, axis, axis + 1), half.index);
  const Expr imaginary = pick(is_real_entry(half.index[axis], length), like(parts[1], 0), parts[1]);
  return generate(origin, half, select(length > 0, {parts[0], imaginary}, zeros(types_of(parts))));
}

ArrayExpr irfft(Origin origin, const Expr& length, const ArrayExpr& array, int axis) {
  const Exprs extents = extents_of(array);
  const Expr entries = (length >> 1) + 1;
  const Space space = checked_space(
      origin, with_axis(extents, axis,
                        require(origin, (length < 0) | (extents[axis] == entries), length,
                                {ir::ErrorKind::Shape, "{} reals come from {} entries, not {}"},
                                {length, entries, extents[axis]})));
  const Expr& position = space.index[axis];
  const Expr is_given = position < entries;
  const Exprs parts = as_complex(read_inside(
      array, with_axis(space.index, axis, pick(is_given, position, length - position))));
  const Expr imaginary =
      pick(is_real_entry(position, length), like(parts[1], 0), pick(is_given, parts[1], -parts[1]));
  const ArrayExpr result =
      transformed(origin, Direction::Inverse, space, {parts[0], imaginary}, axis);
  const Space each = space_over(space.extents);
  return generate(origin, each, {element_in(each, result).front()});
}

} // namespace weft::detail
