// The segments are cut. The ranks agree on the positions that each one's segments span, compute the
// elements there, and fold each segment in order from its own start, so no bit depends on the cut.
#include "dsl/src/ir/notation.hpp"
#include "ranks/stages/reach.hpp"

namespace weft::ranks {

using namespace detail;

namespace {

class SegmentsStage final : public Stage {
public:
  SegmentsStage(const Blueprint& blueprint, const ArrayExpr& array)
      : blueprint_(blueprint), array_(array), form_(*array->as<ir::FoldSegments>()),
        elements_(blueprint, generate(array->origin, form_.space, form_.element)),
        bounds_(blueprint, generate(array->origin, form_.segments, {form_.first, form_.limit})),
        values_(ir::make_array({array->signature.leaves, 1}, ir::Parameter{}, {"the elements"})) {}

  std::vector<Held> run(Context& context) override {
    Team& team = context.team();
    const std::int64_t size = context.extents(form_.space.extents).front();
    Held totals{types_of(array_), context.extents(form_.segments.extents)};
    if (size_of(totals.extents) == 0 ||
        !(elements_.reach().wants_cut(context, 0) || bounds_.reach().wants_cut(context, 0))) {
      Job& job = whole_([&] {
        return Job(blueprint_, {array_}, joined(form_.space.extents, form_.segments.extents));
      });
      totals.local = size_of(totals.extents) == 0 ? blank(team, totals.types, totals.extents)
                                                  : job.run_whole(context).front();
      return {std::move(totals)};
    }
    Share share = bounds_.split_job({}).share(context);
    const Cut spans = spans_of(context, share, size);
    context.bind(values_, local_part(elements_.run_over(context, spans), team.rank()));
    context.bind(start_, spans[team.rank()].first);
    totals.cut = share.cut;
    share.result = totals.extents;
    totals.local = totals_([&] { return totals_job(); }).run(context, share).front();
    return {std::move(totals)};
  }

private:
  Cut spans_of(Context& context, const Share& share, std::int64_t size) {
    Team& team = context.team();
    const StoragePtr ends = ends_([&] { return ends_job(); }).run(context, share).front();
    Team::Words own{};
    team.attempt([&] {
      for (std::size_t k = 0; ends && k != 2; ++k)
        own[k] = *static_cast<const std::int64_t*>(host_data(*ends, k));
    });
    if (Story* story = team.story()) {
      story->note_guess();
      return even_cut(size, team.size());
    }
    Cut spans;
    for (const Team::Words& words : team.agree(own))
      spans.push_back(Range{words[0], words[1]} & Range{0, size});
    return spans;
  }

  [[nodiscard]] Job ends_job() const {
    const Split split = Split::along(form_.segments, 0);
    const auto& [extents, index] = split.space();
    Exprs last;
    for (const Expr& extent : extents) last.push_back(extent - 1);
    const Exprs ends = joined(ir::substitute({split(form_.first)}, index, zeros(types_of(index))),
                              ir::substitute({split(form_.limit)}, index, last));
    return {blueprint_, {generate(array_->origin, {}, ends)}, split};
  }

  [[nodiscard]] Job totals_job() const {
    const Split split = Split::along(form_.segments, 0);
    const Expr first = split(form_.first);
    const Expr length = split(form_.limit) - first;
    const Space terms = space_over({greatest(length, 1)});
    // Only a segment that follows one whose bounds fail can leave the span.
    const Expr position = first - start_ + terms.index.front();
    const Exprs term = select(in_bounds(position, detail::size_of(values_)),
                              read(array_->origin, values_, {position}), zeros(types_of(array_)));
    Exprs total =
        read_inside(ir::make_array({array_->signature.leaves, 0},
                                   ir::Fold{terms, term, 0, form_.combine, {}}, array_->origin),
                    {});
    if (const Exprs& seed = form_.seed; !seed.empty()) {
      const auto& [left, right, result] = form_.combine;
      const Exprs operands = form_.seeds_on_right ? joined(total, seed) : joined(seed, total);
      total = select(length > 0, ir::substitute(result, joined(left, right), operands), seed);
      // A seed's failure counts even if the function ignores it.
      for (std::size_t leaf = 0; leaf != seed.size(); ++leaf)
        total[leaf] = apply(Op::After, seed[leaf], total[leaf]);
    }
    for (Expr& leaf : total) leaf = require({}, length >= 0, leaf, {}, {}); // If the bounds fail.
    return {blueprint_, {generate(array_->origin, split.space(), total)}, split};
  }

  const Blueprint& blueprint_;
  ArrayExpr array_;
  const ir::FoldSegments& form_;
  RowStage elements_;
  RowStage bounds_;
  ArrayExpr values_;
  Expr start_ = scalar_parameter(Type::I64);
  Lazy<Job> whole_;
  Lazy<Job> ends_;
  Lazy<Job> totals_;
};

} // namespace

std::unique_ptr<Stage> make_segments_stage(const Blueprint& blueprint, const ArrayExpr& array) {
  return std::make_unique<SegmentsStage>(blueprint, array);
}

} // namespace weft::ranks
