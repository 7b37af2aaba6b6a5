// A permute is a map that writes its defaults, and then one or two stages that update them.
#include <algorithm>

#include "compiler/stage/stager.hpp"

namespace weft::compiler {
namespace {

void remove_leaf(Permute& permute, std::size_t leaf) {
  const auto erase = [](auto& list, std::size_t k) { list.erase(list.begin() + k); };
  Function& combine = permute.combine.function;
  erase(combine.parameters, permute.targets.size() + leaf);
  erase(combine.parameters, leaf);
  erase(combine.results, leaf);
  erase(permute.combine.algebra.leaves, leaf);
  erase(permute.element.results, leaf);
  erase(permute.targets, leaf);
}

/// A `float` bin would drift or stall, so its sum becomes a leaf of `F64`. Back ends take such
/// leaves only among monoids, so if the others are none, they get a kernel of their own.
std::vector<Permute> with_wide_sums(Graph& graph, Permute permute,
                                    const std::vector<bool>& is_sum) {
  const std::size_t count = is_sum.size();
  for (std::size_t leaf = 0; leaf != count; ++leaf) {
    if (!is_sum[leaf]) continue;
    const auto [wide, algebra] = combine_by(graph, Op::Add, Type::F64);
    Function& combine = permute.combine.function;
    combine.parameters[leaf] = wide.parameters.front();
    combine.parameters[count + leaf] = wide.parameters.back();
    combine.results[leaf] = wide.results.front();
    permute.combine.algebra.leaves[leaf] = algebra.leaves.front();
    permute.element.results[leaf] = graph.cast(Type::F64, permute.element.results[leaf]);
  }
  if (std::ranges::count(is_sum, true) == 0 || permute.combine.algebra.monoids()) return {permute};

  std::vector<Permute> parts(2, permute);
  for (std::size_t leaf = count; leaf-- != 0;) remove_leaf(parts[is_sum[leaf] ? 0 : 1], leaf);
  return parts;
}

} // namespace

void Stager::stage(const ir::Node& array, const ir::Permute& form) {
  const Values bins = on_host(array, form.defaults.space.extents);
  const Values extents = on_host(array, form.space.extents);
  const StoredArray stored = allocate(array, bins);
  Lowering defaults(environment_, array);
  const Map start = map_over(defaults, form.defaults, stored);
  add_stage(defaults, start, "it starts as the defaults");
  std::get<Stage>(plan_.steps.back()).starts_update =
      std::ranges::all_of(start.element.stores, [&](const Store& store) {
        const GraphNode& value = graph_[store.value];
        return value.kind == Kind::Load && graph_.integer(value.operands[1]) == 1 &&
               (value.operands[0] == store.offset ||
                (bins.empty() && graph_.integer(value.operands[0]) == 0));
      });

  Lowering code(environment_, array);
  Permute permute{};
  permute.positions = Dimension::over(graph_, extents);
  permute.bins = {graph_.product(bins)};
  permute.targets = stored.leaves;
  ir::Exprs parts = form.target;
  parts.push_back(form.keep);
  parts.insert(parts.end(), form.element.begin(), form.element.end());
  const Values lowered = code.lower(parts, form.space.index, permute.positions.axes(graph_));
  const auto keep = lowered.begin() + std::ssize(bins);
  const Values target(lowered.begin(), keep);

  const Value inside = code.in_bounds(target, bins);
  const Value lands =
      code.require_inside({ir::target_outside, code.label().root}, inside, inside, target, bins);
  permute.element.keep = graph_.both(*keep, lands);
  permute.element.target = graph_.select(*keep, graph_.ravel(target, bins), graph_.index(0));
  permute.element.results.assign(keep + 1, lowered.end());
  environment_.stored[&array] = stored;
  permute.has_unique_targets = form.has_unique_targets;
  permute.combine = code.combine(form.combine);
  permute.is_one_by_one = form.is_one_by_one;
  if (form.has_unique_targets) {
    add_stage(code, std::move(permute));
    return;
  }
  if (stored.leaves.size() > 1 && permute.combine.algebra.keeps_left())
    keep_only_winners(code, permute);
  for (Permute& part : with_wide_sums(graph_, std::move(permute), ir::float_sums(form.combine)))
    add_stage(code, std::move(part));
}

/// Overwriting several leaves at once would take a lock. So the elements first race to leave their
/// positions in their bins, and only those that then find their own there are kept. No other bins
/// are read, so they need no clearing.
void Stager::keep_only_winners(const Lowering& code, Permute& permute) {
  const Value at = permute.positions.index;
  const Value always = graph_.boolean(true);
  const BufferId places = plan_.add_buffer(Type::I64, permute.positions.extent);
  const BufferId winners = plan_.add_buffer(Type::I64, permute.bins.value);

  Permute race = permute;
  const Value place = graph_.select(race.element.keep.value_or(always),
                                    race.element.target.value_or(at), graph_.index(-1));
  race.element.results = {at};
  race.element.stores = {{places, at, place, always}};
  const Value newer = graph_.variable();
  race.combine = {{.parameters = {newer, graph_.variable()}, .results = {newer}},
                  {{{.monoid = {}, .keeps_left = true}}}};
  race.targets = std::vector{winners};
  add_stage(code, std::move(race), "it decides which elements win");

  const Value target = graph_.load(Type::I64, places, at, always);
  const Value has_place = graph_.apply(Op::Le, graph_.index(0), target);
  const Value winner = graph_.load(Type::I64, winners, target, has_place);
  permute.element.keep = graph_.apply(Op::And, has_place, graph_.apply(Op::Eq, winner, at));
  permute.element.target = target;
  permute.has_unique_targets = true;
}

} // namespace weft::compiler
