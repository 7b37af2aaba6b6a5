#include "ranks/stages/reach.hpp"

#include "dsl/src/ir/notation.hpp"

namespace weft::ranks {

using namespace detail;

namespace {

ir::Space space_of(const ArrayExpr& array) {
  return std::visit(
      [](const auto& form) -> Space {
        if constexpr (requires { form.space; }) return form.space;
        ir::internal_error("this form has no space");
      },
      array->form);
}

} // namespace

Reach::Reach(const Blueprint& blueprint, const ArrayExpr& array, const ir::Space& space,
             Types types)
    : array_(array), space_(space), types_(std::move(types)), digits_(space.index.size()) {
  const Survey survey(blueprint, {array}, space.extents, {});
  ir::ReadAnalysis analyse;
  for (const Node* node : survey.reads)
    if (const ir::Read& read = *node->as<ir::Read>(); node->is_nested && !read.index.empty())
      uses_.push_back({read.array.get(), analyse(read)});
  for (const Node* node : survey.digits) {
    const auto& [position, extents, axis] = *node->as<ir::Unravel>();
    const auto index = std::ranges::find(space.index, position.get(), &Handle::get);
    if (index != space.index.end() && std::ranges::none_of(extents, &Node::is_nested))
      digits_[index - space.index.begin()].push_back(node);
  }
}

bool Reach::is_large(Context& context) const {
  return bytes_of(types_, context.extents(space_.extents)) >=
         context.team().thresholds().large_bytes;
}

std::vector<const Held*> Reach::followers(Context& context, int axis) const {
  std::vector<const Held*> found;
  for (const auto& [node, access] : uses_) {
    const Held& source = context.array(*node);
    if (source.is_cut() && access.front().kind != ir::AxisAccess::Kind::DataDependent &&
        access.front().depends_on(ir::ReadAnalysis::term_of(space_.index[axis])) &&
        std::ranges::count(found, &source) == 0)
      found.push_back(&source);
  }
  return found;
}

std::optional<double> Reach::follows(Context& context, int axis) const {
  std::optional<double> largest;
  for (const Held* source : followers(context, axis))
    largest = std::max(largest.value_or(0), source->bytes());
  return largest;
}

double Reach::bytes_along(Context& context, int axis) const {
  double bytes = 0;
  for (const Held* source : followers(context, axis)) bytes += source->bytes();
  return bytes;
}

bool Reach::touches(Context& context, int axis) const {
  return std::ranges::any_of(uses_, [&](const Use& use) {
    return context.array(*use.source).is_cut() && !use.access.front().is_invariant() &&
           depends_on(use.access, ir::ReadAnalysis::term_of(space_.index[axis]));
  });
}

Digits Reach::digits(Context& context, int axis) const {
  constexpr std::int64_t enough_rows = 1024;
  const Digits& digits = digits_[axis];
  // Lazy code may unravel by extents that fail.
  const auto shape_of = [&](const Node* digit) {
    Extents shape;
    for (const Expr& extent : digit->as<ir::Unravel>()->extents)
      shape.push_back(
          static_cast<std::int64_t>(context.try_bits(extent, Context::Effort::Reads).value_or(0)));
    return shape;
  };
  if (digits.empty()) return {};
  const Extents shape = shape_of(digits.front());
  const auto has_shape = [&](const Node* digit) { return shape_of(digit) == shape; };
  const auto has_rows = [](const Held* source) { return source->extents.size() > 1; };
  const bool suits =
      std::ranges::min(shape) > 0 && size_of(shape) == context.integer(space_.extents[axis]) &&
      std::ranges::all_of(digits, has_shape) &&
      (shape.front() >= enough_rows || std::ranges::any_of(followers(context, axis), has_rows));
  return suits ? digits : Digits();
}

Share SplitJob::share(Context& context, Job::Following following) {
  const std::int64_t rows = context.integer(split.all_rows());
  return {job.cut_for(context, rows, following), rows, {}, context.integer(split.unit())};
}

RowStage::RowStage(const Blueprint& blueprint, ArrayExpr array, int axis)
    : blueprint_(blueprint), array_(std::move(array)), space_(space_of(array_)), axis_(axis),
      reach_(blueprint, array_, space_, types_of(array_)) {}

Held RowStage::outline(Context& context) const {
  context.extents(space_.extents);
  return {types_of(array_), context.extents(detail::extents_of(array_))};
}

/// A copy of some leaves of one source shares their memory.
std::optional<Held> RowStage::as_alias(Context& context) const {
  const auto* form = array_->as<ir::Generate>();
  const auto* first = form != nullptr ? form->element.front()->as<ir::Read>() : nullptr;
  const auto is_copy = [&](const Expr& leaf) {
    const auto* read = leaf->as<ir::Read>();
    return read != nullptr && read->array.get() == first->array.get() && !read->array->is_nested &&
           ir::nodes_of(read->index) == ir::nodes_of(space_.index);
  };
  if (first == nullptr || !std::ranges::all_of(form->element, is_copy)) return std::nullopt;
  const Held& source = context.array(*first->array);
  Held alias = outline(context);
  if (alias.extents != source.extents || !source.on_host.empty()) return std::nullopt;
  alias.cut = source.cut;
  if (!source.local) return alias;
  Storage storage{source.local->extents, source.local->size, {}};
  for (const Expr& leaf : form->element)
    storage.leaves.push_back(source.local->leaves[leaf->as<ir::Read>()->leaf]);
  alias.local = std::make_shared<Storage>(std::move(storage));
  return alias;
}

/// A loop's counter then costs no kernel, and its test no agreement.
std::optional<Held> RowStage::on_host(Context& context) const {
  const auto* form = array_->as<ir::Generate>();
  if (form == nullptr || !space_.index.empty()) return std::nullopt;
  Held scalar = outline(context);
  for (const Expr& leaf : form->element) {
    const std::optional<Bits> value = context.try_bits(leaf, Context::Effort::Host);
    if (!value) return std::nullopt;
    scalar.on_host.push_back(*value);
  }
  return scalar;
}

bool RowStage::will_cut(Context& context) const {
  if (const auto alias = as_alias(context)) return alias->is_cut();
  return array_->signature.rank != 0 && !space_.index.empty() && reach_.wants_cut(context, axis_);
}

Held RowStage::run(Context& context, Operands operands) {
  if (auto scalar = on_host(context)) return std::move(*scalar);
  if (auto alias = as_alias(context)) return std::move(*alias);
  return will_cut(context) ? run_cut(context, operands) : run_whole(context, operands);
}

Held RowStage::run_whole(Context& context, Operands operands) {
  Held array = outline(context);
  Job& job = whole_([&] { return Job(blueprint_, {array_}, space_.extents); });
  array.local = size_of(array.extents) == 0 ? blank(context.team(), array.types, array.extents)
                                            : job.run_whole(context, operands).front();
  return array;
}

SplitJob& RowStage::split_job(const Digits& digits) {
  return split_[digits.empty() ? 0 : 1]([&] {
    Split split = Split::along(space_, axis_, digits);
    ir::Form form = split.restricted(array_->form);
    // The transformations make only spreads that fill their rows in order.
    if (auto* spread = std::get_if<ir::Spread>(&form)) {
      spread->extents.front() = split.space().extents.front();
      spread->positions = ir::substitute(array_->as<ir::Spread>()->positions,
                                         {space_.index.front()}, {split.rows().position});
    }
    Job job(blueprint_, {ir::make_array(array_->signature, std::move(form), array_->origin)},
            split);
    return SplitJob{std::move(split), std::move(job)};
  });
}

Held RowStage::run_cut(Context& context, Operands operands) {
  SplitJob& part = split_job(reach_.digits(context, axis_));
  return run_shared(context, part.job, part.share(context), operands);
}

Held RowStage::run_over(Context& context, const Cut& cut) {
  return run_shared(context, split_job({}).job, {cut, context.integer(space_.extents[axis_])},
                    Operands::Keep);
}

double RowStage::repeated_bytes(Context& context, const Cut& cut) {
  return split_job({}).job.repeated_bytes(
      context, {cut, context.integer(space_.extents[axis_]), outline(context).extents});
}

Held RowStage::run_shared(Context& context, Job& job, Share share, Operands operands) const {
  Held array = outline(context);
  array.cut = scaled(share.cut, share.unit);
  share.result = array.extents;
  Team& team = context.team();
  array.local =
      size_of(array.extents) == 0
          ? blank(team, array.types, with_rows(array.extents, array.cut[team.rank()].size()))
          : job.run(context, share, operands).front();
  return array;
}

ir::Space with_unit_axis(const ir::Space& space) {
  return {with_new_axis(space.extents, 0, index_literal(1)),
          with_new_axis(space.index, 0, variables({Type::I64}).front())};
}

} // namespace weft::ranks
