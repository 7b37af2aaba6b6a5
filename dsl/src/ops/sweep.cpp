#include "dsl/src/ops/sweep.hpp"

#include <algorithm>
#include <utility>

#include "dsl/src/ir/rewrite.hpp"

namespace weft::detail {
namespace {

Accumulation under(Op op) {
  const auto combine = [op](const Exprs& left, const Exprs& right) {
    return Exprs{apply(op, left.front(), right.front())};
  };
  return {0, From::Left, combine, {}, true};
}

} // namespace

ir::Recur::Step restarting(const Combine& combine, const Types& types) {
  const Exprs state = variables(types);
  const Exprs element = variables(types);
  const Expr is_head = variables({Type::Bool}).front();
  const Exprs next = select(is_head, element, combine(state, element));
  return {state, joined(element, {is_head}), next, next};
}

Sweep::Sweep(Origin origin, const Accumulation& how, const ArrayExpr& array, const Expr& length)
    : Sweep(origin, how, array, length, way_for(how, array)) {}

Sweep::Way Sweep::way_for(const Accumulation& how, const ArrayExpr& array) {
  if (!how.is_associative) return Way::InOrder;
  return how.axis == array->signature.rank - 1 ? Way::Flat : Way::Across;
}

Sweep::Sweep(Origin origin, Accumulation how, ArrayExpr array, const Expr& length, Way way)
    : origin_(origin), how_(std::move(how)), array_(std::move(array)), way_(way),
      extents_(with_axis(extents_of(array_), how_.axis, length)),
      prefix_(variables(types_of(array_))) {
  if (way_ != Way::Flat) {
    space_ = space_over(extents_);
    index_ = space_.index;
    step_ = how_.from == From::Left ? column() : length - 1 - column();
    return;
  }
  Exprs rows_first = without_axis(extents_, how_.axis);
  rows_first.push_back(length);
  space_ = space_over({product_of(rows_first)});
  index_ = unravel(space_.index.front(), rows_first);
  step_ = index_.back();
  index_.pop_back();
  index_.insert(index_.begin() + how_.axis, how_.from == From::Left ? step_ : length - 1 - step_);
}

/// Where there are many rows they may be short, and then their ends are not rare.
Expr Sweep::likely_in_one_row(const Expr& condition) const {
  return extents_.size() == 1 ? apply(Op::Likely, condition) : condition;
}

Expr Sweep::has_previous() const { return likely_in_one_row(step_ > 0); }

Expr Sweep::has_next() const { return likely_in_one_row(step_ < extents_[how_.axis] - 1); }

Exprs Sweep::element() const { return read_inside(array_, index_); }

Exprs Sweep::element_at(const Expr& other_column) const {
  return read(origin_, array_, with_axis(index_, how_.axis, other_column));
}

Exprs Sweep::previous_element() const {
  return element_at(how_.from == From::Left ? column() - 1 : column() + 1);
}

Sweep::Output Sweep::output(Exprs value, Expr keep) const {
  return {extents_, std::move(keep), ravel(index_, extents_), std::move(value)};
}

Sweep::Output Sweep::output_at(const Expr& target, const Expr& length, Exprs value,
                               Expr keep) const {
  const Exprs extents = with_axis(extents_, how_.axis, length);
  return {extents, std::move(keep), ravel(with_axis(index_, how_.axis, target), extents),
          std::move(value)};
}

Sweep::Output Sweep::totals() const {
  const Exprs rows = without_axis(extents_, how_.axis);
  return {rows, !has_next(), ravel(without_axis(index_, how_.axis), rows), prefix_};
}

Combiner Sweep::combiner() const {
  Combiner combiner{variables(types_of(array_)), variables(types_of(array_)), {}};
  combiner.result = advanced(how_, combiner.left, combiner.right);
  return combiner;
}

/// One row needs no head flags, and without them back ends can recognise the operator.
ArrayExprs Sweep::scan(Exprs taken, std::vector<Output> outputs) const {
  if (way_ == Way::InOrder || (way_ == Way::Flat && extents_.size() > 1))
    return scan_from_heads(!has_previous(), std::move(taken), std::move(outputs));
  return scanned(std::move(taken), combiner(), prefix_, std::move(outputs));
}

ArrayExprs Sweep::scanned(Exprs taken, Combiner combine, Exprs prefix,
                          std::vector<Output> outputs) const {
  const bool is_flat = way_ == Way::Flat;
  return ir::make_parts(ir::Scan{space_, std::move(taken), std::move(combine), std::move(prefix),
                                 std::move(outputs), is_flat ? 0 : how_.axis,
                                 !is_flat && how_.from == From::Right},
                        origin_);
}

/// One more leaf says whether a stretch holds a head. If the later one does, the earlier one is
/// dropped without calling the user's function, so that never combines across a boundary.
ArrayExprs Sweep::scan_from_heads(const Expr& is_head, Exprs taken,
                                  std::vector<Output> outputs) const {
  taken.push_back(is_head);
  if (way_ == Way::InOrder) {
    const Types types = types_of(array_);
    ArrayExprs parts = ir::make_parts(
        ir::Recur{space_, std::move(taken), how_.axis, how_.from == From::Right, zeros(types),
                  restarting(as_function(combiner()), types), prefix_, std::move(outputs)},
        origin_);
    parts.pop_back();
    return parts;
  }
  const Exprs heads = variables(Types(3, Type::Bool));
  Combiner lifted = combiner();
  lifted.result = select(heads[1], lifted.right, lifted.result);
  lifted.left.push_back(heads[0]);
  lifted.right.push_back(heads[1]);
  lifted.result.push_back(heads[0] | heads[1]);
  Exprs prefix = prefix_;
  prefix.push_back(heads[2]);
  return scanned(std::move(taken), std::move(lifted), std::move(prefix), std::move(outputs));
}

Exprs seeded_at(const Expr& is_head, const Accumulation& how, const Exprs& element) {
  if (how.seed.empty()) return element;
  Exprs seeded = advanced(how, how.seed, element);
  // At a tie the seed gets the whole derivative, as an earlier element would.
  for (std::size_t leaf = 0; leaf != seeded.size(); ++leaf) {
    const auto* form = seeded[leaf]->as<ir::Apply>();
    const Expr& seed = how.seed[leaf];
    const auto has = [&](const Expr& x) {
      return std::ranges::count(form->operands, x.get(), &Handle::get) != 0;
    };
    if (form == nullptr || (form->op != Op::Min && form->op != Op::Max) ||
        !ir::is_float(seed->type()) || !has(seed) || !has(element[leaf]))
      continue;
    seeded[leaf] = sloped_as(pick(first_wins(form->op, seed, element[leaf]), seed, element[leaf]),
                             seeded[leaf]);
  }
  return select(is_head, seeded, element);
}

ArrayExpr running(Origin origin, Op op, const ArrayExpr& vector) {
  const Sweep sweep(origin, under(op), vector, size_of(vector));
  return sweep.scan(sweep.element(), {sweep.output(sweep.prefix())}).front();
}

ArrayExpr offsets_from(Origin origin, const ArrayExpr& lengths, ir::Complaint negative) {
  const Space each = space_over(extents_of(lengths));
  const Expr wide = index_from(element_in(each, lengths).front(), Excess::ShapeError);
  const Sweep sweep(origin, under(Op::Add), generate(origin, each, {wide}),
                    checked_space(origin, {size_of(lengths) + 1}).extents.front());
  const Expr length = sweep.previous_element().front();
  const Expr checked = require(origin, length >= 0, length, negative, {sweep.column() - 1, length});
  // No term is negative, so the first sum that overflows is.
  const Expr sum = sweep.prefix().front();
  const Expr offset =
      require(origin, sum >= 0, sum,
              {ir::ErrorKind::Shape, "the sum of the first {} lengths overflows 64 bits"},
              {sweep.column()});
  return sweep.scan({pick(sweep.has_previous(), checked, 0)}, {sweep.output({offset})}).front();
}

} // namespace weft::detail
