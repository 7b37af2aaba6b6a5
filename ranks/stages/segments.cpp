// The segments are cut, and each rank stores the bounds of its own. The ranks agree on the
// positions that those span, which are then the rows of a job: it folds each segment in order from
// the segment's own start, so no bit depends on the cut.
#include "dsl/src/ir/notation.hpp"
#include "ranks/stages/reach.hpp"

namespace weft::ranks {

using namespace detail;

namespace {

class SegmentsStage final : public Stage {
public:
  SegmentsStage(const Blueprint& blueprint, const ArrayExpr& array)
      : blueprint_(blueprint), array_(array), form_(*array->as<ir::FoldSegments>()),
        elements_(blueprint, generate(array->origin, form_.space, form_.element), form_.space,
                  types_of(array)),
        bounds_(blueprint, generate(array->origin, form_.segments, {form_.first, form_.limit})),
        own_bounds_(array_parameter({Type::I64, Type::I64}, array->signature.rank)) {}

  std::vector<Held> run(Context& context) override {
    Team& team = context.team();
    const std::int64_t size = context.extents(form_.space.extents).front();
    Held totals{types_of(array_), context.extents(form_.segments.extents)};
    if (size_of(totals.extents) == 0 ||
        !(elements_.wants_cut(context, 0) || bounds_.reach().wants_cut(context, 0))) {
      Job& job = whole_([&] {
        return Job(blueprint_, {array_}, joined(form_.space.extents, form_.segments.extents));
      });
      totals.local = size_of(totals.extents) == 0 ? blank(team, totals.types, totals.extents)
                                                  : job.run_whole(context).front();
      return {std::move(totals)};
    }
    Held bounds = bounds_.run_cut(context, Operands::Keep);
    totals.cut = bounds.cut;
    bounds = local_part(std::move(bounds), team.rank());
    const bool has_segments = bounds.extents.front() != 0;
    const Share share{
        .cut = spans_of(team, bounds, size), .rows = size, .runs_if_empty = has_segments};
    const Extents own = bounds.extents;
    context.bind(own_bounds_, std::move(bounds));
    totals.local = totals_([&] { return totals_job(); }).run(context, share).front();
    if (!has_segments) totals.local = blank(team, totals.types, own);
    return {std::move(totals)};
  }

private:
  static Cut spans_of(Team& team, const Held& bounds, std::int64_t size) {
    if (Story* story = team.story()) {
      story->note_guess();
      return even_cut(size, team.size());
    }
    Team::Words own{};
    team.attempt([&] {
      if (const std::int64_t count = bounds.local->size; count != 0)
        own = {static_cast<std::int64_t>(element_of(team, bounds, 0, 0)),
               static_cast<std::int64_t>(element_of(team, bounds, 1, count - 1))};
    });
    Cut spans;
    for (const Team::Words& words : team.agree(own)) spans.push_back({words[0], words[1]});
    return spans;
  }

  [[nodiscard]] Job totals_job() const {
    const Origin origin = array_->origin;
    const Split split = Split::along(form_.space, 0);
    const Space segments = space_over(detail::extents_of(own_bounds_));
    const Exprs bounds = element_in(segments, own_bounds_);
    const Expr length = bounds[1] - bounds[0];
    // Made to depend on the segment, so that each element is computed in its loop, and not stored.
    Exprs element = split(form_.element);
    for (Expr& leaf : element) leaf = pick(length >= 0, leaf, leaf);
    const ArrayExpr elements = generate(origin, split.space(), element);

    const Space terms =
        space_over({form_.seed.empty() || form_.seeds_on_right ? greatest(length, 1) : length});
    const Exprs term =
        read_inside(elements, {bounds[0] - split.rows().first + terms.index.front()});
    const Exprs& seed = form_.seed;
    Exprs total = read_inside(ir::make_array({array_->signature.leaves, 0},
                                             ir::Fold{terms, term, 0, form_.combine,
                                                      form_.seeds_on_right ? Exprs() : seed},
                                             origin),
                              {});
    if (form_.seeds_on_right && !seed.empty()) {
      const auto& [left, right, result] = form_.combine;
      total = select(length > 0, ir::substitute(result, joined(left, right), joined(total, seed)),
                     seed);
    }
    // A seed's failure counts even if the function ignores it.
    for (std::size_t leaf = 0; leaf != seed.size(); ++leaf)
      total[leaf] = apply(Op::After, seed[leaf], total[leaf]);
    return {blueprint_, {generate(origin, segments, total)}, split};
  }

  const Blueprint& blueprint_;
  ArrayExpr array_;
  const ir::FoldSegments& form_;
  Reach elements_;
  RowStage bounds_;
  ArrayExpr own_bounds_;
  Lazy<Job> whole_;

  Lazy<Job> totals_;
};

} // namespace

std::unique_ptr<Stage> make_segments_stage(const Blueprint& blueprint, const ArrayExpr& array) {
  return std::make_unique<SegmentsStage>(blueprint, array);
}

} // namespace weft::ranks
