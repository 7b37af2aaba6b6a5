// A fold along another axis than the cut one is done by rows. Along the cut one it is a tree: each
// level folds chunks of a fixed length, and the rank that has a chunk's first element finishes it.
// When few totals are left, every rank gets them all and folds those. The chunks' lengths follow
// from the whole array's extents alone, so every cut gives the same bits.
#include <bit>
#include <cmath>

#include "dsl/src/ir/notation.hpp"
#include "ranks/stages/reach.hpp"

namespace weft::ranks {

using namespace detail;

namespace {

class FoldStage final : public Stage {
public:
  FoldStage(const Blueprint& blueprint, const ArrayExpr& array)
      : blueprint_(blueprint), array_(array), form_(*array->as<ir::Fold>()),
        row_axis_(form_.axis == 0 ? 1 : 0), rows_(blueprint, array, row_axis_),
        totals_(ir::make_array({array->signature.leaves, array->signature.rank + 1},
                               ir::Parameter{}, {"the partial results"})) {}

  std::vector<Held> run(Context& context) override {
    const Extents space = context.extents(form_.space.extents);
    const Extents result = context.extents(detail::extents_of(array_));
    switch (way_for(context, space, result)) {
      case Way::Whole: return {rows_.run_whole(context, Operands::ReleaseAll)};
      case Way::ByRows: return {rows_.run_cut(context, Operands::ReleaseAll)};
      case Way::Tree: break;
    }
    const double total_bytes = bytes_of(types_of(array_), result);
    Held totals = first_level(context, space[form_.axis], result);
    for (;;) {
      const std::int64_t length = totals.extents.front();
      const std::int64_t fan_in = chunk_length(context, length, total_bytes, total_bytes);
      if (length <= fan_in) break;
      context.bind(totals_, std::move(totals));
      totals = level(context, later_([&] { return in_chunks(over_totals({})); }), length, fan_in,
                     result);
    }
    context.bind(totals_,
                 made_whole(context.team(), std::move(totals), "the last partial results"));
    Job& last = last_([&] { return Job(blueprint_, {over_totals(form_.seed)}, {}); });
    return {{types_of(array_), result, {}, last.run_whole(context).front()}};
  }

private:
  enum class Way : std::uint8_t { Whole, ByRows, Tree };

  [[nodiscard]] Way way_for(Context& context, const Extents& space, const Extents& result) const {
    constexpr std::int64_t enough_rows = 64;
    const Reach& reach = rows_.reach();
    const double bytes = bytes_of(types_of(array_), result);
    const double large = context.team().thresholds().large_bytes;
    const bool has_rows = !result.empty();
    if (has_rows && reach.follows(context, row_axis_)) return Way::ByRows;
    const bool has_terms = size_of(space) != 0;
    if (const auto source = reach.follows(context, form_.axis); source && has_terms)
      return has_rows && bytes >= std::max(large, *source / 16) ? Way::ByRows : Way::Tree;
    if (has_rows && (reach.touches(context, row_axis_) || bytes >= large ||
                     (result.front() >= enough_rows && reach.is_large(context))))
      return Way::ByRows;
    return has_terms && reach.wants_cut(context, form_.axis) ? Way::Tree : Way::Whole;
  }

  /// Long chunks fold quickly and leave few totals, but one that straddles two ranks must be sent.
  /// Of a few large terms it has fewer still, so that all ranks get some chunks.
  static std::int64_t chunk_length(Context& context, std::int64_t terms, double term_bytes,
                                   double total_bytes) {
    constexpr double longest = 1 << 16;
    const Thresholds& thresholds = context.team().thresholds();
    const double shortest =
        std::clamp(std::max(thresholds.slab_bytes / total_bytes, static_cast<double>(terms) / 64),
                   2.0, static_cast<double>(thresholds.shortest_chunk));
    const double room = std::max(thresholds.chunk_bytes, shortest * total_bytes);
    const double length =
        std::clamp(room / std::max(term_bytes, total_bytes / longest), shortest, longest);
    return static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(length)));
  }

  Held first_level(Context& context, std::int64_t length, const Extents& result) {
    const Reach& reach = rows_.reach();
    if (const Digits digits = reach.digits(context, form_.axis); !digits.empty()) {
      SplitJob& part = by_digit_([&] {
        return partial(array_, Split::by_leading_digit(form_.space, form_.axis, digits));
      });
      return totals_of(context, part.job, part.share(context), result);
    }
    const double term_bytes = reach.bytes_along(context, form_.axis) / static_cast<double>(length);
    const Thresholds& thresholds = context.team().thresholds();
    const double total_bytes = bytes_of(types_of(array_), result);
    // With no source to follow, the chunks must be enough to share out, but their totals not large.
    const auto chunks =
        static_cast<std::int64_t>(std::clamp(thresholds.large_bytes / total_bytes, 16.0, 1024.0));
    const std::int64_t most = std::max(thresholds.shortest_chunk, length / chunks);
    const std::int64_t chunk = chunk_length(context, length, term_bytes, total_bytes);
    return level(context, first_([&] { return in_chunks(array_); }), length,
                 term_bytes == 0 ? std::min(chunk, most) : chunk, result);
  }

  Held level(Context& context, SplitJob& part, std::int64_t length, std::int64_t chunk,
             const Extents& result) {
    context.bind(chunk_length_, chunk);
    Share share = part.share(context);
    share.is_last_alone = length % chunk != 0;
    return totals_of(context, part.job, std::move(share), result);
  }

  Held totals_of(Context& context, Job& job, Share share, const Extents& result) const {
    share.result = result;
    share.result.insert(share.result.begin(), share.rows);
    return {types_of(array_), share.result, share.cut, job.run(context, share).front()};
  }

  [[nodiscard]] ArrayExpr over_totals(const Exprs& seed) const {
    const Space space = space_over(detail::extents_of(totals_));
    return ir::make_array(array_->signature,
                          ir::Fold{space, element_in(space, totals_), 0, form_.combine, seed},
                          array_->origin);
  }

  [[nodiscard]] SplitJob in_chunks(const ArrayExpr& fold) const {
    const ir::Fold& form = *fold->as<ir::Fold>();
    return partial(fold, Split::in_chunks(form.space, form.axis, chunk_length_));
  }

  /// `split` has put a new axis in front.
  [[nodiscard]] SplitJob partial(const ArrayExpr& fold, Split split) const {
    const ir::Fold& form = *fold->as<ir::Fold>();
    Job job(blueprint_,
            {ir::make_array(
                totals_->signature,
                ir::Fold{split.space(), split(form.element), form.axis + 1, form.combine, {}},
                array_->origin)},
            split);
    return {std::move(split), std::move(job)};
  }

  const Blueprint& blueprint_;
  ArrayExpr array_;
  const ir::Fold& form_;
  int row_axis_;
  RowStage rows_;
  ArrayExpr totals_;
  Expr chunk_length_ = scalar_parameter(Type::I64);
  Lazy<SplitJob> by_digit_;
  Lazy<SplitJob> first_;
  Lazy<SplitJob> later_;
  Lazy<Job> last_;
};

} // namespace

std::unique_ptr<Stage> make_fold_stage(const Blueprint& blueprint, const ArrayExpr& array) {
  return std::make_unique<FoldStage>(blueprint, array);
}

} // namespace weft::ranks
