// A sample sort. Each rank sorts its own elements, and all choose the same splitters from evenly
// spaced samples. One exchange brings each stretch to its rank, which sorts again. A splitter is a
// key with its rank and position, so equal keys are shared out too, and keep their order.
#include <tuple>

#include "dsl/src/ir/notation.hpp"
#include "ranks/stages/reach.hpp"
#include "ranks/stages/sorter.hpp"

namespace weft::ranks {

using namespace detail;

namespace {

struct Sample {
  std::uint64_t ordinal;
  int rank;
  std::int64_t position;
  std::int64_t weight;

  friend auto operator<=>(const Sample&, const Sample&) = default;
};

class SortStage final : public Stage {
public:
  SortStage(const Blueprint& blueprint, const ArrayExpr& array)
      : whole_(blueprint, array), elements_(blueprint, generate(array->origin, whole_.space(),
                                                                array->as<ir::Sort>()->element)),
        sorter_(blueprint, array->origin, types_of(array)) {}

  std::vector<Held> run(Context& context) override {
    if (!whole_.will_cut(context)) return {whole_.run_whole(context, Operands::ReleaseAll)};
    Team& team = context.team();
    Held array = elements_.will_cut(context) ? elements_.run(context, Operands::ReleaseAll)
                                             : elements_.run_cut(context, Operands::ReleaseAll);
    context.release_operands();
    Held own = local_part(array, team.rank());
    array.local.reset();
    own = sorter_.sorted(context, std::move(own));
    tell_exchange(team, array.bytes(),
                  "each element, to the rank that gets its place in the order");
    if (team.size() > 1 && team.story() == nullptr && array.extents.front() != 0) {
      const Cut parts = parts_for(context, own, splitters_for(context, own, array.cut));
      own = all_to_all(team, std::exchange(own, {}), parts).rows;
      own = sorter_.sorted(context, std::move(own));
      array.cut = cut_by_counts(team.agree_on(own.extents.front()));
    }
    array.local = std::move(own.local);
    return {std::move(array)};
  }

private:
  /// The first element of each rank but the first.
  std::vector<Sample> splitters_for(Context& context, const Held& own, const Cut& cut) {
    Team& team = context.team();
    const std::int64_t count = std::clamp(16 * team.size(), 64, 1024);
    const auto stretch = [&](int rank, std::int64_t k) {
      return Range{0, cut[rank].size()}.part(k, count);
    };
    std::vector<std::int64_t> positions;
    for (std::int64_t k = 0; k != count && !stretch(team.rank(), k).is_empty(); ++k)
      positions.push_back(stretch(team.rank(), k).first);
    Sorter::Ordinals ordinals = sorter_.ordinals_at(context, own, positions);
    ordinals.resize(count);
    team.agree();
    ordinals = team.all_gather(ordinals);

    std::vector<Sample> samples;
    for (std::int64_t k = 0; k != std::ssize(ordinals); ++k) {
      const auto rank = static_cast<int>(k / count);
      if (const Range stands_for = stretch(rank, k % count); !stands_for.is_empty())
        samples.push_back(
            {static_cast<std::uint64_t>(ordinals[k]), rank, stands_for.first, stands_for.size()});
    }
    std::ranges::sort(samples);
    std::vector<Sample> splitters;
    auto next = samples.begin();
    // A sample lies, on average, in the middle of what each other rank's last one stands for.
    std::int64_t before = -cut.back().limit / count / 2;
    for (const Range share : even_cut(cut.back().limit, team.size())) {
      for (; before < share.first && next + 1 != samples.end(); ++next) before += next->weight;
      splitters.push_back(*next);
    }
    splitters.erase(splitters.begin());
    return splitters;
  }

  Cut parts_for(Context& context, const Held& own, const std::vector<Sample>& splitters) {
    const int rank = context.team().rank();
    const std::int64_t size = own.extents.front();
    Sorter::Ordinals bounds;
    for (const Sample& splitter : splitters)
      bounds.push_back(
          static_cast<std::int64_t>(splitter.ordinal + (rank < splitter.rank ? 1 : 0)));
    const std::vector<std::int64_t> places = sorter_.places_of(context, own, bounds);
    Cut parts{{0, size}};
    for (std::size_t k = 0; k != splitters.size(); ++k) {
      const Sample& splitter = splitters[k];
      const bool has_wrapped = rank < splitter.rank && bounds[k] == 0;
      const std::int64_t place = has_wrapped ? size : places[k];
      parts.back().limit = rank == splitter.rank ? splitter.position : place;
      parts.push_back({parts.back().limit, size});
    }
    return parts;
  }

  RowStage whole_;
  RowStage elements_;
  Sorter sorter_;
};

} // namespace

std::unique_ptr<Stage> make_sort_stage(const Blueprint& blueprint, const ArrayExpr& array) {
  return std::make_unique<SortStage>(blueprint, array);
}

} // namespace weft::ranks
