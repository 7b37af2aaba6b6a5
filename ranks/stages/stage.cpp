#include "ranks/stages/stage.hpp"

#include "dsl/src/ir/notation.hpp"
#include "ranks/stages/reach.hpp"

namespace weft::ranks {

using namespace detail;

namespace {

/// Each rank keeps what it finds in its own range.
class CompactStage final : public Stage {
public:
  CompactStage(const Blueprint& blueprint, const ArrayExpr& array)
      : blueprint_(blueprint), array_(array), form_(*array->as<ir::Compact>()),
        reach_(blueprint, array, form_.space, types_of(form_.element)) {}

  std::vector<Held> run(Context& context) override {
    Team& team = context.team();
    const std::int64_t size = context.extents(form_.space.extents).front();
    const bool is_cut = size != 0 && reach_.wants_cut(context, 0);
    const Digits digits = is_cut ? reach_.digits(context, 0) : Digits();
    SplitJob& part = parts_[digits.empty() ? 0 : 1]([&] { return split_job(digits); });
    const Share share = is_cut ? part.share(context) : Share{Cut(team.size(), {0, size}), size};
    Held kept{types_of(form_.element), {}, {}, part.job.run(context, share).front()};
    if (!kept.local) kept.local = blank(team, kept.types, {0});
    std::vector<std::int64_t> counts = team.agree_on(kept.local ? kept.local->size : 0);
    if (Story* story = team.story()) {
      story->note_guess();
      counts = extents_of(scaled(share.cut, share.unit));
    }
    if (is_cut) kept.cut = cut_by_counts(counts);
    kept.extents = {is_cut ? kept.cut.back().limit : counts.front()};
    if (!is_cut && std::ranges::count(counts, counts.front()) != team.size()) {
      kept.cut.resize(team.size());
      kept.cut.front() = {0, counts.front()};
      kept =
          made_whole(team, std::move(kept), "what rank 0 keeps, as the others round differently");
    }
    const auto count = static_cast<Bits>(kept.extents.front());
    return {std::move(kept), Held{{Type::I64}, {}, {}, {}, {count}}};
  }

private:
  [[nodiscard]] SplitJob split_job(const Digits& digits) const {
    Split split = Split::along(form_.space, 0, digits);
    const ArrayExprs parts = ir::make_parts(split.restricted(form_), array_->origin);
    const Space front = space_over({read_inside(parts[1], {}).front()});
    Job job(blueprint_, {generate(array_->origin, front, element_in(front, parts[0]))}, split);
    return {std::move(split), std::move(job)};
  }

  const Blueprint& blueprint_;
  ArrayExpr array_;
  const ir::Compact& form_;
  Reach reach_;
  std::array<Lazy<SplitJob>, 2> parts_;
};

/// Every rank calls the function, on whole arrays.
class ForeignStage final : public Stage {
public:
  ForeignStage(const Blueprint& blueprint, const Node& original, const ArrayExpr& array)
      : types_(types_of(array)), extents_(array->as<ir::Foreign>()->extents),
        job_(blueprint, {with_copies(blueprint, array)}, checked_extents(blueprint, array)) {
    job_.set_function(blueprint.binding(original));
  }

  std::vector<Held> run(Context& context) override {
    return {{types_, context.extents(extents_), {}, job_.run_whole(context).front()}};
  }

private:
  static Exprs checked_extents(const Blueprint& blueprint, const ArrayExpr& array) {
    Exprs extents = detail::extents_of(array);
    for (const ArrayExpr& argument : array->as<ir::Foreign>()->arguments)
      extents = joined(extents, blueprint.extents_of(argument));
    return extents;
  }

  /// A job reaches its sources only through reads.
  static ArrayExpr with_copies(const Blueprint& blueprint, const ArrayExpr& array) {
    ir::Foreign form = *array->as<ir::Foreign>();
    for (ArrayExpr& argument : form.arguments) {
      const Space space = space_over(blueprint.extents_of(argument));
      argument = generate(array->origin, space, element_in(space, argument));
    }
    form.fallback = generate(array->origin, space_over(form.extents), zeros(types_of(array)));
    return ir::make_array(array->signature, std::move(form), array->origin);
  }

  Types types_;
  Exprs extents_;
  Job job_;
};

/// A transform that has only one row.
class WholeStage final : public Stage {
public:
  WholeStage(const Blueprint& blueprint, const ArrayExpr& array) : rows_(blueprint, array) {}

  std::vector<Held> run(Context& context) override {
    return {rows_.run_whole(context, Operands::ReleaseAll)};
  }

private:
  RowStage rows_;
};

} // namespace

std::unique_ptr<Stage> make_stage(const Blueprint& blueprint, const Node& array,
                                  const ArrayExpr& fused) {
  using Made = std::unique_ptr<Stage>;
  const auto by_rows = [&]() -> Made { return std::make_unique<RowStage>(blueprint, fused); };
  return std::visit(ir::Overloaded{
      [&](const ir::OneOf<ir::Generate, ir::Spread> auto&) { return by_rows(); },
      [&](const ir::Fold&) { return make_fold_stage(blueprint, fused); },
      [&](const ir::FoldSegments&) { return make_segments_stage(blueprint, fused); },
      [&](const ir::Permute&) { return make_permute_stage(blueprint, fused); },
      [&](const ir::OneOf<ir::Scan, ir::Recur> auto&) {
        return make_sweep_stage(blueprint, fused);
      },
      [&](const ir::Sort&) {
        return array.signature.rank == 1 ? make_sort_stage(blueprint, fused) : by_rows();
      },
      [&](const ir::Fourier& x) -> Made {
        return x.axis == 0 ? std::make_unique<WholeStage>(blueprint, fused) : by_rows();
      },
      [&](const ir::Compact&) -> Made { return std::make_unique<CompactStage>(blueprint, fused); },
      [&](const ir::Foreign&) -> Made {
        return std::make_unique<ForeignStage>(blueprint, array, fused);
      },
      []<class F>(const F&) -> Made
        requires ir::ScalarForm<F> || ir::TransformedForm<F> ||
                     ir::OneOf<F, ir::Parameter, ir::Input, ir::Branch, ir::Repeat, ir::Part>
      { ir::internal_error("this form is no stage"); },
      },
      fused->form);
}

} // namespace weft::ranks
