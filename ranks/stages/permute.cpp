// Unless it is all small and whole, a permute goes one of three ways.
//
// - Few bins under a recognised operation: each rank combines its own elements into a copy of them,
//   and the copies are then combined.
// - Targets whose rows follow one axis, as an update's do: each rank takes the elements that go to
//   its own rows.
// - Otherwise pairs of a target and an element go to the owners, a slab at a time.
#include <cmath>

#include "dsl/src/ir/algebra.hpp"
#include "dsl/src/ir/notation.hpp"
#include "dsl/src/ops/accumulate.hpp"
#include "ranks/stages/reach.hpp"
#include "ranks/stages/sorter.hpp"

namespace weft::ranks {

using namespace detail;

namespace {

/// With an axis in both spaces. The first is then the one that the targets' rows follow, if the
/// targets are unique: the order of the others does not matter.
ir::Permute normalised(ir::Permute form) {
  if (form.target.empty()) {
    form.defaults.space = with_unit_axis(form.defaults.space);
    form.target = {index_literal(0)};
  }
  auto& [extents, index] = form.space;
  const auto leading = std::ranges::find_if(
      index, [&](const Expr& each) { return depends_on(*form.target.front(), *each); });
  if (index.empty() || (leading == index.end() && form.has_unique_targets)) {
    form.space = with_unit_axis(form.space);
  } else if (form.has_unique_targets) {
    const auto axis = leading - index.begin();
    std::rotate(extents.begin(), extents.begin() + axis, extents.begin() + axis + 1);
    std::rotate(index.begin(), leading, leading + 1);
  }
  return form;
}

std::optional<ir::Monoids> monoids_of(const Combiner& combine) {
  const auto literal_value = [](const Node& constant) {
    const auto [value, role] = *constant.as<ir::Constant>();
    return role == ir::Constant::Role::Literal ? std::optional(value) : std::nullopt;
  };
  return ir::recognise(combine, literal_value).monoids();
}

class PermuteStage final : public Stage {
public:
  PermuteStage(const Blueprint& blueprint, const ArrayExpr& array)
      : blueprint_(blueprint), array_(array), origin_(array->origin), types_(types_of(array)),
        form_(normalised(*array->as<ir::Permute>())), shape_(form_.defaults.space.extents),
        monoids_(monoids_of(form_.combine)),
        defaults_(blueprint, generate(origin_, form_.defaults.space, form_.defaults.element)),
        pairs_(blueprint, generate(origin_, form_.space, joined({position()}, kept_element()))),
        bins_(array_parameter(types_, static_cast<int>(shape_.size()))) {}

  std::vector<Held> run(Context& context) override {
    Team& team = context.team();
    const Extents shape = context.extents(shape_);
    const Extents space = context.extents(form_.space.extents);
    const Extents result = context.extents(detail::extents_of(array_));
    const bool follows_rows = !result.empty() && keeps_to_rows(context);
    const bool stays_cut =
        follows_rows ||
        (!result.empty() && (defaults_.will_cut(context) || defaults_.reach().is_large(context)));
    bool is_shared = stays_cut || pairs_.reach().is_large(context);
    for (int axis = 0; axis != std::ssize(space); ++axis)
      is_shared = is_shared || pairs_.reach().touches(context, axis);
    if (!is_shared) return {run_whole(context, result)};

    Held bins = defaults_.run(context, Operands::Keep);
    if (!bins.is_cut()) {
      const Cut cut = follows_rows && shape.front() == space.front()
                          ? pairs_.split_job({}).share(context).cut
                          : even_cut(shape.front(), team.size());
      bins = recut(team, std::move(bins), cut, "");
    }
    if (size_of(space) != 0) bins = updated(context, std::move(bins), space, follows_rows);
    if (!stays_cut)
      bins = reshaped(made_whole(team, std::move(bins), "the result, as it is small"), result);
    return {std::move(bins)};
  }

private:
  [[nodiscard]] Expr checked(const Exprs& target, const Expr& value) const {
    return if_inside(origin_, ir::target_outside, target, shape_, value);
  }
  [[nodiscard]] Expr position() const {
    return pick(form_.keep, checked(form_.target, ravel(form_.target, shape_)), -1);
  }
  [[nodiscard]] Exprs kept_element() const {
    return select(form_.keep, form_.element, zeros(types_));
  }
  [[nodiscard]] Exprs all_extents() const { return joined(shape_, form_.space.extents); }

  Held run_whole(Context& context, const Extents& result) {
    Job& job = whole_([&] { return Job(blueprint_, {array_}, all_extents()); });
    Held bins{types_, result, {}, job.run_whole(context, Operands::ReleaseAll).front()};
    const bool repeats =
        form_.has_unique_targets || (monoids_ && std::ranges::none_of(types_, ir::is_float));
    return repeats
               ? bins
               : from_rank(context.team(), std::move(bins), 0,
                           "the result on rank 0, as the order of updates differs between ranks");
  }

  /// Whether each row of a cut source goes to a row of its own, as under `vmap`.
  [[nodiscard]] bool keeps_to_rows(Context& context) const {
    const Node* row = form_.target.front().get();
    while (const auto* check = row->as<ir::Require>()) row = check->value.get();
    return row == form_.space.index.front().get() && pairs_.reach().touches(context, 0);
  }

  Held updated(Context& context, Held bins, const Extents& space, bool follows_rows) {
    if (monoids_ && !follows_rows && !form_.has_unique_targets &&
        bins.bytes() < context.team().thresholds().large_bytes &&
        bins.bytes() <= bytes_of(types_, space))
      return through_copies(context, std::move(bins), *monoids_);
    Team& team = context.team();
    if (const std::optional<Cut> cut = owners_cut(context, bins, space.front())) {
      // A slab reads its sources through views, which stops the job from giving up the bins. So it
      // may copy them, and none is smaller than a rank's part of those.
      const double room = std::max(team.thresholds().slab_bytes, bins.bytes() / team.size());
      for (const auto& [slab, operands] :
           slabs_of(context, elements(), *cut, types_of(values_), space, room))
        bins = by_owners(context, std::move(bins), slab, operands);
      return bins;
    }
    return through_pairs(context, std::move(bins), space);
  }

  /// Parts of each rank's rows whose elements take about `room` bytes, or as many as `stage` would
  /// fetch again for each. The last ends the stage.
  static std::vector<std::pair<Cut, Operands>> slabs_of(Context& context, RowStage& stage,
                                                        const Cut& cut, const Types& types,
                                                        const Extents& space, double room) {
    const std::int64_t longest = std::ranges::max(extents_of(cut));
    const double bytes = bytes_of(types, with_rows(space, longest));
    std::int64_t count = 1;
    if (bytes > room && context.team().story() == nullptr) {
      const double wanted = std::ceil(bytes / std::max(room, stage.repeated_bytes(context, cut)));
      count = static_cast<std::int64_t>(std::clamp(wanted, 1.0, static_cast<double>(longest)));
    }
    std::vector<std::pair<Cut, Operands>> slabs(count, {cut, Operands::ReleaseBound});
    for (std::int64_t k = 0; k != count; ++k)
      for (Range& rows : slabs[k].first) rows = rows.part(k, count);
    slabs.back().second = Operands::ReleaseAll;
    return slabs;
  }

  Held through_copies(Context& context, Held bins, const ir::Monoids& monoids) {
    const Digits digits = pairs_.reach().digits(context, 0);
    SplitJob& part = copy_[digits.empty() ? 0 : 1]([&] {
      Split split = Split::along(form_.space, 0, digits);
      ir::Permute form = std::get<ir::Permute>(split.restricted(form_));
      for (std::size_t leaf = 0; leaf != types_.size(); ++leaf)
        form.defaults.element[leaf] = literal(types_[leaf], monoids[leaf].identity);
      Job job(blueprint_, {ir::make_array(bins_->signature, std::move(form), origin_)},
              joined(split.extents(), shape_), split.rows());
      return SplitJob{std::move(split), std::move(job)};
    });
    const Share share = part.share(context);
    std::vector<std::int64_t> counts;
    for (const Range rows : share.cut) counts.push_back(rows.is_empty() ? 0 : 1);
    Held copies{types_, bins.extents, cut_by_counts(counts), part.job.run(context, share).front()};
    copies.extents.insert(copies.extents.begin(), copies.cut.back().limit);
    const Extents own = with_rows(copies.extents, counts[context.team().rank()]);
    copies.local =
        own.front() == 0 ? blank(context.team(), types_, own) : reshaped(copies.local, own);

    const Cut cut = bins.cut;
    context.bind(copies_, std::move(copies));
    context.bind(bins_, std::move(bins));
    return merge_([&] { return RowStage(blueprint_, merged()); }).run_over(context, cut);
  }

  /// The copies are combined first, so that a full bin of floats does not swallow them one by one.
  [[nodiscard]] ArrayExpr merged() const {
    const Space each = space_over(detail::extents_of(bins_));
    const Accumulation how{0, From::Left, as_function(form_.combine), {}, true};
    const auto copy = [&](const Expr& k) {
      return read_inside(copies_, with_new_axis(each.index, 0, k));
    };
    const Exprs all =
        accumulate_in_loop(how, index_literal(0), detail::extents_of(copies_).front(), copy);
    return generate(origin_, each, how.combine(all, element_in(each, bins_)));
  }

  /// The job that applies a rank's own elements, and where those go.
  struct Owned {
    SplitJob part;
    Bounds rows;
  };

  Owned& owned() {
    return owned_([&] {
      Split split = Split::along(form_.space, 0);
      const Exprs target = split(form_.target);
      const Exprs value = read_inside(values_, with_axis(split.space().index, 0, split.rows().row));
      const Space each = space_over(detail::extents_of(bins_));
      const ir::Permute form{{each, element_in(each, bins_)},
                             split.space(),
                             slice_of(value, 1, types_.size()),
                             form_.keep->as<ir::Constant>() != nullptr ? form_.keep : value.front(),
                             with_axis(target, 0, checked(target, target.front() - start_)),
                             form_.combine,
                             form_.has_unique_targets,
                             form_.is_one_by_one};
      Job job(blueprint_, {ir::make_array(bins_->signature, form, origin_)},
              joined(split.extents(), shape_), split.rows());
      Bounds rows({target.front()}, job.survey().counters, split.rows());
      return Owned{{std::move(split), std::move(job)}, std::move(rows)};
    });
  }

  /// Nothing unless each rank's targets are then all its own, or outside the array.
  std::optional<Cut> owners_cut(Context& context, const Held& bins, std::int64_t rows) {
    const Bounds& bounds = owned().rows;
    if (bounds.depends_on_data()) return std::nullopt;
    const Bounds::Numbers numbers = bounds.numbers(context);
    Cut cut = preimage(bins.cut, rows, [&](std::int64_t row) {
      const Intervals targets = bounds.over({row, row + 1}, numbers).front();
      return targets.empty() ? 0 : targets.front().low;
    });
    for (std::size_t rank = 0; rank != cut.size(); ++rank)
      if (!bins.cut[rank].contains(
              hull_within(bounds.over(cut[rank], numbers).front(), bins.extents.front())) &&
          !cut[rank].is_empty())
        return std::nullopt;
    return cut;
  }

  RowStage& elements() {
    return elements_([&] {
      return RowStage(blueprint_,
                      generate(origin_, form_.space, joined({form_.keep}, kept_element())));
    });
  }

  /// The elements are stored first, as they may read the rows that are then changed in place.
  Held by_owners(Context& context, Held bins, const Cut& cut, Operands operands) {
    const int rank = context.team().rank();
    context.bind(values_, elements().run_over(context, cut));
    Held result{bins.types, bins.extents, bins.cut, cut[rank].is_empty() ? bins.local : nullptr};
    context.bind(start_, bins.cut[rank].first);
    context.bind(bins_, local_part(std::move(bins), rank));
    const Share share{cut, context.integer(form_.space.extents.front())};
    const StoragePtr changed = owned().part.job.run(context, share, operands).front();
    context.free(*values_);
    if (changed) result.local = changed;
    return result;
  }

  Held through_pairs(Context& context, Held bins, const Extents& space) {
    Team& team = context.team();
    const Cut cut = pairs_.split_job({}).share(context).cut;
    const Types types = joined({Type::I64}, types_);
    tell_exchange(team, bytes_of(types, space),
                  "each element with its target, to the rank that has that");
    Scatterer& scatterer = scatterer_([&] { return Scatterer(blueprint_, origin_, form_); });
    for (const auto& [slab, operands] :
         slabs_of(context, pairs_, cut, types, space, team.thresholds().slab_bytes)) {
      Held pairs = local_part(pairs_.run_over(context, slab), team.rank());
      const Extents flat{size_of(pairs.extents)};
      bins =
          scatterer.scatter(context, std::move(bins), reshaped(std::move(pairs), flat), operands);
    }
    return bins;
  }

  const Blueprint& blueprint_;
  ArrayExpr array_;
  Origin origin_;
  Types types_;
  ir::Permute form_;
  Exprs shape_;
  std::optional<ir::Monoids> monoids_;
  RowStage defaults_;
  RowStage pairs_;
  ArrayExpr bins_;
  ArrayExpr copies_ = ir::make_array({bins_->signature.leaves, bins_->signature.rank + 1},
                                     ir::Parameter{}, {"each rank's bins"});
  ArrayExpr values_ =
      array_parameter(joined({Type::Bool}, types_), static_cast<int>(form_.space.index.size()));
  Expr start_ = scalar_parameter(Type::I64);
  Lazy<Job> whole_;
  std::array<Lazy<SplitJob>, 2> copy_;
  Lazy<RowStage> merge_;
  Lazy<RowStage> elements_;
  Lazy<Owned> owned_;
  Lazy<Scatterer> scatterer_;
};

} // namespace

std::unique_ptr<Stage> make_permute_stage(const Blueprint& blueprint, const ArrayExpr& array) {
  return std::make_unique<PermuteStage>(blueprint, array);
}

} // namespace weft::ranks
