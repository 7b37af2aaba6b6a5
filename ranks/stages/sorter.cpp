#include "ranks/stages/sorter.hpp"

#include <cstring>

#include "dsl/src/ir/notation.hpp"
#include "dsl/src/ops/order.hpp"

namespace weft::ranks {

using namespace detail;

namespace {

Expr ordinal_at(Origin origin, const ArrayExpr& sorted, const Expr& position) {
  return convert(Type::U64, ordinal_of(read(origin, sorted, {position}).front()));
}

ArrayExpr sort_of(Origin origin, const ArrayExpr& elements) {
  const Space space = space_over(detail::extents_of(elements));
  return ir::make_array(elements->signature, ir::Sort{space, element_in(space, elements)}, origin);
}

ArrayExpr samples_of(Origin origin, const ArrayExpr& sorted, const ArrayExpr& positions) {
  return map_leaves(origin, positions, [&](std::size_t /*leaf*/, const Expr& position) {
    return ordinal_at(origin, sorted, position);
  });
}

ArrayExpr places_in(Origin origin, const ArrayExpr& sorted, const ArrayExpr& ordinals) {
  return map_leaves(origin, ordinals, [&](std::size_t /*leaf*/, const Expr& ordinal) {
    const Exprs ends = variables({Type::I64, Type::I64});
    const Expr middle = (ends[0] + ends[1]) >> 1;
    const Exprs next = select(ordinal_at(origin, sorted, middle) < convert(Type::U64, ordinal),
                              {middle + 1, ends[1]}, {ends[0], middle});
    return repeat_while(ends, {index_literal(0), detail::size_of(sorted)}, ends[0] < ends[1], next)
        .front();
  });
}

ArrayExpr combined(Origin origin, const ir::Permute& model, const ArrayExpr& bins,
                   const ArrayExpr& pairs, const Expr& start) {
  const Space each = space_over(detail::extents_of(bins));
  const Space space = space_over(detail::extents_of(pairs));
  const Exprs pair = element_in(space, pairs);
  return ir::make_array(bins->signature,
                        ir::Permute{{each, element_in(each, bins)},
                                    space,
                                    {pair.begin() + 1, pair.end()},
                                    literal(Type::Bool, 1),
                                    {pair.front() - start},
                                    model.combine,
                                    model.has_unique_targets,
                                    model.is_one_by_one},
                        origin);
}

} // namespace

Sorter::Sorter(const Blueprint& blueprint, Origin origin, const Types& types)
    : elements_(array_parameter(types, 1)), sort_(blueprint, {sort_of(origin, elements_)}, {}),
      sample_(blueprint, {samples_of(origin, elements_, questions_)}, {}),
      search_(blueprint, {places_in(origin, elements_, questions_)}, {}) {}

Held Sorter::sorted(Context& context, Held own) {
  Held result{own.types, own.extents};
  context.bind(elements_, std::move(own));
  result.local = sort_.run_whole(context).front();
  context.free(*elements_);
  return result;
}

std::vector<std::int64_t> Sorter::look_up(Context& context, Job& job, const Held& sorted,
                                          const std::vector<std::int64_t>& questions) {
  Held asked{{Type::I64}, {std::ssize(questions)}};
  context.team().attempt([&] { asked.local = storage_of(questions); });
  context.bind(questions_, std::move(asked));
  context.bind(elements_, sorted);
  const StoragePtr found = job.run_whole(context).front();
  context.free(*elements_);
  std::vector<std::int64_t> answers(questions.size());
  context.team().attempt([&] {
    std::copy_n(static_cast<const std::int64_t*>(host_data(*found, 0)), answers.size(),
                answers.begin());
  });
  return answers;
}

Sorter::Ordinals Sorter::ordinals_at(Context& context, const Held& sorted,
                                     const std::vector<std::int64_t>& positions) {
  return look_up(context, sample_, sorted, positions);
}

std::vector<std::int64_t> Sorter::places_of(Context& context, const Held& sorted,
                                            const Ordinals& ordinals) {
  return look_up(context, search_, sorted, ordinals);
}

Scatterer::Scatterer(const Blueprint& blueprint, Origin origin, const ir::Permute& model)
    : bins_(array_parameter(types_of(model.combine.left), 1)),
      pairs_(array_parameter(joined({Type::I64}, types_of(bins_)), 1)),
      sorter_(blueprint, origin, types_of(pairs_)),
      combine_(blueprint, {combined(origin, model, bins_, pairs_, start_)}, {}) {}

Held Scatterer::scatter(Context& context, Held bins, Held pairs, Operands operands) {
  Team& team = context.team();
  const Cut owners = scaled(bins.cut, size_of(with_rows(bins.extents, 1)));
  const auto ordinal = [](std::int64_t position) { return position ^ INT64_MIN; };
  Sorter::Ordinals starts;
  for (const Range owned : owners) starts.push_back(ordinal(owned.first));
  pairs = sorter_.sorted(context, std::move(pairs));
  std::vector<std::int64_t> places = sorter_.places_of(context, pairs, starts);
  places.push_back(pairs.extents.front());
  Cut parts;
  for (int rank = 0; rank != team.size(); ++rank) parts.push_back({places[rank], places[rank + 1]});
  context.bind(pairs_, all_to_all(team, std::exchange(pairs, {}), parts).rows);

  const Extents own = with_rows(bins.extents, bins.cut[team.rank()].size());
  context.bind(
      bins_,
      {bins.types, {size_of(own)}, {}, reshaped(std::exchange(bins.local, {}), {size_of(own)})});
  context.bind(start_, owners[team.rank()].first);
  bins.local = reshaped(combine_.run_whole(context, operands).front(), own);
  return bins;
}

} // namespace weft::ranks
