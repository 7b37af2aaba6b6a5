// A function is bracketed freely if it is recognised or the user vouches for it. One that applies a
// recognised operator to the state and to a function of the element becomes a map and that
// operator. For any other both ways are built, and transform/associativity.cpp tries the function.
//
// A maximum that is written with a comparison is associative but for NaN. It gets a third way, in
// which one more leaf mends that.
#include "dsl/src/ops/accumulate.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "dsl/src/ir/algebra.hpp"
#include "dsl/src/ir/nested.hpp"
#include "dsl/src/ir/notation.hpp"
#include "dsl/src/ir/rewrite.hpp"
#include "dsl/src/ops/half_sums.hpp"

namespace weft::detail {
namespace {

bool is_recognised(const Combiner& combine) {
  const ir::Algebra algebra = ir::recognise(combine, [](const ir::Node& constant) {
    const auto [value, role] = std::get<ir::Constant>(constant.form);
    return role == ir::Constant::Role::Literal ? std::optional(value) : std::nullopt;
  });
  for (std::size_t leaf = 0; leaf != algebra.leaves.size(); ++leaf)
    if (!algebra.leaves[leaf].monoid && !ir::is_half_sum(combine, leaf))
      return algebra.keeps_left();
  return true;
}

/// A function as `combine(state, term(element))`, where `combine` is recognised.
struct Separated {
  Combiner combine;
  std::function<Exprs(const Exprs& element)> term;
};

std::optional<Separated> separated(const Combiner& function, From from) {
  const Exprs& state = from == From::Left ? function.left : function.right;
  const auto is_term = [&](const Expr& operand) {
    return std::ranges::none_of(state,
                                [&](const Expr& leaf) { return depends_on(*operand, *leaf); });
  };
  Combiner combine{variables(types_of(state)), variables(types_of(state)), {}};
  Exprs terms;
  for (std::size_t leaf = 0; leaf != state.size(); ++leaf) {
    const auto* form = function.result[leaf]->as<ir::Apply>();
    if (form == nullptr || form->operands.size() != 2) return std::nullopt;
    const bool is_state_first = form->operands.front().get() == state[leaf].get();
    const Expr& term = form->operands[is_state_first ? 1 : 0];
    if (form->operands[is_state_first ? 0 : 1].get() != state[leaf].get() || !is_term(term))
      return std::nullopt;
    const bool subtracts = form->op == Op::Sub && is_state_first;
    terms.push_back(subtracts ? -term : term);
    combine.result.push_back(
        ir::make_scalar(term->type(), ir::Apply{subtracts ? Op::Add : form->op,
                                                {combine.left[leaf], combine.right[leaf]}}));
  }
  if (!is_recognised(combine)) return std::nullopt;
  return Separated{std::move(combine),
                   [terms, parameters = from == From::Left ? function.right
                                                           : function.left](const Exprs& element) {
                     return ir::substitute(terms, parameters, element);
                   }};
}

/// With no seed, the first element of a row starts the state as it is.
ArrayExpr terms_of(Origin origin, const Accumulation& how, const Separated& function,
                   const ArrayExpr& array) {
  const Space space = space_over(extents_of(array));
  const Exprs element = element_in(space, array);
  if (!how.seed.empty()) return generate(origin, space, function.term(element));
  const Expr& column = space.index[how.axis];
  const Expr is_later = how.from == From::Left ? column > 0 : column < space.extents[how.axis] - 1;
  return generate(origin, space, select(is_later, function.term(element), element));
}

/// The function with one more leaf, which marks a stretch that what comes before cannot affect: it
/// starts a row, or the function has forgotten a NaN in it. A NaN that the function would keep as
/// its state is dropped from any other stretch, as the real state would pass it by.
///
/// From a marked state, one element at a time, this is just the function. So it gives the plain
/// loop's result if it is associative.
Combiner minding_nans(const Combiner& function, From from) {
  const auto has_nan = [](const Exprs& leaves) {
    Expr found = literal(Type::Bool, 0);
    for (const Expr& leaf : leaves)
      if (ir::is_float(leaf->type())) found = found | apply(Op::Ne, leaf, leaf);
    return found;
  };
  auto [left, right, result] = traced(as_function(function), types_of(function.left));
  const Exprs marks = variables({Type::Bool, Type::Bool});
  const bool is_from_left = from == From::Left;
  const Expr& is_earlier_marked = marks[is_from_left ? 0 : 1];
  const Expr& is_later_marked = marks[is_from_left ? 1 : 0];
  const Expr had_nan = has_nan(is_from_left ? left : right);
  const Expr keeps_nan = has_nan(result);
  const Exprs value = select(is_later_marked | (had_nan & keeps_nan & !is_earlier_marked),
                             is_from_left ? right : left, result);
  return {joined(left, {marks[0]}), joined(right, {marks[1]}),
          joined(value, {marks[0] | marks[1] | (had_nan & !keeps_nan)})};
}

/// Whether the position starts a row that has no seed.
Expr starts_row(const Accumulation& how, const Space& space) {
  if (!how.seed.empty()) return literal(Type::Bool, 0);
  const Expr& column = space.index[how.axis];
  return how.from == From::Left ? column == 0 : column == space.extents[how.axis] - 1;
}

ArrayExprs built_minding_nans(Origin origin, const Accumulation& how, const Combiner& marking,
                              const ArrayExpr& array, const Accumulate& build) {
  const Space space = space_over(extents_of(array));
  const Exprs seed = how.seed.empty() ? how.seed : joined(how.seed, {literal(Type::Bool, 1)});
  ArrayExprs results =
      build({how.axis, how.from, as_function(marking), seed, true},
            generate(origin, space, joined(element_in(space, array), {starts_row(how, space)})));
  for (ArrayExpr& result : results) {
    const Space each = space_over(extents_of(result));
    Exprs element = element_in(each, result);
    element.pop_back();
    result = generate(origin, each, std::move(element));
  }
  return results;
}

ArrayExpr fold_in_order(Origin origin, const Accumulation& how, const ArrayExpr& array) {
  Space space = space_over(extents_of(array));
  const Expr column = space.index[how.axis];
  if (how.seed.empty()) space.extents[how.axis] = reduced_length(origin, space.extents, how.axis);
  const Types types = types_of(array);
  // Inside a scalar function, a loop stays in its kernel.
  if (array->is_nested) {
    const Space rows = space_over(without_axis(space.extents, how.axis));
    const auto element_at = [&](const Expr& at) {
      return read(origin, array, with_new_axis(rows.index, how.axis, at));
    };
    return generate(origin, rows,
                    accumulate_in_loop(how, index_literal(0), space.extents[how.axis], element_at));
  }
  Exprs element = element_in(space, array);
  ir::Recur::Step step{variables(types), variables(types), {}, {}};
  step.next = advanced(how, step.state, step.element);
  if (how.seed.empty()) {
    const Expr is_first = variables({Type::Bool}).front();
    step.next = select(is_first, step.element, step.next);
    step.element.push_back(is_first);
    element.push_back(column == 0);
  }
  return ir::make_parts(ir::Recur{std::move(space),
                                  std::move(element),
                                  how.axis,
                                  false,
                                  how.seed.empty() ? zeros(types) : how.seed,
                                  std::move(step),
                                  {},
                                  {}},
                        origin)
      .front();
}

} // namespace

Combiner traced(const Combine& combine, const Types& types) {
  Combiner combiner{variables(types), variables(types), {}};
  combiner.result = combine(combiner.left, combiner.right);
  return combiner;
}

Combine as_function(Combiner combiner) {
  return [combiner = std::move(combiner)](const Exprs& a, const Exprs& b) {
    return ir::substitute(combiner.result, joined(combiner.left, combiner.right), joined(a, b));
  };
}

Exprs advanced(const Accumulation& how, const Exprs& state, const Exprs& element) {
  return how.from == From::Left ? how.combine(state, element) : how.combine(element, state);
}

Exprs accumulate_in_loop(const Accumulation& how, const Expr& first, const Expr& limit,
                         const std::function<Exprs(const Expr&)>& element_at) {
  const auto nth = [&](const Expr& count) {
    return element_at(how.from == From::Left ? first + count : limit - 1 - count);
  };
  const Exprs initial = how.seed.empty() ? nth(index_literal(0)) : how.seed;
  const Expr count = variables({Type::I64}).front();
  const Exprs state = variables(types_of(initial));
  return repeat_for(count, index_literal(how.seed.empty() ? 1 : 0), limit - first, state, initial,
                    advanced(how, state, nth(count)));
}

ArrayExprs accumulate(Origin origin, const Accumulation& how, const ArrayExpr& array, Rows rows,
                      const Accumulate& build) {
  const auto built = [&](const Combiner& combine, const ArrayExpr& terms, bool is_associative) {
    const HalfSums sums(combine);
    ArrayExprs results = build({how.axis, how.from, as_function(sums.widened(combine)),
                                sums.widened(how.seed), is_associative},
                               sums.widened(origin, terms));
    for (ArrayExpr& result : results) result = sums.narrowed(origin, result);
    return results;
  };
  const Combiner function = traced(how.combine, types_of(array));
  if (is_recognised(function)) return built(function, array, true);
  const bool knows_starts = rows == Rows::Whole || !how.seed.empty();
  if (const auto parts =
          knows_starts && !how.is_associative ? separated(function, how.from) : std::nullopt)
    return built(parts->combine, terms_of(origin, how, *parts, array), true);
  if (ir::has_array_work(function)) return built(function, array, false);
  if (how.is_associative) return built(function, array, true);
  ArrayExprs otherwise = built(function, array, false);
  if (knows_starts && ir::orders_floats(function)) {
    const Combiner marking = minding_nans(function, how.from);
    otherwise = ir::make_parts(
        ir::IfAssociative{marking, false, built_minding_nans(origin, how, marking, array, build),
                          std::move(otherwise)},
        origin);
  }
  return ir::make_parts(
      ir::IfAssociative{function, false, built(function, array, true), std::move(otherwise)},
      origin);
}

ArrayExpr fold_rows(Origin origin, const Accumulation& how, const ArrayExpr& array) {
  const auto build = [&](const Accumulation& chosen, const ArrayExpr& terms) -> ArrayExprs {
    if (!chosen.is_associative) return {fold_in_order(origin, chosen, terms)};
    return {fold(origin, terms, how.axis, traced(chosen.combine, types_of(terms)), chosen.seed)};
  };
  return accumulate(origin, how, array, Rows::Whole, build).front();
}

ArrayExpr permute_with(Origin origin, const ArrayExpr& defaults, Space space, Exprs element,
                       Expr keep, Exprs target, Combiner combine, bool is_associative) {
  const bool is_known = is_recognised(combine);
  const auto parts = is_associative || is_known ? std::nullopt : separated(combine, From::Right);
  if (parts) {
    element = parts->term(element);
    combine = parts->combine;
  }
  if (is_known || parts || (is_associative && !ir::has_array_work(combine))) {
    return permute(origin, defaults, std::move(space), std::move(element), std::move(keep),
                   std::move(target), std::move(combine));
  }
  const auto copy = [&](bool is_one_by_one) {
    const Space bins = space_over(extents_of(defaults));
    const Space own = space_over(space.extents);
    ir::Rewriter moved;
    moved.replace(space.index, own.index);
    Combiner function = traced(as_function(combine), types_of(defaults));
    if (!is_one_by_one)
      return permute(origin, defaults, own, moved(element), moved(keep), moved(target), function);
    return ir::make_array(defaults->signature,
                          ir::Permute{{bins, element_in(bins, defaults)},
                                      own,
                                      moved(element),
                                      moved(keep),
                                      moved(target),
                                      std::move(function),
                                      false,
                                      true},
                          origin);
  };
  if (ir::has_array_work(combine)) return copy(true);
  return ir::make_parts(ir::IfAssociative{combine, true, {copy(false)}, {copy(true)}}, origin)
      .front();
}

} // namespace weft::detail
