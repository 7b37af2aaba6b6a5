// Scans and recurrences. Along another axis than the first, the rows are independent. Along the
// first, a scan folds each rank's range, shares those totals, and scans again from what came
// before; a recurrence hands its state from rank to rank.
//
// An output is cut where its targets fall. If the ranks' targets mingle, they are scattered
// instead.
#include "dsl/src/ir/notation.hpp"
#include "dsl/src/ops/accumulate.hpp"
#include "ranks/stages/reach.hpp"
#include "ranks/stages/sorter.hpp"

namespace weft::ranks {

using namespace detail;

namespace {

using Output = ir::Scan::Output;

/// An output of rank 0 counts as one row.
Exprs shape_of(const Output& output) {
  return output.extents.empty() ? Exprs{index_literal(1)} : output.extents;
}

Exprs index_of(const Output& output) {
  const auto* position = output.target->as<ir::Ravel>();
  return position != nullptr && position->index.size() == output.extents.size()
             ? position->index
             : unravel(output.target, shape_of(output));
}

/// Ranges that hold `spans` and cover all the rows, if the spans are apart.
std::optional<Cut> covering(const Cut& spans, std::int64_t rows) {
  std::vector<int> order = ranks_in_order(spans);
  if (order.empty()) order = {0};
  Cut cut(spans.size());
  std::int64_t first = 0;
  for (auto rank = order.begin(); rank != order.end(); ++rank) {
    cut[*rank] = {first, rank + 1 != order.end() ? spans[rank[1]].first : rows};
    if (!cut[*rank].contains(spans[*rank])) return std::nullopt;
    first = cut[*rank].limit;
  }
  return cut;
}

template <class Form>
class SweepStage final : public Stage {
public:
  SweepStage(const Blueprint& blueprint, const ArrayExpr& array)
      : blueprint_(blueprint), array_(array), origin_(array->origin), form_(*array->as<Form>()),
        parts_(ir::make_parts(form_, origin_)), extents_(form_.space.extents),
        reach_(blueprint, array, form_.space, types_of(form_.element)),
        scatterers_(form_.outputs.size()) {
    for (const Output& output : form_.outputs) {
      extents_ = joined(extents_, output.extents);
      starts_.push_back(scalar_parameter(Type::I64));
      heights_.push_back(scalar_parameter(Type::I64));
    }
    const Exprs& state = [&]() -> const Exprs& {
      if constexpr (is_scan)
        return form_.element;
      else
        return form_.initial;
    }();
    carried_ =
        ir::make_array(ir::signature_of(state, static_cast<int>(form_.space.index.size())),
                       ir::Parameter{}, {is_scan ? "each rank's total" : "the state so far"});
  }

  std::vector<Held> run(Context& context) override {
    const Extents space = context.extents(form_.space.extents);
    std::vector<Held> results;
    for (const ArrayExpr& part : parts_)
      results.push_back({types_of(part), context.extents(detail::extents_of(part))});
    if (size_of(space) == 0 || !reach_.wants_cut(context, 0)) {
      const auto made =
          whole_([&] { return Job(blueprint_, parts_, extents_); }).run_whole(context);
      for (std::size_t k = 0; k != made.size(); ++k) results[k].local = made[k];
      return results;
    }
    const Digits digits = reach_.digits(context, 0);
    Plan& plan = plans_[digits.empty() ? 0 : 1]([&] { return plan_for(digits); });
    const Share share = share_for(context, plan);
    std::vector<bool> is_scattered;
    std::vector<std::optional<Cut>> cuts;
    for (std::size_t k = 0; k != form_.outputs.size(); ++k) {
      const std::optional<Cut>& cut = cuts.emplace_back(cut_of(context, plan, share, k));
      is_scattered.push_back(!cut);
      const Range own = cut ? (*cut)[context.team().rank()] : Range();
      context.bind(starts_[k], own.first);
      context.bind(heights_[k], own.size());
    }
    Job& job = job_for(plan, is_scattered);
    std::vector<StoragePtr> made = form_.axis != 0
                                       ? job.run(context, share)
                                       : run_along(context, plan, job, share, results.back());
    for (std::size_t k = 0; k != cuts.size(); ++k)
      finish(context, k, cuts[k], std::move(made[k]), results[k]);
    if (!is_scan && form_.axis != 0)
      finish(context, 0, scaled(share.cut, share.unit), made.back(), results.back());
    return results;
  }

private:
  static constexpr bool is_scan = std::same_as<Form, ir::Scan>;

  struct Plan {
    Split split;
    Form form;
    std::vector<Bounds> targets = {}; ///< For each output: whether it writes, and to which row.
    std::map<std::vector<bool>, Job> jobs = {};
    Lazy<Job> totals = {};
  };

  [[nodiscard]] Plan plan_for(const Digits& digits) const {
    Split split = Split::along(form_.space, 0, digits);
    Form form = std::get<Form>(split.restricted(form_));
    Plan plan{std::move(split), std::move(form)};
    Counters counters;
    add_counters(counters, plan.split.space());
    for (const Output& output : plan.form.outputs)
      plan.targets.emplace_back(Exprs{output.keep, index_of(output).front()}, counters,
                                plan.split.rows());
    return plan;
  }

  Share share_for(Context& context, Plan& plan) {
    const std::int64_t rows = context.integer(plan.split.all_rows());
    context.bind(carried_, {types_of(carried_), Extents(carried_->signature.rank)});
    const auto following = form_.axis == 0 ? Job::Following::Exactly : Job::Following::Loosely;
    return {
        job_for(plan, std::vector<bool>(form_.outputs.size())).cut_for(context, rows, following),
        rows,
        {},
        context.integer(plan.split.unit())};
  }

  std::optional<Cut> cut_of(Context& context, const Plan& plan, const Share& share,
                            std::size_t k) const {
    const std::int64_t rows = context.integer(shape_of(form_.outputs[k]).front());
    const Bounds::Numbers numbers = plan.targets[k].numbers(context);
    Cut spans;
    for (const Range range : share.cut) {
      const std::vector<Intervals> found = plan.targets[k].over(range, numbers);
      const bool writes = !range.is_empty() && !found[0].empty() && found[0].back().high != 0;
      spans.push_back(writes ? hull_within(found[1], rows) : Range());
    }
    return covering(spans, rows);
  }

  [[nodiscard]] Output own_output(const Plan& plan, std::size_t k, bool is_scattered) const {
    const Output& output = plan.form.outputs[k];
    const Space& space = plan.split.space();
    if (is_scattered) {
      return {space.extents, literal(Type::Bool, 1), position_in(space),
              joined({pick(output.keep, output.target, -1)},
                     select(output.keep, output.element, zeros(types_of(output.element))))};
    }
    const Exprs shape = with_axis(shape_of(output), 0, heights_[k]);
    Exprs index = index_of(output);
    const bool is_own_row = index.front().get() == plan.split.rows().row.get() &&
                            output.keep.get() == literal(Type::Bool, 1).get();
    index.front() = is_own_row ? index.front()->template as<ir::Apply>()->operands.front()
                               : index.front() - starts_[k];
    return {shape, output.keep, ravel(index, shape), output.element};
  }

  Job& job_for(Plan& plan, const std::vector<bool>& is_scattered) {
    if (const auto known = plan.jobs.find(is_scattered); known != plan.jobs.end())
      return known->second;
    Form form = plan.form;
    for (std::size_t k = 0; k != form.outputs.size(); ++k)
      form.outputs[k] = own_output(plan, k, is_scattered[k]);
    if (form.axis == 0) take_up(form);
    return plan.jobs
        .try_emplace(is_scattered, blueprint_, ir::make_parts(std::move(form), origin_),
                     joined(plan.split.extents(), extents_), plan.split.rows())
        .first->second;
  }

  void take_up(ir::Scan& form) const {
    const Exprs rest = without_axis(form.space.index, 0);
    const Space each = space_over(without_axis(form.space.extents, 0));
    const Accumulation how{0, From::Left, as_function(form.combine), {}, true};
    const auto total = [&](const Expr& k) {
      return read_inside(carried_, with_new_axis(each.index, 0, k));
    };
    const ArrayExpr before = compute(
        origin_, generate(origin_, each,
                          accumulate_in_loop(how, index_literal(0), greatest(turn_, 1), total)));
    const Exprs own = form.prefix;
    const Exprs prefix =
        select(apply(Op::Decided, turn_ > 0), how.combine(read_inside(before, rest), own), own);
    for (Output& output : form.outputs) {
      output.keep = ir::substitute({output.keep}, own, prefix).front();
      output.element = ir::substitute(output.element, own, prefix);
    }
  }

  void take_up(ir::Recur& form) const {
    const Exprs state = read(origin_, carried_, with_axis(form.space.index, 0, index_literal(0)));
    form.initial = select(turn_ > 0, state, form.initial);
  }

  [[nodiscard]] Job totals_job(const Plan& plan) const {
    const ir::Scan& scan = plan.form;
    const Expr& position = scan.space.index.front();
    const Exprs element =
        scan.is_backward
            ? ir::substitute(scan.element, {position}, {scan.space.extents.front() - 1 - position})
            : scan.element;
    return {blueprint_,
            {ir::make_array(carried_->signature,
                            ir::Fold{with_unit_axis(scan.space), element, 1, scan.combine, {}},
                            origin_)},
            plan.split};
  }

  std::vector<StoragePtr> run_along(Context& context, Plan& plan, Job& job, const Share& share,
                                    Held& last) {
    Team& team = context.team();
    std::vector<int> order = ranks_in_order(share.cut);
    if (form_.is_backward) std::ranges::reverse(order);
    Held carried{types_of(carried_), with_rows(context.extents(form_.space.extents), 0),
                 Cut(team.size())};
    const StoragePtr none = blank(team, carried.types, carried.extents);
    carried.local = none;
    if constexpr (is_scan) {
      carried.extents.front() = std::ssize(order);
      for (std::int64_t turn = 0; turn != std::ssize(order); ++turn)
        carried.cut[order[turn]] = {turn, turn + 1};
      if (auto total = plan.totals([&] { return totals_job(plan); }).run(context, share).front())
        carried.local = std::move(total);
      context.bind(turn_, carried.cut[team.rank()].first);
      context.bind(carried_, made_whole(team, std::move(carried), "each rank's total"));
      return job.run(context, share);
    }
    std::vector<StoragePtr> own(parts_.size());
    for (std::int64_t turn = 0; turn != std::ssize(order); ++turn) {
      const int rank = order[turn];
      Share alone{Cut(team.size()), share.rows};
      alone.cut[rank] = share.cut[rank];
      context.bind(turn_, turn);
      context.bind(carried_, carried);
      const std::vector<StoragePtr> made = job.run(context, alone);
      if (rank == team.rank()) own = made;
      carried.extents.front() = 1;
      carried.cut = alone.cut;
      carried.cut[rank] = {0, 1};
      carried.local = rank == team.rank() ? reshaped(made.back(), carried.extents) : none;
    }
    last = reshaped(made_whole(team, std::move(carried), "the last state"), last.extents);
    return own;
  }

  /// Gives `result` what this rank has made of it.
  void finish(Context& context, std::size_t k, const std::optional<Cut>& cut, StoragePtr own,
              Held& result) {
    Team& team = context.team();
    const Extents extents = result.extents;
    if (extents.empty()) result.extents = {1};
    const Cut even = even_cut(result.extents.front(), team.size());
    result.cut = cut.value_or(even);
    const Extents rows = with_rows(result.extents, result.cut[team.rank()].size());
    result.local = cut && own ? own : blank(team, result.types, rows);
    if (!cut) {
      const Types types = joined({Type::I64}, result.types);
      const Extents flat{own ? own->size : 0};
      tell_exchange(team, bytes_of(types, result.extents),
                    "each element, to the rank that has its target");
      Scatterer& scatterer = scatterers_[k]([&] {
        return Scatterer(blueprint_, origin_, {{}, {}, {}, {}, {}, keep_left(result.types), true});
      });
      result =
          scatterer.scatter(context, std::move(result),
                            {types, flat, {}, own ? reshaped(own, flat) : blank(team, types, flat)},
                            Operands::ReleaseBound);
    } else if (const std::vector<int> order = ranks_in_order(*cut); std::ranges::is_sorted(order)) {
      result.cut = cut_by_counts(extents_of(*cut));
    } else {
      result = recut(team, std::move(result), even, "the result, whose rows came in reverse");
    }
    if (extents.empty()) result = reshaped(made_whole(team, std::move(result), "the total"), {});
  }

  const Blueprint& blueprint_;
  ArrayExpr array_;
  Origin origin_;
  const Form& form_;
  ArrayExprs parts_;
  Exprs extents_;
  Reach reach_;
  Exprs starts_; ///< Of the rows of each output that this rank makes.
  Exprs heights_;
  ArrayExpr carried_;
  Expr turn_ = scalar_parameter(Type::I64); ///< How many ranges come before this rank's.
  Lazy<Job> whole_;
  std::array<Lazy<Plan>, 2> plans_;
  std::vector<Lazy<Scatterer>> scatterers_;
};

} // namespace

std::unique_ptr<Stage> make_sweep_stage(const Blueprint& blueprint, const ArrayExpr& array) {
  if (array->as<ir::Scan>() != nullptr)
    return std::make_unique<SweepStage<ir::Scan>>(blueprint, array);
  return std::make_unique<SweepStage<ir::Recur>>(blueprint, array);
}

} // namespace weft::ranks
