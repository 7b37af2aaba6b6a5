// How sorts and Fourier transforms, which work on rows already, take one more axis of them.
#include <numbers>

#include "dsl/src/ops/number.hpp"
#include "dsl/src/ops/order.hpp"
#include "dsl/src/transform/lifter.hpp"

namespace weft::ir {

using namespace detail;

namespace {

using numbers::conjugate;
using numbers::times;

/// exp(-pi i `k`² / `length`).
Exprs chirp(Type type, const Expr& k, const Expr& length) {
  const Expr rest = divided(Op::Rem, k * k, greatest(length * 2, 1));
  const Expr angle = real(Type::F64, -std::numbers::pi) * convert(Type::F64, rest) /
                     convert(Type::F64, greatest(length, 1));
  return {convert(type, apply(Op::Cos, angle)), convert(type, apply(Op::Sin, angle))};
}

/// The transform of the first `length_at(index)` elements of each row, which zeros follow. It is a
/// convolution with a chirp, and so takes transforms of one length for all.
ArrayExpr ragged_transform(Origin origin, const ArrayExpr& array, int axis,
                           const std::function<Expr(const Exprs&)>& length_at) {
  const Type type = array->type();
  const Exprs extents = extents_of(array);
  const Expr padded = index_literal(1) << (index_literal(65) -
                                           apply(Op::LeadingZeros, greatest(extents[axis] - 1, 0)));
  const auto transform =
      [&](const std::function<Exprs(const Exprs& index, const Expr& k)>& element) {
        const Space space = space_over(with_axis(extents, axis, padded));
        return make_array(array->signature,
                          Fourier{space, element(space.index, space.index[axis]), axis}, origin);
      };
  const ArrayExpr signal = transform([&](const Exprs& index, const Expr& k) {
    return select(k < extents[axis],
                  times(read(origin, array, index), chirp(type, k, length_at(index))),
                  zeros({type, type}));
  });
  const ArrayExpr filter = transform([&](const Exprs& index, const Expr& k) {
    return conjugate(chirp(type, least(k, padded - k), length_at(index)));
  });
  const ArrayExpr convolved = transform([&](const Exprs& index, const Expr& /*k*/) {
    return conjugate(times(read_inside(signal, index), read_inside(filter, index)));
  });
  const Space space = space_over(extents);
  const Exprs scaled = times(conjugate(read_inside(convolved, space.index)),
                             chirp(type, space.index[axis], length_at(space.index)));
  return generate(origin, space,
                  {scaled[0] / convert(type, padded), scaled[1] / convert(type, padded)});
}

} // namespace

std::vector<Lifted> Lifter::lift(const Rows& rows, const Node& node, const Sort& original) {
  const Sort form = rewritten_form(original);
  const Frame frame = frame_over(rows, form.space);
  Exprs element = guarded(frame, form.element);
  if (const auto real = is_real(frame, {}))
    element.front() = pick(*real, element.front(), last_key(node.type()));
  return {lifted_over(frame, rebound(sorted_rows(node.origin, frame.whole, std::move(element))))};
}

std::vector<Lifted> Lifter::lift(const Rows& rows, const Node& node, const Fourier& original) {
  const Fourier form = rewritten_form(original);
  const Frame frame = frame_over(rows, form.space);
  const Exprs element = guarded(frame, form.element);
  const int axis = form.axis + 1;
  const Expr& length = form.space.extents[form.axis];
  if (!depends_on_row({unchecked_(length)})) {
    return {
        lifted_over(frame, rebound(make_array(signature_of(element, node.signature.rank + 1),
                                              Fourier{frame.whole, element, axis}, node.origin)))};
  }
  const ArrayExpr lengths = rebound(generate(node.origin, {{count_}, {row_}},
                                             {frame.mask ? pick(*frame.mask, length, 0) : length}));
  return {lifted_over(
      frame, ragged_transform(node.origin, rebound(generate(node.origin, frame.whole, element)),
                              axis, [&](const Exprs& index) {
                                return read_inside(lengths, {index.front()}).front();
                              }))};
}

} // namespace weft::ir
