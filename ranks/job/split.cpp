#include "ranks/job/split.hpp"

#include "dsl/src/ir/fields.hpp"
#include "dsl/src/ir/notation.hpp"

namespace weft::ranks {

using namespace detail;

namespace {

const ir::Unravel& form_of(const Node* digit) { return std::get<ir::Unravel>(digit->form); }

Expr new_index() { return variables({Type::I64}).front(); }

} // namespace

void Split::take_digits(const Digits& digits) {
  const Exprs& shape = form_of(digits.front()).extents;
  all_rows_ = shape.front();
  unit_ = product_of(without_axis(shape, 0));
  extents_ = joined(joined(extents_, shape), {unit_});
}

Split Split::along(const ir::Space& space, int axis, const Digits& digits) {
  Split split(space);
  auto& [first, count, position, row] = split.rows_;
  position = split.space_.index[axis] = new_index();
  if (digits.empty()) {
    split.all_rows_ = space.extents[axis];
    split.unit_ = index_literal(1);
    split.space_.extents[axis] = count;
    split.rewriter_->replace(*space.index[axis], row = position + first);
    return split;
  }
  split.take_digits(digits);
  split.space_.extents[axis] = count * split.unit_;
  Exprs index = unravel(position, with_axis(form_of(digits.front()).extents, 0, count));
  row = index.front() = index.front() + first;
  split.rewriter_->replace(*space.index[axis], position + first * split.unit_);
  for (const Node* digit : digits) split.rewriter_->replace(*digit, index[form_of(digit).axis]);
  return split;
}

Split Split::by_leading_digit(const ir::Space& space, int axis, const Digits& digits) {
  Split split(space);
  auto& [first, count, position, row] = split.rows_;
  split.take_digits(digits);
  position = new_index();
  row = position + first;
  const Expr within = new_index();
  split.space_ = {with_new_axis(with_axis(space.extents, axis, split.unit_), 0, count),
                  with_new_axis(with_axis(space.index, axis, within), 0, position)};
  const Exprs index = joined({row}, unravel(within, without_axis(form_of(digits[0]).extents, 0)));
  split.rewriter_->replace(*space.index[axis], row * split.unit_ + within);
  for (const Node* digit : digits) split.rewriter_->replace(*digit, index[form_of(digit).axis]);
  split.unit_ = index_literal(1);
  return split;
}

Split Split::in_chunks(const ir::Space& space, int axis, const Expr& chunk_length) {
  Split split(space);
  auto& [first, count, position, row] = split.rows_;
  const Expr& length = space.extents[axis];
  split.all_rows_ = divided(Op::Div, length - 1, chunk_length) + 1;
  split.unit_ = index_literal(1);
  position = new_index();
  const Expr within = new_index();
  const Expr start = first * chunk_length;
  split.space_ = {
      with_new_axis(with_axis(space.extents, axis, least(chunk_length, length - start)), 0, count),
      with_new_axis(with_axis(space.index, axis, within), 0, position)};
  split.rewriter_->replace(*space.index[axis], position * chunk_length + within + start);
  return split;
}

ir::Form Split::restricted(ir::Form form) const {
  ir::for_each_handle(form, [&](ir::FieldRole role, Handle& operand) {
    if (role == ir::FieldRole::Operand) operand = (*this)(operand);
  });
  std::visit(
      [&](auto& x) {
        if constexpr (requires { x.space; }) x.space = space_;
      },
      form);
  return form;
}

} // namespace weft::ranks
